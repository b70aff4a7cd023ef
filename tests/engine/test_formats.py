import io
import json

import pytest

from crawlmgr.engine import formats
from crawlmgr.engine.records import Record


@pytest.mark.parametrize("value", [7, 1.5, 10**30, json.loads("[" * 300 + "]" * 300)], ids=lambda one: str(one)[:9])
def test_a_json_line_holds_any_field_and_no_line_break(value):
    record = Record("id", "a\n\x85\u2028\u2029橋", "site", "url", "", "en", "", "", {}, {"value": value})
    file = io.BytesIO()
    assert formats.write([record], ".jsonl", file) == 1
    (line,) = file.getvalue().decode().splitlines()
    assert json.loads(line) == vars(record)
