import os
import sqlite3
from contextlib import closing

from tests.hardware.wiring import RELAY, Wiring


def examine(box, expect, **options):
    return {each.pop("check"): each for each in box.json("doctor", expect=expect, **options)["checks"]}


def failed(checks):
    assert all(each["remedy"] for each in checks.values() if each["result"] in ("failed", "warning"))
    return {name for name, each in checks.items() if each["result"] == "failed"}


def test_a_sound_box_passes_with_and_without_its_daemon_and_nothing_is_disturbed(
    make_box, mosquitto, tmp_path
):
    wiring = Wiring(tmp_path / "chip")
    box = make_box(broker=mosquitto, settings="[clock]\nbattery_backed = true\n" + wiring.settings())
    waiting = box.drop(0)
    checks = examine(box, 0, env=os.environ | wiring.env)
    assert [name for name, each in checks.items() if each["result"] != "ok"] == ["daemon"]
    assert waiting.exists()
    box.start(env=wiring.env).wait_online()
    assert {each["result"] for each in examine(box, 0, env=os.environ | wiring.env).values()} == {"ok"}
    assert wiring.history(RELAY) == "1"
    assert "lost" not in box.daemon_log()


def test_each_broken_part_is_named_with_its_remedy(make_box, mosquitto):
    door = '[door]\nchip = "no-such-chip"\nrelay = { line = 1, active = "low" }'
    box = make_box(broker=mosquitto, source="/dev/v4l/by-id/none", settings=door)
    mosquitto.stop()
    box.key_file.unlink()
    assert failed(examine(box, 4)) == {"key", "store", "camera", "relay", "broker"}
    box.config.write_text(box.config.read_text() + "colour = 1\n")
    assert "colour" in examine(box, 2)["config"]["detail"]


def test_it_finds_a_damaged_record_and_an_open_key(box):
    box.enroll("ada", 0)
    with closing(sqlite3.connect(box.state_dir / "store.db")) as database, database:
        database.execute("UPDATE templates SET sealed = randomblob(100)")
    box.key_file.chmod(0o644)
    checks = examine(box, 4)
    assert failed(checks) == {"key", "store"}
    assert "ada" in checks["store"]["detail"]
