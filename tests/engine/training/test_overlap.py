import pytest

from crawlmgr.engine.training.overlap import Index, Overlap

LONG = "Which of the seven grey herons stood quietly beside those old wooden piles until the evening ferry had left?"
SHORT = "Who wrote the tide tables for the northern harbour?"
ITEMS = [
    "Too short to count here.",
    LONG,
    SHORT,
    " ".join(map(str, range(30))),
    "港口办公室七点开门第一班渡轮在早饭之前出发",
]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        (f"Quiz: {' '.join(LONG.upper().split()[3:16])} ...", (1, 1)),
        (f"Asked,\n{SHORT.replace(' the', ', the')} Nobody.", (2, 1)),
        ("据说港口办公室七点开门，第一班渡轮准时", (4, 2)),
        (LONG.replace("beside", "near"), None),
        (f"{ITEMS[0]} {SHORT[4:]} {ITEMS[3]}", None),
        ("", None),
    ],
)
def test_thirteen_words_in_a_row_or_a_whole_short_item_overlap(text, found):
    overlap = Index(ITEMS, ITEMS.__getitem__).find(text)
    assert (overlap and (overlap.item, overlap.count)) == found


def test_the_length_can_be_chosen_and_the_match_is_quoted():
    assert Index(ITEMS, ITEMS.__getitem__, 4).find("It is too short to count.") == Overlap(0, "too short to count", 1)
