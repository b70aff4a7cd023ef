"""Stores that speak S3 and are not AWS."""

import io
import random

import pytest

from crawlmgr.errors import Refused
from crawlmgr.storage import places
from tests.support.object_store import StrictStore


@pytest.fixture
def store():
    with StrictStore() as store:
        yield store


@pytest.mark.parametrize("size", [0, 1000, 65 * 1024 * 1024], ids=["empty", "small", "in parts"])
def test_uploads_carry_the_one_checksum_that_all_stores_know(store, size):
    place, content = places.at(store.url), random.Random(1).randbytes(size)
    place.write("a", io.BytesIO(content))
    assert place.read("a") == content


def test_aws_keeps_its_own_checksums():
    assert places.backend("s3://crawls")["OPTIONS"]["client_config"].request_checksum_calculation != "when_required"


def test_a_404_for_a_missing_key_is_a_deletion_but_not_one_for_a_missing_bucket(store):
    place = places.at(store.url)
    place.write("a", io.BytesIO(b"x"))
    place.delete("a")
    place.delete("a")
    assert store.files == {}
    with pytest.raises(Refused, match="NoSuchBucket"):
        places.at(store.url.replace("@crawls", "@absent")).delete("a")
