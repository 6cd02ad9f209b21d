from dataclasses import replace

import pytest

from benchmarks import challenge as rule
from retinagate.access.badge import Badge
from retinagate.config.loading import load_config
from retinagate.errors import UsageError
from retinagate.evaluation.visits import Manner, Visit
from tests.support.box import Box
from tests.support.simulated_door import decided, decisions, retina, simulated_door, with_lights
from tests.support.waiting import wait_until


class Recording(Visit):
    def look_at(self, target, now):
        pass


class Swap(Visit):
    """A picture of Ada's eye makes the match, and then a stranger's own eye follows the lights."""

    def pose(self, now):
        pose = super().pose(now)
        return pose and replace(pose, retina=retina(now > 0.2))


class Overlaid(Visit):
    """The same, but the frames that make the match show both at once, as through a beam splitter."""

    def pose(self, now):
        pose = super().pose(now)
        return pose and replace(pose, retina=retina(1) if now > 0.2 else retina(0) // 2 + retina(1) // 2)


@pytest.fixture
def lit(tmp_path, monkeypatch):
    monkeypatch.setattr("retinagate.door.gaze_challenge._random", rule.Random(1))
    with simulated_door(tmp_path / "door", lights=2, settings='[terminal]\nservices = ["login"]') as door:
        door.enrol("Ada", retina(0), limits={"account": "ada"})
        yield door


def test_an_eye_that_follows_the_lights_is_granted_within_three_seconds(lit):
    notices = lit.receive(Visit(retina(0), 1, Manner(4)))
    assert decisions(notices) == ["Ada"]
    asked = next(each for each in notices if each.get("hint") == "follow_light")
    assert decided(notices)[0]["after"] - asked["after"] <= 3


def test_a_recording_of_a_visit_that_passed_is_denied_and_counts_as_a_failure(lit):
    visit = Visit(retina(0), 1, Manner(4))
    assert decisions(lit.receive(visit)) == ["Ada"]
    visit.look_at = lambda *_: None  # it moves just as it did
    assert decisions(lit.receive(visit)) == ["gaze_not_followed"]
    assert lit.store.failures == 1


@pytest.mark.parametrize(
    ("kind", "stays"),
    [(Recording, 4), (Swap, 4), (Overlaid, 4), (Visit, 1)],
    ids=["still", "swap", "overlaid", "leaves"],
)
def test_only_the_eye_that_matched_can_pass(lit, kind, stays):
    answers = decisions(lit.run(4, kind(retina(0), 1, Manner(stays))))
    assert answers[0] == "gaze_not_followed" and "Ada" not in answers


@pytest.mark.parametrize(("kind", "reason"), [(Visit, "match"), (Recording, "gaze_not_followed")])
def test_a_login_is_challenged_too(lit, kind, reason):
    lit.camera.show(kind(retina(0), 1, Manner(10)))
    assert lit.call("terminal.login", account="ada", service="login")["reason"] == reason


@pytest.mark.parametrize(
    ("shown", "least", "most"),
    [(rule.eye, 0.97, 1), (rule.still, 0, 0), (rule.waved, 0, 0.01), (rule.recording, 0, 0.01)],
)
def test_the_rule_parts_eyes_from_pictures(shown, least, most):
    assert least <= rule.pass_rate(shown, lights=2, fps=15, tries=1000) <= most


def test_lights_are_refused_where_they_cannot_work(tmp_path):
    for count, source, cause in (1, "/dev/video0", "2 to 4 lights"), (2, None, "need a live camera"):
        with pytest.raises(UsageError, match=cause):
            settings = f'[door]\nchip = "x"\n{with_lights(count)}'
            load_config(Box(tmp_path, source=source, settings=settings, init=False).config)


def test_the_wired_lights_take_turns(wiring, tmp_path):
    from retinagate.access.challenge import Cue
    from retinagate.hardware.gpio.lines import DoorLines

    box = Box(tmp_path / "box", source="/dev/video0", settings=wiring.settings(with_lights(2)), init=False)
    lines = DoorLines(load_config(box.config).door, lambda event: None)
    lines.start()
    try:
        wait_until(lambda: wiring.high(10))
        lines.lights.play([Cue(0, 0), Cue(1, 1)])
        wait_until(lambda: wiring.high(11) and not wiring.high(10))
    finally:
        lines.stop()
    assert wiring.history(11) == "010"


def test_a_panel_gets_the_badge_that_was_shown_only_after_the_challenge(tmp_path, monkeypatch):
    sent = []
    monkeypatch.setattr("retinagate.door.gaze_challenge._random", rule.Random(1))
    monkeypatch.setattr("retinagate.hardware.osdp.panel.Panel.send", lambda _, badge: not sent.append(badge))
    settings = f'[access]\nmode = "verify"\n[panel]\nport = "never opened"\nkey_file = "{tmp_path}/panel.key"'
    with simulated_door(tmp_path / "door", lights=2, settings=settings) as door:
        door.enrol("Ada", retina(0), limits={"badges": "12:1, 12:2"})
        for kind, answer, reads in (Recording, "gaze_not_followed", []), (Visit, "Ada", [Badge(12, 2)]):
            door.call("door.claim", badge="12:2")
            door.camera.now += 9  # so the claim runs out during the challenge
            assert (decisions(door.receive(kind(retina(0), 1, Manner(3.2)))), sent) == ([answer], reads)
