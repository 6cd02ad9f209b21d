"""Requests to the running daemon."""

import pytest

from tests.mqtt.remote import request, send
from tests.support.waiting import wait_until

EVERY_REQUEST = 'requests = ["verify", "disable", "lockdown", "open"]'


@pytest.fixture
def open_door(make_box, mosquitto, subscriber):
    return make_box(broker=mosquitto, mqtt=EVERY_REQUEST).start().wait_online()


def test_every_request_is_off_until_it_is_listed(door, subscriber):
    for name in ("verify", "disable", "lockdown", "open"):
        assert send(subscriber, name, request(user="ada"))["error"] == "not_enabled"
    wait_until(lambda: any(record["kind"] == "request_dropped" for record in subscriber.json("audit")))
    assert not subscriber.on("decision")
    assert not door.status()["lockdown"]


def test_each_request_is_carried_out_answered_and_audited(open_door, subscriber):
    open_door.enroll("ada", 0)
    opening, disabling, locking = request(), request(user="ada"), request()
    answer = send(subscriber, "open", opening)
    assert (answer["id"], answer["ok"]) == (opening["id"], True)
    (grant,) = subscriber.wait_for("decision")
    assert (grant["outcome"], grant["reason"]) == ("granted", "remote_open")
    assert send(subscriber, "disable", disabling)["ok"]
    assert open_door.present(0)["reason"] == "disabled"
    assert send(subscriber, "lockdown", locking)["ok"]
    assert not send(subscriber, "open", request())["ok"]
    assert [each for each in subscriber.json("decision") if each["outcome"] == "granted"] == [grant]
    ids = {each["id"] for each in (opening, disabling, locking)}
    wait_until(lambda: ids <= {record.get("id") for record in subscriber.json("audit")})


def test_a_request_that_cannot_be_meant_is_answered_and_audited_as_dropped(open_door, subscriber):
    refusals = [
        ("open", request(user="ada"), "malformed"),
        ("lockdown", request(user="ada"), "malformed"),
        ("unlock", request(), "unknown_request"),
        ("disable", request(user="nobody"), "unknown_user"),
    ]
    for name, body, error in refusals:
        answer = send(subscriber, name, body)
        assert (answer["error"], answer["id"]) == (error, body["id"])
    records = [each for each in open_door.records() if each["kind"].startswith("request")]
    assert {(each["kind"], each["reason"]) for each in records} == {
        ("request_dropped", error) for *_, error in refusals
    }
    assert open_door.last_decision() is None and not open_door.status()["lockdown"]


def test_a_card_reader_claims_a_name(make_box, mosquitto, subscriber):
    door = make_box(broker=mosquitto, mqtt='requests = ["verify"]', settings='[access]\nmode = "verify"')
    door.start().wait_online().enroll("ada", 0)
    assert door.present(0)["reason"] == "no_claim"
    assert send(subscriber, "verify", request(user="ada"))["ok"]
    assert door.present(0)["outcome"] == "granted"
    assert door.present(0)["reason"] == "no_claim"
    assert send(subscriber, "verify", request(user="ada"))["ok"]
    assert "user" not in door.present(1)
    denial = door.records(kind="decision")[-1]
    assert (denial["reason"], denial["user"], denial["detail"]) == ("no_match", "ada", "claimed")


def test_retained_stale_repeated_and_malformed_requests_open_nothing(open_door, subscriber):
    once = request(seconds=29)
    assert send(subscriber, "open", once)["ok"]
    assert send(subscriber, "open", once)["error"] == "repeated"
    subscriber.wait_for("decision")
    assert send(subscriber, "open", request(seconds=-1))["error"] == "stale"
    assert send(subscriber, "open", request(seconds=3600))["error"] == "too_far_ahead"
    for junk in (b"OPEN", b"\xff", b"[" * 4000, b" " * 5_000_000, {"id": "a"}):
        assert send(subscriber, "open", junk)["error"] == "malformed"
    assert send(subscriber, "open", request(), retain=True)["error"] == "retained"

    answered = len(subscriber.on("response/open"))
    open_door.kill()
    open_door.start()
    assert subscriber.wait_for("response/open", answered + 1)[-1]["error"] == "retained"
    assert send(subscriber, "open", once | {"expires": request()["expires"]})["error"] == "repeated"
    assert len(subscriber.on("decision")) == 1
