"""Tells whether a page's new records are those that it has. A body may change, by a token or a date, and they not."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from crawlmgr.engine.extraction import Signed
from stages.files import packs
from stages.models import Page

_COMPARED = ["id", "url", "title", "language", "content_hash", "metadata", "signature"]


class Stored:
    """All but the texts of some pages' records. One that cannot be read counts as different, and so is stored anew."""

    def __init__(self, site_id: int, pages: Sequence[Page]) -> None:
        self._rows: dict[int, list[dict[str, Any]]] = {}
        known = [page for page in pages if page.records and page.records_file_id]
        places = [(page, page.records_row + n) for page in known for n in range(page.records)]
        wanted = packs.addresses([page.records_file_id for page, _ in places], [row for _, row in places])
        with suppress(FileNotFoundError, ValueError):
            for (page, _), row in zip(places, packs.Reader(site_id).take(wanted, _COMPARED).to_pylist(), strict=True):
                self._rows.setdefault(page.pk, []).append(row | {"metadata": row["metadata"] | {"file": ""}})

    def hash_of(self, page: Page, record_id: str) -> str | None:
        return next((row["content_hash"] for row in self._rows.get(page.pk, ()) if row["id"] == record_id), None)

    def are_the_same(self, page: Page, records: list[Signed]) -> bool:
        """Their `fetched_at` aside, which stays that of the download that first gave them."""
        rows = [row for row in self._rows.get(page.pk, ()) if row["id"]]
        new = ({name: (vars(one.record) | {"signature": one.signature})[name] for name in _COMPARED} for one in records)
        return bool(rows) and rows == list(new)
