"""The console as a process, and two ways to use it: plain HTTP, and Chromium."""

import http.client
import shutil
import threading
from contextlib import contextmanager
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

from tests.support.waiting import DEADLINE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync"),
]
PASSPHRASE = "correct horse battery"
DESKTOP, TABLET = {"width": 1280, "height": 800}, {"width": 768, "height": 1024}


@contextmanager
def running_console(box, *options):
    """Yields the process, which has a `url`."""
    with box.spawn("console", "--listen", "127.0.0.1:0", *options) as process:
        try:
            said = ""
            while "is at" not in said:
                line = process.stderr.readline()
                assert line, said
                said += line
            process.url, process.said = said.split()[-1].rstrip("/"), said
            threading.Thread(target=lambda: print(*process.stderr), daemon=True).start()
            yield process
        finally:
            process.terminate()
            process.wait(DEADLINE)


class Client:
    """Keeps its cookie, and follows no redirect."""

    def __init__(self, url, tls=None):
        self.url, self.cookie, self._tls = url.rstrip("/"), "", tls

    @contextmanager
    def opened(self, method, path, body=None, headers=None):
        address = urlsplit(self.url).netloc
        connection = (
            http.client.HTTPSConnection(address, timeout=DEADLINE, context=self._tls)
            if self._tls
            else http.client.HTTPConnection(address, timeout=DEADLINE)
        )
        usual = {
            "Origin": self.url,
            "Cookie": self.cookie,
            "Content-Type": "application/x-www-form-urlencoded",
        }
        try:
            sent = {name: value for name, value in (usual | (headers or {})).items() if value}
            connection.request(method, path, body, sent)
            response = connection.getresponse()
            self.cookie = response.getheader("Set-Cookie", self.cookie).partition(";")[0]
            with response:
                yield response
        finally:
            connection.close()

    def request(self, *request, **options):
        with self.opened(*request, **options) as response:
            return SimpleNamespace(
                status=response.status, headers=response.headers, text=response.read().decode()
            )

    def get(self, path, headers=None):
        return self.request("GET", path, headers=headers)

    def post(self, path, headers=None, **fields):
        return self.request("POST", path, urlencode(fields, doseq=True), headers)

    def upload(self, path, field, files, **fields):
        """`files` is their contents by name."""
        parts = [(f'name="{name}"', str(value).encode()) for name, value in fields.items()]
        parts += [(f'name="{field}"; filename="{name}"', content) for name, content in files.items()]
        head = "--part-0f3a\r\nContent-Disposition: form-data; {}\r\n\r\n"
        body = b"".join(head.format(names).encode() + content + b"\r\n" for names, content in parts)
        kind = {"Content-Type": "multipart/form-data; boundary=part-0f3a"}
        return self.request("POST", path, body + b"--part-0f3a--\r\n", kind)

    def sign_in(self, name, passphrase=PASSPHRASE):
        assert self.post("/sign-in", name=name, passphrase=passphrase).status == 303
        return self


@contextmanager
def chromium():
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=DEADLINE * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


def sign_in(page, name, passphrase=PASSPHRASE):
    page.goto("/sign-in")
    page.get_by_label("Name").fill(name)
    page.get_by_label("Passphrase").fill(passphrase)
    page.keyboard.press("Enter")
    page.get_by_role("heading", name="Overview").wait_for()
    return page


@contextmanager
def visited(door):
    """Lets the demo's volunteers come to its door, as `demo --keep` does."""
    from retinagate.demo.visitors import Visitors

    visitors, stop = Visitors(door), threading.Event()

    def run():
        while not stop.wait(0.05):
            visitors.step()

    (thread := threading.Thread(target=run)).start()
    try:
        yield visitors
    finally:
        stop.set()
        thread.join()
