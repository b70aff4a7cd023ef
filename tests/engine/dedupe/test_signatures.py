import hashlib
import os
import subprocess
import sys

from crawlmgr.engine.dedupe.signatures import content_hash, signature


def test_the_hash_covers_text_and_fields_in_any_order():
    assert content_hash("text", {}) == hashlib.sha256(b"text").hexdigest()
    assert content_hash("text", {"a": 1, "b": 2}) == content_hash("text", {"b": 2, "a": 1})
    assert content_hash("text", {"a": 1}) != content_hash("text", {"a": 2})


def test_a_signature_is_small_and_that_of_a_long_text_without_fields_is_its_minhash():
    assert {len(signature(text, {})) for text in ("", "?", "one", "half \ud800 a pair")} == {300}
    assert [len(signature("1 2 3 " * 5000, fields)) for fields in ({}, {"size": 3})] == [256, 300]


def test_another_process_makes_the_same_signature():
    arguments = ("Size 3 costs $5 in the `old` shop by the river.\n\nColour: red", {"tags": ["a", "b"]})
    code = f"from crawlmgr.engine.dedupe.signatures import signature; print(signature(*{arguments!r}).hex())"
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.strip() == signature(*arguments).hex()
