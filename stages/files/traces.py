"""Which files hold a URL, a domain, a content or a record. A file's traces are saved with its row, and go with it."""

import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

from django.db.models import Q, QuerySet

from crawlmgr.db import database, inserting
from crawlmgr.engine import urls, warc
from stages.files import bodies, tables
from stages.models import File, Page, Snapshot, Trace


def of_key(url_key: str) -> int:
    return _digest(f"url {url_key}")


def of_domain(domain: str) -> int:
    return _digest(f"domain {domain}")


def of_id(record_id: str) -> int:
    return _digest(f"id {record_id}")


def of_content(content_hash: str) -> int:
    return _digest(f"content {content_hash}")


def of_urls(found: Iterable[str | None]) -> set[int]:
    distinct = {url for url in found if url}
    domains = {domain for host in set(map(urls.host, distinct)) for domain in urls.domains(host)}
    return {*(of_key(urls.key(url)) for url in distinct), *map(of_domain, domains)}


def of_records(rows: Iterable[Mapping[str, Any]]) -> set[int]:
    kept = [row for row in rows if row["url"]]  # a purge leaves empty rows
    addresses = (row[name] for row in kept for name in ("url", "page_url"))
    return of_urls(addresses) | {trace for row in kept for trace in (of_content(row["content_hash"]), of_id(row["id"]))}


def save(file: File, digests: Iterable[int]) -> None:
    rows = ((digest, file.pk) for digest in sorted(digests))
    inserting.insert_values(Trace, ["digest", "file"], rows, "ON CONFLICT DO NOTHING")
    File.objects.filter(pk=file.pk).update(traced=True)


def files_with(digests: Iterable[int], **filters: object) -> list[File]:
    """Oldest first. Some may have lost it since, to a purge."""
    found: set[int] = set()
    for chunk in database.chunks(digests):
        found.update(Trace.objects.filter(digest__in=chunk).values_list("file", flat=True))
    chunks = (File.objects.filter(id__in=ids, **filters) for ids in database.chunks(sorted(found)))
    return [file for chunk in chunks for file in chunk.select_related("site").order_by("id")]


def untraced() -> QuerySet[File]:
    """Those that an earlier version stored."""
    return File.objects.filter(Q(kind=File.Kind.PAGES) | Q(kind=File.Kind.RECORDS), traced=False)


def find_in(file: File) -> set[int]:
    with suppress(FileNotFoundError):
        if file.kind == File.Kind.RECORDS:
            return of_records(records_in(file, ["id", "url", "content_hash"]).to_pylist())
        return of_urls(warc.read_response(member).url for offset, member in bodies.members(file.name) if offset)
    return set()


def records_in(file: File, columns: list[str] | None = None) -> tables.Table:
    """With `page_url`, which a file from an earlier version lacks."""
    import pyarrow as pa

    table = tables.read(file.name, columns and [*columns, "page_url", "address"])
    if "page_url" in table.column_names:
        return table
    known = _page_urls(file)
    return table.append_column("page_url", pa.array([known.get(row) for row in range(len(table))], pa.string()))


def _page_urls(file: File) -> dict[int, str]:
    """By row. The first snapshot with these records says where their pages' links are, and those carry the URL."""
    pages = Page.objects.filter(records_file=file).values_list("url", "records_row", "records")
    known = {row: url for url, first, count in pages for row in range(first, first + count)}
    later = Snapshot.objects.filter(site=file.site_id, manifest__gt=file.pk).order_by("id")
    with suppress(FileNotFoundError):
        for manifest in later.values_list("manifest__name", flat=True)[:1]:
            for row, links_file, links_row in _places(manifest).get(file.name, ()):
                if links_file and row not in known:
                    known[row] = _linking_pages(links_file)[links_row]
    return known


@lru_cache(maxsize=1)
def _places(manifest: str) -> dict[str, list[tuple[int, str | None, int]]]:
    places: dict[str, list[tuple[int, str | None, int]]] = {}
    stored = tables.read(manifest, ["records_file", "records_row", "links_file", "links_row"])
    for row in stored.to_pylist() if "links_file" in stored.column_names else ():
        places.setdefault(row["records_file"], []).append((row["records_row"], row["links_file"], row["links_row"]))
    return places


@lru_cache(maxsize=8)
def _linking_pages(links_file: str) -> list[str]:
    return list(tables.read(links_file, ["url"])["url"].to_pylist())


def _digest(text: str) -> int:
    return int.from_bytes(hashlib.blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)
