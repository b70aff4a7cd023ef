"""Chromium against the admin, served by a thread of the test's own process, so that a test can use the models."""

import pytest
from django.test.testcases import LiveServerThread
from playwright.sync_api import expect, sync_playwright

from tests.end_to_end.test_browser import CHROMIUM, QUIET


@pytest.fixture(scope="module")
def chromium():
    if not CHROMIUM:
        pytest.skip("needs chromium on PATH")
    expect.set_options(timeout=30_000)
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")  # Playwright's loop runs in this thread
        with playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET) as browser:
            yield browser


@pytest.fixture
def tab(chromium, admin):
    """Logged in. A fault in a script fails the test."""
    server, faults = LiveServerThread("127.0.0.1", lambda application: application), []
    server.start()
    server.is_ready.wait()
    url = f"http://127.0.0.1:{server.port}"
    with chromium.new_context(base_url=url, viewport={"width": 1360, "height": 860}) as context:
        context.add_cookies([{"name": name, "value": one.value, "url": url} for name, one in admin.cookies.items()])
        context.on("weberror", lambda error: faults.append(error.error.message))
        yield context.new_page()
    server.terminate()
    assert not faults
