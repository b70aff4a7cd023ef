import pytest

from crawlmgr.engine.policy import editions
from crawlmgr.engine.policy.folders import meant_root


@pytest.mark.parametrize(
    ("start", "landing", "links", "meant"),
    [
        ("/docs", "/docs", "/docs/setup /careers", "/docs/"),
        ("/v1.2", "/v1.2", "/v1.2/setup /careers", "/v1.2/"),
        ("/about", "/about", "/about/ /about/team.png /careers", "/"),
        ("/docs/intro", "/docs/intro", "/docs/setup /shop", "/docs/"),
        ("/docs/intro", "/docs/intro/", "/docs/setup/ /shop", "/docs/"),
        ("/docs/index.html", "/docs/", "/docs/a.html", "/docs/"),
        ("/docs/", "/docs", "/pricing", "/docs/"),
        ("/docs", "/docs/", "", "/docs/"),
        ("/docs", "/docs/start/first", "", "/docs/"),
        ("/docs/", "/docs/v2/start/", "/docs/v2/keys/", "/docs/"),
        ("/docs/", "/en/docs/start/", "", "/en/docs/"),
        ("/docs", "/en/docs/start", "/en/pricing", "/en/docs/"),
        ("/docs/", "/manual/start/first/", "/manual/start/second/ /manual/keys/ /pricing", "/manual/"),
        ("/docs", "/learn/start", "/learn/keys /pricing", "/learn/"),
        ("/latest/", "/p/4.1/start/", "/p/4.1/a/ /p/4.1/b/ /p/4.0/", "/p/4.1/"),
        ("/old/", "/en/guide/", "/en/guide/a /en/guide/b /en/pricing", "/en/guide/"),
        ("/old/", "/new/", "/pricing", "/new/"),
        ("/", "/en/docs/start/", "/en/docs/keys/", "/"),
    ],
)
def test_the_folder_that_a_start_url_stands_for(start, landing, links, meant):
    links = [f"https://www.a.example{path}" for path in links.split()] + ["https://b.example/docs/x"]
    assert meant_root(f"https://a.example{start}", f"https://a.example{landing}", links) == f"a.example{meant}"


def test_a_folder_that_has_become_a_subdomain_is_all_of_it():
    assert meant_root("https://a.example/docs/", "https://docs.a.example/start/") == "docs.a.example/"
    assert meant_root("https://a.example/blog/", "https://shared.example/ours/") == "shared.example/ours/"


@pytest.mark.parametrize(
    ("path", "edition"),
    [
        ("/fr/docs/2.1/intro", ("2.1", "fr", "a.example/docs/intro")),
        ("/pt-BR/latest/", ("latest", "pt-BR", "a.example/")),
        ("/docs/15/a.html", ("15", "", "a.example/docs/a.html")),
        ("/a?view=net-8.0&lang=de&b=1", ("net-8.0", "de", "a.example/a?b=1")),
        ("/2026/05/3.1.html", ("", "", "a.example/2026/05/3.1.html")),
        ("/page/2/js/x", ("", "", "a.example/page/2/js/x")),
    ],
)
def test_editions(path, edition):
    assert editions.of(f"https://a.example{path}") == edition


def test_the_newest_release_is_wanted_most_unless_one_is_named_as_current():
    wanted = ["next", "3.0rc1", "v1", "2.9", "2.10", "", "stable", "latest"]
    assert sorted(set(wanted), key=editions.newness) == wanted
