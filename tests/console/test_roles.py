"""Every route and every call, with each role and with none."""

import json
import os
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

import pytest

from retinagate.console.address import DEFAULT, Address
from retinagate.console.app import build_app
from retinagate.control.client import call_daemon
from retinagate.control.dispatch import GROUPS
from retinagate.control.permissions import LEAST_ROLE
from retinagate.control.protocol import NotPermitted
from retinagate.control.service import CALLS
from tests.support import eyes
from tests.support.console import PASSPHRASE, Client

RANKS = (None, "viewer", "enroller", "admin")
NEW = {"new": PASSPHRASE, "again": PASSPHRASE}
# The least role, the route, a form, and the status for those who may.
ROUTES = [
    (None, "GET /sign-in", {}, 200),
    (None, "POST /sign-in", {"name": "viewer", "passphrase": PASSPHRASE}, 303),
    (None, "GET /screen", {}, 200),
    (None, "GET /screen/notices", {}, 200),
    (None, "GET /static/<path:filename>", {}, 200),
    ("viewer", "GET /", {}, 200),
    ("viewer", "GET /people", {}, 200),
    ("viewer", "GET /people/<person_id>", {}, 200),
    ("viewer", "GET /groups", {}, 200),
    ("viewer", "GET /week", {}, 400),
    ("viewer", "GET /history", {}, 200),
    ("viewer", "GET /history.csv", {}, 200),
    ("viewer", "GET /passphrase", {}, 200),
    ("viewer", "POST /passphrase", {"old": PASSPHRASE, "new": "one", "again": "another"}, 400),
    ("enroller", "GET /enrol", {}, 200),
    ("enroller", "GET /enrol/known", {}, 200),
    ("enroller", "POST /enrol", {"name": "Without consent"}, 400),
    ("enroller", "POST /enrol/agree", {"question": "none"}, 400),
    ("enroller", "GET /camera", {}, 200),
    ("enroller", "POST /camera/live", {}, 200),
    ("enroller", "GET /import", {}, 200),
    ("enroller", "POST /import", {}, 400),
    ("enroller", "GET /people/new", {}, 200),
    ("enroller", "POST /people/new", {"name": "New {role}"}, 303),
    ("enroller", "GET /people/<person_id>/edit", {}, 200),
    ("enroller", "POST /people/<person_id>/edit", {"name": "Renamed {role}"}, 303),
    ("enroller", "POST /people/<person_id>/enabled", {"enabled": "no"}, 303),
    ("enroller", "POST /people/<person_id>/export.html", {}, 200),
    ("enroller", "POST /people/<person_id>/eyes/<int:eye>/erase", {}, 400),
    ("admin", "POST /people/<person_id>/export.json", {}, 200),
    ("enroller", "POST /people/<person_id>/erase", {}, 303),
    ("admin", "POST /door/open", {}, 303),
    ("admin", "POST /door/lockdown", {"lockdown": "off"}, 303),
    ("admin", "POST /site/lockdown", {"lockdown": "on"}, 400),
    ("admin", "GET /groups/edit", {}, 200),
    ("admin", "POST /groups/edit", {"name": "Office"}, 303),
    ("admin", "POST /groups/remove", {"name": "Office"}, 303),
    ("admin", "POST /holidays/add", {"first": "2030-12-25"}, 303),
    ("admin", "POST /holidays/remove", {"first": "2030-12-25", "last": "2030-12-25"}, 303),
    ("admin", "GET /operators", {}, 200),
    ("admin", "POST /operators", {"name": "Brief", "role": "admin", **NEW}, 303),
    ("admin", "POST /operators/remove", {"name": "Brief"}, 303),
    ("viewer", "POST /sign-out", {}, 303),
]

AS_NOBODY = """
import json, os, pathlib, pwd, sys
from retinagate.control.client import call_daemon
os.setuid(pwd.getpwnam(sys.argv[2]).pw_uid)
for name, arguments, session in json.load(sys.stdin):
    try:
        result = call_daemon(pathlib.Path(sys.argv[1]), name, arguments, session=session)
        print(json.dumps({"result": result}))
    except Exception as error:
        print(json.dumps({"error": type(error).__name__}))
"""


def every_call():
    for group in GROUPS:
        import_module(f"retinagate.control.calls.{group}")
    return sorted(CALLS)


def as_operator(box, role):
    token = box.call("operators.sign_in", name=role, passphrase=PASSPHRASE)
    return lambda call, /, files=(), **arguments: call_daemon(
        box.socket, call, arguments, files=files, session=token
    )


def test_the_table_has_every_route():
    rules = build_app(Path("unused"), Address.parse(DEFAULT)).url_map.iter_rules()
    routes = {f"{method} {rule.rule}" for rule in rules for method in rule.methods - {"HEAD", "OPTIONS"}}
    assert routes == {route for _, route, _, _ in ROUTES}
    assert set(LEAST_ROLE) <= set(every_call())


@pytest.mark.parametrize("role", RANKS)
def test_every_route(served, role):
    person_id = served.call("users.add", name=f"Target of {role}")["id"]
    client = Client(served.url).sign_in(role) if role else Client(served.url)
    cookie = client.cookie
    for least, route, form, status in ROUTES:
        method, path = route.replace("<person_id>", person_id).replace("<int:eye>", "1").split()
        path, client.cookie = path.replace("<path:filename>", "base.css"), cookie
        allowed, before = RANKS.index(role) >= RANKS.index(least), len(served.records())
        if path == "/camera/live" and allowed:  # its answer lasts minutes
            with client.opened("POST", path) as response:
                assert response.status == status
            continue
        fields = {name: value.format(role=role) for name, value in form.items()}
        answer = client.get(path) if method == "GET" else client.post(path, **fields)
        is_sent_to_sign_in = answer.headers.get("Location", "").startswith("/sign-in")
        if allowed:
            assert (answer.status, is_sent_to_sign_in) == (status, path == "/sign-out"), route
        else:
            assert (answer.status, is_sent_to_sign_in) == ((403, False) if role else (303, True)), route
        actors = {record["actor"] for record in served.records()[before:] if record["kind"] != "captured"}
        assert actors <= ({f"operator {role}"} if allowed else set()) or path == "/sign-in", route


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as the console's account")
def test_the_consoles_account_has_only_its_operators_power(make_box):
    def through_the_socket(account, requests):
        command = [sys.executable, "-c", AS_NOBODY, box.socket, account]
        done = subprocess.run(command, input=json.dumps(requests), capture_output=True, text=True, check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def let_through(account, session):
        """An argument that no call has is refused after the caller's check, and before anything is done."""
        answers = through_the_socket(account, [(name, {"unknown": 1}, session) for name in calls])
        assert {each["error"] for each in answers} <= {"UsageError", "NotPermitted", "SignedOut"}
        return {name for name, each in zip(calls, answers, strict=True) if each["error"] == "UsageError"}

    calls = every_call()
    with tempfile.TemporaryDirectory() as public:
        Path(public).chmod(0o755)
        box = make_box(
            settings=f'control_socket = "{public}/control.sock"\nconsole_account = "nobody"'
        ).start()
        assert let_through("nobody", None) == {"operators.sign_in", "door.screen"}
        assert let_through("nobody", "") == let_through("root", "a guess") == set()
        powers = {}
        for role in RANKS[1:]:
            box.call("operators.add", name=role, role=role, passphrase=PASSPHRASE)
            sign_in = ("operators.sign_in", {"name": role, "passphrase": PASSPHRASE}, None)
            token = through_the_socket("nobody", [sign_in])[0]["result"]
            powers[role] = let_through("nobody", token)
            assert let_through("root", token) == powers[role]
        assert let_through("daemon", token) == {
            "eyes.verify",
            "terminal.login",
        }  # as any account, with no token

    assert powers["viewer"] == {
        *("health.status", "site.doors", "log.history", "groups.every", "holidays.every"),
        *("users.page", "users.show"),
        *("operators.me", "operators.sign_out", "operators.set_passphrase"),
    }
    assert powers["viewer"] < powers["enroller"] < powers["admin"]
    groups = {name.partition(".")[0] for name in powers["enroller"] - powers["viewer"]}
    assert groups == {"users", "eyes", "staff", "view"}
    secrets_and_keys = {name for name in calls if name.startswith(("data.", "buses.", "terminal."))}
    assert not powers["admin"] & {
        *secrets_and_keys,
        "site.invite",
        "site.join",
        "camera.capture",
        "door.claim",
    }


def test_a_viewer_gets_no_badge(served):
    person_id = served.call("users.add", name="Holder", limits={"badges": "12:98765"})["id"]
    for role, sees in (("viewer", False), ("enroller", True)):
        call, client = as_operator(served, role), Client(served.url).sign_in(role)
        assert ("98765" in json.dumps([call("users.show", name="Holder")])) == sees
        assert ("98765" in json.dumps([call("users.page")])) == sees
        assert ("12:98765" in client.get(f"/people/{person_id}").text) == sees
        assert ("Holder" in client.get("/people?search=12:98765").text) == sees
        assert "12:98765" not in client.get("/history.csv").text


def test_only_an_admin_links_an_eye_to_a_login(served, tmp_path):
    served.call("users.add", name="Administrator", limits={"account": "root"})
    served.call("users.add", name="Plain")
    (tmp_path / "list.csv").write_text("Name,Account\nListed,listed\n")
    (tmp_path / "eye.jpg").write_bytes(eyes.jpeg(eyes.capture(0)))
    for call, file, arguments in (
        ("users.add", None, {"name": "Mine", "limits": {"account": "mine"}}),
        ("users.set_limits", None, {"name": "Plain", "limits": {"account": "plain"}}),
        ("staff.load", "list.csv", {"dry_run": False}),
        ("eyes.enroll", "eye.jpg", {"name": "Administrator", "consent": True, "labels": ["eye"]}),
    ):
        with (tmp_path / (file or "list.csv")).open("rb") as attached:
            with pytest.raises(NotPermitted, match="login account"):
                as_operator(served, "enroller")(call, [attached], **arguments)
            attached.seek(0)
            assert as_operator(served, "admin")(call, [attached], **arguments)
    with pytest.raises(NotPermitted, match="login account"):
        as_operator(served, "enroller")(
            "eyes.enroll", name="Other", consent=True, limits={"account": "other"}
        )
