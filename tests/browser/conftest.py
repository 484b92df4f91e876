import pytest
from playwright.sync_api import expect

from lookalike import NewImage
from tests.browser.driving import DESKTOP, chromium
from tests.browser.scenes import COLOURS, scene

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def first_tab():
    """Keeps one window open, because a new one takes longer than most tests."""
    with chromium() as browser:
        yield browser.new_context(viewport=DESKTOP).new_page()


@pytest.fixture
def page(first_tab, stack):
    """A tab with empty storage. A test fails if the page throws, or breaks its content policy."""
    context, problems = first_tab.context, []
    with context.new_page() as tab:
        everything = {"origin": f"http://127.0.0.1:{stack.web_port}", "storageTypes": "all"}
        context.new_cdp_session(tab).send("Storage.clearDataForOrigin", everything)
        tab.on("pageerror", lambda error: problems.append(error))
        tab.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
        yield tab
    context.set_offline(False)
    assert not problems


@pytest.fixture(scope="session")
def gallery(client):
    """80 pictures of each colour, with ids such as red/07.png. Tests leave its images alone."""
    collection = client.create_collection("gallery", profile="classic")
    report = collection.add_many(
        NewImage(f"{colour}/{number:02}.png", scene(number, colour), {"number": number})
        for colour in COLOURS
        for number in range(80)
    )
    assert not report.failed
    collection.train()
    return collection
