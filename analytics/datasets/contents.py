"""The note of which pages each dataset was given, by which a takedown finds it."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator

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
        digests, digest = self._unsaved[urls.host(url)[-255:]], _digest(urls.key(url))
        if not digests.endswith(digest):  # as it does for the second chunk of a page
            digests += digest

    def save(self) -> None:
        """Call this before a shard leaves, so that none is ever out there unnoted."""
        with database.writing():
            DatasetPages.objects.bulk_create(
                DatasetPages(dataset=self._dataset, host=host, digests=bytes(digests))
                for host, digests in self._unsaved.items()
            )
        self._unsaved.clear()


def holding(tombstones: Tombstones) -> list[Dataset]:
    return list(Dataset.objects.filter(id__in=set(_holding(tombstones))))


def _holding(tombstones: Tombstones) -> Iterator[int]:
    wanted = set(map(_digest, tombstones.keys))
    hosts_of_keys = {urls.host(f"https://{key}")[-255:] for key in tombstones.keys}
    for host in list(DatasetPages.objects.values_list("host", flat=True).distinct()):
        pages = DatasetPages.objects.filter(host=host)
        if any(f".{host}".endswith(f".{domain}") for domain in tombstones.domains):
            yield from pages.values_list("dataset", flat=True)
        elif host in hosts_of_keys:
            for rows in database.in_pieces(pages, "dataset", "digests", size=20):
                yield from (dataset for _, dataset, digests in rows if not wanted.isdisjoint(_split(bytes(digests))))


def _split(digests: bytes) -> Iterator[bytes]:
    return (digests[start : start + DIGEST_BYTES] for start in range(0, len(digests), DIGEST_BYTES))


def _digest(key: str) -> bytes:
    return hashlib.blake2b(key.encode(errors="replace"), digest_size=DIGEST_BYTES).digest()
