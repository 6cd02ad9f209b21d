"""Network cameras, against real servers on loopback."""

import io
import itertools
import time
from functools import cache

import cv2
import pytest
from PIL import Image

from retinagate.config.stream_url import StreamUrl
from retinagate.hardware.camera import live
from tests.hardware.network_cameras import Authority, Mjpeg, Rtsp, Server, Snapshots, after, h264
from tests.support import eyes
from tests.support.waiting import wait_until

KINDS = [Mjpeg, Snapshots, Rtsp]


@cache
def captures():
    return [eyes.capture(0) for _ in range(12)]


@cache
def encoded(kind):
    return h264(captures()) if kind is Rtsp else list(map(eyes.jpeg, captures()))


@pytest.fixture
def serve():
    servers = []

    def serve(kind, frames=None, **options):
        servers.append(kind(frames or itertools.cycle(encoded(kind)), **options))
        return servers[-1]

    yield serve
    for server in servers:
        server.close()


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "ours.pem")


def frames_without_a_fault(camera, count):
    def look():
        assert camera.health().problem is None
        return camera.next_frame(0.1)

    return [wait_until(look, "a frame") for _ in range(count)]


def problem_of(camera):
    problem = wait_until(lambda: camera.health().problem or camera.health().state == "ok")
    assert camera.next_frame(0) is None
    assert "hunter" not in problem
    return problem


@pytest.mark.parametrize("secure", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_of_camera_delivers_what_it_saw(start, serve, authority, kind, secure):
    server = serve(kind, tls=authority.context() if secure else None)
    camera = start(server.url, ca_file=authority.file if secure else None)
    for frame in frames_without_a_fault(camera, 3):
        assert max(cv2.PSNR(frame.image, each) for each in captures()) > 32


@pytest.mark.parametrize("kind", [Mjpeg, Rtsp])
@pytest.mark.parametrize(
    ("flaw", "cause"),
    [("other authority", "issuer"), ("no ca_file", "issuer"), ("other name", "mismatch"), ("old", "expired")],
)
def test_a_bad_certificate_is_named_and_gets_no_password(
    start, serve, authority, tmp_path, kind, flaw, cause
):
    signer = Authority(tmp_path / "theirs.pem") if flaw == "other authority" else authority
    tls = signer.context(
        "camera.example" if flaw == "other name" else "127.0.0.1", -1 if flaw == "old" else 1
    )
    server = serve(kind, tls=tls)
    problem = problem_of(start(server.url, ca_file=None if flaw == "no ca_file" else authority.file))
    assert cause in problem and "ca_file" in problem
    assert server.requests == []


@pytest.mark.parametrize("kind", [Mjpeg, Rtsp])
def test_a_self_signed_camera_is_its_own_authority(start, serve, authority, kind):
    server = serve(kind, tls=authority.self_signed())
    assert frames_without_a_fault(start(server.url, ca_file=authority.file), 1)


def test_the_systems_authorities_count_unless_one_is_named(start, serve, authority, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    server = serve(Mjpeg, tls=authority.context())
    assert frames_without_a_fault(start(server.url), 1)
    assert "certificate" in problem_of(start(server.url, ca_file=Authority(tmp_path / "theirs.pem").file))


def test_a_ca_file_that_is_absent_or_no_certificate_is_named(start, serve, authority, tmp_path):
    url = serve(Mjpeg, tls=authority.context()).url
    assert "cannot read the ca_file" in problem_of(start(url, ca_file=tmp_path / "none.pem"))
    (tmp_path / "notes.pem").write_text("notes")
    assert "no certificate in PEM" in problem_of(start(url, ca_file=tmp_path / "notes.pem"))


@pytest.mark.parametrize("way", ["redirect", "playlist"])
def test_tls_cannot_be_left_for_another_url(start, serve, authority, way):
    plain = serve(Mjpeg)

    class Pointer(Server):
        scheme = "http"

        def answer(self, client, head):
            if way == "redirect":
                return self.reply(client, head, "302 Found", f"Location: {plain.url}")
            playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{plain.url}.ts\n".encode()
            return self.reply(client, head, "200 OK", "Content-Type: application/x-mpegurl", body=playlist)

    assert way in problem_of(start(serve(Pointer, tls=authority.context()).url, ca_file=authority.file))
    assert plain.requests == []


@pytest.mark.parametrize(
    ("kind", "digest"), [(Snapshots, False), (Snapshots, True), (Rtsp, False), (Rtsp, True)]
)
@pytest.mark.parametrize("password", ["hunter#2", "12#hunter@:+ü%", "hunter/2?"])
def test_a_password_works_as_it_is_typed(start, serve, kind, digest, password):
    assert frames_without_a_fault(start(serve(kind, password=password, digest=digest).url), 1)


@pytest.mark.parametrize(
    ("url", "full", "label"),
    [
        ("http://cam/x?pwd=a#b", "http://cam/x?pwd=a%23b", "http://cam"),
        ("rtsp://u:a%23b@[::1]:8554/x", "rtsp://u:a%23b@[::1]:8554/x", "rtsp://[::1]:8554"),
        ("rtsp://u:80#b@cam", "rtsp://u:80%23b@cam", "rtsp://cam"),
        ("http://cam:80/x?user=a@b.example", "http://cam:80/x?user=a@b.example", "http://..."),
    ],
)
def test_a_url_keeps_its_host(url, full, label):
    assert (StreamUrl.parse(url).full, StreamUrl.parse(url).label) == (full, label)


@pytest.mark.parametrize("kind", [Mjpeg, Rtsp])
def test_a_failure_names_its_cause_and_no_secret(start, serve, kind, capfd, caplog):
    server = serve(kind)
    assert "password" in problem_of(start(server.url.replace("hunter2", "hunter3")))
    assert "at that path" in problem_of(start(server.url.replace("/video", "/hunter")))
    assert "%2F" in problem_of(start(server.url.replace("/video", "/hunter@x")))
    assert "hunter" not in "".join(capfd.readouterr()) + caplog.text


def test_a_web_page_is_no_camera(start, serve):
    assert "no video" in problem_of(start(serve(Snapshots, itertools.repeat(b"<html>Log in</html>")).url))


def test_a_snapshot_with_a_thumbnail_inside_gives_the_large_picture(start, serve):
    def snapshots():
        for image in itertools.cycle(captures()):
            Image.fromarray(image).save(
                file := io.BytesIO(), "JPEG", exif=b"Exif\0\0" + eyes.jpeg(image[::9, ::9])
            )
            yield file.getvalue()

    frames = frames_without_a_fault(start(serve(Snapshots, snapshots()).url), 3)
    assert {frame.image.shape for frame in frames} == {captures()[0].shape}


@pytest.mark.parametrize("meanwhile", ["silence", "other frames"])
def test_a_slow_first_key_frame_is_no_fault(start, serve, monkeypatch, meanwhile):
    monkeypatch.setattr(live, "SILENCE", 1.0)
    units = encoded(Rtsp)
    if meanwhile == "silence":
        frames = after(1.5, itertools.cycle(units))
    else:
        frames = itertools.chain(units[1:] * 3, itertools.cycle(units))
    first = frames_without_a_fault(start(serve(Rtsp, frames).url), 1)[0]
    assert max(cv2.PSNR(first.image, each) for each in captures()) > 32


def test_a_stream_that_never_has_a_key_frame_is_a_fault(start, serve, monkeypatch):
    monkeypatch.setattr(live, "FIRST_PICTURE", 1.0)
    assert "no pictures" in problem_of(start(serve(Rtsp, itertools.cycle(encoded(Rtsp)[1:])).url))


@pytest.mark.parametrize("damaged", [b"", b"\xff\xd8 no picture"])
def test_a_damaged_picture_now_and_then_is_no_fault(start, serve, damaged):
    good = encoded(Mjpeg)
    server = serve(Mjpeg, itertools.cycle([*good[:6], damaged, *good[6:]]), fps=50)
    assert frames_without_a_fault(start(server.url), 15)
    assert len(server.requests) == 2  # without the password and with it: it was not opened again


def test_a_snapshot_url_that_keeps_giving_one_eye_is_frozen(start, serve, monkeypatch):
    monkeypatch.setattr(live, "SILENCE", 1.0)
    camera = start(serve(Snapshots, itertools.repeat(encoded(Snapshots)[0])).url)
    wait_until(lambda: camera.health().state == "frozen")


def test_a_served_clip_is_played_at_its_own_rate(start, serve, tmp_path):
    writer = cv2.VideoWriter(str(tmp_path / "clip.avi"), cv2.VideoWriter.fourcc(*"MJPG"), 5, (720, 720))
    for image in captures():
        writer.write(image)
    writer.release()

    class Files(Snapshots):
        def answer(self, client, head):
            self.reply(client, head, "200 OK", body=next(self.frames))

    server = serve(Files, itertools.repeat((tmp_path / "clip.avi").read_bytes()))
    camera, began = start(server.url), time.monotonic()
    assert frames_without_a_fault(camera, 3)[-1].taken > began + 0.39
