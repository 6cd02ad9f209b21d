"""Photographs the console on the demo's door: python docs/pictures/make_console.py [FOLDER]

With a FOLDER, every page goes there at both sizes. Without one, the manual's pictures are made again.
The eyes are made from scikit-image's CC0 retina, and the names are placeholders.
"""

import io
import sys
from pathlib import Path

from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[2]))

from retinagate.demo.box import OPERATOR, demo_door
from retinagate.evaluation.simulation import recapture, sample_eye
from tests.support.console import DESKTOP, PASSPHRASE, TABLET, chromium, sign_in, visited
from tests.support.waiting import wait_until

IN_THE_MANUAL = {"overview", "enrol", "enrol-tablet", "person-tablet", "groups", "screen"}
GROUPS = {
    "Office": "mon-fri 08:00-18:30; sat 09:00-13:00",
    "Night shift": "mon-fri 22:00-06:00; holidays 08:00-12:00",
}
STAFF = """Name,Number,Badge,Group,Until
Ada Example,1001,12:1001,,
Bo Placeholder,1002,12:1002,Office,2026-06-30
Cy Sample,1003,12:1003,Night shift,
Di Specimen,1004,12:1004,Office,2031-12-31
Ed Testcase,1005,12:1005,Office,
"""


def furnish(door, visitors):
    for name, schedule in GROUPS.items():
        door.call("groups.set_limits", name=name, schedule=schedule)
    door.call("holidays.add", first="2030-12-24", last="2030-12-26")
    door.call("operators.add", name="Front desk", role="enroller", passphrase=PASSPHRASE)
    (staff := door.folder / "staff.csv").write_text(STAFF)
    door.command("users", "import", staff, "--yes")
    for name, eye in (("Ada Example", 0), ("Bo Placeholder", 7)):
        door.command("enroll", name, door.save("eye", recapture(sample_eye(eye), 1)), "--consent")
    for eye in (1, 7, 0):
        last = door.call("door.last_decision")
        door.save("visit", recapture(sample_eye(eye), 2)).rename(visitors.spool / "visit.jpg")
        wait_until(lambda last=last: door.call("door.last_decision") != last)
    staff.write_text(STAFF.replace("Night shift", "Office") + "Flo Dummy,1006,12:1006,Office,\n")
    return staff


def tour(page, door, staff):
    """Yields the name of each scene while it is shown."""
    yield "overview"
    page.emulate_media(color_scheme="dark")
    page.get_by_role("button", name="Lock down").click()
    yield "dark"
    page.emulate_media(color_scheme="light")
    person = f"/people/{door.call('users.find', name='1002')['id']}"
    for name, path in {
        "people": "/people",
        "person": person,
        "edit": f"{person}/edit",
        "groups": "/groups",
        "group": "/groups/edit?name=Office",
        "history": "/history",
        "operators": "/operators",
        "passphrase": "/passphrase",
        "error": "/people/nobody",
    }.items():
        page.goto(path)
        yield name
    page.goto("/screen")
    page.get_by_text("Look into the camera").wait_for()
    yield "screen"
    door.call("door.open_once")
    page.get_by_text("Opened by an operator").wait_for()
    yield "screen-granted"
    page.goto("/import")
    page.get_by_label("The list").set_input_files(staff)
    page.get_by_text("To add").wait_for()
    yield "import"
    page.goto("/camera")
    page.get_by_role("button", name="Show the live picture").click()
    page.get_by_text("A good picture").wait_for()
    yield "camera"
    page.goto("/enrol")
    page.get_by_label("Name", exact=True).fill("Di Spec")
    page.get_by_role("link", name="Di Specimen").wait_for()
    yield "consent"
    page.get_by_role("link", name="Di Specimen").click()
    page.get_by_label("They agree").check()
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("button", name="Start the camera").click()
    page.get_by_role("heading", name="Capture 2 of 3").wait_for()
    yield "enrol"
    page.get_by_text("Now the other eye").wait_for(timeout=120_000)
    yield "other-eye"
    page.get_by_role("button", name="Finish with one eye").click()
    yield "enrolled"
    page.get_by_role("button", name="Sign out").click()
    page.get_by_text("You are signed out").wait_for()
    yield "sign-in"


def main():
    folder = Path(sys.argv[1]) if sys.argv[1:] else None
    with demo_door() as door, visited(door) as visitors, chromium() as browser:
        url, passphrase = door.start_console()
        staff = furnish(door, visitors)
        page = sign_in(browser.new_context(base_url=url).new_page(), OPERATOR, passphrase)
        for scene in tour(page, door, staff):
            for name, size in ((scene, DESKTOP), (f"{scene}-tablet", TABLET)):
                if folder or name in IN_THE_MANUAL:
                    page.set_viewport_size(size)
                    picture = Image.open(io.BytesIO(page.screenshot(full_page=True)))
                    picture.save((folder or Path(__file__).parent) / f"console-{name}.png", optimize=True)


if __name__ == "__main__":
    main()
