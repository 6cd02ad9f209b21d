import itertools
import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import retinagate
from retinagate import Template
from retinagate.errors import DamagedTemplate, UnfitModel
from retinagate.evaluation.dirt import KINDS, Dirt
from retinagate.evaluation.simulation import move, sample_eye
from retinagate.recognition.correlation import FEATURES
from retinagate.recognition.gallery import index_codes
from retinagate.recognition.lens import LensWatch
from retinagate.recognition.model import LDA, MANIFEST, QUANTISER, SHIPPED, Model
from retinagate.recognition.rates import threshold
from retinagate.recognition.vessel_map import SIDE
from tests.support import eyes

seeded = settings(derandomize=True, deadline=None, max_examples=25)


def test_only_the_same_eye_matches(templates):
    probes = [retinagate.extract(eyes.capture(eye, seed=50 + eye)) for eye in range(8)]
    matches = [[retinagate.compare(enrolled, probe).match for probe in probes] for enrolled in templates]
    assert matches == np.eye(8, dtype=bool).tolist()


def test_a_result_repeats_and_survives_storage(templates):
    probe = retinagate.extract(eyes.capture(0, seed=50))
    result = retinagate.compare(templates[0], probe)
    assert tuple(result.features) == FEATURES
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


@pytest.mark.parametrize(
    ("eye_numbers", "dirt", "expected"),
    [
        (range(8), np.asarray, False),
        ([0] * 8, np.asarray, False),
        *((range(8), Dirt(kind, 1, 1), True) for kind in ("fibres", "bright specks", "dark specks")),
    ],
    ids=["clean", "one steady user", "fibres", "bright specks", "dark specks"],
)
def test_the_lens_watch_sees_what_stays_while_eyes_change(eye_numbers, dirt, expected):
    watch = LensWatch()
    for eye in eye_numbers:
        watch.observe(retinagate.extract(dirt(sample_eye(eye))))
    assert watch.dirty is expected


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
        {"extractor": 2},
        {"features": FEATURES[::-1]},
        {"tail": {"start": 0, "rate": 0.1, "scale": -1}},
        LDA,
        QUANTISER,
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
