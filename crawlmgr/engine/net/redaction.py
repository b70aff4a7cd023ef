"""Takes secrets out of what a server sends back, before anything reads or stores it."""

import html
import json
from collections.abc import Iterable
from urllib.parse import quote, quote_plus

from crawlmgr.engine.replies import Reply

SHORTEST = 6  # a shorter value would be found in ordinary text


class Redactor:
    """Stars stand in byte for byte, so that a file's offsets still hold."""

    def __init__(self, secrets: Iterable[str]) -> None:
        spellings = {spelling for secret in secrets if len(secret) >= SHORTEST for spelling in _spellings(secret)}
        self._spellings = sorted(spellings, key=len, reverse=True)

    def text(self, text: str) -> str:
        for spelling in self._spellings:
            for form in {spelling, spelling.encode().decode("latin-1")}:  # headers hold UTF-8 read as Latin-1
                text = text.replace(form, "*" * len(form))
        return text

    def reply(self, reply: Reply) -> Reply:
        reply.headers = [(self.text(name), self.text(value)) for name, value in reply.headers]
        codec = {b"\xff\xfe": "utf-16-le", b"\xfe\xff": "utf-16-be"}.get(reply.body[:2], "utf-8")
        star = "*".encode(codec)
        for spelling in (spelling.encode(codec) for spelling in self._spellings):
            reply.body = reply.body.replace(spelling, star * (len(spelling) // len(star)))
        return reply


def _spellings(secret: str) -> set[str]:
    in_json, in_html = json.dumps(secret)[1:-1], html.escape(secret)
    in_urls = {quote(secret), quote(secret, safe=""), quote_plus(secret)}
    in_markup = {in_html, in_html.replace("&#x27;", "&#39;"), html.escape(secret, quote=False)}
    return {secret, in_json, in_json.replace("/", "\\/"), *in_urls, *in_markup}
