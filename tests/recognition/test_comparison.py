import itertools
import json
import os
import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import retinagate
from retinagate import Template
from retinagate.errors import DamagedTemplate, UnfitModel
from retinagate.evaluation.dirt import KINDS, Dirt
from retinagate.evaluation.simulation import move, sample_eye
from retinagate.recognition.gallery import index_codes
from retinagate.recognition.matching.features import FEATURES
from retinagate.recognition.model import (
    LDA,
    MANIFEST,
    PAIR_CHECK,
    QUANTISER,
    SHIPPED,
    VESSEL_NETWORK,
    Model,
    shipped_model,
)
from retinagate.recognition.rates import threshold
from retinagate.recognition.vessels.vessel_map import SIDE
from tests.support import eyes

seeded = settings(derandomize=True, deadline=None, max_examples=25)


def test_only_the_same_eye_matches(templates):
    probes = [retinagate.extract(eyes.capture(eye, seed=50 + eye)) for eye in range(8)]
    matches = [[retinagate.compare(enrolled, probe).match for probe in probes] for enrolled in templates]
    assert matches == np.eye(8, dtype=bool).tolist()


def test_a_result_is_true_only_for_a_match(templates):
    assert [bool(retinagate.compare(templates[0], other)) for other in templates[:2]] == [True, False]


def test_a_result_repeats_and_survives_storage(templates):
    probe = retinagate.extract(eyes.capture(0, seed=50))
    result = retinagate.compare(templates[0], probe)
    assert tuple(result.features) == tuple(FEATURES)
    assert result == retinagate.compare(Template.from_bytes(templates[0].to_bytes()), probe)


@seeded
@given(st.floats(-20, 20), st.floats(0.9, 1.1), st.floats(-0.1, 0.1), st.floats(-0.1, 0.1))
def test_a_moved_eye_matches(templates, degrees, scale, x, y):
    assert retinagate.compare(
        templates[0], retinagate.extract(move(sample_eye(0), degrees, scale, (x, y)))
    ).match


@pytest.mark.parametrize("kind", KINDS)
def test_heavy_dirt_admits_no_stranger_and_still_admits_a_steady_gaze(kind):
    dirt = Dirt(kind, level=2, seed=2000)
    dirty = [retinagate.extract(dirt(sample_eye(eye))) for eye in range(4)]
    assert not any(retinagate.compare(a, b).match for a, b in itertools.combinations(dirty, 2))
    noisy = (sample_eye(0) * 0.8 + np.random.default_rng(0).normal(0, 2, (1024, 1024, 3))).clip(0)
    assert retinagate.compare(dirty[0], retinagate.extract(dirt(noisy.astype(np.uint8)))).match


def test_a_bold_white_caption_is_looked_past(templates):
    image = eyes.capture(0, seed=50) // 2
    for row in range(3):
        cv2.putText(
            image, "DOOR 8 2026:04 ABCD", (90, 330 + 50 * row), cv2.FONT_HERSHEY_SIMPLEX, 1.5, (255,) * 3, 4
        )
    probe = retinagate.extract(image)
    assert [retinagate.compare(enrolled, probe).match for enrolled in templates[:2]] == [True, False]


def faint(eye, contrast):
    """As through a cataract."""
    image = sample_eye(eye)
    veil = cv2.medianBlur(image, 51)
    return cv2.addWeighted(image, contrast, veil, 1 - contrast, 0)


@pytest.mark.parametrize("seed", range(2000, 2004))
@pytest.mark.parametrize("contrast", [0.2, 0.5])
def test_dirt_that_outshines_the_vessels_admits_no_stranger(contrast, seed):
    dirt = Dirt("fibres in a film", level=1, seed=seed)
    dirty = [retinagate.extract(dirt(faint(eye, contrast))) for eye in range(3)]
    assert not any(retinagate.compare(a, b).match for a, b in itertools.combinations(dirty, 2))


def test_fibres_that_slip_a_little_between_pictures_admit_no_stranger():
    clean = np.full((1024, 1024, 3), 255, np.uint8)
    shade = Dirt("fibres", level=2, seed=2000)(clean) / 255
    dirty = [
        retinagate.extract((faint(eye, 0.5) * np.roll(shade, 40 * eye, 1)).astype(np.uint8))
        for eye in range(3)
    ]
    assert not any(retinagate.compare(a, b).match for a, b in itertools.combinations(dirty, 2))


def test_the_movement_is_the_eyes_against_the_camera():
    enrolled, picture = retinagate.extract(sample_eye(0)), sample_eye(0)
    aperture = picture.max(2, keepdims=True) > 10
    looks = (move(picture, scale=1.2, shift=(shift, 0)) * aperture for shift in (0, 0.08))
    steady, glancing = (retinagate.compare(enrolled, retinagate.extract(look)) for look in looks)
    assert retinagate.compare(enrolled, enrolled).features["movement"] < 0.01
    assert steady.match and glancing.match
    assert 0.1 < steady.features["movement"] < glancing.features["movement"]


def test_the_features_points_add_up_to_the_score(templates):
    result, model = (
        retinagate.compare(templates[0], retinagate.extract(eyes.capture(0, seed=50))),
        shipped_model(),
    )
    features = np.array(list(result.features.values()))
    assert model.score(features * 0) + model.points(features).sum() == pytest.approx(result.score, abs=0.01)


@seeded
@given(st.integers(0, 2**32), st.integers(1, 256), st.floats(0, 1))
def test_any_template_is_stored_whole_and_matches_no_eye(templates, seed, levels, share):
    rng = np.random.default_rng(seed)
    pixels = rng.integers(256 - levels, 256, SIDE * SIDE, np.uint8) * (rng.random(SIDE * SIDE) < share)
    template = Template(pixels.tobytes(), share, (0.0, 0.0, 1.0, 1.0))
    assert Template.from_bytes(template.to_bytes()) == template
    assert not retinagate.compare(template, templates[0]).match
    assert not retinagate.compare(templates[0], template).match


def test_the_least_compressible_template_fits_24_kb():
    round_field = np.hypot(*np.mgrid[:SIDE, :SIDE] - SIDE / 2) < SIDE / 2
    pixels = np.random.default_rng(0).integers(32, 64, (SIDE, SIDE), np.uint8) * round_field
    template = Template(pixels.tobytes(), 0.05, (0.0, 0.0, 1.0, 1.0))
    assert len(template.to_bytes()) + len(index_codes(template)) <= 24 * 1024


@settings(seeded, max_examples=300)
@given(st.data())
def test_damaged_bytes_are_refused_or_keep_the_map(templates, data):
    stored = templates[0].to_bytes()
    at = data.draw(st.integers(0, 60) | st.integers(0, len(stored)))
    damaged = stored[:at] + data.draw(st.binary(max_size=8)) + stored[at + data.draw(st.integers(0, 8)) :]
    try:
        assert Template.from_bytes(damaged).pixels == templates[0].pixels
    except DamagedTemplate as error:
        assert "template" in str(error)


def test_a_newer_format_is_named(templates):
    with pytest.raises(DamagedTemplate, match="format 2"):
        Template.from_bytes(b"RGT\x02" + templates[0].to_bytes()[4:])


def test_the_threshold_tightens_with_gallery_and_frames_and_is_never_loose():
    assert threshold() == threshold(1e-4, 100) == pytest.approx(6)
    assert threshold(1e-4, 100_000) == threshold(1e-4, 10_000, frames=10) == pytest.approx(9)
    for unsafe in 0.5, 1e-3, 0, -1, float("nan"):
        with pytest.raises(ValueError, match="false_accept_rate"):
            threshold(unsafe)


@pytest.mark.parametrize(
    "change",
    [
        {"extractor": 1},
        {"features": list(FEATURES)[::-1]},
        {"tail": {"start": 0, "rate": 0.1, "scale": -1}},
        LDA,
        QUANTISER,
        VESSEL_NETWORK,
        PAIR_CHECK,
    ],
)
def test_a_model_that_does_not_fit_is_refused(change, tmp_path):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    if isinstance(change, dict):
        (folder / MANIFEST).write_text(json.dumps(json.loads((folder / MANIFEST).read_text()) | change))
    else:
        (folder / change).write_bytes((folder / change).read_bytes()[:-1])
    with pytest.raises(UnfitModel):
        retinagate.Gallery(Model(folder))


def test_onnxruntime_keeps_no_telemetry(tmp_path):
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("ORT_", "XDG_", "CI"))
    }
    script = "import retinagate; retinagate.Gallery()"
    subprocess.run([sys.executable, "-c", script], env=environment | {"HOME": str(tmp_path)}, check=True)
    assert not list(tmp_path.iterdir())


def test_a_path_in_place_of_a_template_points_to_extract(templates):
    gallery = retinagate.Gallery()
    for call in (
        lambda one: retinagate.compare(templates[0], one),
        lambda one: gallery.add("a", one),
        gallery.identify,
    ):
        with pytest.raises(TypeError, match="extract"):
            call("eye.jpg")
