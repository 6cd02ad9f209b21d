from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from retinagate.access.person import Person
from retinagate.control.enrolling import Shot, dated
from retinagate.evaluation.dirt import Dirt
from retinagate.evaluation.video import Pose, VideoCamera
from retinagate.evaluation.visits import Manner, Visit
from retinagate.recognition.comparison import compare
from retinagate.recognition.extraction import trace_view, view_of
from retinagate.recognition.lens import CLEAN_VISITS, FEWEST_EYES, Detail, Lens, LensPattern
from retinagate.recognition.model import shipped_model
from retinagate.recognition.template import Template
from tests.support.simulated_door import decisions, retina, simulated_door

GRIME = Dirt("fibres in a film", 2, seed=1)


def view(eye, dirt=None, gaze=0):
    return view_of(VideoCamera(eye, dirt=dirt).frame(Pose(retina(eye), gaze), 0))


def template(view):
    return Template.of(trace_view(view, shipped_model().networks.vessels).map, 1, view.placement)


def taught(views, lens=None):
    lens = lens or Lens()
    for each in views:
        lens.learn(each, template(lens.clear(each)))
    return lens


@pytest.mark.parametrize("kind", [None, "fibres", "bright specks", "dark specks"])
def test_it_says_when_the_lens_needs_cleaning(kind):
    assert taught(view(eye, kind and Dirt(kind, 1, 1)) for eye in range(8)).dirty is bool(kind)


def test_it_follows_new_dirt_and_a_cleaning():
    lens, enrolled = taught(view(eye) for eye in range(1, 8)), template(view(0))
    assert lens.pattern is None
    for dirt in GRIME, Dirt("long fibres", 2, seed=2):
        taught((view(eye % 7 + 1, dirt, 0.05j * (eye // 7)) for eye in range(8)), lens)
        probe = view(0, dirt, 0.01)
        assert (
            compare(enrolled, template(lens.clear(probe))).score
            > compare(enrolled, template(probe)).score + 0.5
        )
        assert not compare(enrolled, template(lens.clear(view(1, dirt))))
    assert taught([view(1)] * CLEAN_VISITS, lens).pattern is None


@pytest.mark.parametrize("dirt", [None, Dirt("fibres", 1, 1)], ids=["clean", "dirty"])
@pytest.mark.parametrize("wander", [0, 0.0005, 0.002])
def test_one_steady_user_teaches_it_nothing(dirt, wander):
    video = VideoCamera(dirt=dirt)
    views = [
        view_of(video.frame(Pose(retina(0), wander * visit * 1j**visit), 0)) for visit in range(FEWEST_EYES)
    ]
    assert taught(views).pattern is None
    unmatchable = Lens()  # as if no two of them had matched each other
    for each in views[:-1]:
        unmatchable.learn(each, template(view(len(unmatchable._eyes) + 1)))
    unmatchable.learn(views[-1], template(views[-1]))
    assert len(unmatchable._eyes) == len(views) and unmatchable.pattern is None


def test_dirt_behind_which_strangers_match_is_learned_all_the_same():
    lens, fooled = Lens(), template(view(0, GRIME))  # as if everyone's template showed the same
    for eye in range(1, 8):
        lens.learn(view(eye, GRIME), fooled)
    assert lens.dirty


@pytest.mark.parametrize("sign", [1, -1], ids=["as they are", "negative"])
def test_a_pattern_of_an_enrolled_eyes_vessels_lets_no_stranger_in(sign):
    """Even if someone could teach the door that pattern, and five times as strong."""
    ada = Detail.of(view(0))
    lens = Lens(LensPattern(replace(ada, levels=5 * sign * ada.levels), 1))
    enrolled = template(view(0))
    for stranger in map(view, range(1, 8)):
        assert compare(enrolled, template(lens.clear(stranger))).score < 4
    blank = replace(stranger, green=np.full_like(stranger.green, 0.4))
    assert np.allclose(lens.clear(blank).green, blank.green, atol=0.002)


def test_the_door_learns_from_whoever_comes_and_keeps_that_encrypted_over_a_restart(tmp_path):
    video = VideoCamera()
    with simulated_door(tmp_path / "door", video) as door:
        door.enrol("Ada", retina(0))
        video.dirt = GRIME
        for eye in range(1, 8):
            door.receive(Visit(retina(eye), eye, Manner(0.3)))
            door.camera.now += 60  # past any lockout
        assert "The lens looks dirty. Clean it." in door.call("health.status")["problems"]
        planes = door.devices.lens.pattern.to_json()["planes"].encode()
    assert all(planes[200:232] not in file.read_bytes() for file in (tmp_path / "door/state").iterdir())
    with simulated_door(tmp_path / "door", video) as door:
        assert door.call("view.lens")["picture"].startswith("data:image/png")
        assert door.call("health.status")["lens_dirty"]
        door.camera.now += 60
        assert decisions(door.receive(Visit(retina(0), 9, Manner(1)))) == ["Ada"]


def test_an_erasure_also_drops_the_views_that_are_held_in_memory(ada):
    ada.receive(Visit(retina(0), 1, Manner(0.3)))
    assert ada.devices.lens._eyes
    ada.call("users.remove", name="Ada")
    ada.learner.catch_up()
    assert not ada.devices.lens._eyes


def test_dirt_that_was_enrolled_before_the_door_knew_it_is_left_out_of_the_comparison(empty_door):
    dirt, matcher = Dirt("honeycomb", 2, seed=2), empty_door.service.matcher()
    enrolled, people = template(view(0, dirt)), empty_door.store.people
    ada = people.add(Person("Ada", datetime.now(UTC), "test"), dated([Shot("still", enrolled, b"1")]), "test")
    lens = taught((view(eye, dirt) for eye in range(1, 8)), empty_door.devices.lens)
    probe, *strangers = (template(lens.clear(view(eye, dirt, 0.02j))) for eye in range(8))
    assert not compare(enrolled, probe)
    assert [matcher.identify(each) for each in (probe, *strangers)] == [ada.id] + [None] * 7
    clean = template(view(0))
    assert lens.clear_template(clean) is clean
