"""The daemon as the panel of libosdp's card reader."""

import time

from osdp import LEDColor, commands

from retinagate.hardware.osdp.card_reader import SETTLING
from tests.mqtt.remote import request, send
from tests.osdp.peers import OTHER_KEY
from tests.support.waiting import wait_until

VERIFY = '[access]\nmode = "verify"\n'


def status(box):
    return box.status()["card_reader"]


def wait_for(box, state):
    wait_until(lambda: status(box)["state"] == state, f"the reader to be {state}")
    time.sleep(1.5 * SETTLING * (state == "secure"))


def present(box, reader, *card):
    before = len(box.records())
    reader.present(*card)
    return wait_until(lambda: box.records()[before:], "the card's audit record")[-1]


def add_people(box):
    box.enroll("Ada", 0)
    box.call("users.set_limits", name="Ada", limits={"badges": "12:3455, 12:3456"})
    box.call("users.add", name="Cy", limits={"badges": "12:54321", "card_only": "yes"})


def test_a_card_claims_its_holder_whatever_happens_to_the_bus(make_box, reader):
    cable = reader.cable
    reader.start(OTHER_KEY)
    box = make_box(settings=VERIFY + cable.settings()).start()
    add_people(box)
    wait_for(box, "insecure")
    reader.start(None)  # a new reader that someone has swapped in gets no key by itself
    reader.present("12:54321")
    time.sleep(5)
    assert status(box)["state"] == "insecure" and not reader.commands

    reader.start()
    wait_for(box, "secure")
    assert box.answer(0) == "no_claim"
    for card, eye, reason in [("12:3456", 1, "no_match"), ("12:1", 0, "no_match"), ("12:3456", 0, "match")]:
        assert present(box, reader, card)["kind"] == "claim" and box.answer(eye) == reason
    wait_until(lambda: reader.colours[-2:] == ["Amber", "Green"])
    assert present(box, reader, "12:3456", "h10304")["reason"] == "unreadable_card"

    cable.pulled = True
    reader.present("12:54321")  # the reader keeps it, and hands it over when the cable is back
    wait_for(box, "silent")
    assert "card reader is silent" in box.status()["problems"][0]
    cable.pulled = False
    wait_for(box, "secure")
    assert box.stop() == 0
    reader.present("12:54321")
    wait_for(box.start(), "secure")
    assert "card_only" not in [each.get("reason") for each in box.records(kind="decision")]

    entry = present(box, reader, "12:54321")
    assert (entry["outcome"], entry["reason"], entry["user"]) == ("granted", "card_only", "Cy")
    box.call("door.lockdown", on=True)
    assert present(box, reader, "12:54321")["reason"] == "lockdown"
    assert "12:54321" not in box.daemon_log() + str(box.records())
    box.stop()
    checks = {each["check"]: each for each in box.json("doctor", expect=None)["checks"]}
    assert "the channel is secure" in checks["reader"]["detail"]


def test_a_new_reader_is_paired_and_its_card_goes_to_the_panel(make_box, reader, panel):
    reader.start(None)
    box = make_box(settings=VERIFY + reader.cable.settings(None) + panel.cable.settings()).start()
    add_people(box)
    assert status(box)["state"] == "no_key"
    box.call("buses.pair", bus="card_reader")
    (keyset,) = (each for each in reader.commands if isinstance(each, commands.Keyset))
    assert keyset.data.hex() == reader.cable.key_file.read_text().strip()
    panel.connect(box)
    wait_for(box, "secure")
    present(box, reader, "12:3456")
    assert panel.reads == [] and box.answer(0) == "match"
    assert wait_until(lambda: panel.reads) == [(26, "0606c040")]  # the card shown, though it is her second
    panel.command(
        commands.LED(temporary=commands.TemporaryLEDParams(on_color=LEDColor.Red, on_count=1, timer_count=9))
    )
    wait_until(lambda: reader.colours == ["Amber", "Red"])  # the panel has refused her, so never green


def test_a_badge_claims_by_command_and_from_afar(make_box, mosquitto, subscriber):
    box = make_box(settings=VERIFY, broker=mosquitto, mqtt='requests = ["verify"]').start().wait_online()
    add_people(box)
    assert send(subscriber, "verify", request(badge="12:3456"))["ok"] and box.answer(0) == "match"
    assert "decision" not in send(subscriber, "verify", request(badge="12:54321"))  # `open` is not allowed
    assert box.last_decision()["user"] == "Ada"
    assert box.json("door", "claim", "--badge", "-", input="12:54321\n")["reason"] == "card_only"
    for guess in range(5):
        box.call("door.claim", badge=f"12:{guess}")
    assert box.call("door.claim", badge="12:54321")["decision"]["reason"] == "locked_out"
