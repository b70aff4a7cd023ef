import random
import string

import pytest

from crawlmgr.engine.dedupe.finder import Duplicate, find_duplicates
from crawlmgr.engine.dedupe.signatures import content_hash, data_part, signature


def words(seed, count):
    chance = random.Random(seed)
    return ["".join(chance.choices(string.ascii_lowercase, k=7)) for _ in range(count)]


def prose(seed, count=400):
    return " ".join(words(seed, count)) + "."


def find(texts, threshold=0.8, fields=None, asked=None):
    def read_texts(wanted):
        if asked is not None:
            asked.append(wanted)
        return ((index, texts[index]) for index in sorted(wanted, reverse=True))

    records = list(zip(texts, fields or [{}] * len(texts), strict=True))
    hashes, signatures = [content_hash(*record) for record in records], [signature(*record) for record in records]
    return find_duplicates(hashes, signatures, read_texts, threshold)


def pairs(duplicates):
    return [(duplicate.index, duplicate.survivor) for duplicate in duplicates]


def framed(middle):
    return f"{prose('above')}\n\n{middle}\n\n{prose('below')}"


def test_nothing_has_no_duplicates():
    assert find([]) == []


def test_exact_copies_name_the_first_and_need_no_text():
    asked = []
    assert find([prose(1), prose(2), prose(1)], asked=asked) == [Duplicate(2, 0, 1.0, exact=True)]
    assert asked == []


def test_only_candidates_are_read_and_their_similarity_is_exact():
    asked = []
    texts = [prose(1, 104), prose(2), prose(1, 94)]
    assert find(texts, asked=asked) == [Duplicate(2, 0, 0.9, exact=False)]
    assert asked == [{0, 2}]


def test_a_threshold_of_one_means_exact_copies_only():
    assert pairs(find([prose(1), prose(1).upper(), prose(1)], threshold=1.0)) == [(2, 0)]


def test_an_exact_copy_of_a_near_duplicate_names_the_survivor():
    found = find([prose(1, 104), prose(1, 94), prose(1, 94)])
    assert found == [Duplicate(1, 0, 0.9, exact=False), Duplicate(2, 0, 0.9, exact=False)]


def test_duplicates_do_not_chain():
    run = words(1, 500)
    assert pairs(find([" ".join(run[start : start + 400]) for start in (0, 30, 60)])) == [(1, 0)]


def test_texts_without_words_are_not_alike():
    assert find(["", "?", "---"]) == []


def test_scripts_without_spaces_are_compared_by_character():
    text = "".join(map(chr, random.Random(1).choices(range(0x4E00, 0x9000), k=300)))
    assert pairs(find([text, f"{text[:150]}的{text[150:]}"])) == [(1, 0)]


@pytest.mark.parametrize("threshold", [0.5, 0.7, 0.8, 0.9, 0.95])
def test_copies_just_above_the_threshold_are_found_and_those_below_are_not(threshold):
    originals = [prose(seed, 204) for seed in range(100)]
    above = [prose(seed, 4 + round(200 * threshold) + 2) for seed in range(50)]
    below = [prose(seed, 4 + round(200 * threshold) - 2) for seed in range(50, 100)]
    found = set(pairs(find([*originals, *above, *below], threshold)))
    assert found <= {(100 + seed, seed) for seed in range(50)}
    assert len(found) >= 49


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("$19.99", "$24.99"),
        ("19,99 €", "Sold out"),
        ("It sells for $20 in the shop.", "It sells for €20 in the shop."),
        ("This is version 2.1.4 of the tool.", "This is version 2.1.5 of the tool."),
        ("It was updated to v2 last spring.", "It was updated to v3 last spring."),
        ("Ask for part A-17 at the desk.", "Ask for part B-17 at the desk."),
        ("Of sizes 3 and 4, this is size 3.", "Of sizes 3 and 4, this is size 4."),
        ("It has width 3 and height 4.", "It has width 4 and height 3."),
        ("It weighs 3 kg in all.", "It weighs 3 lb in all."),
        ("It works at -5 degrees.", "It works at 5 degrees."),
        ("Size 5 may be tight.", "Size 6 may be tight."),
        ("Call `open` first.", "Call `close` first."),
        ("- **Colour:** red", "- **Colour:** dark blue"),
        ("颜色：红色", "颜色：蓝色"),
        ("| a | b |\n|---|---|\n| x | yes |", "| a | b |\n|---|---|\n| x | no |"),
        ("| Date | 2024-03-05 |", "| Date | 2024-03-06 |"),
        ("```\nif a:\n    b\n    c\n```", "```\nif a:\n    b\nc\n```"),
    ],
)
def test_pages_that_differ_in_data_are_both_kept(one, other):
    assert find([framed(one), framed(other)]) == []


def test_pages_that_differ_in_fields_are_both_kept():
    assert find([prose(1), prose(1)], fields=[{"price": 1}, {"price": 2}]) == []


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("It was a fine day.", "It was a rather dull day."),
        ("They came. All 12 of them paid $5 each. They left.", "They came. They left."),
        ("Note: this part is only for those who came late.", "Note: this part is meant for those who came late."),
        ("Posted on March 5, 2024 at 9:15 pm", "Posted on 17th April 2025 at 10:40 am"),
        ("Last updated: Monday", "Last updated: Friday"),
        ("Rendered 2024-03-05T10:00:00.123Z in a hurry", "Rendered 2025-01-01T11:30:09.001Z in a hurry"),
        ("Tue, 05 Mar 2024 10:00:00 GMT", "Wed, 06 Mar 2024 11:00:01 GMT"),
        ("Stand: 05.03.2024, vor 3 Tagen", "Stand: 06.04.2025, vor 4 Tagen"),
        ("2024年3月5日 浏览量：12", "2025年4月6日 浏览量：13"),
        ("3 hours ago · 1,204 views · 7 comments", "2 days ago · 1.3k views · 9 comments"),
        ("This page has been viewed 12 times.", "This page has been viewed 13 times."),
        ("You are visitor number 1041.", "You are visitor #1042."),
        ("Page generated in 0.031 seconds. © 2024", "Page generated in 0.2 seconds. © 2025"),
        ("| Views | 12 |\n|---|---|", "| Views | 13 |\n| --- | --- |"),
        ("See [more](/more?session=1).", "See [more](/more?session=2)."),
        ("```\ncode\n```\nSo it goes.", "```python\ncode\n```\nAnd so on."),
    ],
)
def test_copies_that_differ_in_prose_or_stamps_are_duplicates(one, other):
    assert pairs(find([framed(one), framed(other)])) == pairs(find([framed(other), framed(one)])) == [(1, 0)]


def test_an_empty_frame_does_not_swallow_the_pages_that_fill_it():
    assert pairs(find([framed(""), *(framed(f"This is part {number}.") for number in range(20))])) == [(1, 0)]


def test_copies_are_found_in_a_crowd_that_shares_a_frame():
    frame, asked = prose(1, 150), []
    pages = [f"{frame} This is part {number}." for number in range(1500)]
    copies = [f"Printed. {page}" for page in pages[::100]]
    assert pairs(find([*pages, *copies], asked=asked)) == [(1500 + at, at * 100) for at in range(15)]
    assert len(asked[0]) < 500


def test_long_texts_are_read_only_if_they_resemble_another():
    asked = []
    assert pairs(find([prose(1, 900), prose(2, 900), prose(1, 880)], asked=asked)) == [(2, 0)]
    assert set().union(*asked) == {0, 2}


@pytest.mark.parametrize("stored_whole", [(), (0, 3), range(6)])
def test_long_texts_compare_the_same_whether_or_not_their_data_were_signed(stored_whole):
    texts = [framed(middle) for middle in ("`a`", "`b`", "```\nb\n```", "Printed. `a`", "Printed.\n```\nb\n```")]
    texts.append(texts[1].replace(prose("below"), prose("below", 390)))
    signatures = [signature(text, {}) + data_part(text, {}) * (at in stored_whole) for at, text in enumerate(texts)]
    found = find_duplicates(texts, signatures, lambda wanted: [(at, texts[at]) for at in wanted])
    assert pairs(found) == [(3, 0), (4, 2), (5, 1)]


def test_progress_is_reported():
    texts, calls = [prose(1), prose(2)], []
    find_duplicates(texts, [signature(text, {}) for text in texts], lambda wanted: [], progress=lambda: calls.append(1))
    assert calls


def test_a_signature_of_another_version_is_refused():
    with pytest.raises(ValueError, match="record 0"):
        find_duplicates(["hash"], [b"short"], lambda wanted: [])
