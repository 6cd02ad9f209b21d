"""A network camera on loopback: Motion JPEG over HTTP, showing what the test tells it to."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import eyes
from tests.support.waiting import free_port


class StreamCamera:
    """`scene` gives each next JPEG, or None while the camera hangs."""

    def __init__(self, fps=10):
        self.port = free_port()
        self.url = f"http://admin:hunter2@127.0.0.1:{self.port}/video"
        self.fps = fps
        self.sent = 0
        self._server = None
        self.show_nothing()

    def show_nothing(self):
        self.freeze_on(eyes.blank())

    def show_eye(self, number):
        self.scene = lambda: eyes.jpeg(eyes.capture(number))

    def freeze_on(self, image):
        picture = eyes.jpeg(image)
        self.scene = lambda: picture

    def hang(self):
        self.scene = lambda: None

    def plug_in(self):
        camera = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                with suppress(ConnectionError):
                    self.send_response(200)
                    self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
                    self.end_headers()
                    while camera._server is self.server:
                        if picture := camera.scene():
                            head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
                            self.wfile.write(head % len(picture) + picture + b"\r\n")
                            camera.sent += 1
                        time.sleep(1 / camera.fps)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self.port), Handler)
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def unplug(self):
        server, self._server = self._server, None
        if server:
            server.shutdown()
            server.server_close()
