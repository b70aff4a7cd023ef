"""Plain text and Markdown, which are kept as they are."""

import re

from crawlmgr.engine import urls
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.dom import directives, encoding
from crawlmgr.engine.limits import MAX_LINKS, MAX_MEDIA
from crawlmgr.engine.replies import Reply

_MARKDOWN_NAMES = (".md", ".markdown", ".mdx", "/llms.txt")  # which servers often send as plain text
_FRONT_MATTER = re.compile(r"---\n(.{0,5000}?)\n---(?:\n+|$)", re.DOTALL)
_NAMED_TITLE = re.compile(r"^title: *(.+)", re.MULTILINE)
_HEADING = re.compile(r"#{1,6} +(.+)|(.+)\n={3,}(?:\n|$)")
_CODE = re.compile(r"^(`{3}|~{3}).*?(?:^\1|\Z)", re.MULTILINE | re.DOTALL)
_IMAGE = re.compile(r"!\[[^\[\]]*+\]\(<?((?:[^\s()<>]|\([^\s()]*+\))++)")
_LINK = re.compile(r"(?:\]\(|^\[[^\[\]^\n]++\]: ++)<?((?:[^\s()<>]|\([^\s()]*+\))++)", re.MULTILINE)


def scan(reply: Reply) -> Scan:
    text = _text(reply)
    follow = not directives.of(reply.header_values("x-robots-tag"), []).nofollow
    links = _targets(_LINK, _IMAGE.sub("(", text), reply, MAX_LINKS) if follow else []
    return Scan(links, lines=[line for line in map(str.strip, text.split("\n")) if line])


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    text = _text(reply)
    return Document(text, _title(text), images=_targets(_IMAGE, text, reply, MAX_MEDIA))


def images(reply: Reply) -> list[str]:
    return _targets(_IMAGE, _text(reply), reply, MAX_MEDIA)


def fenced(code: str, language: str) -> str:
    fence = "`" * max(3, max(map(len, re.findall("`+", code)), default=0) + 1)
    return "\n".join([fence + language, code.replace("\r\n", "\n").strip("\n"), fence])


def _title(text: str) -> str:
    front = _FRONT_MATTER.match(text)
    if front and (named := _NAMED_TITLE.search(front[1])):
        return named[1].strip().strip("\"'")
    heading = _HEADING.match(text, front.end() if front else 0)
    return (heading[1] or heading[2]).strip() if heading else ""


def _targets(pattern: re.Pattern[str], text: str, reply: Reply, most: int) -> list[str]:
    if not ("markdown" in reply.content_type.lower() or urls.split(reply.url).path.lower().endswith(_MARKDOWN_NAMES)):
        return []
    references = list(dict.fromkeys(pattern.findall(_CODE.sub("", text))))[:most]
    return list(dict.fromkeys(filter(None, (urls.resolve(reference, reply.url) for reference in references))))


def _text(reply: Reply) -> str:
    text = encoding.decode(reply.body, reply.content_type, html=False)
    return text.replace("\r\n", "\n").replace("\r", "\n").strip("\n").rstrip()
