"""The work of compaction on one site. Rows move, and keep their addresses; none is lost or stored twice."""

import tempfile
import uuid
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from django.db.models import Max, QuerySet

from sites.models import Site
from stages import files
from stages.corpus.tombstones import PURGE
from stages.execution import disposal
from stages.execution.jobs import lifecycle
from stages.execution.jobs.contract import JobSlice
from stages.files import manifests, packs, tables, traces
from stages.files.packs import ADDRESS, Addresses
from stages.models import File, Snapshot, Tombstone, Trace

WORTH_REWRITING = 0.25  # a large file is left alone until this share of its rows is dead
WORTH_SPLITTING = 0.1  # fewer dead rows than this stay with the live ones
MOST_MERGED = 500  # files at once
GROUP_BYTES: dict[str, int] = {File.Kind.RECORDS: 8 * 1024 * 1024, File.Kind.LINKS: 2 * 1024 * 1024}  # unpacked


def pack_site(slice: JobSlice, mergeable: QuerySet[File], most_files: int, pack_bytes: int) -> None:
    _delete_merged(slice)
    for kind in GROUP_BYTES:
        while not _is_purging() and (found := list(mergeable.filter(kind=kind).select_related("site").order_by("id"))):
            if sum(file.size < pack_bytes // 2 for file in found) <= most_files:
                break
            live = _live(found[0].site, kind)
            if not _merge(slice, _choose(slice, found, live, pack_bytes), live):
                return
            _delete_merged(slice)


def _is_purging() -> bool:
    """A purge replaces files too, and goes first."""
    return Tombstone.objects.filter(purged_at=None).exists() or lifecycle.unfinished().filter(kind=PURGE).exists()


def _live(site: Site, kind: str) -> Addresses:
    """What a later snapshot could name: all that pages have or may go back to, and the published records."""
    if kind == File.Kind.LINKS:
        places = list(site.pages.filter(links_file__isnull=False).values_list("links_file", "links_row"))
        return packs.addresses([file for file, _ in places], [row for _, row in places])
    notes = site.pages.filter(undo__snapshot=site.state.published_id).values_list("undo", flat=True)
    spans = [(note["records_file_id"], note["records_row"], note["records"]) for note in notes if note["records"]]
    spans += site.pages.filter(records__gt=0).values_list("records_file", "records_row", "records")
    places = [(file, first + n) for file, first, count in spans for n in range(count)]
    published = Snapshot.objects.select_related("manifest").get(published_for=site.pk)
    own = packs.addresses([file for file, _ in places], [row for _, row in places])
    return np.union1d(own, manifests.addresses(tables.read(published.manifest.name)))


def _choose(slice: JobSlice, found: list[File], live: Addresses, pack_bytes: int) -> list[File]:
    """The smallest that fit into a pack. A file that outweighs all those before it must have enough dead rows."""
    reader, chosen, size = packs.Reader(found[0].site_id, found[0].kind), list[File](), 0
    for file in slice.checking(sorted(found, key=lambda file: file.size)):
        if len(chosen) == MOST_MERGED or (size + file.size > pack_bytes and len(chosen) > 1):
            break
        if len(chosen) > 1 and file.size > size:
            addresses = reader.addresses_of(file.pk)
            if np.isin(addresses, live, invert=True).sum() < WORTH_REWRITING * len(addresses):
                break
        chosen.append(file)
        size += file.size
    return sorted(chosen, key=lambda file: file.pk)


def _merge(slice: JobSlice, chosen: list[File], live: Addresses) -> bool:
    """As many of them as there is time for. Whether that was committed."""
    merged, read = list[File](), []
    for file in slice.checking(chosen):
        if len(merged) > 1 and slice.should_save:
            break
        merged.append(file)
        read.append(_with_addresses(file))
    table = pa.concat_tables(read, promote_options="permissive")
    del read
    is_live = np.isin(np.asarray(table[ADDRESS]), live)
    is_live |= (~is_live).sum() < WORTH_SPLITTING * len(table)
    site = merged[0].site
    newest = site.snapshots.aggregate(id=Max("id"))["id"]
    made = [
        _write(site, merged[0].kind, table, np.flatnonzero(rows), named_by)
        for rows, named_by in ((is_live, None), (~is_live, newest))
        if rows.any()
    ]
    names = [file.name for file in merged]
    with slice.transaction():
        lifecycle.lock_routine(PURGE)  # which a takedown needs to commit
        still_there = File.objects.filter(name__in=names).select_for_update().values_list("id")
        if is_safe := not _is_purging() and len(still_there) == len(names):
            _swap(merged, made)
            slice.cursor |= {"to_delete": names, "merged": slice.cursor.get("merged", 0) + len(names)}
            slice.row.update(cursor=slice.cursor)
    if not is_safe:
        disposal.delete_unnamed(file.name for file, _ in made)
    return is_safe


def _with_addresses(file: File) -> tables.Table:
    table = traces.records_in(file) if file.kind == File.Kind.RECORDS else tables.read(file.name)
    addresses = packs.addresses_in(file, table)
    if file.kind == File.Kind.RECORDS:
        names = tables.records_schema().names
        table = packs.derived(table, names).select(names)
    return table.drop_columns([ADDRESS] if ADDRESS in table.column_names else []).append_column(ADDRESS, [addresses])


def _write(site: Site, kind: str, table: tables.Table, rows: Addresses, named_by: int | None) -> tuple[File, set[int]]:
    """The pack's row, and its traces."""
    rows = rows[np.asarray(table[ADDRESS])[rows].argsort()]
    name = f"{files.site_folder(site.pk, site.slug)}/packs/{kind}-{uuid.uuid4().hex[:16]}.parquet"
    with tempfile.TemporaryFile() as content:
        tables.write(_groups(table, rows, GROUP_BYTES[kind]), table.schema, content)
        size = content.tell()
        files.store().write(name, content)
    traced = table.select(["id", "url", "page_url", "content_hash"]).take(rows) if kind == File.Kind.RECORDS else None
    found = traces.of_records(traced.to_pylist()) if traced is not None else set()
    return File(site=site, kind=kind, name=name, size=size, is_pack=True, named_by=named_by), found


def _groups(table: tables.Table, rows: Addresses, group_bytes: int) -> Iterator[tables.Table]:
    sizes = np.full(len(table), table.nbytes / len(table))
    if "text" in table.column_names:
        sizes = np.asarray(pc.binary_length(table["text"])) + (table.nbytes - table["text"].nbytes) / len(table)
    ends = np.flatnonzero(np.diff(sizes[rows].cumsum() // group_bytes)) + 1
    return (table.take(group) for group in np.split(rows, ends))


def _swap(merged: list[File], made: list[tuple[File, set[int]]]) -> None:
    Trace.objects.filter(file__in=merged).delete()
    File.objects.filter(id__in=[file.pk for file in merged if file.is_pack]).delete()
    File.objects.filter(id__in=[file.pk for file in merged]).update(kind=File.Kind.PACKED, size=0)
    for file, found in made:
        file.save()
        traces.save(file, found)


def _delete_merged(slice: JobSlice) -> None:
    if names := slice.cursor.get("to_delete"):
        disposal.wait_for_backup()  # before the cursor loses a name
        disposal.delete(slice, (names.pop() for _ in range(len(names))))
