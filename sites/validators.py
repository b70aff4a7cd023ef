"""Checks of single site options."""

import math
import re
import ssl
import zoneinfo
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from urllib.parse import unquote

from django.core.exceptions import ValidationError

from crawlmgr.engine import urls
from crawlmgr.engine.documents import RuleTexts
from crawlmgr.engine.policy import wanted
from crawlmgr.engine.policy.patterns import Patterns
from crawlmgr.engine.records import Metadata, Record
from crawlmgr.engine.runtime import tesseract
from sites.fields import to_lines
from sites.rules import UrlRule

MAX_LINES = 1000

_RECORD_PARTS = [*Record.__annotations__, "fields.NAME", "metadata.NAME"]


@contextmanager
def as_validation_error(field: str | None = None) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise ValidationError({field: str(error)} if field else str(error)) from None


def lines(value: list[str]) -> None:
    if len(value) > MAX_LINES:
        raise ValidationError(f"there are {len(value):,} entries; the limit is {MAX_LINES:,}")
    for line in value:
        storable(line)


def storable(value: str) -> None:
    if re.search("[\0\ud800-\udfff]", value):
        raise ValidationError(f"{value[:40]!r} holds a character that cannot be stored")


def patterns(value: list[str]) -> None:
    with as_validation_error():
        Patterns(value)


def url_rules(value: list[str]) -> None:
    with as_validation_error():
        for line in value:
            UrlRule.parse(line)


def field_rules(value: list[str]) -> None:
    with as_validation_error():
        RuleTexts(fields=tuple(value)).parsed()


def selector(value: str) -> None:
    storable(value)
    with as_validation_error():
        RuleTexts(item=value).parsed()


def removals(value: list[str]) -> None:
    with as_validation_error():
        RuleTexts(removals=tuple(value)).parsed()


def content_types(value: list[str]) -> None:
    _among(words(value), wanted.names())


def ocr_languages(value: list[str]) -> None:
    with as_validation_error():
        for language in value:
            tesseract.name_of(language)


def media(value: list[str]) -> None:
    _among(words(value), list(wanted.MEDIA))


def record_parts(value: list[str]) -> None:
    """A misspelt name would keep its part out of analytics without a word."""
    metadata = [f"metadata.{name}" for name in Metadata.__annotations__]
    for name in names(value):
        if not re.fullmatch(r"fields\..+", name):
            _among([name], metadata if name.startswith("metadata.") else _RECORD_PARTS)


def names(value: list[str]) -> list[str]:
    """Lists of names are also typed on one line."""
    return to_lines(re.split("[,;\n]", "\n".join(value)))


def tags(value: Iterable[str]) -> list[str]:
    return names([tag.lower() for tag in to_lines(value)])


def words(value: list[str]) -> list[str]:
    return list(dict.fromkeys(" ".join(names(value)).lower().split()))


def _among(given: list[str], known: list[str]) -> None:
    if unknown := [name for name in given if name not in known]:
        raise ValidationError(f"{unknown[0][:40]!r} is not one of {', '.join(known)}")


def finite(value: float) -> None:
    if not math.isfinite(value):
        raise ValidationError(f"{value} is not a number")


def time_zone(value: str) -> None:
    try:
        zoneinfo.ZoneInfo(value)
    except (KeyError, ValueError, OSError):
        raise ValidationError(f"{value!r} is not a time zone such as Europe/Berlin") from None


def certificate(value: str) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=value)
    except (ssl.SSLError, ValueError, TypeError):
        raise ValidationError("this is not a certificate in PEM form") from None


def typed_host(text: str) -> str:
    """A further host as `Scope` compares it, from a name or a URL."""
    wildcard = "*." if text.startswith("*.") else ""
    written = text.removeprefix(wildcard)
    return wildcard + urls.split(urls.typed_url(written if "://" in written else f"https://{written}")).authority


def typed_folder(text: str) -> str:
    """A further folder as `Scope` compares it, from a path or a URL."""
    path = urls.split(urls.typed_url(text)).path if "://" in text else text
    if re.search(r"[?#*]|(^|/)\.\.(/|$)", path):
        raise ValueError(f"{text[:60]!r} is not a folder, such as /docs/")
    return f"/{unquote(path).strip('/')}/".replace("//", "/")
