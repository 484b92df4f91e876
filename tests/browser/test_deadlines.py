"""The page gives up on a service that hangs, and says so."""

import pytest

CALL = """async (shortened) => {
    const timeout = AbortSignal.timeout;
    AbortSignal.timeout = (milliseconds) => timeout.call(AbortSignal, milliseconds / shortened);
    const { call } = await import("/js/data/api.js");
    return call("ListCollections", {}).catch((error) => error.reason);
}"""


@pytest.fixture
def hang(page, stack):
    """Suspends a service of the stack until the test ends."""
    page.goto(stack.page)
    page.wait_for_load_state("networkidle")
    suspended = []

    def suspend(role):
        suspended.append(stack.child(role))
        suspended[-1].suspend()

    yield suspend
    for process in suspended:
        process.resume()


def test_the_browser_gives_up_on_the_pages_server(page, hang):
    hang("web")
    assert page.evaluate(CALL, 100) == "TOO_SLOW"


def test_the_pages_server_gives_up_on_the_api(page, stack, hang):
    hang("orchestrator")
    headers = {"Authorization": f"Bearer {stack.key}", "X-Timeout-Seconds": "1"}
    url = f"http://127.0.0.1:{stack.web_port}/api/ListCollections"
    reply = page.request.post(url, headers=headers, data="{}")
    assert (reply.status, reply.json()["failure"]["reason"]) == (504, "TOO_SLOW")
