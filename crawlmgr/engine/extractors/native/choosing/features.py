"""What can be measured of each block before any is judged: its text, its place, and what surrounds it."""

import string
from collections import Counter

import numpy as np

from crawlmgr.engine.extractors.native.choosing.claims import Claims
from crawlmgr.engine.extractors.native.choosing.layout import Floats, Layout, running_total, sum_by
from crawlmgr.engine.extractors.native.choosing.names import PARTS, parts_of
from crawlmgr.engine.extractors.native.outline import Kind

_TELLING_PARTS = [
    list(PARTS).index(part) for part in ("main", "article", "comment", "post", "product", "review", "card", "form")
]
_SENTENCE_ENDS = tuple('.!?"”。！？।؟')
_ENDINGS = dict.fromkeys(_SENTENCE_ENDS, 3) | {":": 2, "：": 2, "…": -1, "→": -2, "»": -2, "›": -2}
_SAMPLE = 255  # bytes of a block whose characters are counted; a count then fits one byte


def _character_table() -> np.ndarray:
    """One byte of a 64-bit number for each class of character, so that a single sum counts all classes."""
    classes = (string.digits, string.ascii_uppercase, string.ascii_lowercase, " ", ",;", ".!?", "$%", "|/:()[]")
    table = np.zeros((256, 8), np.uint8)
    for place, characters in enumerate(classes):
        table[list(characters.encode()), place] = 1
    return table.view(np.uint64).ravel()


_CHARACTERS = _character_table()


def measure(layout: Layout, claims: Claims) -> Floats:
    """One row for each feature, one column for each block."""
    ending = np.array([_ENDINGS.get(text[-1:], 0) for text in layout.texts], dtype=float)
    prose = layout.size * (1 - layout.link_share) * np.minimum(layout.size / 100, 1)
    repeats = _repeats(layout)
    amounts = np.array(
        [layout.size * layout.link_share, prose, layout.size * (ending == 3), layout.size * (repeats[0] > 1)]
    )
    own = np.array([layout.size, layout.link_share, ending, layout.level + 8 * (layout.kind >= Kind.CODE)])
    parts, page_parts = _parts(layout)
    page = np.concatenate([_page(layout, claims, amounts), page_parts])
    return np.vstack(
        [
            own,
            *(layout.shifted(own, by) for by in (-1, 1)),
            *(layout.shifted(own[:2], by) for by in (-2, 2)),
            layout.kind,
            layout.emphasised,
            layout.has_code,
            repeats,
            _characters(layout),
            _place(layout, claims, prose),
            *_surroundings(layout, amounts),
            parts,
            _records(layout),
            page[:, None].repeat(layout.count, axis=1),
        ]
    )


def _characters(layout: Layout) -> Floats:
    samples = [text[:_SAMPLE] or b" " for text in layout.encoded]
    sizes = np.minimum(layout.size, _SAMPLE).astype(int)
    packed = np.add.reduceat(_CHARACTERS.take(np.frombuffer(b"".join(samples), np.uint8)), sizes.cumsum() - sizes)
    return np.asarray(packed.view(np.uint8).reshape(-1, 8).T / sizes)


def _repeats(layout: Layout) -> Floats:
    counts = Counter(layout.texts)
    first = dict(zip(reversed(layout.texts), range(layout.count - 1, -1, -1), strict=True))
    since_first = layout.index - [first[text] for text in layout.texts]
    return np.array([[counts[text] for text in layout.texts], since_first], dtype=float)


def _place(layout: Layout, claims: Claims, prose: Floats) -> Floats:
    """Where the block lies, from the page's start, its title, its description and its densest run of prose."""
    title, description = claims.title, claims.description
    in_title = np.array([len(text) / len(title) if text and text in title else 0 for text in layout.texts])
    opening = description[:40] if len(description) >= 40 else "\0"
    describes = np.array([opening in text for text in layout.texts])
    headline = int(np.argmax(in_title * (1 + (layout.level > 0)) + (layout.level == 1)))
    sizes, proses = running_total(layout.size), running_total(prose)
    densest = int(np.argmax(np.bincount(layout.groups[:2].ravel(), np.concatenate([prose, prose / 2]))))
    depth = layout.along_path(np.add, np.minimum(np.arange(len(layout.parent)), 1.0))
    return np.array(
        [
            in_title,
            describes,
            layout.index - np.argmax(describes) if describes.any() else np.full(layout.count, -1e4),
            layout.index / layout.count,
            layout.count - layout.index,
            sizes[:-1] / sizes[-1],
            proses[:-1] / (proses[-1] + 1),
            layout.index - headline,
            proses[:-1] - proses[headline],
            shared_share(layout, headline),
            layout.distance_from(densest),
            shared_share(layout, min(layout.start[densest], layout.count - 1)) / (layout.box_share[densest] + 0.01),
            depth[layout.box] - depth[densest],
            layout.index - layout.heading,
            layout.level[layout.heading],
        ]
    )


def shared_share(layout: Layout, block: int) -> Floats:
    """The share of the page's text in the smallest box that holds both each block and the given one."""
    holds = (layout.start <= block) & (block < layout.end)
    return layout.along_path(np.minimum, np.where(holds, layout.box_share, 1)).take(layout.box)


def _surroundings(layout: Layout, amounts: Floats) -> list[Floats]:
    """The make-up of the text in the block's groups, among its lookalikes, in its section and on either side."""
    size, ones = layout.size, np.ones(layout.count)
    counts, box_size = np.maximum(layout.end - layout.start, 1), np.maximum(layout.box_size, 1)
    in_boxes = layout.in_boxes(amounts)
    boxes = np.vstack([in_boxes / box_size, counts, box_size / counts, in_boxes[1] / (in_boxes[1, 0] + 1)])
    rows = [boxes.take(group, axis=1) for group in layout.groups]
    rows.append((layout.index - layout.start[layout.groups[:2]]) / counts[layout.groups[:2]])
    for labels in (layout.lookalikes, layout.section):
        total, count = sum_by(labels, size), sum_by(labels, ones)
        linked, prose = sum_by(labels, amounts[0]), sum_by(labels, amounts[1])
        rows.append(np.array([count, total / count, linked / total, prose / (in_boxes[1, 0] + 1)]))
    totals = running_total(np.vstack([amounts[:2], size]))
    for first, last in ((-5, -1), (1, 5), (-15, 15)):
        sums = layout.window(totals, first, last)
        rows += [sums[0] / (sums[2] + 1), sums[1]]
    return rows


def _records(layout: Layout) -> Floats:
    """Posts, comments and cards are boxes of several blocks whose style recurs. This describes the outermost one."""
    counts = layout.end - layout.start
    is_compound = (counts > 1) & layout.is_classed & (layout.box_share < 0.9)
    recurrences = np.bincount(layout.style, is_compound)[layout.style] * is_compound
    none = len(counts) - 1
    record = layout.along_path(np.minimum, np.where(recurrences > 2, np.arange(len(counts)), none + 1))[layout.box]
    in_record, record = record <= none, np.minimum(record, none).astype(int)
    together = np.bincount(layout.style, layout.box_share * is_compound)[layout.style[record]]
    rows = [
        recurrences[record],
        counts[record],
        together,
        (layout.index - layout.start[record]) / counts[record].clip(1),
    ]
    loose = running_total(layout.size * ~in_record * (layout.size > 100))
    return np.vstack([np.array(rows) * in_record, loose[:-1], loose[:-1] / layout.box_size[0]])


def _parts(layout: Layout) -> tuple[Floats, Floats]:
    """For each part of a page, how large the smallest such box around the block is; and how much of the page it has.

    The size matters because a box called "with-sidebar" that holds the whole page is no sidebar.
    """
    bits = np.array([parts_of(name) for name in layout.names])[layout.name]
    named = (bits >> np.arange(len(PARTS))[:, None]) & 1
    shares = np.where(named, layout.box_share, 2).astype(np.float32)
    smallest = layout.along_path(np.minimum, shares).take(layout.box, axis=1)
    return smallest, ((smallest < 0.9) * layout.size).sum(axis=1)[_TELLING_PARTS] / layout.box_size[0]


def _page(layout: Layout, claims: Claims, amounts: Floats) -> Floats:
    total, (linked, prose, sentences, _) = layout.box_size[0], amounts.sum(axis=1)
    return np.array(
        [
            *(layout.count, prose, prose / total, linked / total, sentences / total, layout.has_code.mean()),
            *claims.flags(),
        ],
        dtype=float,
    )
