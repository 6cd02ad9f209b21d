"""`enroll`, `verify` and `identify` behave the same with and without a daemon."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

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
    assert blurred.name in refusal("Bea", blurred, expect=3)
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


def test_a_folder_is_enrolled_without_its_weak_picture_and_each_eye_is_changed_alone(box):
    def eyes_of_ada():
        return [len(eye["templates"]) for eye in box.call("users.show", name="Ada")["eyes"]]

    folder = box.start().folder / "left eye"
    folder.mkdir()
    assert "holds 0 pictures" in box.run("enroll", "Ada", folder, "--consent", expect=2).stderr
    for name, picture in {
        "a.JPG": 0,
        "b.jpg": 0,
        "weak.jpg": eyes.blurred(0),
        "._a.jpg": b"",
        "a.txt": b"",
    }.items():
        box.picture(picture).rename(folder / name)
    done = box.run("enroll", "Ada", folder, "--consent")
    assert "from 2 captures" in done.stdout
    assert "Left out" in done.stderr and "weak.jpg" in done.stderr
    box.run("enroll", "Ada", box.picture(1), "--consent", "--add-eye", "--yes")
    assert f"2 templates from {datetime.now(UTC).date()}" in box.run("users", "show", "Ada").stdout
    second = box.call("users.show", name="Ada")["eyes"][1]

    replace = "--consent", "--replace-eye", "1"
    assert "other eye" in box.run("enroll", "Ada", box.picture(1), *replace, expect=1).stderr
    assert box.json("enroll", "Ada", box.picture(0), *replace)["replaced"] == 2
    assert eyes_of_ada() == [1, 1]
    assert box.call("users.show", name="Ada")["eyes"][1] == second

    assert "no eye 3" in box.run("users", "remove-eye", "Ada", "3", "--yes", expect=2).stderr
    box.run("users", "remove-eye", "Ada", "1", "--yes")
    assert [box.answer(eye) for eye in (0, 1)] == ["no_match", "match"]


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
