"""Requests that the console must refuse, and TLS."""

import socket
import ssl
from pathlib import Path
from urllib.parse import quote, urlsplit

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from werkzeug.test import Client as InProcess

from retinagate.access.schedule import Schedule
from retinagate.console.address import Address
from retinagate.console.app import build_app
from retinagate.console.certificate import fingerprint, own_certificate
from retinagate.console.guards import MAX_UPLOAD
from retinagate.console.week import days_of
from retinagate.console.wording import IN_THE_CONSOLE, prose
from retinagate.errors import UsageError
from tests.support.console import PASSPHRASE, Client, running_console
from tests.support.waiting import wait_until

SOURCE = Path(__file__).parents[2] / "retinagate"


@pytest.fixture(scope="module")
def admin(served):
    return Client(served.url).sign_in("admin")


@pytest.mark.parametrize("origin", [None, "null", "http://elsewhere.test", "http://127.0.0.1:1"])
def test_a_request_from_another_page_changes_nothing(served, admin, origin):
    assert admin.post("/door/lockdown", {"Origin": origin}, lockdown="on").status == 403
    assert admin.post("/sign-in", {"Origin": origin}, name="viewer", passphrase=PASSPHRASE).status == 403
    assert not served.status()["lockdown"]


def test_a_foreign_host_header_is_refused(admin):
    for path in ("/", "/screen/notices", "/static/base.css"):
        for host, status in (
            ("elsewhere.test", 400),
            ("localhost.elsewhere.test", 400),
            ("localhost:9", 200),
        ):
            assert admin.get(path, {"Host": host}).status == status


def test_signing_in_leads_only_to_the_consoles_pages(served):
    for wanted, expected in (("/people?search=a", "/people?search=a"), ("//x.test", "/"), ("/\\x.test", "/")):
        answer = Client(served.url).post(
            f"/sign-in?next={quote(wanted)}", name="viewer", passphrase=PASSPHRASE
        )
        assert answer.headers["Location"] == expected
    assert "HttpOnly" in answer.headers["Set-Cookie"] and "SameSite=Strict" in answer.headers["Set-Cookie"]


def test_nothing_is_cached_or_framed(admin):
    with admin.opened("POST", "/camera/live") as live:
        for headers in (live.headers, admin.get("/people").headers, admin.get("/none").headers):
            assert headers["Cache-Control"] == "no-store"
            assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]


def test_a_browser_that_leaves_frees_a_camera_that_sends_nothing(served, admin):
    def is_lent():
        return "in use" in served.call("door.screen")["notices"][0]["message"]

    wait_until(lambda: not is_lent(), "the door to have the camera")
    viewings = len(served.records(kind="captured"))
    with admin.opened("POST", "/enrol", "name=Leaver&consent=on"):
        wait_until(is_lent, "the enrolment to have the camera")
    wait_until(lambda: not is_lent(), "the door to have it back")
    assert len(served.records(kind="captured")) == viewings + 1


def test_uploads_have_limits(served, admin):
    assert admin.request("POST", "/enrol", headers={"Content-Length": str(MAX_UPLOAD + 1)}).status == 413
    assert admin.post("/people/new", name="x" * 200_000).status == 413
    assert "at most 16 files" in admin.upload("/enrol", "pictures", dict.fromkeys(range(17), b"x")).text
    assert "at most 10 MB" in admin.upload("/import", "list", {"big.csv": b"x" * 10_000_001}).text
    assert Client(served.url).upload("/import", "list", {"big.csv": b"x" * 5_000_000}).status == 303


def test_bad_input_gets_its_cause_and_no_crash(served, admin):
    person = f"/people/{served.call('users.add', name='Someone')['id']}"
    for path in (
        *("/people?state=odd", "/people?group=none", "/people/nobody", "/enrol?person=nobody"),
        *("/history?since=never", "/history?cursor=x", "/history?user=nobody", "/history.csv?kind=odd"),
        *("/week?schedule=9-5", "/screen/notices?seen=-1"),
    ):
        assert admin.get(path).status == 400, path
    for form, cause in (
        ({"when": "some"}, "Mark some hours"),
        ({"where": "some"}, "at least one door"),
        ({"badges": "12"}, "FACILITY:NUMBER"),
        ({"before": "[1]"}, "form is damaged"),
    ):
        answer = admin.post(f"{person}/edit", name="Someone", **form)
        assert answer.status == 400 and cause in answer.text
    assert admin.get("/people?offset=99999999999999999999").status == 200


def test_the_screen_is_for_the_box_itself(served):
    app = InProcess(build_app(served.socket, Address.parse("0.0.0.0:8480")))
    for path in ("/screen", "/screen/notices"):
        assert app.get(path, environ_base={"REMOTE_ADDR": "::ffff:127.0.0.1"}).status_code == 200
        assert app.get(path, environ_base={"REMOTE_ADDR": "192.0.2.7"}).status_code == 403
        assert Client(served.url).get(path, {"X-Forwarded-For": "192.0.2.7"}).status == 403


def test_only_loopback_is_served_without_tls():
    for listen, tls in (
        ("127.0.0.1:1", False),
        ("[::1]:1", False),
        ("0.0.0.0:1", True),
        ("192.0.2.7:1", True),
    ):
        assert Address.parse(listen).uses_tls == tls
    for listen in ("8480", "box.test:8480", "127.0.0.1", "127.0.0.1:70000", "http://127.0.0.1:1"):
        with pytest.raises(UsageError):
            Address.parse(listen)
    public = Address.parse("0.0.0.0:1", ["Door.test"])
    assert public.answers_to("door.test:1") and public.answers_to("192.0.2.7:1")
    assert not public.answers_to("elsewhere.test:1")


def test_the_consoles_own_certificate_is_private_lasts_and_serves(served, tmp_path):
    made = own_certificate(tmp_path, Address.parse("0.0.0.0:1"))
    first = fingerprint(made)
    assert made.stat().st_mode & 0o777 == 0o600
    assert fingerprint(own_certificate(tmp_path, Address.parse("0.0.0.0:2"))) == first
    assert fingerprint(own_certificate(tmp_path, Address.parse("0.0.0.0:1", ["door.test"]))) != first
    with running_console(served, "--certificate", made) as console:
        client = Client(console.url, ssl.create_default_context(cafile=made))
        with socket.create_connection(("127.0.0.1", urlsplit(console.url).port)):  # and says nothing
            answer = client.post("/sign-in", name="viewer", passphrase=PASSPHRASE)
        assert "Secure" in answer.headers["Set-Cookie"] and client.get("/").status == 200
    assert console.returncode == 0
    assert "must be PEM" in served.run("console", "--certificate", served.config, expect=2).stderr
    assert "in use" in served.run("console", "--listen", urlsplit(served.url).netloc, expect=4).stderr


def test_each_reworded_phrase_is_still_the_daemons():
    source = "".join(path.read_text() for path in SOURCE.rglob("*.py") if path.name != "wording.py")
    assert [phrase for phrase in IN_THE_CONSOLE if phrase not in source] == []


@settings(derandomize=True, database=None)
@given(st.text('<>`&"a/'))
def test_no_message_becomes_markup(text):
    assert prose("run `a <b>`") == "Run <code>a &lt;b&gt;</code>."
    assert not set(str(prose(text)).replace("<code>", "").replace("</code>", "")) & set('<>"')


@settings(derandomize=True, database=None)
@given(st.integers(1, 7), st.integers(0, 23), st.integers(0, 24), st.datetimes())
def test_the_grid_shows_what_the_schedule_admits(days, start, end, moment):
    assume(start != end)
    text = f"{','.join(['sun', 'wed', 'mon', 'sat', 'tue', 'thu', 'fri'][:days])} {start}-{end}"
    _, spans = days_of(text)[moment.weekday()]
    minute = moment.hour * 60 + moment.minute
    assert any(first <= minute < last for first, last in spans) == Schedule.read(text).allows(moment)
