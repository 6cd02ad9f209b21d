import math
import os
import shutil
import time
from unittest import mock

import cv2
import numpy as np
import pytest

from retinagate.errors import UsageError
from retinagate.hardware.camera import spool
from retinagate.hardware.camera.spool import SpoolCamera
from retinagate.hardware.camera.spool_folder import MARKER, prepare_spool
from tests.support.waiting import DEADLINE


def picture(level=100, suffix=".png"):
    image = np.random.default_rng(0).integers(level, level + 2, (600, 600), np.uint8)
    return cv2.imencode(suffix, image)[1].tobytes()


@pytest.fixture
def folder(tmp_path):
    prepare_spool(tmp_path / "spool")
    return tmp_path / "spool"


@pytest.fixture
def camera(folder):
    camera = SpoolCamera(folder)
    camera.start()
    assert camera.next_frame(0) is None
    yield camera
    camera.stop()


def test_only_a_new_or_empty_private_folder_becomes_a_spool(tmp_path):
    (tmp_path / "holiday.jpg").write_bytes(picture())
    with pytest.raises(UsageError, match="holds files"):
        prepare_spool(tmp_path)
    with pytest.raises(UsageError, match="not marked"):
        SpoolCamera(tmp_path).start()
    (tmp_path / "open").mkdir()
    (tmp_path / "open").chmod(0o777)
    with pytest.raises(UsageError, match="world-writable"):
        prepare_spool(tmp_path / "open")
    assert (tmp_path / "holiday.jpg").exists()


def test_only_the_images_that_it_took_are_removed(folder, camera, tmp_path):
    (tmp_path / "elsewhere.png").write_bytes(picture())
    (folder / "link.png").symlink_to(tmp_path / "elsewhere.png")
    (folder / "folder.png").mkdir()
    os.mkfifo(folder / "pipe.png")
    for name in ("notes.txt", ".partial.png", "Глаз 1.PNG"):
        (folder / name).write_bytes(picture())
    frame = camera.next_frame(DEADLINE)
    assert frame.single and frame.image.shape[:2] == (600, 600)
    assert camera.next_frame(0) is None
    left = {MARKER, "link.png", "folder.png", "pipe.png", "notes.txt", ".partial.png"}
    assert {file.name for file in folder.iterdir()} == left


def test_files_are_taken_in_the_order_of_their_arrival(folder, camera):
    for name, level in (("b.png", 10), ("a.png", 20)):
        (folder / name).write_bytes(picture(level))
        time.sleep(0.02)  # a file's times have a coarse tick
    assert [camera.next_frame(DEADLINE).image.min() for _ in range(2)] == [10, 20]


def test_a_file_that_is_open_for_writing_is_left_though_it_decodes(folder, camera):
    with (folder / "eye.bmp").open("wb", buffering=0) as file:
        file.write(picture(0, ".bmp"))
        assert camera.next_frame(0.2) is None
        file.seek(0)
        file.write(picture(50, ".bmp"))
    assert camera.next_frame(DEADLINE).image.min() == 50


def test_a_file_that_comes_in_pieces_is_waited_for(folder, camera):
    whole = picture(suffix=".jpg")
    (folder / "eye.jpg").write_bytes(whole[: len(whole) // 2])
    assert camera.next_frame(0.1) is None
    with (folder / "eye.jpg").open("ab") as file:
        file.write(whole[len(whole) // 2 :])
    assert camera.next_frame(DEADLINE).image is not None


def test_a_file_that_stays_broken_is_refused_and_holds_up_no_other(folder, camera):
    (folder / "a.jpg").touch()
    (folder / "b.png").write_bytes(picture())
    assert camera.next_frame(DEADLINE).image is not None
    assert camera.next_frame(DEADLINE).refusal.code == "unreadable"
    assert [file.name for file in folder.iterdir()] == [MARKER]


def test_a_file_that_waited_gives_no_picture_and_holds_up_no_fresh_one(folder, camera, monkeypatch):
    monkeypatch.setattr(spool, "MAX_FRAME_AGE", 2)
    (folder / "eye.png").write_bytes(picture())
    time.sleep(2.1)
    (folder / "fresh.png").write_bytes(picture())
    assert camera.next_frame(DEADLINE).image is not None
    frame = camera.next_frame(DEADLINE)
    assert (frame.image, frame.refusal.code) == (None, "stale_image")


def test_a_copy_that_keeps_an_old_date_is_fresh(folder, camera):
    (folder / "eye.png").write_bytes(picture())
    os.utime(folder / "eye.png", (0, 0))
    assert camera.next_frame(DEADLINE).image is not None


@pytest.mark.parametrize("jump", [-3600, 3600])
def test_a_jump_of_the_clock_neither_ages_nor_freshens_a_file(folder, camera, monkeypatch, jump):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + jump)
    (folder / "new.png").write_bytes(picture())
    assert camera.next_frame(DEADLINE).image is not None
    (folder / "from-before-the-start.png").write_bytes(picture())
    restarted = SpoolCamera(folder)
    restarted.start()
    assert restarted.next_frame(DEADLINE).refusal.code == "stale_image"
    restarted.stop()


@pytest.mark.parametrize("harm", [shutil.rmtree, lambda folder: folder.chmod(0o777)])
def test_a_folder_that_goes_bad_is_a_fault_until_it_is_mended(folder, camera, harm):
    (folder / "eye.png").write_bytes(picture())
    harm(folder)
    assert camera.next_frame(0) is None
    assert str(folder) in camera.health().problem
    shutil.rmtree(folder, ignore_errors=True)
    prepare_spool(folder)
    (folder / "eye.png").write_bytes(picture())
    assert camera.next_frame(DEADLINE).image is not None
    assert camera.health().problem is None


def test_each_unsupported_kind_is_named_once_and_left(folder, camera, monkeypatch, caplog):
    names = {"a.webp", "b.WEBP", "c.heic", ".hidden"}
    for name in names:
        (folder / name).touch()
    monkeypatch.setattr(spool, "SETTLE", math.inf)
    assert camera.next_frame(0) is None
    assert not caplog.messages  # they may yet be renamed
    monkeypatch.setattr(spool, "SETTLE", -1)
    assert camera.next_frame(0) is camera.next_frame(0) is None
    assert len(caplog.messages) == 2 and "c.heic" in caplog.text and ".webp" in caplog.text.lower()
    assert {file.name for file in folder.iterdir()} == {MARKER, *names}


def test_a_heap_is_cleared_without_a_scan_for_each_file(folder, camera, monkeypatch):
    monkeypatch.setattr(spool, "MAX_FRAME_AGE", -1)
    monkeypatch.setattr(spool, "RESCAN", DEADLINE)
    for number in range(200):
        (folder / f"{number}.jpg").touch()
    with mock.patch("os.scandir", wraps=os.scandir) as scan:
        assert {camera.next_frame(0).refusal.code for _ in range(200)} == {"stale_image"}
    assert scan.call_count == 1


def test_a_taken_picture_is_overwritten_unless_it_has_another_name(folder, camera, tmp_path):
    (tmp_path / "archived.png").write_bytes(picture())
    (folder / "linked.png").hardlink_to(tmp_path / "archived.png")
    (folder / "eye.png").write_bytes(picture())
    with (folder / "eye.png").open("rb") as blocks:
        assert all(camera.next_frame(DEADLINE).image.min() == 100 for _ in range(2))
        camera.stop()
        assert blocks.read() == bytes(len(picture()))
    assert (tmp_path / "archived.png").read_bytes() == picture()
