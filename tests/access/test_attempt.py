"""A clip is a string, ten frames a second: '.' is empty, '~' blurred, '?' a poor frame that matches nothing,
'!' a camera that is out, a capital an enrolled eye, and a small letter a stranger's."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinagate.access.attempt import MAX_FRAMES, Attempts
from retinagate.access.decision import Reason

AWAY = "." * 8
OUTAGE = "!" * 60


def play(clip, barrier=None, seen=(), picture=lambda number: b"%d" % number):
    examined = []

    def examine(eye):
        examined.append(eye)
        return barrier or (eye if eye.isupper() else None)

    attempts = Attempts(lambda one, other: one == other != "?")
    findings = []
    for number, frame in enumerate(clip):
        now = number / 10
        if frame == ".":
            attempts.nothing(now)
        elif frame == "!":
            attempts.blind(now)
        elif attempts.wants_template(now):
            if frame == "~":
                attempts.unusable("no_vessels", now)
            elif attempts.eye(frame, picture(number), now):
                attempts.note(Reason.REPLAY if picture(number) in seen else examine(frame))
        findings.append(attempts.take_finding())
    return [finding.person_id or finding.reason for finding in findings if finding], examined


@pytest.mark.parametrize(
    ("clip", "expected"),
    [
        ("...~~~~AAAA....AAAA~~" + AWAY + "sssss" + AWAY, ["A", "no_match"]),
        ("~~AAAA..AAAA~.ssssssssssssssssssss" + AWAY, ["A", "no_match"]),
        ("AAAABBBBBBBB", ["A", "B"]),
        ("A" * 300, ["A"]),
        ("s" * 300, ["no_match"]),
        ("AA" + "?" * 100 + "AA", ["A"]),
        ("????AA", ["A"]),
        ("AA" + AWAY + "AA", ["A", "A"]),
        ("~" * 300, ["no_vessels"]),
        ("~" * 50 + "AAAA", ["no_vessels", "A"]),
        ("~~~~~" + AWAY, ["no_vessels"]),
        ("~" + AWAY, []),
        ("AA" + OUTAGE + "..AAAA", ["A"]),
        ("AA" + OUTAGE + "BBBBBBBB", ["A", "B"]),
        ("AA" + OUTAGE + AWAY + "AA", ["A", "A"]),
        ("sss" + OUTAGE + AWAY, []),
    ],
)
def test_each_eye_gets_one_finding(clip, expected):
    assert play(clip)[0] == expected


def test_the_frames_compared_are_bounded():
    assert len(play("s" * 300)[1]) == MAX_FRAMES


def test_a_barrier_ends_the_attempt_at_once_and_only_once():
    assert play("A" * 50, barrier=Reason.LOCKDOWN) == (["lockdown"], ["A"])


def test_a_picture_seen_before_is_refused_unexamined():
    assert play("AAAA", seen=[b"0"]) == (["replay"], [])


def test_a_frame_that_a_stream_repeats_is_compared_once():
    assert play("s" * 50, picture=lambda number: b"same") == (["no_match"], ["s"])


def test_a_spooled_file_is_one_attempt():
    def at_the_end():
        attempts.finish()
        return attempts.take_finding()

    attempts = Attempts(lambda *_: True)
    assert attempts.eye("s", b"picture", 0)
    attempts.note(None)
    assert attempts.take_finding() is None
    assert at_the_end().pictures == (b"picture",)
    attempts.unusable("too_dark", 0)
    assert attempts.take_finding() is None
    assert at_the_end().reason is Reason.TOO_DARK
    assert at_the_end() is None


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("ABs"), st.lists(st.sampled_from(["x", "xx", "~", "x...x"])))))
def test_visits_with_blinks_and_blur_give_one_finding_each(visits):
    stays = [(eye * 2 + "".join(parts).replace("x", eye)) for eye, parts in visits]
    clip = "".join(itertools.chain.from_iterable((stay, AWAY) for stay in stays))
    assert play(clip)[0] == [eye if eye.isupper() else "no_match" for eye, _ in visits]
