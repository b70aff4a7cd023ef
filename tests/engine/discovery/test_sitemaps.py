import gzip
import random
from datetime import UTC, datetime

import pytest

from crawlmgr.engine.discovery import sitemaps
from crawlmgr.engine.discovery.sitemaps import MAX_LISTED_URLS, Listed, Listing, looks_like_listing, parse_listing
from crawlmgr.engine.outcomes import PageError, Reason

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
NAMESPACE = "http://www.sitemaps.org/schemas/sitemap/0.9"
URLS = ["https://example.com/café", "https://example.com/b"]
WARNING = "<br />\n<b>Warning</b>:  Undefined index in <b>/srv/map.php</b> on line <b>3</b><br />\n"


def urlset(*locs):
    return f'<urlset xmlns="{NAMESPACE}">{"".join(f"<url><loc>{loc}</loc></url>" for loc in locs)}</urlset>'


def urls(body, content_type=""):
    return [page.url for page in parse_listing(body if isinstance(body, bytes) else body.encode(), content_type).pages]


def failure(body):
    with pytest.raises(PageError) as caught:
        parse_listing(body)
    return caught.value.reason


SITEMAP = DECLARATION + urlset(*URLS)
PREFIXED = urlset(*URLS).replace("<", "<s:").replace("<s:/", "</s:")
SPELLINGS = {
    "plain": SITEMAP.encode(),
    "gzip": gzip.compress(SITEMAP.encode()),
    "gzip twice": gzip.compress(gzip.compress(SITEMAP.encode())),
    "bom and white space": f"\ufeff\n\n  {SITEMAP}".encode(),
    "utf-16": SITEMAP.encode("utf-16"),
    "utf-16 without bom": SITEMAP.encode("utf-16be"),
    "latin-1": SITEMAP.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
    "latin-1 declared as utf-8": SITEMAP.encode("latin-1"),
    "php warning": (WARNING + SITEMAP).encode(),
    "stylesheet and comment": f'<?xml-stylesheet href="a.xsl"?><!-- <html> -->{urlset(*URLS)}'.encode(),
    "prefix": PREFIXED.replace("xmlns", "xmlns:s").encode(),
    "undeclared prefix": PREFIXED.encode(),
    "capitals": SITEMAP.replace("url", "URL").replace("loc>", "Loc>").encode(),
    "padding and cdata": urlset(f"\n  {URLS[0]}\n", f" <![CDATA[{URLS[1]}]]> ").encode(),
    "character reference": SITEMAP.replace("é", "&#xE9;").encode(),
    "control character": SITEMAP.replace("</url>", "\x0b\0</url>").encode(),
    "unclosed entries": SITEMAP.replace("</url>", "").encode(),
    "two files joined": (DECLARATION + urlset(URLS[0]) + DECLARATION + urlset(URLS[1])).encode(),
    "cut inside a url": urlset(*URLS, "https://example.com/whole").encode()[:-24],
    "cut gzip": gzip.compress(SITEMAP.encode())[:-6],
}


@pytest.mark.parametrize("body", SPELLINGS.values(), ids=SPELLINGS)
def test_a_sitemap_is_recognised_and_read_in_every_spelling(body):
    assert looks_like_listing(body)
    assert urls(body) == URLS


def test_utf8_is_read_as_such_under_a_wrong_header():
    assert urls(SITEMAP, "text/xml; charset=iso-8859-1") == URLS


def test_ampersands_may_be_bare_or_escaped():
    assert urls(urlset("/a?x=1&copy=2&amp;y=3", "<![CDATA[/b?x=1&y=2]]>")) == ["/a?x=1&copy=2&y=3", "/b?x=1&y=2"]


def test_images_videos_and_translations_are_not_the_page():
    extras = '<i:image><i:loc>/i.png</i:loc></i:image><i:loc>/j.png</i:loc><x:link rel="alternate" href="/de"/>'
    assert urls(f'<urlset xmlns:i="urn:i"><url>{extras}<loc>/a</loc></url><url>{extras}</url></urlset>') == ["/a"]


def test_an_index_lists_other_listings():
    body = b"<sitemapindex><sitemap><loc>/1.xml</loc><lastmod>2024</lastmod></sitemap></sitemapindex>"
    assert parse_listing(body) == Listing([], ["/1.xml"])


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2024-03", datetime(2024, 3, 1, tzinfo=UTC)),
        ("2024-03-05", datetime(2024, 3, 5, tzinfo=UTC)),
        ("2024-03-05T10:00:00.000+01:00", datetime(2024, 3, 5, 9, tzinfo=UTC)),
        ("2024-03-05 10:00:00 UTC", datetime(2024, 3, 5, 10, tzinfo=UTC)),
        ("Tue, 05 Mar 2024 10:00:00 EST", datetime(2024, 3, 5, 15, tzinfo=UTC)),
        ("0001-01-01T00:00:00+01:00", None),
        ("0000-00-00", None),
        ("yesterday", None),
    ],
)
def test_dates_come_in_utc_and_a_bad_one_costs_only_itself(text, moment):
    body = f"<urlset><url><lastmod>{text}</lastmod><loc>/a</loc></url></urlset>"
    assert parse_listing(body.encode()).pages == [Listed("/a", moment)]


def test_a_text_sitemap_has_a_url_a_line():
    assert urls(f"\ufeff# pages\r\n{URLS[0]}\r\n\r\n  {URLS[1]}  ") == URLS


def test_rss_items_give_their_link_or_else_their_permalink():
    body = b"""<rss version="2.0" xmlns:atom="http://www.w3.org/2005/Atom"><channel><link>/</link>
        <atom:link rel="next" href="/feed?page=2"/><image><url>/logo.png</url><link>/</link></image>
        <item><description>Bare&nbsp;HTML<br>here</description><guid>/guid</guid><link>/a</link></item>
        <item><guid>https://example.com/b</guid><enclosure url="/b.mp3"/></item>
        <item><guid isPermaLink="false">https://example.com/?p=3</guid></item></channel></rss>"""
    assert parse_listing(body) == Listing([Listed("/a"), Listed("https://example.com/b")], ["/feed?page=2"])


def test_rss_1_is_a_feed_but_other_rdf_is_not():
    start = b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"'
    assert urls(start + b' xmlns="http://purl.org/rss/1.0/"><item rdf:about="/a"/></rdf:RDF>') == ["/a"]
    assert not looks_like_listing(start + b"><item/></rdf:RDF>")


def test_atom_entries_give_their_page_against_the_base():
    body = b"""<feed xmlns="http://www.w3.org/2005/Atom" xml:base="/blog/">
        <link rel="next" href="more"/><link href="."/>
        <entry xml:base="2024/"><source><link href="/elsewhere"/></source><link rel="edit" href="edit"/>
        <link type="application/pdf" href="a.pdf"/><link href="a"/>
        <updated>2024-03-05T00:00:00Z</updated></entry></feed>"""
    assert parse_listing(body) == Listing([Listed("/blog/2024/a", datetime(2024, 3, 5, tzinfo=UTC))], ["/blog/more"])


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"Not found",
        b"<!DOCTYPE html><p>Start with <urlset> like so</p>",
        b'<?xml version="1.0"?><html xmlns="http://www.w3.org/1999/xhtml"><feed></feed></html>',
        b'<?xml version="1.0"?><Error><Code>NoSuchKey</Code></Error>',
        b"Some links:\nhttps://example.com/\nand more words\n",
        gzip.compress(b"<html></html>"),
    ],
)
def test_other_bodies_are_no_listing(body):
    assert not looks_like_listing(body)
    assert failure(body) is Reason.NO_LISTING


def test_text_does_not_look_like_a_listing_whatever_it_holds():
    assert not looks_like_listing(b"https://example.com/a\n")
    assert not looks_like_listing(b"A sitemap is written so:\n" + SITEMAP.encode())


def test_entities_are_never_expanded(tmp_path):
    (secret := tmp_path / "secret").write_text("secret")
    bomb = "".join(f'<!ENTITY e{level} "{f"&e{level - 1};" * 10}">' for level in range(1, 12))
    doctype = f'<!DOCTYPE urlset [<!ENTITY e0 "x">{bomb}<!ENTITY file SYSTEM "{secret.as_uri()}">]>'
    assert urls(doctype.replace(bomb, "") + urlset("/&e0;", "/&file;")) == ["/&e0;", "/&file;"]
    with pytest.raises(PageError, match="entities"):
        urls(doctype + urlset("/&e11;"))


def test_deep_nesting_keeps_what_came_before_it():
    assert urls(urlset("/a").replace("</urlset>", "<x>" * 100_000)) == ["/a"]


@pytest.mark.parametrize("write", [lambda locs: urlset(*locs), "\n".join], ids=["xml", "text"])
def test_urls_past_the_limit_are_left_out(write):
    locs = [f"https://example.com/{number}" for number in range(MAX_LISTED_URLS + 1)]
    assert urls(write(locs)) == locs[:-1]


def test_a_file_that_unpacks_past_the_limit_is_too_large(monkeypatch):
    monkeypatch.setattr(sitemaps, "MAX_LISTING_BYTES", 10_000)
    assert failure(gzip.compress(gzip.compress(urlset(" " * 10_000).encode()))) is Reason.TOO_LARGE


def test_damage_raises_nothing_but_a_page_error():
    chance, read = random.Random(1), 0
    for body in [*SPELLINGS.values()] * 50:
        at = chance.randrange(len(body))
        damaged = body[:at] + chance.choice([chance.randbytes(3), b"<", b"</", b"<![CDATA[", b'"']) + body[at + 2 :]
        looks_like_listing(damaged)
        try:
            read += bool(urls(damaged))
        except PageError as error:
            assert error.reason in (Reason.NO_LISTING, Reason.BAD_LISTING)
    assert read > 500
