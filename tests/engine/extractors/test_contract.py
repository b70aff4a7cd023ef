"""The contract that every extractor keeps."""

import subprocess
import sys

import pytest

from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.dom.markup import parse
from crawlmgr.engine.extractors import DEFAULT_EXTRACTOR, EXTRACTORS, extract, version

PROSE = "<p>The boats came in on the evening tide, and the catch was sold on the quay before dark, on day {}.</p>"
PAGE = (
    '<html lang="en-GB"><title>Boats</title><base href="/archive/"><link rel="canonical" href="boats">'
    '<meta name="author" content="Ana Reis"><meta name="description" content="A day at the quay">'
    '<meta property="article:published_time" content="2024-03-09T10:00:00Z"><article><h1>Boats</h1>'
    f'{"".join(map(PROSE.format, range(5)))}<h2>Prices</h2><p>They are all in <a href="list">the list</a> that the '
    'harbour master keeps in his office.</p><p><img src="quay.png" alt="Quay"></p>' + PROSE.format(6) + "</article>"
)

every_extractor = pytest.mark.parametrize("engine", EXTRACTORS)


def document(engine: str, html: str = PAGE, **options: bool):
    return extract(parse(html, "https://example.test/news/1"), ExtractionSettings(engine, **options))


@every_extractor
def test_a_page_becomes_markdown_with_metadata(engine):
    found = document(engine)
    assert "\n## Prices\n" in found.text
    assert "](" not in found.text
    assert (found.title, found.author, found.date) == ("Boats", "Ana Reis", "2024-03-09")
    assert (found.description, found.declared_language) == ("A day at the quay", "en-GB")
    assert found.canonical_url == "https://example.test/archive/boats"


@every_extractor
def test_links_and_images_are_resolved_against_the_base(engine):
    text = document(engine, keep_links=True, keep_images=True).text
    assert "[the list](https://example.test/archive/list)" in text
    assert "![Quay](https://example.test/archive/quay.png)" in text


@every_extractor
def test_an_empty_page_gives_an_empty_text(engine):
    assert document(engine, "").text == ""


def test_each_extractor_has_a_version_of_its_own():
    assert len({version(engine) for engine in EXTRACTORS}) == len(EXTRACTORS)
    assert DEFAULT_EXTRACTOR in EXTRACTORS


def test_asking_for_versions_does_not_import_trafilatura():
    program = (
        "import sys; from crawlmgr.engine.extractors import EXTRACTORS, version;"
        "[version(engine) for engine in EXTRACTORS]; print('trafilatura' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"
