"""Labelled pages, read and measured once for training."""

import json
import lzma
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from benchmarks.extraction.labels import label_blocks, words
from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.dom.markup import parse
from crawlmgr.engine.extractors.metadata import Metadata
from crawlmgr.engine.extractors.native import claims_of, read_page
from crawlmgr.engine.extractors.native.choosing.features import measure
from crawlmgr.engine.extractors.native.choosing.layout import Floats, Layout, sum_by

Page = dict[str, Any]


@dataclass
class Example:
    id: str
    site: str
    kind: str
    layout: Layout
    measures: NDArray[np.float32]
    labels: Floats
    weights: Floats  # what a mistake on each block would cost its page


def read_pages(paths: list[Path]) -> Iterator[Page]:
    """Each line has `id`, `url`, `html`, the true `text`, the page's `type` and its `source`."""
    for path in paths:
        with lzma.open(path) as lines:
            yield from map(json.loads, lines)


def site_of(page: Page) -> str:
    """A host without its subdomains, since these tend to share templates."""
    parts = (urlsplit(page["url"] or "").hostname or page["id"]).split(".")
    return ".".join(parts[-3:] if len(parts) > 2 and parts[-2] in ("co", "com", "org", "ac", "gov") else parts[-2:])


def fold_of(site: str, folds: int, salt: str = "") -> int:
    return zlib.crc32((salt + site).encode()) // 256 % folds


def example_of(page: Page) -> Example | None:
    """None for a page that can teach nothing, because its markup lacks most of its true text."""
    markup = parse(page["html"], page["url"] or "")
    claims = claims_of(Metadata(markup))
    outline = read_page(markup, ExtractionSettings())
    if not outline.blocks:
        return None
    layout = Layout(outline)
    labels = label_blocks(layout.texts, page["text"])
    counts, wanted = np.array([len(words(text)) for text in layout.texts]), len(words(page["text"]))
    if (labels * counts).sum() <= 0.4 * wanted:
        return None
    # The added words stand for the worth of a short block, such as a heading, beyond its length.
    weights = np.minimum((counts + 2) / (wanted + 100), 0.25)
    if page["source"] == "aeb":
        weights *= 2.5  # the smaller set, and the one whose labels are the strictest
    else:
        weights[cut_off(layout, labels)] *= 0.02
    # A page's F1 cannot fall below 0, so one with little content and much else must not outweigh the others.
    unwanted = (weights * (1 - labels) * (1 - layout.link_share)).sum()
    weights *= labels + (1 - labels) / max(1, unwanted / 1.5) ** 0.7
    measures = measure(layout, claims).astype(np.float32)
    kind = "news" if page["source"] == "aeb" else page["type"]
    return Example(page["id"], site_of(page), kind, layout, measures, labels, weights)


def cut_off(layout: Layout, labels: Floats) -> NDArray[np.bool_]:
    """Blocks that the true text seems to lack only because it was shortened: much of the same kind as its own.

    Learning from these would teach the model to drop the later sections of long pages.
    """
    true_size, is_left_out = labels * layout.size, labels < 0.3
    is_alike = sum_by(layout.lookalikes, true_size) > 0.3 * true_size.sum()
    suspects = np.flatnonzero(is_left_out & is_alike & (layout.link_share < 0.5))
    if layout.size[suspects].sum() <= 0.25 * true_size.sum():
        return np.zeros(layout.count, bool)
    return np.asarray(is_left_out & (layout.index >= suspects[0]) & (layout.index <= suspects[-1]))
