"""The functions of PDFium that are called for every word or object, without ctypes' checks of their arguments.

Those checks take half of a call's time. A handle is passed as a `c_void_p`, and comes back as a number.
"""

import ctypes
from collections.abc import Callable
from typing import Any

import pypdfium2.raw as pdfium


def _unchecked(function: Any, result: Any = ctypes.c_int) -> Callable[..., Any]:
    bare = ctypes.CFUNCTYPE(result)(ctypes.cast(function, ctypes.c_void_p).value or 0)
    bare.argtypes = None  # type: ignore[assignment]
    return bare


object_of = _unchecked(pdfium.FPDFText_GetTextObject, ctypes.c_void_p)
origin_of = _unchecked(pdfium.FPDFText_GetCharOrigin)
box_of = _unchecked(pdfium.FPDFText_GetLooseCharBox)
matrix_of = _unchecked(pdfium.FPDFText_GetMatrix)
size_of = _unchecked(pdfium.FPDFText_GetFontSize, ctypes.c_double)
font_of = _unchecked(pdfium.FPDFTextObj_GetFont, ctypes.c_void_p)
content_id_of = _unchecked(pdfium.FPDFPageObj_GetMarkedContentID)
page_object = _unchecked(pdfium.FPDFPage_GetObject, ctypes.c_void_p)
form_object = _unchecked(pdfium.FPDFFormObj_GetObject, ctypes.c_void_p)
type_of = _unchecked(pdfium.FPDFPageObj_GetType)
bounds_of = _unchecked(pdfium.FPDFPageObj_GetBounds)
