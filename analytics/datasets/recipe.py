"""What an export keeps, and what it does to that."""

import re
from dataclasses import dataclass, field, fields
from typing import Any

from django.conf import settings

from crawlmgr.engine.training import hub, overlap, quality
from crawlmgr.engine.training.chunk_records import CHARACTERS, TOKENS, Chunker
from crawlmgr.errors import Refused

TRAIN = "train"
SIMILARITY = 0.8

_SPLIT_NAME = re.compile("[a-z][a-z0-9_]{0,39}")
_HASH_DIGITS = 12


@dataclass(frozen=True)
class Recipe:
    purpose: str = ""  # records that are reserved against it are dropped
    languages: list[str] = field(default_factory=list)
    licenses: list[str] = field(default_factory=list)  # one of these must be part of the declared licence
    containing: list[str] = field(default_factory=list)  # each of these must be in the text, title or URL
    rules: list[quality.Rule] = field(default_factory=list)
    similarity: float | None = None  # at which records are duplicates across sites
    mask: bool = False
    chunk_size: int | None = None
    tokenizer: str = ""  # in whose tokens texts are counted, and chunks measured
    chunk_overlap: int = 0
    vectors: bool = False  # each chunk's embedding
    evaluation_sets: list[str] = field(default_factory=list)  # by name; records that overlap them are dropped
    ngram: int = overlap.NGRAM
    not_in: str = ""  # an earlier dataset, whose rows are dropped
    splits: list[tuple[str, float]] = field(default_factory=list)  # with their shares; the rest is for training
    keep_all: bool = False  # what would be dropped is only marked

    def __post_init__(self) -> None:
        if self.similarity is not None and not 0.5 <= self.similarity <= 1:
            raise Refused("the similarity must be from 0.5 to 1")
        try:
            _ = self.chunker, self.tokenizer and hub.token_counter(self.tokenizer)
        except ValueError as error:
            raise Refused(str(error)) from None
        if self.vectors and not settings.EMBEDDING_MODEL:
            raise Refused("vectors need a model: set CRAWLMGR_EMBEDDING_MODEL")
        if unknown := [code for code in self.languages if not (code.isalpha() and len(code) in (2, 3))]:
            raise Refused(f"{unknown[0]!r} is not a language code such as en or de")
        if not 3 <= self.ngram <= 50:
            raise Refused("an n-gram must have from 3 to 50 words")
        self._check_splits()

    @classmethod
    def from_settings(cls, stored: dict[str, Any]) -> "Recipe":
        rules = quality.choose([], {name: repr(threshold) for name, threshold in stored["rules"].items()})
        own: dict[str, Any] = {"rules": rules, "splits": [(name, share) for name, share in stored.get("splits", ())]}
        return cls(**{one.name: stored[one.name] for one in fields(cls) if one.name in stored} | own)

    @property
    def chunker(self) -> Chunker | None:
        return None if self.chunk_size is None else Chunker(self.chunk_size, self.tokenizer, self.chunk_overlap)

    @property
    def likeness(self) -> float | None:
        """At which records are compared. Splits need that too, to keep near duplicates on one side."""
        return SIMILARITY if self.similarity is None and self.splits else self.similarity

    @property
    def judges_together(self) -> bool:
        """Whether a record's fate can depend on anything but itself."""
        return self.likeness is not None or bool(self.not_in)

    def settings(self) -> dict[str, Any]:
        rules = {rule.name: rule.threshold for rule in self.rules}
        return vars(self) | {"rules": rules, "splits": [list(split) for split in self.splits]}

    def split_of(self, record_id: str) -> str:
        """An id is a hash already."""
        place = int(record_id[:_HASH_DIGITS], 16) / 16**_HASH_DIGITS if self.splits else 1
        for name, share in self.splits:
            if (place := place - share) < 0:
                return name
        return TRAIN

    def _check_splits(self) -> None:
        names = [name for name, _ in self.splits]
        for name, share in self.splits:
            if not _SPLIT_NAME.fullmatch(name) or name in (TRAIN, "all"):
                raise Refused(f"{name!r} cannot name a split; use small letters, as in validation=0.01")
            if names.count(name) > 1 or not 0 < share < 1:
                raise Refused(f"the split {name} needs one share between 0 and 1, as in {name}=0.01")
        if sum(share for _, share in self.splits) >= 1:
            raise Refused("the splits leave nothing for train")


def chunk_size(size: int | None, *, wanted: bool, tokenizer: str = "") -> int | None:
    """The usual one, unless one is given."""
    return (TOKENS if tokenizer else CHARACTERS) if size is None and wanted else size
