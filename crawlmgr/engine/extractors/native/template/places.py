"""Names for the boxes of a page, which are the same on the site's other pages."""

import re
import zlib
from collections import Counter
from functools import lru_cache

from crawlmgr.engine.extractors.native.outline import Block, Outline

_COUNTED = frozenset({"table", "tr", "td"})  # in a layout table, only its position tells one cell from another
_MOST_COUNTED = 8
_DIGITS = re.compile(r"\d+")


def places_of(outline: Outline) -> list[int]:
    """For each box, a hash of its name and those of all boxes round it."""
    places, seen = [0], Counter[tuple[int, str]]()
    for box in outline.boxes[1:]:
        named = None if box.tag in ("body", "html") else box.attributes.get("class") or box.attributes.get("id")
        name = _name(box.tag, named)
        if box.tag in _COUNTED and not named:
            seen[box.parent, box.tag] += 1
            name += b"%d" % min(seen[box.parent, box.tag], _MOST_COUNTED)
        places.append(zlib.crc32(name, places[box.parent]))
    return places


def line_of(block: Block, place: int) -> int:
    """A hash of a text in its place. Its numbers are left out, as counters and dates change."""
    return zlib.crc32(_DIGITS.sub("", block.plain[:300]).encode(errors="replace"), place)


@lru_cache(maxsize=8192)
def _name(tag: str, named: str | None) -> bytes:
    """Only the first class, without its numbers: the others often name the page's own category or id."""
    first = "".join((named or "").split()[:1])
    return f"/{tag}.{_DIGITS.sub('', first)}".encode(errors="replace")
