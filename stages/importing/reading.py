"""The step that reads an archive. Its pages go to files in storage, and each reply gets a row."""

import io
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from django.conf import settings

from crawlmgr.engine import urls
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.outcomes import Reason
from stages import files
from stages.corpus.tombstones import Tombstones
from stages.execution import fates
from stages.execution.jobs.contract import Elsewhere, JobFailed, JobSlice
from stages.execution.slices import TimeUp
from stages.models import Capture

FOLDER = "imports"
FILE_BYTES = 32 * MEBIBYTE
FILE_CAPTURES = 2000
LONGEST_SLICE = 600  # seconds


def key_of(source_import: str, url: str) -> uuid.UUID:
    return uuid.UUID(urls.digest(source_import, urls.key(url)))


def read(slice: JobSlice) -> None:
    """A gzipped file cannot be entered in the middle, so a slice that has had to skip far goes on for longer."""
    from crawlmgr.engine.fetching import scanning
    from crawlmgr.engine.library import web_archives

    name, hosts, skip = slice.job.arguments["name"], set(slice.job.arguments["hosts"]), slice.cursor.get("read", 0)
    tombstones, waiting, size = Tombstones(), list[tuple[Capture, bytes]](), 0
    began = until = time.monotonic()
    with _opened(slice) as file:
        try:
            for number, found in enumerate(slice.checking(web_archives.captures(file, settings.LIMITS, skip)), 1):
                if number == skip:
                    until = began + min(LONGEST_SLICE, 10 * (time.monotonic() - began))
                if found and not (hosts and hosts.isdisjoint(urls.domains(urls.host(found[0].url)))):
                    reply, error = found
                    capture = Capture(source_import=name, key=key_of(name, reply.url), url=reply.url)
                    capture.authority, capture.fetched_at = urls.split(reply.url).authority[:261], reply.fetched_at
                    capture.reason, capture.detail = (error.reason, fates.storable(error.detail)) if error else ("", "")
                    capture.reason = Reason.TAKEN_DOWN if tombstones.cover(reply.url) else capture.reason
                    packed = scanning.Download("", b"") if capture.reason else scanning.pack(reply, "")
                    capture.digest, capture.body_bytes = packed.digest, len(reply.body)
                    waiting.append((capture, packed.warc_record))
                    size += len(packed.warc_record)
                if number > skip and (size > FILE_BYTES or len(waiting) >= FILE_CAPTURES or _is_due(slice, until)):
                    with suppress(TimeUp if time.monotonic() < until else ()):  # type: ignore[arg-type]
                        _commit(slice, waiting, read=number)
                    tombstones, waiting, size = Tombstones(), [], 0
        except web_archives.Damaged as error:
            slice.cursor["damage"] = f"{slice.unit.partition(' ')[2]}: {error}"
    with suppress(TimeUp):
        _commit(slice, waiting, read=2**62)


def _is_due(slice: JobSlice, until: float) -> bool:
    return slice.should_save and (slice.seconds_left > 0 or time.monotonic() >= until)


@contextmanager
def _opened(slice: JobSlice) -> Iterator[IO[bytes]]:
    source = slice.job.arguments["files"][int(slice.unit.partition(" ")[0]) - 1]
    if "stored" in source:
        with tempfile.TemporaryFile() as file:
            files.store().download(source["stored"], file)
            file.seek(0)
            yield file
        return
    path = Path(source["path"])
    if not path.is_file() or path.stat().st_size != source["size"]:
        why = f"{path} has changed or gone since the import began"
        raise Elsewhere(f"{why}, or is on another machine") if settings.CELERY_BROKER_URL else JobFailed(why)
    with path.open("rb") as file:
        yield file


def _commit(slice: JobSlice, waiting: list[tuple[Capture, bytes]], read: int) -> None:
    """A host's pages lie together in the file, so that its run reads them with one request."""
    name, content = f"{FOLDER}/{slice.job.arguments['name']}/{uuid.uuid4().hex[:16]}.warc.gz", io.BytesIO()
    for capture, record in sorted(waiting, key=lambda one: one[0].authority):
        if record:
            capture.file, capture.offset, capture.length = name, content.tell(), content.write(record)
    if content.tell():
        files.store().write(name, content)
    slice.items += len(waiting)
    with slice.saving(read=read):
        Capture.objects.bulk_create(capture for capture, _ in waiting)
