"""What became of a dataset's records: the funnel, the records behind each of its numbers, and one URL's fate."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from analytics.datasets import judging
from analytics.datasets.build.pieces import Piece, Stored
from analytics.models import Dataset
from crawlmgr.errors import Refused, Unavailable
from crawlmgr.web import paging
from crawlmgr.web.paging import Window
from sites.models import Site
from stages.corpus.tombstones import Tombstones
from stages.reporting.explain import Note

READ, KEPT = "read", "kept"
MAX_EXPLAINED = 10  # datasets, the newest

_SHOWN = ["id", "url", "language", "rule", "value", "match", "duplicate_of", "duplicate_url", "split"]
_WORDS = {
    judging.RESERVED: "its publisher has reserved it",
    judging.LANGUAGE: "in another language",
    judging.LICENSE: "without such a licence",
    judging.WORDS: "lacks a word",
    judging.CONTAMINATED: "overlaps an evaluation set",
    judging.EXACT: "an exact duplicate",
    judging.NEAR: "a near duplicate",
    judging.EARLIER: "in the earlier dataset",
    judging.REPEATED: "repeats the chunks of others",
}
_BEFORE_SURVIVOR = {judging.EARLIER: " as", judging.REPEATED: ", such as"}


@dataclass(frozen=True)
class Stage:
    """A step of the recipe, and how many records were left after it."""

    name: str
    rules: dict[str, int]
    left: int

    @property
    def dropped(self) -> int:
        return sum(self.rules.values())


@dataclass(frozen=True)
class Wanted:
    """Records of a dataset. Whatever is given must hold."""

    rule: str = ""  # also `read` or `kept`
    step: str = ""  # those that it dropped
    after: str = ""  # those that were left after this step
    split: str = ""
    site: str = ""
    chunks: bool = False  # the chunks that kept records have lost, instead of records


def stages(settings: dict[str, Any], read: int, counts: dict[str, int]) -> list[Stage]:
    found = []
    for name, rules in judging.steps_of(settings).items():
        read -= sum(counts.get(rule, 0) for rule in rules)
        found.append(Stage(name, {rule: counts[rule] for rule in rules if counts.get(rule)}, read))
    return found


def of(dataset: Dataset) -> list[Stage]:
    manifest = json.loads(dataset.manifest)
    return stages(manifest["settings"], manifest["read"], manifest["dropped"] | manifest["marked"])


def by_site(dataset: Dataset) -> list[dict[str, Any]]:
    sites: dict[str, dict[str, Any]] = {}
    for piece in _pieces(dataset):
        row = sites.setdefault(piece.slug, {"site": piece.slug, READ: 0, KEPT: 0})
        row[READ] += piece.end - piece.first
        row[KEPT] += sum(piece.splits.values())
    return list(sites.values())


def records(dataset: Dataset, wanted: Wanted, cursor: str = "", size: int = paging.SIZE) -> Window[dict[str, Any]]:
    """A piece that has none of them is not read."""
    begin, skip = map(int, paging.parse(cursor, r"([0-9]{1,9})-([0-9]{1,9})")) if cursor else (0, 0)
    rules, tombstones, found = _rules(dataset, wanted), Tombstones(), list[dict[str, Any]]()
    sizes = [(piece, _count(piece, wanted, rules)) for piece in _pieces(dataset)]
    total = sum(count for _, count in sizes)
    for at, (piece, count) in list(enumerate(sizes))[begin:]:
        rows = _rows(piece, wanted, rules) if count else []
        for number, row in list(enumerate(rows))[skip if at == begin else 0 :]:
            if len(found) == size:
                return Window(found, f"{at}-{number}", total)
            if not tombstones.cover(row["url"]):
                found.append(row | {"source": piece.slug, "why": in_words(row, dataset.settings)})
    return Window(found, "", total)


def in_words(row: dict[str, Any], settings: dict[str, Any]) -> str:
    rule, value = row["rule"], row.get("value")
    if rule in settings["rules"]:
        side = "below" if rule.startswith("min_") else "above"
        return f"{rule}: {round(value or 0, 3):g} is {side} {settings['rules'][rule]:g}"
    alike = f" ({value:.0%} alike)" if rule == judging.NEAR else ""
    other = f"{_BEFORE_SURVIVOR.get(rule, ' of')} {row.get('duplicate_url')}"
    detail = f"{other}{alike}" if row.get("duplicate_url") else f" ({row['match']})" if row.get("match") else ""
    return rule and f"{_WORDS[rule]}{detail}"


def notes_on(site: Site, url: str) -> Iterator[Note]:
    """What the datasets that read this site did with the URL's records."""
    import pyarrow.compute as pc

    built = Dataset.listed().filter(records__gt=0).exclude(folder="").defer("manifest")
    for dataset in islice((one for one in built if str(site.pk) in one.takedowns), MAX_EXPLAINED):
        rows = []
        with suppress(FileNotFoundError, Unavailable):
            for piece in (piece for piece in _pieces(dataset) if piece.slug == site.slug):
                fates = Stored(*piece.fates).read([*_SHOWN, "chunks"])
                rows += fates.filter(pc.equal(fates["url"], url)).to_pylist()
        told = {(row["rule"], bool(row["split"]), _fate_in_words(row, dataset)): None for row in rows}
        name = dataset.recipe.name if dataset.recipe else dataset.destination
        yield from (Note(dataset.pk, name, is_kept, rule, text) for rule, is_kept, text in list(told)[:5])


def _fate_in_words(row: dict[str, Any], dataset: Dataset) -> str:
    why, lost = in_words(row, dataset.settings), len(row["chunks"])
    if not row["split"]:
        return why
    return f"in the split {row['split']}" + (
        f", marked as {why}" if why else f"; {lost:,} of its chunks repeat others" if lost else ""
    )


def _pieces(dataset: Dataset) -> list[Piece]:
    return [Piece(**piece) for piece in dataset.pieces]


def _rules(dataset: Dataset, wanted: Wanted) -> set[str]:
    """Those that a wanted record may have. One that passed them all has an empty one."""
    if not dataset.pieces:
        raise Refused(f"{dataset} has no list of its records")
    steps = judging.steps_of(json.loads(dataset.manifest)["settings"])
    rules, names = {"", *(rule for own in steps.values() for rule in own)}, list(steps)
    for name in filter(None, [wanted.step, wanted.after]):
        if name not in steps:
            raise Refused(f"its recipe has no step {name!r}; it has {', '.join(steps) or 'none'}")
    if wanted.rule and wanted.rule not in (*rules, READ, KEPT):
        raise Refused(
            f"its recipe has no rule {wanted.rule!r}; choose from {', '.join([READ, KEPT, *sorted(rules - {''})])}"
        )
    if wanted.after:
        rules -= {rule for name in names[: names.index(wanted.after) + 1] for rule in steps[name]}
    rules &= set(steps[wanted.step]) if wanted.step else rules
    if wanted.rule == KEPT or wanted.split:
        rules = {rule for rule in rules if judging.is_written(rule, keep_all=dataset.settings["keep_all"])}
    return rules if wanted.rule in ("", READ, KEPT) else rules & {wanted.rule}


def _count(piece: Piece, wanted: Wanted, rules: set[str]) -> int:
    if wanted.site not in ("", piece.slug):
        return 0
    if wanted.split:
        return piece.splits.get(wanted.split, 0)
    counts = piece.chunks if wanted.chunks else piece.rules | {"": piece.end - piece.first - sum(piece.rules.values())}
    return sum(counts.get(rule, 0) for rule in rules)


def _rows(piece: Piece, wanted: Wanted, rules: set[str]) -> list[dict[str, Any]]:
    rows = Stored(*piece.fates).read([*_SHOWN, "chunks"] if wanted.chunks else _SHOWN).to_pylist()
    if wanted.chunks:
        rows = [{name: chunk.get(name, row[name]) for name in _SHOWN} for row in rows for chunk in row["chunks"]]
    return [row for row in rows if row["rule"] in rules and wanted.split in ("", row["split"])]
