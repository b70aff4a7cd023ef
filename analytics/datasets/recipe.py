"""What an export keeps, and what it does to that."""

from dataclasses import dataclass, field
from typing import Any

from django.conf import settings

from crawlmgr.engine.training import quality
from crawlmgr.engine.training.chunk_records import CHARACTERS, TOKENS, Chunker
from crawlmgr.errors import Refused


@dataclass(frozen=True)
class Recipe:
    purpose: str = ""  # records that are reserved against it are dropped
    languages: list[str] = field(default_factory=list)
    licenses: list[str] = field(default_factory=list)  # one of these must be part of the declared licence
    rules: list[quality.Rule] = field(default_factory=list)
    similarity: float | None = None  # at which records are duplicates across sites
    mask: bool = False
    chunk_size: int | None = None
    tokenizer: str = ""  # in whose tokens the chunks are measured
    chunk_overlap: int = 0
    vectors: bool = False  # each chunk's embedding

    def __post_init__(self) -> None:
        if self.similarity is not None and not 0.5 <= self.similarity <= 1:
            raise Refused("the similarity must be from 0.5 to 1")
        try:
            _ = self.chunker
        except ValueError as error:
            raise Refused(str(error)) from None
        if self.vectors and not settings.EMBEDDING_MODEL:
            raise Refused("vectors need a model: set CRAWLMGR_EMBEDDING_MODEL")
        if unknown := [code for code in self.languages if not (code.isalpha() and len(code) in (2, 3))]:
            raise Refused(f"{unknown[0]!r} is not a language code such as en or de")

    @property
    def chunker(self) -> Chunker | None:
        return None if self.chunk_size is None else Chunker(self.chunk_size, self.tokenizer, self.chunk_overlap)

    def settings(self) -> dict[str, Any]:
        return vars(self) | {"rules": {rule.name: rule.threshold for rule in self.rules}}


def chunk_size(size: int | None, *, wanted: bool, tokenizer: str = "") -> int | None:
    """The usual one, unless one is given."""
    return (TOKENS if tokenizer else CHARACTERS) if size is None and wanted else size
