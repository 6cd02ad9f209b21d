"""What is decoded while nobody is there, and what is not mistaken for a frozen camera."""

import itertools
import random
import time
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from skimage import data

from retinagate.hardware.camera import live
from retinagate.hardware.camera.idle import LINGER, RHYTHM, SAMPLE_GAP, IdleFilter
from retinagate.hardware.camera.picture import Picture
from tests.support import eyes
from tests.support.waiting import DEADLINE


@cache
def image(name):
    if name == "eye":
        return eyes.capture(0)
    room = cv2.resize(data.coffee(), (720, 720))
    return {"room": room, "dim": room // 4, "dark": eyes.blank()}[name]


@cache
def picture(name, form):
    """A padded JPEG has the same length whatever it shows."""
    if form == "pixels":
        return Picture.of_pixels(image(name))
    jpeg = Picture.of_jpeg(eyes.jpeg(image(name)))
    return replace(jpeg, length=10**6) if form == "padded" else jpeg


@pytest.fixture(autouse=True)
def remembered_recognition(monkeypatch):
    monkeypatch.setattr(Picture, "shows_retina", _shows_retina)
    random.seed(0)


_shows_retina = cache(Picture.shows_retina)


def wanted(names, form, fps):
    idle = IdleFilter(0)
    return [idle.wants(picture(name, form), number / fps) for number, name in enumerate(names)]


@pytest.mark.parametrize("form", ["jpeg", "pixels"])
@pytest.mark.parametrize("views", [["dark"], ["room"], ["room", "dim", "dim"]])
def test_a_still_view_is_only_sampled_but_each_part_of_its_rhythm_is_seen(form, views):
    names = list(itertools.islice(itertools.cycle(views), 600))
    taken = np.flatnonzero(wanted(names, form, 30)[90:]) + 90
    assert len(taken) < 0.11 * len(set(views)) * 510
    for view in views:
        assert np.diff([each for each in taken if names[each] == view]).max() <= 30 * SAMPLE_GAP[1] + RHYTHM


@pytest.mark.parametrize("form", ["jpeg", "pixels", "padded"])
@pytest.mark.parametrize("fps", [5, 30])
@pytest.mark.parametrize("rhythm", [1, 2, 3])
def test_an_eye_is_seen_at_once_and_then_in_every_frame_however_still(form, fps, rhythm):
    visit = (["eye"] + ["dim"] * (rhythm - 1)) * (6 * fps // rhythm)
    for arrival in range(3 * fps, 3 * fps + 12):
        taken = wanted(["dim"] * arrival + visit + ["dim"] * 6 * fps, form, fps)[arrival:]
        late = round(fps * SAMPLE_GAP[1]) + RHYTHM if form == "padded" else 0
        assert all(taken[late : len(visit)])
        assert not all(taken[-2 * fps :]) or fps == 5


def test_a_person_is_seen_to_leave_in_every_frame():
    assert all(wanted(["eye"] * 100 + ["room"] * int(30 * LINGER), "jpeg", 30))


def test_a_lit_room_that_repeats_exactly_is_no_fault(start, monkeypatch):
    monkeypatch.setattr(live, "SILENCE", 1.0)
    assert not picture("room", "pixels").shows_retina()  # which also loads the model

    def feed():
        while True:
            time.sleep(0.02)
            yield image("room")

    camera, until = start(feed), time.monotonic() + LINGER + 1.5
    while time.monotonic() < until:
        assert camera.next_frame(DEADLINE)
        assert camera.health().problem is None
