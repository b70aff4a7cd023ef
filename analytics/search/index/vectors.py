"""The vectors of texts: those that the index has, and new ones for the rest."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

import numpy as np

from analytics.search.index import embedders, reading, rows
from analytics.search.index.embedders import Vectors
from analytics.search.index.layouts import VECTORS
from crawlmgr.db import database
from crawlmgr.engine.records import Record, as_kind

AT_ONCE = 500


def known(digests: Collection[int]) -> dict[int, Vectors]:
    def look_up(dataset: Any) -> dict[int, Vectors]:
        found = reading.select(dataset, ["digest", "vector"], digest=digests)
        values: Any = (
            np.asarray(found["vector"].combine_chunks().flatten()).reshape(len(found), -1) if len(found) else []
        )
        return dict(zip(found["digest"].to_pylist(), values, strict=True))

    return reading.read(VECTORS, look_up, {})


def attached(chunks: Iterable[Record], kind: type[Record]) -> Iterator[Record]:
    """In half precision, as the index keeps them, so that it makes no difference whether it had them."""
    for batch in database.chunks(chunks, AT_ONCE):
        texts = {rows.digest(chunk.text): chunk.text for chunk in batch if chunk.text}
        found = known(texts)
        if new := [digest for digest in texts if digest not in found]:
            found |= zip(new, embedders.of_texts([texts[digest] for digest in new]).astype(np.float16), strict=True)
        for chunk in batch:
            vector = found[rows.digest(chunk.text)].astype(float).round(6).tolist() if chunk.text else []
            yield as_kind(kind, chunk, vector=vector)
