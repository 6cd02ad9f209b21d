"""The daemon as a reader of libosdp's control panel."""

import time

from osdp import LEDColor, commands

from retinagate.hardware.osdp.panel import RECEIPT_WAIT
from tests.hardware.wiring import AMBER, BUZZER, GREEN, RED, RELAY
from tests.osdp.peers import ADDRESS, KEY, OTHER_KEY
from tests.support.waiting import wait_until

ADA = (26, "0606c040")  # 12:3456


def state(box):
    return box.status()["panel"]["state"]


def wait_for(box, wanted):
    wait_until(lambda: state(box) == wanted, f"the panel to be {wanted}")


def give(box, name, eye, badges=None):
    box.enroll(name, eye)
    if badges:
        box.call("users.set_limits", name=name, limits={"badges": badges})


def test_a_match_becomes_a_read_and_the_panel_has_the_lamps(make_box, panel, wiring):
    box = make_box(settings=panel.cable.settings() + wiring.settings()).start(env=wiring.env)
    give(box, "Ada", 0, "300:1, 12:3456")  # the first does not fit 26 bits
    give(box, "Bob", 1, "12:70000")
    panel.connect(box)
    assert [box.answer(eye) for eye in (1, 2, 0)] == ["no_badge", "no_match", "match"]
    assert wait_until(lambda: panel.reads) == [ADA] and bytes.fromhex(ADA[1]) not in panel.cable.wire
    assert wiring.history(RELAY) == "1"
    assert any("no badge for the panel: 1" in each for each in box.status()["problems"])
    assert [each["name"] for each in box.call("users.everyone", state="no_badge")] == ["Bob"]

    panel.command(commands.LED(permanent=commands.PermanentLEDParams(on_color=LEDColor.Red, on_count=1)))
    green = commands.TemporaryLEDParams(on_color=LEDColor.Green, on_count=1, timer_count=600)
    wait_until(lambda: wiring.high(RED) and not wiring.high(AMBER))
    panel.command(commands.LED(temporary=green))
    panel.command(commands.Buzzer(on_count=1))
    wait_until(lambda: wiring.high(GREEN) and wiring.high(BUZZER) and not wiring.high(RED))

    assert box.call("door.open_once")["reason"] == "local_open" and "0" in wiring.history(RELAY)
    box.call("users.set_enabled", name="Ada", enabled=False)
    assert box.answer(0) == "disabled" and panel.reads == [ADA]
    assert "3456" not in box.daemon_log() and "12:3456" not in str([box.records(), box.status()])


def test_no_read_waits_for_a_panel_that_is_away(make_box, panel):
    cable = panel.cable
    box = make_box(settings=cable.settings()).start()
    give(box, "Ada", 0, "12:3456")
    assert state(box) == "silent" and box.answer(0) == "panel_fault"
    assert box.records(last=1)[0]["reason"] == "panel_fault" and "silent" in box.status()["problems"][0]

    for key, strict in ((OTHER_KEY, True), (OTHER_KEY, False), (None, False)):  # the default key; plain text
        sent = len(cable.wire)
        panel.start(key, strict=strict)
        wait_until(lambda: len(cable.wire) > sent + 60 and state(box) == "insecure")  # noqa: B023
        assert box.answer(0) == "panel_fault"
    assert cable.key_file.read_text() == KEY.hex()

    panel.connect(box)
    cable.pulled = True  # the box has yet to notice
    assert box.answer(0) == "panel_fault"
    cable.pulled = False
    panel.connect(box)

    cable.pulls_after = 24  # bytes: the read itself is lost, and the panel asks for it again
    assert box.answer(0) == "match"
    time.sleep(RECEIPT_WAIT)
    wait_until(lambda: "did not confirm" in box.daemon_log())
    sent, cable.pulled = len(cable.wire), False
    wait_until(lambda: len(cable.wire) > sent or not panel.device.is_online(ADDRESS))

    cable.unplug()
    wait_for(box, "no_port")
    assert box.answer(0) == "panel_fault"
    cable.plug_in()
    wait_until(lambda: state(box) != "no_port")
    panel.connect(box)
    assert box.stop() == 0
    panel.connect(box.start())
    assert panel.reads == [] and box.answer(0) == "match" and wait_until(lambda: panel.reads) == [ADA]


def test_the_default_key_works_only_while_pairing(make_box, panel):
    cable = panel.cable
    box = make_box(settings=cable.settings(None, "H10304")).start()
    give(box, "Ada", 0, "3:1")
    assert state(box) == "no_key"
    assert "not paired in time" in box.run("pair", "panel", "--seconds", "1", expect=4).stderr
    assert state(box) == "no_key" and not cable.key_file.exists()

    pairing = box.spawn("pair", "panel")
    wait_for(box, "pairing")
    assert box.answer(0) == "panel_fault"
    panel.start(OTHER_KEY, strict=False)
    assert pairing.wait(60) == 0 and cable.key_file.read_text().strip() == OTHER_KEY.hex()
    wait_for(box, "secure")
    assert box.answer(0) == "match" and wait_until(lambda: panel.reads) == [(37, "0001800010")]

    panel.command(commands.Keyset(data=KEY))  # a panel may change the key over the secure channel
    wait_until(lambda: cable.key_file.read_text().strip() == KEY.hex() and state(box) == "secure")
    checks = {each["check"]: each["result"] for each in box.json("doctor", expect=None)["checks"]}
    assert checks["panel"] == "ok"
    reasons = [each["reason"] for each in box.records(kind="pairing")]
    assert sorted(reasons) == ["began", "began", "ended", "key_set", "key_set", "paired"]
