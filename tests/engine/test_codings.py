import gzip
import itertools
import random
import tracemalloc
import zlib

import brotli
import pytest

from crawlmgr.engine.codings import ACCEPT_ENCODING, decode_body, zstd
from crawlmgr.engine.outcomes import PageError, Reason

BODY = b"".join(b"<p>line %d of a page</p>\n" % number for number in range(30_000))
LIMIT = 1_000_000
PACKERS = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
    "br": lambda body: brotli.compress(body, quality=2),
    "zstd": zstd.compress,
}


def in_pieces(body, size):
    return (body[at : at + size] for at in range(0, len(body), size))


def failure(chunks, coding):
    with pytest.raises(PageError) as caught:
        decode_body(chunks, coding, LIMIT)
    return caught.value.reason


@pytest.mark.parametrize("size", [1, 1000, LIMIT])
@pytest.mark.parametrize("coding", ACCEPT_ENCODING.split(", "))
def test_every_coding_that_is_asked_for_is_undone_in_pieces_of_any_size(coding, size):
    assert decode_body(in_pieces(PACKERS[coding](BODY), size), coding, LIMIT) == BODY


@pytest.mark.parametrize(
    ("label", "packed"),
    [
        (" X-GZIP ", gzip.compress(b"words")),
        ("gzip", gzip.compress(b"wor") + gzip.compress(b"") + gzip.compress(b"ds")),
        ("gzip", gzip.compress(b"words") + b"\n<!-- cached -->"),
        ("gzip", zlib.compress(b"words")),
        ("gzip", b"words"),
        ("gzip, gzip", gzip.compress(b"words")),
        ("gzip, gzip", gzip.compress(gzip.compress(b"words"))),
        ("gzip, identity, br", brotli.compress(gzip.compress(b"words"))),
        ("deflate", zlib.compress(b"words", wbits=-15)),
        ("deflate", gzip.compress(b"words")),
        ("zstd", zstd.compress(b"wor") + zstd.compress(b"ds")),
        ("none", b"words"),
        ("UTF-8", b"words"),
        ("", b"words"),
    ],
)
def test_odd_but_readable_replies_are_read(label, packed):
    assert decode_body([packed], label, LIMIT) == decode_body(in_pieces(packed, 1), label, LIMIT) == b"words"


@pytest.mark.parametrize("coding", PACKERS)
@pytest.mark.parametrize("body", [b"", b"\n<!DOCTYPE html><p>Never packed.</p>"])
def test_an_empty_or_plain_page_is_read_whatever_its_label(coding, body):
    assert decode_body([body], coding, LIMIT) == body


@pytest.mark.parametrize("coding", PACKERS)
def test_a_cut_stream_is_a_bad_reply(coding):
    packed = PACKERS[coding](BODY)
    assert {failure([packed[:size]], coding) for size in (8, len(packed) // 2, len(packed) - 1)} == {Reason.BAD_REPLY}


@pytest.mark.parametrize("coding", PACKERS)
def test_a_damaged_stream_raises_nothing_but_a_page_error(coding):
    chance, reasons = random.Random(1), set()
    for _ in range(200):
        packed = bytearray(PACKERS[coding](BODY[:2000]))
        packed[chance.randrange(len(packed))] ^= 0xFF
        try:
            decode_body([bytes(packed)], coding, LIMIT)
        except PageError as error:
            reasons.add(error.reason)
    assert Reason.BAD_REPLY in reasons


@pytest.mark.parametrize("coding", [*PACKERS, "gzip, br", "br, zstd", "zstd, deflate, gzip"])
def test_a_bomb_fails_without_being_unpacked(coding):
    bomb = bytes(40 * LIMIT)
    for name in coding.split(", "):
        bomb = PACKERS[name](bomb)
    tracemalloc.start()
    try:
        assert failure([bomb], coding) is Reason.TOO_LARGE
        assert tracemalloc.get_traced_memory()[1] < 12 * LIMIT
    finally:
        tracemalloc.stop()


def test_a_body_may_be_exactly_as_large_as_the_limit():
    assert len(decode_body([gzip.compress(bytes(LIMIT))], "gzip", LIMIT)) == LIMIT
    assert failure([gzip.compress(bytes(LIMIT + 1))], "gzip") is Reason.TOO_LARGE


@pytest.mark.parametrize("coding", ["", "gzip"])
def test_an_endless_body_ends_even_if_it_unpacks_to_nothing(coding):
    assert failure(itertools.repeat(gzip.compress(b"") * 100), coding) is Reason.TOO_LARGE


def test_a_tall_stack_of_codings_is_refused():
    assert failure([b"words"], "gzip," * 50) is Reason.BAD_REPLY
