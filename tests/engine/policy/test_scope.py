import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.policy.patterns import Patterns
from crawlmgr.engine.policy.scope import Scope, moved_root, root_of

segments = st.lists(st.text("abc", min_size=1, max_size=2), max_size=3)


@pytest.mark.parametrize(
    ("url", "refusal"),
    [
        ("http://site.example/docs", None),
        ("https://site.example/%64ocs/a/b?c", None),
        ("https://site.example/docs/File:Map.png", None),
        ("https://cdn.example/any", None),
        ("https://a.b.cdn.example/any", None),
        ("https://site.example/docs-old/", Reason.OUTSIDE_FOLDER),
        ("https://site.example:8080/docs/", Reason.OTHER_HOST),
        ("https://site.example.evil.example/docs/", Reason.OTHER_HOST),
        ("https://notcdn.example/", Reason.OTHER_HOST),
        ("https://site.example/docs/a.ZIP", Reason.UNWANTED_TYPE),
    ],
)
def test_places(url, refusal):
    assert Scope([root_of("https://site.example/docs/index.html")], ["*.cdn.example"]).refusal(url) is refusal


@given(segments, segments)
def test_a_url_is_in_scope_exactly_if_it_lies_under_the_folder(folder, path):
    scope = Scope([root_of(f"http://s.example/{'/'.join([*folder, 'start.html'])}")])
    assert (scope.refusal(f"http://s.example/{'/'.join(path)}") is None) == (path[: len(folder)] == folder)


@given(segments, segments)
def test_a_moved_start_url_always_lands_in_scope(start, landing):
    source, target = f"http://a.example/{'/'.join(start)}", f"http://b.example/{'/'.join(landing)}"
    assert Scope([moved_root(root_of(source), source, target)]).refusal(target) is None


@given(segments)
def test_exclusion_beats_inclusion(path):
    url = f"http://s.test/{'/'.join(path)}"
    scope = Scope(["s.test/"], include=Patterns(["a"]), exclude=Patterns(["b"]))
    assert (scope.refusal(url) is None) == ("a" in url and "b" not in url)


def test_a_pattern_that_would_backtrack_for_ever_just_answers():
    assert not Patterns(["(a+)+$"]).match("a" * 2000 + "!")
