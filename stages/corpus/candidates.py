"""The records from which a snapshot is made, a small row for each, and the order of their claim to survive."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crawlmgr.engine import urls
from crawlmgr.engine.outcomes import Outcome, Reason
from sites.options import OPTIONS, Group
from stages.corpus import publishing, snapshots
from stages.corpus.tombstones import Tombstones
from stages.execution.fates import NewFate
from stages.execution.slices import Slice
from stages.files import tables
from stages.models import Entry, Fate, SiteState, StageRun

EXAMPLES = 5

_READ = [reason for reason in Reason if reason.outcome in (Outcome.DONE, Outcome.UNCHANGED)]
_STORED = ["id", "url", "title", "language", "content_hash", "signature", "characters", "fields", "metadata"]
_PLACES = ["records_row", "links_file", "links_row", "body_file", "body_offset", "body_length"]
_FILES = ("records_file", "links_file", "body_file")
_SCHEMA = pa.schema(
    [
        *(field for field in snapshots.MANIFEST if field.name not in ("duplicate_of", "similarity", *_FILES)),
        *((name, pa.dictionary(pa.int32(), pa.string())) for name in _FILES),  # a name is longer than all the rest
        ("signature", pa.binary()),
        ("characters", pa.int32()),
        ("filled", pa.list_(pa.string())),  # the names of the fields that have a value
        ("entry", pa.int64()),
        ("carried", pa.bool_()),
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
    def __init__(self, slice: Slice) -> None:
        self.run, self.site = slice.run, slice.site
        self.given_up = publishing.failing_too_long(self.run)
        self.left_out: list[NewFate] = []
        # Of pages without records too: the link graph needs their links, and records name them as media.
        of_pages = self.site.pages.order_by().values_list("links_file", "media_file").distinct()
        self.file_ids: set[int] = {pk for ids in of_pages for pk in ids if pk}
        self._tombstones = Tombstones()
        self._names = dict(self.site.files.values_list("id", "name"))
        published = SiteState.objects.select_related("published__manifest").get(site=self.site).published
        self._published = set(snapshots.survivors(published, "id")["id"].to_pylist()) if published else set()
        file_ids = self.site.pages.filter(records__gt=0).order_by().values_list("records_file", flat=True).distinct()
        parts = (pa.Table.from_pylist(list(self._rows(pk)), _SCHEMA) for pk in slice.checking(sorted(file_ids)))
        table = pa.concat_tables([_SCHEMA.empty_table(), *parts])
        # The order decides who survives, and owes nothing to the order of fetching.
        by_claim = [("rank", "ascending"), ("url", "ascending"), ("id", "ascending")]
        self.order = pc.sort_indices(table, by_claim).to_numpy()
        self.hashes, self.signatures = (_InOrder(table[name], self.order) for name in ("content_hash", "signature"))
        self.table = table.drop_columns("signature")

    def measure(self, survives: Any) -> tuple[snapshots.Figures, dict[str, list[str]]]:
        """The snapshot's figures, and URLs of its shortest records (under "") and of those that lack each field."""
        survivors = self.table.select(["url", "characters", "filled"]).filter(survives)
        stage_runs = self.run.current_stage_runs()
        shaping = [option for option in OPTIONS if option.group in (Group.SCOPE, Group.EXTRACTION)]
        filled = survivors["filled"].to_pylist()
        figures = snapshots.Figures(
            settings=urls.digest(self.site.start_urls, *(getattr(self.site, option.name) for option in shaping)),
            records=len(survivors),
            read=len(self.table) - (pc.sum(self.table["carried"]).as_py() or 0),
            fetched_share=_share(stage_runs["fetch"], but=[Outcome.FAILED]),
            extracted_share=_share(stage_runs["extract"], but=[Outcome.FAILED, Outcome.DROPPED]),
            characters=pc.sum(survivors["characters"]).as_py() or 0,
            length=round(pc.quantile(survivors["characters"])[0].as_py() or 0),
            fields=dict(Counter(name for names in filled for name in names)),
        )
        examples = {"": survivors.select(["url", "characters"]).sort_by("characters")["url"][:EXAMPLES].to_pylist()}
        for name in figures.fields:
            lacking = [row for row, names in enumerate(filled) if name not in names][:EXAMPLES]
            examples[name] = [survivors["url"][row].as_py() for row in lacking]
        return figures, examples

    def _rows(self, file_id: int) -> Iterator[dict[str, Any]]:
        stored = tables.read(self._names[file_id], _STORED).to_pylist()
        in_file = self.site.pages.filter(records__gt=0, records_file=file_id)
        pages = list(in_file.values("id", "url", "records", "digest", "records_digest", *_PLACES))
        entries, read = self._entries(page["url"] for page in pages)
        file_order = min(filter(None, entries), default=0)
        for page, entry in zip(pages, entries, strict=True):
            if entry is None or self._tombstones.cover(page["url"]):  # it has left the scope
                continue
            if page["id"] in self.given_up:
                self.left_out += [NewFate(entry, Reason.FAILING_TOO_LONG)] * page["records"]
                continue
            self.file_ids.add(file_id)
            place = page | {
                "records_file": self._names[file_id],
                "links_file": self._names.get(page["links_file"]),
                # What is stored now may be the error page that came in its stead.
                "body_file": self._names.get(page["body_file"]) if page["digest"] == page["records_digest"] else None,
                "entry": entry,
                "carried": entry not in read,
                "file_order": file_order,
            }
            for row in range(page["records_row"], page["records_row"] + page["records"]):
                record = stored[row]
                rank = _rank(record, record["id"] in self._published, carried=entry not in read)
                filled = [name for name, value in json.loads(record["fields"]).items() if value not in (None, "", [])]
                yield place | record | {"records_row": row, "rank": rank, "filled": filled}

    def _entries(self, page_urls: Iterable[str]) -> tuple[list[int | None], set[int]]:
        """Each page's entry in this run, and those whose records this run made or confirmed."""
        keys = [Entry.key_for(self.run.pk, url) for url in page_urls]
        ids = dict(Entry.objects.filter(key__in=keys).exclude(status=Entry.Status.REFUSED).values_list("key", "id"))
        read = Fate.objects.filter(entry__in=ids.values(), stage="extract", reason__in=_READ)
        return [ids.get(key) for key in keys], set(read.values_list("entry_id", flat=True))


def _share(stage_run: StageRun, but: list[Outcome]) -> float:
    """The share of a stage's inputs that did not end in one of these outcomes."""
    return 1 - sum(stage_run.outcomes[outcome] for outcome in but) / max(stage_run.inputs, 1)


def _rank(record: dict[str, Any], published: bool, *, carried: bool) -> int:
    """Lower survives: one that is published already, then one read in this run, a canonical one, a short URL."""
    canonical, url = record["metadata"]["canonical_url"], record["url"]
    points_elsewhere = "://" in canonical and urls.key(canonical) != urls.key(url)
    flaws = (not published, carried, points_elsewhere, "?" in url)
    return sum(flaw << place for place, flaw in enumerate(reversed(flaws), start=16)) + len(url)
