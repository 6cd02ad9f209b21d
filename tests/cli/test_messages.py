"""What people type on their first day, and what they are told."""

import shlex
from dataclasses import replace

import pytest

from retinagate.site.revocations import set_enabled
from retinagate.site.state import save_role
from tests.cli.test_advice import DOOR, opened
from tests.cli.test_watch_and_demo import read_until
from tests.storage.helpers import enrol
from tests.support.box import retinagate


@pytest.fixture
def ada(box):
    with opened(box) as service:
        enrol(service.store, "Ada L")
    return box


def test_each_kind_of_enrolment_says_what_it_did(box):
    def enroll(eye, *options):
        return box.run("enroll", "Ada", box.picture(eye), "--consent", *options).stdout

    box.start()
    assert "Enrolled Ada from 1 capture." in enroll(0)
    assert "Added 1 capture to Ada, who now has 2 templates." in enroll(1, "--add-eye", "--yes")
    assert "erased 2 earlier templates. Only this eye" in enroll(0, "--replace")


def test_a_last_day_in_the_past_is_pointed_out(box):
    done = box.run("enroll", "Ada", box.picture(0), "--consent", "--until", "2020-01-01")
    assert "has ended: 2020-01-01 is past" in done.stderr
    assert "expired" in box.run("users", "list").stdout
    assert "has ended" in box.run("users", "set", "Ada", "--until", "2020-01-02").stderr
    done = box.run("users", "set", "Ada", "--until", "2999-01-01")
    assert not done.stderr and "expired" not in done.stdout


def test_a_name_in_two_words_or_with_a_dash(box):
    picture = box.picture(0)
    assert "in quotes" in box.run("enroll", "Grace", "Hopper", picture, "--consent", expect=2).stderr
    assert "in quotes" not in box.run("enroll", "Grace", "gone.jpg", "--consent", expect=3).stderr
    assert "Enrolled -Ada" in box.run("enroll", "--consent", "--", "-Ada", picture).stdout
    box.run("users", "disable", "--", "-Ada")
    assert "`users enable -- -Ada`" in box.run("identify", picture).stdout


def test_init_prints_commands_that_can_be_pasted(tmp_path):
    last = retinagate("init", "--dir", tmp_path / "my door").stdout.splitlines()[-1]
    assert shlex.split(last)[2:] == ["--config", str(tmp_path / "my door/retinagate.toml"), "run"]


@pytest.mark.parametrize("command", ["init --dir", "evaluate . --out", "train . --out"])
def test_a_file_in_place_of_a_folder_is_wrong_usage(command):
    assert "is a file" in retinagate(*command.split(), __file__, expect=2).stderr


def test_the_config_may_follow_the_command(ada):
    assert "Ada L" in retinagate("users", "list", "--config", ada.config).stdout
    assert "Ada L" in retinagate("users", f"--config={ada.config}", "list").stdout
    retinagate("users", "rename", "--config", ada.config, "--", "Ada L", "--config=x")
    assert "--config=x" in ada.run("users", "show", "--", "--config=x").stdout


def test_a_wrong_word_is_quoted_as_typed(box):
    assert "'--outcome': 'grantd' is not one of" in box.run("log", "--outcome", "grantd", expect=2).stderr
    assert "'yesterday'" in box.run("log", "--since", "yesterday", expect=2).stderr
    assert "is on" in box.run("door", "lockdown", "ON").stdout


def test_what_show_prints_can_be_typed(ada):
    ada.run("users", "set", "Ada L", "--schedule", "mon")
    assert ada.json("users", "set", "Ada L", "--schedule", "always")["schedule"] is None
    ada.run("users", "disable", "Ada L")
    assert "Run `users enable 'Ada L'`." in ada.run("users", "show", "Ada L").stdout


def test_a_limit_to_other_doors_does_not_read_as_a_failure(ada):
    text = ada.run("users", "set", "Ada L", "--doors", "front,lab").stdout
    assert "only at other doors" in text and "wrong_door" not in text


def test_enabling_at_a_door_says_that_the_site_still_refuses(box):
    with opened(box) as service:
        bob = enrol(service.store, "Bob", enabled=False)
        save_role(service.store, DOOR)
        set_enabled(service.store, bob.id, False)
    assert "whole site. Run `users enable Bob` at the station." in box.run("users", "enable", "Bob").stdout


def test_watch_and_identify_say_that_a_door_is_out_of_service(box):
    box.enroll("Ada", 0)
    with opened(box) as service:
        save_role(service.store, replace(DOOR, expelled=True))
    assert box.json("identify", box.picture(0))["refusal"] == "out_of_service"
    with box.start().spawn("watch") as watch:
        try:
            read_until(watch.stdout, "OUT OF SERVICE")
        finally:
            watch.kill()


def test_a_picture_is_overwritten_only_with_consent(box, tmp_path):
    holiday, eye = tmp_path / "holiday.png", box.picture(0)
    holiday.write_text("beach")
    retinagate("compare", eye, eye, "--picture", holiday, input="n\n", expect=2)
    assert "--yes" in retinagate("segment", eye, "--out", holiday, expect=2).stderr
    assert holiday.read_text() == "beach"
    retinagate("segment", eye, "--out", holiday, "--yes")
    assert holiday.read_bytes().startswith(b"\x89PNG")


def test_evaluate_names_what_it_skips_and_gives_every_rate_in_per_cent(box, tmp_path):
    folder = tmp_path / "eyes"
    for eye in (0, 1):
        (place := folder / str(eye) / "left").mkdir(parents=True)
        for name in ("1.jpg", "2.jpg", "3.webp"):
            box.picture(eye).rename(place / name)
    (folder / "README.txt").touch()
    done = retinagate("evaluate", folder, "--out", tmp_path / "out")
    assert "Skipping 2 files of an unsupported kind (.webp)" in done.stderr
    assert next(line for line in done.stdout.splitlines() if "EER" in line).endswith(" 0 %")
