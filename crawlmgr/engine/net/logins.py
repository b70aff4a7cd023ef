"""What a site's requests carry to be let in, and where that may go. No message here repeats a value."""

import base64
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from crawlmgr.engine import urls

MAX_CHARACTERS = 16_000

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_VALUE = re.compile(r"[\t\x20-\x7e]*")
_CLIENTS_OWN = frozenset(
    {"host", "connection", "content-length", "transfer-encoding", "accept-encoding", "te", "upgrade", "range"}
    | {"proxy-authorization", "if-none-match", "if-modified-since"}
)
_NO_SECRET = re.compile(r"accept(-\w+)?|user-agent|referer|origin|from|content-type|x-requested-with", re.IGNORECASE)

_SESSION_NAME = re.compile(r"sess|sid|token|auth|login|logged|jwt|key|[cx]srf|remember", re.IGNORECASE)
_RANDOM = re.compile(r"[A-Za-z0-9]{12}")


@dataclass(repr=False)
class Login:
    start_urls: Sequence[str]
    further_hosts: Sequence[str] = ()
    headers: dict[str, str] = field(default_factory=dict)
    cookies: dict[str, str] = field(default_factory=dict)
    basic_auth: tuple[str, str] | None = None
    bearer_token: str = ""
    platform_token: str = ""  # which only a platform sends, to its API

    def covers(self, url: str) -> bool:
        """Whether it may go to this URL: to one of the site's own hosts, and in the clear only if the site began so."""
        scheme, authority, _, _ = urls.split(url)
        starts = [urls.split(start) for start in self.start_urls]
        own = [start for start in starts if start.authority.removeprefix("www.") == authority.removeprefix("www.")]
        if own:
            return scheme == "https" or any(start.scheme == scheme for start in own)
        further = urls.is_among(url, self.further_hosts)
        return further and (scheme == "https" or all(start.scheme == scheme for start in starts))

    def http_headers(self, session_cookies: str) -> dict[str, str]:
        """A cookie that the site has set anew replaces the configured one."""
        headers = dict(self.headers)
        if self.bearer_token:
            headers["Authorization"] = f"Bearer {self.bearer_token}"
        elif self.basic_auth:
            headers["Authorization"] = f"Basic {basic(*self.basic_auth)}"
        renewed = {pair.partition("=")[0] for pair in session_cookies.split("; ")}
        cookies = [f"{name}={value}" for name, value in self.cookies.items() if name not in renewed]
        if line := "; ".join(filter(None, [*cookies, session_cookies])):
            headers["Cookie"] = line
        return headers

    def secrets(self) -> Iterator[str]:
        yield from (self.bearer_token, self.platform_token)
        if self.basic_auth:
            yield from (self.basic_auth[1], ":".join(self.basic_auth), basic(*self.basic_auth))
        for name, value in self.headers.items():
            if not _NO_SECRET.fullmatch(name):
                yield from filter(may_be_token, [value, value.rpartition(" ")[2]])
        values = [value.strip('"') for value in self.cookies.values()]
        yield from filter(may_be_token, [*values, *map(unquote, values)])


def may_be_token(value: str) -> bool:
    """Cookies and headers also hold settings, such as `theme=default`, whose words must stay in a page's text."""
    return len(value) >= 12 or not value.isalpha()


def may_be_session(name: str, value: str) -> bool:
    """Sites also keep the last page or product in a cookie, and redacting that would break the links to it."""
    is_place = unquote(value).strip('"').startswith(("/", "http://", "https://"))
    return not is_place and may_be_token(value) and bool(_SESSION_NAME.search(name) or _RANDOM.search(value))


def basic(user: str, password: str) -> str:
    return base64.b64encode(f"{user}:{password}".encode()).decode()


def parse_headers(text: str) -> dict[str, str]:
    headers = {}
    for number, line in enumerate(filter(None, map(str.strip, _limited(text).split("\n"))), 1):
        name, colon, value = map(str.strip, line.partition(":"))
        if not (colon and _NAME.fullmatch(name) and _VALUE.fullmatch(value)):
            raise ValueError(f"header {number} is not `Name: value` in ASCII")
        if name.lower() == "cookie":
            raise ValueError("cookies have an option of their own")
        if name.lower() in _CLIENTS_OWN:
            raise ValueError(f"crawlmgr sets the {name} header itself")
        headers[name] = value
    return headers


def parse_cookies(text: str) -> dict[str, str]:
    """One a line, or as a browser shows its Cookie header."""
    pairs = re.split(r"[;\n]", re.sub(r"(?i)^\s*cookie:", "", _limited(text)))
    cookies = {}
    for number, pair in enumerate(filter(None, map(str.strip, pairs)), 1):
        name, equals, value = map(str.strip, pair.partition("="))
        if not (equals and re.fullmatch(r"[!-~]+", name) and _VALUE.fullmatch(value)):
            raise ValueError(f"cookie {number} is not `name=value` in ASCII")
        cookies[name] = value
    return cookies


def parse_basic_auth(text: str) -> tuple[str, str] | None:
    user, colon, password = _limited(text).partition(":")
    if text and not (colon and text.isprintable()):
        raise ValueError("this must be `user:password` on one line")
    return (user, password) if text else None


def parse_token(text: str) -> str:
    token = re.sub(r"(?i)^bearer\s+", "", _limited(text).strip())
    if not re.fullmatch(r"[!-~]*", token):
        raise ValueError("a token is one word of ASCII characters")
    return token


def _limited(text: str) -> str:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"this has {len(text):,} characters; the limit is {MAX_CHARACTERS:,}")
    return text
