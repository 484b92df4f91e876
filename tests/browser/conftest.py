import pytest
from playwright.sync_api import expect

from lookalike import NewImage
from tests.browser.driving import DESKTOP, chromium
from tests.browser.scenes import COLOURS, scene

expect.set_options(timeout=30_000)


@pytest.fixture(scope="package")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def page(browser):
    """A fresh profile. A test fails if the page throws, or breaks its content policy."""
    problems = []
    with browser.new_context(viewport=DESKTOP) as context:
        context.on("weberror", lambda problem: problems.append(problem.error))
        context.on("console", lambda line: "Policy" in line.text and problems.append(line.text))
        yield context.new_page()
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
