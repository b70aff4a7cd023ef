"""Stored records are made again when a version changes, so output must never change without one."""

import pytest

from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.extraction import settings_hash
from tests.engine.golden.outputs import PARTS, made_by, stored


@pytest.mark.parametrize("part", PARTS)
def test_output_is_that_of_its_version(part):
    assert made_by(part) == stored(part), "change the version, then run python -m tests.engine.golden.outputs"


def test_pages_are_extracted_again_only_when_that_is_meant():
    """A new hash makes every user download again the pages whose bodies have expired."""
    assert settings_hash(ExtractionSettings()) == "619a8e1e06c4da0cadf71ca6034a30f1"
