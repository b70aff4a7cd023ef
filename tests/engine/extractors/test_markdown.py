"""The Markdown writer, on whole fragments with no choosing."""

import html
from typing import Any

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.dom.markup import parse
from crawlmgr.engine.extractors.native import to_markdown


def markdown(fragment: str, selector: str = "body", **options: Any) -> str:
    markup = parse(fragment, "https://example.test/guide/page")
    return to_markdown(markup.tree.css(selector), markup, ExtractionSettings(**options))


def cases(table: dict[str, tuple[str, str]]) -> Any:
    return pytest.mark.parametrize(("fragment", "expected"), table.values(), ids=table)


@cases(
    {
        "levels": ("<h1>Boats</h1><h3>Red <em>sails</em></h3>", "# Boats\n\n### Red *sails*"),
        "permalink sign": ('<h2>Knots<a href="#knots">¶</a></h2>', "## Knots"),
        "permalink class": ('<h2>Knots<a class="headerlink" href="#k">link</a></h2>', "## Knots"),
        "boxes and breaks inside": ("<h2><div>Tide</div><div>and<br>time</div></h2>", "## Tide and time"),
        "bold throughout": ("<h2><b>Knots</b></h2>", "## Knots"),
        "accordion button": ("<h3><button>Why tar?</button></h3>", "### Why tar?"),
        "never closed": (f"<h2>Knots<p>{'rope ' * 80}", f"Knots\n\n{'rope ' * 79}rope"),
    }
)
def test_headings(fragment, expected):
    assert markdown(fragment) == expected


@cases(
    {
        "white space": ("<p>  one\n two&nbsp;three </p><p></p><p>four</p>", "one two three\n\nfour"),
        "breaks": ("one<br>two<br> <br>three", "one\ntwo\n\nthree"),
        "emphasis": ("<p>a<b> bold </b>and <i>slanted <b>word</b></i>.</p>", "a **bold** and *slanted **word***."),
        "emphasis inside a word": ("<p><b>H</b>arbour</p>", "Harbour"),
        "touching emphases": ("<p><b>one</b><b> two</b></p>", "**one two**"),
        "inline code": ("<p>Call <code>a_b(*c)</code> or <code>`d`</code>.</p>", "Call `a_b(*c)` or `` `d` ``."),
        "touching labels": ("<div><span>Colour</span><span>Red</span></div>", "Colour Red"),
        "a word in pieces": ("<p><span>Har</span><span>bour</span></p>", "Harbour"),
        "no spaces added to Japanese": ("<p><span>港の</span><span>3つの橋</span></p>", "港の3つの橋"),
        "exponent": ("<p>10<sup>6</sup> on the 1<sup>st</sup></p>", "10^6 on the 1st"),
        "unseen text": ('<p>a<span hidden>b</span><span class="sr-only">c</span><script>d</script><!-- e --></p>', "a"),
        "custom element in a sentence": ("<p>Sailed <x-time>today</x-time> at dawn</p>", "Sailed today at dawn"),
    }
)
def test_paragraphs(fragment, expected):
    assert markdown(fragment) == expected


@cases(
    {
        "nested": ("<ul><li>a<ol><li>b<li>c</ol><li>d</ul>", "- a\n  1. b\n  2. c\n- d"),
        "numbering": ('<ol start="9"><li>a<li>b<li value="20">c</ol>', "9. a\n10. b\n20. c"),
        "paragraphs in an item": ("<ol><li><p>a</p><p>b</p><li>c</ol>", "1. a\n\n   b\n2. c"),
        "two lists": ("<ul><li>a</ul><p>b</p><ul><li>c</ul>", "- a\n\nb\n\n- c"),
        "code stays at the margin": ("<ol><li>a<pre> b</pre><li>c</ol>", "1. a\n\n```\n b\n```\n\n2. c"),
        "quotes": ("<blockquote><p>a</p><blockquote>b<br>c</blockquote></blockquote>", "> a\n>\n> > b\n> > c"),
        "list in a quote": ("<blockquote><ul><li>a<li>b</ul></blockquote>", "> - a\n> - b"),
        "definitions": (
            "<dl><dt>Keel<dd>The spine<dt>Bow<dd><p>The front</dl>",
            "Keel\n: The spine\n\nBow\n: The front",
        ),
    }
)
def test_lists_and_quotes(fragment, expected):
    assert markdown(fragment) == expected


@cases(
    {
        "indentation": ("<pre>\n  if a:\n\tb  # *c*\n\n  d &lt; e\n</pre>", "```\n  if a:\n\tb  # *c*\n\n  d < e\n```"),
        "language on the code": ('<pre><code class="language-c++">a</code></pre>', "```c++\na\n```"),
        "language on a wrapper": ('<div class="highlight-sql"><div><pre>a</pre></div></div>', "```sql\na\n```"),
        "backticks inside": ("<pre>```\na\n```</pre>", "````\n```\na\n```\n````"),
        "lines as breaks": ("<pre>a<br>  b</pre>", "```\na\n  b\n```"),
        "lines as boxes": ("<pre><div>a</div><div>  b</div></pre>", "```\na\n  b\n```"),
        "lines as spans": ('<pre><span class="line">a</span>\n<span class="line"> b</span></pre>', "```\na\n b\n```"),
        "line numbers": (
            '<pre><span class="lineno">1</span>a\n<span class="lineno">2</span> b</pre>',
            "```\na\n b\n```",
        ),
        "gutter": ('<table><tr><td class="linenos"><pre>1\n2</pre><td><pre>a\n b</pre></table>', "```\na\n b\n```"),
        "copy buttons": ("<div><button>Copy</button><pre><button>Take</button>a</pre></div>", "```\na\n```"),
        "code without pre": ("<div><code>if a:\n  b\nc</code></div>", "```\nif a:\n  b\nc\n```"),
    }
)
def test_listings(fragment, expected):
    assert markdown(fragment) == expected


@cases(
    {
        "caption and pipes": (
            "<caption>Ropes</caption><tr><th>a<th>b<tr><td>c|d<td><code>e</code>",
            "Ropes\n\n| a | b |\n| --- | --- |\n| c\\|d | `e` |",
        ),
        "empty cell": ("<tr><td><td>a<tr><td>b<td>c", "|  | a |\n| --- | --- |\n| b | c |"),
        "spans": (
            "<tr><th colspan=2>a<th>b<tr><td rowspan=2>c<td>d<td>e<tr><td>f<td>g",
            "| a |  | b |\n| --- | --- | --- |\n| c | d | e |\n|  | f | g |",
        ),
        "blocks in a cell": (
            "<tr><th>a<th>b<tr><td><p>c</p><p>d<br>e</p><td><ul><li>f<li>g</ul>",
            "| a | b |\n| --- | --- |\n| c d e | f g |",
        ),
        "a listing in a cell": (
            "<tr><th>a<th>b<tr><td>c<td><pre>d\n  e</pre><tr><td>f<td>g<tr><td>h<td>i",
            "| a | b |\n| --- | --- |\n| c | (listing 1) |\n| f | g |\n| h | i |\n\nListing 1:\n\n```\nd\n  e\n```",
        ),
        "absurd spans": (
            "<tr><td colspan=99999999 rowspan=99999999>a<td>b<tr><td>c<td colspan=x>d",
            "| a | b |\n| --- | --- |\n| c | d |",
        ),
        "layout by one row": ("<tr><td>a<td><p>b</p><p>c</p>", "a\n\nb\n\nc"),
        "layout around data": (
            "<tr><td>a<td>b<tr><td>c<td><table><tr><td>d<td>e<tr><td>f<td>g</table>",
            "a\n\nb\n\nc\n\n| d | e |\n| --- | --- |\n| f | g |",
        ),
    }
)
def test_tables(fragment, expected):
    assert markdown(f"<table>{fragment}</table>") == expected


@cases(
    {
        "KaTeX": (
            '<p>So <span class="katex"><math><mi>x</mi><annotation encoding="application/x-tex">x_1 * y_</annotation>'
            '</math><span class="katex-html">x1</span></span>.</p>',
            "So $x_1 * y_$.",
        ),
        "MathJax": ('<p><script type="math/tex; mode=display">a^2</script></p>', "$$a^2$$"),
        "MathML": ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", r"$\frac{1}{x^{2}}$"),
    }
)
def test_maths(fragment, expected):
    assert markdown(fragment) == expected


@pytest.mark.parametrize(
    "text",
    ["snake_case and a_b_c", "2 * 3 * 4", "char *a, char *b", "a < b > c & d", "#1 [x] (y)", r"C:\new", "-5 | 1.5"],
)
def test_harmless_punctuation_is_not_escaped(text):
    assert markdown(f"<p>{html.escape(text)}</p>") == text


PUNCTUATION = [*"*_`#>-+=[]()<&\\|~!:.", " ", " ", "a", "b", "1", "amp;", "```", "<b>", "1. "]


@given(st.lists(st.lists(st.sampled_from(PUNCTUATION), max_size=10).map("".join), min_size=1, max_size=2))
@example(["[", "*]:*"])
@example(["\\", "*"])
def test_crawled_text_never_becomes_structure(lines):
    written = markdown(f"<p>{'<br>'.join(map(html.escape, lines))}</p>")
    body = LexborHTMLParser(MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(written)).body
    assert {node.tag for node in body.css("*")} <= {"body", "p"}
    # TeX's \( and \[ are written as they are, so a renderer drops their backslashes.
    assert body.text().replace("\\", "").split() == " ".join(lines).replace("\\", "").split()


LINKED = (
    '<p>See <a href="../a (1)">the <b>map</b></a> <img src="m.png" alt="A map"><a href="javascript:go()">now</a></p>'
)


def test_link_targets_and_images_are_left_out_unless_asked_for():
    assert markdown(LINKED) == "See the **map** now"


def test_links_are_resolved_against_the_page():
    assert markdown(LINKED, keep_links=True) == "See [the **map**](https://example.test/a%20%281%29) now"


def test_images_are_resolved_against_the_base():
    written = markdown(f'<base href="/img/">{LINKED}', keep_images=True)
    assert written == "See the **map** ![A map](https://example.test/img/m.png)now"


def test_a_link_around_blocks_is_a_link_in_each():
    written = markdown('<a href="/b"><h2>Boats</h2><p>All</p></a>', keep_links=True)
    assert written == "## [Boats](https://example.test/b)\n\n[All](https://example.test/b)"


def test_only_the_given_nodes_are_written():
    assert markdown('<p class="x">a</p><p>b</p><ul class="x"><li>c</ul><p>d</p>', ".x") == "a\n\n- c"
