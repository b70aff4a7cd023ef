"""A takedown on real PostgreSQL, S3 and MongoDB."""

import uuid

import pytest
from django.db import connection

from crawlmgr.storage import places
from crawlmgr.system.takedown import operations
from stages import files
from tests.support.crawling import crawl
from tests.support.environment import SERVICES
from tests.support.jobs import purge, readable
from tests.support.web import page, tree

pytestmark = pytest.mark.services

WORDS = "the private letter"


@pytest.fixture
def bucket(monkeypatch):
    url = SERVICES["STORAGE_URL"].replace("?", f"/{uuid.uuid4().hex}?")
    place = places.at(url)
    monkeypatch.setattr(files, "store", lambda: place)
    return place


def rows_of(table):
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {connection.ops.quote_name(table)}")
        return cursor.fetchall()


def holding(words, bucket, mongo):
    """The stores in which they occur, by reading all that each has."""
    stores = {
        "sql": [rows_of(table) for table in connection.introspection.table_names()],
        "s3": [readable(file.name, bucket.read(file.name)) for file in bucket.list()],
        "mongodb": [list(mongo[name].find()) for name in mongo.list_collection_names()],
    }
    return {name for name, content in stores.items() if words in str(content)}


def test_no_store_holds_a_page_or_its_copies_after_a_takedown(state, bucket, mongo, serve, catch_up):
    web = serve(tree(5) | {"/p2": page(WORDS), "/p4": page(WORDS)}, etags=True)
    crawl(web, analytics=True)
    web.routes["/p2"] = page(WORDS, extra="<p>It has a postscript now, of some length.</p>")
    crawl(web, similarity=1)
    crawl(serve({"/": page("home", "/mirror"), "/mirror": page(WORDS)}), analytics=True)
    assert holding(WORDS, bucket, mongo) == {"s3", "mongodb"}

    operations.take_down(f"{web.url}p2", "test")
    purge()
    assert holding(WORDS, bucket, mongo) == set()

    catch_up()  # which loads the rewritten snapshots
    crawl(web)
    assert holding(WORDS, bucket, mongo) == set()
    assert holding("tells of page 3", bucket, mongo) == {"s3", "mongodb"}
