"""Decodes the WHATWG encodings. Python's codecs do the work, and are patched where browsers read more than they do."""

import codecs
import re
from collections.abc import Callable
from functools import cache

import webencodings

_SINGLE_BYTE_PATCHES = {"koi8-u": {0xAE: "ў", 0xBE: "Ў"}, "windows-1255": {0xCA: "\u05ba"}}
_GB18030_PATCHES = {"\ue5e5": "\u3000", "\ue7c7": "ḿ"}
# For the same codes, Python's JIS tables have the first characters and Microsoft's, which browsers use, the second.
_JIS_TO_MICROSOFT = dict(zip("〜‖−¢£¬", "～∥－￠￡￢", strict=True))
_ISO_2022_SHIFT = re.compile(rb"\x1b(\$[@B]|\([BJI])")
_HIGH_BIT = bytes(byte | 0x80 if 0x21 <= byte <= 0x7E else byte for byte in range(256))


def decode_as(body: bytes, name: str) -> str:
    """`name` is an encoding's WHATWG name, in lower case."""
    match name:
        case "utf-8" | "utf-16le" | "utf-16be":
            return body.decode(name, "replace")
        case "gbk" | "gb18030":
            return _replaced(body.decode("gb18030", "crawlmgr.gb18030"), _GB18030_PATCHES)
        case "big5":
            return _decode_big5(body)
        case "euc-kr":
            return body.decode("cp949", "crawlmgr.double-byte")
        case "shift_jis":
            return body.decode("cp932", "crawlmgr.double-byte")
        case "euc-jp":
            return _decode_euc_jp(body)
        case "iso-2022-jp":
            return _decode_iso_2022_jp(body)
        case "replacement":  # encodings that can smuggle markup, which browsers therefore refuse to read
            return "\ufffd" if body else ""
        case _:
            return codecs.charmap_decode(body, "replace", _single_byte_table(name))[0]


@cache
def _single_byte_table(name: str) -> str:
    """A byte from 0x80 to 0x9F that the code page leaves out stands for the control character of that number."""
    encoding = webencodings.lookup(name)
    if encoding is None:
        raise LookupError(name)
    codec = encoding.codec_info
    table = [
        codec.decode(bytes([byte]), "ignore")[0] or (chr(byte) if byte < 0xA0 else "\ufffd") for byte in range(256)
    ]
    for byte, character in _SINGLE_BYTE_PATCHES.get(name, {}).items():
        table[byte] = character
    return "".join(table)


def _decode_big5(body: bytes) -> str:
    return _replaced(body.decode("big5hkscs", "crawlmgr.big5"), _big5_to_microsoft())


@cache
def _big5_to_microsoft() -> dict[str, str]:
    """Browsers read the rows of punctuation as Microsoft's code page does."""
    pairs = [bytes([lead, trail]) for lead in (0xA1, 0xA2) for trail in (*range(0x40, 0x7F), *range(0xA1, 0xFF))]
    readings = [(pair.decode("big5hkscs", "ignore"), pair.decode("cp950", "ignore")) for pair in pairs]
    agreed = {python for python, microsoft in readings if python == microsoft}
    return {python: microsoft for python, microsoft in readings if not python.isascii() and python not in agreed}


def _decode_euc_jp(body: bytes) -> str:
    return _replaced(body.decode("euc_jp", "crawlmgr.euc-jp"), _JIS_TO_MICROSOFT)


def _decode_iso_2022_jp(body: bytes) -> str:
    """Its two-byte runs are EUC-JP without the high bit, which gives them the same additions."""
    start, *runs = _ISO_2022_SHIFT.split(body)
    parts = [start.decode("ascii", "replace")]
    for shift, run in zip(runs[::2], runs[1::2], strict=True):
        if shift.startswith(b"$"):
            parts.append(_decode_euc_jp(run.translate(_HIGH_BIT)))
        elif shift == b"(I":
            parts.append(run.translate(_HIGH_BIT).decode("cp932", "replace"))
        else:
            text = run.decode("ascii", "replace")
            parts.append(_replaced(text, {"\\": "¥", "~": "‾"}) if shift == b"(J" else text)
    return "".join(parts)


def _replaced(text: str, replacements: dict[str, str]) -> str:
    """Many times faster than `str.translate` on text outside ASCII."""
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text


def _jis_addition(pair: bytes) -> str:
    """NEC's and IBM's rows, such as ① and 髙, which Python has only under their Shift_JIS codes."""
    if min(pair) < 0xA1 or max(pair) > 0xFE:
        return ""
    lead, trail = divmod((pair[0] - 0xA1) * 94 + pair[1] - 0xA1, 188)
    return _strictly(bytes([lead + (0x81 if lead < 0x1F else 0xC1), trail + (0x40 if trail < 0x3F else 0x41)]), "cp932")


def _strictly(pair: bytes, codec: str) -> str:
    try:
        return pair.decode(codec)
    except UnicodeDecodeError:
        return ""


def _register(name: str, read_pair: Callable[[bytes], str] = lambda pair: "", byte_0x80: str = "\ufffd") -> None:
    """Adds an error handler that reads a pair which the codec does not know, or else skips it as browsers do."""

    def handle(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeDecodeError)
        pair = error.object[error.start : error.start + 2]
        if len(pair) < 2 or pair[0] in (0x80, 0xFF):
            return byte_0x80 if pair[0] == 0x80 else "\ufffd", error.start + 1
        if character := read_pair(pair):
            return character, error.start + 2
        # A second byte in ASCII is read again, as it may open a tag. Any other would put what follows out of step.
        return "\ufffd", error.start + (1 if pair[1] < 0x80 else 2)

    codecs.register_error(f"crawlmgr.{name}", handle)


_register("double-byte")
_register("gb18030", byte_0x80="€")
_register("big5", lambda pair: _strictly(pair, "cp950"))
_register("euc-jp", _jis_addition)
