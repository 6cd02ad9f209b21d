"""Each page in Chromium, against the real daemon with a spool."""

import csv

import pytest
from playwright.sync_api import expect

from retinagate.config.loading import load_config
from retinagate.daemon.wiring import open_store
from retinagate.door.learning import DOCUMENT
from tests.door.test_lens import GRIME, taught, view
from tests.storage.helpers import enrol, sql
from tests.support import eyes
from tests.support.console import PASSPHRASE, TABLET, running_console, sign_in
from tests.support.waiting import wait_until

MARKUP = "=<img src=x onerror=alert(1)>\"'`{{7*7}}`"


@pytest.fixture
def page(served, open_page):
    return sign_in(open_page(served.url), "admin")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def confirm(page, name):
    press(page, name)
    page.get_by_role("dialog").get_by_role("button", name=name).click()


def shows(page, text):
    expect(page.get_by_text(text).filter(visible=True).first).to_be_visible()


def test_the_overview_follows_the_door_opens_it_and_locks_it_down(served, page):
    served.enroll("Ada", 0)
    served.present(0)
    expect(page.get_by_role("row", name="Granted Ada Recognised")).to_be_visible()
    shows(page, "and enable its timer")  # the remedy for having no backup
    press(page, "Lock down")
    page.keyboard.press("Escape")
    confirm(page, "Open the door")
    shows(page, "The door was opened")
    assert served.records(last=1)[0]["actor"] == "operator admin"
    confirm(page, "Lock down")
    shows(page, "Locked down")
    assert served.answer(0) == "lockdown"
    confirm(page, "End the lockdown")
    shows(page, "The lockdown has ended")
    assert not served.status()["lockdown"]


def test_both_eyes_are_enrolled_from_pictures(served, page):
    served.call("users.add", name="Bea Sample", limits={"number": "7", "badges": "1:7"})
    page.goto("/enrol")
    page.get_by_label("Name", exact=True).fill("bea")
    page.get_by_role("link", name="Bea Sample").click()
    press(page, "Continue")
    expect(page.get_by_role("button", name="Start the camera")).to_be_hidden()  # without consent
    page.get_by_label("They agree").check()
    press(page, "Continue")
    pictures = page.get_by_label("Pictures of one eye")
    pictures.set_input_files(served.picture(b"not a picture"))
    expect(page.get_by_role("alert")).to_contain_text(".jpg")
    pictures.set_input_files([served.picture(2), served.picture(eyes.blurred(2))])
    shows(page, "was left out")
    for answer, enrolled in (("Cancel", 1), ("Yes, it is theirs", 2)):
        shows(page, "Now the other eye")
        pictures.set_input_files(served.picture(3))
        press(page, answer)
        shows(page, "They have both eyes" if enrolled == 2 else "Now the other eye")
        assert len(served.call("users.show", name="7")["eyes"]) == enrolled
    person = served.call("users.show", name="7")
    assert (person["consent_by"], person["badges"]) == ("operator admin", ["1:7"])
    assert served.answer(2) == served.answer(3) == "match"
    page.get_by_role("link", name="Open their page").click()
    page.get_by_role("link", name="Enrol again").last.click()
    page.get_by_label("They agree").check()
    press(page, "Continue")
    pictures.set_input_files(served.picture(2))
    shows(page, "other eye, not eye 2")
    pictures.set_input_files(served.picture(3))
    page.get_by_role("link", name="Open their page").click()
    confirm(page, "Erase eye")
    shows(page, "The eye was erased")
    assert (served.answer(2), served.answer(3)) == ("no_match", "match")


def test_a_person_is_added_found_changed_exported_and_erased(served, page):
    served.call("groups.set_limits", name="Cleaners")
    page.goto("/people/new")
    page.get_by_label("Name", exact=True).fill(MARKUP)
    page.get_by_label("Badges").fill("12 3456")
    page.get_by_label("Cleaners").check()
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("FACILITY:NUMBER")
    page.get_by_label("Badges").fill("12:3456")
    page.get_by_label("A badge alone").check()
    press(page, "Save")
    shows(page, "Admitted at front-door")

    page.goto("/people")
    page.get_by_label("Search").fill("nobody at all")
    shows(page, "Nobody matches")
    page.get_by_label("Search").fill("12:3456")
    page.get_by_role("link", name=MARKUP).click()
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    page.get_by_role("link", name="Edit").click()
    served.call("users.set_limits", name=MARKUP, limits={"number": "meanwhile"})
    page.get_by_label("Last day").fill("2020-01-31")
    press(page, "Save")
    shows(page, "Their access has ended")
    shows(page, "Fri 31 Jan 2020")
    assert served.call("users.show", name="meanwhile")["groups"] == ["Cleaners"]
    press(page, "Disable")
    shows(page, "They are disabled")
    with page.expect_download() as export:
        press(page, "Export")
    assert "12:3456" in export.value.path().read_text()

    page.get_by_role("link", name="Their history").click()
    page.get_by_label("Kind").select_option("disabled")
    press(page, "Show")
    expect(page.locator("tbody tr")).to_have_count(1)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    (row,) = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert (row["user"], row["actor"]) == (f"'{MARKUP}", "operator admin")
    page.get_by_role("link", name=MARKUP).click()
    confirm(page, "Erase")
    shows(page, "The person was erased")
    assert not served.call("users.everyone", search="meanwhile")


def test_a_list_is_imported_after_a_preview_and_paged(served, page, tmp_path):
    (file := tmp_path / "staff.csv").write_text("Name;Group\nSample;Unknown\n")
    page.goto("/import")
    page.get_by_label("The list").set_input_files(file)
    shows(page, "There is no group 'Unknown'")
    rows = "".join(f"Listed {n:03};01/02/2031\n" for n in range(120))
    (file := tmp_path / "mended.csv").write_text(f"Name;Until\n{rows}")
    page.get_by_label("The list").set_input_files(file)
    shows(page, "choose the order of dates")
    page.get_by_label("Order of dates").select_option("day-first")
    shows(page, "Sat 1 Feb 2031")
    assert not served.call("users.everyone", search="Listed")
    press(page, "Import 120 people")
    page.get_by_role("link", name="See who has no eye yet").click()
    page.get_by_label("Search").fill("listed")
    shows(page, "1 to 50 of 120")
    page.get_by_role("link", name="Next").click()
    expect(page.locator("tbody tr").first).to_contain_text("Listed 050")

    page.goto("/history?kind=added")
    shows(page, "Listed 119")
    page.get_by_role("link", name="Older").click()
    shows(page, "Listed 069")
    page.get_by_label("Until", exact=True).fill("2020-01-01")
    page.get_by_label("Until this time of day").fill("12:00")
    press(page, "Show")
    shows(page, "No records match")


def test_a_week_is_edited_by_pointer_keyboard_and_text(served, page):
    def cell(title):
        return page.get_by_title(title, exact=True)

    page.goto("/groups")
    page.get_by_role("link", name="New group").click()
    page.get_by_label("Name").fill("Office")
    page.get_by_label("Only at these hours").check()
    press(page, "Save")
    shows(page, "Mark some hours")  # an empty grid never means any time
    page.get_by_label("In words").fill("sun 9-5")
    shows(page, "is ambiguous")
    page.get_by_label("In words").fill("sun 09:15-10:00")
    expect(cell("Sun 09:30")).to_have_attribute("aria-selected", "true")
    cell("Mon 08:00").drag_to(cell("Fri 17:30"))
    cell("Holidays 00:00").focus()
    for key in ("End", "Space", "Shift+ArrowLeft"):
        page.keyboard.press(key)
    page.get_by_label("Only these doors").check()
    page.get_by_label("front-door").check()
    press(page, "Save")
    shows(page, "The group Office was saved")
    (group,) = [each for each in served.call("groups.every") if each["name"] == "Office"]
    assert group["schedule"] == "mon-fri 08:00-18:00; sun 09:15-10:00; holidays 23:00-24:00"
    assert group["doors"] == ["front-door"]
    expect(page.get_by_role("img", name=group["week"]).locator("rect")).to_have_count(7)

    page.get_by_label("First day").fill("2030-12-24")
    page.get_by_label("Last day").fill("2030-12-26")
    press(page, "Add the holiday")
    shows(page, "3 days")
    confirm(page, "Remove")
    shows(page, "There are no holidays")


def test_an_admin_adds_an_operator_who_sees_only_their_pages_until_removed(served, page, open_page):
    page.goto("/operators")
    page.get_by_label("Name").fill("A guard")
    page.get_by_label("Passphrase").fill(PASSPHRASE)
    page.get_by_label("The same again").fill(PASSPHRASE)
    press(page, "Add the operator")
    shows(page, "can sign in now")
    guard = sign_in(open_page(served.url), "A guard")
    expect(guard.get_by_role("navigation").get_by_role("link")).to_have_text(
        ["Overview", "People", "Groups", "History"]
    )
    expect(guard.get_by_role("button")).to_have_text(["Sign out"])
    confirm(page, "Remove")
    shows(guard, "Your session has ended")


def test_every_page_fits_a_tablet_and_names_its_controls(served, open_page):
    page = sign_in(open_page(served.url, TABLET), "admin")
    person = f"/people/{served.call('users.add', name='W' * 200)['id']}"
    for path in (
        *(
            "/",
            "/enrol",
            "/people?search=www",
            person,
            f"{person}/edit",
            "/import",
            "/groups",
            "/groups/edit",
        ),
        *("/history", "/camera", "/operators", "/passphrase", "/screen"),
    ):
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= TABLET["width"], path
        fields = page.locator("input:not([type=hidden]), select")
        assert fields.evaluate_all("all => all.every(each => each.labels.length || each.ariaLabel)"), path


def test_the_screen_names_nobody_and_the_pages_outlive_a_restart(box, open_page):
    box.start().enroll("Ada", 0)
    box.call("operators.add", name="admin", role="admin", passphrase=PASSPHRASE)
    with running_console(box) as console:
        screen, overview, answers = open_page(console.url), sign_in(open_page(console.url), "admin"), []
        screen.on("requestfinished", lambda request: answers.append(request.response().text()))
        screen.goto("/screen")
        for eye, words in ((0, "Welcome"), (1, "Not recognised")):
            shows(screen, "Look into the camera")
            box.drop(eye)
            shows(screen, words)
        assert any("Welcome" in each for each in answers) and not any("Ada" in each for each in answers)
        box.stop()
        shows(screen, "The door is not running")
        shows(overview, "may be out of date")
        box.start()
        shows(screen, "Look into the camera")
        shows(overview, "Your session has ended")


def test_learned_dirt_and_a_damaged_record_are_shown(box, open_page):
    with open_store(load_config(box.config)) as store:
        enrol(store, "Broken")
        store.ledger.set_document(DOCUMENT, taught(view(eye, GRIME) for eye in range(8)).pattern.to_json())
    sql(box.state_dir, "UPDATE people SET sealed = x'00'")
    box.start().call("operators.add", name="desk", role="enroller", passphrase=PASSPHRASE)
    with running_console(box) as console:
        page = sign_in(open_page(console.url), "desk")
        page.goto("/camera")
        shows(page, "Needs cleaning")
        assert page.get_by_alt_text("The dirt").evaluate("picture => picture.naturalWidth") > 100
        page.goto("/people")
        page.get_by_role("link", name="Broken").click()
        confirm(page, "Erase")
        shows(page, "Nobody is here yet")


def test_a_station_shows_its_doors_and_locks_them_all_down(make_box, mosquitto, open_page, tmp_path):
    station, side = (make_box(name, broker=mosquitto).start() for name in ("station", "side-door"))
    station.call("site.create")
    with (tmp_path / "invitation").open("w+b") as file:
        station.call("site.invite", [file], device_id="side-door", passphrase=PASSPHRASE)
        file.seek(0)
        side.call("site.join", [file], passphrase=PASSPHRASE)
    for box in (station, side):
        box.call("operators.add", name="admin", role="admin", passphrase=PASSPHRASE)
    with running_console(station) as console, running_console(side) as at_the_door:
        page = sign_in(open_page(console.url), "admin")
        door = page.get_by_role("region", name="side-door")
        expect(door).to_contain_text("Working")
        confirm(page, "Lock down the site")
        expect(door).to_contain_text("Locked down")
        wait_until(lambda: side.status()["lockdown"])
        other = sign_in(open_page(at_the_door.url), "admin")
        other.goto("/enrol")
        shows(other, "at its station")
        side.stop()
        expect(door).to_contain_text("Not reachable")
        confirm(page, "End the site\N{RIGHT SINGLE QUOTATION MARK}s lockdown")
        shows(page, "Not every door has confirmed")
