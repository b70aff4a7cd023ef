"""Settings that work on one machine, and go wrong in a fleet."""

import os
from collections.abc import Iterator
from pathlib import Path

from django.conf import settings
from django.db import connection

from crawlmgr.engine.runtime import open_files
from crawlmgr.system.checks.findings import Check, Finding, State

MIN_KEY_LENGTH = 32


def _settings() -> Iterator[Finding]:
    warnings = [Finding("settings", State.WARNING, detail, advice) for detail, advice in _hazards()]
    yield from warnings or [Finding("settings", State.OK, "fleet" if settings.CELERY_BROKER_URL else "embedded")]


def _hazards() -> Iterator[tuple[str, str]]:
    if settings.DEBUG:
        yield "error pages show settings and code", "Unset CRAWLMGR_DEBUG."
    if "*" in settings.ALLOWED_HOSTS:
        yield "any Host header is accepted", "List the web interface's names in CRAWLMGR_ALLOWED_HOSTS."
    if len(settings.SECRET_KEY) < MIN_KEY_LENGTH:
        yield "SECRET_KEY is short", "Make one with `openssl rand -hex 32`."
    if warning := open_files.warning(settings.WANTED_FETCH_THREADS):
        yield warning, open_files.ADVICE
    if not settings.CELERY_BROKER_URL:
        return
    if not os.environ.get("SECRET_KEY"):
        yield "each machine makes its own secret key", "Set the same SECRET_KEY everywhere."
    if connection.vendor == "sqlite":
        yield "other machines cannot reach an SQLite database", "Set DATABASE_URL to PostgreSQL."
    if Path(settings.STORAGE_URL).is_relative_to(settings.HOME):
        yield "files are in this machine's own folder", "Set STORAGE_URL to S3 or a folder that all machines share."
    if not settings.REDIS_URL:
        yield "each machine has its own live figures, and its own record of `tick`", "Set REDIS_URL."


CHECKS = [Check("settings", _settings, "See docs/settings.md.")]
