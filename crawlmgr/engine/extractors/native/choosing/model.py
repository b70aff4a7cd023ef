"""The trained model: a lexicon, a forest that judges each block, and a second that judges it among the others."""

from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any, Self

import numpy as np

from crawlmgr.engine.extractors.native.choosing.claims import Claims
from crawlmgr.engine.extractors.native.choosing.context import measure_context
from crawlmgr.engine.extractors.native.choosing.features import measure
from crawlmgr.engine.extractors.native.choosing.forest import Forest
from crawlmgr.engine.extractors.native.choosing.layout import Floats, Layout
from crawlmgr.engine.extractors.native.choosing.lexicon import Lexicon, PageKinds

MODEL_FILE = Path(__file__).with_name("model.npz")


@dataclass
class Model:
    lexicon: Lexicon
    first: Forest
    second: Forest

    def chances(self, layout: Layout, claims: Claims) -> Floats:
        """For each block, the probability that it is main content."""
        measures = np.vstack([measure(layout, claims), self.lexicon.measure(layout)], dtype=np.float32)
        first = self.first.chances(measures)
        second = self.second.chances(np.vstack([measures, measure_context(layout, first)], dtype=np.float32))
        return (first + second) / 2

    def save(self, path: Path, credit: str) -> None:
        names, words = self.lexicon.names, self.lexicon.words
        arrays: dict[str, Any] = {
            "credit": np.array(credit),
            "names": np.frombuffer(" ".join(names).encode(), np.uint8),
            "name_weights": np.array(list(names.values()), np.float16),
            "words": np.frombuffer(b" ".join(words), np.uint8),
            "word_weights": np.array(list(words.values()), np.float16),
            "kind_tokens": np.frombuffer(b" ".join(self.lexicon.kinds.rows), np.uint8),
            "kind_weights": self.lexicon.kinds.weights.astype(np.float16),
        }
        for name, forest in (("first", self.first), ("second", self.second)):
            arrays |= {f"{name}_{field}": array for field, array in vars(forest).items()}
        np.savez_compressed(path, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            names = zip(arrays["names"].tobytes().decode().split(), arrays["name_weights"].tolist(), strict=True)
            words = zip(arrays["words"].tobytes().split(), arrays["word_weights"].tolist(), strict=True)
            first, second = (
                Forest(*(arrays[f"{name}_{field.name}"] for field in fields(Forest))) for name in ("first", "second")
            )
            kinds = PageKinds(arrays["kind_tokens"].tobytes().split(), arrays["kind_weights"].astype(float))
            return cls(Lexicon(dict(names), dict(words), kinds), first, second)


@cache
def shipped_model() -> Model:
    return Model.load(MODEL_FILE)
