"""Whether the database, broker, storage and cache can be used from this machine."""

import uuid
from collections.abc import Iterator

from django.conf import settings
from django.core.cache import cache
from django.db import connection

from crawlmgr.db import migrating
from crawlmgr.servers import broker
from crawlmgr.storage import places
from crawlmgr.system.checks.findings import Check, Finding, State
from stages import files


def _database() -> Iterator[Finding]:
    if connection.vendor == "sqlite":
        detail = f"SQLite, {connection.settings_dict['NAME']}"
    else:
        import psycopg

        # Not through the pool, which would only say that it timed out.
        with psycopg.connect(**connection.get_connection_params()) as primary:
            detail = f"PostgreSQL {primary.info.server_version // 10_000} at {primary.info.host}:{primary.info.port}"
    if migrating.is_migrated():
        yield Finding("database", State.OK, detail)
    else:
        yield Finding("database", State.DOWN, f"{detail}, lacks migrations", "Run `crawlmgr migrate`.")


def _broker() -> Iterator[Finding]:
    waiting = ", ".join(f"{queue.waiting:,} in {queue.name}" for queue in broker.queue_states())
    yield Finding("broker", State.OK, f"messages waiting: {waiting}" if waiting else "none is needed in embedded mode")


def _storage() -> Iterator[Finding]:
    files.store().probe()
    yield Finding("storage", State.OK, f"wrote and deleted a file in {places.without_keys(settings.STORAGE_URL)}")


def _cache() -> Iterator[Finding]:
    key = f"probe:{uuid.uuid4().hex}"
    cache.set(key, True, 60)
    cache.delete(key)
    yield Finding("cache", State.OK, "Redis" if settings.REDIS_URL else "a local folder")


CHECKS = [
    Check("database", _database, "Start it, promote the standby if the primary is lost, or correct DATABASE_URL."),
    Check("broker", _broker, "Start RabbitMQ or correct CELERY_BROKER_URL. Runs then go on by themselves."),
    Check("storage", _storage, "Start it, make room, or correct STORAGE_URL. Parked runs then go on by themselves."),
    Check("cache", _cache, "Start Redis or correct REDIS_URL. Crawling goes on without it, but live figures do not."),
]
