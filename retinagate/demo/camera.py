"""A network camera on loopback, which shows simulated visits and otherwise an empty room."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2

from retinagate.demo.broker import HOST
from retinagate.evaluation.video import VideoCamera
from retinagate.evaluation.visits import GAZES, Visit

FPS = 12
GLANCE = 1.2  # s for which a volunteer holds each gaze
LEAVING = 1.2  # s of an empty room after a visit, in which the door sees that it is over


class DemoCamera:
    """Its clock counts the frames that were sent, so a busy machine sees the same visits, only slower."""

    def __init__(self) -> None:
        self.port = 0
        self._video, self._lock = VideoCamera(), threading.Lock()
        self._visit: Visit | None = None
        self._looks_around, self._since = False, 0.0

    @property
    def is_free(self) -> bool:
        with self._lock:
            return self._since >= (self._visit.manner.stays if self._visit else 0) + LEAVING

    def show(self, visit: Visit | None, *, strobe: int = 1, looks_around: bool = False) -> None:
        with self._lock:
            self._visit, self._looks_around, self._since = visit, looks_around, 0.0
            self._video.strobe = strobe

    def next_picture(self) -> bytes:
        with self._lock:
            visit, now = self._visit, self._since
            self._since += 1 / FPS
            if visit and self._looks_around:
                visit.look_at(list(GAZES.values())[int(now / GLANCE) % len(GAZES)], now)
            frame = self._video.frame(visit.pose(now) if visit else None, now)
        return cv2.imencode(".jpg", frame)[1].tobytes()


@contextmanager
def demo_camera() -> Iterator[DemoCamera]:
    camera, stopping = DemoCamera(), threading.Event()

    class MotionJpeg(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            with suppress(OSError):
                self.send_response(200)
                self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                self.end_headers()
                while not stopping.is_set():
                    picture = camera.next_picture()
                    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(picture)
                    self.wfile.write(head + picture + b"\r\n")
                    time.sleep(1 / FPS)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer((HOST, 0), MotionJpeg) as server:
        server.daemon_threads = False  # one that is inside OpenCV when Python ends aborts the process
        camera.port = server.server_port
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield camera
        finally:
            stopping.set()
            server.shutdown()
