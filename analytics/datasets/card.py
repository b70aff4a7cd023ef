"""The dataset card: Hugging Face's front matter, by which `load_dataset` finds the shards, and a page for people."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

from analytics.datasets.recipe import TRAIN
from crawlmgr.engine.records import Metadata, Record

MAX_ROWS = 50  # of a table; the manifest has them all

_SIZES = ["1K", "10K", "100K", "1M", "10M", "100M", "1B", "10B"]
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#!]")


def text(manifest: dict[str, Any], kind: type[Record], notes: Iterable[str] = ()) -> str:
    settings, sites = manifest["settings"], manifest["sites"]
    chunked = f" in {manifest['rows']:,} chunks" if settings["chunk_size"] else ""
    tokens = f" and {manifest['tokens']:,} tokens of {_plain(settings['tokenizer'])}" if settings["tokenizer"] else ""
    splits = ([name, split["records"], split["rows"]] for name, split in manifest["splits"].items())
    parts = [
        "\n".join(["---", *_front_matter(manifest, kind), "---"]),
        f"# {_plain(_name(manifest))}",
        f"{manifest['kept']:,} documents{chunked} from the web, with {manifest['characters']:,} characters{tokens}. "
        f"The text is Markdown. Made by {manifest['generator']} from what it had by {manifest['created_at']}. "
        "`manifest.json` has each shard's checksum and every setting. The column `fields` is JSON text.",
        '```python\nfrom datasets import load_dataset\n\ndataset = load_dataset("FOLDER", split="train")\n```',
        *notes,
        _table(["Split", "Documents", "Rows"], splits) if settings["splits"] else "",
        "## Sources",
        _table(["Site", "Start URL", "Documents"], ([s["source"], s["start_urls"][0], s["kept"]] for s in sites)),
        _table(["Language", "Documents"], ([code or "unknown", n] for code, n in manifest["languages"].items())),
        "## Processing",
        "\n".join(f"- {step}" for step in _steps(manifest)),
        *(_table(header, manifest[name].items()) for name, header in _DROPS.items() if manifest[name]),
        *_collection(manifest),
        "## Rights",
        "The texts belong to their publishers. The pages declare these licences, which nobody has checked.",
        _table(["Licence", "Documents"], ([name or "none", n] for name, n in manifest["licenses"].items())),
        *_opt_outs(manifest),
        "The texts may name people, and may be wrong or offensive.",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


def warnings(manifest: dict[str, Any]) -> list[str]:
    names = [TRAIN, *(name for name, _ in manifest["settings"]["splits"])]
    return [
        f"No record fell into the split {name}, so there is none." for name in names if name not in manifest["splits"]
    ]


_DROPS = {
    "dropped": ["Dropped for", "Documents"],
    "marked": ["Kept, but marked in `dropped_by`", "Documents"],
    "dropped_chunks": ["Chunks of other documents, for", "Chunks"],
}
_MASKED = {"email": "e-mail addresses", "ip": "public IP addresses", "key": "private keys", "token": "access tokens"}
_OPT_OUTS = {
    "robots_forbids": "Not fetched, as robots.txt forbids it",
    "reserved": "Not kept, as reserved against the crawl's purpose",
    "noindex": "Not kept, as marked noindex",
}
_TYPES: dict[object, str] = {
    str: "dtype: string",
    int: "dtype: int64",
    float: "dtype: float64",
    list[float]: "list: float32",
}


def _name(manifest: dict[str, Any]) -> str:
    sites = manifest["sites"]
    return str(sites[0]["source"]) if len(sites) == 1 else f"{len(sites):,} web sites"


def _front_matter(manifest: dict[str, Any], kind: type[Record]) -> Iterator[str]:
    """Its values are JSON, which is YAML too. Unquoted, Norwegian's `no` would read as false."""
    yield f"pretty_name: {json.dumps(_name(manifest))}"
    yield f"language: {json.dumps([code for code in manifest['languages'] if code])}"
    yield "license: unknown"
    yield f"size_categories: {json.dumps([_size_category(manifest['rows'])])}"
    yield f"task_categories: [{'text-retrieval' if manifest['settings']['chunk_size'] else 'text-generation'}]"
    yield from ("configs:", "- config_name: default", "  data_files:")
    for split in manifest["splits"]:
        yield from (f"  - split: {json.dumps(split)}", f"    path: data/{split}-*.{manifest['settings']['format']}")
    yield from ("dataset_info:", "  features:")
    for field in fields(kind):
        if field.name == "metadata":
            yield from ("  - name: metadata", "    struct:")
            yield from (f"    - {{name: {name}, dtype: string}}" for name in Metadata.__annotations__)
        else:
            yield f"  - {{name: {field.name}, {_TYPES.get(field.type, _TYPES[str])}}}"


def _size_category(rows: int) -> str:
    step = min(len(str(rows)) - 3, len(_SIZES) - 1)
    return "n<1K" if step <= 0 else f"{_SIZES[step - 1]}<n<{_SIZES[step]}"


def _steps(manifest: dict[str, Any]) -> Iterator[str]:
    settings = manifest["settings"]
    yield f"{manifest['read']:,} records were read: the main content of each page, without a site's own duplicates."
    if settings["purpose"]:
        yield f"Those that their publisher reserves against {settings['purpose']} were dropped."
    else:
        yield "Publishers' opt-outs were not applied at export: see `metadata.reserved_against`."
    if settings["languages"]:
        yield f"Only these languages were kept: {', '.join(settings['languages'])}."
    if settings["licenses"]:
        yield f"Only licences that contain one of these were kept: {_plain(', '.join(settings['licenses']))}."
    if settings["containing"]:
        yield f"Only records that have each of these words were kept: {_plain(', '.join(settings['containing']))}."
    if settings["rules"]:
        rules = ", ".join(f"`{name}` {threshold:g}" for name, threshold in settings["rules"].items())
        spared = (
            f" Those that need English passed over {manifest['unjudged']:,} others." if manifest["unjudged"] else ""
        )
        yield f"Quality rules judged them: {rules}.{spared}"
    if sets := ", ".join(_plain(one["name"]) for one in manifest["evaluation_sets"]):
        yield f"Those that share {settings['ngram']} words in a row with an item of these sets were dropped: {sets}."
    if settings["similarity"]:
        yield f"Duplicates across sites were dropped at a Jaccard similarity of {settings['similarity']:g}."
    if settings["not_in"]:
        yield f"What an earlier dataset holds was dropped: {_plain(settings['not_in'])}."
    if settings["mask"]:
        masked = ", ".join(f"{words} ({manifest['masked'].get(name, 0):,})" for name, words in _MASKED.items())
        yield f"These were masked: {masked}."
    if settings["chunk_size"]:
        unit = "tokens" if settings["tokenizer"] else "characters"
        yield f"Texts were split at their headings into chunks of at most {settings['chunk_size']:,} {unit}."
    if settings["splits"]:
        yield "A hash of each document's id chose its split. A duplicate went with its original."
    if settings["keep_all"]:
        yield "But for what is reserved, nothing was really left out: the column `dropped_by` names the rule instead."
    yield "`dropped/` lists each of those records, with its rule."


def _collection(manifest: dict[str, Any]) -> Iterator[str]:
    """What section 2.3 of the EU's template for a summary of training content asks of crawled data."""
    about = manifest["collection"]
    yield "## Collection"
    yield "For section 2.3 of the European Commission's template for a summary of training content, C(2025) 5235."
    lines = [
        f"Crawler: {_plain(about['user_agent'])}.",
        f"Purposes: {', '.join(about['purposes'])}.",
        "Behaviour: it names itself, obeys robots.txt and machine-readable reservations, and keeps to a set pace. "
        "It solves no captcha, and passes no paywall or login without credentials that its operator gave it.",
        f"Sites with such credentials: {about['sites_with_logins']:,}. With a publisher's licence, which overrides "
        f"reservations: {about['sites_with_licences']:,}. Imported from the archives of other crawlers, "
        f"whose behaviour is not known: {about['sites_from_archives']:,}.",
        "Modality: text.",
    ]
    yield "\n".join(f"- {line}" for line in lines)
    yield _table(["Month of collection", "Documents"], about["months"].items(), None)
    yield _table(
        ["Kind of content", "Documents"], ([name or "unknown", n] for name, n in manifest["content_types"].items())
    )
    yield f"The top 10% of the {about['domains']:,} domains, by size:"
    yield _table(["Domain", "Characters"], about["top_domains"].items(), None)


def _opt_outs(manifest: dict[str, Any]) -> Iterator[str]:
    crawled, built = (manifest["opt_outs"][when] for when in ("when_crawled", "when_built"))
    yield "These opt-outs were honoured, by the crawls that made the sites' snapshots and then for this dataset."
    rows = [(_OPT_OUTS[reason], count) for reason, count in crawled.items()]
    yield _table(
        ["Opt-out", "Pages"], [*rows, *((f"Dropped for {signal or 'a reservation'}", n) for signal, n in built.items())]
    )


def _table(header: list[str], rows: Iterable[Iterable[Any]], most: int | None = MAX_ROWS) -> str:
    cells = [[f"{cell:,}" if isinstance(cell, int) else _plain(cell) for cell in row] for row in rows]
    more = [[f"and {len(cells) - most:,} more", *[""] * (len(header) - 1)]] if most and len(cells) > most else []
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells[:most], *more])


def _plain(text: str) -> str:
    """A declared licence is crawled text."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
