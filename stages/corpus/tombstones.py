"""The one place that decides whether a record may be seen: by its own URL, its page's URL and its content."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from django.db.models import Count, Max, Q, QuerySet, Sum

from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.records import Record
from stages.files import tables
from stages.models import Fingerprint, SiteState, Tombstone

if TYPE_CHECKING:
    from crawlmgr.engine.extraction import Signed

PURGE = "takedown"  # the kind of job that removes what they cover
ANY_SITE = ""
JUDGED = ("url", "page_url", "content_hash")  # the columns by which a record is hidden

_SCHEME = "^https?://"
_PLAIN_URL = f"{_SCHEME}[^%;(?#]*$"  # whose key is all that follows its scheme


class Tombstones:
    """As they are when this is made. Make it before reading what it is to judge."""

    def __init__(self, only: Iterable[Tombstone] | None = None) -> None:
        stones = list(Tombstone.objects.only("target", "is_domain", "purged_at") if only is None else only)
        self.domains = {one.target for one in stones if one.is_domain}
        self.keys = {urls.key(one.target) for one in stones if not one.is_domain}
        # Once a takedown is purged, no stored record has its content, and `extract` lets no new one in.
        self._unpurged = tuple(one.pk for one in stones if one.pk and (only is not None or not one.purged_at))

    def __bool__(self) -> bool:
        return bool(self.domains or self.keys)

    @property
    def are_pending(self) -> bool:
        """Whether anything that they cover may still be stored."""
        return bool(self._unpurged)

    def cover(self, url: str) -> bool:
        if self.keys and urls.key(url) in self.keys:
            return True
        return bool(self.domains) and not self.domains.isdisjoint(urls.domains(urls.host(url)))

    def hide(self, rows: tables.Table, source: str) -> Any:
        """A mask for stored records of the site with this slug. They have `url`, `content_hash` and `page_url`."""
        import pyarrow as pa
        import pyarrow.compute as pc

        hashes = pa.array([*self.hashes.get(ANY_SITE, ()), *self.hashes.get(source, ())], pa.string())
        hidden = pc.or_(self.covered(rows["url"]), pc.is_in(rows["content_hash"], hashes))
        return pc.or_(hidden, self.covered(rows["page_url"])) if "page_url" in rows.column_names else hidden

    def covered(self, column: Any) -> Any:
        """A mask for a column of URLs. Only the hosts, and the few URLs that could be spelt otherwise, pass Python."""
        import pyarrow as pa
        import pyarrow.compute as pc

        column = pc.fill_null(column, "")
        authorities = pc.replace_substring_regex(column, "(?s)^[^/]*//([^/?]*).*", r"\1", max_replacements=1)
        distinct = pc.unique(authorities).to_pylist()
        whole = [name for name in distinct if not self.domains.isdisjoint(urls.domains(urls.host(f"x://{name}/")))]
        partly = list({key.partition("/")[0] for key in self.keys}.intersection(distinct))
        mask = pc.is_in(authorities, pa.array(whole, pa.string()))
        if not partly:
            return mask
        is_plain = pc.match_substring_regex(column, _PLAIN_URL)
        odd = pc.unique(column.filter(pc.and_not(pc.is_in(authorities, pa.array(partly)), is_plain))).to_pylist()
        keys = pc.replace_substring_regex(column, _SCHEME, "")
        mask = pc.or_(mask, pc.and_(is_plain, pc.is_in(keys, pa.array(list(self.keys)))))
        return pc.or_(mask, pc.is_in(column, pa.array(list(filter(self.cover, odd)), pa.string())))

    @property
    def fingerprints(self) -> QuerySet[Fingerprint]:
        """Of what may still be stored."""
        return Fingerprint.objects.filter(tombstone__in=self._unpurged)

    @cached_property
    def hashes(self) -> dict[str, set[str]]:
        """Of those fingerprints, by the slug of the site on which they count, or `ANY_SITE`."""
        if not self._unpurged:
            return {}
        counts = Count("id"), Count("id", filter=Q(everywhere=True)), Max("tombstone__created_at")
        state = self.fingerprints.aggregate(**{f"figure{n}": count for n, count in enumerate(counts)})
        return _hashes(self._unpurged, tuple(state.values()))

    def refuse(self, records: Sequence["Signed"], page_urls: Sequence[str], source: str) -> set[int]:
        """The positions of the new records that were taken down, or are copies of one that was."""
        if not self or not records:
            return set()
        from crawlmgr.engine.dedupe import resemblance

        theirs = Fingerprint.objects.filter(Q(everywhere=True) | Q(source=source))
        exact: set[str] = set()
        for hashes in database.chunks(one.record.content_hash for one in records):
            exact.update(theirs.filter(content_hash__in=hashes).values_list("content_hash", flat=True))
        wholes = signatures(Fingerprint.objects.filter(source=source))
        return {
            at
            for at, (one, page_url) in enumerate(zip(records, page_urls, strict=True))
            if one.record.content_hash in exact
            or self.cover(one.record.url)
            or self.cover(page_url)
            or (wholes and resemblance.near_duplicate(one.signature, one.record.text, wholes) is not None)
        }


def without_copies(records: list[Record], source: str) -> list[Record]:
    """For records that were read live, and are not stored."""
    if not (tombstones := Tombstones()):
        return records
    from crawlmgr.engine.dedupe.signatures import signature
    from crawlmgr.engine.extraction import Signed

    signed = [Signed(record, signature(record.text, record.fields)) for record in records]
    refused = tombstones.refuse(signed, [record.url for record in records], source)
    return [record for at, record in enumerate(records) if at not in refused]


def signatures(fingerprints: QuerySet[Fingerprint]) -> list[bytes]:
    return [bytes(one) for one in fingerprints.exclude(signature=b"").values_list("signature", flat=True)]


def count_on(site_ids: Iterable[int]) -> int:
    """It changes when a takedown touches any of these sites."""
    chunks = (SiteState.objects.filter(site__in=ids) for ids in database.chunks(site_ids))
    return sum(states.aggregate(count=Sum("takedowns", default=0))["count"] for states in chunks)


@lru_cache(maxsize=2)
def _hashes(tombstone_ids: tuple[int, ...], state: object) -> dict[str, set[str]]:
    """Kept for as long as the state is the same: a domain has many, and readers ask for each site."""
    found = defaultdict(set)
    rows = Fingerprint.objects.filter(tombstone__in=tombstone_ids).values_list("source", "everywhere", "content_hash")
    for source, everywhere, content_hash in rows.iterator():
        found[ANY_SITE if everywhere else source].add(content_hash)
    return dict(found)
