"""Saving the fingerprints of what is taken down, and finding the files that may hold it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from crawlmgr.db import database, inserting
from crawlmgr.engine.dedupe import resemblance
from stages.corpus.tombstones import ANY_SITE, Tombstones
from stages.files import tables, traces
from stages.models import File, Fingerprint, Tombstone

SHORT_ITEM = 200  # characters

_ORIGIN = "origin"  # the id of the file that a record was first written to


class Version(NamedTuple):
    """One stored version of a record, without its text. See `Fingerprint`."""

    source: str
    record_id: str
    url: str
    content_hash: str
    signature: bytes = b""
    everywhere: bool = False


def save(tombstone: Tombstone, versions: Iterable[Version]) -> int:
    """Returns how many were new. Call this in a transaction."""
    rows = ((tombstone.pk, *version) for version in sorted(versions))
    return len(
        inserting.insert_values(
            Fingerprint, ["tombstone", *Version._fields], rows, "ON CONFLICT DO NOTHING RETURNING id"
        )
    )


def save_wording(known_hash: str, version: Version) -> None:
    """The body that gave a copy was once stored in other words, as before its site's template was known."""
    for tombstone in Tombstone.objects.filter(fingerprints__content_hash=known_hash).distinct():
        if save(tombstone, [version]):
            Tombstone.objects.filter(pk=tombstone.pk).update(purged_at=None)


def versions_in(file: File, tombstones: Tombstones) -> Iterator[Version]:
    """The records whose own URL, or whose page's, is covered, and whose copies are to go with them.

    Left out are a page's short items, such as "Out of stock", and a text that it once showed by mistake. Those of a
    single page get a whole signature.
    """
    is_domain = bool(tombstones.domains)
    columns = ["id", "url", "content_hash", "signature", "characters", "fields", *([] if is_domain else ["text"])]
    rows = _covered(file, columns, tombstones)
    items = Counter((row[_ORIGIN], row["url"]) for row in rows)
    newest = 0 if is_domain else _newest_origin(file, tombstones)
    for row in rows:
        is_short = items[row[_ORIGIN], row["url"]] > 1 and row["characters"] + len(row["fields"]) < SHORT_ITEM
        if row["id"] and not is_short and not (row[_ORIGIN] < newest and _was_borrowed(row, file, tombstones)):
            signature = row["signature"] if is_domain else resemblance.whole(row["signature"], row["text"])
            yield Version(file.site.slug, row["id"], row["url"], row["content_hash"], signature)


def _with_origins(file: File, columns: list[str]) -> tables.Table:
    from stages.files import packs

    table = traces.records_in(file, columns)
    return table.append_column(_ORIGIN, [packs.split(packs.addresses_in(file, table))[0]])


def _covered(file: File, columns: list[str], tombstones: Tombstones) -> list[dict[str, Any]]:
    import pyarrow.compute as pc

    table = _with_origins(file, columns)
    mask = pc.or_(tombstones.covered(table["url"]), tombstones.covered(table["page_url"]))
    return list(table.filter(mask).to_pylist())


def _newest_origin(file: File, tombstones: Tombstones) -> int:
    """Of the covered records on this file's site."""
    holding = traces.files_with(url_traces(tombstones), **_records_of(file))
    packed = (row[_ORIGIN] for one in holding if one.is_pack for row in _covered(one, ["url"], tombstones))
    return max([0, *packed, *(one.pk for one in holding if not one.is_pack)])


def _was_borrowed(record: dict[str, Any], file: File, tombstones: Tombstones) -> bool:
    """Whether only other pages of the site had its content in the run that first stored that."""
    holding = traces.files_with([traces.of_content(record["content_hash"])], **_records_of(file))
    first_loose = next((one.run_id for one in holding if not one.is_pack), None)
    rows = [
        row
        for one in holding
        if one.is_pack or one.run_id == first_loose
        for row in _with_origins(one, ["url", "content_hash"]).to_pylist()
        if row["content_hash"] == record["content_hash"]
    ]
    origins = sorted({record[_ORIGIN], *(row[_ORIGIN] for row in rows)})
    runs = {pk: run for ids in database.chunks(origins) for pk, run in _runs(ids)}
    if (first_run := runs.get(origins[0])) == runs.get(record[_ORIGIN]):
        return False
    owners = [
        url for row in rows if runs.get(row[_ORIGIN]) == first_run for url in (row["url"], row["page_url"]) if url
    ]
    return bool(owners) and not any(map(tombstones.cover, owners))


def _runs(file_ids: list[int]) -> Iterable[tuple[int, int | None]]:
    return File.objects.filter(pk__in=file_ids).values_list("id", "run")


def _records_of(file: File) -> dict[str, object]:
    return {"site": file.site_id, "kind": File.Kind.RECORDS}


def of_target(version: Version, tombstone: Tombstone) -> Version:
    """A domain's records are too many to compare each new record with, so only their exact copies stay away."""
    return version._replace(
        signature=b"" if tombstone.is_domain else version.signature, everywhere=tombstone.everywhere
    )


def url_traces(tombstones: Tombstones) -> set[int]:
    return {*map(traces.of_key, tombstones.keys), *map(traces.of_domain, tombstones.domains)}


def traces_on(source: str, tombstones: Tombstones) -> set[int]:
    hashes = {*tombstones.hashes.get(ANY_SITE, ()), *tombstones.hashes.get(source, ())}
    return url_traces(tombstones) | set(map(traces.of_content, hashes))


def kinds_by_site(tombstones: Tombstones) -> dict[tuple[int, str], set[str]]:
    """The sites with files that may hold any of it, by id and slug, and the kinds of those files."""
    found = traces.files_with(url_traces(tombstones))
    for source, hashes in tombstones.hashes.items():
        found += traces.files_with(
            map(traces.of_content, hashes), **({} if source == ANY_SITE else {"site__slug": source})
        )
    kinds = defaultdict(set)
    for file in found:
        kinds[file.site_id, file.site.slug].add(file.kind)
    return dict(kinds)
