"""Each way of getting into a site, and where its secrets may go."""

import base64
import ssl

import pytest
import trustme

from crawlmgr.engine.net.logins import Login
from crawlmgr.engine.outcomes import Reason
from sites.models import Site
from stages.models import Run
from tests.support.crawling import add_site, crawl, finish
from tests.support.proxy import Proxy
from tests.support.web import Answer, page, redirect

pytestmark = pytest.mark.one_database

BASIC = "Basic " + base64.b64encode("keeper:pässword:1".encode()).decode()
WAYS = {
    "headers": ("X-Api-Key: key-0123456789\nAccept-Language: en", "X-Api-Key", "key-0123456789"),
    "cookies": ("Cookie: login=abc123def; theme=dark", "Cookie", "login=abc123def; theme=dark"),
    "basic_auth": ("keeper:pässword:1", "Authorization", BASIC),
    "bearer_token": ("token-0123456789", "Authorization", "Bearer token-0123456789"),
}


def behind(header, value, routes):
    def answer(asked):
        return routes.get(asked.path, Answer("", 404)) if asked.headers[header] == value else Answer("No", 401)

    return {"*": answer}


@pytest.mark.parametrize("option", WAYS)
def test_a_login_opens_its_site_and_goes_to_no_other_host(state, serve, option):
    secret, header, value = WAYS[option]
    other = serve({"/": page("elsewhere")})
    neighbour_routes = {"/": page("next door")}
    routes = {"/": page("the harbour", "/tides"), "/tides": page("spring tides"), "/out": redirect(other.url)}
    web = serve(behind(header, value, routes))
    neighbour = serve(neighbour_routes, host=web.host)
    routes["/port"] = redirect(neighbour.url)
    crawled = crawl(web, start_urls=[web.url, f"{web.url}out", f"{web.url}port"], **{option: secret})
    assert crawled.holding("spring tides") and crawled.holding("elsewhere") and crawled.holding("next door")
    assert not any(asked.headers[header] for asked in other.log + neighbour.log)


def test_a_renewed_cookie_replaces_the_given_one_and_a_cookie_that_names_a_page_breaks_no_link(state, serve):
    renew = {"Set-Cookie": "login=second-0123; Path=/"}
    routes = {"/tides-2026": page("spring tides", "/knots-2026", headers={"Set-Cookie": "next=/knots-2026; Path=/"})}
    web = serve(routes | {"/": page("the harbour", "/tides-2026", headers=renew), "/knots-2026": page("the bowline")})
    crawled = crawl(web, cookies="login=first-0123")
    sent = {asked.path: asked.headers["Cookie"] for asked in web.log}
    assert (sent["/"], sent["/tides-2026"]) == ("login=first-0123", "login=second-0123")
    assert crawled.holding("the bowline")


def test_a_login_covers_the_site_s_own_hosts_and_never_drops_to_http():
    login = Login(["https://example.com/docs/"], ["*.files.example"])
    covered = ["https://example.com/", "https://www.example.com/", "https://a.files.example/"]
    others = ["http://example.com/", "https://example.com:8443/", "https://example.com.example.org/"]
    others += ["https://shop.example.com/", "http://a.files.example/", "https://myfiles.example/"]
    assert list(filter(login.covers, covered + others)) == covered


def test_a_proxy_carries_http_and_tunnels_https(state, serve):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    plain, secure = serve({"/": page("the harbour")}), serve({"/": page("spring tides")}, host="127.0.0.1", tls=context)
    with Proxy("relay:p@ss-word", plain, secure) as proxy:
        options = {"start_urls": [plain.url, secure.url], "ca_certificate": authority.cert_pem.bytes().decode()}
        crawled = crawl(plain, proxy=f"http://relay:p%40ss-word@{proxy.address}", **options)
    assert len(crawled.records) == 2
    assert [line for line in proxy.log if line.startswith("GET")] == [f"GET {plain.origin}{one}" for one in plain.paths]
    assert f"CONNECT 127.0.0.1:{secure.port}" in proxy.log
    assert not any(asked.headers["Proxy-Authorization"] for asked in plain.log + secure.log)


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_proxy_is_no_way_round_the_guard_and_its_refusal_is_named(state, serve, scheme):
    web = serve({"/": page("the harbour")})
    url = f"{scheme}://{web.host}:{web.port}/"
    with Proxy("relay:password", web) as proxy:
        assert crawl(url, proxy=proxy.address, allow_private=False).run.reason == Reason.ADDRESS_REFUSED
        assert proxy.log == []
        assert crawl(url, proxy=f"relay:wrong@{proxy.address}").run.reason == Reason.PROXY_REFUSED
    assert web.log == []


def test_only_an_admin_sets_a_proxy(api_as):
    site = {"start_urls": "https://shop.test/", "proxy": "http://proxy.test:3128"}
    assert api_as("operator").post("sites/", site).status_code == 403
    assert api_as("admin").post("sites/", site).json()["secrets"] == ["proxy"]


def test_an_operator_cannot_point_a_stored_secret_at_another_host(api_as, admin_as, serve):
    api, admin, other = api_as("operator"), admin_as("operator"), serve()
    slug = api.post("sites/", {"start_urls": "https://shop.test/", "bearer_token": "token-0123"}).json()["slug"]
    for change in ({"start_urls": other.url}, {"further_hosts": other.host}, {"start_urls": "http://shop.test/"}):
        answer = api.patch(f"sites/{slug}/", change)
        assert answer.status_code == 403 and "give bearer_token again" in answer.json()["detail"]
    for path in (f"/admin/preview/?site={slug}", f"/admin/crawl_sites/site/{Site.objects.get().pk}/change/"):
        assert "give bearer_token again" in admin.post(path, {"start_urls": other.url}).text
    assert api.patch(f"sites/{slug}/", {"start_urls": "https://shop.test/docs/"}).status_code == 200
    assert api.patch(f"sites/{slug}/", {"start_urls": other.url, "bearer_token": "token-0123"}).status_code == 200


def test_a_secret_under_another_key_fails_the_run_and_the_preview_by_name(serve, api, settings):
    web = serve({"/": page("the harbour")})
    site = add_site(web, bearer_token="token-0123456789")
    settings.SECRET_KEY = "another key"
    api.post(f"sites/{site.slug}/run/")
    run = finish(Run.objects.get())[0].run
    assert run.reason == Reason.SECRET_UNREADABLE and "bearer_token" in run.detail
    answer = api.post(f"sites/{site.slug}/preview/")
    assert answer.status_code == 409 and "SECRET_KEY" in answer.json()["detail"]
    assert web.log == []


def test_a_bad_secret_is_refused_without_being_repeated(api):
    bad = [("headers", "hunter22"), ("headers", "Host: hunter22"), ("headers", "A: hunter22\rB: c")]
    bad += [("cookies", "hunter22"), ("basic_auth", "hunter22"), ("bearer_token", "hunter22 é")]
    for option, value in [*bad, ("proxy", "socks5://a:hunter22@proxy.test"), ("proxy", "http://a:hunter22")]:
        answer = api.post("sites/", {"start_urls": "https://shop.test/", option: value})
        assert list(answer.json()["fields"]) == [option] and "hunter22" not in answer.text
