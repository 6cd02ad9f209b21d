"""`enroll`, `verify` and `identify` behave the same with and without a daemon."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import eyes


@pytest.fixture(params=["daemon", "no daemon"])
def either(request, box):
    return box.start() if request.param == "daemon" else box


def test_enrolment_refuses_what_would_be_a_lasting_risk(either):
    def refusal(name, *pictures, options=("--consent",), expect):
        return either.run("enroll", name, *map(either.picture, pictures), *options, expect=expect).stderr

    either.enroll("Ada", 0)
    assert "--consent" in refusal("Bea", 1, options=(), expect=2)
    assert "name first" in refusal(either.picture(1), 1, expect=2)
    assert "--add-eye or --replace" in refusal("ADA", 1, expect=2)
    assert "not all of one eye" in refusal("Bea", 1, 2, expect=1)
    assert "enrolled already, as 'Ada'" in refusal("Bea", 0, expect=1)
    blurred = either.picture(eyes.blurred(1))
    assert blurred.name in refusal("Bea", 1, blurred, expect=3)
    assert "absent.jpg" in refusal("Bea", either.folder / "absent.jpg", expect=3)
    (ada,) = either.json("users", "list")
    assert (ada["name"], ada["templates"], bool(ada["consent"])) == ("Ada", 2, True)


def test_a_namesakes_eye_is_not_taken_unasked_and_a_third_never(box):
    def enroll(eye, *options, **how):
        return box.run("enroll", "Ada", box.picture(eye), "--consent", *options, **how).stderr

    ada = box.start().enroll("Ada", 0)
    assert ada["id"] in enroll(1, "--add-eye", input="n\n", expect=2)
    enroll(1, "--add-eye", input="y\n")
    assert "two eyes" in enroll(2, "--add-eye", "--yes", expect=1)
    assert "--yes" in enroll(2, "--replace", expect=2)
    assert [box.answer(eye) for eye in (0, 1, 2)] == ["match", "match", "no_match"]


def test_verify_and_identify_report_and_open_nothing(either):
    either.enroll("Ada", 0)
    either.enroll("Bea", 1)
    assert either.json("verify", "Ada", either.picture(0))["match"]
    assert not either.json("verify", "Ada", either.picture(1), expect=1)["match"]
    assert either.json("identify", either.picture(1))["user"] == "Bea"
    either.run("identify", either.picture(2), expect=1)
    assert either.json("identify", either.picture(b""), expect=3)["code"] == "unreadable"
    either.run("verify", "Nobody", either.picture(0), expect=2)
    either.run("users", "disable", "Ada")
    assert "disabled" in either.run("verify", "Ada", either.picture(0)).stdout
    assert either.run("log", "--kind", "decision").stdout == ""


def test_two_enrolments_of_one_eye_at_once_admit_one(box):
    box.start()
    with ThreadPoolExecutor() as pool:
        tries = [pool.submit(box.enroll, name, 0) for name in ("Ada", "Bea", "Cy")]
    assert sum(each.exception() is None for each in tries) == 1
    assert box.status()["people"] == 1


def test_an_oversized_file_is_refused(box):
    huge = box.folder / "huge.tif"
    with huge.open("wb") as file:
        file.truncate(10**10)
    assert box.start().json("identify", huge, expect=3)["code"] == "too_large"
