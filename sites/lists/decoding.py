"""A list's text, in whichever encoding it was saved."""

import codecs
import re

from crawlmgr.engine.dom import encoding
from crawlmgr.errors import Refused


def decode(data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE))
    name = "utf-32" if wide else encoding.encoding_of(data, html=False)
    try:
        # A crawled page may have a broken character. In a list, it would be stored in a name or a URL.
        text = data.decode(name) if name.startswith("utf-") else encoding.decode(data, f"charset={name}", html=False)
    except UnicodeDecodeError as error:
        line = data[: error.start].count(b"\n") + 1
        raise Refused(f"line {line} is not valid {name.upper()}, as the rest is; save it again as UTF-8") from None
    text = text.lstrip("\ufeff").rstrip("\0\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Refused(f"it is not text (line {line} holds a NUL character); save it as .xlsx or .csv")
    if re.match(r"\s*<(!doctype|html|table|\?xml)", text, re.IGNORECASE):
        raise Refused("it is HTML or XML; save it as .xlsx or .csv")
    # Text that was copied from Markdown. Its first line is kept empty, so that the others keep their numbers.
    return match[1] if (match := re.fullmatch(r"```\w*(\r?\n.*)```\s*", text, re.DOTALL)) else text
