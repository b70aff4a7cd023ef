"""The replies in the archives of other crawlers: WARC files, gzipped or not, and WACZ files, which hold several."""

import gzip
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from crawlmgr.engine import content, urls, warc
from crawlmgr.engine.fetching.client import failure
from crawlmgr.engine.library import local_files
from crawlmgr.engine.limits import Limits
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy.wanted import Wanted
from crawlmgr.engine.replies import REDIRECTS, Reply

ENDINGS = (".warc", ".warc.gz", ".arc", ".arc.gz", ".wacz")

_FAULTS = (OSError, ValueError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, RuntimeError)
_NO_ARCHIVE = "it is neither a WARC nor a WACZ file"


class Damaged(ValueError):
    """What came before the damage has been read."""


def files_in(paths: Iterable[Path]) -> list[Path]:
    """Raises `ValueError` for one that is no archive."""
    found: list[Path] = []
    for path in paths:
        inside = (
            [one for one in local_files.walk(path, None) if one.name.lower().endswith(ENDINGS)]
            if path.is_dir()
            else [path]
        )
        if not inside:
            raise ValueError(f"cannot read {path}: it is a folder with no WARC or WACZ file")
        for one in inside:
            try:
                with one.open("rb") as file:
                    check(file)
            except (OSError, Damaged) as error:
                raise ValueError(f"cannot read {one}: {getattr(error, 'strerror', None) or error}") from None
        found += (one.resolve() for one in inside)
    return list(dict.fromkeys(found))


def check(file: IO[bytes]) -> None:
    """By its beginning."""
    with _reading():
        if next(_warc_files(file), None) is None:
            raise Damaged(_NO_ARCHIVE)
    file.seek(0)


def captures(file: IO[bytes], limits: Limits, skip: int = 0) -> Iterator[tuple[Reply, PageError | None] | None]:
    """Each with the reason why it is no page, if any. Those of no web URL, and the skipped ones, give None."""
    with _reading():
        found = (capture for stream in _warc_files(file) for capture in warc.replies_in(stream))
        for number, (reply, record) in enumerate(found):
            if number >= skip and reply.url.lower().startswith("http") and (url := urls.resolve(reply.url, reply.url)):
                reply.url = url
                yield reply, _objection(reply, record, limits)
            else:
                yield None


@contextmanager
def _reading() -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise Damaged(str(error) or type(error).__name__) from None


def _warc_files(file: IO[bytes], depth: int = 0) -> Iterator[IO[bytes]]:
    start = file.read(4)
    file.seek(0)
    with ExitStack() as stack:
        if start.startswith(b"PK"):
            archive = stack.enter_context(zipfile.ZipFile(file))
            for name in sorted(name for name in archive.namelist() if name.lower().endswith(ENDINGS) and depth < 2):
                if archive.getinfo(name).file_size and not name.startswith("__MACOSX/"):
                    with archive.open(name) as inner:
                        yield from _warc_files(inner, depth + 1)
            return
        # Unpacking here also covers a WARC file that was gzipped as a whole, which warcio refuses.
        stream: Any = (
            stack.enter_context(gzip.GzipFile(fileobj=file, mode="rb")) if start.startswith(b"\x1f\x8b") else file
        )
        if not stream.read(9).startswith((b"WARC/", b"filedesc:")):
            raise Damaged(_NO_ARCHIVE)
        stream.seek(0)
        yield _Strict(stream)  # type: ignore[misc]


class _Strict:
    """warcio takes a gzip stream that breaks off for the end of the file."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream, self.tell = stream, stream.tell

    def read(self, size: int = -1) -> bytes:
        try:
            return self._stream.read1(size)  # type: ignore[attr-defined, no-any-return]
        except EOFError:
            raise OSError("the file breaks off") from None


def _objection(reply: Reply, record: Any, limits: Limits) -> PageError | None:
    header = record.rec_headers.get_header
    if record.rec_type == "revisit" or reply.status == 304:
        return PageError(Reason.EXACT_DUPLICATE, f"of {header('WARC-Refers-To-Target-URI') or 'an earlier capture'}")
    if reply.status in REDIRECTS and (target := reply.location):
        return PageError(Reason.REDIRECTED, f"to {target}")
    if reply.status >= 300:
        return failure(reply)
    # A browser's archive also holds what scripts have asked for, and wget's holds robots.txt.
    is_a_part = header("WARC-Resource-Type", "document") != "document" or urls.split(reply.url).path == "/robots.txt"
    if is_a_part or not Wanted().downloads(reply.content_type):
        return PageError(Reason.UNWANTED_TYPE, content.declared_type(reply.content_type))
    if error := warc.read_body(record, reply, limits.body_bytes, limits.document_bytes) or failure(reply):
        return error
    if (media := content.media_type(reply)) == content.LISTING:
        return PageError(Reason.LISTING_READ)
    return None if Wanted().yields_record(media) else PageError(Reason.UNWANTED_TYPE, media)
