"""Records from documents, WARC files and LinkedIn exports on disk. Every page gives one, if only with an error."""

import gzip
import re
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import UTC, datetime
from functools import partial
from itertools import filterfalse
from pathlib import Path

from crawlmgr.engine import content, platforms, urls, warc
from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.extraction import empty_record, extract_page
from crawlmgr.engine.limits import MEBIBYTE, Limits
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.records import Record
from crawlmgr.engine.replies import Reply
from crawlmgr.engine.runtime import sandbox
from crawlmgr.engine.runtime.batching import batches

SOURCE = "files"
CHUNK = 100  # pages; fewer are not worth starting another process
PENDING_BYTES = 64 * MEBIBYTE  # unpacked bodies that wait for their records, however many workers there are

_OWN_URL = re.compile(rb"""<(?:link|meta)\s[^>]{0,300}?(?:canonical|og:url)[^>]{0,300}>""")
_URL = re.compile(rb"""https?://[^"'\s>]+""")

Page = tuple[Reply, PageError | None]


def files_in(paths: Iterable[Path], without: Path | None = None) -> tuple[list[Path], list[Path]]:
    """The files to read, and those in folders that are of no known type. `without` is where the output goes."""
    files, others = list[Path](), list[Path]()
    for path in paths:
        if not path.is_dir():
            if not path.is_file():
                raise ValueError(f"cannot read {path}: no such file")
            files.append(path)
            continue
        found = list(walk(path, without and without.resolve()))
        if not any(map(_is_known, found)):
            raise ValueError(f"cannot read {path}: it is a folder with no file of a known type")
        files += filter(_is_known, found)
        others += filterfalse(_is_known, found)
    return files, others


def walk(folder: Path, without: Path | None) -> Iterator[Path]:
    """In the order of their names, without hidden files, Office's lock files and links to folders."""
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$")) or path.resolve() == without:
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from walk(path, without)


def _is_known(path: Path) -> bool:
    name = path.name.lower().removesuffix(".gz")
    return name.endswith((".warc", ".arc")) or content.type_by_name(name) in content.CONTENT_TYPES


def extract_files(
    paths: Iterable[Path], settings: ExtractionSettings, limits: Limits, workers: int
) -> Iterator[Record]:
    pages = (page for path in paths for page in _pages(path, limits))
    with ThreadPoolExecutor(workers) as pool:
        pending: deque[tuple[Future[list[Record]], int]] = deque()
        for chunk in batches(pages, _size, min(sandbox.BATCH_BYTES, PENDING_BYTES // workers), CHUNK):
            pending.append((pool.submit(_extract, chunk, settings, limits), sum(map(_size, chunk))))
            while len(pending) > workers or sum(size for _, size in pending) > PENDING_BYTES:
                yield from pending.popleft()[0].result()
        for future, _ in pending:
            yield from future.result()


def _size(page: Page) -> int:
    return len(page[0].body)


def _extract(pages: list[Page], settings: ExtractionSettings, limits: Limits) -> list[Record]:
    readable = [reply for reply, error in pages if error is None]
    results = iter(list(sandbox.each(partial(extract_page, source=SOURCE, settings=settings), readable, limits)))
    records = []
    for reply, error in pages:
        result = error or next(results)
        records += [empty_record(reply, SOURCE, result)] if isinstance(result, PageError) else result
    return records


def _pages(path: Path, limits: Limits) -> Iterator[Page]:
    media = content.type_by_name(path.name.removesuffix(".gz"))
    try:
        with path.open("rb") as raw:
            if path.suffix.lower() == ".zip":
                from crawlmgr.engine.platforms.linkedin import export

                yield (
                    Reply(path.resolve().as_uri(), 200, [("Content-Type", export.MEDIA_TYPE)], export.reduce(raw)),
                    None,
                )
                return
            # Unpacking here also covers a WARC file that was gzipped as a whole, which warcio refuses.
            file = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(b"\x1f\x8b") else raw
            if file.peek(16).startswith((b"WARC/", b"filedesc:")):
                yield from warc.read_file(file, limits.body_bytes, limits.document_bytes)  # type: ignore[arg-type]
                return
            limit = limits.bytes_for(document=media in content.DOCUMENTS or file.peek(5).startswith(b"%PDF-"))
            body = file.read(limit + 1)
    except (OSError, ValueError, EOFError, zlib.error) as error:
        raise ValueError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None
    headers = [("Content-Type", media)]
    modified = datetime.fromtimestamp(path.stat().st_mtime, UTC)
    too_large = PageError(Reason.TOO_LARGE, f"more than {limit:,} bytes") if len(body) > limit else None
    yield Reply(_platform_url(body) or path.resolve().as_uri(), 200, headers, body, modified), too_large


def _platform_url(body: bytes) -> str | None:
    """Where a page that was saved from a platform came from, so that the platform reads it."""
    written = (tag := _OWN_URL.search(body, 0, 500_000)) and _URL.search(tag[0])
    url = urls.resolve(written[0].decode(errors="replace"), "http://invalid/") if written else None
    platform = platforms.for_url(url) if url else platforms.GENERAL
    return None if platform is platforms.GENERAL or platform.is_api else url
