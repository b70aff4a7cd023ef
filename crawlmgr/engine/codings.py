"""Undoes Content-Encoding, within a limit on size.

urllib3 would do it too, but passes a gzip, deflate or brotli stream that is cut short for a whole page.
"""

import io
import re
import sys
from collections.abc import Iterable, Iterator

import brotli
from isal import isal_zlib

from crawlmgr.engine.outcomes import PageError, Reason

if sys.version_info >= (3, 14):
    from compression import zstd as zstd
else:
    from backports import zstd as zstd

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
MAX_CODINGS = 4
GZIP_MAGIC = b"\x1f\x8b"

_CODINGS = ACCEPT_ENCODING.split(", ")
_ZLIB_MAGIC = b"\x78\x9c"
_PIECE = 16 * 1024
# Brotli and bare deflate have no magic number, so a body that is wrongly labelled as packed is known by its own start.
_PLAIN = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<!doctype|<html|<head|<body|<\?xml|%PDF-|user-agent)", re.IGNORECASE)


def named_codings(content_encoding: str) -> list[str]:
    """Without the labels that pack nothing, such as `identity` or a charset."""
    return [label for label in re.findall(r"\w+", content_encoding.lower()) if label in _CODINGS]


def decode_body(chunks: Iterable[bytes], content_encoding: str, limit: int) -> bytes:
    """The body without its codings. `limit` holds for the packed bytes and for the output of each coding."""
    codings = named_codings(content_encoding)
    if len(codings) > MAX_CODINGS:
        raise PageError(Reason.BAD_REPLY, f"more than {MAX_CODINGS} content codings")
    body = b"".join(_limited(chunks, limit))
    for coding in reversed(codings):
        if body and not _PLAIN.match(body) and (coding != "gzip" or body.startswith((GZIP_MAGIC, _ZLIB_MAGIC))):
            body = b"".join(_limited(_unpack(body, coding, limit), limit))
    return body


def gunzip(packed: bytes, limit: int) -> Iterator[bytes]:
    """The content of a gzip file in pieces, so that a caller can keep what came before a fault."""
    return _limited(_unpack(packed, "gzip", limit), limit)


def _limited(pieces: Iterable[bytes], limit: int) -> Iterator[bytes]:
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > limit:
            raise PageError(Reason.TOO_LARGE, f"more than {limit:,} bytes")
        yield piece


def _unpack(packed: bytes, coding: str, limit: int) -> Iterator[bytes]:
    """Each decoder is stopped just past `limit`, so a bomb is never unpacked whole."""
    try:
        if coding == "zstd":
            with zstd.ZstdFile(io.BytesIO(packed)) as file:
                yield from iter(lambda: file.read1(limit + 1), b"")
        elif coding == "br":
            decoder = brotli.Decompressor()
            yield decoder.process(packed, output_buffer_limit=limit + 1)
            if not decoder.is_finished():
                raise EOFError
        else:
            yield from _inflate(packed, limit)
    except EOFError:
        raise PageError(Reason.BAD_REPLY, f"the {coding} stream is cut short") from None
    except (isal_zlib.error, brotli.error, zstd.ZstdError) as error:  # type: ignore[misc]
        raise PageError(Reason.BAD_REPLY, f"the {coding} stream is corrupt") from error


def _inflate(packed: bytes, limit: int) -> Iterator[bytes]:
    """`gzip.open` would fail on the comment that some page caches write after the last member."""
    window_bits = 31 if packed.startswith(GZIP_MAGIC) else 15 if packed[0] & 0x8F == 8 else -15  # gzip, zlib, bare
    source = io.BytesIO(packed)
    while source.tell() == 0 or packed.startswith(GZIP_MAGIC, source.tell()):
        member = isal_zlib.decompressobj(window_bits)
        while not member.eof:
            if not (piece := source.read(_PIECE)):
                raise EOFError
            yield member.decompress(piece, limit + 1)
        source.seek(-len(member.unused_data), io.SEEK_CUR)
