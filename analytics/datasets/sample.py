"""What a recipe would drop, judged on a few hundred records while it is being edited."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

import numpy as np

from analytics.datasets import funnel, judging
from analytics.datasets.build import attempts, comparing, parts
from analytics.datasets.judging import Judge, Verdict
from analytics.datasets.recipe import Recipe
from crawlmgr.engine.dedupe import resemblance
from crawlmgr.engine.formats import parquet
from crawlmgr.engine.records import Record
from crawlmgr.engine.training.markdown import plain_text
from stages.corpus import snapshots
from stages.files import manifests, packs
from stages.models import Snapshot

RECORDS, SITES = 400, 25
SECONDS = 3  # after which it makes do with what it has judged
EXAMPLES = 3  # for each rule
EXCERPT = 400
SEARCHED, SEARCHED_SITES = 100_000, 50  # among which the sample's duplicates are looked for
MAX_RIVALS = 1000

_RUNS = 20  # of neighbours, which lie in one row group, that a site's records are taken in


@dataclass
class Share:
    name: str
    records: int = 0
    dropped: Counter[str] = field(default_factory=Counter)  # by step

    @property
    def kept(self) -> int:
        return self.records - self.dropped.total()


@dataclass
class Example:
    step: str
    rule: str
    why: str
    source: str
    id: str
    url: str
    title: str
    excerpt: str


@dataclass
class Sample:
    records: int  # of all the chosen sites
    judged: int
    steps: dict[str, float]  # the share of all records that each would drop
    by_site: list[Share]
    by_language: list[Share]
    examples: list[Example]
    notes: list[str]

    @property
    def kept(self) -> float:
        return max(0.0, 1 - sum(self.steps.values()))

    def tables(self) -> Iterator[tuple[str, list[tuple[Share, list[int]]]]]:
        """Each row with what each step dropped of it, and last what is kept."""
        for heading, shares in (("By site", self.by_site), ("By language", self.by_language)):
            yield heading, [(one, [*(one.dropped[name] for name in self.steps), one.kept]) for one in shares]

    def as_json(self) -> dict[str, Any]:
        lists = {name: [vars(one) for one in getattr(self, name)] for name in ("by_site", "by_language", "examples")}
        return vars(self) | lists | {"kept": self.kept}


@dataclass
class _Judged:
    record: Record
    row: dict[str, Any]  # as `comparing` needs it
    verdict: Verdict
    survivor: str = ""


def take(chosen: Sequence[Snapshot], recipe: Recipe) -> Sample:
    """The same records each time, so that only a change of the recipe changes the figures."""
    judge, settings, until = Judge(recipe), recipe.settings(), time.monotonic() + SECONDS
    some = [chosen[at] for at in sorted(set(np.linspace(0, len(chosen) - 1, SITES).astype(int).tolist()))]
    judged: list[_Judged] = []
    for found in zip_longest(*(_sampled(snapshot, RECORDS // len(some), judge) for snapshot in some)):
        judged += filter(None, found)
        if time.monotonic() > until:
            break
    steps, notes = judging.steps_of(settings), []
    if later := [name for name in ("Earlier dataset", "Repeated chunks") if steps.pop(name, None)]:
        notes.append(f"Only a build shows what these steps drop: {', '.join(later).lower()}.")
    if recipe.similarity is not None and judged:
        searched = _mark_duplicates(judged, [*some, *(one for one in chosen if one not in some)], judge)
        if searched < len(chosen):
            notes.append(f"Duplicates were looked for in {searched:,} of {len(chosen):,} sites, so there may be more.")
    step_of = {rule: name for name, rules in steps.items() for rule in rules}
    by_site, by_language = (_shares(judged, step_of, name) for name in ("source", "language"))
    sizes = {snapshot.site.slug: snapshot.records for snapshot in some}
    total = sum(sizes[site.name] for site in by_site) or 1
    shares = {name: sum(one.dropped[name] / one.records * sizes[one.name] for one in by_site) / total for name in steps}
    examples = _examples(judged, step_of, settings)
    return Sample(sum(one.records for one in chosen), len(judged), shares, by_site, by_language, examples, notes)


def _sampled(snapshot: Snapshot, count: int, judge: Judge) -> Iterator[_Judged]:
    reader = packs.Reader(snapshot.site_id, cache=4 * 1024 * 1024)
    addresses = np.sort(manifests.addresses(snapshots.given_out(snapshot, reader)))
    stretches = np.array_split(addresses, max(1, min(_RUNS, count // 4, len(addresses))))
    pick = np.random.default_rng(0)
    for at in pick.permutation(len(stretches)):
        near = stretches[at][:200]
        yield from _judged(snapshot, reader, np.sort(pick.permutation(near)[: -(-count // len(stretches))]), judge)


def _judged(snapshot: Snapshot, reader: packs.Reader, addresses: packs.Addresses, judge: Judge) -> Iterator[_Judged]:
    stored = reader.take(addresses, [*parquet.SCHEMA.names, "signature", "sketch"]).to_pylist()
    for address, row in zip(addresses.tolist(), stored, strict=True):
        record = parquet.from_row(row)
        row |= {"address": address, "slug": snapshot.site.slug, "canonical_url": row["metadata"]["canonical_url"]}
        yield _Judged(record, row | parts.compared(record, row["signature"]), judge.verdict(record))


def _mark_duplicates(judged: list[_Judged], among: list[Snapshot], judge: Judge) -> int:
    """Gives the number of sites that were searched, by their sketches."""
    passed = {one.row["address"]: one for one in judged if not one.verdict.rule}
    sketches, searched, room = [one.row["sketch"] for one in passed.values()], 0, SEARCHED
    for snapshot in among[:SEARCHED_SITES] if passed else ():
        if room <= 0 or len(passed) > RECORDS + MAX_RIVALS:
            break
        reader = packs.Reader(snapshot.site_id)
        addresses = np.sort(manifests.addresses(snapshots.given_out(snapshot, reader)))[:SEARCHED]
        theirs = reader.take(addresses, ["sketch"])["sketch"].to_pylist()
        close = [
            at + near
            for at in range(0, len(theirs), 10_000)
            for near in resemblance.may_resemble(theirs[at : at + 10_000], sketches)
        ]
        rivals = np.setdiff1d(addresses[close], list(passed))[:MAX_RIVALS]
        passed |= {one.row["address"]: one for one in _judged(snapshot, reader, rivals, judge) if not one.verdict.rule}
        searched, room = searched + 1, room - len(addresses)
    claim = comparing.claims(attempts.sources(among[: max(searched, SITES)]))
    ordered = sorted(passed.values(), key=lambda one: claim(one.row["slug"], one.row))
    rows = [one.row for one in ordered]
    for found in comparing.duplicates_among(rows, judge.recipe.similarity or 1, lambda: None) if rows else ():
        if not comparing.is_variant(rows[found.index], rows[found.survivor]):
            ordered[found.index].verdict = Verdict(judging.EXACT if found.exact else judging.NEAR, found.similarity)
            ordered[found.index].survivor = rows[found.survivor]["url"]
    return searched if passed else len(among)


def _shares(judged: list[_Judged], step_of: dict[str, str], by: str) -> list[Share]:
    shares: dict[str, Share] = {}
    for one in judged:
        share = shares.setdefault(name := getattr(one.record, by), Share(name))
        share.records += 1
        share.dropped.update([step_of[one.verdict.rule]] if one.verdict.rule else [])
    return sorted(shares.values(), key=lambda share: (-share.records, share.name))


def _examples(judged: list[_Judged], step_of: dict[str, str], settings: dict[str, Any]) -> list[Example]:
    """In the order of the steps, and last some that are kept."""
    by_rule = defaultdict(list)
    for one in judged:
        by_rule[one.verdict.rule].append(one)
    return [
        Example(
            step=step_of.get(rule, ""),
            rule=rule,
            why=funnel.in_words(vars(one.verdict) | {"duplicate_url": one.survivor}, settings),
            source=one.record.source,
            id=one.record.id,
            url=one.record.url,
            title=one.record.title,
            excerpt=plain_text(one.record.text[: 10 * EXCERPT])[:EXCERPT],
        )
        for rule in [*step_of, ""]
        for one in by_rule[rule][:EXAMPLES]
    ]
