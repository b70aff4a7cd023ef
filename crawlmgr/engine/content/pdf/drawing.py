"""The lines, shades and pictures of a page, by which tables are told from prose and from charts."""

import ctypes
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from crawlmgr.engine.content.pdf import calls
from crawlmgr.engine.content.pdf.characters import View
from crawlmgr.engine.content.pdf.layout import Box, Drawing, Rule

MAX_OBJECTS = 10_000  # a page with more is a map or a plot
_MAX_SEGMENTS = 2_000
_THICKEST_RULE = 3.5
_ROUNDING = 1.5

Point = tuple[float, float]


def read(page: Any, view: View) -> Drawing:
    drawing, bounds = Drawing(), (ctypes.c_float * 4)()
    into = [ctypes.byref(bounds, 4 * at) for at in range(4)]
    items = (calls.page_object(page.raw, at) for at in range(pdfium.FPDFPage_CountObjects(page.raw)))
    for item, kind, outer in islice(_leaves(items, None), MAX_OBJECTS):
        calls.bounds_of(item, *into)
        corners = bounds[:]
        box = view.box(*(outer.on_rect(*corners) if outer else corners))
        if _is_thin(box):
            _add_rule(drawing, box)
        elif kind == pdfium.FPDF_PAGEOBJ_IMAGE:
            drawing.images.append(box)
        else:
            path = ctypes.cast(item, pdfium.FPDF_PAGEOBJECT)
            _add_path(drawing, path, box, _matrix(path, outer), view)
    drawing.across, drawing.down = joined(drawing.across), joined(drawing.down)
    return drawing


def joined(rules: list[Rule]) -> list[Rule]:
    """Word processors draw the border of each cell apart."""
    lines: list[list[Rule]] = []
    for rule in sorted(rules):
        if lines and rule.at - lines[-1][0].at < _ROUNDING:
            lines[-1].append(rule)
        else:
            lines.append([rule])
    found: list[Rule] = []
    for line in lines:
        at = line[len(line) // 2].at
        for rule in sorted(line, key=lambda rule: rule.start):
            if found and found[-1].at == at and rule.start < found[-1].end + _THICKEST_RULE:
                found[-1] = Rule(at, found[-1].start, max(found[-1].end, rule.end))
            else:
                found.append(Rule(at, rule.start, rule.end))
    return [rule for rule in found if rule.end - rule.start > 6]


def _leaves(items: Iterator[Any], outer: Any) -> Iterator[tuple[Any, int, Any]]:
    """Paths and images, each with the matrix of the forms that hold it."""
    for item in map(ctypes.c_void_p, items):
        kind = calls.type_of(item)
        if kind in (pdfium.FPDF_PAGEOBJ_PATH, pdfium.FPDF_PAGEOBJ_IMAGE):
            yield item, kind, outer
        elif kind == pdfium.FPDF_PAGEOBJ_FORM:
            form = ctypes.cast(item, pdfium.FPDF_PAGEOBJECT)
            inner = (calls.form_object(item, at) for at in range(pdfium.FPDFFormObj_CountObjects(form)))
            yield from _leaves(inner, _matrix(form, outer))


def _matrix(item: Any, outer: Any) -> Any:
    pdfium.FPDFPageObj_GetMatrix(item, raw := pdfium.FS_MATRIX())
    own = pypdfium2.PdfMatrix.from_raw(raw)
    return own.multiply(outer) if outer else own


def _is_thin(box: Box) -> bool:
    return min(box.right - box.left, box.bottom - box.top) <= _THICKEST_RULE


def _add_rule(drawing: Drawing, box: Box) -> None:
    if box.right - box.left > box.bottom - box.top:
        drawing.across.append(Rule((box.top + box.bottom) / 2, box.left, box.right))
    else:
        drawing.down.append(Rule((box.left + box.right) / 2, box.top, box.bottom))


def _add_path(drawing: Drawing, item: Any, box: Box, matrix: Any, view: View) -> None:
    pdfium.FPDFPath_GetDrawMode(item, filled := ctypes.c_int(), stroked := ctypes.c_int())
    if (outlines := _straight_outlines(item, matrix)) is None:
        drawing.shapes.append(box)
        return
    for points in outlines:
        if stroked.value:
            for start, end in pairwise(points):
                _add_rule(drawing, view.box(*start, *end))
        if filled.value:
            xs, ys = zip(*points, strict=True)
            if _is_thin(area := view.box(min(xs), min(ys), max(xs), max(ys))):
                _add_rule(drawing, area)
            elif not _is_white(item):
                drawing.fills.append(area)


def _straight_outlines(item: Any, matrix: Any) -> list[list[Point]] | None:
    """None if a line of the path bends or slants."""
    outlines: list[list[Point]] = []
    x, y = ctypes.c_float(), ctypes.c_float()
    for at in range(min(pdfium.FPDFPath_CountSegments(item), _MAX_SEGMENTS)):
        segment = pdfium.FPDFPath_GetPathSegment(item, at)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        kind, point = pdfium.FPDFPathSegment_GetType(segment), matrix.on_point(x.value, y.value)
        if kind == pdfium.FPDF_SEGMENT_MOVETO or not outlines:
            outlines.append([point])
            continue
        last = outlines[-1][-1]
        if kind == pdfium.FPDF_SEGMENT_BEZIERTO or min(abs(point[0] - last[0]), abs(point[1] - last[1])) > _ROUNDING:
            return None
        outlines[-1].append(point)
    return outlines


def _is_white(item: Any) -> bool:
    pdfium.FPDFPageObj_GetFillColor(item, *(colour := [ctypes.c_uint() for _ in range(4)]))
    return min(part.value for part in colour[:3]) > 250
