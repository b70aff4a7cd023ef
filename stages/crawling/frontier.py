"""A run's queue of URLs, and its checkpoint. Only the slice that holds the run's lease writes to them."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import timedelta
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple, Self
from uuid import UUID

from django.db.models import Count, Min, Q, QuerySet

from crawlmgr.db import database, inserting
from crawlmgr.engine import urls
from crawlmgr.engine.discovery.sitemaps import Listing
from crawlmgr.engine.documents import Scan
from crawlmgr.engine.limits import MAX_LISTINGS
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.policy.bounds import Bound, Taken, share_of
from crawlmgr.engine.policy.scope import Scope
from crawlmgr.engine.policy.traps import Lead
from sites import roots
from sites.models import Reach
from stages.corpus.tombstones import Tombstones
from stages.crawling import probes, sources
from stages.crawling.sources import Found
from stages.execution import fates
from stages.execution.fates import NewFate
from stages.models import Checkpoint, Entry, Fate, Run, StageRun

Kind, Status = Entry.Kind, Entry.Status

MAX_SEEN = 20_000
MAX_FEEDS = 20  # named by pages; blogs name one for the comments on every post
OPEN = (Status.WAITING, Status.IN_FLIGHT, Status.SET_ASIDE)


_FOUND_VALUES = attrgetter(*Found.__match_args__)
_LEVEL = ("kind", "hops", "priority", "rank", "depth")
_SMALL_FIELDS = [
    *("roots", "landed", "seeded", "probed", "vain", "start_listings", "known_pages_added"),
    *("listings", "feeds", "cookies", "hosts"),
]
_ENTRIES = Entry._meta.db_table
_COLUMNS = ("key", "run", "host", "status", "priority", "attempts", "suspect", *Found.__match_args__)


class _Known(NamedTuple):
    """Most links lead to entries that are there already, and whole models of those would cost more than all else."""

    id: int
    key: UUID
    status: int
    kind: int
    depth: int
    trail: int


class Frontier:
    """Methods that write are called inside the slice's transaction."""

    def __init__(
        self, run: Run, stage_runs: dict[str, StageRun], checkpoint: Checkpoint, tombstones: Tombstones
    ) -> None:
        self.run = run
        self.site = run.site
        self.stage_runs = stage_runs
        self.checkpoint = checkpoint
        self.entries = Entry.objects.filter(run=run)
        self.queued_pages = stage_runs["fetch"].inputs
        self.scope = scope_of(run, checkpoint)
        self.is_doubtful: Callable[[Found], bool] = lambda item: False  # whether it will probably not be fetched
        self._bound = Bound(self.site.max_pages, stage_runs["discover"].inputs, self._count_entries)
        self._tombstones = tombstones
        self._start_listings = set(checkpoint.start_listings)
        self._rules = self.site.rules
        self._seen: dict[str, int] = {}  # by URL, the least depth; spares most links a query

    @classmethod
    def resume(cls, run: Run, stage_runs: dict[str, StageRun], tombstones: Tombstones) -> Self:
        frontier = cls(run, stage_runs, Checkpoint.objects.get_or_create(run=run)[0], tombstones)
        # A slice that ends well leaves none in flight, so one of these may be what killed the last.
        frontier.requeue_in_flight(suspect=True)
        if not frontier.entries.exists():
            frontier.checkpoint.vain = probes.remembered(run, database.now())
            frontier.checkpoint.save(update_fields=["vain"])
            frontier.admit(sources.start_urls(run.site))
        return frontier

    # Discovery, whose state is in the checkpoint

    def save_checkpoint(self, cookies: object, hosts: object, traps: bytes | None) -> None:
        """The traps are large, and so are saved only with a commit."""
        self.checkpoint.cookies, self.checkpoint.hosts = cookies, hosts
        self.checkpoint.traps = traps or self.checkpoint.traps
        self.checkpoint.save(update_fields=_SMALL_FIELDS if traps is None else [*_SMALL_FIELDS, "traps"])

    def note_landing(self, entry: Entry) -> None:
        if entry.kind == Kind.START and (origin := urls.origin(entry.url)) not in self.checkpoint.landed:
            self.checkpoint.landed.append(origin)
            if not (self.site.read_sitemaps and sources.has_sitemaps(entry.url)):
                self.note_seeded(origin)
                self.checkpoint.probed.append(origin)

    def has_landed(self, host: str | None = None) -> bool:
        """Whether a start URL has been read, on this host or on any."""
        return any(host in (None, urls.host(origin)) for origin in self.checkpoint.landed)

    def why_no_start(self) -> tuple[Reason, str]:
        starts = Fate.objects.filter(run=self.run, stage="fetch", entry__kind=Kind.START).select_related("entry")
        fate = starts.exclude(reason=Reason.REDIRECTED).order_by("id").first() or starts.latest("id")
        return Reason(fate.reason), fate.entry.url + (f" ({fate.detail})" if fate.detail else "")

    def origin_to_seed(self) -> str | None:
        """One whose sitemaps are still to be looked for."""
        return next((origin for origin in self.checkpoint.landed if origin not in self.checkpoint.seeded), None)

    def note_seeded(self, origin: str) -> None:
        self.checkpoint.seeded.append(origin)

    def origin_to_probe(self) -> str | None:
        """One whose sitemap may go by another name."""
        return next((origin for origin in self.checkpoint.seeded if origin not in self.checkpoint.probed), None)

    def worth_trying(self, listings: Iterable[Found]) -> list[Found]:
        return [one for one in listings if not (probes.is_guess(one) and urls.key(one.url) in self.checkpoint.vain)]

    @property
    def awaits_known_pages(self) -> bool:
        """They are added once, when it is known where the start URLs have landed."""
        return self.has_landed() and not self.checkpoint.known_pages_added

    def note_known_pages(self) -> None:
        self.checkpoint.known_pages_added = True

    def found_on_page(self, entry: Entry, scan: Scan, trail: int) -> Iterator[Found]:
        self.note_landing(entry)
        if entry.kind == Kind.START and self.site.scope == Reach.AUTO:
            self.move_root(entry.found_on, roots.after_redirect(self.site, entry.found_on, entry.url, scan.links))
            if entry.url.endswith("/llms.txt"):
                self._note_start_listing(entry.url)
        for feed in sources.feeds(entry, self._unseen(scan.listings, 0)):
            if self.site.read_sitemaps and self.checkpoint.feeds < MAX_FEEDS and not self.scope.exclude.match(feed.url):
                self.checkpoint.feeds += not self.entries.filter(key=Entry.key_for(self.run.pk, feed.url)).exists()
                yield feed
        if scan.media and self.scope.yields_record(entry.url):
            yield from (Found(url, Reason.EMBEDDED, Kind.PAGE, entry.url, entry.depth) for url in scan.media)
        yield from sources.linked(entry, self._unseen(scan.links, entry.depth + 1), trail)

    def found_in_listing(self, entry: Entry, listing: Listing, *, with_dates: bool) -> Iterator[Found]:
        if entry.kind == Kind.START and (root := roots.of_listing(self.site, entry.url)):
            self.move_root(entry.found_on, root)
        if self.site.scope == Reach.AUTO and (entry.kind == Kind.START or self.is_start_listing(entry.found_on)):
            self._note_start_listing(entry.url)
        self.note_landing(entry)
        return sources.listed(entry, listing, with_dates=with_dates)

    def is_start_listing(self, url: str) -> bool:
        """Whether a start URL is this sitemap or feed, or its index. What it lists is in scope, wherever it lies."""
        return url in self._start_listings

    def _note_start_listing(self, url: str) -> None:
        self._start_listings.add(url)
        self.checkpoint.start_listings = sorted(self._start_listings)

    def move_root(self, start_url: str, root: str) -> None:
        self.checkpoint.roots[start_url] = root
        self.scope = scope_of(self.run, self.checkpoint)
        self._seen.clear()

    def _unseen(self, links: Iterable[str], depth: int) -> list[str]:
        if len(self._seen) > MAX_SEEN:
            self._seen.clear()
        new = [url for url in links if self._seen.get(url, depth + 1) > depth]
        self._seen.update(dict.fromkeys(new, depth))
        return new

    # The queue

    def admit(self, found: Iterable[Found]) -> list[UUID]:
        """Give each new URL an entry and its fate in `discover`, or only count it. Returns the keys of all."""
        candidates: dict[UUID, Found] = {}
        for item in found:
            if item.kind == Kind.PAGE and item.source in (Reason.LINKED, Reason.LISTED) and not item.hops:
                own = self.scope.as_own(item.url, self.checkpoint.landed)
                item.url = item.url if own == item.url or self._tombstones.cover(item.url) else own
            first = candidates.setdefault(key := Entry.key_for(self.run.pk, item.url), item)
            if first is not item and self._refusal(first) and not self._refusal(item):
                candidates[key] = item
        new = dict(candidates)
        for keys in database.chunks(candidates):
            for known in _known(keys):
                self._reconsider(known, new.pop(known.key))
        if new:
            self._add(new)
        return list(candidates)

    def take(self, last_kind: int, limit: int, avoid_hosts: Collection[str]) -> list[Entry]:
        """The next entries, all of one host, kind, priority, rank and depth. A redirect is followed before all else.

        Staying within a level makes the order the same wherever slices begin and end.
        """
        waiting = self.entries.filter(status=Status.WAITING, kind__lte=last_kind)
        if self.site.max_depth is not None:  # a page that waits for a retry may hold the shorter way to a deeper one
            shallowest = waiting.filter(attempts__gt=0).aggregate(depth=Min("depth"))["depth"]
            waiting = waiting if shallowest is None else waiting.filter(depth__lte=shallowest)
        ready = waiting.filter(Q(available_at=None) | Q(available_at__lte=database.now()))
        ready = ready.exclude(host__in=avoid_hosts) if avoid_hosts else ready
        ready = ready.order_by("kind", "-hops", "-priority", "-rank", "depth", "id")
        taken = next((list(level) for _, level in groupby(ready[:limit], attrgetter(*_LEVEL))), [])
        if len({entry.host for entry in taken}) > 1:
            taken = list(ready.filter(**{name: getattr(taken[0], name) for name in (*_LEVEL, "host")})[:limit])
        self.mark(taken, Status.IN_FLIGHT)
        return taken

    def mark(self, entries: Iterable[Entry], status: int, **values: object) -> None:
        values = {"status": int(status), **values}
        columns = (Entry._meta.get_field(name).column for name in values)  # type: ignore[union-attr]
        update = f"UPDATE {_ENTRIES} SET {', '.join(f'{column} = %s' for column in columns)} WHERE id IN "
        stored = [getattr(value, "pk", value) for value in values.values()]
        for ids in database.chunks(entry.pk for entry in entries):
            database.execute(update + database.marks(ids), *stored, *ids)

    def put_off(self, entry: Entry, seconds: float) -> None:
        available_at = database.now() + timedelta(seconds=seconds)
        self.mark([entry], Status.WAITING, attempts=entry.attempts, available_at=available_at)

    def settle(self, settled: Collection[tuple[Entry, Reason, str]]) -> None:
        self.mark((entry for entry, _, _ in settled), Status.SETTLED)
        for name in ("discover", "fetch"):
            new_fates = [
                NewFate(entry.pk, why, detail) for entry, why, detail in settled if stage_of(entry.kind) == name
            ]
            fates.record(self.stage_runs[name], new_fates)

    def settle_open(self, reason: Reason, detail: str, host: str | None) -> None:
        entries = self.entries.filter(status__in=OPEN)
        settle_all(self.stage_runs, entries if host is None else entries.filter(host=host), reason, detail)

    def requeue_in_flight(self, **values: object) -> None:
        self.entries.filter(status=Status.IN_FLIGHT).update(status=Status.WAITING, **values)

    def reopen(self, entry: Entry) -> None:
        fates.revoke(self.stage_runs[stage_of(entry.kind)], entry.pk)
        entry.status = Status.WAITING

    def seconds_to_next_retry(self, last_kind: int, avoid_hosts: Collection[str]) -> float | None:
        waiting = self.entries.filter(status=Status.WAITING, kind__lte=last_kind).exclude(host__in=avoid_hosts)
        soonest = waiting.filter(attempts__gt=0).aggregate(at=Min("available_at"))["at"]
        return None if soonest is None else max(0.0, (soonest - database.now()).total_seconds())

    def _refusal(self, item: Found) -> Reason | None:
        if item.kind == Kind.START:
            return None
        if self._tombstones.cover(item.url):
            return Reason.TAKEN_DOWN
        if item.kind == Kind.LISTING:
            return Reason.LISTING_LIMIT if self.checkpoint.listings >= MAX_LISTINGS else None
        if item.source is Reason.EMBEDDED:  # it is part of its page, wherever it is served from
            return Reason.EXCLUDED if self.scope.exclude.match(item.url) else None
        too_deep = self.site.max_depth is not None and item.depth > self.site.max_depth
        return self.scope.refusal(item.url, anywhere=self.is_start_listing(item.found_on)) or (
            Reason.DEPTH_LIMIT if too_deep else None
        )

    def _add(self, new: dict[UUID, Found], again: bool = False) -> None:
        """A queued listing gets its fate when it has been read. All others have theirs now."""
        added: list[tuple[Found, Reason | None]] = []
        unlisted: Counter[Reason] = Counter()
        rows, run_id = [], self.run.pk
        known = sources.stored_among(self.site, new.values()) if self._bound.is_near(len(new)) else set()
        for key, item in new.items():
            refusal = self._refusal(item)
            status, priority = (Status.REFUSED, 0) if refusal else (Status.WAITING, self._rules.priority(item.url))
            if not self._take_room(item, refusal, priority, regardless=again or item.hops > 0 or item.url in known):
                unlisted[_unlisted_as(item, refusal)] += 1
                continue
            added.append((item, refusal))
            self.checkpoint.listings += item.kind == Kind.LISTING
            host = urls.host(item.url)[:255]
            rows.append((key, run_id, host, status, priority, 0, False, *_FOUND_VALUES(item)))
        ids = inserting.insert_keyed(Entry, _COLUMNS, rows, update=_COLUMNS[1:] if again else ())
        new_fates = [
            NewFate(pk, refusal or item.source)
            for pk, (item, refusal) in zip(ids, added, strict=True)
            if refusal or item.kind != Kind.LISTING
        ]
        queued = len(new_fates) - sum(bool(refusal) for _, refusal in added)
        fates.add_inputs(self.stage_runs["discover"], 0 if again else len(added))
        fates.count_unlisted(self.stage_runs["discover"], unlisted)
        fates.record(self.stage_runs["discover"], new_fates)
        fates.add_inputs(self.stage_runs["fetch"], queued)
        self.queued_pages += queued

    def _take_room(self, item: Found, refusal: Reason | None, priority: int, *, regardless: bool) -> bool:
        """Whether the URL gets an entry."""
        if share := share_of(item.source, is_page=item.kind == Kind.PAGE, refused=refusal is not None):
            if not (regardless or self._bound.has_room(share, priority, partial(self.is_doubtful, item))):
                return False
            self._bound.take(share, priority)
        return True

    def _count_entries(self) -> Taken:
        taken: Taken = Counter()
        groups = self.entries.values_list("kind", "source", "status", "priority").annotate(count=Count("id"))
        for kind, source, status, priority, count in groups.order_by():
            if share := share_of(Reason(source), is_page=kind == Kind.PAGE, refused=status == Status.REFUSED):
                taken[share, priority] += count
        return taken

    def _reconsider(self, entry: _Known, item: Found) -> None:
        """A URL that is met again may have a better claim: a shorter way to it, or a scope that has moved."""
        better: dict[str, object] = {}
        if entry.status == Status.REFUSED and self._refusal(item) is None:
            fates.revoke(self.stage_runs["discover"], entry.id)
            self._add({entry.key: item}, again=True)
        elif entry.status in (Status.WAITING, Status.SET_ASIDE) and entry.kind == item.kind == Kind.PAGE:
            if item.depth < entry.depth:
                better["depth"] = item.depth
            if item.rank:
                better["rank"] = item.rank
            if item.modified_at:
                better["modified_at"] = item.modified_at
            if entry.trail and not item.trail:
                better |= {"trail": 0, "found_on": item.found_on}
        if better:
            Entry.objects.filter(pk=entry.id).update(**better)


def _unlisted_as(item: Found, refusal: Reason | None) -> Reason:
    """Those of sitemaps are counted apart, since a rerun of `fetch` counts only the others anew."""
    if item.in_listing:
        return Reason.UNLISTED_IN_LISTING
    return Reason.UNLISTED_REFUSAL if refusal else Reason.UNLISTED_LINK


def _known(keys: list[UUID]) -> list[_Known]:
    by_hex = {key.hex: key for key in keys}
    select = f"SELECT {', '.join(_Known._fields)} FROM {_ENTRIES} WHERE key IN {database.marks(by_hex)}"
    # SQLite gives a key as text, and PostgreSQL as a UUID.
    return [_Known(pk, by_hex.get(key, key), *rest) for pk, key, *rest in database.query(select, *by_hex)]


def stage_of(kind: int) -> str:
    return "discover" if kind == Kind.LISTING else "fetch"


def lead(entry: Entry) -> Lead:
    return Lead(entry.url, entry.found_on, entry.trail)


def scope_of(run: Run, checkpoint: Checkpoint) -> Scope:
    return roots.scope(run.site, checkpoint.roots)


def settle_all(stage_runs: dict[str, StageRun], entries: QuerySet[Entry], reason: Reason, detail: str = "") -> None:
    fates.record_all(stage_runs["discover"], entries.filter(kind=Kind.LISTING), reason, detail)
    fates.record_all(stage_runs["fetch"], entries.exclude(kind=Kind.LISTING), reason, detail)
    entries.update(status=Status.SETTLED)


def requeue(entries: QuerySet[Entry]) -> None:
    entries.update(status=Status.WAITING, attempts=0, available_at=None, suspect=False)


def rewind_checkpoint(run: Run, *, failed_only: bool) -> None:
    """For a rerun of `fetch`, in which every host gets a new chance."""
    anew = {} if failed_only else {"landed": [], "traps": b"", "cookies": []}
    Checkpoint.objects.filter(run=run).update(hosts={}, **anew)
