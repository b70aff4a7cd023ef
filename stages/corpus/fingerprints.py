"""Saving the fingerprints of what is taken down, and finding the files that may hold it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawlmgr.db import inserting
from crawlmgr.engine.dedupe import resemblance
from stages.corpus.tombstones import ANY_SITE, Tombstones
from stages.files import traces
from stages.models import File, Fingerprint, Tombstone

SHORT_ITEM = 200  # characters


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


def versions_in(file: File, tombstones: Tombstones) -> Iterator[Version]:
    """The records whose own URL, or whose page's, is covered, and whose copies are to go with them.

    Left out are a page's short items, such as "Out of stock", and a text that it once showed by mistake. Those of a
    single page get a whole signature.
    """
    import pyarrow.compute as pc

    is_domain = bool(tombstones.domains)
    columns = ["id", "url", "content_hash", "signature", "characters", "fields", *([] if is_domain else ["text"])]
    table = traces.records_in(file, columns)
    rows = table.filter(pc.or_(tombstones.covered(table["url"]), tombstones.covered(table["page_url"]))).to_pylist()
    items = Counter(row["url"] for row in rows)
    is_old = not is_domain and bool(traces.files_with(url_traces(tombstones), id__gt=file.pk, **_records_of(file)))
    for row in rows:
        is_short = items[row["url"]] > 1 and row["characters"] + len(row["fields"]) < SHORT_ITEM
        if row["id"] and not is_short and not (is_old and _was_borrowed(row["content_hash"], file, tombstones)):
            signature = row["signature"] if is_domain else resemblance.whole(row["signature"], row["text"])
            yield Version(file.site.slug, row["id"], row["url"], row["content_hash"], signature)


def _was_borrowed(content_hash: str, file: File, tombstones: Tombstones) -> bool:
    """Whether only other pages of the site had this content in the run that first stored it."""
    holding = traces.files_with([traces.of_content(content_hash)], **_records_of(file))
    first = [one for one in holding if one.run_id == holding[0].run_id != file.run_id]
    rows = (row for one in first for row in traces.records_in(one, ["url", "content_hash"]).to_pylist())
    owners = [
        url for row in rows if row["content_hash"] == content_hash for url in (row["url"], row["page_url"]) if url
    ]
    return bool(owners) and not any(map(tombstones.cover, owners))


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
