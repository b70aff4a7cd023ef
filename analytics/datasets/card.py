"""The dataset card: Hugging Face's front matter, by which `load_dataset` finds the shards, and a page for people."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import fields
from typing import Any

from crawlmgr.engine.records import Metadata, Record

MAX_ROWS = 50  # of a table; the manifest has them all

_SIZES = ["1K", "10K", "100K", "1M", "10M", "100M", "1B", "10B"]
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~#!]")


def text(manifest: dict[str, Any], kind: type[Record]) -> str:
    settings, sites = manifest["settings"], manifest["sites"]
    chunked = f" in {manifest['rows']:,} chunks" if settings["chunk_size"] else ""
    parts = [
        "\n".join(["---", *_front_matter(manifest, kind), "---"]),
        f"# {_plain(_name(manifest))}",
        f"{manifest['kept']:,} documents{chunked} from the web, with {manifest['characters']:,} characters. "
        f"The text is Markdown. Exported by {manifest['generator']} at {manifest['created_at']}. "
        "`manifest.json` has each shard's checksum and every setting. The column `fields` is JSON text.",
        '```python\nfrom datasets import load_dataset\n\ndataset = load_dataset("FOLDER", split="train")\n```',
        "## Sources",
        _table(["Site", "Start URL", "Documents"], ([s["source"], s["start_urls"][0], s["kept"]] for s in sites)),
        _table(["Language", "Documents"], ([code or "unknown", n] for code, n in manifest["languages"].items())),
        "## Processing",
        "\n".join(f"- {step}" for step in _steps(manifest)),
        _table(["Dropped for", "Documents"], manifest["dropped"].items()) if manifest["dropped"] else "",
        "## Rights",
        "The texts belong to their publishers. The pages declare these licences, which nobody has checked.",
        _table(["Licence", "Documents"], ([name or "none", n] for name, n in manifest["licenses"].items())),
        "The texts may name people, and may be wrong or offensive.",
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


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
    yield from ("configs:", "- config_name: default", "  data_files:", "  - split: train")
    yield f"    path: data/train-*.{manifest['settings']['format']}"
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
    if settings["rules"]:
        rules = ", ".join(f"`{name}` {threshold:g}" for name, threshold in settings["rules"].items())
        yield f"Quality rules judged the English ones, and let {manifest['unjudged']:,} others pass: {rules}."
    if settings["similarity"]:
        yield f"Duplicates across sites were dropped at a Jaccard similarity of {settings['similarity']:g}."
    if settings["mask"]:
        emails, addresses = (manifest["masked"].get(name, 0) for name in ("email", "ip"))
        yield f"E-mail addresses ({emails:,}) and public IP addresses ({addresses:,}) were masked."
    if settings["chunk_size"]:
        yield f"Texts were split at their headings into chunks of at most {settings['chunk_size']:,} characters."


def _table(header: list[str], rows: Iterable[Iterable[Any]]) -> str:
    cells = [[f"{cell:,}" if isinstance(cell, int) else _plain(cell) for cell in row] for row in rows]
    more = [[f"and {len(cells) - MAX_ROWS:,} more", *[""] * (len(header) - 1)]] if len(cells) > MAX_ROWS else []
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *cells[:MAX_ROWS], *more])


def _plain(text: str) -> str:
    """A declared licence is crawled text."""
    return _MARKUP.sub(r"\\\g<0>", " ".join(text.split()))
