import json

import pytest

from crawlmgr.engine.outcomes import Reason
from sites.models import Site
from stages.reporting import explain
from tests.support.crawling import crawl, rerun
from tests.support.documents import epub
from tests.support.web import Answer, page, pdf, text

pytestmark = pytest.mark.one_database

PAGES = {"/": page("home", "/docs/a", "/docs/open"), "/docs/a": page("a"), "/docs/open": page("open")}
TDMREP = "/.well-known/tdmrep.json"


def robots(*lines):
    return {"/robots.txt": text("\n".join(["User-agent: *", *lines, "Allow: /"]))}


def tdmrep(*rules):
    return {
        TDMREP: Answer(json.dumps([{"location": at, "tdm-reservation": n} for at, n in rules]), type="application/json")
    }


@pytest.mark.parametrize(
    ("files", "signal"),
    [
        (tdmrep(("/docs/*n$", 0), ("/docs/", 1)), "tdmrep.json"),
        (robots("Content-Signal: /docs/a search=yes, ai-train=no"), "Content-Signal ai-train=no"),
        (robots("Content-Usage: /docs/ train-ai=n", "Content-Usage: /docs/open train-ai=y, other=n"), "Content-Usage"),
        (robots("Content-Usage: /%64ocs/a train-ai=n"), "Content-Usage"),
        (robots("Content-Signal: /docs/a ai-train=disallow"), "ai-train=disallow"),
        (robots("Content-Usage: /docs/a train-ai=y", "content-usage: /docs/a train-ai=n"), "Content-Usage"),
    ],
)
def test_what_is_known_to_be_reserved_is_not_fetched(state, serve, files, signal):
    web = serve(PAGES | files)
    assert crawl(web).paths == web.page_paths == ["/", "/docs/open"]
    fate = explain.why(f"{web.url}docs/a")[0].fates[-1]
    assert fate.reason == Reason.RESERVED and signal in fate.detail


@pytest.mark.parametrize(
    ("marks", "signal", "against"),
    [
        ({"headers": {"tdm-reservation": "1"}}, "tdm-reservation header", "retrieval,training"),
        (
            {"headers": {"tdm-reservation": "0"}, "head": '<meta name="tdm-reservation" content="1">'},
            "tdm-reservation meta tag",
            "retrieval,training",
        ),
        ({"headers": {"Content-Signal": "ai-train=no, search=yes"}}, "Content-Signal ai-train=no header", "training"),
        ({"headers": {"Content-Usage": "train-ai=n"}}, "Content-Usage train-ai=n header", "training"),
        (
            {"headers": {"Content-Usage": "ai-use=n, train-ai=n"}},
            "Content-Usage ai-use=n header; Content-Usage train-ai=n header",
            "retrieval,training",
        ),
        ({"headers": {"X-Robots-Tag": "noai"}}, "noai", "training"),
        ({"head": '<meta name="robots" content="index, NoAI">'}, "noai", "training"),
    ],
)
def test_a_reserved_page_yields_a_record_only_for_another_purpose(state, serve, marks, signal, against):
    crawled = crawl(serve({"/": page("home", **marks)}))
    assert (crawled.records, crawled.fates("extract")) == ([], {"/": Reason.RESERVED})
    Site.objects.update(purpose="search")
    (record,) = rerun(crawled, "extract").records
    assert (record.metadata["opt_outs"], record.metadata["reserved_against"]) == (signal, against)


def test_a_page_overrides_the_file_and_records_follow_the_site_s_files(state, serve):
    web = serve(PAGES | {"/docs/open": page("open", headers={"tdm-reservation": "0"})}, etags=True)
    crawl(web, purpose="search")
    web.routes |= tdmrep(("/docs/", 1))
    assert [record.metadata["reserved_against"] for record in crawl(web).records].count("retrieval,training") == 1
    assert crawl(web, purpose="training").paths == ["/"]


def test_signals_for_other_crawlers_or_uses_change_nothing(state, serve):
    rules = "User-agent: otherbot\nContent-Signal: ai-train=no\nDisallow:\n\nUser-agent: *\nContent-Signal: ai-input=no"
    assert len(crawl(serve(PAGES | {"/robots.txt": text(rules), TDMREP: page("not JSON")})).records) == 3


@pytest.mark.parametrize(
    "marks",
    [
        {"head": '<link rel="license" href="https://licences.example/by/4.0/">'},
        {
            "head": '<script type="application/ld+json">'
            '{"license": "https:\\/\\/licences.example\\/by\\/4.0\\/"}</script>'
        },
        {"extra": '<a rel="nofollow license" href="https://licences.example/by/4.0/">BY</a>'},
        {"headers": {"Link": '</a>; rel=next, <https://licences.example/by/4.0/>; rel="license"'}},
    ],
)
def test_a_declared_licence_is_recorded(state, serve, marks):
    assert (
        crawl(serve({"/": page("home", **marks)})).records[0].metadata["license"] == "https://licences.example/by/4.0/"
    )


def test_a_usage_line_ends_its_group_and_its_path_may_be_unescaped(state, serve):
    rules = "User-agent: *\nContent-Usage: /bücher/ train-ai=n\nUser-agent: otherbot\nDisallow: /"
    web = serve({"/robots.txt": text(rules), "/": page("home", "/b%c3%bccher/1"), "*": page("reserved")})
    assert crawl(web).fates("fetch") == {"/": Reason.FETCHED, "/b%c3%bccher/1": Reason.RESERVED}


XMP = '<x:xmpmeta xmlns:x="adobe:ns:meta/"><D xmlns:t="http://www.w3.org/ns/tdmrep/" {}</D></x:xmpmeta>'
BOOK, WORDS = "application/epub+zip", "The pilot boards at the outer buoy."


@pytest.mark.parametrize(
    ("media_type", "make"),
    [
        ("application/pdf", lambda n: pdf(WORDS, XMP.format(f"><t:reservation>{n}</t:reservation>").encode())),
        ("application/pdf", lambda n: pdf(WORDS, XMP.format(f't:reservation="{n}">').encode())),
        (BOOK, lambda n: epub(WORDS, metadata=f'<meta property="tdm:reservation">{n}</meta>')),
        (BOOK, lambda n: epub(WORDS, metadata=f'<meta name="tdm:reservation" content="{n}"/>')),
    ],
)
def test_a_document_s_own_reservation_overrides_its_header(state, serve, media_type, make):
    routes = {f"/{n}": Answer(make(n), type=media_type, headers={"tdm-reservation": str(1 - n)}) for n in (0, 1)}
    fates = crawl(serve(routes | {"/": page("home", *routes)})).fates("extract")
    assert (fates["/0"], fates["/1"]) == (Reason.EXTRACTED, Reason.RESERVED)


def test_a_price_is_reported(state, serve):
    web = serve({"/": page("home", "/a"), "/a": Answer(status=402, headers={"crawler-price": "USD 0.01"})})
    crawl(web)
    assert str(explain.why(f"{web.url}a")[0].fates[-1]) == "payment required: HTTP 402: the price is USD 0.01"
