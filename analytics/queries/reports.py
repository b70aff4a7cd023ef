"""Ready-made reports on a site's published snapshot and the run that made it."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from analytics import history
from analytics.queries import limits, running, scope
from analytics.queries.query import Query
from analytics.queries.results import Result, collect
from crawlmgr.db import database
from crawlmgr.engine.outcomes import Reason
from crawlmgr.engine.records import Metadata
from crawlmgr.errors import Refused
from sites.models import Site
from stages.models import Fate, Snapshot

ROWS = 50
WORD_SAMPLE = 5000  # records

_MILLISECONDS = [10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000]
_STATUS = re.compile(r"HTTP (\d{3})\b")
_IMPLIED = {Reason.FETCHED: "200", Reason.SAME_BODY: "200", Reason.NOT_MODIFIED: "304", Reason.REDIRECTED: "3xx"}
_FILLER = """about after all also and any are been but can could for from had has have her his how into its may more
not one only other our out she should some such than that the their them then there these they this those was were what
when where which while who will with would you your"""

# A count in the pattern would make RE2 several times slower.
_WORDS = rf"""SELECT word, count(*) AS times, count(DISTINCT id) AS records
FROM (
  SELECT id, unnest(regexp_extract_all(lower(text), '\p{{L}}+')) AS word
  FROM records
  WHERE id IN (SELECT id FROM records ORDER BY id LIMIT {WORD_SAMPLE})
)
WHERE length(word) BETWEEN 3 AND 30 AND word NOT IN (SELECT unnest(string_split('{" ".join(_FILLER.split())}', ' ')))
GROUP BY word
ORDER BY times DESC, word"""
_LENGTHS = """SELECT format('{:,} to {:,}', shortest, greatest(2 * shortest, 50) - 1) AS words, count(*) AS records
FROM (SELECT if(words < 50, 0, 50 * 2 ** floor(log2(greatest(words, 50) / 50)))::BIGINT AS shortest FROM records)
GROUP BY shortest
ORDER BY shortest"""
_PARTS = ["title", "language", *(f"metadata.{name}" for name in Metadata.__annotations__ if name != "error")]
_COVERAGE = f"""SELECT field, round(100 * count_if(filled) / (SELECT count(*) FROM records), 1) AS percent,
  count_if(filled) AS records
FROM (
  SELECT unnest({_PARTS}) AS field, coalesce(unnest([{", ".join(_PARTS)}]), '') <> '' AS filled FROM records
  UNION ALL
  SELECT 'fields.' || own.key, own.value::VARCHAR NOT IN ('null', '""', '[]') FROM records, json_each(fields) AS own
)
GROUP BY field
ORDER BY records DESC, field"""


@dataclass(frozen=True)
class Report:
    title: str
    source: Query | Callable[[Snapshot, int], Result]


def run(site: Site, name: str, limit: int | None = None) -> Result:
    if name not in REPORTS:
        raise Refused(f"there is no report {name!r}; choose from {', '.join(REPORTS)}")
    source, most = REPORTS[name].source, min(ROWS, limits.rows(None)) if limit is None else limits.rows(limit)
    if isinstance(source, Query):
        return running.run(replace(source, sites=[site.slug], limit=most))
    (snapshot,) = history.published(scope.chosen_sites([site.slug], []), all_runs=False)
    with limits.turn(), limits.reading_files():
        return source(snapshot, most)


def _duplicates(snapshot: Snapshot, limit: int) -> Result:
    from stages.corpus import snapshots

    manifest = snapshots.visible(snapshot, "id", "url", "content_hash", "duplicate_of")
    rows = {row["id"]: row for row in manifest.to_pylist()}
    copies, exact = Counter[str](), Counter[str]()
    for row in rows.values():
        if survivor := rows.get(row["duplicate_of"]):
            copies[survivor["url"]] += 1
            exact[survivor["url"]] += row["content_hash"] == survivor["content_hash"]
    most = sorted(copies, key=lambda url: (-copies[url], url))
    found = ([url, copies[url], exact[url], copies[url] - exact[url]] for url in most)
    result = collect(["kept", "duplicates", "exact", "near"], found, limit)
    result.notes.append(f"{copies.total():,} of {len(rows):,} records are duplicates, {exact.total():,} of them exact.")
    return result


def _status_codes(snapshot: Snapshot, limit: int) -> Result:
    counts = Counter[tuple[str, Reason]]()
    for rows in database.in_pieces(Fate.objects.filter(run=snapshot.run_id, stage="fetch"), "reason", "detail"):
        for _, name, detail in rows:
            reason, stated = Reason(name), _STATUS.match(detail)
            counts[_IMPLIED.get(reason) or (stated[1] if stated else "none"), reason] += 1
    found = ([status, count, reason.label] for (status, reason), count in sorted(counts.items()))
    return collect(["status", "urls", "outcome"], found, limit)


def _response_times(snapshot: Snapshot, limit: int) -> Result:
    pages = database.in_pieces(snapshot.site.pages.all(), "reply_seconds")
    times = sorted(seconds * 1000 for rows in pages for _, seconds in rows)
    counts = Counter(bisect_right(_MILLISECONDS, time) for time in times)
    labels = [f"{low:,} to {high:,}" for low, high in zip([0, *_MILLISECONDS], _MILLISECONDS, strict=False)]
    labels.append(f"over {_MILLISECONDS[-1]:,}")
    steps = range(min(counts, default=0), max(counts, default=-1) + 1)
    result = collect(["milliseconds", "pages"], ([labels[step], counts[step]] for step in steps), limit)
    if times:
        median, slow = (times[int(len(times) * share)] for share in (0.5, 0.95))
        result.notes.append(f"At their last download, half took at most {median:,.0f} ms, and 95% {slow:,.0f} ms.")
    return result


REPORTS = {
    "languages": Report("Languages", Query(group_by=["language"], measures=["count", "sum:words", "avg:words"])),
    "words": Report("Commonest words", Query(sql=_WORDS)),
    "lengths": Report("Lengths", Query(sql=_LENGTHS)),
    "duplicates": Report("Duplicates", _duplicates),
    "status-codes": Report("Status codes", _status_codes),
    "response-times": Report("Response times", _response_times),
    "field-coverage": Report("Field coverage", Query(sql=_COVERAGE)),
}
