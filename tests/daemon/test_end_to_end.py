"""Mosquitto and the daemon as processes, and what a subscriber hears."""

import itertools
import signal
from datetime import UTC, datetime, timedelta

import cv2
import numpy as np
import skimage.data

from benchmarks.data import open_store
from benchmarks.release import released_templates
from retinagate import Template, compare
from retinagate.access.person import Capture, Person
from retinagate.evaluation.dirt import Dirt
from retinagate.recognition.extraction import trace_vessels
from retinagate.recognition.gallery import index_codes
from retinagate.recognition.model import shipped_model
from retinagate.recognition.picture.images import read_image
from tests.support import eyes, scenes
from tests.support.broker import Subscriber
from tests.support.waiting import wait_until


def test_real_eyes_are_granted_by_name_and_real_strangers_are_not(data, door, subscriber):
    folders = sorted((data / "identity/test/ridb").glob("*/*"))
    captures = {folder.parent.name: sorted(folder.iterdir()) for folder in folders}
    enrolled, others = list(captures)[:10], list(captures)[10:]
    for name in enrolled:
        door.run("enroll", name, *captures[name][:2], "--consent")
    known = [(name, path) for name in enrolled for path in captures[name][2:]]
    strangers = [(None, path) for name in others for path in captures[name]]
    assert (len(known), len(strangers)) == (30, 50)

    waiting = iter(strangers)
    visits = [visit for one in known for visit in (one, *itertools.islice(waiting, 2))]
    for count, (_, path) in enumerate(visits, 1):
        door.drop(path)
        heard = subscriber.wait_for("decision", count)

    assert [(each["outcome"], each["reason"], each.get("user")) for each in heard] == [
        ("granted", "match", name) if name else ("denied", "no_match", None) for name, _ in visits
    ]
    assert len(heard) == 80


def test_two_faint_strangers_behind_fibres_in_a_film_are_not_confused(data, box, tmp_path):
    """Version 0.1 enrolled the first picture, and then granted the second at any false-accept rate."""
    dirt, paths = Dirt("fibres in a film", 2, 3001), [tmp_path / "301_l1.png", tmp_path / "351_l2.png"]
    for path in paths:
        original = next(data.glob(f"identity/test/deepdrid/*/*/{path.stem}.jpg"))
        cv2.imwrite(path, dirt(read_image(original))[..., ::-1])
    [stored] = released_templates(paths[:1])
    with open_store(box) as store:
        capture = Capture(stored, index_codes(Template.from_bytes(stored)), bytes(16))
        store.people.add(Person("Ada", datetime.now(UTC)), [capture])
    assert box.start().present(paths[1])["outcome"] in ("denied", "retry")

    # The score must part them too, even where the pictures are refused before it is asked.
    traced = (trace_vessels(read_image(path), shipped_model().networks.vessels) for path in paths)
    enrolled, probe = (Template.of(steps.map, 0, steps.view.placement) for steps in traced)
    assert not compare(enrolled, probe)
    assert not compare(Template.from_bytes(stored), probe)


def test_a_noisy_clip_gives_one_grant_and_one_denial(make_box, mosquitto, subscriber, camera):
    door = make_box(broker=mosquitto, source=camera.url).start().wait_online()
    door.enroll("Ada", 0)
    ada = scenes.drifting(0)
    clip = [
        *scenes.take(10, scenes.empty()),
        *scenes.take(4, scenes.drifting(0, blur=12)),
        *scenes.take(12, ada),
        *scenes.take(2, scenes.empty()),  # a blink
        *scenes.take(10, ada),
        *scenes.take(2, scenes.drifting(0, blur=12)),
        *scenes.take(1, scenes.empty()),  # Ada leaves, and the stranger is there at once
        *scenes.take(30, scenes.drifting(1)),
    ]
    wait_until(lambda: door.status()["camera"]["state"] == "ok", "the stream")
    camera.show(itertools.chain(clip, scenes.empty()))
    camera.let_pass(len(clip) + 20)

    door.run("door", "open")  # marks the end, so that a decision too many would show
    wait_until(lambda: any(each["reason"] == "local_open" for each in subscriber.json("decision")))
    heard = [(each["outcome"], each.get("user")) for each in subscriber.json("decision")[:-1]]
    assert heard == [("granted", "Ada"), ("denied", None)]


def test_the_topics_are_delivered_as_documented(door, mosquitto, subscriber):
    door.enroll("Ada", 0)
    door.drop(0)
    (decision,) = subscriber.wait_for("decision")
    assert set(decision) == {"id", "time", "expires", "outcome", "reason", "user"}
    made, expires = (datetime.fromisoformat(decision[key]) for key in ("time", "expires"))
    assert (expires - made, made.utcoffset()) == (timedelta(seconds=5), timedelta(0))
    assert subscriber.on("decision")[0].qos == 0

    audit = subscriber.wait_for("audit", 3)
    assert [(each["sequence"], each["kind"]) for each in audit] == [
        (1, "started"),
        (2, "enrolled"),
        (3, "decision"),
    ]
    assert audit[2]["id"] == decision["id"]
    wait_until(lambda: subscriber.json("status")[-1]["counts"]["granted"] == 1, "the status")
    assert b"Ada" not in b"".join(message.payload for message in subscriber.on("status"))

    assert door.stop(signal.SIGTERM) == 0
    wait_until(lambda: subscriber.on("availability")[-1].payload == b"offline")
    latecomer = Subscriber(mosquitto.port, f"{door.topic}/#")
    latecomer.publish(f"{door.topic}/end", "{}")
    latecomer.wait_for("end")
    latecomer.close()
    assert {each.topic.rpartition("/")[2] for each in latecomer.messages if each.retained} == {
        "availability",
        "status",
    }


def test_the_door_decides_without_its_broker_and_sends_no_late_grant(door, mosquitto, subscriber):
    door.enroll("Ada", 0)
    mosquitto.stop()
    wait_until(lambda: not door.status()["broker"]["connected"])
    grant = door.present(0)
    assert (grant["reason"], door.answer(1)) == ("match", "no_match")
    assert door.status()["audit_backlog"] >= 2

    wait_until(lambda: not subscriber.subscribed.is_set())
    with door.paused():  # so that the subscriber is back first
        mosquitto.start()
        wait_until(subscriber.subscribed.is_set)
    wait_until(lambda: any(each.get("id") == grant["id"] for each in subscriber.json("audit")), "the audit")
    door.drop(1)
    assert [each["outcome"] for each in subscriber.wait_for("decision")] == ["denied"]


def test_what_is_no_retina_is_refused_before_any_matching(box):
    box.start().enroll("Ada", 0)
    noise = np.random.default_rng(0).integers(0, 256, (720, 720, 3), np.uint8)
    for picture in (eyes.blank(), noise, skimage.data.astronaut(), eyes.blurred(0), b"not an image"):
        assert box.present(picture)["outcome"] == "retry"
    assert box.answer(0) == "match"  # five of them did not count as five failures


def test_no_image_is_kept_and_every_file_is_private(box):
    box.start().enroll("Ada Lovelace", 0)
    assert [box.answer(eye) for eye in (0, 1)] == ["match", "no_match"]
    files = [box.key_file, *(path for path in box.state_dir.iterdir() if path.is_file())]
    assert {path.name for path in files} <= {"key", "store.db", "store.db-wal", "store.db-shm"}
    assert all(path.stat().st_mode & 0o077 == 0 for path in (box.state_dir, box.spool, *files))
    assert not list(box.spool.glob("*.jpg"))
    assert not any(b"Lovelace" in path.read_bytes() or b"JFIF" in path.read_bytes() for path in files)
    assert "Lovelace" not in box.daemon_log()
