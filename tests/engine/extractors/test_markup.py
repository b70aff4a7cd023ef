"""What today's markup says, the text says."""

import pytest

from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.extraction import extract_page
from crawlmgr.engine.replies import Reply
from tests.support.web import prose


def record(body, head="<title>Tides</title>", after="", heading="<h1>Tides</h1>"):
    html = (
        f"<html><head>{head}</head><body><main><article>{heading}{prose(1)}{body}{prose(2, 1)}</article></main>{after}"
    )
    return extract_page(
        Reply("https://a.example/a", 200, [("Content-Type", "text/html")], html.encode()), "", ExtractionSettings()
    )[0]


def masked(text):
    return f'<a data-cfemail="5a{bytes(byte ^ 0x5A for byte in text.encode()).hex()}">[email protected]</a>'


ONE, TWO = "Unpack the archive under the opt folder.", "Run the signed installer and restart."
TABBED = f"**Linux**\n\n{ONE}\n\n**Windows**\n\n{TWO}"
TABLE = "| Name | Use |\n| --- | --- |\n| keel | balance |"
LINES = "```\ncd logs\n  rotate\n```"

SAYS = {
    "tabs by order": (
        '<div><ul role="tablist"><li role="tab">Linux</li><li role="tab">Windows</li></ul>'
        f'<div><div role="tabpanel"><p>{ONE}</p></div><div role="tabpanel" hidden><p>{TWO}</p></div></div></div>',
        TABBED,
    ),
    "tabs by reference": (
        '<div><a data-toggle="tab" href="#w">Windows</a><a data-toggle="tab" href="#l">Linux</a></div>'
        f'<div><div id="l"><p>{ONE}</p></div><div id="w" style="display:none"><p>{TWO}</p></div></div>',
        TABBED,
    ),
    "tabs by labels": (
        '<div><input type="radio" id="a"><div class="tabbed-labels"><label for="a">Linux</label><label for="b">Windows'
        f"</label></div><div><div><p>{ONE}</p></div><div><p>{TWO}</p></div></div></div>",
        TABBED,
    ),
    "lines": ("<pre><code><span data-line>cd logs</span><span data-line>  rotate</span></code></pre>", LINES),
    "a pop-up": ('<pre>cd <span role="tooltip">a folder</span>logs\n  rotate</pre>', LINES),
    "unselectable numbers": ('<pre><span style="user-select:none">1</span>cd logs\n  rotate</pre>', LINES),
    "a gutter": (
        '<figure class="highlight sh"><table><tr><td><pre>1\n2</pre></td><td>'
        "<pre>cd logs\n  rotate</pre></td></tr></table></figure>",
        "\n\n```sh\ncd logs\n  rotate\n```",
    ),
    "lines in boxes": (
        '<div class="fragment"><div class="line">cd logs</div>\n<div class="line">  rotate</div>'
        '<div class="ttc">A tip</div></div>',
        LINES,
    ),
    "a listing in a table": (
        "<table><tr><th>Code</th><th>Use</th></tr><tr><td><pre>cd logs\n  rotate</pre><td>Daily</table>",
        LINES,
    ),
    "a language's label": ('<p>Run it:</p><div><span>sh</span><pre class="language-sh">ls</pre></div>', "it:\n\n```sh"),
    "a reference's controls": (
        '<h2>park <button>Copy item path</button></h2><a href="../src/a.html">Source</a>'
        f"<details><summary><span>Expand description</span></summary><p>{ONE}</p></details>",
        f"## park\n\n{ONE}",
    ),
    "mermaid": ('<div class="mermaid">\ngraph TD\n  a --&gt; b\n</div>', "```mermaid\ngraph TD\n  a --> b\n```"),
    "boxes in a row": ('<div class="flex"><span>berth</span><span>string</span></div>', "berth string"),
    "a badge": (
        '<p>It takes a <b>name</b> or <span>berth</span><span class="badge">required</span>.</p>',
        "berth required",
    ),
    "a dotted name": ("<p>Call <span>os.</span><span>Path</span> first.</p>", "os.Path"),
    "icons": (
        '<table><tr><th>Plan<th>Log<th>Mail<th>Chat<tr><td>Basic<td><svg></svg><span class="sr-only">Included</span>'
        '<td><img alt="No" src="a.png"><td><i class="fa fa-check"></i></table>',
        "| Basic | Included | No | ✓ |",
    ),
    "an ARIA table": (
        '<div role="table"><div role="row"><span role="columnheader">Name</span>'
        '<span role="columnheader">Use</span></div>'
        '<div role="row"><span role="cell">keel</span><span role="cell">balance</span></div></div>',
        TABLE,
    ),
    "a grid": (
        '<div class="summary-table"><div class="table-header">Name</div><div class="table-header">Use</div>'
        "<div>keel</div><div><div>balance</div></div></div>",
        TABLE,
    ),
    "struck": ("<p>The fare for the crossing is now <s>$40</s>$25 for each adult.</p>", "now ~~$40~~ $25 for"),
    "struck by style": (
        '<p>It opens on <span style="text-decoration: line-through">Friday</span> Saturday.</p>',
        "~~Friday~~",
    ),
    "a footnote": (
        '<p>The houses that were lost came to 48<sup><a href="#fn1">1</a></sup> in all.</p>'
        '<div class="footnotes"><ol><li id="fn1">By the clerk. <a href="#ref1">↩</a></li></ol></div>',
        "came to 48[^1] in all.\n\n[^1]: By the clerk.\n",
    ),
    "scripts": (
        "<p>On the 2<sup>nd</sup> day, CO<sub>2</sub> was 10<sup>6</sup>, "
        "x<sub>max</sub> was 2<sup>n+1</sup>, for $9<sup>50</sup>.</p>",
        "2nd day, CO₂ was 10^6, x_{max} was 2^(n+1), for $9.50.",
    ),
    "tasks": (
        '<ul><li><input type="checkbox" disabled checked> Export to text<li>'
        '<input type="checkbox" disabled> Offline mode</ul>',
        "- [x] Export to text\n- [ ] Offline mode",
    ),
    "a formula": (
        r'<p>The bound <img class="latex" src="/a.png" alt="n^2 \le 4^n"> holds for all.</p>',
        r"bound $n^2 \le 4^n$ holds",
    ),
    "soft hyphens": (
        "<p>Die Hafen&shy;meisterei ver&shy;gibt die Plätze jeden Morgen neu.</p>",
        "Hafenmeisterei vergibt",
    ),
    "a masked version": (f"<pre>npm install {masked('kite@4.2.1')}</pre>", "npm install kite@4.2.1"),
    "a shadow root": (
        '<x-note><template shadowrootmode="open">'
        '<p>The gate <slot>is shut</slot> at <slot name="t">noon</slot> daily.</p>'
        "</template>opens</x-note>",
        "The gate opens at noon daily.",
    ),
    "streamed": (
        '<p>Before it.</p><!--$?--><template id="B:0"></template><p>Loading…</p><!--/$--><p>After it.</p>'
        f'<div hidden id="S:0"><p>{ONE}</p></div>',
        f"Before it.\n\n{ONE}\n\nAfter it.",
    ),
    "an accordion": (f"<button>May I bring a dog?</button><div hidden><p>{TWO}</p></div>", TWO),
    "steps": (
        "<ol><li><p>Create it:</p><pre>kite init</pre><p>Then look.</p><li><pre>kite build</pre><li>"
        "<p>Ship it.</p></ol>",
        "1. Create it:\n\n```\nkite init\n```\n\nThen look.\n\n2.\n\n```\nkite build\n```\n\n3. Ship it.",
    ),
    "a book's sidebar": (f'<div class="sidebar"><p><b>Going further</b></p><p>{ONE}</p></div>', ONE),
}


@pytest.mark.parametrize("name", SAYS)
def test_the_text_says(name):
    assert SAYS[name][1] in record(SAYS[name][0]).text


def test_a_heading_that_names_the_site_gives_way_to_the_page_s_own():
    made = record("", "<title>Tides - The Quay Book</title>", heading="<h1>The Quay Book</h1><h2>Tides</h2>")
    assert made.title == "Tides" and made.text.startswith("## Tides")


def test_a_hidden_notice_is_left_out():
    assert "went wrong" not in record('<div style="display:none"><p>Something went wrong while sending.</p></div>').text


def test_each_heading_s_anchor_is_kept_by_its_line():
    body = f'<h2 id="a">One</h2>{prose(3)}<section id="b"><h2>Two</h2><pre>x\ny</pre></section>'
    body += '<a name="c"></a><h2>Three</h2>'
    made = record(body)
    anchors = (line.split() for line in made.metadata["anchors"].splitlines())
    assert {name: made.text.split("\n")[int(line) - 1] for line, name in anchors} == {
        "a": "## One",
        "b": "## Two",
        "c": "## Three",
    }


@pytest.mark.parametrize(
    "head",
    [
        '<title>Tides | Quay Docs</title><meta property="og:title" content="Quay">'
        '<meta property="og:site_name" content="Quay">',
        '<title>Tides – Quay</title><meta property="og:title" content="All that a sailor needs">',
        '<title>Quay :: Tides</title><meta property="og:site_name" content="Quay">',
        "<title>Tides - Quay</title>"
        '<script type="application/ld+json">{"@type":"Article","headline":"rise of the sea"}</script>',
    ],
)
def test_the_title_is_the_page_s_own(head):
    assert record("", head).title == "Tides"


@pytest.mark.parametrize(
    "said", ["Last updated on <b>Mar 5, 2026</b>", "Zuletzt aktualisiert: 05.03.2026", "最終更新 2026年3月5日"]
)
def test_a_visible_date_of_the_last_update(said):
    assert record("", after=f"<footer>{said}</footer>").metadata["date"] == "2026-03-05"


def test_a_known_licence_counts_in_the_footer_only():
    link = '<a href="https://creativecommons.org/licenses/by/4.0/">CC BY</a>'
    assert record("", after=f"<footer>{link}</footer>").metadata["license"].endswith("/by/4.0/")
    assert record(f"<figure><figcaption>{link}</figcaption></figure>").metadata["license"] == ""


@pytest.mark.parametrize(("kind", "stay"), [("NewsArticle", False), ("LiveBlogPosting", True)])
def test_dated_posts_under_an_article_are_comments_whatever_their_name(kind, stay):
    head = (
        f'<meta property="og:type" content="article"><script type="application/ld+json">{{"@type": "{kind}"}}</script>'
    )
    posts = "".join(f"<div class='glos'><div>ala, 2024-03-0{n} 09:1{n}</div>{prose(n, 1)}</div>" for n in range(3, 9))
    text = record(f"<div>{posts}</div>", head).text
    assert prose(1)[3:90] in text and (prose(5, 1)[3:90] in text) == stay
