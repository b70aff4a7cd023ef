"""Replaces one site's files with copies that lack the pages that were taken down."""

import io
import tempfile
import uuid
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, Any

import pyarrow as pa

from crawlmgr.db import database
from crawlmgr.engine import warc
from sites.models import Site
from stages import files
from stages.corpus import snapshots
from stages.corpus.tombstones import Tombstones
from stages.execution import runs
from stages.files import tables
from stages.models import File, Lease, Page, SiteState, Snapshot

_PIECE = 64 * 1024


@dataclass
class _Replacement:
    file: File
    name: str
    size: int
    offsets: dict[int, int] = field(default_factory=dict)  # of the pages that stay in a WARC file


class SiteFiles:
    """The rows of `File` stay and get new names, so all that points to them stays right."""

    def __init__(self, site: Site, tombstones: Tombstones, check: Callable[[], None]) -> None:
        self.site = site
        self.tombstones = tombstones
        self.check = check
        self.replaced: dict[str, _Replacement] = {}
        self.survivors: dict[int, int] = {}  # by manifest

    def purge(self) -> None:
        # Listed before the slices are interrupted, so that any of these that has no row afterwards never will.
        stored = [file.name for file in files.store().list(files.site_folder(self.site.pk, self.site.slug))]
        self._forget_pages()
        rewriters = {File.Kind.PAGES: self._pages, File.Kind.RECORDS: self._rows, File.Kind.LINKS: self._rows}
        for kind, rewrite in rewriters.items():
            for file in self.site.files.filter(kind=kind):
                self.check()
                with suppress(FileNotFoundError):
                    rewrite(file)
        done: set[int] = set()
        while not self._swap(done):  # a run may add a snapshot that names the old files
            for file in self.site.files.filter(kind=File.Kind.MANIFEST).exclude(id__in=done):
                self.check()
                self._manifest(file)
                done.add(file.pk)
        # The originals, and what dead slices or retention left behind, which may hold the pages too.
        for name in {*stored, *self.replaced} - set(self.site.files.values_list("name", flat=True)):
            self.check()
            files.store().delete(name)

    def _interrupt_slices(self) -> None:
        """They know neither the tombstones nor the new names. Their work is done again by slices that do."""
        for run_id in SiteState.objects.filter(site=self.site).values_list("latest_run", flat=True):
            runs.lock(run_id)
            Lease.objects.filter(run=run_id, name__startswith="run:").delete()

    def _forget_pages(self) -> None:
        with database.writing():
            self._interrupt_slices()
        for rows in database.in_pieces(self.site.pages.all(), "url", size=500):
            Page.objects.filter(id__in=[pk for pk, url in rows if self.tombstones.cover(url)]).delete()
        # An image's earlier versions cannot be told by their URL, so all go that no page names.
        named = self.site.pages.filter(media_file__isnull=False).values("media_file")
        self.site.files.filter(kind=File.Kind.MEDIA).exclude(id__in=named).delete()

    def _pages(self, file: File) -> None:
        members = list(_gzip_members(files.store().read(file.name)))
        kept = [(offset, member) for offset, member in members if not offset or not self._is_covered(member)]
        if len(kept) < len(members):
            content, offsets = io.BytesIO(), {}
            for offset, member in kept:
                offsets[offset] = content.tell()
                content.write(member)
            self._replace(file, content).offsets = offsets

    def _is_covered(self, warc_record: bytes) -> bool:
        return self.tombstones.cover(warc.read_response(warc_record).url)

    def _rows(self, file: File) -> None:
        """A covered row is emptied and stays, since the others are found by their numbers."""
        table = tables.read(file.name)
        covered = [bool(url) and self.tombstones.cover(url) for url in table["url"].to_pylist()]
        if any(covered):
            blank = {column.name: _empty(column.type) for column in table.schema} | {"fields": "{}"}
            rows = [blank if is_covered else row for row, is_covered in zip(table.to_pylist(), covered, strict=True)]
            self._replace_table(file, rows, table.schema)

    def _manifest(self, file: File) -> None:
        stored = tables.read(file.name).to_pylist()
        rows = [self._renamed(row) for row in stored if not self.tombstones.cover(row["url"])]
        if rows != stored:
            self._replace_table(file, rows, snapshots.MANIFEST)
            self.survivors[file.pk] = sum(row["duplicate_of"] is None for row in rows)

    def _renamed(self, row: dict[str, Any]) -> dict[str, Any]:
        columns = ("records_file", "links_file", "body_file")
        changes: dict[str, Any] = {
            name: self.replaced[row[name]].name for name in columns if row[name] in self.replaced
        }
        if "body_file" in changes:
            changes["body_offset"] = self.replaced[row["body_file"]].offsets[row["body_offset"]]
        return row | changes

    def _replace_table(self, file: File, rows: list[dict[str, Any]], schema: Any) -> None:
        with tempfile.SpooledTemporaryFile(1024 * 1024) as content:
            tables.write([pa.Table.from_pylist(rows, schema)], schema, content)
            self._replace(file, content)

    def _replace(self, file: File, content: IO[bytes]) -> _Replacement:
        folder, _, old_name = file.name.rpartition("/")
        name = f"{folder}/{file.kind}-{uuid.uuid4().hex[:16]}.{old_name.partition('.')[2]}"
        self.replaced[file.name] = _Replacement(file, name, content.tell())
        files.store().write(name, content)
        return self.replaced[file.name]

    def _swap(self, manifests_seen: set[int]) -> bool:
        with database.writing():
            self._interrupt_slices()
            if self.site.files.filter(kind=File.Kind.MANIFEST).exclude(id__in=manifests_seen).exists():
                return False
            for replacement in self.replaced.values():
                File.objects.filter(pk=replacement.file.pk).update(name=replacement.name, size=replacement.size)
                moved = list(Page.objects.filter(body_file=replacement.file))
                for page in moved:
                    page.body_offset = replacement.offsets[page.body_offset]
                Page.save_all(moved, ["body_offset"])
            for manifest_id, records in self.survivors.items():
                Snapshot.objects.filter(manifest=manifest_id).update(records=records)
        return True


def _empty(kind: Any) -> Any:
    if pa.types.is_struct(kind):
        return {member.name: _empty(member.type) for member in kind}
    return [] if pa.types.is_list(kind) else 0 if pa.types.is_integer(kind) else ""


def _gzip_members(data: bytes) -> Iterator[tuple[int, bytes]]:
    start = 0
    while start < len(data):
        unpacker, position = zlib.decompressobj(wbits=31), start
        while not unpacker.eof and position < len(data):
            unpacker.decompress(data[position : position + _PIECE])
            position = min(position + _PIECE, len(data))
        end = position - len(unpacker.unused_data)
        yield start, data[start:end]
        start = end
