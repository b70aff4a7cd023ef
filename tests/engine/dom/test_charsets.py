import random

import pytest
from webencodings.labels import LABELS

from crawlmgr.engine.dom.charsets import decode_as


@pytest.mark.parametrize(
    ("name", "body", "text"),
    [
        ("windows-1252", b"\x80\x81\x8d\x8f\x90\x9d\x93", "€\x81\x8d\x8f\x90\x9d“"),
        ("koi8-u", b"\xae\xbe", "ўЎ"),
        ("gbk", "镕𠮷".encode("gb18030") + b"\x80", "镕𠮷€"),
        ("shift_jis", "①髙～".encode("cp932"), "①髙～"),
        ("euc-jp", b"\xad\xa1\xfc\xe2\xa1\xc1\x8e\xb1", "①髙～ｱ"),
        ("iso-2022-jp", b'a\x1b$B$"-!\x1b(I1\x1b(J\\\x1b(B\\', "aあ①ｱ¥\\"),
        ("euc-kr", "똠방각하".encode("cp949"), "똠방각하"),
        ("big5", "嘅".encode("big5hkscs") + b"\xa3\xe1\xa1\x45", "嘅€‧"),
        ("x-user-defined", b"a\x80", "a\uf780"),
        ("replacement", b"<script>", "\ufffd"),
    ],
)
def test_characters_that_browsers_read_beyond_pythons_codecs(name, body, text):
    assert decode_as(body, name) == text


@pytest.mark.parametrize("name", ["gbk", "big5", "euc-kr", "euc-jp", "shift_jis", "utf-8"])
def test_half_a_character_does_not_swallow_the_tag_after_it(name):
    assert decode_as(b"\xe4<p>\xe4", name) == "\ufffd<p>\ufffd"


@pytest.mark.parametrize("name", sorted(set(LABELS.values())))
def test_any_bytes_decode_to_text_that_can_be_stored(name):
    text = decode_as(random.Random(name).randbytes(5001), name)
    assert text
    assert text.encode().decode() == text
