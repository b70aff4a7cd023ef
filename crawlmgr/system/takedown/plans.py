"""What a takedown would remove. Working that out removes nothing."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crawlmgr.db import database
from crawlmgr.engine import urls
from crawlmgr.engine.dedupe import resemblance
from crawlmgr.system.takedown import addresses
from stages.corpus import fingerprints, snapshots
from stages.corpus.fingerprints import Version
from stages.corpus.tombstones import Tombstones
from stages.files import StorageDown, tables, traces
from stages.models import File, Snapshot, Tombstone

Relation = Tombstone.Relation

MOST_COMPARED = 500  # versions whose near duplicates are looked for

_COLUMNS = ("id", "url", "page_url", "content_hash", "duplicate_of", "records_file", "records_row", "sketch")


@dataclass(frozen=True)
class Copy:
    """A record of a published snapshot, at another address."""

    version: Version
    relation: Relation
    is_published: bool  # and not a duplicate that its site holds back
    has_own_url: bool  # which can be banned without harm to other records or to the site's crawl

    @property
    def site(self) -> str:
        return self.version.source

    @property
    def url(self) -> str:
        return self.version.url

    @property
    def group(self) -> str:
        """Names all copies of one kind on one site."""
        return f"{self.relation}:{self.site}"


@dataclass
class Plan:
    target: str
    is_domain: bool
    aliases: list[str] = field(default_factory=list)  # other addresses of the same page, which go too
    records: Counter[str] = field(default_factory=Counter)  # published ones of the target itself, by site
    versions: list[Version] = field(default_factory=list)  # all that are stored, published or not
    is_stored: bool = False  # in any form
    copies: list[Copy] = field(default_factory=list)  # on the same sites; they go with it
    elsewhere: list[Copy] = field(default_factory=list)
    earlier: Tombstone | None = None  # that covers it already
    similar: list[str] = field(default_factory=list)  # if nothing matches
    notes: list[str] = field(default_factory=list)
    is_whole: bool = True  # False if the search was cut short

    @property
    def domain(self) -> str:
        """For a front page, by which someone may have meant the whole of it."""
        return urls.host(self.target) if not self.is_domain and urls.key(self.target).partition("/")[2] == "" else ""

    @property
    def matches_nothing(self) -> bool:
        return self.is_whole and not (self.is_stored or self.copies or self.elsewhere)

    @property
    def tombstones(self) -> Tombstones:
        return Tombstones(
            [Tombstone(target=self.target, is_domain=self.is_domain), *(Tombstone(target=url) for url in self.aliases)]
        )


def make(typed: str, seconds: float = float("inf"), spare: Iterable[str] = (), *, spare_copies: bool = False) -> Plan:
    """If the time runs out or storage is down, the plan says so.

    No redirect is followed to a URL in `spare`, nor with `spare_copies` to another host.
    """
    spared = {urls.key(addresses.parse(url)[0]) for url in spare if "/" in url}
    plan = Plan(*addresses.parse(typed))
    try:
        _Search(plan, time.monotonic() + seconds).run(spared, spare_copies)
    except (StorageDown, TimeoutError) as error:
        cause = (
            f"storage is failing ({error})"
            if isinstance(error, StorageDown)
            else f"it was stopped after {seconds:.0f} s"
        )
        plan.notes.append(f"The search is not complete, as {cause}. The purge finds the rest.")
        plan.is_whole = False
    if plan.matches_nothing and not plan.earlier:
        plan.similar = addresses.similar(plan.target, plan.is_domain)
    return plan


class _Search:
    def __init__(self, plan: Plan, deadline: float) -> None:
        self.plan, self._deadline = plan, deadline

    def run(self, spared: set[str], same_host: bool) -> None:
        plan = self.plan
        url = f"https://{plan.target}/" if plan.is_domain else plan.target
        if Tombstones().cover(url):
            plan.earlier = next(one for one in Tombstone.objects.order_by("id") if Tombstones([one]).cover(url))
        self._trace_older_files(url)
        if not plan.is_domain:
            plan.aliases, note = addresses.aliases(plan.target, spared, same_host=same_host)
            plan.notes += [note] if note else []
        self._target = plan.tombstones
        holding = traces.files_with(fingerprints.url_traces(self._target))
        plan.is_stored = bool(holding)
        for file in self._in_time(reversed([file for file in holding if file.kind == File.Kind.RECORDS])):
            with suppress(FileNotFoundError):
                plan.versions += fingerprints.versions_in(file, self._target)
        known = (
            plan.earlier.fingerprints.exclude(signature=b"")
            if plan.earlier and plan.earlier.target == plan.target
            else ()
        )
        versions = [
            *plan.versions,
            *(Version(one.source, one.record_id, one.url, one.content_hash, bytes(one.signature)) for one in known),
        ]
        self._find_copies(versions, {file.site.slug for file in holding if file.kind == File.Kind.RECORDS})

    def _trace_older_files(self, url: str) -> None:
        """Those of the target's own host first, in case the time runs out."""
        own = traces.untraced().filter(site__start_urls__contains=urls.host(url))
        for waiting in (own, traces.untraced()):
            while batch := list(waiting.order_by("id")[:100]):
                for file in self._in_time(batch):
                    found = traces.find_in(file)
                    with database.writing():
                        if File.objects.filter(pk=file.pk).select_for_update(no_key=True).first():
                            traces.save(file, found)

    def _find_copies(self, versions: list[Version], holding: set[str]) -> None:
        self._own = {(one.source, one.record_id, one.content_hash) for one in versions}
        self._hashes = pa.array(list({one.content_hash for one in versions}), pa.string())
        self._signatures = list(dict.fromkeys(one.signature for one in versions))
        if len(self._signatures) > MOST_COMPARED:
            del self._signatures[MOST_COMPARED:]
            self.plan.notes.append(f"Near duplicates were looked for only of its {MOST_COMPARED} newest records.")
        own = holding | {one.source for one in versions}
        exact = {file.site.slug for file in traces.files_with(map(traces.of_content, self._hashes.to_pylist()))}
        published = Snapshot.objects.filter(published_for__isnull=False).select_related("manifest", "site")
        published = published if versions else published.filter(site__slug__in=own)
        in_order = sorted(
            published.defer("figures"), key=lambda one: (one.site.slug not in own, one.site.slug not in exact)
        )
        for snapshot in self._in_time(in_order):
            is_own = snapshot.site.slug in own
            with suppress(FileNotFoundError):
                (self.plan.copies if is_own else self.plan.elsewhere).extend(self._copies_in(snapshot, is_own))

    def _copies_in(self, snapshot: Snapshot, is_own: bool) -> Iterator[Copy]:
        site, table = snapshot.site, snapshots.visible(snapshot, *_COLUMNS)
        exact = set(pc.indices_nonzero(pc.is_in(table["content_hash"], self._hashes)).to_pylist() if len(table) else ())
        near = set() if is_own and self.plan.is_domain else set(self._near(table, with_same_data=is_own))
        if not (is_own or exact or near):
            return
        rows = table.to_pylist()
        own = {at for at, row in enumerate(rows) if (site.slug, row["id"], row["content_hash"]) in self._own}
        own |= set(pc.indices_nonzero(self._target.covered(table["url"])).to_pylist())
        self.plan.records += Counter({site.slug: sum(rows[at]["duplicate_of"] is None for at in own)})
        if is_own:  # those that `dedupe` has put with it
            named = (at for at in own if (site.slug, rows[at]["id"], rows[at]["content_hash"]) in self._own)
            families = {rows[at]["duplicate_of"] or rows[at]["id"] for at in named}
            near |= {at for at, row in enumerate(rows) if (row["duplicate_of"] or row["id"]) in families}
        going = own | exact | (near if is_own else set())
        staying = Counter(urls.key(row["url"]) for at, row in enumerate(rows) if at not in going)
        staying.update(map(urls.key, site.start_urls))
        for at in sorted((exact | near) - own):
            row = rows[at]
            version = Version(site.slug, row["id"], row["url"], row["content_hash"])
            has_own_url = staying[urls.key(row["url"])] == (at not in going)
            yield Copy(version, Relation.EXACT if at in exact else Relation.NEAR, not row["duplicate_of"], has_own_url)

    def _near(self, table: tables.Table, with_same_data: bool) -> Iterator[int]:
        """What goes unasked must agree in its data, as for `dedupe`. What is only listed need not."""
        if not self._signatures:
            return
        chosen = resemblance.may_resemble(table["sketch"].to_pylist(), list(map(resemblance.sketch, self._signatures)))
        columns = ["signature", "text"] if with_same_data else ["signature"]
        stored = snapshots.stored_rows(table.take(pa.array(chosen, pa.int64())), columns)
        for at, row in self._in_time(zip(chosen, stored, strict=True)):
            if with_same_data:
                if resemblance.near_duplicate(row["signature"], row["text"], self._signatures) is not None:
                    yield at
            elif resemblance.similarities(row["signature"], self._signatures).max() >= resemblance.THRESHOLD:
                yield at

    def _in_time(self, items: Any) -> Iterator[Any]:
        for item in items:
            if time.monotonic() > self._deadline:
                raise TimeoutError
            yield item
