"""The records from which a snapshot is made, a small row for each, and the order of their claim to survive."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crawlmgr.engine import urls
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.policy import editions
from crawlmgr.engine.policy.patterns import Patterns
from stages.corpus import carrying, publishing, snapshots
from stages.corpus.tombstones import Tombstones
from stages.execution.fates import NewFate
from stages.execution.scratch import Scratch
from stages.execution.slices import Slice
from stages.files import manifests, packs, tables
from stages.models import Snapshot

EXAMPLES = 5

_STORED = [
    "id",
    "url",
    "title",
    "language",
    "content_hash",
    "signature",
    "characters",
    "fields",
    "metadata.canonical_url",
]
_STATE = ["id", "url", "records", "digest", "records_digest", "withheld", "undo"]
_PLACES = ["records_file", "records_row", "body_file", "body_offset", "body_length"]
_SCHEMA = pa.schema(
    [
        *(manifests.STORED.field(name) for name in _PLACES),
        *(manifests.FULL.field(name) for name in ("id", "url", "title", "page_url", "content_hash")),
        ("signature", pa.binary()),
        ("characters", pa.int32()),
        ("filled", pa.list_(pa.string())),  # the names of the fields that have a value
        ("entry", pa.int64()),
        ("carried", pa.bool_()),
        ("replaced_in", pa.int64()),  # the page, if the site has replaced its one record since the last snapshot
        ("rank", pa.int64()),
        ("file_order", pa.int64()),  # so that records are given out in the order in which they were found
    ]
)


class _InOrder(Sequence[Any]):
    """A column that is read where it lies, since a sorted copy would double its memory."""

    def __init__(self, column: Any, order: Any) -> None:
        self._column, self._order = column, order

    def __len__(self) -> int:
        return len(self._column)

    def __getitem__(self, index: Any) -> Any:
        return self._column[self._order[index]].as_py()


class Candidates:
    def __init__(self, slice: Slice, scratch: Scratch | None = None) -> None:
        self.run, self.site = slice.run, slice.site
        self.published = Snapshot.objects.filter(pk=slice.published_id or 0).select_related("manifest", "site").first()
        self._pages = self.site.pages.exclude(gone_in=self.run.pk).order_by()
        self._reader = packs.Reader(self.site.pk)
        self._tombstones, self._preferred = Tombstones(), [Patterns([pattern]) for pattern in self.site.prefer]
        self._gather(slice, scratch := scratch or Scratch(slice))
        given_up = [row for table in scratch.get("given up") for row in table.to_pylist()]
        self.given_up: set[int] = {row["page"] for row in given_up}
        self.left_out = [
            NewFate(row["entry"], Reason.FAILING_TOO_LONG) for row in given_up for _ in range(row["records"])
        ]
        table = pa.concat_tables([_SCHEMA.empty_table(), *scratch.get("candidates")], promote_options="permissive")
        # The order decides who survives, and owes nothing to the order of fetching.
        by_claim = [("rank", "ascending"), ("url", "ascending"), ("id", "ascending")]
        self.order = pc.sort_indices(table, by_claim).to_numpy()
        self.table = table
        in_order = (_InOrder(table[name], self.order) for name in ("content_hash", "signature", "title"))
        self.hashes, self.signatures, self.titles = in_order

    @property
    def file_ids(self) -> set[int]:
        """Those that the snapshot needs. The link graph needs the links of pages without records too."""
        of_pages = self._pages.values_list("links_file", "media_file", "records_file").distinct()
        return {pk for ids in of_pages for pk in ids if pk}

    @cached_property
    def published_ids(self) -> set[str]:
        return set(snapshots.survivors(self.published, "id")["id"].to_pylist()) if self.published else set()

    @cached_property
    def _failing_too_long(self) -> set[int]:
        return publishing.failing_too_long(self.run)

    def _gather(self, slice: Slice, scratch: Scratch) -> None:
        pages = self._pages.filter(records__gt=0, records_file__gt=slice.cursor.get("records_file", 0))
        for file_id in sorted(pages.values_list("records_file", flat=True).distinct()):
            rows = pa.Table.from_pylist(list(self._rows(file_id, scratch)), _SCHEMA)
            if self._tombstones:
                rows = rows.filter(pc.invert(self._tombstones.hide(rows, self.site.slug)))
            scratch.add("candidates", rows)
            scratch.advance(records_file=file_id)

    def _rows(self, file_id: int, scratch: Scratch) -> Iterator[dict[str, Any]]:
        pages = list(self._pages.filter(records__gt=0, records_file=file_id).values(*_STATE, *_PLACES))
        rows = [row for page in pages for row in range(page["records_row"], page["records_row"] + page["records"])]
        stored = dict(zip(rows, self._reader.take(packs.addresses(file_id, rows), _STORED).to_pylist(), strict=True))
        entries = carrying.entries_of(self.run, (page["url"] for page in pages))
        file_order = min((entry for entry, _ in entries if entry), default=0)
        for page, (entry, reason) in zip(pages, entries, strict=True):
            if entry is None:  # it has left the scope
                continue
            if page["id"] in self._failing_too_long:
                scratch.add(
                    "given up", pa.table({"page": [page["id"]], "entry": [entry], "records": [page["records"]]})
                )
                continue
            # What is stored now may be the error page that came in its stead.
            has_body = page["body_file"] and page["digest"] == page["records_digest"] and not page["withheld"]
            page |= {} if has_body else dict.fromkeys(["body_file", "body_offset", "body_length"])
            place = page | {
                "entry": entry,
                "carried": reason not in carrying.READ,
                "replaced_in": page["id"] if self._was_replaced(page) else None,
                "file_order": file_order,
            }
            for row in range(page["records_row"], page["records_row"] + page["records"]):
                if (record := stored[row])["id"]:  # a purge leaves empty rows
                    yield (
                        place
                        | record
                        | {
                            "records_row": row,
                            "page_url": None if record["url"] == page["url"] else page["url"],
                            "rank": rank(
                                record, self._preferred, record["id"] in self.published_ids, carried=place["carried"]
                            ),
                            "filled": filled(record["fields"]),
                        }
                    )

    def _was_replaced(self, page: dict[str, Any]) -> bool:
        if not (self.published and (undo := page["undo"]) and undo["snapshot"] == self.published.pk):
            return False
        is_other = undo["records_digest"] != page["records_digest"] and undo["records_file_id"] != page["records_file"]
        return bool(undo["records"] == page["records"] == 1 and is_other)


def filled(fields: str) -> list[str]:
    """The names of a stored record's fields that have a value."""
    return [name for name, value in json.loads(fields).items() if value not in (None, "", [])]


def measure(rows: tables.Table) -> dict[str, Any]:
    """Some of a snapshot's figures, from rows that say `survives`, `carried`, `characters` and `filled`."""
    survivors = rows.filter(rows["survives"])
    return {
        "records": len(survivors),
        "read": len(rows) - (pc.sum(rows["carried"]).as_py() or 0),
        "characters": pc.sum(survivors["characters"]).as_py() or 0,
        "length": round(pc.quantile(survivors["characters"])[0].as_py() or 0),
        "fields": dict(Counter(pc.list_flatten(survivors["filled"]).to_pylist())),
    }


def examples(rows: tables.Table) -> dict[str, list[str]]:
    """URLs of the shortest records, under "", and of those that lack each field."""
    survivors = rows.select(["url", "characters", "filled"]).filter(rows["survives"])
    names = survivors["filled"].to_pylist()
    found = {"": survivors.select(["url", "characters"]).sort_by("characters")["url"][:EXAMPLES].to_pylist()}
    for name in {name for each in names for name in each}:
        lacking = [row for row, each in enumerate(names) if name not in each][:EXAMPLES]
        found[name] = [survivors["url"][row].as_py() for row in lacking]
    return found


def rank(record: dict[str, Any], preferred: list[Patterns], published: bool, *, carried: bool) -> int:
    """Lower survives. Each flaw outweighs all those after it, and has so many bits."""
    canonical, url = record["metadata"]["canonical_url"], record["url"]
    version, language, _ = editions.of(url)
    standing, numbers = editions.newness(version)
    flaws = [
        (next((min(place, 14) for place, pattern in enumerate(preferred) if pattern.match(url)), 15), 4),
        (url.endswith((".md", ".mdx", ".txt")), 1),  # a page's source
        (bool(language) and not editions.is_in_language(language, record["language"]), 1),  # left untranslated
        (4 - standing, 3),
        *((4094 - min(number, 4094), 12) for number in (*numbers, 0, 0, 0)[:3]),
        *(
            (flaw, 1)
            for flaw in (
                not published,
                carried,
                "://" in canonical and urls.key(canonical) != urls.key(url),
                "?" in url,
            )
        ),
        (min(len(url), 4095), 12),
    ]
    total = 0
    for flaw, bits in flaws:
        total = total << bits | flaw
    return total
