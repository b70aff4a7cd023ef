import pytest

from crawlmgr.engine.dom.false_pages import check, is_challenge
from crawlmgr.engine.dom.markup import parse
from crawlmgr.engine.outcomes import Reason

SENTENCE = "The ferry crosses the river twice a day, and the people of both banks set their clocks by it. "
PROSE = f"<p>{SENTENCE * 3}</p>" * 4
LINKS = "".join(f'<li><a href="/{number}">Section {number}</a></li>' for number in range(30))
LOGIN_FORM = '<form><label>Name</label><input name="u"><input type="password"><button>Log in</button></form>'
COOKIES = "<p>We use cookies to deliver our services and to measure how they are used.</p>"
ACCEPT = "<button>Accept all</button>"
BANNER = f'<div id="cookie-notice">{COOKIES}{ACCEPT}</div>'
CAPTCHA = '<div class="g-recaptcha" data-sitekey="key"></div>'
SCRIPT = '<script src="/main.js"></script>'
CLOUDFLARE = "<noscript>Enable JavaScript and cookies to continue</noscript><script>window._cf_chl_opt={}</script>"
AKAMAI = '<h1>Access Denied</h1>You don\'t have permission to access "/a" on this server.<p>Reference #18.2d35'


def bare(title, body):
    return f"<!doctype html><html><head><title>{title}</title></head><body>{body}</body></html>"


def in_site(title, body):
    return bare(
        f"{title} | Ferry News",
        f'<header><h1><a href="/">Ferry News</a></h1><nav><ul>{LINKS}</ul></nav></header><div class="has-sidebar">'
        f'<main>{body}</main><div class="sidebar">{LOGIN_FORM}<p>{SENTENCE * 3}</p></div></div>'
        f"<footer><article>{SENTENCE * 3}</article></footer>{BANNER}{SCRIPT}",
    )


def verdict(html, url="https://example.com/a"):
    markup = parse(html, url)
    before = markup.tree.html
    reason = check(markup)
    assert markup.tree.html == before
    return reason


FALSE_PAGES = {
    Reason.SOFT_404: [
        ("Page not found", '<p>Sorry, we could not find that page.</p><a href="more/x/">more</a>'),
        ("404", ""),
        ("Error", "<h1>Error 404 – Not Found</h1>"),
        ("News", f"<h1>Oops! That page can’t be found.</h1><p>Maybe try one of these?</p><ul>{LINKS}</ul>"),
        ("News", "<p>The page you are looking for has been moved or does not exist.</p>"),
        ("Shop", "<h2>Sorry, this product is no longer available</h2>"),
        ("Page not found", f"<div><h1>404</h1><p>This page does not exist.</p></div><h2>Popular</h2>{PROSE}"),
        ("Fehler", "<h1>Seite nicht gefunden</h1><p>Die gesuchte Seite existiert leider nicht.</p>"),
        ("Erreur 404", "<p>La page que vous cherchez n’existe pas.</p>"),
        ("Página no encontrada", "<p>Lo sentimos.</p>"),
        ("Ошибка 404. Страница не найдена", "<p>Вернуться на главную.</p>"),
        ("お知らせ", "<h1>お探しのページは見つかりませんでした。</h1>"),
        ("提示", "<p>抱歉，您访问的页面不存在。</p>"),
        ("안내", "<h2>요청하신 페이지를 찾을 수 없습니다.</h2>"),
    ],
    Reason.BOT_CHALLENGE: [
        ("Just a moment...", CLOUDFLARE),
        ("Just a moment...", "<h1>example.com</h1><p>Checking your browser before accessing example.com.</p>"),
        ("Access Denied", AKAMAI),
        ("example.com", '<iframe src="https://geo.captcha-delivery.com/captcha/?cid=1"></iframe>'),
        ("Access to this page has been denied", '<div id="px-captcha"></div>'),
        ("Making sure you're not a bot!", f'<script id="anubis_challenge">{{}}</script><p>{SENTENCE * 6}</p>'),
        ("Security check", f"<p>{SENTENCE}</p><form>{CAPTCHA}</form>"),
        ("Shop", f"<p>Please verify that you are human.</p>{CAPTCHA}"),
        ("Hinweis", "<p>Bitte bestätigen Sie, dass Sie ein Mensch sind.</p>"),
    ],
    Reason.LOGIN_WALL: [
        ("Sign in", f"<h1>Sign in to Ferry News</h1>{LOGIN_FORM}"),
        ("Portal", LOGIN_FORM),
        ("Minutes", '<h1>Minutes</h1><p>You must be logged in to view this page.</p><a href="/login">Log in</a>'),
        ("Minutes", f"<h1>Minutes</h1><p>This content is for members only.</p>{LOGIN_FORM}"),
        ("Anmelden", LOGIN_FORM),
        ("会員", "<p>このページを見るにはログインが必要です。</p>"),
    ],
    Reason.CONSENT_WALL: [
        ("Before you continue", f"<h1>Before you continue</h1>{COOKIES * 4}<form>{ACCEPT}</form>"),
        ("We value your privacy", f"<h1>We value your privacy</h1>{COOKIES * 25}{ACCEPT}"),
        ("News", f"{COOKIES}{ACCEPT}"),
        ("Zeitung", "<h1>Willkommen</h1><p>Wir verwenden Cookies.</p><button>Zustimmen und weiter</button>"),
    ],
    Reason.EMPTY_SHELL: [
        ("App", f'<noscript>You need to enable JavaScript to run this app.</noscript><div id="root"></div>{SCRIPT}'),
        ("App", f'<div id="__next"><div class="spinner"></div></div>{SCRIPT}'),
        ("App", f"<app-root>Loading...</app-root>{SCRIPT}"),
        ("App", f"<p>Please enable JavaScript to view this site.</p>{SCRIPT}"),
    ],
}

REAL_PAGES = [
    (
        "Resource not found",
        "<h1>Resource not found</h1><p>You get this error if the requested resource does not exist.</p>",
    ),
    ("404", '<h1>404</h1><p>If you see "Sorry, this page does not exist", compare the link with the mail.</p>'),
    ("File not found", f"<h1>File not found</h1><p>{SENTENCE}</p><pre>ferry --check</pre>"),
    ("Sign in", "<h1>Sign in</h1><p>Use the number that is printed on your season ticket.</p>"),
    ("Invoices", "<h1>Invoices</h1><p>You must be signed in to view them. Open the menu and choose Billing.</p>"),
    ("Seite nicht gefunden", "<h1>Seite nicht gefunden</h1><p>Diese Meldung zeigt die App bei alten Links.</p>"),
    ("404", f"<h1>404</h1>{PROSE}"),
    ("404", f"<h1>404</h1><p>{SENTENCE * 4}</p>"),
    ("Page not found", f"<h1>Page not found</h1><p>“This page does not exist”, it says.</p>{PROSE}"),
    ("Page not found: a history", f"<h1>Page not found: a history</h1><p>{SENTENCE}</p>"),
    ("Just a moment", f"<h1>Just a moment</h1><p>Sites ask you to verify you are human.</p>{PROSE}"),
    ("Challenges", "<h1>Challenges</h1><p>The script sets <code>_cf_chl_opt</code> first.</p>"),
    ("Log in", f"<h1>Log in</h1>{PROSE}{LOGIN_FORM}"),
    ("Ferry times", f"<h1>Ferry times</h1><p>{SENTENCE}</p><h3>Log in</h3>{LOGIN_FORM}"),
    ("Ferry times", "<h1>Ferry times</h1><p>At nine and five.</p><p>You must be logged in to post a comment.</p>"),
    ("Ferry times", f"<h1>Ferry times</h1><p>At nine.</p><form><textarea></textarea>{CAPTCHA}</form>"),
    ("Ferry times", f"<h1>Ferry times</h1><p>At nine and five.</p>{BANNER}"),
    ("Ferry times", f'<h1>Ferry times</h1><p>At nine and five.</p><div id="app"></div>{SCRIPT}'),
    ("Ferry times", f'<div id="root"><p>At nine.</p></div><noscript>Please enable JavaScript.</noscript>{SCRIPT}'),
    ("Ferry times", f'<div id="app"></div><noscript>{PROSE}</noscript>{SCRIPT}'),
    ("Ferry times", f'<p>Loading...</p><div hidden id="S:0">{PROSE}</div>{SCRIPT}'),
    ("Cookie policy", f"<h1>Cookie policy</h1>{COOKIES * 15}{BANNER}"),
    ("Cookies", f'<section id="cookies"><h1>Cookies<a href="#cookies">¶</a></h1>{COOKIES}{PROSE}</section>'),
    ("Archive", f"<ul>{LINKS}</ul>{SCRIPT}"),
    ("Archive", f'<a href="/entry">read</a> <a href="/older">older</a>{SCRIPT}'),
]


@pytest.mark.parametrize("page", [bare, in_site])
@pytest.mark.parametrize(
    ("reason", "title", "body"), [(reason, *case) for reason, cases in FALSE_PAGES.items() for case in cases]
)
def test_a_false_page_is_known_alone_and_inside_a_sites_frame(page, reason, title, body):
    assert verdict(page(title, body)) is reason


@pytest.mark.parametrize("page", [bare, in_site])
@pytest.mark.parametrize(("title", "body"), REAL_PAGES)
def test_a_real_page_that_resembles_a_false_one_passes(page, title, body):
    assert verdict(page(title, body)) is None


@pytest.mark.parametrize(
    "html",
    [
        "",
        f'<head>{SCRIPT}</head><frameset><frame src="a.html"></frameset>',
        f'<meta http-equiv="Refresh" content="0;url=/new">{SCRIPT}',
        bare("Photo", f'<img src="a.jpg">{SCRIPT}'),
        bare("Menu", f"<nav>{LINKS}</nav>{SCRIPT}"),
    ],
)
def test_a_page_without_text_is_not_false_for_that_alone(html):
    assert verdict(html) is None


def test_a_page_that_is_only_a_cookie_banner_is_a_wall():
    assert verdict(bare("News", BANNER)) is Reason.CONSENT_WALL


@pytest.mark.parametrize(
    ("status", "headers", "body", "expected"),
    [
        (403, {"cf-mitigated": "challenge"}, "", True),
        (202, {"x-amzn-waf-action": "challenge"}, "", True),
        (503, {}, bare("Just a moment...", CLOUDFLARE), True),
        (403, {}, bare("Access Denied", AKAMAI), True),
        (429, {}, bare("", f"<form>{CAPTCHA}</form>"), True),
        (403, {"server": "cloudflare"}, bare("Access denied", "<h1>Access denied</h1><p>Staff only.</p>"), False),
        (401, {}, bare("Log in", LOGIN_FORM + CAPTCHA), False),
        (429, {"retry-after": "3"}, "Slow down", False),
        (
            503,
            {},
            bare("Maintenance", '<script src="/cdn-cgi/challenge-platform/scripts/jsd/main.js"></script>'),
            False,
        ),
        (404, {}, bare("Just a moment...", CLOUDFLARE), False),
    ],
)
def test_a_bot_defence_is_told_from_an_ordinary_refusal(status, headers, body, expected):
    assert is_challenge(status, headers, body.encode()) is expected


def test_a_help_page_may_be_known_by_its_address_alone():
    body = bare("Page not found", "<h1>Page not found</h1><p>Check that the link was copied whole from the mail.</p>")
    assert verdict(body, "https://example.com/help/page-not-found") is None
    assert verdict(body, "https://example.com/help/billing") is Reason.SOFT_404
