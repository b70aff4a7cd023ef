"""The flags that stand for a recipe's options."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from analytics.datasets import evaluation, options
from analytics.datasets.options import ANY, Group, Option, Options, chunk_options
from analytics.datasets.options import recipe_of as _recipe_of
from analytics.datasets.recipe import SIMILARITY, Recipe
from crawlmgr.accounts.audit import command_user
from crawlmgr.engine.training import chunk_records
from crawlmgr.errors import Refused

__all__ = ["ANY", "CHUNK_SIZE", "SIMILARITY", "add_chunk_flags", "add_flags", "chunk_options", "given", "recipe_of"]

CHUNK_SIZE = chunk_records.CHARACTERS

_OF_CHUNKS = ("chunk", "chunk_size", "chunk_overlap", "tokenizer", "vectors")


def add_flags(
    parser: argparse.ArgumentParser, groups: Iterable[Group] = (Group.SOURCES, Group.FILTERS, Group.ROWS)
) -> None:
    """But for the sites, which a command takes as its arguments."""
    for group in groups:
        add = parser.add_argument_group(group.lower()).add_argument
        for option in options.of_groups(group):
            if option.name != "sites":
                _add(add, option)


def add_chunk_flags(add: Callable[..., object]) -> None:
    for name in _OF_CHUNKS:
        _add(add, options.OPTIONS[name])


def given(flags: dict[str, Any]) -> Options:
    """Evaluation sets that are files are stored, so that every worker has them, and paths are made absolute."""
    names = [
        _stored(Path(one).expanduser()) if Path(one).expanduser().exists() else one
        for one in flags.get("decontaminate") or ()
    ]
    found = options.cleaned(flags | {"decontaminate": names})
    if (tokenizer := found.get("tokenizer")) and (path := Path(tokenizer).expanduser()).exists():
        found["tokenizer"] = str(path.resolve())
    return found


def recipe_of(options: dict[str, Any]) -> Recipe:
    return _recipe_of(given(options), for_dataset=bool(options.get("to")))


def _stored(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return evaluation.add(path.name, file, command_user()).name
    except OSError as error:
        raise Refused(f"cannot read {path}: {error.strerror}") from None


def _add(add: Callable[..., object], option: Option) -> None:
    text = f"{option.help}: {', '.join(option.choices)}" if option.kind is list and option.choices else option.help
    if option.name == "decontaminate":
        text = f"{text}: files of {evaluation.FORMATS}, or the names of ones given before"
        add(option.flag, action="extend", nargs="+", default=[], metavar=option.metavar, help=text)
    elif option.kind is list:
        add(option.flag, action="extend", type=_listed, default=[], metavar=option.metavar, help=text)
    elif option.kind is bool:
        add(option.flag, action="store_true", help=text)
    else:
        add(option.flag, type=option.kind, choices=option.choices or None, metavar=option.metavar or None, help=text)


def _listed(text: str) -> list[str]:
    if not (items := [item.strip() for item in text.split(",") if item.strip()]):
        raise argparse.ArgumentTypeError("it is empty")
    return items
