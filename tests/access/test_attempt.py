"""A clip is a string, ten frames a second: '.' is empty, '~' blurred, '?' a poor view that matches nothing,
'!' a camera that is out, a capital an enrolled eye, and a small letter a stranger's."""

import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinagate.access.attempt import MAX_FRAMES, MAX_POOR_FRAMES, Attempts, Sight
from retinagate.access.decision import Reason
from retinagate.access.hint import Hint

AWAY = "." * 8
OUTAGE = "!" * 60


def sight_of(frame, picture=b""):
    if frame == "~":
        return Sight(Reason.NO_VESSELS, Hint.HOLD_STILL)
    if frame == "?":
        return Sight(Reason.TOO_DARK, Hint.MOVE_LEFT, frame, picture, 0.01)
    return Sight(None, None, frame, picture, 0.05)


def findings_of(clip, barrier=None, seen=(), picture=lambda number: b"%d" % number):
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
        elif attempts.see(sight_of(frame, picture(number)), now):
            attempts.note(Reason.REPLAY if picture(number) in seen else examine(frame))
        findings.append(attempts.take_finding())
    return list(filter(None, findings)), examined


def play(clip, **how):
    findings, examined = findings_of(clip, **how)
    return [finding.person_id or finding.reason for finding in findings], examined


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
        ("?" * 39 + "A", ["A"]),
        ("?" * 300, ["too_dark"]),
        ("?" * 100 + "A", ["too_dark", "A"]),
        ("?" * 39 + "s" * 50, ["no_match"]),
        ("AA" + "~" * 65 + "AA", ["A"]),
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


def test_poor_views_leave_frames_for_a_good_one_and_bring_a_hint():
    (finding,), examined = findings_of("?" * 300)
    assert (len(examined), finding.hint) == (MAX_POOR_FRAMES, Hint.MOVE_LEFT)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("?s~."), st.integers(1, 45)), max_size=30))
def test_however_strangers_come_and_go_each_failure_pays_for_few_comparisons(runs):
    findings, examined = findings_of("".join(frame * count for frame, count in runs) + AWAY)
    failures = sum(finding.failed or finding.reason is Reason.NO_MATCH for finding in findings)
    assert len(examined) < (failures + 1) * MAX_FRAMES


def test_a_barrier_ends_the_attempt_at_once_and_only_once():
    assert play("A" * 50, barrier=Reason.LOCKDOWN) == (["lockdown"], ["A"])


def test_a_picture_seen_before_is_refused_unexamined():
    assert play("AAAA", seen=[b"0"]) == (["replay"], [])


def test_ending_each_attempt_with_a_replay_buys_no_endless_tries():
    stay = "s" * 13 + AWAY  # its fifth compared frame is the last
    findings, examined = findings_of(stay * 5, seen=[b"%d" % (12 + n * len(stay)) for n in range(5)])
    assert [finding.reason for finding in findings] == [Reason.REPLAY] * 5
    assert len(examined) == sum(finding.failed for finding in findings) * MAX_FRAMES == 20


def test_a_frame_that_a_stream_repeats_is_compared_once():
    assert play("s" * 50, picture=lambda number: b"same") == (["no_match"], ["s"])


def test_a_spooled_file_is_one_attempt():
    def at_the_end():
        attempts.finish()
        return attempts.take_finding()

    attempts = Attempts(lambda *_: True)
    assert attempts.see(sight_of("s", b"picture"), 0)
    attempts.note(None)
    assert attempts.take_finding() is None
    assert at_the_end().pictures == (b"picture",)
    attempts.see(Sight(Reason.TOO_DARK), 0)
    assert attempts.take_finding() is None
    assert at_the_end().reason is Reason.TOO_DARK
    assert at_the_end() is None


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.sampled_from("ABs"), st.lists(st.sampled_from(["x", "xx", "~", "x...x"])))))
def test_visits_with_blinks_and_blur_give_one_finding_each(visits):
    stays = [(eye * 2 + "".join(parts).replace("x", eye)) for eye, parts in visits]
    clip = "".join(itertools.chain.from_iterable((stay, AWAY) for stay in stays))
    assert play(clip)[0] == [eye if eye.isupper() else "no_match" for eye, _ in visits]
