"""Replaces one site's files with copies that lack what was taken down."""

import io
import tempfile
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawlmgr.db import database
from crawlmgr.engine import urls, warc
from crawlmgr.engine.outcomes import Reason
from sites.models import Site
from stages import files
from stages.corpus import fingerprints
from stages.corpus.removals import Removals
from stages.corpus.tombstones import JUDGED, Tombstones
from stages.execution import runs
from stages.execution.jobs.contract import JobSlice
from stages.files import bodies, manifests, packs, tables, traces
from stages.models import File, Page, Snapshot, Trace, WithheldBody
from stages.upkeep import packing

Kind = File.Kind


class SiteFiles:
    """The rows of `File` stay, and get their new names all at once, so all that points to them stays right.

    Until then the cursor holds the replacements by their old names, and how far each kind of file has come.
    """

    def __init__(self, site: Site, tombstones: Tombstones, slice: JobSlice) -> None:
        self.site, self.tombstones, self.slice = site, tombstones, slice
        self.replaced: dict[str, dict[str, Any]] = slice.cursor.setdefault("replaced", {})
        self._reader = packs.Reader(site.pk)
        self.copy_pages: list[str] = slice.cursor.setdefault("copy_pages", [])  # URL keys of pages that showed it

    def purge(self) -> None:
        if self.slice.cursor.get("swapped"):
            return
        self.digests = fingerprints.traces_on(self.site.slug, self.tombstones)
        withheld = WithheldBody.objects.filter(file__site=self.site)
        last = self.slice.cursor.setdefault(
            "withheld", withheld.order_by("id").values_list("id", flat=True).last() or 0
        )
        self.withheld = withheld.filter(id__lte=last)
        if "had_pages" not in self.slice.cursor:
            self.slice.save(had_pages=self._forget_pages())
        self._each(Kind.RECORDS, traces.files_with(self.digests, site=self.site, kind=Kind.RECORDS), self._records)
        of_pages = fingerprints.url_traces(self.tombstones) | set(map(traces.of_key, self.copy_pages))
        with_pages = traces.files_with(of_pages, site=self.site, kind=Kind.PAGES)
        self._each(Kind.PAGES, {*with_pages, *File.objects.filter(id__in=self.withheld.values("file"))}, self._pages)
        if self.slice.cursor["had_pages"]:
            self._each(Kind.LINKS, self.site.files.filter(kind=Kind.LINKS), self._links)
        while self.replaced and not self.slice.cursor.get("swapped"):  # a run may add a snapshot that names old files
            later = self.site.files.filter(id__gt=min(one.get("oldest", one["id"]) for one in self.replaced.values()))
            self._each(Kind.GRAPH, later.filter(kind=Kind.GRAPH), self._graph)
            self._manifests(later)
            self._swap(later)
        with self.slice.transaction():
            self.withheld.delete()

    def _each(self, kind: str, found: Iterable[File], rewrite: Callable[[File], None]) -> None:
        for file in sorted(found, key=lambda file: file.pk):
            if file.pk > self.slice.cursor.get(kind, 0):
                with suppress(FileNotFoundError):
                    rewrite(file)
                self.slice.advance(**{kind: file.pk})

    def _forget_pages(self) -> bool:
        """Whether the site has had any of the pages themselves."""
        found = bool(traces.files_with(fingerprints.url_traces(self.tombstones), site=self.site))
        for rows in self.slice.checking(database.in_pieces(self.site.pages.all(), "url", size=500)):
            if covered := [pk for pk, url in rows if self.tombstones.cover(url)]:
                found = True
                with self.slice.transaction():
                    runs.interrupt(self.site.pk)  # or a slice could write them again
                    Page.objects.filter(id__in=covered).delete()
        return found

    def _records(self, file: File) -> None:
        """A row is emptied and stays, since the others are found by their numbers."""
        table = traces.records_in(file)
        hidden = pc.and_(self.tombstones.hide(table, self.site.slug), pc.not_equal(table["id"], ""))
        if not (gone := table.filter(hidden).select(["url", "page_url", "metadata"]).to_pylist()):
            return
        addresses = packs.addresses_in(file, table)
        blanked = set(addresses[np.asarray(hidden)].tolist())
        file_ids = np.unique(packs.split(addresses[np.asarray(hidden)])[0]).tolist()
        self._replace_table(file, _blanked(table, hidden), oldest=file_ids[0])
        shown_on = {urls.key(url) for row in gone if not self.tombstones.cover(url := row["page_url"] or row["url"])}
        self.copy_pages += sorted(shown_on.difference(self.copy_pages))
        kept = set(addresses[np.asarray(pc.not_equal(table["id"], ""))].tolist()) - blanked
        with self.slice.transaction():
            for names in database.chunks(filter(None, (row["metadata"]["file"] for row in gone))):
                self.site.files.filter(kind=Kind.MEDIA, name__in=names).delete()
            for page in (
                one for ids in database.chunks(file_ids) for one in self.site.pages.filter(records_file__in=ids)
            ):
                own = packs.addresses(page.records_file_id, range(page.records_row, page.records_row + page.records))
                if not blanked.isdisjoint(own.tolist()):
                    runs.interrupt(self.site.pk)
                    self._withhold(page, keeps_records=not kept.isdisjoint(own.tolist()))

    def _withhold(self, page: Page, *, keeps_records: bool) -> None:
        values: dict[str, object] = {} if keeps_records else {"records": 0, "records_file": None}
        if page.digest == page.records_digest:
            values |= {"withheld": True} | ({} if keeps_records else {"reason": Reason.TAKEN_DOWN, "detail": ""})
        Page.objects.filter(pk=page.pk).update(**values)

    def _pages(self, file: File) -> None:
        """Of a page that has shown a copy, every body goes but the one that it has now, if that is clean."""
        clean = set(self.site.pages.filter(body_file=file, withheld=False).values_list("body_offset", flat=True))
        unwanted = {*self.copy_pages, *map(urls.key, self.withheld.filter(file=file).values_list("url", flat=True))}
        content, dropped = io.BytesIO(), list[list[int]]()
        for offset, member in bodies.members(file.name):
            url = warc.read_response(member).url if offset else ""
            if not url or not (self.tombstones.cover(url) or (urls.key(url) in unwanted and offset not in clean)):
                content.write(member)
            elif dropped and dropped[-1][1] == offset:
                dropped[-1][1] += len(member)
            else:
                dropped.append([offset, offset + len(member)])
        if dropped:
            self._replace(file, content, dropped=dropped)

    def _links(self, file: File) -> None:
        table = tables.read(file.name)
        if pc.any(covered := self.tombstones.covered(table["url"])).as_py():
            oldest = packs.split(packs.addresses_in(file, table)[np.asarray(covered)])[0].min()
            self._replace_table(file, _blanked(table, covered), oldest=int(oldest))

    def _graph(self, file: File) -> None:
        table = tables.read(file.name)
        kept = table.filter(pc.invert(pc.or_(*(self.tombstones.covered(table[name]) for name in ("url", "redirect")))))
        if not (rewritten := self._renamed(kept, "links_file")).equals(table):
            self._replace_table(file, rewritten)

    def _manifests(self, later: Any) -> None:
        cursor, removals = self.slice.cursor, Removals(self.site.pk)
        snapshots = self.site.snapshots.filter(manifest__in=later.filter(id__gt=cursor.get(Kind.MANIFEST, 0)))
        for stretch in self.slice.stretches(snapshots.select_related("manifest").defer("figures").order_by("manifest")):
            for snapshot in stretch:
                with suppress(FileNotFoundError):
                    self._manifest(snapshot, removals)
                cursor[Kind.MANIFEST] = snapshot.manifest_id
            with self.slice.saving():
                removals.save()

    def _manifest(self, snapshot: Snapshot, removals: Removals) -> None:
        table = tables.read(snapshot.manifest.name)
        hidden = self.tombstones.hide(manifests.in_full(table, JUDGED, self._reader), self.site.slug)
        if snapshot.published_at:
            removals.add(snapshot.pk, table.filter(hidden), self._reader)
        kept = self._renamed(
            self._moved_bodies(table.filter(pc.invert(hidden))), "records_file", "links_file", "body_file"
        )
        if not kept.equals(table):
            records = len(kept.filter(manifests.survives(kept)))
            self._replace_table(snapshot.manifest, kept, counts={"records": records, "duplicates": len(kept) - records})

    def _moved_bodies(self, manifest: tables.Table) -> tables.Table:
        names, offsets = manifest["body_file"].to_pylist(), manifest["body_offset"].to_pylist()
        replaced = self.replaced if manifests.is_full(manifest) else {one["id"]: one for one in self.replaced.values()}
        for row, name in enumerate(names):
            if name in replaced:
                offsets[row] = _moved(offsets[row], replaced[name]["dropped"])
                names[row] = None if offsets[row] is None else name
        return _with(_with(manifest, "body_file", names), "body_offset", offsets)

    def _renamed(self, table: tables.Table, *columns: str) -> tables.Table:
        """Only files of earlier versions have names in them."""
        for column in (name for name in columns if name in table.column_names and table[name].type == pa.string()):
            names = table[column].to_pylist()
            table = _with(
                table, column, [self.replaced[name]["name"] if name in self.replaced else name for name in names]
            )
        return table

    def _replace_table(self, file: File, table: tables.Table, **more: object) -> None:
        with tempfile.SpooledTemporaryFile(1024 * 1024) as content:
            rows = max(1, len(table) * packing.GROUP_BYTES.get(file.kind, table.nbytes) // max(table.nbytes, 1))
            tables.write((table.slice(at, rows) for at in range(0, len(table), rows)), table.schema, content)
            self._replace(file, content, **more)

    def _replace(self, file: File, content: IO[bytes], **more: object) -> None:
        folder, _, old_name = file.name.rpartition("/")
        name, size = f"{folder}/{file.kind}-{uuid.uuid4().hex[:16]}.{old_name.partition('.')[2]}", content.tell()
        files.store().write(name, content)
        self.replaced[file.name] = {"id": file.pk, "name": name, "size": size, **more}
        self.slice.items += 1

    def _swap(self, later: Any) -> None:
        cursor = self.slice.cursor
        with self.slice.saving():
            runs.interrupt(self.site.pk)  # its slices know none of the new names
            unseen = (later.filter(kind=kind, id__gt=cursor.get(kind, 0)) for kind in (Kind.GRAPH, Kind.MANIFEST))
            if next(unseen).exists() or self.site.snapshots.filter(manifest__in=next(unseen)).exists():
                return
            for new in self.replaced.values():
                File.objects.filter(pk=new["id"]).update(name=new["name"], size=new["size"])
                if "counts" in new:
                    Snapshot.objects.filter(manifest=new["id"]).update(**new["counts"])
                moved = list(Page.objects.filter(body_file=new["id"])) if "dropped" in new else []
                for page in moved:
                    offset = _moved(page.body_offset, new["dropped"])
                    page.body_offset, page.body_file_id = (0, None) if offset is None else (offset, new["id"])
                Page.save_all(moved, ["body_offset", "body_file"])
            for digests in database.chunks(self.digests):
                Trace.objects.filter(digest__in=digests, file__site=self.site).delete()
            cursor |= {"swapped": True, "replaced": {}}


def _moved(offset: int, dropped: list[list[int]]) -> int | None:
    """Where a WARC record lies once these spans are cut out, unless it is in one."""
    if any(start <= offset < end for start, end in dropped):
        return None
    return offset - sum(end - start for start, end in dropped if end <= offset)


def _with(table: tables.Table, column: str, values: list[Any]) -> tables.Table:
    field = table.schema.field(column)
    return table.set_column(table.column_names.index(column), field, pa.array(values, field.type))


def _blanked(table: tables.Table, mask: Any) -> tables.Table:
    blank = {column.name: _empty(column.type) for column in table.schema} | {"fields": "{}"}
    blank.pop(packs.ADDRESS, None)
    rows = [row | blank if is_blank else row for row, is_blank in zip(table.to_pylist(), mask.to_pylist(), strict=True)]
    return pa.Table.from_pylist(rows, table.schema)


def _empty(kind: Any) -> Any:
    if pa.types.is_struct(kind):
        return {member.name: _empty(member.type) for member in kind}
    return [] if pa.types.is_list(kind) else 0 if pa.types.is_integer(kind) else ""
