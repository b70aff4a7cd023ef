import pytest

from crawlmgr.engine.outcomes import Reason
from tests.support.crawling import crawl
from tests.support.web import Answer, page, prose

pytestmark = pytest.mark.one_database

CHALLENGE = (
    "<title>Just a moment...</title><h1>Checking your browser</h1><p>Enable JavaScript and cookies to continue</p>"
)
FALSE = {
    "/missing": ("<title>Page not found</title><p>Sorry, we could not find that page.</p>", Reason.SOFT_404),
    "/challenge": (CHALLENGE, Reason.BOT_CHALLENGE),
    "/login": (
        "<title>Sign in</title><h1>Sign in to continue</h1><form><input name=u><input type=password></form>",
        Reason.LOGIN_WALL,
    ),
    "/consent": (
        "<title>Before you continue</title><p>We use cookies.</p><button>Accept all</button><button>Reject</button>",
        Reason.CONSENT_WALL,
    ),
    "/app": ("<title>App</title><body><div id=root></div><script src=/main.js></script>", Reason.EMPTY_SHELL),
}


def test_false_pages_are_counted_and_an_article_about_them_is_kept(state, serve):
    routes = {path: Answer(body) for path, (body, _) in FALSE.items()}
    routes["/essay"] = Answer(
        f"<title>Page not found: a history</title><h1>Page not found</h1><p>Just a moment.</p>{prose('essay', 8)}"
    )
    crawled = crawl(serve({"/": page("home", *routes)} | routes))
    assert crawled.paths == ["/", "/essay"]
    assert {path: crawled.fates("extract")[path] for path in FALSE} == {path: why for path, (_, why) in FALSE.items()}


def test_a_block_is_reported_and_not_tried_again(state, serve):
    web = serve({"/": Answer(CHALLENGE, 503)})
    assert crawl(web).run.reason == Reason.BOT_CHALLENGE
    assert web.page_paths == ["/"]


def test_a_site_can_keep_its_false_pages_but_not_those_marked_noindex(state, serve):
    gone = "<title>Page not found</title><h1>Page not found</h1><p>The page you are looking for does not exist.</p>"
    web = serve(
        {"/": page("home", "/a", "/b"), "/a": Answer(gone), "/b": page("b", headers={"X-Robots-Tag": "noindex"})}
    )
    assert crawl(web).paths == ["/"]
    assert crawl(web, detect_false_pages=False).paths == ["/", "/a"]
