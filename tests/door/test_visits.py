"""Simulated video through the door's real loop. Times are simulated, so they are exact."""

from unittest import mock

import pytest
import skimage.data

from retinagate.access.attempt import MAX_FRAMES
from retinagate.access.lockout import MAX_FAILURES
from retinagate.door import viewfinder
from retinagate.evaluation.video import dim_scene
from retinagate.evaluation.visits import Manner, Visit
from tests.support.simulated_door import decided, decisions, retina, simulated_door

ROOM = dim_scene(skimage.data.text())


def visit(eye=0, seed=1, **manner):
    return Visit(retina(eye), seed, Manner(**{"stays": 1.5} | manner))


def test_a_scene_counts_as_empty_and_passers_by_lock_nobody_out(ada):
    ada.camera.video.room = ROOM
    notices = ada.run(7) + ada.run(2 * MAX_FAILURES, passing=True) + ada.run(1)
    assert {each["outcome"] for each in decided(notices)} <= {"retry"}
    assert ada.store.failures == 0
    assert [decisions(ada.receive(visit(seed=seed))) for seed in (1, 2)] == [["Ada"], ["Ada"]]


def test_a_scene_that_passes_for_a_retina_is_denied_once_and_then_counts_as_empty(ada):
    ada.camera.video.room = retina(3)[36:-36, 36:-36].copy()
    assert decisions(ada.run(7)) == ["no_match"]
    assert [decisions(ada.receive(visit(seed=seed))) for seed in (1, 2)] == [["Ada"], ["Ada"]]


def test_an_idle_room_is_seldom_examined(ada):
    ada.camera.video.room = ROOM
    ada.run(7)
    with mock.patch.object(viewfinder, "examine", wraps=viewfinder.examine) as examine:
        assert ada.run(10) == []
    assert 1 <= examine.call_count <= 4


def test_a_crescent_brings_a_direction_and_then_a_grant_within_three_frames(ada):
    notices = ada.receive(visit(crescent=1.2, stays=5.2))
    assert decisions(notices) == ["Ada"]
    assert notices[0]["hint"] in ("move_left", "move_right", "move_up", "move_down")
    assert 1.2 <= decided(notices)[0]["after"] <= 1.2 + 3.01 / ada.camera.fps


def test_someone_who_never_lines_up_gets_a_retry_with_a_hint_and_no_denial(ada):
    (answer,) = decided(ada.receive(visit(eye=1, crescent=6, stays=6)))
    assert (answer["outcome"], answer["reason"], answer["hint"][:5]) == ("retry", "too_dark", "move_")
    assert ada.store.failures == 0


def test_poor_views_buy_a_stranger_no_endless_tries(ada):
    matcher, half_lit = ada.service.matcher(), {"stays": 0.2, "lining_up": 4, "crescent": -1.4}
    with mock.patch.object(matcher, "identify", wraps=matcher.identify) as identify:
        answers = []
        for seed in range(MAX_FRAMES * MAX_FAILURES):
            answers += decisions(ada.receive(visit(eye=1, seed=seed, **half_lit)))
    assert "no_match" not in answers
    assert ada.service.gate.wait_remaining > 0
    assert identify.call_count < (MAX_FAILURES + 1) * MAX_FRAMES


def test_one_stay_gives_one_grant_however_long_it_is_blurred(ada):
    assert decisions(ada.receive(visit(stays=9, blurred=(1, 7.5)))) == ["Ada"]
    assert decisions(ada.receive(visit())) == ["Ada"]


@pytest.mark.parametrize("strobe", [2, 3])
@pytest.mark.parametrize(
    ("fps", "dropped"), [(30, 0), (30, 1), (30, 2), (15, 5)], ids=["fast", "slow", "slower", "slowest"]
)
def test_no_rhythm_of_the_emitter_hides_an_eye(ada, strobe, fps, dropped):
    """A slow board loses frames while it examines one."""

    def examine(frame, lens, real=viewfinder.examine):
        for _ in range(dropped):
            ada.camera.next_frame(0)
        return real(frame, lens)

    ada.camera.video.strobe, ada.camera.fps = strobe, fps
    with mock.patch.object(viewfinder, "examine", examine):
        for seed in range(strobe):
            ada.camera.next_frame(0)  # so that each visit begins at another step of the rhythm
            assert decisions(ada.receive(visit(seed=seed, stays=27 / fps))) == ["Ada"]


def test_a_retry_does_not_spend_a_claim(tmp_path):
    with simulated_door(tmp_path / "door", settings='[access]\nmode = "verify"') as door:
        door.enrol("Ada", retina(0))
        door.call("door.claim", name="Ada")
        half_lit = visit(eye=1, stays=0.2, lining_up=4, crescent=-1.4)
        answers = [decisions(door.receive(each)) for each in (half_lit, visit(stays=0.3), visit(stays=0.3))]
    assert answers == [["too_dark"], ["Ada"], ["no_claim"]]


def test_a_stranger_is_denied_once(ada):
    assert decisions(ada.receive(visit(eye=1, stays=4, lining_up=1))) == ["no_match"]
    assert ada.store.failures == 1


def test_matches_near_the_threshold_bring_a_notice_that_a_new_enrolment_ends(ada):
    def notice_after_visits():
        for seed in range(3):
            ada.receive(visit(seed=seed, stays=0.5))
        return ada.call("users.show", name="Ada")["weak_matches"]

    assert notice_after_visits() is None
    usual = min(ada.call("users.show", name="Ada")["match_margins"])
    margin = ada.service.matcher().margin
    with mock.patch.object(ada.service.matcher(), "margin", lambda *given: margin(*given) - usual):
        assert "Enrol them again" in notice_after_visits()
    ada.enrol("Ada", retina(0), seed=2, mode="replace")
    assert ada.call("users.show", name="Ada")["weak_matches"] is None
