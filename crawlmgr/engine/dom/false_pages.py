"""Recognises pages that are sent as a success but only stand in for the content.

What tells them from an article about such things is that they have next to nothing else to say. So each rule asks for
a sign and limits the length of the page's own text: the stronger the sign, the longer the text may be.
"""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from crawlmgr.engine import urls
from crawlmgr.engine.dom import notices
from crawlmgr.engine.dom.encoding import decode
from crawlmgr.engine.dom.markup import Markup, parse
from crawlmgr.engine.dom.notices import Notice
from crawlmgr.engine.dom.visible import MOST_LINKS, Visible, length_of, text_of, visible_in
from crawlmgr.engine.outcomes import PageError, Reason

# Lengths of a page's own text, in letters.
_A_FEW_WORDS = 30
_A_LINE = 80
_A_NOTICE = 250
_A_LONG_NOTICE = 900
_A_CONSENT_FORM = 4000

_LONGEST_HEADLINE = 200
_MOST_HEADING_WRAPPERS = 5
_A_FEW_LINKS = 8
_MOST_CHALLENGE_BYTES = 256 * 1024

# Only what a challenge itself holds. Each of these vendors also puts a script on the pages that it lets through.
_CHALLENGE_ELEMENTS = (
    "#cf-challenge-running, #challenge-error-text, #cf-please-wait, .cf-browser-verification, form[action*=__cf_chl], "
    "#px-captcha, #anubis_challenge, #sec-if-cpt-container, #sec-cpt-if, #ddg-captcha, form[action*=validateCaptcha], "
    "iframe[src*='captcha-delivery.com'], script[src*='captcha-delivery.com'], iframe[src*=_Incapsula_Resource], "
    "meta[content*='/sgcaptcha/'], form[action*=checkcaptcha]"
)
_CHALLENGE_SCRIPTS = re.compile(
    r"_cf_chl_opt|gokuProps|sucuri_cloudproxy_js|captcha\.px-cdn\.net|bm-verify=|KPSDK\.scr"
)
_CAPTCHAS = ".g-recaptcha, .h-captcha, .cf-turnstile, .frc-captcha, [id*=captcha], img[src*=captcha]"
_MOUNTS = (
    "#root, #app, #__next, #__nuxt, #___gatsby, #q-app, #svelte, #react-root, #app-root, #application, #swagger-ui, "
    "app-root, [ng-app], [ng-view], [ui-view], [data-reactroot]"
)
_CONSENT_URL = re.compile(r"//(?:consent|guce|myprivacy)\.|/(?:collectconsent|cookie-?wall|zustimmung|consent)\b(?!-)")
_BUTTONS = "button, input[type=submit], a:is([class*=button], [class*=btn], [href*=accept], [href*=consent])"
_ACCEPT = re.compile(
    r"accept|agree|allow|akzept|zustimm|einverstanden|acept|aceit|accett|akkoord|akcept|zgadzam|godkänn|прин|同意|接受|동의"
)
_SEPARATOR = re.compile(r"\s+[-|–—·•»‹›/]+\s+|\s*(?:::|[|｜_])\s*")
_EXCLAMATIONS = re.compile(
    r"^(?:\W*(?:(?:wh)?o+ps|u+ps|oups|uh.?oh|oh no|hmm+|(?:we're |we are )?sorry(?:, but)?|(?:it )?looks like|http|"
    r"error|fehler|erreur|errore?|ошибка|抱歉|404)\b)+\W*(?=\w)"
)
_QUOTED = re.compile(r'["“„«「][^"“”„«»「」]{1,200}["”“»」]')
_WORD = re.compile(r"[^\W_]{3,}")
_HELP = re.compile(r"doc|help|support|faq|guide|manual|troubleshoot|\bkb\b|wiki|hilfe|aide|ayuda")
_TRIMMINGS = re.compile(r"^\W+|(?:\W+(?:error )?404)?\W*$")


def check(markup: Markup) -> Reason | None:
    """The kind of false page, or None for a real one."""
    page = visible_in(markup.tree, _A_LONG_NOTICE)
    if page.links > MOST_LINKS:
        return None
    if page.length > _A_LONG_NOTICE:
        if _is_missing_among_teasers(page):
            return Reason.SOFT_404
        return Reason.CONSENT_WALL if _is_long_consent_wall(page, markup) else None
    if _is_challenge(page, markup.tree):
        return Reason.BOT_CHALLENGE
    if _is_missing(page) and not _explains(page, markup):
        return Reason.SOFT_404
    if _is_login_wall(page) and (page.asks_password or not _explains(page, markup)):
        return Reason.LOGIN_WALL
    if _is_shell(page, markup):
        return Reason.EMPTY_SHELL
    return Reason.CONSENT_WALL if _is_consent_wall(page, markup) else None


def is_challenge(status: int, headers: Mapping[str, str], body: bytes) -> bool:
    """Whether a refusal comes from a bot defence rather than from the site. Header names are in lower case."""
    if status not in (202, 401, 403, 405, 429, 503):
        return False
    if (
        headers.get("cf-mitigated") == "challenge"
        or headers.get("x-vercel-mitigated") == "challenge"
        or headers.get("x-amzn-waf-action") in ("challenge", "captcha")
        or headers.get("sg-captcha") == "challenge"
        or "x-dd-b" in headers
        or "x-kpsdk-ct" in headers
    ):
        return True
    try:
        tree = parse(decode(body[:_MOST_CHALLENGE_BYTES], headers.get("content-type", "")), "").tree
    except PageError:
        return False
    # A refusal is no article, so its length does not matter. But any server may head one "Access denied".
    page = visible_in(tree, _A_CONSENT_FORM)
    return _has_challenge_code(tree) or _says(page, notices.CHALLENGE) or _shows_captcha(page, tree)


def _is_challenge(page: Visible, tree: LexborHTMLParser) -> bool:
    if _has_challenge_code(tree) or _shows_captcha(page, tree):
        return True
    if _is_headed(page, notices.CHALLENGE):
        return page.length <= _A_LINE or _says(page, notices.CHALLENGE)
    return _is_only(page, notices.CHALLENGE)


def _has_challenge_code(tree: LexborHTMLParser) -> bool:
    scripts = (script.text() for script in tree.tags("script"))
    return bool(tree.css_first(_CHALLENGE_ELEMENTS)) or any(_CHALLENGE_SCRIPTS.search(code[:5000]) for code in scripts)


def _shows_captcha(page: Visible, tree: LexborHTMLParser) -> bool:
    """A captcha as the page's one purpose, and not as the guard of a form for comments or accounts."""
    is_bare = page.length <= _A_LINE and not page.heading and not page.links and not tree.css_first("textarea, input")
    return (is_bare or _is_headed(page, notices.CHALLENGE)) and bool(tree.css_first(_CAPTCHAS))


def _is_missing(page: Visible) -> bool:
    if _is_headed(page, notices.MISSING):
        return page.length <= _A_NOTICE or _says(page, notices.MISSING)
    return _is_only(page, notices.MISSING)


def _explains(page: Visible, markup: Markup) -> bool:
    """Whether it is a help page about the notice. The notice itself speaks to a reader who wanted something else."""
    own_words = _QUOTED.sub(" ", _plain(page.text))
    if _length_below_heading(page) < _A_FEW_WORDS or notices.APOLOGY.search(own_words):
        return False
    if notices.EXPLANATION.search(own_words) or (page.has_instructions and page.length > _A_LINE):
        return True
    *folders, name = unquote(urls.split(markup.url).path).lower().strip("/").split("/")
    named_words = set(_WORD.findall(name.partition(".")[0]))
    is_its_subject = bool(named_words.intersection(_WORD.findall(text_of(page.heading).lower())))
    return is_its_subject and bool(_HELP.search("/".join(folders))) and not page.controls


def _length_below_heading(page: Visible) -> int:
    return page.length - length_of(text_of(page.heading))


def _is_missing_among_teasers(page: Visible) -> bool:
    """The site fills the page with other things, but title and heading agree and the heading's own box is a notice."""
    heading = text_of(page.heading)
    if not (page.heading and _is_headline(heading, notices.MISSING) and _is_titled(page, notices.MISSING)):
        return False
    box = page.heading
    for _ in range(_MOST_HEADING_WRAPPERS):
        if box.parent and text_of(box) == heading:
            box = box.parent
    text = text_of(box)
    return length_of(text) <= 2 * _A_NOTICE and bool(notices.MISSING.sentence.search(_plain(text)))


def _is_login_wall(page: Visible) -> bool:
    if _is_headed(page, notices.LOGIN):
        if page.asks_password:
            return page.length <= 2 * _A_NOTICE
        if _says(page, notices.LOGIN):
            return page.length <= _A_NOTICE and _is_bare(page)
        has_way_in = page.links or page.controls or _length_below_heading(page) < _A_FEW_WORDS
        return page.length <= _A_LINE and _is_bare(page) and bool(has_way_in)
    if page.asks_password and page.length <= _A_LINE and _is_bare(page):
        return True
    return _is_only(page, notices.LOGIN)


def _is_shell(page: Visible, markup: Markup) -> bool:
    tree = markup.tree
    if page.length > _A_NOTICE or not _is_bare(page) or not tree.css_first("script") or tree.css_first("frameset"):
        return False
    if _may_hold_more(markup):
        return False
    if page.text:
        is_placeholder = _is_headline(page.text, notices.SCRIPTS_NEEDED) or _is_only(page, notices.SCRIPTS_NEEDED)
        return is_placeholder or (page.text in page.title and not page.links and _has_empty_mount(tree))
    if _has_empty_mount(tree):
        return True
    if page.links or page.has_media or page.banner or tree.css_first("meta[http-equiv=refresh i]"):
        return False
    return _says(page, notices.SCRIPTS_NEEDED) or not tree.css_first("a[href], form")


def _may_hold_more(markup: Markup) -> bool:
    """Extraction also reads JSON-LD, content that is streamed in hidden, and boxes with misleading names."""
    if '"articleBody"' in markup.html:
        return True
    return visible_in(markup.tree, _A_LONG_NOTICE, trust_names=False).length > _A_LONG_NOTICE


def _has_empty_mount(tree: LexborHTMLParser) -> bool:
    """The element that a framework would fill."""
    mount = tree.css_first(_MOUNTS)
    return mount is not None and not mount.text(strip=True) and not mount.css_first("a, iframe")


def _is_consent_wall(page: Visible, markup: Markup) -> bool:
    consent = notices.CONSENT
    if page.banner and not (page.text or page.links or page.has_media):
        is_asking = consent.sentence.search(_plain(text_of(page.banner))) and _accept_buttons(page.banner)
        return bool(is_asking) and not _may_hold_more(markup)
    if _announces_consent(page, markup):
        return page.length <= _A_NOTICE or _offers_accepting(page, markup)
    return _is_only(page, consent, 2 * _A_NOTICE) and _offers_accepting(page, markup)


def _is_long_consent_wall(page: Visible, markup: Markup) -> bool:
    """The law makes these wordy. A cookie policy has the same words, but another headline and nothing to accept."""
    if not _announces_consent(page, markup):
        return False
    whole = visible_in(markup.tree, _A_CONSENT_FORM)
    return whole.length <= _A_CONSENT_FORM and _offers_accepting(whole, markup)


def _announces_consent(page: Visible, markup: Markup) -> bool:
    if "cookie" not in page.text.lower():
        return False
    return _is_headed(page, notices.CONSENT) or bool(_CONSENT_URL.search(markup.url.lower()))


def _offers_accepting(page: Visible, markup: Markup) -> bool:
    """The page itself does, and not only the banner that is on every page."""
    return _accept_buttons(markup.tree.body) > _accept_buttons(page.banner)


def _accept_buttons(node: LexborNode | None) -> int:
    buttons = node.css(_BUTTONS) if node else []
    return sum(bool(_ACCEPT.search(f"{each.text()} {each.attributes.get('value')}".lower())) for each in buttons)


def _is_bare(page: Visible) -> bool:
    """Not a list of links."""
    return page.links <= _A_FEW_LINKS


def _is_headed(page: Visible, notice: Notice) -> bool:
    """Whether the notice is all of the heading, or all of the title but the site's name."""
    return _is_headline(text_of(page.heading), notice) or _is_titled(page, notice)


def _is_titled(page: Visible, notice: Notice) -> bool:
    return any(_is_headline(part, notice) for part in (page.title, *_SEPARATOR.split(page.title[:_LONGEST_HEADLINE])))


def _is_headline(text: str, notice: Notice) -> bool:
    if not 0 < len(text) < _LONGEST_HEADLINE:
        return False
    return bool(notice.headline.fullmatch(_TRIMMINGS.sub("", _EXCLAMATIONS.sub("", _plain(text)))))


def _says(page: Visible, notice: Notice) -> bool:
    return bool(notice.sentence.search(_plain(f"{page.text} {page.fallback}".strip())))


def _is_only(page: Visible, notice: Notice, longest: int = _A_NOTICE) -> bool:
    """Whether the notice is what the page has to say: little comes before it, and not much after."""
    text = _plain(page.text)
    match = notice.sentence.search(text) if page.length <= longest else None
    return match is not None and length_of(text[: match.start()]) <= _A_LINE


def _plain(text: str) -> str:
    return text.lower().replace("’", "'")
