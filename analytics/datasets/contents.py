"""The note of which pages each dataset was given, by which a takedown finds it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator

from django.db.models import QuerySet

from analytics.models import Dataset, DatasetPages
from crawlmgr.db import database
from crawlmgr.engine import urls
from stages.corpus.tombstones import Tombstones

DIGEST_BYTES = 8


class Contents:
    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._unsaved: dict[str, bytearray] = defaultdict(bytearray)

    def add(self, url: str) -> None:
        self.add_digest(urls.host(url), digest_of(url))

    def add_digest(self, host: str, digest: bytes) -> None:
        digests = self._unsaved[host[-255:]]
        if not digests.endswith(digest):  # as it does for the second item of a page
            digests += digest

    def save(self) -> None:
        """Call this before a shard leaves, so that none is ever out there unnoted."""
        with database.writing():
            DatasetPages.objects.bulk_create(
                DatasetPages(dataset=self._dataset, host=host, digests=bytes(digests))
                for host, digests in self._unsaved.items()
            )
        self._unsaved.clear()


def digest_of(url: str) -> bytes:
    return _digest(urls.key(url))


def holding(tombstones: Tombstones, only: Dataset | None = None) -> list[Dataset]:
    noted = only.pages.all() if only else DatasetPages.objects.all()
    found = set(_holding(tombstones, noted)) if tombstones else ()
    return list(Dataset.objects.filter(id__in=found).defer("manifest", "pieces"))


def _holding(tombstones: Tombstones, noted: QuerySet[DatasetPages]) -> Iterator[int]:
    wanted = set(map(_digest, tombstones.keys))
    hosts_of_keys = {urls.host(f"https://{key}")[-255:] for key in tombstones.keys}
    for host in list(noted.values_list("host", flat=True).distinct()):
        pages = noted.filter(host=host)
        if any(f".{host}".endswith(f".{domain}") for domain in tombstones.domains):
            yield from pages.values_list("dataset", flat=True)
        elif host in hosts_of_keys:
            for rows in database.in_pieces(pages, "dataset", "digests", size=20):
                yield from (dataset for _, dataset, digests in rows if not wanted.isdisjoint(_split(bytes(digests))))


def _split(digests: bytes) -> Iterator[bytes]:
    return (digests[start : start + DIGEST_BYTES] for start in range(0, len(digests), DIGEST_BYTES))


def _digest(key: str) -> bytes:
    return hashlib.blake2b(key.encode(errors="replace"), digest_size=DIGEST_BYTES).digest()
