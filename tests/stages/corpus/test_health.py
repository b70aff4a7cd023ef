"""A site that breaks loses no published record, and raises one alert."""

import pytest

from crawlmgr.errors import Refused
from crawlmgr.notifications import operations as notifications
from crawlmgr.notifications.models import Delivery
from stages.corpus import publishing
from stages.models import Page, SiteState
from tests.support.crawling import crawl
from tests.support.web import Answer, page, tree

CHALLENGE = Answer("<title>Just a moment...</title><p>Checking your browser before accessing the site.</p>")
HEALTHY = tree(14)
INNER = list(HEALTHY)[1:]
BREAKAGES = {
    "all 503": ({"*": Answer(status=503, headers={"Retry-After": "0"})}, "run.failed", "robots.txt"),
    "challenges": (dict.fromkeys(HEALTHY, CHALLENGE), "run.degraded", "bot challenge"),
    "pages gone": ({"/": HEALTHY["/"]}, "run.degraded", "not found"),
    "empty frames": (
        {path: Answer(f"<p>The text of {'x' * n} will be back.</p>") for n, path in enumerate(HEALTHY)},
        "run.degraded",
        "median text",
    ),
}


@pytest.fixture
def web(state, serve):
    notifications.add("http://127.0.0.1:1/hook")
    return serve(HEALTHY)


def alerts():
    return list(Delivery.objects.order_by("id").values_list("event", "summary"))


@pytest.mark.parametrize("name", BREAKAGES)
@pytest.mark.one_database
def test_a_broken_site_keeps_its_records_and_raises_one_alert_each_time(web, name):
    routes, event, words = BREAKAGES[name]
    before = crawl(web).records
    web.routes = routes
    for _ in range(2):
        assert crawl(web).records == before
    ((raised, summary),) = alerts()
    assert raised == event and words in summary
    web.routes = HEALTHY
    assert len(crawl(web).records) == 14 and SiteState.objects.get().held is None
    web.routes = routes
    crawl(web)
    assert len(alerts()) == 2


@pytest.mark.parametrize("rules", [{"field_rules": ["name required = h1"]}, {"item_selector": "article:has(h1)"}])
def test_a_redesign_that_the_rules_no_longer_fit_loses_no_record_and_raises_one_alert(web, rules):
    before = crawl(web, **rules).records
    redesigned = {path: Answer(answer.body.replace("h1>", "h2>")) for path, answer in HEALTHY.items()}
    web.routes = HEALTHY | {"/p1": redesigned["/p1"]}
    assert sorted(map(str, crawl(web).records)) == sorted(map(str, before)) and alerts() == []
    assert Page.objects.get(url=f"{web.url}p1").failed_runs == 1
    web.routes = redesigned
    for _ in range(2):
        assert sorted(map(str, crawl(web).records)) == sorted(map(str, before))
    ((raised, summary),) = alerts()
    assert raised == "run.degraded" and ("breaks the field rules" in summary or "no items" in summary)


def test_a_concern_names_sample_urls(web):
    crawl(web)
    web.routes = {"/": HEALTHY["/"]}
    crawl(web)
    (concern,) = SiteState.objects.get().held.concerns
    assert len(concern["samples"]) == 5 and {url.removeprefix(web.origin) for url in concern["samples"]} <= set(INNER)


def test_approval_publishes_and_sets_what_is_usual(web):
    site = crawl(web).site
    with pytest.raises(Refused):
        publishing.approve(site, "test")
    web.routes = {"/": HEALTHY["/"]}
    held = crawl(web)
    publishing.approve(site, "test")
    assert held.paths == ["/"]
    crawl(web)
    assert SiteState.objects.get().held is None and len(alerts()) == 1


def test_growth_churn_and_the_user_s_own_changes_raise_none(web):
    crawl(web)
    stubs = {f"/tag{n}": Answer(f"<p>A short note on {'y' * n}.</p>") for n in range(25)}
    web.routes = tree(40) | stubs | {"/p39": page("index", *stubs, *(f"/broken{n}" for n in range(25)))}
    assert len(crawl(web).records) == 65
    del web.routes["/p37"], web.routes["/p38"]
    assert len(crawl(web).records) == 63
    assert crawl(web, exclude=["/p", "/tag"]).paths == ["/"]
    assert alerts() == []
