"""Secrets in S3 URLs: read as they were pasted, and never shown."""

import sqlite3
from contextlib import closing
from urllib.parse import quote

import pytest

from crawlmgr.errors import Refused
from crawlmgr.servers import passwords
from crawlmgr.storage import places
from tests.support.processes import Installation
from tests.support.servers import Minio
from tests.support.web import tree

AWS = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"
PIECES = ["zqone", "zqtwo", "zqthree", "zqfour", "zqfive", "zqsix", "zqseven", "zqeight"]
AWKWARD = "{}/{}+{}={}@{}#{}?{}%{}".format(*PIECES)
SECRETS = [
    AWS,
    AWKWARD,
    "/first",
    "last/",
    "1234/5",
    "p@ssword/x",
    "a@b?c",
    "a:b;c",
    "[ab]",
    "50%",
    "a%41",
    "a%ff",
    "é",
]


def shown(text):
    return [piece for piece in PIECES if piece in text.lower()]


def opened(url):
    options = places.backend(url)["OPTIONS"]
    return [options.get(name) for name in ("access_key", "secret_key", "bucket_name", "location")]


@pytest.mark.parametrize("secret", SECRETS)
@pytest.mark.parametrize("written", [str, quote, lambda secret: quote(secret, safe="")], ids=["raw", "partly", "fully"])
def test_a_secret_is_read_escaped_or_not(secret, written):
    url = f"s3://KEY:{written(secret)}@crawls/a/b?region=x"
    assert opened(url) == ["KEY", secret, "crawls", "a/b"]
    assert places.without_keys(url) == "s3://crawls/a/b?region=x"
    assert opened(places.with_keys("s3://other/me@home?region=x", url)) == ["KEY", secret, "other", "me@home"]


def test_a_prefix_may_hold_an_at_sign():
    assert opened("s3://crawls/me@home") == [None, None, "crawls", "me@home"]
    assert opened(f"s3://KEY:{AWS}@crawls/me@home") == ["KEY", AWS, "crawls", "me@home"]
    assert opened("s3://me@home:secret@crawls/me%40home") == ["me@home", "secret", "crawls", "me@home"]


@pytest.mark.parametrize("form", ["s3://K:{}@", "s3://K:zqone/zqtwo", "s3:/K:{}@b", "gs://K:{}@b", '"s3://K:{}@b"'])
def test_a_mistyped_url_is_refused_without_being_quoted(form):
    for use in (places.at, places.without_keys):
        with pytest.raises(Refused, match=r"^the place of backups must be a folder or s3://bucket/prefix$"):
            use(form.format(AWKWARD))


def test_an_error_that_quotes_a_secret_is_cleaned(settings):
    settings.BACKUP_URL = f"s3://KEY:{quote(AWKWARD)}@crawls"
    assert passwords.conceal(f"bad {AWKWARD} in s3://K:a;b/c@d@other") == "bad *** in s3://K:***@other"


@pytest.mark.parametrize(
    "command", [["backup", "here"], ["export", "--output"], ["export"], ["import_sites"], ["extract"], ["status"]]
)
def test_a_url_in_the_wrong_place_is_not_quoted_with_its_secret(crawlmgr, command):
    done = crawlmgr(*command, f"s3://KEY:{AWKWARD}@crawls/all.jsonl", status=2)
    assert "error" in done.stderr and not shown(done.stdout + done.stderr)


@pytest.mark.services
def test_every_use_of_a_bucket_works_with_a_pasted_secret_and_none_shows_it(install, serve, tmp_path):
    class Store(Minio):
        SECRET = AWKWARD

    with Store(tmp_path / "minio") as minio:
        backups, by_hand, dataset = map(minio.create_bucket, ["backups", "by-hand", "dataset"])
        crawlmgr, web = install(STORAGE_URL=minio.url, CRAWLMGR_BACKUP_URL=backups), serve(tree(3))
        restored = Installation(tmp_path / "restored")
        done = [
            crawlmgr("crawl", web.url, "--allow-private", "--delay", "0"),
            crawlmgr("backup"),
            crawlmgr("backup", by_hand),
            crawlmgr("export", "--to", dataset),
            restored("restore", by_hand),
            crawlmgr("backup", by_hand.replace("@by-hand", "@absent"), status=2),
            crawlmgr("jobs"),
            crawlmgr("doctor"),
        ]
        assert len(restored.export()) == 3 and places.at(dataset).size("manifest.json")
        assert "by-hand is" in done[-1].stdout  # its age, read with the keys of STORAGE_URL
    with closing(sqlite3.connect(crawlmgr.home / "crawlmgr.sqlite3")) as database:
        rows = "".join(database.iterdump())
    assert "s3://by-hand" in rows and not shown(rows + "".join(one.stdout + one.stderr for one in done))
