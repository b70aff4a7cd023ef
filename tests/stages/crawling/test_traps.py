"""Endless sites end, and long ones do not."""

import calendar
import itertools
import re
import secrets
from datetime import date, timedelta
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from crawlmgr.engine.outcomes import Reason
from tests.support.crawling import crawl
from tests.support.web import NOUNS, Answer, html, page, pdf, prose, text

FACETS = {
    "colour": "red green blue black",
    "size": "small medium large",
    "brand": "acme zenith apex",
    "sort": "up down",
}


def framed(body, *links):
    anchors = " ".join(f'<a href="{link}">go</a>' for link in links)
    return Answer(f"<title>Harbour</title><body><main>{body}{prose('frame', 1)}</main><nav>{anchors}</nav>")


def months(asked):
    year, month = map(int, asked.path.strip("/").split("/")[1:3])
    first = date(year, month, 1)
    grid = calendar.HTMLCalendar().formatmonth(year, month)
    around = [first - timedelta(1), first + timedelta(31)]
    days = [f"/cal/{year}/{month}/{day}" for day in range(1, 29)]
    return framed(
        f"<h1>Events in {first:%B %Y}</h1>{grid}<p>Nothing is planned.</p>",
        *days,
        *(f"/cal/{d.year}/{d.month}" for d in around),
    )


def days(asked):
    if "?d=" not in asked.path:
        return Answer(status=404)
    day = date.fromisoformat(asked.path[-10:])
    return framed(
        f"<h1>{day:%A, %d %B %Y}</h1><p>Made in 0.0{day.day} seconds.</p>",
        f"?d={day + timedelta(1)}",
        f"?d={day - timedelta(1)}",
    )


def counter(asked):
    number = int(asked.path.rpartition("=")[2])
    return framed(
        f"<p>Page {number} of the results. You are visitor {secrets.randbelow(10**6)}.</p>", f"?page={number + 1}"
    )


def facets(asked):
    chosen = dict(parse_qsl(urlsplit(asked.path).query))
    links = [
        f"/shop?{urlencode(chosen | {name: value})}" for name, values in FACETS.items() for value in values.split()
    ]
    goods = [noun for noun in NOUNS if sum(map(ord, noun + asked.path)) % (len(chosen) + 1) == 0]
    items = "".join(f"<li>A sturdy {noun} for ${len(noun)}.50</li>" for noun in goods)
    return framed(f"<h1>Shop: {', '.join(chosen.values())}</h1><p>{len(goods)} results</p><ul>{items}</ul>", *links)


def sessions(asked):
    token = secrets.token_hex(12)
    return framed(
        prose(urlsplit(asked.path).path), *(f"/{name}?visit={token}" for name in ("about", "team", "news", "jobs"))
    )


TRAPS = {
    "months": ("/cal/2026/5", months),
    "days": ("/day?d=2026-05-01", days),
    "counter": ("/list?page=1", counter),
    "facets": ("/shop", facets),
    "sessions": ("/about", sessions),
    "growing path": ("/loop/", lambda asked: framed(f"<p>You are at {asked.path}</p>", "one/", "two/")),
    "growing query": ("/q?a=1", lambda asked: framed("", f"{asked.path}&a=1", f"{asked.path}&b=1")),
    "random paths": ("/r", lambda asked: framed("", f"/{secrets.token_hex(4)}", f"/{secrets.token_hex(4)}/")),
    "soft 404": ("/gone/", Answer("<title>Page not found</title><p>No such page.</p><a href='more/x/'>more</a>")),
}


@pytest.mark.parametrize("name", TRAPS)
@pytest.mark.one_database
def test_a_trap_ends_within_forty_fruitless_requests(state, serve, name):
    entrance, trap = TRAPS[name]
    routes = {"/": page("home", entrance, "/a"), "/a": page("a", "/b"), "/b": page("a real page")}
    web = serve(routes | {"/robots.txt": text(""), "/sitemap.xml": text(""), "*": trap})
    crawled = crawl(web, max_pages=400)
    new_pages = len(routes) + (4 if name == "sessions" else 1)
    assert len(web.page_paths) - new_pages <= 40
    assert Reason.TRAP in crawled.fates("fetch").values()
    assert crawled.holding("a real page") == 1


@pytest.mark.one_database
def test_a_trap_does_not_grow_from_run_to_run_or_across_slices(state, serve, settings):
    settings.COMMIT_PAGES, settings.SLICE_SECONDS = 5, 0.1
    web = serve({"/": page("home", "/day?d=2026-05-01"), "/robots.txt": text(""), "/sitemap.xml": text(""), "*": days})
    for _ in range(3):
        web.log.clear()
        crawl(web, max_pages=400)
        assert len(web.page_paths) <= 42


def bare_list(*links):
    return Answer("<title>Archive</title>" + "".join(f'<a href="{link}">read</a>' for link in links))


@pytest.mark.parametrize("all_linked_at_once", [False, True])
@pytest.mark.one_database
def test_a_long_archive_is_not_cut_off(state, serve, all_linked_at_once):
    routes = {f"/list?n={n}": bare_list(f"/entry?n={n}", f"/list?n={min(n + 1, 69)}") for n in range(70)}
    routes["/"] = page("home", *itertools.islice(routes, None if all_linked_at_once else 1))
    crawled = crawl(serve(routes | {f"/entry?n={n}": page(f"entry {n}") for n in range(70)}))
    assert crawled.holding("tells of entry") == 70


def test_a_trap_ends_beside_an_archive_that_goes_on(state, serve):
    routes = {f"/post/{n}": page(f"post {n}", f"/post/{min(n + 1, 59)}") for n in range(60)}
    routes |= {"/": page("home", "/post/0", "/day?d=2026-05-01"), "/robots.txt": text(""), "/sitemap.xml": text("")}
    web = serve(routes | {"*": days})
    assert crawl(web).holding("tells of post") == 60
    assert sum(path.startswith("/day") for path in web.paths) <= 41


@pytest.mark.parametrize(
    "data",
    [
        "<p>Price: ${0}.00</p>",
        "<p>Release 2.{0}.1</p>",
        "<table><tr><th>A</th><th>B</th><th>C</th></tr><tr><td>1{0}0</td><td>2{0}0</td><td>3{0}0</td></tr></table>",
    ],
)
@pytest.mark.one_database
def test_pages_that_differ_only_in_their_data_are_no_trap(state, serve, data):
    routes = {
        f"/item?id={n}": Answer(html("an item", f"/item?id={min(n + 1, 49)}", extra=data.format(n))) for n in range(50)
    }
    assert len(crawl(serve({"/": page("home", "/item?id=0")} | routes)).records) == 51


def meetings(paper):
    """Endless, each with a date and a link to its paper."""

    def answer(asked):
        number = int(re.search(r"\d+", asked.path)[0])
        day = f"{date(2022, 1, 1) + timedelta(number):%d %B %Y}"
        if asked.path.endswith(".pdf"):
            return (
                Answer(pdf(paper(number, day)), type="application/pdf")
                if number < 45 or paper is dated
                else Answer(status=404)
            )
        return framed(f"<p>Held on {day}</p>", f"/papers/{number}.pdf", f"/meeting?id={number + 1}")

    routes = {"/": page("home", *(f"/meeting?id={n}" for n in range(45)))}
    return routes | {"*": lambda asked: answer(asked) if re.search(r"\d", asked.path) else Answer(status=404)}


def dated(number, day):
    return f"Nothing was decided on {day}."


@pytest.mark.one_database
def test_dated_pages_go_on_for_as_long_as_their_documents_are_new(state, serve):
    web = serve(meetings(lambda n, day: f"The motion on the {NOUNS[n % 30]} and the {NOUNS[n // 30]} was carried."))
    assert crawl(web, max_pages=400).holding("The motion on") == 45 and len(web.page_paths) < 170


@pytest.mark.one_database
def test_documents_that_only_repeat_the_date_keep_no_trap_open(state, serve):
    crawl(web := serve(meetings(dated)), max_pages=400)
    assert len(web.page_paths) < 130


@pytest.mark.parametrize("names", [["v1", "v2", "v3", "latest"], ["en", "de", "fr", "pt-br"]])
@pytest.mark.one_database
def test_each_edition_of_a_manual_is_crawled(state, serve, names):
    routes = {"/": page("home", *(f"/{name}/c0" for name in names))}
    for name in names:
        routes |= {f"/{name}/c{n}": page(f"chapter {NOUNS[n]}", *(f"c{n}" for n in range(20))) for n in range(20)}
    assert set(crawl(serve(routes)).fates("fetch").values()) == {Reason.FETCHED}


@pytest.mark.one_database
def test_endless_versions_end_unless_the_site_says_otherwise(state, serve):
    def version(asked):
        number = re.fullmatch(r"/v(\d+)/a", asked.path)
        return framed("", f"/v{int(number[1]) + 1}/a") if number else Answer(status=404)

    web = serve({"/": page("home", "/v1/a"), "*": version})
    crawl(web, max_pages=60)
    assert len(web.page_paths) <= 42
    assert crawl(web, detect_traps=False).stage("fetch").reasons[Reason.PAGE_LIMIT] == 1
