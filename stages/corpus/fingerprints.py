"""Saving the fingerprints of what is taken down, and finding the files that may hold it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from crawlmgr.db import inserting
from crawlmgr.engine.dedupe import resemblance
from stages.corpus.tombstones import ANY_SITE, Tombstones
from stages.files import traces
from stages.models import File, Fingerprint, Tombstone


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
    """The records whose own URL, or whose page's, is covered. Those of a single page get a whole signature."""
    import pyarrow.compute as pc

    is_domain = bool(tombstones.domains)
    table = traces.records_in(file, ["id", "url", "content_hash", "signature", *([] if is_domain else ["text"])])
    covered = pc.or_(tombstones.covered(table["url"]), tombstones.covered(table["page_url"]))
    for row in table.filter(covered).to_pylist():
        if row["id"]:
            signature = row["signature"] if is_domain else resemblance.whole(row["signature"], row["text"])
            yield Version(file.site.slug, row["id"], row["url"], row["content_hash"], signature)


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
