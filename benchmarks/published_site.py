"""A made-up site with two snapshots and a link graph, for the pages that read a whole snapshot."""

import io
import random
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import IO

import pyarrow as pa
from django.utils import timezone

from crawlmgr.db import database
from crawlmgr.engine.extraction import Signed, empty_record
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.records import Record
from crawlmgr.engine.replies import Reply
from sites.models import Site
from stages import files
from stages.corpus import publishing, snapshots
from stages.corpus.graph import nodes
from stages.execution import lifecycle
from stages.files import tables
from stages.models import File, Run, Snapshot

PAGES_A_FILE = 200
LINKS_A_PAGE = 50
WORDS_A_PAGE = 600


def publish(pages: int) -> str:
    """Returns its slug. One page in a hundred changes between the snapshots."""
    site = Site.objects.create(start_urls=["https://published.example/"])
    run = Run(site=site, status=Run.Status.SUCCEEDED, finished_at=timezone.now())
    lifecycle.create([run], timezone.now())
    pick, urls = random.Random(0), [f"{site.start_urls[0]}page/{n}" for n in range(pages)]
    words = ["".join(pick.choices("abcdefghijklmnopqrstuvwxyz", k=7)) for _ in range(20_000)]
    rows, graph = [], []
    for batch in database.chunks(urls, PAGES_A_FILE):
        records = [_record(site, url, " ".join(pick.choices(words, k=WORDS_A_PAGE))) for url in batch]
        links = [tables.Links(url, pick.choices(urls, k=LINKS_A_PAGE), []) for url in batch]
        stored = _save(run, File.Kind.RECORDS, partial(tables.write_records, [Signed(one, b"") for one in records]))
        linked = _save(run, File.Kind.LINKS, partial(tables.write_links, links))
        rows += [
            vars(one) | {"text": "", "records_file": stored.name, "records_row": n} for n, one in enumerate(records)
        ]
        graph += [nodes.Node(url, linked.name) for url in batch]
    graph_file = _save(run, File.Kind.GRAPH, lambda file: file.write(nodes.encode(graph).getvalue()))
    earlier = [row if n % 100 else row | {"content_hash": "earlier"} for n, row in enumerate(rows)]
    for version in (earlier, rows):
        table = pa.Table.from_pylist(version, snapshots.MANIFEST)
        manifest = _save(run, File.Kind.MANIFEST, partial(tables.write, [table], snapshots.MANIFEST))
        with database.writing():
            snapshot = Snapshot.objects.create(
                site=site, run=run, format=tables.FORMAT, manifest=manifest, records=pages, duplicates=0
            )
            File.objects.filter(pk=graph_file.pk).update(named_by=snapshot.pk)
            publishing.publish(snapshot)
    return site.slug


def _record(site: Site, url: str, text: str) -> Record:
    return replace(empty_record(Reply(url, 200, []), site.slug, PageError(Reason.NO_TEXT)), text=text, language="en")


def _save(run: Run, kind: File.Kind, write: Callable[[IO[bytes]], object]) -> File:
    write(content := io.BytesIO())
    file = files.save(run, run.current_stage_runs()["dedupe"], kind, content)
    file.save()
    return file
