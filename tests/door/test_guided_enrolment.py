import base64
import json
from datetime import UTC, datetime

import cv2
import numpy as np
import pytest
import skimage.data
from hypothesis import given, settings
from hypothesis import strategies as st

from retinagate.access.enrolment import EnrolmentRefused
from retinagate.errors import UnusableImage
from retinagate.evaluation.video import dim_scene
from retinagate.evaluation.visits import Manner, Visit
from retinagate.recognition.extraction import extract
from retinagate.recognition.gaze import keep_what_moved
from retinagate.recognition.stamp import date_of, stamped
from retinagate.recognition.template import Template
from retinagate.recognition.vessels.vessel_map import SIDE, VesselMap
from tests.support.simulated_door import decisions, retina


def pixels(url):
    return cv2.imdecode(
        np.frombuffer(base64.b64decode(url.partition(",")[2]), np.uint8), cv2.IMREAD_UNCHANGED
    )


@pytest.mark.parametrize(
    ("scene", "advice"),
    [(dim_scene(skimage.data.text()), "in time"), (retina(3)[36:-36, 36:-36].copy(), "has not moved")],
    ids=["an everyday scene", "one that passes for a retina"],
)
@pytest.mark.parametrize("captures", [1, 3])
def test_a_scene_cannot_be_enrolled(empty_door, scene, advice, captures):
    empty_door.camera.video.room = scene
    with pytest.raises(UnusableImage, match=advice):
        empty_door.enrol("Bob", None, timeout=4, captures=captures)
    assert len(empty_door.store.people) == 0


def test_it_guides_past_a_crescent_asks_for_gazes_and_shows_what_it_sees(empty_door):
    events = []
    done = empty_door.enrol_visit("Ada", Visit(retina(0), 1, Manner(600, crescent=1.2)), events)
    progress, views = ([each for each in events if each["event"] == kind] for kind in ("progress", "view"))
    assert [(each["taken"], each["gaze"]) for each in progress] == list(
        enumerate(["ahead", "left", "right", "ahead"])
    )
    assert views[0]["hint"].startswith("move_") and not views[0]["good"]
    assert min(done["quality"]) >= 50
    good = next(view for view in views if view["good"])
    picture, drawn = pixels(good["picture"]), pixels(good["vessels"])[..., 3] > 0
    assert picture[drawn].mean() < cv2.medianBlur(picture, 15)[drawn].mean() - 2  # they lie on dark lines


def test_the_other_eye_halfway_through_is_refused(empty_door):
    def change_eyes(text):
        if text.startswith("Capture 2"):
            empty_door.camera.show(Visit(retina(1), 1, Manner(600)))

    empty_door.camera.show(Visit(retina(0), 1, Manner(600)))
    with pytest.raises(EnrolmentRefused, match="not all of one eye"):
        empty_door.call("eyes.enroll", change_eyes, name="Ada", consent=True, captures=2)


def test_one_capture_is_enough_if_the_test_has_moved(empty_door):
    assert empty_door.enrol("Ada", retina(0), captures=1)["templates"] == 1
    assert decisions(empty_door.receive(Visit(retina(0), 2, Manner(1)))) == ["Ada"]


def test_a_mark_that_stays_in_place_is_left_out_of_the_template():
    mark = cv2.line(np.zeros((SIDE, SIDE), np.uint8), (120, 50), (140, 140), 1)

    def marked(shift):
        template = extract(np.roll(retina(0), shift, 1) * (retina(0) > 0))
        own = template.vessels
        return Template.of(
            VesselMap(np.maximum(own.levels, 12 * mark), own.tree | mark, own.field), 1, (0, 0, 1, 1)
        )

    one, other = marked(0), marked(30)
    kept, on_mark = keep_what_moved(one, [other]).vessels, mark > 0
    assert kept.tree[on_mark].mean() < 0.4
    assert kept.tree[~on_mark].sum() > 0.7 * one.vessels.tree[~on_mark].sum()


def test_the_live_view_says_when_nobody_is_there_and_is_audited(empty_door):
    said = []
    empty_door.camera.show(Visit(retina(0), 1, Manner(0.5)))
    empty_door.call("view.live", said.append, seconds=1)
    views = list(map(json.loads, said))
    assert (views[0]["eye"], views[-1]["eye"], views[-1]["vessels"]) == (True, False, None)
    assert [each.event.detail for each in empty_door.store.audit.read(kind="captured")] == ["live view"]


@settings(derandomize=True, database=None, max_examples=20, deadline=None)
@given(st.integers(1, 2**42), st.integers(0, 2**32))
def test_a_date_changes_nothing_that_a_template_shows(milliseconds, seed):
    moment = datetime.fromtimestamp(milliseconds // 1000 + 1, UTC)
    plain = Template(
        np.random.default_rng(seed).integers(0, 64, SIDE * SIDE, np.uint8).tobytes(), 1, (0, 0, 1, 1)
    )
    stored = stamped(plain.to_bytes(), moment)
    read = Template.from_bytes(stored)
    assert (date_of(plain.to_bytes()), date_of(stored), date_of(read.to_bytes())) == (None, moment, moment)
    assert all(
        (getattr(read.vessels, name) == getattr(plain.vessels, name)).all()
        for name in ("levels", "tree", "field")
    )
