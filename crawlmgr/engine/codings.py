"""Undoes Content-Encoding as browsers do, a piece at a time, so that a bomb is stopped long before it has unpacked."""

import re
import zlib
from collections.abc import Callable, Iterable, Iterator

from crawlmgr.engine.outcomes import PageError, Reason

ACCEPT_ENCODING = "gzip, deflate, br, zstd"
MAX_CODINGS = 4
GZIP_MAGIC = b"\x1f\x8b"

_PIECE = 256 * 1024
_ZSTD_MAGIC = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or a skippable one
# Brotli and bare deflate have no magic number, so a body that is wrongly labelled as one is known by its own start.
_PLAIN = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:<!doctype|<html|<head|<body|<\?xml|%PDF-|user-agent)", re.IGNORECASE)


class _Source:
    """Packed bytes, of which a decoder may look ahead and hand back what it did not use."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = (chunk for chunk in chunks if chunk)
        self._held = b""
        self._position = 0

    def peek(self, size: int) -> bytes:
        while len(self._held) - self._position < size and (chunk := next(self._chunks, b"")):
            self._held, self._position = self._held[self._position :] + chunk, 0
        return self._held[self._position : self._position + size]

    def take(self, most: int) -> bytes:
        self.peek(1)
        piece = self._held[self._position : self._position + most]
        self._position += len(piece)
        return piece

    def hand_back(self, size: int) -> None:
        """Returns the end of the piece taken last."""
        self._position -= size

    def rest(self) -> Iterator[bytes]:
        while piece := self.take(_PIECE):
            yield piece


def decode_body(chunks: Iterable[bytes], content_encoding: str, limit: int) -> bytes:
    """The body without its codings. `limit` holds for the packed bytes and for the output of each coding."""
    labels = [label.partition(";")[0].strip(" \t\"'") for label in content_encoding.lower().split(",")]
    decoders = [_DECODERS[label] for label in reversed(labels) if label in _DECODERS]
    if len(decoders) > MAX_CODINGS:
        raise PageError(Reason.BAD_REPLY, f"more than {MAX_CODINGS} content codings")
    pieces = _limited(chunks, limit)
    for decoder in decoders:
        pieces = _limited(_decoded(_Source(pieces), decoder), limit)
    return b"".join(pieces)


def gunzip(packed: bytes, limit: int) -> Iterator[bytes]:
    """The content of a gzip file in pieces, so that a caller can keep what came before a fault."""
    return _limited(_gzip(_Source([packed])), limit)


def _limited(pieces: Iterable[bytes], limit: int) -> Iterator[bytes]:
    size = 0
    for piece in pieces:
        size += len(piece)
        if size > limit:
            raise PageError(Reason.TOO_LARGE, f"more than {limit:,} bytes")
        yield piece


def _decoded(source: _Source, decoder: Callable[[_Source], Iterator[bytes]]) -> Iterator[bytes]:
    head = source.peek(32)
    yield from decoder(source) if head and not _PLAIN.match(head) else source.rest()
    # Trailing garbage is read too: only a reply read to its end frees its connection and shows that it was whole.
    for _ in source.rest():
        pass


def _gzip(source: _Source) -> Iterator[bytes]:
    if source.peek(2) != GZIP_MAGIC:
        yield from _inflate(source, zlib.MAX_WBITS) if _has_zlib_wrapper(source.peek(2)) else source.rest()
    while source.peek(2) == GZIP_MAGIC:
        yield from _inflate(source, 16 + zlib.MAX_WBITS)


def _deflate(source: _Source) -> Iterator[bytes]:
    head = source.peek(2)
    if head == GZIP_MAGIC:
        return _gzip(source)
    return _inflate(source, zlib.MAX_WBITS if _has_zlib_wrapper(head) else -zlib.MAX_WBITS)


def _has_zlib_wrapper(head: bytes) -> bool:
    """Deflate with a window of at most 32 KiB, no preset dictionary, and the check bits right (RFC 1950)."""
    return len(head) == 2 and head[0] & 0x8F == 8 and not head[1] & 0x20 and int.from_bytes(head) % 31 == 0


def _inflate(source: _Source, window_bits: int) -> Iterator[bytes]:
    inflater = zlib.decompressobj(window_bits)
    while not inflater.eof:
        packed = source.take(16 * 1024)
        try:
            piece = inflater.decompress(packed, _PIECE)
        except zlib.error as error:
            raise _corrupt("gzip or deflate") from error
        if not (packed or piece or inflater.eof):
            raise _cut("gzip or deflate")
        source.hand_back(len(inflater.unused_data if inflater.eof else inflater.unconsumed_tail))
        yield piece


def _brotli(source: _Source) -> Iterator[bytes]:
    import brotli

    decoder = brotli.Decompressor()
    while not decoder.is_finished():
        hungry = decoder.can_accept_more_data()
        packed = source.take(_PIECE) if hungry else b""
        try:
            piece = decoder.process(packed, output_buffer_limit=_PIECE)
        except brotli.error as error:
            raise _corrupt("brotli") from error
        if hungry and not (packed or piece or decoder.is_finished()):
            raise _cut("brotli")
        yield piece


def _zstd(source: _Source) -> Iterator[bytes]:
    import zstandard

    if not _ZSTD_MAGIC.match(source.peek(4)):
        yield from source.rest()
    context = zstandard.ZstdDecompressor()
    while _ZSTD_MAGIC.match(source.peek(4)):
        frame = context.decompressobj()
        while not frame.eof:
            # The library cannot bound its output. Four bytes unpack to 128 KiB at most, so these make at most 4 MiB.
            if not (packed := source.take(128)):
                raise _cut("zstd")
            try:
                piece = frame.decompress(packed)
            except zstandard.ZstdError as error:
                raise _corrupt("zstd") from error
            yield piece
        source.hand_back(len(frame.unused_data))


def _corrupt(coding: str) -> PageError:
    return PageError(Reason.BAD_REPLY, f"the {coding} stream is corrupt")


def _cut(coding: str) -> PageError:
    return PageError(Reason.BAD_REPLY, f"the {coding} stream is cut short")


_DECODERS = {"gzip": _gzip, "x-gzip": _gzip, "deflate": _deflate, "x-deflate": _deflate, "br": _brotli, "zstd": _zstd}
