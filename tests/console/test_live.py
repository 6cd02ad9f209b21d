"""A newcomer's way through the demo, with its simulated live camera, in Chromium."""

import pytest
from playwright.sync_api import expect

from retinagate.demo.box import OPERATOR, demo_door
from tests.support.console import sign_in, visited
from tests.support.waiting import wait_until

GREY_AND_GREEN = """canvas => {
    const {data} = canvas.getContext("2d").getImageData(0, 0, canvas.width || 1, canvas.height || 1);
    const count = (test) => data.filter((red, at) => at % 4 == 0 && test(red, data[at + 1])).length;
    return [count((red, green) => red > 40 && red == green), count((red, green) => green > red + 40)];
}"""


@pytest.fixture(scope="module")
def demo(browser):
    with demo_door() as door, visited(door):
        door.url, door.passphrase = door.start_console()
        yield door


@pytest.fixture
def page(demo, open_page):
    return sign_in(open_page(demo.url), OPERATOR, demo.passphrase)


def test_the_camera_page_shows_retina_and_vessels_and_gives_the_camera_back(demo, page):
    def door_says():
        return demo.call("door.screen")["notices"][0]["message"]

    page.goto("/camera")
    expect(page.get_by_text("No dirt known")).to_be_visible()
    page.get_by_role("button", name="Show the live picture").click()
    expect(page.get_by_text("A good picture")).to_be_visible()
    wait_until(
        lambda: min(page.locator("canvas").evaluate(GREY_AND_GREEN)) > 500, "a retina with green vessels"
    )
    assert "in use" in door_says()
    page.get_by_role("button", name="Give the camera back").click()
    wait_until(lambda: "Look into" in door_says(), "the door to have its camera")
    assert page.locator("canvas").evaluate(GREY_AND_GREEN) == [0, 0]


def test_a_newcomer_enrols_both_eyes_is_admitted_and_reads_the_history(demo, page):
    page.get_by_role("link", name="Enrol").click()
    page.get_by_label("Name", exact=True).fill("Sample Person")
    page.get_by_label("They agree").check()
    page.get_by_role("button", name="Continue").click()
    page.keyboard.press("Enter")  # the focus is on starting the camera
    expect(page.get_by_role("heading", name="Capture 2 of 3")).to_be_visible()
    expect(page.get_by_text("passed its test").first).to_be_visible()
    wait_until(lambda: demo.call("door.last_decision"), "the volunteer to try the door")
    page.get_by_role("button", name="Start the camera").click()
    page.get_by_role("button", name="Yes, it is theirs").click(timeout=120_000)
    expect(page.get_by_text("They have both eyes enrolled")).to_be_visible()
    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("row", name="Granted Recognised Sample Person").first).to_be_visible()
    assert not [path for path in demo.folder.rglob("*") if path.suffix in (".jpg", ".png")]
