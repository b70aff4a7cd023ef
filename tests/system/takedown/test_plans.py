"""A takedown first shows what it will remove, and afterwards says what it did."""

import io

import pytest
from django.core.management import CommandError, call_command

from stages.models import Tombstone
from tests.support.crawling import crawl
from tests.support.jobs import purge
from tests.support.web import page, prose, redirect

STORY = prose("a life", 10)
ARTICLE, RETOLD = page("the article", extra=STORY), page("the article", extra=f"{STORY}<p>As told again.</p>")


def takedown(*arguments):
    call_command("takedown", *arguments, stdout=(said := io.StringIO()))
    return said.getvalue()


@pytest.fixture
def sites(stored, serve):
    """One has the article and its print version, one an exact copy, and one a near one."""
    pages = {"own": {"/a": ARTICLE, "/a/print": RETOLD}, "exact": {"/e": ARTICLE}, "near": {"/n": RETOLD}}
    return {
        name: crawl(serve({"/": page(f"the home of {name}", *routes)} | routes), name=name)
        for name, routes in pages.items()
    }


def url(crawled, path=""):
    return crawled.site.start_urls[0] + path


def holding(sites):
    return [name for name, crawled in sites.items() if crawled.holding("the article")]


def test_a_dry_run_shows_the_records_and_the_copies_apart_and_changes_nothing(sites, api):
    target = url(sites["own"], "a")
    said = takedown(target, "--dry-run").splitlines()
    assert said[0] == f"This would take down the page {target}" and said[2] == "  own: 1 record"
    assert said[4::2] == [
        f"  {target}/print  (near, own)",
        f"  {url(sites['exact'], 'e')}  (exact, exact)",
        f"  {url(sites['near'], 'n')}  (near, near)",
    ]
    assert said[-1] == "2 published records would go. Nothing was changed."
    for answer in (
        api.post("takedowns/", {"target": target, "dry_run": True}),
        api.post("takedowns/?dry_run=1", {"target": target}),
    ):
        plan = answer.json()
        assert (answer.status_code, plan["records"], plan["records_by_site"]) == (200, 2, {"own": 1})
        groups = (plan[name] for name in ("copies", "taken_elsewhere", "spared_elsewhere"))
        assert [[copy["site"] for copy in group] for group in groups] == [["own"], ["exact"], ["near"]]
    assert not Tombstone.objects.exists() and holding(sites) == list(sites)


@pytest.mark.parametrize(
    ("flags", "left"), [([], ["near"]), (["--spare-copies"], ["exact", "near"]), (["--also", "{}n"], [])], ids=str
)
def test_the_command_takes_exact_copies_unless_told_and_near_ones_if_told(sites, flags, left):
    said = takedown(url(sites["own"], "a"), *(flag.format(url(sites["near"])) for flag in flags))
    assert f"{3 - len(left)} published record" in said and "Its stored copies are gone" in said
    assert holding({name: crawl(url(crawled)) for name, crawled in sites.items()}) == left


def test_a_spared_copy_can_be_taken_later_and_only_a_listed_one(sites):
    target = url(sites["own"], "a")
    takedown(target, "--spare-copies")
    with pytest.raises(CommandError, match="not among the copies"):
        takedown(target, "--also", url(sites["near"]))
    assert "was taken down on" in takedown(target, "--also", url(sites["near"], "n"))
    assert holding(sites) == []


def test_a_domain_that_copied_an_article_can_go_without_the_original(sites, api, admin):
    domain = url(sites["exact"]).split("/")[2].partition(":")[0]
    asking = admin.post("/admin/takedowns/", {"target": domain}).text
    assert f'value="{url(sites["own"], "a")}">' in asking and " checked>" not in asking
    assert api.post("takedowns/", {"target": domain, "dry_run": True}).json()["records"] == 3
    assert api.post("takedowns/", {"target": domain, "dry_run": True, "spare_copies": True}).json()["records"] == 2
    done = admin.post("/admin/takedowns/", {"target": domain, "reviewed": 1, "sure": 1}, follow=True)
    assert "2 published records went" in done.text
    purge()
    assert holding({name: crawl(url(crawled)) for name, crawled in sites.items()}) == ["own", "near"]


def test_the_admin_asks_first_and_takes_only_what_is_ticked(sites, admin):
    form = {"target": url(sites["own"], "a")}
    asking = admin.post("/admin/takedowns/", form).text
    assert f'value="{url(sites["exact"], "e")}" checked>' in asking and f'value="{url(sites["near"], "n")}">' in asking
    assert not Tombstone.objects.exists()
    admin.post("/admin/takedowns/", form | {"reviewed": 1, "sure": 1, "also": [url(sites["near"], "n")]})
    purge()
    assert holding(sites) == ["exact"]


def test_a_front_page_is_said_to_be_one_page_and_the_domain_is_offered(sites, admin):
    home = url(sites["own"]).rstrip("/")
    domain = home.split("/")[2].partition(":")[0]
    assert (
        f'name="target" value="{domain}">See the whole domain' in admin.post("/admin/takedowns/", {"target": home}).text
    )
    said = takedown(home)
    assert f"one page, the front page. For the whole site, take down the domain: {domain}" in said
    assert sites["own"].paths == ["/a"]


@pytest.fixture
def moving(stored, serve):
    web = serve(
        {
            "/": page("home", "/old", "/people/", "/dropped", "/unlinked"),
            "/old": redirect("/older", 301),
            "/older": redirect("/new"),
            "/new": page("the new one"),
            "/people/": page("some people"),
            "/dropped": redirect("/", 301),
            "/unlinked": redirect("/people/", 301),
        }
    )
    crawl(web)
    web.routes["/"] = page("home", "/old", "/people/", "/dropped")
    return crawl(web)


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        ("old", "/people/"),
        ("people", "/new"),
        ("new/", "/people/"),
        ("unlinked", "/new"),
        ("people/index.html", "/new"),
    ],
)
def test_known_redirects_and_a_missing_slash_lead_to_the_page(moving, typed, left):
    assert "1 published record went" in takedown(url(moving, typed))
    assert moving.paths == ["/", left]


@pytest.mark.parametrize(
    ("typed", "hint"), [("poeple/", "Did you mean {}people/?"), ("dropped", "front page, {}, which stays")]
)
def test_when_nothing_matches_it_says_so(moving, typed, hint, admin):
    said = takedown(url(moving, typed))
    assert hint.format(url(moving)) in said and "Nothing was removed" in said and "are gone" not in said
    shown = admin.get(f"/admin/takedowns/{Tombstone.objects.get().pk}/").text
    assert "Nothing matched" in shown and "are gone" not in shown and len(moving.records) == 3


def test_a_misspelt_option_in_the_api_takes_nothing_down(sites, api):
    target = {"target": url(sites["own"], "a")}
    for route, more in [("", {"dryrun": True}), ("", {"Dry-Run": True}), ("", {"spare_copy": True}), ("?dryrun=1", {})]:
        assert api.post(f"takedowns/{route}", target | more).status_code == 400
    assert not Tombstone.objects.exists()
    assert api.post("takedowns/", target | {"is_domain": False, "id": 7}).status_code == 201


def test_a_redirect_never_leads_to_a_start_page_a_passing_stop_or_what_is_spared(stored, serve, admin):
    other = crawl(serve({"/": page("other", "/theirs"), "/theirs": page("theirs")}))
    paths = ["gone", "private", "away", "moved", "new", "notice"]
    web = serve(
        {"/docs/": page("home", *paths)} | {f"/docs/{path}": page(path) for path in ("private", "new", "notice")}
    )
    web.routes |= {"/docs/gone": redirect("/docs/", 301), "/docs/moved": redirect("/docs/new", 301)}
    web.routes["/docs/away"] = redirect(url(other, "theirs"))
    crawl(f"{web.url}docs/")
    web.routes["/docs/private"] = redirect("/docs/notice")
    crawled = crawl(f"{web.url}docs/")
    assert "front page" in takedown(url(crawled, "gone")) and "For the time being" in takedown(url(crawled, "private"))
    assert "is spared" in takedown(url(crawled, "away"), "--spare-copies")
    assert "is spared" in takedown(url(crawled, "moved"), "--spare", url(crawled, "new"), "--dry-run")
    admin.post("/admin/takedowns/", {"target": url(crawled, "moved"), "alias": url(crawled, "new"), "sure": 1})
    assert crawl(f"{web.url}docs/").paths == ["/docs/", "/docs/new", "/docs/notice"] and len(other.records) == 2


def test_a_second_takedown_of_the_same_tells_what_the_first_did(sites):
    takedown(target := url(sites["own"], "a"))
    assert "2 published records went. Its stored copies are gone" in takedown(target)
    assert f"{target}/print  purged  a near duplicate of {target}" in takedown("--list")
