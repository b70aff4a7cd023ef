"""What one page contributes to its site's template."""

import re
import zlib
from dataclasses import dataclass
from typing import NamedTuple

from crawlmgr.engine.extractors.native.choosing.claims import Claims
from crawlmgr.engine.extractors.native.choosing.companions import is_callout
from crawlmgr.engine.extractors.native.choosing.rules import TECHNICAL
from crawlmgr.engine.extractors.native.outline import Kind, Outline, holds_footnotes
from crawlmgr.engine.extractors.native.outlining.tabs import PANEL
from crawlmgr.engine.extractors.native.template.places import line_of, places_of

_CATALOGUE = frozenset({"product", "productgroup", "recipe", "jobposting", "event"})


class Seen(NamedTuple):
    """A block."""

    box: int
    line: int
    size: int  # in bytes
    linked: float  # the share of it
    chance: float  # of being content, by the model
    is_kept: bool
    level: int  # of a heading
    is_title: bool
    is_sheltered: bool  # code, a warning or a note, which manuals repeat on purpose
    start: str  # of its text


@dataclass
class Sighting:
    parents: list[int]  # of each box
    places: list[int]
    blocks: list[Seen]
    is_prose: bool  # and not a manual or a catalogue, whose short lines and tables are content too
    title: int  # a hash, the same for all versions of a page
    language: str = ""  # as its text alone suggests
    declares_language: bool = False


def sighting_of(outline: Outline, claims: Claims, chances: list[float], keep: list[bool]) -> Sighting:
    places, sheltered, blocks = places_of(outline), [False], []
    for box in outline.boxes[1:]:
        is_small = 2 * (box.end - box.start) < len(outline.blocks) or box.end - box.start <= 3
        is_special = PANEL in box.attributes or holds_footnotes(box) or is_callout(box)
        sheltered.append(sheltered[box.parent] or (is_special and is_small))
    title = "".join(claims.title.split())
    for block, chance, is_kept in zip(outline.blocks, chances, keep, strict=True):
        words = "".join(block.plain.split()) if len(block.plain) < 300 else ""
        is_title = len(words) >= max(4, len(title) / 3) and words in title
        size, linked = min(len(block.plain.encode(errors="replace")), 5000), min(1, block.linked / len(block.plain))
        is_sheltered = is_kept and (sheltered[block.box] or block.kind == Kind.CODE)
        line = line_of(block, places[block.box])
        blocks.append(
            Seen(
                block.box,
                line,
                size,
                linked,
                chance,
                is_kept,
                block.level,
                is_title,
                is_sheltered,
                block.plain[:120],
            )
        )
    is_technical = sum(block.has_code for block in outline.blocks) > TECHNICAL * len(outline.blocks)
    is_prose = not (is_technical or claims.types & _CATALOGUE)
    return Sighting(
        [box.parent for box in outline.boxes],
        places,
        blocks,
        is_prose,
        zlib.crc32(re.sub(r"[\d.]", "", title).encode(errors="replace")),
    )
