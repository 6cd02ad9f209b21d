import pytest

from retinagate.access.operator import Role
from tests.support.box import Box
from tests.support.console import CHROMIUM, DESKTOP, PASSPHRASE, chromium, running_console


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """A running box with its console at `url`, and for each role an operator of that name."""
    box = Box(tmp_path_factory.mktemp("console"), settings="[clock]\nbattery_backed = true").start()
    try:
        for role in Role:
            box.call("operators.add", name=role, role=role, passphrase=PASSPHRASE)
        with running_console(box) as console:
            box.url = console.url
            yield box
    finally:
        box.kill()


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        pytest.skip("needs Chromium (apt install chromium)")
    with chromium() as browser:
        yield browser


@pytest.fixture
def open_page(browser):
    """Fails the test if a script throws, the content policy blocks something, or another host is asked."""
    contexts, complaints = [], []

    def open_page(url, viewport=DESKTOP):
        contexts.append(browser.new_context(base_url=url, viewport=viewport))
        page = contexts[-1].new_page()
        page.on("pageerror", complaints.append)
        page.on(
            "console", lambda said: "Content Security Policy" in said.text and complaints.append(said.text)
        )
        page.on("request", lambda each: each.url.startswith((url, "data:")) or complaints.append(each.url))
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not complaints
