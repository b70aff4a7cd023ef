import json

import pytest

from crawlmgr.engine.documents import Document, ExtractionSettings
from crawlmgr.engine.dom.markup import parse
from crawlmgr.engine.extractors import extract


def document(head: str, body: str = "<p>Boats came in.</p>") -> Document:
    return extract(parse(f"{head}<body>{body}", "https://example.test/news/boats"), ExtractionSettings("native"))


def jsonld(value: object) -> str:
    return f'<script type="application/ld+json">{json.dumps(value)}</script>'


def test_json_ld_describes_the_article_and_not_the_site():
    article = {
        "@type": ["https://schema.org/NewsArticle"],
        "headline": "Nets &amp; boats",
        "author": [{"name": "Ana Reis"}, "Bo Lind"],
        "datePublished": "2024-03-09T23:00:00-05:00",
    }
    found = document(jsonld({"@graph": [{"@type": "WebSite", "author": "The Gazette"}, article]}))
    assert (found.title, found.author, found.date) == ("Nets & boats", "Ana Reis; Bo Lind", "2024-03-09")


@pytest.mark.parametrize(
    "script",
    [
        '<script type="application/ld+json">{"a": </script>',
        f'<script type="application/ld+json">{"[" * 100_000}</script>',
        jsonld([1, None, {"@type": {"a": 1}}, {"@type": "Article", "author": [[]], "headline": 3}]),
    ],
    ids=["cut off", "too deep", "wrong types"],
)
def test_broken_json_ld_is_passed_over(script):
    found = document(f'{script}<title>Boats</title><meta name="author" content="Ana">')
    assert (found.title, found.author) == ("Boats", "Ana")


def test_json_ld_cannot_bring_in_characters_that_no_store_accepts():
    assert document(jsonld({"@type": "Article", "headline": "a\0b\ud800"})).title == "ab"


@pytest.mark.parametrize(
    ("declared", "day"),
    [("2024/3/9", "2024-03-09"), ("March 9th, 2024", "2024-03-09"), ("9 Mar 2024", "2024-03-09"), ("2024-13-40", "")],
)
def test_dates_become_iso_days(declared, day):
    assert document(f'<meta name="date" content="{declared}">').date == day


@pytest.mark.parametrize(
    ("head", "title"),
    [("<title>Boats | The Gazette</title>", "Boats"), ("<title>Boats of old</title>", "Boats of old"), ("", "Boats")],
)
def test_the_title_loses_the_name_of_the_site(head, title):
    assert document(head, "<h1>Boats</h1><p>They came in.</p>").title == title
