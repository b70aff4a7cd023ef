"""Answers a search: by BM25, and if there are vectors by those too, with the two rankings fused."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container
from typing import Any

import pyarrow as pa
from django.conf import settings

from analytics.search import status, vocabulary
from analytics.search.index import embedders, erasing, layouts, reading, rows
from analytics.search.index.layouts import CHUNKS, VECTORS
from analytics.search.index.rows import Passage
from analytics.search.questions import Question
from analytics.search.searches import Hit, Results, Search
from crawlmgr.errors import Refused, Unavailable
from sites.models import Site
from stages.corpus.tombstones import JUDGED, Tombstones
from stages.reporting import filters

FEWEST_READ, MOST_READ = 40, 2600  # chunks, from which the pages are taken
MEANING = 1.0  # the weight of the vectors, where the words have 1
CLUSTERS_READ = 12

Ranking = list[tuple[Passage, float]]


def find(search: Search) -> Results:
    scope, question = _Scope(search), Question.parse(search.text)
    notes = status.of(scope.site_ids, with_chunks=False).notes
    if not (question and scope.site_ids):
        return Results([], notes)
    by_words = scope.by_words(question)
    if not by_words and question.phrases and question.words:
        by_words = scope.by_words(question := question.loosened())
        notes += ["No passage has the phrase, so these have some of its words."] * bool(by_words)
    ranking = by_words
    if settings.EMBEDDING_MODEL and (embedded := layouts.states(VECTORS)):
        try:
            by_meaning = scope.by_meaning(question)
        except (Unavailable, Refused) as error:
            notes.append(f"Ranked by words alone, as {error}.")
        else:
            if question.phrases or question.unwanted:  # which only the words can judge
                allowed = {passage["chunk_id"] for passage, _ in by_words}
                by_meaning = [one for one in by_meaning if one[0]["chunk_id"] in allowed]
            ranking = _fused(by_words, by_meaning, embedded)
    hits = [_hit(*one) for one in _distinct(ranking, search.per_page)]
    return Results(hits[search.offset :][: search.limit], notes, len(hits) > search.offset + search.limit)


class _Scope:
    """The filters of one search."""

    def __init__(self, search: Search) -> None:
        self._search, self._tombstones = search, Tombstones()
        sites = Site.objects.filter(slug__in=search.sites) if search.sites else Site.objects.all()
        self.site_ids = set((filters.tagged(sites, search.tag) if search.tag else sites).values_list("id", flat=True))

    def by_words(self, question: Question) -> Ranking:
        query = question.query(vocabulary.of(question.text, self.site_ids, self._search.language))
        return self._ranked(CHUNKS, "_score", lambda count: {"full_text_query": query, "limit": count})

    def by_meaning(self, question: Question) -> Ranking:
        nearest = {
            "column": "vector",
            "q": embedders.of_query(question.text),
            "metric": "dot",
            "nprobes": CLUSTERS_READ,
        }
        return self._ranked(VECTORS, "_distance", lambda count: {"nearest": nearest | {"k": count}})

    def _ranked(self, table: str, score: str, asking: Callable[[int], dict[str, Any]]) -> Ranking:
        """More and more chunks are read until they come from enough pages."""
        needed = self._search.offset + self._search.limit + 1
        count, is_strict = max(FEWEST_READ, 3 * needed), False
        while True:
            options = {"columns": ["passage", score], "prefilter": True, "filter": self._condition(strictly=is_strict)}
            options |= asking(count)
            found = reading.read(table, lambda dataset, options=options: dataset.to_table(**options), None)  # type: ignore[misc]
            if found is None:
                return []
            ranking = self._allowed(list(zip(rows.passages(found), found[score].to_pylist(), strict=True)))
            if len(found) < count or count >= MOST_READ or len(_distinct(ranking, self._search.per_page)) >= needed:
                return ranking
            count, is_strict = 4 * count, is_strict or len(ranking) < len(found) / 2

    def _condition(self, *, strictly: bool) -> str | None:
        """What nearly every row passes is left to `_allowed` at first, since the index takes longer to test it."""
        search = self._search
        parts = [reading.one_of("site", self.site_ids)] if strictly or search.sites or search.tag else []
        parts += [f"language = '{search.language}'"] if search.language else []
        parts += [f"day >= DATE '{search.since}'"] if search.since else []
        parts += [f"day <= DATE '{search.until}'"] if search.until else []
        parts += [f"NOT contains(reserved, '{search.purpose}')"] if strictly and search.purpose else []
        return " AND ".join(parts) or None

    def _allowed(self, ranking: Ranking) -> Ranking:
        purpose = self._search.purpose
        ranking = [
            one
            for one in ranking
            if one[0]["site"] in self.site_ids and not (purpose and purpose in one[0]["reserved"])
        ]
        if not (ranking and self._tombstones):
            return ranking
        judged = pa.Table.from_pylist([passage for passage, _ in ranking]).select(["source", *JUDGED])
        return [
            one
            for one, is_hidden in zip(ranking, erasing.hidden(judged, self._tombstones).to_pylist(), strict=True)
            if not is_hidden
        ]


def _fused(by_words: Ranking, by_meaning: Ranking, embedded: Container[int]) -> Ranking:
    """By how far each stands out in the two rankings, so that a model which cannot tell passages apart has no say.

    Pages are fused, since the two may favour different passages of one. A site without vectors loses nothing.
    """
    best, farthest = by_words[0][1] if by_words else 1, max([distance for _, distance in by_meaning] or [1])
    last = by_words[-1][1] if len(by_words) >= FEWEST_READ else 0  # about what those score that were not read
    lifts = (
        [
            (one, (score - last) / (best or 1) * (1 if one["site"] in embedded else 1 + MEANING / 2))
            for one, score in by_words
        ],
        [(one, MEANING * (farthest - distance) / (farthest or 1)) for one, distance in by_meaning],
    )
    pages, chunks, passages = defaultdict[str, float](float), defaultdict[str, float](float), dict[str, Passage]()
    for ranking in lifts:
        for record_id, lift in {one["record_id"]: lift for one, lift in reversed(ranking)}.items():
            pages[record_id] += lift
        for passage, lift in ranking:
            passages[passage["chunk_id"]] = passage
            chunks[passage["chunk_id"]] += lift
    ordered = sorted(passages.values(), key=lambda one: (-pages[one["record_id"]], -chunks[one["chunk_id"]]))
    return [(passage, pages[passage["record_id"]]) for passage in ordered]


def _distinct(ranking: Ranking, per_page: int) -> Ranking:
    """A passage that a better hit has already shown is passed over, and its page may come with another."""
    pages, texts, kept = Counter[str](), set[str](), []
    for passage, score in ranking:
        if pages[passage["record_id"]] < per_page and (text := _wording(passage)) not in texts:
            pages[passage["record_id"]] += 1
            texts.add(text)
            kept.append((passage, score))
    return kept


def _wording(passage: Passage) -> str:
    """Without its heading, under which pages often repeat the same words."""
    text = passage["text"]
    return (text.partition("\n\n")[2] if text.startswith("#") else text) or text or passage["chunk_id"]


def _hit(passage: Passage, score: float) -> Hit:
    shown: dict[str, Any] = {name: value for name, value in passage.items() if name in Hit.__annotations__}
    shown.update(site=passage["source"], score=round(score, 5))
    return Hit(**shown)
