import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from crawlmgr.engine import urls

BASE = "http://site.example/a/b"
words = st.text("abcXYZ019-_~%é ", min_size=1, max_size=6)
pairs = st.dictionaries(st.text("abcxyz", min_size=1, max_size=3), words, max_size=4)


@st.composite
def any_url(draw):
    query = "&".join(f"{name}={value}" for name, value in draw(pairs).items())
    return urls.resolve(f"/{'/'.join(draw(st.lists(words, max_size=3)))}?{query}&end=1", BASE)


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("//BÜCHER.example:80/x", "http://xn--bcher-kva.example/x"),
        ("https://ann:pw@other.example/@x", "https://other.example/@x"),
        ("?q=1#top", "http://site.example/a/b?q=1"),
        ("tel:123", None),
        ("/" + "x" * 3000, None),
        ("/\ud800", None),
    ],
)
def test_resolving(reference, expected):
    assert urls.resolve(reference, BASE) == expected


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("/p?a=1&b=2", "/p?b=2&a=1&gclid=x&UTM_Medium=y", True),
        ("/p", "/p;jsessionid=A1?PHPSESSID=1&sid=0123456789abcdef0123", True),
        ("/p", "/(S(lit3py55t21z5v55vlm25s55))/p?", True),
        ("/~a%2f", "/%7ea%2F", True),
        ("/p", "https://site.example/p", True),
        ("/p?sid=12", "/p?sid=13", False),
        ("/p?a=1&a=2", "/p?a=2&a=1", False),
        ("/p", "/p/", False),
        ("/a/b", "/a%2Fb", False),
        ("/p", "/P", False),
        ("/p", "//site.example:8080/p", False),
    ],
)
def test_which_urls_are_one_page(one, other, same):
    assert (urls.key(urls.resolve(one, BASE)) == urls.key(urls.resolve(other, BASE))) is same


@given(any_url())
def test_resolving_again_changes_nothing(url):
    assert urls.resolve(url, "https://other.example/") == url


pieces = st.lists(st.sampled_from([*"a./\\?#: \té@", "..", "//", "%2e", "http:", "https://"]), max_size=6).map("".join)


@settings(max_examples=300)
@given(pieces, pieces)
@example("a", "b/%2e.")
def test_a_remembered_link_leads_where_a_new_one_does(reference, path):
    base = f"http://site.example/{path}"
    assert urls.resolve(reference, base) == urls._resolve(reference, base)


@given(any_url(), st.randoms())
def test_the_key_ignores_order_and_noise_but_not_values(url, random):
    path, _, query = url.partition("?")
    shuffled = [*query.split("&"), "utm_source=feed", "fbclid=1"]
    random.shuffle(shuffled)
    assert urls.key(f"{path}?{'&'.join(shuffled)}") == urls.key(url) != urls.key(f"{url}2")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (" Example.com ", "https://example.com/"),
        ("localhost:8000/a", "https://localhost:8000/a"),
        ("HTTP://[::1]:81", "http://[::1]:81/"),
    ],
)
def test_what_people_type_is_understood(typed, expected):
    assert urls.typed_url(typed) == expected


@pytest.mark.parametrize(
    "typed", ["", "word", "two words.com", "mailto:a@b.example", "./file.html", "http://a:b@c.example", "http://a..b/"]
)
def test_what_is_no_url_is_refused(typed):
    with pytest.raises(ValueError, match="URL"):
        urls.typed_url(typed)


def test_ports_share_a_host():
    assert [urls.host(url) for url in ("http://a.example.:81/", "http://[::1]:81/", "http://[::1]/")] == [
        "a.example",
        "[::1]",
        "[::1]",
    ]
