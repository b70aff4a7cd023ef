import pytest

from crawlmgr.engine.dom.directives import Directives, of
from crawlmgr.engine.policy.robots import MAX_ROBOTS_BYTES, Robots


def allows(text, path):
    return Robots.parse(text if isinstance(text, bytes) else text.encode()).allows(f"https://example.com{path}")


@pytest.mark.parametrize(
    "text",
    [
        "User-agent: *\nDisallow: /x",
        "\ufeffUser-agent: *\r\nDisallow: /x # why\r\n",
        "User-agent: *\rDisallow: /x".encode("utf-16"),
        b"# caf\xe9\nUser-agent: *\nDisallow: /x",
        "useragent *\ndisalow /x",
        "User-agent: *\nDisallow: /\nUser-agent: CrawlMgr/2.0 (ours)\nDisallow: /x",
        "User-agent: crawlmgr\nDisallow: /z\nUser-agent: other\nDisallow: /\nUser-agent: crawlmgr\nDisallow: /x",
        "User-agent: crawl\nDisallow: /y\nUser-agent: crawlmgr-news\nDisallow: /y\nUser-agent: *\nDisallow: /x",
        "User-agent: crawlmgr\nSitemap: /s.xml\n\nUser-agent: other\nDisallow: /x",
        "Disallow: /y\nUser-agent: other, crawlmgr\nDisallow: /x",
    ],
)
def test_the_group_for_our_token_applies_however_it_is_spelled(text):
    assert not allows(text, "/x")
    assert allows(text, "/y")


def test_an_empty_group_of_our_own_overrides_the_general_one():
    assert allows("User-agent: crawlmgr\nDisallow:\nUser-agent: *\nDisallow: /", "/x")


@pytest.mark.parametrize(
    ("path", "allowed"),
    [("/a/x", False), ("/a/b/x", True), ("/tie", True), ("/x.pdf", False), ("/x.pdf?v=1", True), ("/caf%C3%A9", False)],
)
def test_the_longest_match_wins(path, allowed):
    rules = "Disallow: /a\nAllow: /a/b\nDisallow: /tie\nAllow: /tie\nDisallow: /*.pdf$\nDisallow: /café"
    assert allows(f"User-agent: *\n{rules}", path) is allowed


def test_many_wildcards_do_not_run_away():
    assert allows("User-agent: *\nDisallow: /" + "*a" * 500 + "*b$", "/" + "a" * 2000)


def test_a_long_file_is_cut_at_a_whole_line():
    start, end = b"User-agent: *\nDisallow: /\n#", b"\nAllow: /"
    body = start.ljust(MAX_ROBOTS_BYTES - len(end), b"#") + end + b"public\n"
    assert not allows(body, "/private")


@pytest.mark.parametrize(
    ("value", "seconds"),
    [("2", 2), ("0.5", 0.5), ("1,5", 1.5), ("10s", 10), ("-1", 0), ("nan", 0), ("1e999", 0), ("soon", 0), ("", 0)],
)
def test_crawl_delay_is_a_finite_number_of_seconds(value, seconds):
    assert Robots.parse(f"User-agent: *\nCrawl-delay: {value}".encode()).crawl_delay == seconds


def test_another_agents_delay_is_not_ours():
    assert Robots.parse(b"User-agent: other\nCrawl-delay: 30\nUser-agent: *\nDisallow: /x").crawl_delay == 0


def test_sitemaps_are_listed_as_written_from_any_group():
    body = b"sitemap: /a.xml\nUser-agent: other\nSitemap: https://example.com/B.xml\nSitemap:\nSitemap: /a.xml"
    assert Robots.parse(body).sitemaps == ["/a.xml", "https://example.com/B.xml"]


@pytest.mark.parametrize(
    ("headers", "noindex", "nofollow"),
    [
        ([], False, False),
        (["NoIndex"], True, False),
        (["none"], True, True),
        (["index", "noindex,nofollow"], True, True),
        (["googlebot: noindex, nofollow"], False, False),
        (["googlebot: noindex", "nofollow"], False, True),
        (["otherbot: noindex, crawlmgr: nofollow"], False, True),
        (["max-image-preview: none, max-snippet:-1"], False, False),
        (["unavailable_after: Friday, 25-Jun-10 15:00:00 PST, nofollow"], False, True),
    ],
)
def test_header_directives_count_if_they_are_for_us(headers, noindex, nofollow):
    assert of(headers, []) == Directives(noindex, nofollow)


def test_only_meta_tags_for_robots_or_for_us_count():
    assert of([], [("googlebot", "none"), ("description", "noindex")]) == Directives(False, False)
    assert of([], [("ROBOTS", "follow noindex"), ("crawlmgr", "nofollow")]) == Directives(True, True)
