import io
import json
import uuid
from datetime import UTC, datetime

import pyarrow as pa
import pytest
from django.core.management import call_command
from django.utils import timezone

from analytics.mongo.connection import connected
from analytics.mongo_sync import Sync
from analytics.queries.backends import confined, on_duckdb
from crawlmgr.db import database
from crawlmgr.engine.dedupe.resemblance import sketch
from crawlmgr.engine.dedupe.signatures import content_hash, signature
from crawlmgr.engine.extraction import Signed
from crawlmgr.engine.records import Metadata, Record, record_id
from sites.models import Site
from stages import files
from stages.corpus import publishing, snapshots
from stages.execution import lifecycle
from stages.files import tables
from stages.models import File, Run, Snapshot
from tests.support.environment import SERVICES


@pytest.fixture
def publish(state):
    """Publishes a snapshot of records without a crawl. A record is its path, and values that replace the usual."""

    def make(slug, pages, crawled_at=datetime(2026, 3, 1, 12, tzinfo=UTC), **options):
        defaults = {"start_urls": [f"https://{slug}.test/"], "analytics": True} | options
        site, _ = Site.objects.get_or_create(slug=slug, defaults=defaults)
        run = Run(site=site, status=Run.Status.SUCCEEDED, created_at=crawled_at, finished_at=timezone.now())
        lifecycle.create([run], timezone.now())
        records = [_record(slug, path, **values) for path, values in pages.items()]
        signed = [Signed(record, signature(record.text, record.fields)) for record in records]
        stored = _save(run, File.Kind.RECORDS, lambda file: tables.write_records(signed, file))
        rows = [vars(each) | {"records_file": stored.name, "records_row": n} for n, each in enumerate(records)]
        rows = [row | {"sketch": sketch(one.signature)} for row, one in zip(rows, signed, strict=True)]
        table = pa.Table.from_pylist(rows, snapshots.MANIFEST)
        manifest = _save(run, File.Kind.MANIFEST, lambda file: tables.write([table], snapshots.MANIFEST, file))
        with database.writing():
            counts = {"records": len(rows), "duplicates": 0}
            snapshot = Snapshot.objects.create(site=site, run=run, format=tables.FORMAT, manifest=manifest, **counts)
            publishing.publish(snapshot)
        return snapshot

    return make


def _record(slug, path, text="Some text.", fields=None, metadata=None, **values):
    url = f"https://{slug}.test{path}"
    usual = {"title": path[1:].title(), "language": "en", "fetched_at": "2026-03-01T12:00:00Z"}
    return Record(
        id=record_id(slug, url),
        text=text,
        source=slug,
        url=url,
        content_hash=content_hash(text, fields or {}),
        metadata=dict.fromkeys(Metadata.__annotations__, "") | (metadata or {}),
        fields=fields or {},
        **usual | values,
    )


def _save(run, kind, write):
    write(content := io.BytesIO())
    file = files.save(run, run.current_stage_runs()["dedupe"], kind, content)
    file.save()
    return file


@pytest.fixture
def mongo(settings):
    """A database of the test's own."""
    settings.MONGODB_URL = f"{SERVICES['MONGODB_URL']}_{uuid.uuid4().hex[:12]}"
    with connected() as db:
        pass
    yield db
    db.client.drop_database(db)


@pytest.fixture
def catch_up():
    return lambda: Sync().run(lambda: None)


@pytest.fixture
def duckdb_in_process(monkeypatch):
    """Spares each query the start of a process, where a test is not about its confinement."""

    class Process(io.BytesIO):
        returncode = 0

        def communicate(self, job, timeout):
            return json.dumps(confined.answer(json.loads(job))), None

        def kill(self):
            pass

    monkeypatch.setattr(on_duckdb, "_start", lambda staged: Process())


@pytest.fixture
def command(capsys):
    """Runs a command in this process, and returns what it printed."""

    def run(*arguments):
        call_command(*map(str, arguments))
        return capsys.readouterr()

    return run
