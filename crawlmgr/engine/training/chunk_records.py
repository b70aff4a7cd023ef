"""A record's chunks as records of their own."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from crawlmgr.engine import urls
from crawlmgr.engine.dedupe.signatures import content_hash
from crawlmgr.engine.records import Record, as_kind
from crawlmgr.engine.training import chunking, hub

CHARACTERS, TOKENS = 2000, 500  # the usual sizes
MIN_TOKENS = 25


@dataclass
class ChunkRecord(Record):
    """Its id is the record's, a dash, and a hash of its own text."""

    record_id: str = ""
    headings: str = ""
    anchor: str = ""  # the fragment of the URL that leads to it, if there is one


@dataclass(frozen=True)
class Chunker:
    """Sizes are in characters, or in the tokens of the named tokenizer. A bad value raises `ValueError`."""

    size: int = CHARACTERS
    tokenizer: str = ""
    overlap: int = 0

    def __post_init__(self) -> None:
        least, unit = (MIN_TOKENS, "tokens") if self.tokenizer else (chunking.MIN_SIZE, "characters")
        if self.size < least:
            raise ValueError(f"a chunk must be allowed at least {least} {unit}")
        if not 0 <= self.overlap <= self.size // 2:
            raise ValueError("the overlap must be from 0 to half of the chunk's size")
        if self.tokenizer:
            hub.token_counter(self.tokenizer)

    def __call__(self, record: Record) -> Iterator[ChunkRecord]:
        """A record that consists of its fields alone gives one chunk with no text."""
        measure = hub.token_counter(self.tokenizer) if self.tokenizer else len
        found = list(chunking.chunks(record.text, self.size, measure, self.overlap)) or [chunking.Chunk("", [])]
        listed = [line.partition(" ") for line in (record.metadata.get("anchors") or "").splitlines()]
        lines, names = [int(line) for line, _, _ in listed], ["", *(name for _, _, name in listed)]
        metadata = record.metadata | {"anchors": ""}  # whose lines are those of the record
        seen: Counter[str] = Counter()
        for chunk in found:
            seen[chunk.text] += 1
            yield as_kind(
                ChunkRecord,
                record,
                id=f"{record.id}-{urls.digest(chunk.text, seen[chunk.text])[:16]}",
                text=chunk.text,
                content_hash=content_hash(chunk.text, record.fields),
                metadata=metadata,
                record_id=record.id,
                headings=" > ".join(chunk.headings),
                anchor=names[bisect(lines, chunk.line)],
            )
