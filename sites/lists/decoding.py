"""A list's text, in whichever encoding it was saved."""

import codecs
import re

from crawlmgr.engine.dom import encoding
from crawlmgr.errors import Refused


def decode(data: bytes) -> str:
    wide = data.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE))  # not among the web's encodings
    text = data.decode("utf-32", "replace") if wide else encoding.decode(data, html=False)
    text = text.lstrip("\ufeff").rstrip("\0\x1a")
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise Refused(f"it is not text (line {line} holds a NUL character); save it as .xlsx or .csv")
    # A crawled page may have a broken character. In a list, it would be stored in a name or a URL.
    if "\ufffd" in text and "\ufffd".encode() not in data:
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise Refused(f"line {line} is not in the same encoding as the rest; save it again as UTF-8")
    if re.match(r"\s*<(!doctype|html|table|\?xml)", text, re.IGNORECASE):
        raise Refused("it is HTML or XML; save it as .xlsx or .csv")
    # Text that was copied from Markdown. Its first line is kept empty, so that the others keep their numbers.
    return match[1] if (match := re.fullmatch(r"```\w*(\r?\n.*)```\s*", text, re.DOTALL)) else text
