"""From a PDF's pages to its Markdown."""

import re
from collections import Counter
from itertools import pairwise
from typing import Any

from crawlmgr.engine import urls
from crawlmgr.engine.content.pdf import about, drawing, footnotes, headings, ocr, running_heads, structure
from crawlmgr.engine.content.pdf.characters import TextLayer
from crawlmgr.engine.content.pdf.layout import RIGHT_TO_LEFT, UNSPACED, Page
from crawlmgr.engine.content.pdf.lines import Sheet, sheet_of
from crawlmgr.engine.content.pdf.paragraphs import Block, Typography, blocks_of
from crawlmgr.engine.content.pdf.writing import Writer
from crawlmgr.engine.documents import Document, ExtractionSettings
from crawlmgr.engine.extractors.native.writing.inline import escape_line_start, inline
from crawlmgr.engine.extractors.references import as_markdown_target
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.runtime import sandbox

LEAST_KEPT = 0.8  # of the text layer's words, running heads included
_WORD = re.compile(f"[^\\W\\d_{UNSPACED}]{{2,}}")
_UNSPACED = re.compile(f"[{UNSPACED}]{{2,}}")
_SAMPLE = 5  # pages


def convert(pdf: Any, url: str, settings: ExtractionSettings) -> Document:
    scans = ocr.Scans(settings.ocr, settings.template.language)
    sample = {at: _read(pdf, at, url, settings, scans) for at in range(0, len(pdf), len(pdf) // _SAMPLE + 1)}
    words = [word for page, _ in sample.values() for word in page.words]
    typewritten = sum(word.font.monospace for word in words) > 0.9 * len(words)
    sheets, layers = list[Sheet](), list[str]()
    for at in range(len(pdf)):
        page, layer = sample.pop(at) if at in sample else _read(pdf, at, url, settings, scans)
        sheets.append(sheet_of(page, at + 1, typewritten=typewritten))
        layers.append(layer)
    if scans.unread and not any(sheet.lines for sheet in sheets):
        raise PageError(Reason.NEEDS_OCR, scans.obstacle)
    writer = Writer(line for sheet in sheets for line in sheet.lines)
    blocks = _blocks(sheets, structure.bookmarks(pdf))
    title, *front = about.front_matter(blocks, writer)
    sandbox.progress()
    text, anchors = writer.write(blocks)
    notes = [scans.note]
    if (kept := _share_kept(layers, text)) < LEAST_KEPT:
        text, anchors = _plain(layers)
        notes.append(f"plain text, as its layout gave only {kept:.0%} of its words")
    document = Document(text, title, anchors=anchors, note="; ".join(filter(None, notes)))
    return about.described(document, pdf.get_metadata_dict(), front)


def _read(pdf: Any, at: int, url: str, settings: ExtractionSettings, scans: ocr.Scans) -> tuple[Page, str]:
    """A page, and its text layer."""
    sandbox.progress()
    source = pdf[at]
    try:
        layer = TextLayer(source, structure.heading_levels(source) if pdf.is_tagged() else {})
        page = layer.page()
        page.drawing = drawing.read(source, layer.view)
        if ocr.is_scan(page, source) and (recognised := scans.read(source)):
            return recognised, ""
        for target, place in structure.links(pdf, source) if settings.keep_links else ():
            box, link = layer.view.box(*place), urls.resolve(target, url)
            for word in filter(box.holds, page.words) if link else ():
                word.link = as_markdown_target(link or "")
        return page, layer.text
    finally:
        source.close()


def _blocks(sheets: list[Sheet], bookmarks: list[structure.Bookmark]) -> list[Block]:
    usual = Typography.of([line for sheet in sheets for line in sheet.lines])
    running_heads.remove(sheets, usual.size)
    used: set[str] = set()
    notes = {at + 1: footnotes.take(sheet, usual.size, used) for at, sheet in enumerate(sheets)}
    headings.mark_bookmarked(sheets, bookmarks)
    blocks = list(headings.set_apart(blocks_of((line for sheet in sheets for line in sheet.lines), usual)))
    headings.mark_by_look(blocks, usual)
    last = {line.page: block for block in blocks for line in block.lines}
    for page, block in last.items():
        block.notes |= notes[page]
    return blocks


def _share_kept(layers: list[str], text: str) -> float:
    is_backward = bool(RIGHT_TO_LEFT.search(text))
    wanted, kept = _words(layers, is_backward), _words(text.split("\n\n"), is_backward)
    return (wanted & kept).total() / wanted.total() if wanted.total() > 20 else 1


def _words(texts: list[str], is_backward: bool) -> Counter[str]:
    """Or pairs of characters, in a script without spaces. A text layer may spell a word backwards."""
    pieces: Counter[str] = Counter()
    for text in texts:
        pieces.update(text.split())
    words: Counter[str] = Counter()
    for piece, count in pieces.items():
        for word in _WORD.findall(piece):
            words["".join(sorted(word)) if is_backward else word] += count
        for stretch in () if piece.isascii() else _UNSPACED.findall(piece):
            words.update({first + second: count for first, second in pairwise(stretch)})
    return words


def _plain(layers: list[str]) -> tuple[str, dict[int, str]]:
    pages, anchors, number = [], {}, 1
    for at, layer in enumerate(layers):
        if lines := [escape_line_start(inline(line)) for line in map(str.strip, layer.split("\n")) if line]:
            pages.append("\n".join(lines))
            anchors[number] = f"page={at + 1}"
            number += len(lines) + 1
    return "\n\n".join(pages), anchors
