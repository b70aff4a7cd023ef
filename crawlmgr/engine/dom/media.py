"""The images and videos that a page shows."""

import re

from selectolax.lexbor import LexborNode

from crawlmgr.engine import urls
from crawlmgr.engine.dom.markup import Markup, base_of
from crawlmgr.engine.limits import MAX_MEDIA

ICON_PIXELS = 48
_SHOWN = "img, video, video source, iframe[src]"
_FURNITURE = ":is(nav, aside, footer, body > header, [role=banner], [role=navigation]) :is(img, video, source, iframe)"
_PLAYER = re.compile(r"//(?:[\w-]+\.)*(?:youtube(?:-nocookie)?\.com/embed|vimeo\.com/video|dailymotion\.com/embed)/")
_CANDIDATE = re.compile(r"([^\s,]\S*)\s+([\d.]+)[wx]")
Listed = tuple[list[str], list[str]]  # images and videos


def of_page(markup: Markup) -> Listed:
    """Those of its main part, where it marks one."""
    return within(markup, next(iter(markup.rare("main")), markup.tree.body))


def within(markup: Markup, part: LexborNode | None) -> Listed:
    nodes = part.css(_SHOWN) if part else []
    if not part or not nodes:
        return [], []
    furniture = {node.mem_id for node in part.css(_FURNITURE)}
    images: list[str | None] = []
    videos: list[str | None] = []
    for node in (node for node in nodes if node.mem_id not in furniture):
        attributes = node.attributes
        if node.tag == "img":
            images.append(_image(attributes))
        elif node.tag != "iframe" or is_player(attributes["src"] or ""):
            videos.append(attributes.get("src") or attributes.get("data-src"))
            images.append(attributes.get("poster"))
    base = base_of(markup)
    return _resolved(images, base), _resolved(videos, base)


def is_player(url: str) -> bool:
    """A page that plays a video, which is listed but cannot be stored."""
    return bool(_PLAYER.search(url))


def _image(attributes: dict[str, str | None]) -> str | None:
    """A page that loads its images late has a placeholder in `src`."""
    for side in (attributes.get("width"), attributes.get("height")):
        if side and len(side) < 3 and side.isdecimal() and int(side) <= ICON_PIXELS:
            return None
    source = attributes.get("data-src") or attributes.get("data-lazy-src") or attributes.get("src")
    if source and not source.startswith("data:"):
        return source
    candidates = _CANDIDATE.findall((attributes.get("data-srcset") or attributes.get("srcset") or "")[:4000])
    return str(max(candidates, key=lambda candidate: (len(candidate[1]), candidate[1]))[0]) if candidates else None


def _resolved(references: list[str | None], base: str) -> list[str]:
    distinct = [reference for reference in dict.fromkeys(references) if reference and reference.strip()]
    return list(dict.fromkeys(filter(None, (urls.resolve(reference, base) for reference in distinct[:MAX_MEDIA]))))
