"""A recipe's options, declared once. The flags of the commands, the admin's form and the API derive from these."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from django.core.exceptions import ValidationError

from analytics.datasets.recipe import SIMILARITY, TRAIN, Recipe, chunk_size
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.policy.opt_outs import Purpose
from crawlmgr.engine.training import chunk_records, overlap, quality
from crawlmgr.errors import Refused
from sites import validators
from sites.schedules import PERIODS, Frequency, Schedule

ANY = "any"
SHARD_FORMATS = ("parquet", "jsonl", "jsonl.gz")
SHARD_MB = 256

Options = dict[str, Any]  # only those that are set


class Group(StrEnum):
    SOURCES = "Sources"
    FILTERS = "Filters"
    ROWS = "What is done to the records"
    FILES = "Files"
    SCHEDULE = "Schedule"


@dataclass(frozen=True)
class Option:
    name: str
    group: Group
    kind: type  # bool, int, float, str or list
    label: str
    help: str
    metavar: str = ""
    choices: tuple[str, ...] = ()

    @property
    def flag(self) -> str:
        return f"--{self.name.replace('_', '-')}"


_SOURCES, _FILTERS, _ROWS, _FILES, _SCHEDULE = Group
_USUAL_CHUNK = f"{chunk_records.CHARACTERS} characters, or {chunk_records.TOKENS} tokens"
_DECLARED = [
    Option("sites", _SOURCES, list, "Sites", "slugs or start URLs; by default, all sites", "SITE"),
    Option("tag", _SOURCES, list, "Tags", "only sites with one of these tags", "TAG"),
    Option(
        "purpose", _FILTERS, str, "Purpose",
        "drop what is reserved against this; for a dataset, training by default, or retrieval with chunks",
        choices=(*map(str, Purpose), ANY),
    ),
    Option("language", _FILTERS, list, "Languages", "only these languages, such as en,de", "CODE"),
    Option("license", _FILTERS, list, "Licences", "only records whose declared licence contains one of these", "TEXT"),
    Option("containing", _FILTERS, list, "Words", "only records with all of these in their text, title or URL", "WORD"),
    Option("quality", _FILTERS, list, "Quality rules", "drop by these sets of rules", "SET", tuple(quality.SETS)),
    Option("threshold", _FILTERS, list, "Thresholds", "set a rule, as in min_words=20 or RULE=off", "RULE=N"),
    Option("decontaminate", _FILTERS, list, "Evaluation sets", "drop what overlaps these evaluation sets", "FILE"),
    Option("ngram", _FILTERS, int, "Overlap", f"the words in a row that make one; by default, {overlap.NGRAM}", "N"),
    Option("dedupe", _FILTERS, bool, "Drop duplicates", "drop duplicates across sites, and repeated chunks"),
    Option(
        "similarity", _FILTERS, float, "Similarity", f"at which a record is a duplicate; by default, {SIMILARITY}",
        "FRACTION",
    ),
    Option(
        "not_in", _FILTERS, str, "Not in", "drop what this earlier dataset holds: its number, its recipe or its place",
        "DATASET",
    ),
    Option("keep_all", _FILTERS, bool, "Keep everything", "only mark what would go, with the scores as columns"),
    Option("mask", _ROWS, bool, "Mask", "replace e-mail and public IP addresses, private keys and access tokens"),
    Option("tokenizer", _ROWS, str, "Tokenizer", "count in its tokens: a Hugging Face name, or a path", "NAME"),
    Option("chunk", _ROWS, bool, "Chunk", "split texts at their headings"),
    Option("chunk_size", _ROWS, int, "Chunk size", f"the most that a chunk holds; by default, {_USUAL_CHUNK}", "N"),
    Option("chunk_overlap", _ROWS, int, "Chunk overlap", "how much of the chunk before it a chunk repeats", "N"),
    Option("vectors", _ROWS, bool, "Vectors", "give each chunk its embedding"),
    Option("split", _FILES, list, "Splits", "set shares aside, as in validation=0.01,test=0.01", "NAME=SHARE"),
    Option("format", _FILES, str, "Format", f"of the shards; by default, {SHARD_FORMATS[0]}", choices=SHARD_FORMATS),
    Option("shard_mb", _FILES, float, "Shard size", f"megabytes of text in a shard; by default, {SHARD_MB}", "N"),
    Option("to", _FILES, str, "Place", "a folder of its own, or s3://bucket/prefix", "PLACE"),
    Option("schedule", _SCHEDULE, str, "Build", f"{', '.join(PERIODS)}, or a cron expression", "WHEN"),
    Option("time_zone", _SCHEDULE, str, "Time zone", "of a cron expression; by default, UTC", "ZONE"),
]  # fmt: skip
OPTIONS = {option.name: option for option in _DECLARED}


def of_groups(*groups: Group) -> list[Option]:
    return [option for option in OPTIONS.values() if option.group in groups]


def cleaned(given: Mapping[str, Any]) -> Options:
    """Those that are set, each of its own type. A list may be given as text with commas."""
    found = {}
    for name, option in OPTIONS.items():
        value = given.get(name)
        if option.kind is list and value:
            items = [value] if isinstance(value, str) else value
            pieces = (piece.strip() for item in items for piece in ([item] if "://" in item else _pieces(item)))
            value = list(dict.fromkeys(filter(None, pieces)))
        value = value.strip() if isinstance(value, str) else value
        if isinstance(value, str | list) and not "".join(value).isprintable():
            raise Refused(f"{option.label.lower()}: this holds a character that cannot be stored")
        if value or (value == 0 and option.kind in (int, float) and name != "chunk_overlap"):
            found[name] = value
    return found


def in_words(options: Options) -> dict[str, str]:
    values = ((name, options[name]) for name in OPTIONS if name in options)
    return {
        name: "yes" if value is True else ", ".join(value) if isinstance(value, list) else str(value)
        for name, value in values
    }


def recipe_of(options: Options, *, for_dataset: bool) -> Recipe:
    try:
        rules = quality.choose(options.get("quality", ()), dict(_pairs(options.get("threshold", ()))))
    except ValueError as error:
        raise Refused(str(error)) from None
    if options.get("split") and not for_dataset:
        raise Refused("splits are the files of a dataset, so they cannot go with a single file")
    if "ngram" in options and not options.get("decontaminate"):
        raise Refused("the length of an overlap needs evaluation sets to decontaminate against")
    chunks = chunk_options(options)
    usual = (Purpose.RETRIEVAL if chunks["chunk_size"] else Purpose.TRAINING).value if for_dataset else ANY
    purpose = options.get("purpose") or usual
    return Recipe(
        purpose="" if purpose == ANY else purpose,
        languages=[code.lower() for code in options.get("language", ())],
        licenses=list(options.get("license", ())),
        containing=list(options.get("containing", ())),
        rules=rules,
        similarity=options.get("similarity", SIMILARITY if options.get("dedupe") else None),
        mask=bool(options.get("mask")),
        evaluation_sets=list(options.get("decontaminate", ())),
        ngram=options.get("ngram", overlap.NGRAM),
        not_in=options.get("not_in", ""),
        splits=_splits(options.get("split", ())),
        keep_all=bool(options.get("keep_all")),
        **chunks,
    )


def chunk_options(options: Mapping[str, Any]) -> dict[str, Any]:
    tokenizer, repeated = options.get("tokenizer") or "", options.get("chunk_overlap") or 0
    wanted = bool(options.get("chunk") or repeated or options.get("vectors"))
    size = chunk_size(options.get("chunk_size"), wanted=wanted, tokenizer=tokenizer)
    return {
        "tokenizer": tokenizer,
        "chunk_overlap": repeated,
        "vectors": bool(options.get("vectors")),
        "chunk_size": size,
    }


def shards_of(options: Options) -> tuple[str, int]:
    """Their format, and their size in bytes."""
    if not 0 < (megabytes := options.get("shard_mb", SHARD_MB)) <= 1_000_000:
        raise Refused("a shard's size must be above 0 and at most 1,000,000 MB")
    return options.get("format", SHARD_FORMATS[0]), math.ceil(megabytes * MEBIBYTE)


def next_build(name: str, options: Options, after: datetime) -> datetime | None:
    when, zone = options.get("schedule", ""), options.get("time_zone", "UTC")
    try:
        validators.time_zone(zone)
        frequency = when.lower() if when.lower() in (*PERIODS, Frequency.MANUAL) else Frequency.CRON
        return Schedule(name, frequency, when, zone).after(after) if when else None
    except ValidationError as error:
        raise Refused(" ".join(error.messages)) from None
    except ValueError as error:
        raise Refused(f"a schedule is {', '.join(PERIODS)} or a cron expression, and {error}") from None


def _pieces(text: str) -> list[str]:
    return text.replace("\n", ",").split(",")


def _pairs(items: Iterable[str]) -> list[tuple[str, str]]:
    return [(name.strip(), value.strip()) for name, _, value in (item.partition("=") for item in items)]


def _splits(items: Iterable[str]) -> list[tuple[str, float]]:
    """The share of `train` may be written out, if it is the rest."""
    splits = []
    for name, share in _pairs(items):
        try:
            splits.append((name.lower(), float(share.removesuffix("%")) / (100 if share.endswith("%") else 1)))
        except ValueError:
            raise Refused(f"the split {name} needs a share between 0 and 1, as in {name}=0.01") from None
    if TRAIN in dict(splits) and not math.isclose(sum(share for _, share in splits), 1):
        raise Refused("train gets what the other splits leave, so with it the shares must add up to 1")
    return [split for split in splits if split[0] != TRAIN]
