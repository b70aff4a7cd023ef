import pytest

from crawlmgr.engine.outcomes import Reason
from stages.models import Run
from tests.support.crawling import crawl
from tests.support.web import Answer, page, redirect, sitemap, text, xml


def behind_cookie(subject, door):
    return lambda asked: page(subject) if "ok=1" in asked.headers.get("Cookie", "") else redirect(door)


@pytest.mark.parametrize(
    "move", [lambda url: redirect(url, 301), lambda url: Answer(f'<meta http-equiv=refresh content="0;{url}">')]
)
def test_a_start_url_that_moves_takes_the_scope_along(state, serve, move):
    old = serve()
    new = serve({"/": page("home", "/a", f"{old.url}legacy"), "/a": page("a"), "/orphan": page("orphan")})
    new.routes |= {"/robots.txt": text("Sitemap: /map.xml"), "/map.xml": xml(sitemap(f"{new.url}orphan"))}
    old.routes["/"] = move(new.url)
    assert crawl(old).paths == ["/", "/a", "/orphan"]
    assert old.page_paths == ["/"]


@pytest.mark.parametrize(
    ("start", "landing", "expected"),
    [
        ("docs", "/docs/", ["/docs/", "/docs/a"]),
        ("", "/docs/", ["/blog", "/docs/", "/docs/a"]),
        ("old/", "/docs/", ["/docs/", "/docs/a"]),
    ],
)
@pytest.mark.one_database
def test_the_folder_follows_the_landing_only_if_it_must(state, serve, start, landing, expected):
    web = serve(
        {f"/{start}": redirect(landing), landing: page("docs", "a", "/blog"), "/docs/a": page("a"), "/blog": page("b")}
    )
    assert crawl(web.url + start).paths == expected


def test_an_inner_redirect_does_not_move_the_scope(state, serve):
    foreign = serve({"/login": page("foreign")})
    crawled = crawl(serve({"/": page("home", "/go"), "/go": redirect(f"{foreign.url}login")}))
    assert (crawled.fates("discover")["/login"], foreign.log) == (Reason.OTHER_HOST, [])


def test_each_hop_obeys_robots_txt_and_patterns(state, serve):
    routes = {"/": page("home", "/1", "/2"), "/1": redirect("/private/a"), "/2": redirect("/draft")}
    web = serve(routes | {"/robots.txt": text("User-agent: *\nDisallow: /private")})
    crawl(web, exclude=["draft"])
    assert web.page_paths == ["/", "/1", "/2"]


def test_a_target_that_is_also_linked_is_downloaded_once(state, serve):
    routes = {"/": page("home", "/old", "/new", "/older"), "/old": redirect("/new"), "/older": redirect("/new", 301)}
    web = serve(routes | {"/new": page("new")})
    assert crawl(web).paths == ["/", "/new"]
    assert web.paths.count("/new") == 1


@pytest.mark.parametrize("slice_seconds", [30, 0.02])
def test_cookies_hold_across_hops_and_slices(state, serve, settings, slice_seconds):
    settings.SLICE_SECONDS = slice_seconds
    routes = {"/": page("home", "/p", "/q"), "/set": redirect("/p", cookie="ok=1; Path=/")}
    web = serve(routes | {"/p": behind_cookie("p", "/set"), "/q": behind_cookie("q", "/set")}, latency=0.02)
    assert crawl(web).paths == ["/", "/p", "/q"]
    assert web.paths.count("/set") == 1


def test_a_page_may_redirect_to_itself_with_a_cookie(state, serve):
    web = serve({"/": lambda asked: page("home") if asked.headers["Cookie"] else redirect("/", cookie="ok=1")})
    assert crawl(web).paths == ["/"]


def test_a_start_url_may_bounce_off_another_host(state, serve):
    web, gate = serve(), serve()
    gate.routes["/"] = redirect(f"{web.url}app/back")
    web.routes = {"/app/back": redirect("/app/", cookie="ok=1; Path=/"), "/app/a": page("a")}
    web.routes["/app/"] = lambda asked: page("home", "a", "/out") if asked.headers["Cookie"] else redirect(gate.url)
    assert crawl(f"{web.url}app/").paths == ["/app/", "/app/a"]
    assert "/out" not in web.paths


@pytest.mark.parametrize(
    ("sent", "requested"), [("/caf\xc3\xa9", "/caf%C3%A9"), ("/caf\xe9", "/caf%E9"), (" a b#c ", "/a%20b")]
)
@pytest.mark.one_database
def test_a_raw_location_is_read_as_browsers_do(state, serve, sent, requested):
    web = serve({"/": page("home", "/go"), "/go": redirect(sent), requested: page("target")})
    assert crawl(web).holding("target") == 1


@pytest.mark.parametrize(
    ("route", "reason"),
    [
        (lambda asked: redirect(asked.path), Reason.TOO_MANY_REDIRECTS),
        (lambda asked: redirect("/b" if asked.path == "/a" else "/a"), Reason.TOO_MANY_REDIRECTS),
        (lambda asked: redirect(f"{asked.path}x"), Reason.TOO_MANY_REDIRECTS),
        (redirect(None), Reason.BAD_REDIRECT),
        (redirect("file:///etc/hostname"), Reason.BAD_REDIRECT),
    ],
)
@pytest.mark.one_database
def test_a_redirect_that_leads_nowhere_fails_alone(state, serve, route, reason):
    web = serve({"/": page("home", "/a"), "/robots.txt": text(""), "/sitemap.xml": text(""), "*": route})
    crawled = crawl(web)
    assert crawled.run.status == Run.Status.SUCCEEDED
    assert list(crawled.fates("fetch").values()).count(reason) == 1
    assert len(web.page_paths) <= 12


def test_a_redirect_loop_loses_no_link_of_the_pages_fetched_beside_it(state, serve):
    parents = {f"/{number}": page(f"parent {number}", f"/{number}/child") for number in range(16)}
    children = {f"{path}/child": page(f"child of {path}") for path in parents}
    web = serve({"/": page("home", "/loop", *parents), "/loop": redirect("/loop")} | parents | children)
    crawled = crawl(web, connections=2)
    assert crawled.fates("fetch")["/loop"] is Reason.TOO_MANY_REDIRECTS
    assert crawled.paths == sorted(["/", *parents, *children])


@pytest.mark.parametrize("content", ["0;url=new.html", "5; URL='new.html'", "0, new.html", " 0 ; url = new.html"])
@pytest.mark.one_database
def test_a_refresh_stub_is_followed_and_yields_no_record(state, serve, content):
    stub = Answer(f'<meta content="{content}" http-equiv=Refresh><p>This page has moved.</p>')
    assert crawl(serve({"/": page("home", "/old"), "/old": stub, "/new.html": page("new")})).paths == ["/", "/new.html"]


@pytest.mark.parametrize(
    "head", ["<meta http-equiv=refresh content='300'>", "<meta http-equiv=refresh content='9;url=/gone'>"]
)
@pytest.mark.one_database
def test_a_refresh_does_not_cost_a_real_page_its_record(state, serve, head):
    assert crawl(serve({"/": page("home", head=head)})).paths == ["/"]
