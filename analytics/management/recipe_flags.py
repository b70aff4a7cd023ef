"""The flags of `export` that choose records and change them."""

import argparse
from collections.abc import Callable
from typing import Any

from analytics.datasets.recipe import Recipe, chunk_size
from crawlmgr.engine.policy.opt_outs import Purpose
from crawlmgr.engine.training import chunk_records, quality
from crawlmgr.errors import Refused

ANY = "any"
SIMILARITY = 0.8
CHUNK_SIZE = chunk_records.CHARACTERS


def add_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("which records").add_argument
    many: dict[str, Any] = {"action": "extend", "type": _listed, "default": []}
    add("--tag", metavar="TAG", help="only sites with one of these tags", **many)
    add("--language", metavar="CODE", help="only these languages, such as en,de", **many)
    add("--license", metavar="TEXT", help="only records whose declared licence contains one of these", **many)
    add(
        "--purpose",
        choices=[*map(str, Purpose), ANY],
        help="drop what is reserved against this; with --to, training by default, or retrieval with --chunk",
    )
    add("--quality", metavar="SET", help=f"drop by these rules: {', '.join(quality.SETS)}", **many)
    add("--threshold", metavar="RULE=N", help="change or add a quality rule, or drop it with RULE=off", **many)
    add("--dedupe", action="store_true", help="drop duplicates across sites")
    add(
        "--similarity",
        type=float,
        metavar="FRACTION",
        help=f"at which --dedupe drops a record; by default, {SIMILARITY}",
    )

    add = parser.add_argument_group("what is done to them").add_argument
    add("--mask", action="store_true", help="replace e-mail and public IP addresses")
    add_chunk_flags(add)


def add_chunk_flags(add: Callable[..., object]) -> None:
    usual = f"{CHUNK_SIZE} characters, or {chunk_records.TOKENS} tokens"
    add("--chunk", action="store_true", help="split texts at their headings")
    add("--chunk-size", type=int, metavar="N", help=f"the most that a chunk holds; by default, {usual}")
    add("--chunk-overlap", type=int, default=0, metavar="N", help="how much of the chunk before it a chunk repeats")
    add(
        "--tokenizer", default="", metavar="NAME", help="count in its tokens: a name on the Hugging Face Hub, or a path"
    )
    add("--vectors", action="store_true", help="give each chunk its embedding")


def chunk_options(options: dict[str, Any]) -> dict[str, Any]:
    own = {name: options[name] for name in ("tokenizer", "chunk_overlap", "vectors")}
    wanted = options["chunk"] or options["chunk_overlap"] or options["vectors"]
    return own | {"chunk_size": chunk_size(options["chunk_size"], wanted=wanted, tokenizer=options["tokenizer"])}


def recipe_of(options: dict[str, Any]) -> Recipe:
    thresholds = {name.strip(): value.strip() for name, _, value in (t.partition("=") for t in options["threshold"])}
    try:
        rules = quality.choose(options["quality"], thresholds)
    except ValueError as error:
        raise Refused(str(error)) from None
    similarity, chunks = options["similarity"], chunk_options(options)
    usual = (Purpose.RETRIEVAL if chunks["chunk_size"] else Purpose.TRAINING).value if options["to"] else ANY
    purpose = options["purpose"] or usual
    return Recipe(
        purpose="" if purpose == ANY else purpose,
        languages=[code.lower() for code in options["language"]],
        licenses=options["license"],
        rules=rules,
        similarity=SIMILARITY if similarity is None and options["dedupe"] else similarity,
        mask=options["mask"],
        **chunks,
    )


def _listed(text: str) -> list[str]:
    if not (items := [item.strip() for item in text.split(",") if item.strip()]):
        raise argparse.ArgumentTypeError("it is empty")
    return items
