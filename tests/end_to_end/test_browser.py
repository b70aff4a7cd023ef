"""A first session in headless Chromium, against `crawlmgr up`."""

import json
import re
import shutil
import signal
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.processes import wait_until
from tests.support.web import page

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
HOSTILE = "&lt;img src=x onerror=alert(1)&gt;"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")


@pytest.fixture
def tab():
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET) as browser:
        yield browser.new_page(viewport={"width": 1360, "height": 860})


def test_a_site_goes_from_its_url_to_downloaded_records(crawlmgr, serve, tab):
    let_through = threading.Event()
    web = serve(
        {
            "/": page("the harbour", "/tides", "/gone", "/slow"),
            "/tides": page(f"spring tides {HOSTILE}"),
            "/slow": lambda asked: let_through.wait(25) and page("the bowline"),
        }
    )
    up = crawlmgr.start("up", "--port", 0)
    setup = wait_until(lambda: re.search(r"(http://127.0.0.1:\d+)/admin/setup/\S+", up.log.read_text()))
    asked, faults = [], []
    tab.on("request", lambda request: asked.append(request.url))
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("pageerror", lambda error: faults.append(error.message))
    tab.on("dialog", lambda dialog: faults.append(dialog.message))

    tab.goto(setup[0])
    tab.get_by_label("Username").fill("keeper")
    tab.get_by_label("Password", exact=True).fill("a long mooring line")
    tab.get_by_label("Password again").fill("a long mooring line")
    tab.get_by_role("button", name="Create and log in").click()

    tab.get_by_role("link", name="Add site").click()
    tab.get_by_label("Start URLs").fill(web.url)
    tab.get_by_text("Politeness", exact=True).click()
    tab.get_by_label("Delay").fill("0")
    tab.get_by_text("Access", exact=True).last.click()
    tab.get_by_label("Allow private addresses").check()
    tab.get_by_role("button", name="Save and run").click()

    # The page follows the run by itself.
    expect(tab.locator("#run-status")).to_have_text("running")
    expect(tab.get_by_role("progressbar", name="Progress of fetch")).to_contain_text(re.compile("[123] of 4"))
    let_through.set()
    expect(tab.locator("#run-status")).to_have_text("succeeded")
    expect(tab.locator("#stage-analytics")).to_contain_text("Not asked for")
    run_page = tab.url

    tab.locator("#stage-fetch").get_by_text("1 failed").click()
    tab.get_by_role("link", name=f"{web.origin}/gone").click()
    expect(tab.get_by_text("Not found: HTTP 404")).to_be_visible()

    tab.goto(run_page)
    web.stop()
    tab.locator("#stage-extract").get_by_role("button", name="Rerun").click()
    expect(tab.locator("#stage-dedupe")).to_contain_text("Attempt 2")
    expect(tab.locator("#run-status")).to_have_text("succeeded")

    with tab.expect_download() as download:
        tab.get_by_role("button", name="Download records").click()
    records = [json.loads(line) for line in Path(download.value.path()).read_text().splitlines()]
    assert sorted(record["url"] for record in records) == [web.url, f"{web.url}slow", f"{web.url}tides"]

    tab.get_by_role("link", name="Browse records").click()
    tab.get_by_role("link", name="spring tides").click()
    expect(tab.locator("#content")).to_contain_text("<img src=x onerror=alert(1)>")

    tab.get_by_role("link", name="API reference").click()
    expect(tab.get_by_text("Queue a run", exact=True)).to_be_visible()

    assert not faults
    assert all(url.startswith(setup[1]) for url in asked)
    up.send_signal(signal.SIGTERM)
    assert up.wait(60) == 0
