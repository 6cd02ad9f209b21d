import io
import struct
import subprocess
import sys
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from PIL import Image

import retinagate
from retinagate import UnusableImage
from retinagate.evaluation.simulation import grey
from retinagate.recognition.picture.images import MAX_IMAGE_BYTES, decode_image
from tests.support import eyes


def encoded(suffix, image):
    return cv2.imencode(suffix, image[..., ::-1] if image.ndim == 3 else image)[1].tobytes()


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def turned_by_exif(image, kind):
    exif = Image.Exif()
    exif[0x0112] = 6
    return saved(Image.fromarray(np.rot90(image)), kind, exif=exif)


def surround(image, level):
    return np.where(image.max(2, keepdims=True) < 25, np.uint8(level), image)


def margin(image, width):
    return np.pad(image, ((width, width), (width, width), (0, 0)), constant_values=255)


FILES = {
    "eye.JPG": lambda eye: encoded(".jpg", eye),
    "глаз 眼.png": lambda eye: encoded(".png", eye),
    "eye.Tiff": lambda eye: encoded(".tif", eye),
    "eye.bmp": lambda eye: encoded(".bmp", eye),
    "eye.ppm": lambda eye: encoded(".ppm", eye),
    "grey.pgm": lambda eye: encoded(".pgm", grey(eye)),
    "16-bit.png": lambda eye: encoded(".png", eye * np.uint16(257)),
    "12-bit-colour.tif": lambda eye: encoded(".tif", eye * np.uint16(16)),
    "12-bit-grey.pgm": lambda eye: b"P5 720 720 4095\n" + (grey(eye) * np.uint16(16)).astype(">u2").tobytes(),
    "12-bit-colour.ppm": lambda eye: b"P6 720 720 4095\n" + (eye * np.uint16(16)).astype(">u2").tobytes(),
    "exif.jpg": lambda eye: turned_by_exif(eye, "JPEG"),
    "exif.png": lambda eye: turned_by_exif(eye, "PNG"),
    "exif.tif": lambda eye: turned_by_exif(eye, "TIFF"),
    "alpha.png": lambda eye: saved(Image.fromarray(eye).convert("RGBA"), "PNG"),
    "progressive.jpg": lambda eye: saved(Image.fromarray(eye), "JPEG", progressive=True, quality=90),
    "near-black.png": lambda eye: encoded(".png", surround(eye, 22)),
    "white.jpg": lambda eye: encoded(".jpg", surround(eye, 255)),
    "thin-margin.jpg": lambda eye: encoded(".jpg", margin(eye, 22)),
    "wide-margin.jpg": lambda eye: encoded(".jpg", margin(eye, 60)),
    "captioned-margin.png": lambda eye: encoded(
        ".png",
        cv2.putText(margin(eye, 60), "LEFT EYE 2026", (90, 40), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 0, 0), 2),
    ),
    "black-level.png": lambda eye: encoded(".png", eye[..., 1] * np.uint16(16) + 4000),
    "wide-frame.png": lambda eye: encoded(".png", np.pad(eye, ((0, 0), (400, 160), (0, 0)))),
    "cut-by-the-frame.png": lambda eye: encoded(".png", np.pad(eye[:, 260:], ((0, 0), (0, 660), (0, 0)))),
    "fills-frame.png": lambda eye: encoded(".png", eye[130:590, 130:590]),
    "480.png": lambda eye: encoded(".png", cv2.resize(eye, (480, 480), interpolation=cv2.INTER_AREA)),
    "25-megapixels.jpg": lambda eye: encoded(".jpg", cv2.resize(eye, (5000, 5000))),
}


@pytest.mark.parametrize("name", FILES)
def test_every_kind_of_file_gives_the_same_decision(name, templates, tmp_path):
    path = tmp_path / name
    path.write_bytes(FILES[name](eyes.capture(0, seed=20)))
    probe = retinagate.extract(path)
    assert [retinagate.compare(enrolled, probe).match for enrolled in templates[:2]] == [True, False]


@pytest.mark.parametrize(
    "convert",
    [lambda eye: eye / 255, lambda eye: eye.astype(int), lambda eye: eye[..., 1:2], np.asfortranarray],
)
def test_arrays_of_other_types_and_layouts(convert, templates):
    assert retinagate.compare(templates[0], retinagate.extract(convert(eyes.capture(0, seed=20)))).match


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.integers(200, 260) | st.integers(200, 900), st.integers(200, 20_000), st.booleans(), st.integers(0, 3)
)
@example(200, 13_000, False, 0)
@example(200, 250_000, True, 1)
def test_any_shape_gets_a_template_or_a_refusal(short, long, upright, content):
    eye = grey(eyes.capture(0, seed=20))
    frame = [
        lambda: cv2.resize(eye, (long, short)),
        lambda: np.resize(cv2.resize(eye, (short, short)), (long, short)).T,
        lambda: np.pad(cv2.resize(eye, (200, 200)), ((0, short - 200), (0, long - 200))),
        lambda: np.pad(cv2.resize(eye, (long, 20)), ((0, short - 20), (0, 0)), constant_values=255),
    ][content]()
    try:
        assert isinstance(retinagate.extract(frame.T if upright else frame), retinagate.Template)
    except UnusableImage as refusal:
        assert refusal.code in ("no_retina", "no_vessels", "too_dark", "too_bright")


def test_what_is_neither_path_nor_array_is_named():
    with pytest.raises(TypeError, match="NumPy array, not Image"):
        retinagate.extract(Image.new("RGB", (500, 500)))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tif", ".bmp", ".ppm"])
@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.95])
def test_a_file_cut_short_is_refused(suffix, share):
    data = encoded(suffix, eyes.capture(0, seed=20))
    with pytest.raises(UnusableImage, match="cut short"):
        decode_image(data[: int(share * len(data))])


def test_damaged_files_raise_nothing_but_unusable_image():
    rng, refused = np.random.default_rng(0), 0
    for suffix in ".jpg", ".png", ".tif", ".bmp", ".ppm":
        data = np.frombuffer(encoded(suffix, eyes.capture(0, seed=20)[::3, ::3]), np.uint8)
        for _ in range(60):
            damaged = data.copy()
            damaged[rng.integers(-150, 150, 3)] = rng.integers(0, 256, 3)
            try:
                decode_image(damaged.tobytes())
            except UnusableImage:
                refused += 1
    assert refused > 50


@pytest.mark.parametrize("side", [8_000, 60_000])
def test_the_size_is_refused_from_the_header(side):
    data = bytearray(encoded(".png", np.zeros((8, 8), np.uint8)))
    data[16:24] = struct.pack(">II", side, side)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    with pytest.raises(UnusableImage, match="50 megapixels"):
        decode_image(bytes(data))


def test_a_huge_file_is_refused_unread_under_a_cap_on_memory(tmp_path):
    with (tmp_path / "huge.png").open("wb") as file:
        file.truncate(50 * MAX_IMAGE_BYTES)
    script = (
        "import resource, sys; from retinagate.recognition.picture.images import read_image;"
        "used = int(open('/proc/self/statm').read().split()[0]) * resource.getpagesize();"
        "resource.setrlimit(resource.RLIMIT_AS, (used + 50 * 2**20,) * 2); read_image(sys.argv[1])"
    )
    done = subprocess.run([sys.executable, "-c", script, file.name], capture_output=True, text=True)
    assert "UnusableImage: The file is larger than 200 MB" in done.stderr


@pytest.mark.parametrize(
    ("image", "words"),
    [
        ("no/such/file.png", "No such file"),
        (np.zeros((100, 640), np.uint8), "each side needs"),
        (np.zeros((480, 640, 2), np.uint8), "RGB or grey"),
        (np.zeros(0), "RGB or grey"),
        (np.full((480, 640), np.nan), "not finite"),
    ],
)
def test_the_reason_names_the_cause(image, words):
    with pytest.raises(UnusableImage) as refusal:
        retinagate.extract(image)
    assert words in refusal.value.reason
