"""What a file says of its own structure: its outline, its tags and its links."""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pypdfium2.raw as pdfium

MAX_BOOKMARKS = 50_000
_MAX_DEPTH = 30
_LEVELS = {"Title": 1, "H": 2, **{f"H{level}": level for level in range(1, 7)}}
_INSIDE_HEADINGS_ONLY = ("P", "Table", "L", "TOC", "Figure")

Rectangle = tuple[float, float, float, float]


@dataclass
class Bookmark:
    title: str
    level: int
    page: int  # from 0
    y: float | None  # from the top


def bookmarks(pdf: Any) -> list[Bookmark]:
    found = []
    for entry in islice(pdf.get_toc(max_depth=8), MAX_BOOKMARKS):
        if (target := entry.get_dest()) and (page := target.get_index()) is not None and page < len(pdf):
            mode, place = target.get_view()
            y = pdf.get_page_size(page)[1] - place[1] if mode == pdfium.PDFDEST_VIEW_XYZ and place[1:] else None
            found.append(Bookmark(_text(pdfium.FPDFBookmark_GetTitle, entry.raw), entry.level + 1, page, y))
    return found


def heading_levels(page: Any) -> dict[int, int]:
    """By the id of the marked content."""
    if not (tree := pdfium.FPDF_StructTree_GetForPage(page.raw)):
        return {}
    try:
        roots = (
            pdfium.FPDF_StructTree_GetChildAtIndex(tree, at) for at in range(pdfium.FPDF_StructTree_CountChildren(tree))
        )
        return {content: level for root in roots if root for content, level in _tagged(root, 0, 0)}
    finally:
        pdfium.FPDF_StructTree_Close(tree)


def _tagged(element: Any, level: int, depth: int) -> Iterator[tuple[int, int]]:
    kind = _text(pdfium.FPDF_StructElement_GetType, element)
    if depth > _MAX_DEPTH or (not level and kind in _INSIDE_HEADINGS_ONLY):
        return
    level = level or _LEVELS.get(kind, 0)
    for at in range(pdfium.FPDF_StructElement_CountChildren(element)):
        if child := pdfium.FPDF_StructElement_GetChildAtIndex(element, at):
            yield from _tagged(child, level, depth + 1)
        elif level and (content := pdfium.FPDF_StructElement_GetChildMarkedContentID(element, at)) >= 0:
            yield content, level


def links(pdf: Any, page: Any) -> Iterator[tuple[str, Rectangle]]:
    """Each target that lies outside the file, as it is written, with the place that leads there."""
    position, link, rect = ctypes.c_int(), pdfium.FPDF_LINK(), pdfium.FS_RECTF()
    while pdfium.FPDFLink_Enumerate(page.raw, position, link):
        action = pdfium.FPDFLink_GetAction(link)
        if action and pdfium.FPDFAction_GetType(action) == pdfium.PDFACTION_URI:
            target = ctypes.create_string_buffer(pdfium.FPDFAction_GetURIPath(pdf.raw, action, None, 0))
            pdfium.FPDFAction_GetURIPath(pdf.raw, action, target, len(target))
        elif action and pdfium.FPDFAction_GetType(action) == pdfium.PDFACTION_REMOTEGOTO:
            target = ctypes.create_string_buffer(pdfium.FPDFAction_GetFilePath(action, None, 0))
            pdfium.FPDFAction_GetFilePath(action, target, len(target))
        else:
            continue
        pdfium.FPDFLink_GetAnnotRect(link, rect)
        yield target.value.decode(errors="replace"), (rect.left, rect.bottom, rect.right, rect.top)


def _text(getter: Callable[..., int], handle: Any) -> str:
    getter(handle, buffer := ctypes.create_string_buffer(getter(handle, None, 0)), len(buffer))
    return buffer.raw.decode("utf-16-le", "ignore").rstrip("\0")
