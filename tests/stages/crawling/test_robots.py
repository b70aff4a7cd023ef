import pytest

from crawlmgr.engine.outcomes import Reason
from stages.models import Run
from tests.support.crawling import crawl
from tests.support.web import Answer, page, pdf, redirect, text

pytestmark = pytest.mark.one_database

PAGES = {"/": page("home", "/x", "/y"), "/x": page("x"), "/y": page("y")}
RULES = "User-agent: *\nDisallow: /x\n"


@pytest.mark.parametrize(
    "rules",
    [
        b"\xef\xbb\xbf" + RULES.encode(),
        "User-agent: *\nDisallow: /\n\nUser-agent: CrawlMgr\nDisallow: /x",
        "User-agent: crawl\nDisallow: /y\n\nUser-agent: *\nDisallow: /*x$",
        "# filler\n" * 50_000 + RULES + "# filler\n" * 1_000_000,
    ],
    ids=["bom", "own-group", "prefix-of-our-name", "huge"],
)
def test_a_forbidden_page_is_never_asked_for(state, serve, rules):
    web = serve(PAGES | {"/robots.txt": text(rules)})
    assert crawl(web).fates("fetch")["/x"] is Reason.ROBOTS_FORBIDS
    assert web.page_paths == ["/", "/y"]
    assert web.paths.count("/robots.txt") == 1


def test_rules_are_followed_to_another_host(state, serve):
    other = serve({"/rules": text(RULES)})
    assert crawl(serve(PAGES | {"/robots.txt": redirect(f"{other.url}rules")})).paths == ["/", "/y"]


@pytest.mark.parametrize(
    "answer", [Answer(RULES, 403), Answer(RULES, 404), redirect("/robots.txt"), page("a home page")]
)
def test_no_rules_allow_everything(state, serve, answer):
    assert crawl(serve(PAGES | {"/robots.txt": answer})).paths == ["/", "/x", "/y"]


@pytest.mark.parametrize("status", [429, 500, 503])
def test_unreachable_rules_forbid_everything(state, serve, status):
    web = serve(PAGES | {"/robots.txt": Answer(status=status)})
    run = crawl(web).run
    assert (run.status, run.reason, set(web.paths)) == (Run.Status.FAILED, Reason.ROBOTS_UNREACHABLE, {"/robots.txt"})


def test_rules_that_recover_let_the_crawl_go_on(state, serve):
    web = serve(PAGES | {"/robots.txt": lambda asked: Answer(status=503) if asked.count == 1 else text(RULES)})
    assert crawl(web).paths == ["/", "/y"]


def test_each_run_reads_the_rules_anew(state, serve):
    web = serve(PAGES)
    crawl(web)
    web.routes["/robots.txt"] = text(RULES)
    assert crawl(web).paths == ["/", "/y"]


@pytest.mark.parametrize(
    ("marks", "paths"),
    [
        ({"head": '<meta name="robots" content="noindex">'}, ["/a"]),
        ({"head": '<meta name="ROBOTS" content="index, NoFollow">'}, ["/"]),
        ({"head": '<meta name="crawlmgr" content="none">'}, []),
        ({"head": '<meta name="otherbot" content="none">'}, ["/", "/a"]),
        ({"headers": {"X-Robots-Tag": "noindex"}}, ["/a"]),
        ({"headers": {"X-Robots-Tag": "crawlmgr: nofollow"}}, ["/"]),
        ({"headers": {"X-Robots-Tag": "otherbot: noindex, nofollow"}}, ["/", "/a"]),
    ],
)
def test_a_page_s_own_directives_are_obeyed(state, serve, marks, paths):
    assert crawl(serve({"/": page("home", "/a", **marks), "/a": page("a")})).paths == paths


def test_the_header_also_holds_for_other_types(state, serve):
    web = serve({"/": Answer(pdf("Not for keeping"), headers={"X-Robots-Tag": "noindex"})})
    assert crawl(web).fates("extract") == {"/": Reason.NOINDEX}
