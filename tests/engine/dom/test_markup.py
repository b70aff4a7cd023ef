import pytest

from crawlmgr.engine.dom.markup import parse
from crawlmgr.engine.outcomes import PageError, Reason


@pytest.mark.parametrize("html", ["<ul>" * 6000 + "</ul>" * 6000, "<DIV>" * 6000, "<div></x>" * 6000])
def test_deep_nesting_is_refused(html):
    with pytest.raises(PageError) as refusal:
        parse(html, "https://example.com/")
    assert refusal.value.reason is Reason.TOO_NESTED


@pytest.mark.parametrize("piece", ["<p>line<br>", "<div><b>line</b></div>"])
def test_a_long_flat_page_is_read(piece):
    assert parse(piece * 20_000, "https://example.com/").tree.body.text() == "line" * 20_000


@pytest.mark.parametrize("case", [str.lower, str.upper, str.title])
def test_tags_are_found_in_any_case(case):
    markup = parse(case("<a href=x></a><map><area href=y></map><iframe></iframe><a href=z>"), "https://example.com/")
    assert [node.tag for node in markup.tagged("a", "area", "svg")] == ["a", "area", "a"]
    assert (len(markup.rare("iframe")), markup.rare("frame"), markup.tagged("svg")) == (1, [], [])
