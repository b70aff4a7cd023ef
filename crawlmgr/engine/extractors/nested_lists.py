"""Data as Markdown: names and values in nested lists, which read better than brackets and cost fewer tokens."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from crawlmgr.engine.outcomes import PageError, Reason

MAX_DEPTH = 100


def write(value: Any) -> str:
    return "\n".join(_lines(value, 0)) if isinstance(value, dict | list) else _scalar(value)


def _lines(value: dict[str, Any] | list[Any], depth: int) -> Iterator[str]:
    if depth > MAX_DEPTH:
        raise PageError(Reason.TOO_NESTED, f"more than {MAX_DEPTH} levels")
    indent = "  " * depth
    entries: Iterable[tuple[Any, Any]] = value.items() if isinstance(value, dict) else enumerate(value, 1)
    for name, entry in entries:
        label = " ".join(str(name).split())
        if isinstance(entry, dict | list):
            if below := list(_lines(entry, depth + 1)):
                yield f"{indent}- {label}:"
                yield from below
        elif text := _scalar(entry).replace("\n", f"\n{indent}  "):
            yield f"{indent}- {label}: {text}" if isinstance(value, dict) else f"{indent}- {text}"


def _scalar(value: Any) -> str:
    return value.strip().replace("\r\n", "\n") if isinstance(value, str) else "" if value is None else json.dumps(value)
