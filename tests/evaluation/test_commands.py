import csv
import json
import shutil

import cv2
import pytest

from retinagate import segment_vessels
from retinagate.recognition.model import Model
from tests.support import eyes
from tests.support.box import retinagate

pytestmark = pytest.mark.slow

PEOPLE = ["=1+1", "<script>x", "Zoë 眼", "plain"]


@pytest.fixture
def folder(tmp_path):
    for eye, person in enumerate(PEOPLE):
        (tmp_path / "eyes" / person / "left").mkdir(parents=True)
        for n in range(2):
            (tmp_path / "eyes" / person / f"left/{n}.JPG").write_bytes(eyes.jpeg(eyes.capture(eye, seed=n)))
    (tmp_path / "eyes/plain/left/blank.jpg").write_bytes(eyes.jpeg(eyes.blank()))
    (tmp_path / "eyes/plain/left/._0.JPG").write_bytes(b"from a Mac")
    return tmp_path / "eyes"


def test_compare_answers_by_its_exit_status(folder, tmp_path):
    first, picture = folder / "plain/left/0.JPG", tmp_path / "pair.png"
    done = retinagate("compare", first, folder / "plain/left/1.JPG", "--json", "--picture", picture)
    assert json.loads(done.stdout)["match"] is True
    assert cv2.imread(picture).std() > 20
    assert picture.stat().st_mode & 0o077 == 0
    assert "No match" in retinagate("compare", first, folder / "=1+1/left/0.JPG", expect=1).stdout
    assert (
        "blank.jpg: No retina"
        in retinagate("compare", first, folder / "plain/left/blank.jpg", expect=3).stderr
    )
    retinagate("compare", first, tmp_path / "missing.jpg", expect=2)


def test_segment_saves_the_mask_and_never_over_its_input(folder, tmp_path):
    image, mask = folder / "plain/left/0.JPG", tmp_path / "mask.png"
    retinagate("segment", image, "--out", mask, "--picture", tmp_path / "steps.png")
    assert (cv2.imread(mask, cv2.IMREAD_GRAYSCALE) == 255 * segment_vessels(image)).all()
    assert cv2.imread(tmp_path / "steps.png").std() > 20
    assert "another file" in retinagate("segment", mask, "--out", mask, expect=2).stderr


def test_evaluate_counts_and_keeps_names_as_text(folder, tmp_path):
    figures = json.loads(retinagate("evaluate", folder, "--out", tmp_path / "out", "--json").stdout)
    assert figures["failure_to_acquire"] == {"errors": 1, "trials": 9}
    assert figures["fnmr"] == {"errors": 2, "trials": 6}
    assert figures["fmr"] == {"errors": 0, "trials": 24}
    assert (figures["missed"], figures["admitted"]) == (
        {"errors": 0, "trials": 2},
        {"errors": 0, "trials": 4},
    )
    with (tmp_path / "out/scores.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 36
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    html = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<script>" not in html
    assert "&lt;script&gt;x" in html
    assert html.split("<h2>")[1].startswith("This camera would turn too many people away<")
    assert '<img alt="plain/left/blank.jpg\nNo retina' in html


def test_a_report_shows_a_missed_pair_and_has_no_empty_chart_without_errors(folder, tmp_path):
    (folder / "plain/left/blank.jpg").unlink()
    assert retinagate("evaluate", folder, "--out", tmp_path).stdout.startswith("There are too few pictures")
    assert "DET curve" not in (tmp_path / "report.html").read_text(encoding="utf-8")
    (folder / "plain/left/other.jpg").write_bytes(eyes.jpeg(eyes.capture(5, seed=1)))
    retinagate("evaluate", folder, "--out", tmp_path)
    missed = (
        (tmp_path / "report.html").read_text(encoding="utf-8").split("<h2>Missed pairs")[1].split("<h2>")[0]
    )
    assert (missed.count("<figure>"), missed.count("other.jpg</figcaption>")) == (2, 2)


def test_evaluate_scores_a_vessel_set(tmp_path):
    eye = eyes.capture(0, seed=1)
    for kind, image in ("images", eye[..., ::-1]), ("labels", segment_vessels(eye).view("uint8")):
        (tmp_path / kind).mkdir()
        cv2.imwrite(tmp_path / kind / "one.png", image)
    figures = json.loads(retinagate("evaluate", tmp_path, "--out", tmp_path / "out", "--json").stdout)
    assert (figures["f1"], figures["false_positive_rate"]) == (1, 0)


def test_a_wrong_layout_or_too_few_people_is_named(folder, tmp_path):
    assert "needs 10 people" in retinagate("train", folder, "--out", tmp_path / "out", expect=2).stderr
    shutil.copy(folder / "plain/left/0.JPG", folder / "plain/stray.jpg")
    assert "stray.jpg" in retinagate("evaluate", folder, "--out", tmp_path / "out", expect=2).stderr


def test_a_trained_model_tells_unseen_eyes_apart(data, folder, tmp_path):
    for person in sorted((data / "identity/train/deepdrid").iterdir())[:11]:
        shutil.copytree(person, tmp_path / "train" / person.name)
    retinagate("train", tmp_path / "train", "--out", tmp_path / "model")
    assert len(Model(tmp_path / "model").quantiser.centres) > 100
    done = retinagate("evaluate", folder, "--out", tmp_path / "out", "--model", tmp_path / "model", "--json")
    figures = json.loads(done.stdout)
    assert (figures["fmr"]["errors"], figures["fnmr"]["errors"]) == (0, 2)
