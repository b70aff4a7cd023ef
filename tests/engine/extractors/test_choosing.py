"""What the native engine keeps of whole pages."""

import json

import pytest

from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.dom.markup import parse
from crawlmgr.engine.extractors import extract
from crawlmgr.engine.extractors.native.choosing.choice import MOST_BLOCKS

STORY = [
    "The harbour board met on Tuesday, and agreed to dredge the northern channel before the herring season begins.",
    "Work will start in March. Until then, boats that draw over two metres must wait for the tide, the board said.",
    "Fishermen have asked for the dredging since the storms of last winter, which moved a sandbank across it.",
    "The cost is to be shared between the town and the ferry company, although neither would name the sum.",
    "A second meeting, which is open to the public, will decide what is to be done with the sand that is taken out.",
]
CHINESE = [
    "港务委员会于周二召开会议，同意在鲱鱼季节开始之前疏浚北部航道，以便渔船安全进出。",
    "工程将于三月开始。在此之前，吃水超过两米的船只必须等待涨潮才能进入港口。",
    "自去年冬天的风暴把沙洲推到港口以来，渔民们一直要求疏浚，但经费迟迟没有着落。",
]
DECLARED = '<meta property="og:type" content="article"><meta name="description" content="News from the coast">'
MENU = "".join(f'<li><a href="/{name}">Section {name}</a></li>' for name in "abcdef")


def text_of(html: str, **options: bool) -> str:
    return extract(parse(html, "https://example.test/page"), ExtractionSettings("native", **options)).text


def paragraphs(texts: list[str]) -> str:
    return "".join(f"<p>{text}</p>" for text in texts)


def site(content: str, below: str = "") -> str:
    return (
        f'<title>Dredging</title>{DECLARED}<header><img src="/logo.png"><nav><ul>{MENU}</ul></nav></header>'
        f'<main><article><h1>Dredging</h1>{content}</article>{below}</main><div class="sidebar"><ul>{MENU}</ul></div>'
        '<div class="cookie-banner"><p>We use cookies to improve your visit.</p><button>Accept</button></div>'
        "<footer><p>All rights reserved.</p></footer>"
    )


@pytest.mark.parametrize("story", [STORY, CHINESE], ids=["English", "Chinese"])
def test_an_article_is_kept_without_its_site(story):
    assert text_of(site(paragraphs(story))).removeprefix("# Dredging\n\n") == "\n\n".join(story)


def test_comments_under_an_article_are_dropped():
    remark = "I have fished here for {} years, and I do not believe that the board will finish this work in time. " * 3
    comments = "".join(f'<div class="comment"><p>{remark.format(n, n, n)}</p></div>' for n in range(12))
    text = text_of(site(paragraphs(STORY), f'<div id="comments">{comments}</div>'))
    assert STORY[-1] in text
    assert "I have fished" not in text


def test_a_teaser_amid_prose_is_dropped():
    teaser = '<p>Also: <a href="/gulls">Ten things that you never knew about herring gulls</a></p>'
    text = text_of(site(paragraphs(STORY[:3]) + teaser + paragraphs(STORY[3:])))
    assert "\n\n".join(STORY) in text


def test_every_post_of_a_thread_is_kept():
    posts = "".join(
        f'<div class="post"><a class="username" href="/u">sailor</a><div class="message-body">{text}</div></div>'
        for text in STORY
    )
    text = text_of(f'<nav>{MENU}</nav><h1>Dredging?</h1><div class="thread">{posts}</div>')
    assert [post for post in STORY if post not in text] == []


def test_text_repeated_for_another_screen_size_is_kept_once():
    text = text_of(site(f'<div class="wide">{paragraphs(STORY)}</div><div class="narrow">{paragraphs(STORY)}</div>'))
    assert [text.count(line) for line in STORY] == [1] * len(STORY)


def test_a_manual_is_kept_whole():
    entry = "<h2>tide{0}</h2><p>{1}</p><pre>tide{0}()</pre><p>New.</p><p><a href='/m'>moon{0}</a></p>"
    entries = "".join(entry.format(number, STORY[0]) for number in range(30))
    text = text_of(f'<div>Docs</div><div class="document"><h1>Tides</h1>{entries}</div><div><ul>{MENU}</ul></div>')
    written = "## tide{0}\n\n{1}\n\n```\ntide{0}()\n```\n\nNew.\n\nmoon{0}"
    assert text == "\n\n".join(["# Tides", *(written.format(number, STORY[0]) for number in range(30))])


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<p>Closed today.</p>", "Closed today."),
        (f"<nav>{MENU}</nav><p>Closed today.</p><footer>Us</footer>", "Closed today."),
        ('<ul><li><a href="/a">Boats</a><li><a href="/b">Nets</a></ul>', "- Boats\n- Nets"),
        ('<h1>Index</h1><nav><a href="/a">Boats</a> <a href="/b">Nets</a></nav>', "# Index\n\nBoats Nets"),
        (f"<nav><a href='/'>Home</a><main><p>{STORY[0]}</p></main>", STORY[0]),
        ("<script>start()</script>", ""),
        ("<frameset><frame src=a></frameset>", ""),
    ],
    ids=["one line", "one line in a site", "links", "only a menu", "unclosed menu", "no text", "no body"],
)
def test_a_slight_page_gives_what_it_has(html, expected):
    assert text_of(html) == expected


def test_text_in_a_layout_table_is_kept():
    text = text_of(f"<table><tr><td><a href='/'>Home</a><td>{paragraphs(STORY)}</table>")
    assert "\n\n".join(STORY) in text


def test_a_page_built_in_the_browser_gives_its_declared_body():
    declared = json.dumps({"@type": "NewsArticle", "articleBody": "\n".join(STORY)})
    assert text_of(f'<script type="application/ld+json">{declared}</script><p>Loading</p>') == "\n\n".join(STORY)


def test_images_follow_the_text_around_them_and_change_no_choice():
    html = site(paragraphs(STORY[:2]) + '<figure><img src="/bank.png" alt="Sand"></figure>' + paragraphs(STORY[2:]))
    image = "![Sand](https://example.test/bank.png)\n\n"
    assert text_of(html, keep_images=True) == text_of(html).replace(STORY[2], image + STORY[2])


@pytest.mark.parametrize(
    "opening", ["<div>", "<span>", "<b><i>", "<blockquote>", "<ul><li>", "<table><tr><td>", "<code>", "<pre>", "<math>"]
)
def test_depth_is_no_obstacle(opening):
    text = text_of(opening * (4800 // opening.count("<")) + "At the bottom.")
    assert "At the bottom." in text
    assert len(text) < 100


def test_a_page_too_long_for_the_model_keeps_all_but_its_furniture():
    lines = [f"Entry {number}" for number in range(MOST_BLOCKS + 1)]
    assert text_of(f'<div class="sidebar">Elsewhere</div>{paragraphs(lines)}') == "\n\n".join(lines)
