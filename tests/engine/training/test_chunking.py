import itertools
import re
import statistics

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crawlmgr.engine.records import Record
from crawlmgr.engine.training import hub
from crawlmgr.engine.training.chunk_records import Chunker
from crawlmgr.engine.training.chunking import chunks
from tests.support.models import word_tokenizer
from tests.support.web import prose

FILLER = "and so on " * 6


def test_each_section_is_a_chunk_that_knows_its_headings():
    sections = [
        ([], f"Lead {FILLER}."),
        (["Guide", "Set up"], f"# Guide\n\n## Set *up*\n\nOne {FILLER}.\n\n```sh\n# no heading\n\nls\n```"),
        (["Guide", "Set up", "Linux"], f"### Linux\n\nTwo {FILLER}."),
        (["Guide", "Use"], f"## Use\n\nThree {FILLER}."),
    ]
    text = "\n\n".join(section for _, section in sections)
    assert [(chunk.headings, chunk.text) for chunk in chunks(text, 500)] == sections


def test_a_small_section_joins_the_next_unless_that_begins_a_higher_part():
    text = f"# A\n\nSee below.\n\n## B\n\n{FILLER}.\n\n### C\n\nNone.\n\n## D\n\n{FILLER}.\n\n## E\n\nEnd."
    assert [(chunk.headings, re.findall("# (.)", chunk.text)) for chunk in chunks(text, 500)] == [
        (["A", "B"], ["A", "B", "C"]),
        (["A", "D"], ["D", "E"]),
    ]


def record(text, anchors=""):
    return Record("r", text, "site", "http://a.example/", "", "en", "", "", {"anchors": anchors})


def test_a_chunk_has_the_anchor_of_its_heading_or_its_page():
    text = "\n\n".join(f"# {name}\n\n{FILLER * 4}" for name in "ABC")
    assert [chunk.anchor for chunk in Chunker()(record(text, "5 b\n9 page=2"))] == ["", "b", "page=2"]


def test_an_edit_changes_only_the_chunks_near_it():
    paragraphs = [f"{n}: {text}" for n, text in enumerate(re.findall("<p>(.*?)</p>", prose("a long section", 120)))]
    before, changed = {chunk.id for chunk in Chunker()(record("\n\n".join(paragraphs)))}, []
    for at in range(0, 120, 7):
        edited = [*paragraphs[:at], "A new paragraph stands here. " * 5, *paragraphs[at:]]
        changed.append(len(before - {chunk.id for chunk in Chunker()(record("\n\n".join(edited)))}))
    assert len(before) > 15 and max(changed) <= 3 and statistics.mean(changed) < 1.7


def test_equal_passages_of_one_record_have_ids_of_their_own():
    found = list(Chunker(100)(record("\n\n".join([FILLER.strip()] * 3))))
    assert len({chunk.text for chunk in found}) == 1 and len({chunk.id for chunk in found}) == 3


def test_an_overlap_repeats_whole_sentences_within_a_section():
    text = "# Tides\n\n" + " ".join(f"Tide {n} turns." for n in range(40)) + f"\n\n# Winds\n\n{FILLER}"
    *tides, winds = chunks(text, 200, overlap=40)
    assert winds.text.startswith("# Winds") and all(len(chunk.text) <= 200 for chunk in tides)
    for before, after in itertools.pairwise(tides):
        lead = after.text.partition("\n\n")[0]
        assert before.text.endswith(lead) and lead.startswith("Tide") and 20 < len(lead) <= 40


def test_sizes_may_be_in_tokens(tmp_path):
    count = hub.token_counter(tokenizer := str(word_tokenizer(tmp_path)))
    found = list(Chunker(30, tokenizer)(record("a b c d e f g. " * 40)))
    assert count("a b c.") == 3 and sum(count(chunk.text) for chunk in found) == 280
    assert 14 < max(count(chunk.text) for chunk in found) <= 30
    with pytest.raises(ValueError, match="neither a folder nor a name"):
        Chunker(30, "no such/thing/here")


def test_a_long_section_is_cut_at_sentences_and_its_heading_is_not_left_alone():
    found = list(chunks("# Tides\n\n" + "The tide turns twice a day. " * 10, 100))
    assert found[0].text.startswith("# Tides\n\nThe tide")
    assert all(chunk.text.endswith("day.") and chunk.headings == ["Tides"] for chunk in found)


def test_pieces_of_listings_and_tables_stand_alone():
    listing = [chunk.text for chunk in chunks("```py\n" + "    print(1)\n" * 30 + "```", 100)]
    assert all(re.fullmatch(r"```py\n(    print\(1\)\n)+```", text) for text in listing)
    table = [chunk.text for chunk in chunks("| a |\n| --- |" + "\n| 1 |" * 50, 100)]
    assert all(text.startswith("| a |\n| --- |\n| 1 |") for text in table)
    assert ("".join(listing).count("print"), "".join(table).count("1")) == (30, 50)


PIECES = ["\n", "\n\n", "# ", "## ", "```", "| - |\n| --- |\n", " ", ". ", "a", "b" * 45, "c " * 70, " " * 120]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_no_chunk_is_too_long_or_empty_and_no_word_is_lost(text):
    found = [chunk.text for chunk in chunks(text, 100)]
    assert all(0 < len(chunk) <= 100 for chunk in found)
    remaining = iter("".join(found))
    assert all(letter in remaining for letter in text if letter.isalpha())
