"""Evaluation sets: reading the files that users bring, and finding their items in a record."""

import gzip
import hashlib
import io
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import count
from pathlib import PurePath
from typing import IO, Any

from django.db.models import QuerySet

from analytics.models import EvaluationSet, SavedRecipe
from crawlmgr.db import database
from crawlmgr.engine.content.office import csv
from crawlmgr.engine.dedupe.shingles import words
from crawlmgr.engine.dom import encoding
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.training import overlap
from crawlmgr.errors import Refused

MAX_BYTES = 128 * MEBIBYTE  # of a file, unpacked
MAX_WORDS = 15_000_000  # in all the sets of a recipe, which each worker holds in memory
FORMATS = "JSON Lines, JSON, Parquet, CSV or text"

_FEWEST_WORDS = 3  # the shortest n-gram

Rows = Iterable[tuple[int, Any]]  # each with its number


def add(filename: str, file: IO[bytes], by: str) -> EvaluationSet:
    """The same texts under the same name are kept once. Other texts get a name of their own."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    name = "".join(filter(str.isprintable, PurePath(filename).name.replace(",", " ")))[-100:].strip() or "set"
    try:
        numbers, texts, total = _items(_rows(name.lower(), file))
    except (Refused, ValueError, OSError, EOFError, RecursionError, zlib.error, pa.ArrowException) as error:
        raise Refused(f"cannot read {name} as {FORMATS}: {error}") from None
    pq.write_table(pa.table({"row": numbers, "text": texts}), content := io.BytesIO(), compression="zstd")
    digest = hashlib.sha256(json.dumps([numbers, texts]).encode()).hexdigest()
    values = {"digest": digest, "texts": len(texts), "words": total, "content": content.getvalue(), "created_by": by}
    with database.writing():
        names = (name if number == 1 else f"{name} ({number})" for number in count(1))
        found = (known().get_or_create(name=one, defaults=values)[0] for one in names)
        return next(one for one in found if one.digest == digest)


def known() -> QuerySet[EvaluationSet]:
    return EvaluationSet.objects.defer("content")


def named(names: Sequence[str]) -> list[EvaluationSet]:
    found = {one.name: one for one in known().filter(name__in=[name for name in names if name.isprintable()])}
    for name in names:
        if name not in found:
            raise Refused(f"there is no file or evaluation set {name!r}")
    if (total := sum(one.words for one in found.values())) > MAX_WORDS:
        raise Refused(f"these evaluation sets have {total:,} words, and a recipe may have {MAX_WORDS:,}")
    return [found[name] for name in names]


def delete(chosen: EvaluationSet) -> None:
    with database.writing():
        for recipe in SavedRecipe.objects.all():
            if chosen.name in recipe.options.get("decontaminate", ()):
                raise Refused(f"the recipe {recipe} uses {chosen}")
        known().filter(pk=chosen.pk).delete()


class Finder:
    def __init__(self, ids: Iterable[int], ngram: int) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        self._names, tables = list[str](), []
        for one in (EvaluationSet.objects.get(pk=pk) for pk in ids):
            table = pq.ParquetFile(io.BytesIO(one.content)).read()
            tables.append(table.append_column("set", pa.repeat(len(self._names), len(table))))
            self._names.append(one.name)
        self._items = pa.concat_tables(tables)
        texts = self._items["text"]
        self._index = overlap.Index((one.as_py() for one in texts), lambda item: texts[item].as_py(), ngram)

    def find(self, plain: str) -> tuple[int, str] | None:
        """How many n-grams match, and the first match in words."""
        if not (found := self._index.find(plain)):
            return None
        [item] = self._items.slice(found.item, 1).to_pylist()
        return found.count, f"{self._names[item['set']]}, row {item['row']}: {found.words}"


def finder(sets: Sequence[EvaluationSet], ngram: int) -> Finder:
    return _finder(tuple((one.pk, one.name, one.digest) for one in sets), ngram)


@lru_cache(maxsize=1)
def _finder(sets: tuple[tuple[int, str, str], ...], ngram: int) -> Finder:
    return Finder([pk for pk, _, _ in sets], ngram)


def _items(rows: Rows) -> tuple[list[int], list[str], int]:
    """Every string in a row is an item, as a page may quote the question or the answer alone."""
    items: dict[str, int] = {}
    total = longest = 0
    for number, row in rows:
        for text in _strings(row):
            text = " ".join(text.encode(errors="replace").decode().split())
            if text not in items and (length := len(words(text))) >= _FEWEST_WORDS:
                items[text], total, longest = number, total + length, max(longest, length)
        if total > MAX_WORDS:
            raise Refused(f"it has more than {MAX_WORDS:,} words")
    if longest < overlap.SHORTEST:
        raise Refused(f"it has no text of {overlap.SHORTEST} words or more")
    return list(items.values()), list(items), total


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _rows(name: str, file: IO[bytes]) -> Rows:
    data = file.read(MAX_BYTES + 1)
    if data.startswith(b"\x1f\x8b") and len(data) <= MAX_BYTES:
        name, data = name.removesuffix(".gz"), gzip.GzipFile(fileobj=io.BytesIO(data)).read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise Refused(f"it is larger than {MAX_BYTES // MEBIBYTE} MB")
    if data.startswith(b"PAR1") or name.endswith(".parquet"):
        import pyarrow.parquet as pq

        batches = pq.ParquetFile(io.BytesIO(data)).iter_batches(1000)
        return enumerate((row for batch in batches for row in batch.to_pylist()), 1)
    text = encoding.decode(data, html=False).lstrip("\ufeff")
    if "\0" in text or data.startswith(b"%PDF"):
        raise Refused("it is none of these")
    if name.endswith((".csv", ".tsv")):
        return enumerate(csv.rows_of(data, ""), 1)
    if name.endswith((".json", ".jsonl", ".ndjson")) or text.lstrip().startswith('{"'):
        return _json_rows(text)
    return enumerate(text.splitlines(), 1)


def _json_rows(text: str) -> Rows:
    """One value after another, or a list of them."""
    decoder, values, at = json.JSONDecoder(strict=False), [], 0
    while (at := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
        value, at = decoder.raw_decode(text, at)
        values.append(value)
    return enumerate(values[0] if len(values) == 1 and isinstance(values[0], list) else values, 1)
