"""URLs are resolved as a browser does and requested as written. Only the key, which detects repeats, is normalised."""

import hashlib
import re
import string
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

import ada_url

from crawlmgr.engine.limits import MAX_URL_LENGTH
from crawlmgr.engine.schemes import PROTOCOLS

SCHEMES = ("http://", "https://")

_TRACKING = re.compile(
    r"utm_\w+|[gfd]b?clid|gclsrc|[gw]braid|gad_source|msclkid|yclid|ttclid|twclid|igshid|srsltid|mc_[ce]id|_g[al]"
    r"|_hs(enc|mi)|__hs(tc|sc|fp)|mkt_tok|(pk|mtm)_(campaign|source|medium|kwd|keyword|content)|vero_id|oly_\w+_id"
    r"|phpsessid|jsessionid|aspsessionid\w*|cfid|cftoken|oscsid|zenid",
    re.IGNORECASE,
)
# These names also number stories and conference sessions, so the value must look like a token too.
_SESSION = re.compile(r"(s|sid|sess|sess_?id|session|session[_-]?id)=(?=[a-z_-]*\d)[\w-]{16,}", re.IGNORECASE)
_PATH_SESSION = re.compile(r";(jsessionid|phpsessid|sessionid|sid)=[^/;]*|/\(S\(\w+\)\)(?=/)", re.IGNORECASE)
_ESCAPE = re.compile(r"%([0-9a-fA-F]{2})")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_SAFE = "%/?&=*$!'()+,;:@[]"
_HAS_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(/|$))", re.IGNORECASE)
# Such a reference leads to the same URL from every page of a folder.
_NAMES_A_PATH = re.compile(r"https?://|[\w./][^:]*\Z")
_FOLDER = re.compile(r"https?://[^/\\?#\s]+/(?:[^?#]*/)?(?=(?:\w[^/\\?#]*)?(?:[?#]|\Z))")
_LONGEST_REMEMBERED = 200
_ROUTE = re.compile(r"#(?:!/?|/)[^/#\s][^#]*")
_LONGEST_ROUTE = 300


class Parts(NamedTuple):
    """Of a resolved URL. `authority` is the host with any port that is not the default."""

    scheme: str
    authority: str
    path: str
    query: str


def resolve(reference: str, base: str, encoding: str = "utf-8") -> str | None:
    """The absolute URL without fragment or password, or None if it cannot be crawled.

    A web page leads only to the web. Another protocol is entered by a start URL.
    """
    if encoding != "utf-8" and not reference.isascii():
        reference = _encode_query(reference, encoding)
    if len(reference) <= _LONGEST_REMEMBERED and _NAMES_A_PATH.match(reference) and (folder := _FOLDER.match(base)):
        return _remembered(reference, folder[0])
    return _resolve(reference, base)


def _resolve(reference: str, base: str) -> str | None:
    try:
        url = ada_url.join_url(base, reference).partition("#")[0]
    except ValueError:
        return None
    if len(url) > MAX_URL_LENGTH or not (url.startswith(SCHEMES) or _stays_in_protocol(url, base)):
        return None
    if "@" in url and "@" in (authority := split(url).authority):
        return url.replace(authority, authority.rpartition("@")[2], 1)
    return url


# The pages of a folder share most of their links, and each call into ada hands the interpreter to another thread.
_remembered = lru_cache(maxsize=8192)(_resolve)


def route_of(reference: str) -> str:
    """The fragment by which a script chooses what to show, such as `#/install`. It is empty for any other."""
    route = _ROUTE.match(reference, max(reference.find("#"), 0))
    return quote(route[0].rstrip(), safe=string.punctuation) if route and len(route[0]) <= _LONGEST_ROUTE else ""


def without_route(url: str) -> str:
    """What the server is asked for."""
    return url.partition("#")[0]


def typed_page(text: str) -> str:
    """As `typed_url`, but a hash route stays, since it is a page of its own."""
    return typed_url(text) + route_of(text)


def typed_url(text: str) -> str:
    """A URL as a person writes it, where a bare domain means HTTPS."""
    text = text.strip()
    written = text if _HAS_SCHEME.match(text) else f"https://{text.removeprefix('//')}"
    if len(written) > MAX_URL_LENGTH:
        raise ValueError(f"the URL {text[:40]!r}... is longer than {MAX_URL_LENGTH} characters")
    if (scheme := written.lower().partition("://")[0]) not in ("http", "https") and scheme not in PROTOCOLS:
        *others, last = PROTOCOLS
        raise ValueError(f"{text!r} is not an {', '.join(others)} or {last} URL")
    is_valid = ada_url.check_url(written) and not text.startswith(("/", "."))
    url = resolve(written, f"{scheme}://invalid/") if is_valid else None
    if url is None or not re.fullmatch(r"[\w-]+(\.[\w-]+)*\.?|\[[\da-f:]+\]", host(url)):
        raise ValueError(f"{text!r} is not a valid URL")
    if ada_url.URL(written).username or ada_url.URL(written).password:
        raise ValueError(f"the URL for {host(url)} holds a user name or password; leave it out")
    is_number = re.fullmatch(r"\d+(\.\d+){0,2}", text)  # which a browser would take for an IP address
    if written != text and (is_number or not re.search(r"[.:]|^localhost$", split(url).authority)):
        raise ValueError(f"{text!r} is not a URL or domain")
    return url


@lru_cache(maxsize=512)  # one request asks for its URL's parts some thirty times
def split(url: str) -> Parts:
    scheme, _, rest = url.partition("://")
    authority, _, rest = rest.partition("/")
    path, _, query = rest.partition("?")
    return Parts(scheme, authority, f"/{path}", query)


def host(url: str) -> str:
    """The name that politeness is counted by: ports and schemes of one machine share it."""
    authority = split(url).authority
    return (authority if authority.endswith("]") else authority.rsplit(":", 1)[0]).rstrip(".")


def domains(name: str) -> list[str]:
    """A host's own name, and each domain above it."""
    labels = name.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


def twin(authority: str) -> str:
    """The same host with `www.`, or without it."""
    return authority.removeprefix("www.") if authority.startswith("www.") else f"www.{authority}"


def normalised(path: str) -> str:
    """With one spelling for each character, so that a rule's path and a URL's can be compared."""
    return _ESCAPE.sub(_canonical_escape, quote(path, safe=_SAFE, errors="replace"))


def port(url: str) -> int | None:
    """None if it is the protocol's default."""
    _, colon, number = split(url).authority.rpartition(":")
    return int(number) if colon and number.isdecimal() else None


def is_among(url: str, hosts: Iterable[str]) -> bool:
    """A name may have a port, and `*.example.com` covers the domain and all below it."""
    name, authority = host(url), split(url).authority
    return any(f".{name}".endswith(one[1:]) if one.startswith("*.") else one in (name, authority) for one in hosts)


def origin(url: str) -> str:
    parts = split(url)
    return f"{parts.scheme}://{parts.authority}"


def key(url: str) -> str:
    """The same for all spellings of one page. A web page's has no scheme, so ids outlive a move to HTTPS."""
    scheme, authority, path, query = split(_ESCAPE.sub(_canonical_escape, url) if "%" in url else url)
    if scheme not in ("http", "https", "file"):
        path = f"{path} {scheme}"  # no URL holds a space, and the key still begins with its host
    if ";" in path or "(" in path:
        path = _PATH_SESSION.sub("", path)
    if not query:
        return authority + path
    kept = [pair for pair in query.split("&") if pair and not _is_noise(pair)]
    kept.sort(key=lambda pair: pair.partition("=")[0])
    return f"{authority}{path}?{'&'.join(kept)}" if kept else authority + path


def digest(*parts: object) -> str:
    """128 bits that stand for the parts, in hexadecimal."""
    return hashlib.blake2b("\n".join(map(str, parts)).encode(errors="replace"), digest_size=16).hexdigest()


def _stays_in_protocol(url: str, base: str) -> bool:
    scheme, slashes, _ = url.partition("://")
    return bool(slashes) and base.startswith(f"{scheme}://") and scheme in PROTOCOLS


def _is_noise(pair: str) -> bool:
    return bool(_TRACKING.fullmatch(pair.partition("=")[0]) or _SESSION.fullmatch(pair))


def _canonical_escape(match: re.Match[str]) -> str:
    character = chr(int(match[1], 16))
    return character if _UNRESERVED.match(character) else match[0].upper()


def _encode_query(reference: str, encoding: str) -> str:
    """Browsers send a query in the encoding of the page that holds the link."""
    before, mark, query = reference.partition("#")[0].partition("?")
    return (
        before + mark + re.sub(r"[^\0-\x7f]+", lambda run: quote(run[0].encode(encoding, "xmlcharrefreplace")), query)
    )
