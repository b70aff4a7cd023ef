"""Reaching MongoDB."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.engine.runtime.once import once
from crawlmgr.errors import Unavailable

if TYPE_CHECKING:
    import pymongo.database

Document = dict[str, Any]
Database: TypeAlias = "pymongo.database.Database[Document]"

WAIT_SECONDS = 120  # for one reply


class MongoDown(Unavailable):
    pass


@contextmanager
def connected() -> Iterator[Database]:
    from pymongo.errors import PyMongoError

    database.let_go()
    try:
        yield _database(settings.MONGODB_URL, os.getpid())
    except PyMongoError as error:
        cause = str(error).partition(" (configured timeouts")[0].partition(", full error")[0]
        raise MongoDown(f"MongoDB is failing: {cause[:300]}") from error


@once
def _database(url: str, process: int) -> Database:
    """One client for each process, since none survives a fork."""
    from pymongo import MongoClient
    from pymongo.errors import ConfigurationError

    patience = round(settings.MONGODB_CONNECT_SECONDS * 1000)
    try:
        client: MongoClient[Document] = MongoClient(
            url,
            appname="crawlmgr",
            tz_aware=True,
            serverSelectionTimeoutMS=patience,
            connectTimeoutMS=patience,
            socketTimeoutMS=WAIT_SECONDS * 1000,
        )
    except (ValueError, ConfigurationError) as error:  # whose text may quote a password
        raise MongoDown(f"MONGODB_URL cannot be used ({type(error).__name__})") from None
    return client.get_default_database("crawlmgr")
