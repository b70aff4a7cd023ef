"""Each kind of advice is given, and does what it says."""

import pytest

from crawlmgr.engine.outcomes import Reason
from stages.advising import applying, keeping, rules
from stages.models import Advice
from tests.support import pdfs
from tests.support.crawling import crawl, finish
from tests.support.programs import needs
from tests.support.web import NOUNS, Answer, page, sitemap, tree, xml

pytestmark = pytest.mark.one_database


def manual(folder="/docs/", names=NOUNS[:6]):
    paths = [f"{folder}{name}/" for name in names]
    return {path: page(f"the {name}", *paths, "/", "/shop/a") for path, name in zip(paths, names, strict=True)}


def follow(kind, text, flags):
    advice = keeping.all_open().get()
    assert (advice.kind, advice.text, keeping.as_flags(advice)) == (kind, text, flags)
    (crawled,) = finish(*applying.apply([advice], "test").runs)
    assert not keeping.all_open() and not crawled.site.state.held
    return crawled


def test_pages_outside_the_start_folder(state, serve):
    web = serve(manual() | {"/": page("home"), "/shop/a": page("shop")})
    crawl(f"{web.url}docs/canal/")
    text = "1 record; 5 links lead to /docs/, outside the start folder: crawl all of that folder"
    assert follow("folder", text, "--further-folder /docs/").paths == sorted(manual())


def test_a_folder_that_was_meant_gets_none(state, serve):
    web = serve(manual() | {"/docs/": page("contents", *manual(), *(f"/shop/{n}" for n in range(12)))})
    crawl(f"{web.url}docs/")
    assert not Advice.objects.exists()


def test_links_to_one_other_host(state, serve):
    other = serve(manual("/"))
    crawl(serve({"/": page("home", *(other.origin + path for path in manual("/")), "https://twitter.com/a")}))
    host = other.origin.removeprefix("http://")
    text = f"1 record; 6 of 7 links lead to {host}: crawl that host too"
    assert len(follow("host", text, f"--further-host {host}").records) == 7


def test_a_sitemap_that_the_page_limit_cut_off(state, serve):
    routes = {f"/p{n}": page(f"page {n}") for n in range(9)}
    crawl(serve(routes | {"/": page("home"), "/sitemap.xml": xml(sitemap(*routes))}), max_pages=4)
    text = "4 records; the page limit of 4 cut off 6 listed pages: raise it"
    assert len(follow("page_limit", text, "--max-pages 11").records) == 10


def test_a_limit_that_cuts_off_only_links_gets_none(state, serve):
    crawl(serve(tree(9)), max_pages=4)
    assert not Advice.objects.exists()


def test_a_pattern_that_gave_no_records(state, serve):
    sorts = [f"/p1?sort={name}" for name in NOUNS]
    web = serve({"/": page("home", "/p1", *sorts)} | dict.fromkeys(["/p1", *sorts], page("goods")))
    crawl(web)
    text = f"30 of 32 requests went to URLs like {web.url}p1?sort=anchor, and gave no records: exclude them"
    crawled = follow("barren", text, "--exclude '[?&]sort='")
    assert crawled.paths == ["/", "/p1"] and crawled.stage("fetch").inputs == 2


@pytest.mark.parametrize(("below", "flags"), [("p{}.html", []), ("p/{}.html", ["--exclude /p/"])])
def test_a_pattern_is_judged_by_the_urls_that_it_matches(state, serve, caplog, below, flags):
    missing = [f"/c/{below.format(number)}" for number in range(30)]
    web = serve({"/c/": page("contents", "/c/good.html", *missing), "/c/good.html": page("goods")})
    assert crawl(f"{web.url}c/").paths == ["/c/", "/c/good.html"]
    assert list(map(keeping.as_flags, keeping.all_open())) == flags and "No advice" not in caplog.text


def test_a_faulty_rule_does_not_fail_the_run(state, serve, monkeypatch, caplog):
    monkeypatch.setattr(rules, "RULES", [lambda seen: 1 / 0])
    assert len(crawl(serve(tree(3))).records) == 3 and "ZeroDivisionError" in caplog.text


def test_versions_and_translations(state, serve):
    folders = ["/docs/1.0/", "/docs/latest/", "/de/docs/latest/"]
    routes = {path: answer for folder in folders for path, answer in manual(folder).items()}
    crawl(serve(routes | {"/": page("home", *routes), "/shop/a": page("shop")}))
    text = (
        "The site holds 2 versions (1.0, latest) and 2 languages (the default, de): "
        "keep to latest and the default language, and save 12 of 20 requests"
    )
    crawled = follow("editions", text, r"--exclude '[/=](1\.0)(/|&|$)' --exclude '[/=](de)(/|&|$)'")
    assert crawled.paths == ["/", *sorted(manual("/docs/latest/")), "/shop/a"]


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (
            Answer('<div id="app"></div><script src="/a.js"></script>'),
            "0 records; the page is an empty shell that scripts fill",
        ),
        (page("home", "#/a", "#/b"), "1 record; 2 links lead to hash routes, which only a browser can show"),
    ],
)
def test_pages_that_need_a_browser(state, serve, answer, text):
    crawl(serve({"/": answer}))
    advice = keeping.all_open().get()
    assert (advice.text, keeping.as_flags(advice)) == (f"{text}: render them", "--render auto")


def test_advice_keeps_its_id_until_it_is_dismissed_or_needless(state, serve):
    web = serve(manual())
    crawl(start := f"{web.url}docs/canal/")
    first = keeping.all_open().get()
    assert crawl(start).site.further_folders == [] and keeping.all_open().get() == first
    crawl(start, scope="host")
    assert not Advice.objects.exists()
    crawl(start, scope="auto")
    applying.dismiss(keeping.all_open(), "test")
    crawl(start)
    assert Advice.objects.get().status == "dismissed"


@needs("tesseract")
def test_scans(state, serve):
    scan = pdfs.pdf(pdfs.SCANNED, picture=pdfs.picture_of(pdfs.at(60, 100, "The pilot boards at the outer buoy.", 12)))
    crawled = crawl(serve({"/": page("home", "/a.pdf"), "/a.pdf": Answer(scan, type="application/pdf")}))
    assert crawled.fates("extract")["/a.pdf"] == Reason.NEEDS_OCR
    crawled = follow("scans", "1 record; 1 PDF file is a scan without text: turn on OCR", "--ocr")
    assert crawled.holding("The pilot boards at the outer buoy.") == 1
    assert crawled.run.fates.filter(stage="extract", detail="1 page read by OCR").count() == 1
