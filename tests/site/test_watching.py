"""One view of a station and three doors, as processes on Mosquitto with the shipped config and ACL."""

import csv
import io
import json
import os

from tests.deploy.test_broker_config import account, broker, connect  # noqa: F401
from tests.monitoring.test_checks import promtool, samples
from tests.site.test_building import building, reasons  # noqa: F401
from tests.storage.helpers import sql
from tests.support.waiting import wait_until

ADA, BEN = range(2)  # sample eyes
NAME = "Ada <b>Lovelace"


def test_the_station_sees_and_says_what_happens_at_its_doors(building, connect):  # noqa: F811
    station, doors, folder = building.station, building.doors, building.folder
    front, back, side = doors

    def decisions(**filters):
        page = station.call("log.history", kind="decision", newest_first=False, **filters)
        return [(each["door"], each["reason"]) for each in page["records"]]

    def caught_up():
        heads = {
            door.device_id: door.records(last=1)[0]["sequence"]
            for door in doors
            if door.process.poll() is None
        }
        collected = {each["device_id"]: each for each in station.call("site.doors")}
        return all(
            collected[name]["records"] >= head and not collected[name]["uncollected"]
            for name, head in heads.items()
        )

    def concerns(door):
        (seen,) = [each for each in station.call("site.doors") if each["device_id"] == door.device_id]
        return [each["code"] for each in seen["concerns"]]

    station.config.write_text(station.config.read_text() + "[clock]\nbattery_backed = true\n")
    station.start().enroll(NAME, ADA)
    station.enroll("Ben", BEN)
    station.call("site.create")
    for door in doors:
        building.bring_in(door)
        door.start(wait=False)
    station.run("backup", folder / "backup", *building.phrase)
    building.wait_behind()
    account(building.broker, "monitor")
    password = building.broker.folder / "monitor.password"
    monitor = ("monitor", "--once", "--check", "--username", "monitor", "--password-file", password)
    wait_until(lambda: not any(map(concerns, [station, *doors])))
    station.run(*monitor)
    station.run("status", "--check")

    # The history has every door, in local time for a person and in UTC for a program.
    assert reasons(doors, ADA) == ["match"] * 3
    wait_until(lambda: decisions(user=NAME) == [(door.device_id, "match") for door in doors])
    india = {"env": os.environ | {"TZ": "IST-5:30"}}
    query = ("log", "--door", "back-door", "--user", NAME, "--outcome", "granted")
    (line,) = station.run(*query, **india).stdout.splitlines()
    assert "+05:30  back-door  decision granted match  Ada" in line
    (row,) = csv.DictReader(io.StringIO(station.run(*query, "--csv", **india).stdout))
    assert row["time"] == back.records(kind="decision")[0]["time"] and row["door"] == "back-door"
    assert (
        json.loads(station.run("log", "--door", "all", "--kind", "decision", "--last", 1, "--json").stdout)[
            "door"
        ]
        == "side-door"
    )
    assert "The station, station, has them all" in front.run("log", "--door", "back-door", expect=2).stderr
    assert list(front.call("log.history")["incomplete"]) == ["station"]
    person = station.call("users.show", name=NAME)
    assert (person["last_entry"], person["last_entry_door"]) == (
        side.records(kind="decision")[0]["time"],
        "side-door",
    )
    on_the_wire = [each.payload for each in building.spy.messages if each.topic.endswith("/trail")]
    assert on_the_wire and not any(
        word in each for each in on_the_wire for word in (b"granted", person["id"].encode())
    )

    # It catches up after the station was away, and keeps the history of a door that is gone.
    station.stop()
    assert "front-door: The station is not connected" in station.run("site", "status").stdout
    assert reasons(doors, BEN) == ["match"] * 3
    station.start()
    wait_until(lambda: len(decisions(user="Ben")) == 3)
    side.kill()
    wait_until(lambda: concerns(side) == ["offline"])
    assert station.status()["problems"] == []
    export = station.json("users", "export", NAME)
    assert [each["door"] for each in export["audit"] if each["kind"] == "decision"] == [
        door.device_id for door in doors
    ]
    assert list(export["incomplete"]) == ["side-door"]
    station.run("users", "export", NAME, folder / "ada.html")
    page = (folder / "ada.html").read_text()
    assert "Ada &lt;b&gt;Lovelace" in page and "<b>" not in page and "365 days" in page
    assert page.count("At the door: granted") == 3 and "side-door may hold more" in page

    # The station gives the reason that the person's own doors have.
    assert (
        station.call("users.set_limits", name="Ben", limits={"doors": "front-door"})["refusal"]
        == "wrong_door"
    )
    station.call("users.set_limits", name="Ben", limits={"valid_until": "2020-01-01"})
    assert "no, expired" in station.run("users", "show", "Ben").stdout

    # A revocation names the door that lacks it, and is a problem until that door returns.
    with back.paused():
        said = station.run("users", "disable", "Ben").stderr
    assert "side-door has not confirmed this: it is offline" in said
    assert "back-door has not confirmed this: it has not answered" in said and "front-door" not in said
    wait_until(lambda: station.status()["site"]["lack_revocation"] == ["side-door"])
    assert "may still admit" in station.call("users.show", name="Ben")["access"][-1]["why"]
    assert "side-door" in station.run("status", "--check", expect=4).stdout
    (check,) = [each for each in station.json("doctor", expect=4)["checks"] if each["result"] == "failed"]
    assert check["check"] == "site" and "side-door" in check["detail"]
    station.run(*monitor, expect=4)
    metrics = station.run("status", "--prometheus").stdout
    assert [samples(metrics)["retinagate_site_door_lacks_revocation", door.device_id] for door in doors] == [
        0,
        0,
        1,
    ]
    promtool("check", "metrics", text=metrics)

    # A site's lockdown shuts every door, also one that returns later. A box's own shuts that box.
    assert "this box only" in station.run("door", "lockdown", "on").stdout
    assert front.answer(ADA) == "match"
    station.call("door.lockdown", on=False)
    assert "not confirmed by side-door" in station.run("site", "lockdown", "on", expect=4).stdout
    assert reasons([station, front, back], ADA) == ["lockdown"] * 3
    assert "not until the lockdown ends" in station.run("users", "show", NAME).stdout
    starts = side.daemon_log().count("Reading the site's list")
    building.broker.freeze()
    side.start(wait=False)
    wait_until(lambda: side.daemon_log().count("Reading the site's list") > starts)
    assert side.status()["state"] == "starting"  # in which nothing opens the door
    side.drop(ADA)
    building.broker.thaw()
    assert wait_until(side.last_decision)["reason"] == "lockdown"
    wait_until(lambda: not station.status()["problems"])
    assert side.answer(ADA) == side.call("door.open_once")["reason"] == "lockdown"
    assert "still denied" in front.run("door", "lockdown", "off").stdout
    back.call("door.lockdown", on=True)
    wait_until(lambda: "lockdown" in concerns(back))
    assert "of their own: back-door" in station.run("site", "lockdown", "off").stdout
    assert reasons(doors, ADA) == ["match", "lockdown", "match"]

    # The station notices records that were deleted while it was away, and a store that was put back.
    front.stop()
    image = (front.state_dir / "store.db").read_bytes()
    front.start().answer(ADA)
    wait_until(caught_up)
    station.stop()
    front.stop()
    (front.state_dir / "store.db").write_bytes(image)
    hidden = side.present(ADA)["id"]
    sql(side.state_dir, "DELETE FROM audit WHERE id = ?", hidden)
    front.start(wait=False)
    station.start()
    flaws = {"front-door": "history_rewritten", "side-door": "history_gap"}
    wait_until(lambda: station.status()["site"]["history_flaws"] == flaws)
    assert any("front-door, side-door" in each for each in station.status()["problems"])
    assert len(decisions(door="front-door", user=NAME, outcome="granted")) == 4

    # Erasure reaches the whole history, and an invitation that has ended is refused.
    assert station.call("users.remove", name=NAME)["unconfirmed"] == []
    assert "Lovelace" not in json.dumps(station.call("log.history", limit=5000))
    side.call("site.leave")
    wait_until(lambda: "has left" in station.call("log.history")["incomplete"].get("side-door", ""))
    station.call("site.expel", device_id="side-door")
    building.wait_behind()
    wait_until(lambda: not station.call("log.history")["incomplete"])
    station.call("site.expel", device_id="back-door")  # which has delivered everything
    assert list(station.call("users.export", name="Ben")["incomplete"]) == ["side-door"]
    assert station.call("log.history", door="side-door")["records"][0]["reason"] == "history_cut_short"
    assert (
        "expelled"
        in side.run("site", "join", folder / "side-door.invitation", *building.phrase, expect=2).stderr
    )
    assert decisions(door="side-door") and "from 3 doors" in station.run("log", "verify").stdout
