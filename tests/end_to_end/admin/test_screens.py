"""What pages show, in a browser: during a run, after Back, and on a phone."""

import random
import re
import time

import pytest
from playwright.sync_api import expect

from stages import operations
from stages.execution.loop import Loop
from stages.models import Run
from tests.end_to_end.admin.test_forms import press, put
from tests.support.crawling import add_site
from tests.support.threads import in_background
from tests.support.web import tree
from tests.web.test_roles import NOBODY, ROUTES, address  # noqa: F401

pytestmark = pytest.mark.one_database

NUMBERS = """() => {
    const number = node => Number(node.textContent.replace(/,/g, ""));
    const bar = document.querySelector("[role=progressbar]"), stage = bar?.ariaLabel.split(" ").pop();
    return bar && {
        stage, done: Number(bar.ariaValueNow), total: Number(bar.ariaValueMax),
        rest: [...bar.closest("tr").querySelectorAll(".cm-number a")].map(number),
        inputs: number(document.querySelector(`#stage-${stage} .cm-figure b`)),
        shares: [...document.querySelectorAll(`#stage-${stage} dt a b`)].map(number),
        pending: [...document.querySelectorAll(`#stage-${stage} dt .cm-pending b`)].map(number),
    };
}"""
OFF_SCREEN = """() => {
    for (const menu of document.querySelectorAll("details")) menu.open = true;
    const controls = document.querySelectorAll("#content :is(button, select, .cm-button, .cm-input, .cm-menu a)");
    return [...controls].filter(control => {
        const box = control.getBoundingClientRect();
        return box.width && (box.left < 0 || box.right > innerWidth);
    }).map(control => control.outerHTML.slice(0, 120));
}"""


def test_the_numbers_of_a_run_add_up_at_any_moment_and_it_can_be_paused(tab, serve):
    [run] = operations.run_now([add_site(serve(tree(71), latency=0.06))], "test")
    working = in_background(Loop([run.pk]).run)
    moments, seen = random.Random(1), []
    while working.is_alive():
        tab.goto(f"/admin/runs/{run.pk}/")
        if now := tab.evaluate(NUMBERS):
            seen.append(now)
            assert now["done"] + sum(now["rest"]) == now["total"] == now["inputs"] == sum(now["shares"]), now
            assert sum(now["pending"]) == sum(now["rest"]), now
        time.sleep(moments.uniform(0, 0.2))
    assert any(now["stage"] == "fetch" and 1 < now["done"] < now["total"] for now in seen)

    [run] = operations.run_now([run.site], "test")
    Run.objects.filter(pk=run.pk).update(status="running")
    run.stage_runs.filter(stage="discover").update(status="running")
    tab.goto("/admin/")
    press(tab, "Pause")
    assert tab.url.endswith("/admin/")
    tab.goto(f"/admin/runs/{run.pk}/")
    expect(tab.locator("#stage-discover .cm-badge")).to_have_text("paused")

    tab.set_viewport_size({"width": 375, "height": 700})
    table = tab.locator("#page-content .cm-scroll")
    table.evaluate("table => { table.scrollLeft = 90; table.dataset.old = 1 }")
    tab.get_by_role("button", name="Resume").focus()
    expect(table).not_to_have_attribute("data-old", "1")
    assert table.evaluate("table => table.scrollLeft") == 90
    expect(tab.get_by_role("button", name="Resume")).to_be_focused()


def test_a_query_gets_more_rows_and_another_chart_and_outlasts_back(tab, crawled):
    tab.goto("/admin/query/")
    put(tab, group="url", measure="count")
    tab.get_by_role("button", name="Add a measure").click()
    tab.locator("[name=measure]").last.select_option("sum")
    tab.locator("[name=of]").last.fill("words")
    press(tab, "Run")
    expect(tab.get_by_role("heading", name="count by url")).to_be_in_viewport()
    press(tab, "words")
    tab.goto("/admin/runs/")
    tab.go_back()
    expect(tab.get_by_role("heading", name=re.compile("words by url$"))).to_be_visible()


def test_on_a_phone_no_control_lies_off_the_screen(tab, address):  # noqa: F811
    tab.set_viewport_size({"width": 375, "height": 700})
    found = {}
    for name, (role, *_) in ROUTES.items():
        if name.startswith("admin:") and role is not NOBODY and not re.search("download|export$|jsi18n|log.*t$", name):
            tab.goto(address(name, "admin"))
            found[name] = tab.evaluate(OFF_SCREEN)
    assert {name: controls for name, controls in found.items() if controls} == {} and len(found) > 35
