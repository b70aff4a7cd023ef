"""Excel workbooks: each visible sheet under its name, with the values that its cells show."""

import io
import re
from datetime import datetime, time
from typing import Any

from crawlmgr.engine.content.hyperlinks import resolved
from crawlmgr.engine.content.office import sheets
from crawlmgr.engine.content.office.packages import Package
from crawlmgr.engine.documents import Document, ExtractionSettings, Scan, as_word
from crawlmgr.engine.extractors.native.writing.inline import inline
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.replies import Reply
from crawlmgr.engine.runtime import sandbox

MAX_SHEETS = 100
MAX_SHARED_BYTES = 100 * MEBIBYTE  # of the parts that are read whole; the sheets are read row by row

_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]')
_CURRENCY = re.compile(r"(?<!\[)\$|[€£¥₹]")


def scan(reply: Reply) -> Scan:
    return Scan(resolved(Package(reply.body, "XLSX").hyperlinks(), reply), lines=[as_word(reply.body)])


def extract(reply: Reply, settings: ExtractionSettings) -> Document:
    import openpyxl

    package, parts, notes = Package(reply.body, "XLSX"), list[str](), list[str]()
    shared = (
        name for name in package.names if name.endswith(".xml") and "/worksheets/" not in name and "/pivot" not in name
    )
    package.check_size(shared, MAX_SHARED_BYTES)
    try:
        book = openpyxl.load_workbook(io.BytesIO(reply.body), read_only=True, data_only=True, keep_links=False)
        visible: list[Any] = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        for sheet in visible[:MAX_SHEETS]:
            sandbox.progress(5)
            sheet.reset_dimensions()  # which some writers get wrong
            text, note = sheets.markdown(([_shown(cell) for cell in row] for row in sheet.iter_rows()), sheet.title)
            parts += [f"## {inline(' '.join(sheet.title.split()))}", text] if text else []
            notes.append(note)
    except MemoryError:
        raise
    except Exception as error:  # openpyxl has no error of its own
        raise package.damaged(error) from None
    notes.append(f"only the first {MAX_SHEETS} sheets" if visible[MAX_SHEETS:] else "")
    return package.described(Document("\n\n".join(parts), note="; ".join(filter(None, notes))))


def _shown(cell: Any) -> str:
    match value := cell.value:
        case None:
            return ""
        case bool():
            return str(value).upper()
        case datetime():
            return value.date().isoformat() if value.time() == time() else value.isoformat(" ", "seconds")
        case int() | float():
            return _number(value, cell.number_format or "")
    return str(value)


def _number(value: float, number_format: str) -> str:
    """In full, with the sign of per cent or currency and the leading zeros that its format gives it."""
    pattern = _LITERAL.sub("", number_format)
    if "%" in pattern:
        return f"{value * 100:.12g}%"
    if set(pattern) == {"0"} and isinstance(value, int):
        return str(value).zfill(len(pattern))
    currency = _CURRENCY.search(number_format.replace("[$$", "$"))
    return f"{currency[0] if currency else ''}{value if isinstance(value, int) else format(value, '.15g')}"
