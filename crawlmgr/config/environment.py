"""Reads the environment and `.env`. Free of Django's settings, so that commands without a database can use it too."""

import contextlib
import io
import os
import re
import secrets
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import environ
import platformdirs
from django.core.exceptions import ImproperlyConfigured

from crawlmgr.engine.documents import Ocr
from crawlmgr.engine.limits import MEBIBYTE, Limits

# As in a shell, a comment begins after a space and outside quotes. django-environ's own option cuts at any `#`.
_COMMENTED = re.compile(r"""^([^=\n]+=(?:"[^"\n]*"|'[^'\n]*'|(?!["']).*?))[ \t]+(?:#.*)?$""", re.MULTILINE)

env = environ.Env()
if Path(".env").is_file():
    env.read_env(io.StringIO(_COMMENTED.sub(r"\1", Path(".env").read_text("utf-8-sig"))))


def number(name: str, default: float) -> float:
    """A positive number from `CRAWLMGR_<name>`."""
    text = os.environ.get(f"CRAWLMGR_{name}", "").strip()
    with contextlib.suppress(ValueError):
        if 0 < (value := float(text or default)) < float("inf"):
            return value
    raise ImproperlyConfigured(f"CRAWLMGR_{name} must be a number above 0, not {text!r}")


def cores() -> int:
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, int(number("PROCESSES", available)))


def limits() -> Limits:
    default = Limits()
    return Limits(
        body_bytes=int(number("MAX_BODY_MB", default.body_bytes / MEBIBYTE) * MEBIBYTE),
        document_bytes=int(number("MAX_DOCUMENT_MB", default.document_bytes / MEBIBYTE) * MEBIBYTE),
        connect_seconds=number("CONNECT_SECONDS", default.connect_seconds),
        reply_seconds=number("REPLY_SECONDS", default.reply_seconds),
        parse_seconds=number("PARSE_SECONDS", default.parse_seconds),
        parse_bytes=int(number("PARSE_MB", default.parse_bytes / MEBIBYTE) * MEBIBYTE),
        render_seconds=number("RENDER_SECONDS", default.render_seconds),
        render_bytes=int(number("RENDER_MB", default.render_bytes / MEBIBYTE) * MEBIBYTE),
    )


def ocr(languages: Iterable[str]) -> Ocr:
    default = Ocr()
    return Ocr(tuple(languages), int(number("OCR_PAGES", default.pages)), number("OCR_SECONDS", default.page_seconds))


def email(url: str) -> dict[str, Any]:
    """Django's settings for this server. The parser's own errors name no setting, and may quote the password."""
    try:
        return dict(env.email_url_config(url)) if url else {}
    except (ValueError, ImproperlyConfigured):
        raise ImproperlyConfigured(
            "EMAIL_URL must look like smtp+tls://USER:PASSWORD@HOST:PORT, with the user and password percent-escaped"
        ) from None


def home() -> Path:
    path = Path(os.environ.get("CRAWLMGR_HOME") or platformdirs.user_data_path("crawlmgr")).expanduser().absolute()
    try:
        path.mkdir(parents=True, exist_ok=True, mode=0o700)
    except OSError as error:
        raise ImproperlyConfigured(f"CRAWLMGR_HOME: cannot use {path}: {error.strerror}") from None
    return path


def stored_secret_key(folder: Path) -> str:
    path = folder / "secret_key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=folder) as draft, contextlib.suppress(FileExistsError):
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            os.link(draft.name, path)  # whole or not at all, and the first of two racing commands wins
    return path.read_text().strip()


def database(url: str, folder: Path) -> dict[str, Any]:
    if not url or url.startswith("sqlite:"):
        options = {
            "timeout": 30,
            "transaction_mode": "IMMEDIATE",
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA cache_size=-1000",
        }
        name = env.db_url_config(url)["NAME"] if url else folder / "crawlmgr.sqlite3"
        return {"ENGINE": "django.db.backends.sqlite3", "NAME": name, "OPTIONS": options}
    if not url.startswith(("postgres://", "postgresql://")):
        raise ImproperlyConfigured("DATABASE_URL must start with postgres:// or sqlite://")
    return _postgres(url)


def _postgres(url: str) -> dict[str, Any]:
    """libpq reads the URL, since it knows the form with several hosts by which a promoted standby is found."""
    import psycopg

    try:
        given = psycopg.conninfo.conninfo_to_dict(url)
    except psycopg.Error:
        raise ImproperlyConfigured("DATABASE_URL is not a valid PostgreSQL URL") from None
    config: dict[str, Any] = {name.upper(): given.pop(name, "") for name in ("user", "password", "host", "port")}
    options = {
        "target_session_attrs": "read-write",
        "connect_timeout": 3,
        "tcp_user_timeout": 15_000,
        "keepalives_idle": 5,
        "pool": {
            "min_size": 1,
            "max_size": int(number("DATABASE_CONNECTIONS", 8)),
            "timeout": 5,
            "reconnect_timeout": 4,
        },
    }
    return config | {
        "ENGINE": "crawlmgr.db.postgresql",
        "NAME": given.pop("dbname", "") or "crawlmgr",
        "CONN_HEALTH_CHECKS": True,
        "DISABLE_SERVER_SIDE_CURSORS": True,
        "OPTIONS": options | given,
    }
