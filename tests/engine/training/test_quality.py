import base64
import random
import string

import pytest

from crawlmgr.engine.training import quality
from crawlmgr.engine.training.markdown import plain_text
from crawlmgr.engine.training.measures import Text
from crawlmgr.engine.training.tokens import count_sentences, tokens

PROSE = """The harbour office opens at seven, and the first ferry leaves before most people have had breakfast.
Pilots check the depth of the channel every morning because winter storms move sand across its mouth.
Visiting boats may tie up along the eastern quay, where water and power can be bought with a card.
Anyone who stays longer than three nights should tell the warden, so that a proper berth is found.
Fuel arrives on Thursdays, although strong westerly winds sometimes keep the tanker out at sea."""
RUN = "seven grey herons stood quietly beside those old wooden piles"

BROKEN_BY = {
    "min_words": "Too short to keep.",
    "max_words": "word " * 100_001,
    "min_word_length": "a b c " * 30,
    "max_word_length": "incomprehensibilities " * 60,
    "max_hashes": PROSE + " #tag" * 20,
    "max_ellipses": PROSE + " well…" * 20,
    "max_bullet_lines": "- " + PROSE.replace("\n", "\n- "),
    "max_ellipsis_lines": PROSE.replace(".\n", "...\n", 2),
    "min_alphabetic_words": PROSE + " 12" * 20,
    "min_stop_words": "Der Hafen öffnet um sieben, the harbour.",
    "max_repeated_paragraphs": PROSE + "\n\nShare" * 3,
    "max_repeated_paragraph_characters": f"{PROSE}\n\n{PROSE}",
    "max_repeated_lines": PROSE + "\nShare" * 4,
    "max_repeated_line_characters": f"{PROSE}\n{PROSE}",
    **{f"max_top_{n}gram": PROSE + " purchase excellent sailing dinghies" * 20 for n in (2, 3, 4)},
    **{f"max_repeated_{n}grams": PROSE + f" {RUN}" * 4 for n in range(5, 11)},
    "max_lorem_ipsum": f"{PROSE}\nLorem ipsum dolor sit amet.",
    "max_curly_brackets": f"{PROSE}\nif (tide) {{ sail() }}",
    "min_sentences": PROSE.rpartition("\n")[0] + "\nThis site uses cookies.",
    "min_punctuated_lines": PROSE.replace(".", ""),
    "max_short_lines": PROSE + "".join(f"\nBerth {n}" for n in range(11)),
    "max_copied_line_characters": PROSE + "\nRead more" * 2,
    "max_newlines": PROSE.replace(" ", "\n"),
    "min_characters": "Coming soon.",
    "max_garbled": PROSE.replace("e", "é").encode().decode("cp1252"),
    "max_link_text": "\n".join(f"[{line}](https://a.test/)" for line in PROSE.splitlines()),
    "min_substance": "\n".join(f"- Cheap {word} deals online" for word in PROSE.replace(".", "").split()),
    "max_odd_words": f"{PROSE} {base64.b64encode(random.Random(0).randbytes(300)).decode()}",
    "max_distinct_words": " ".join(f"{a}a{b}o{c}." for a in "bdfg" for b in "klmnp" for c in "rstv"),
    "max_stuffing": PROSE + " Buy cheap boats now." * 20,
}


@pytest.mark.parametrize("name", quality.RULES)
def test_each_rule_passes_prose_and_drops_what_it_is_for(name):
    rule = quality.RULES[name]
    assert (
        rule.drops(Text(PROSE)),
        rule.drops(Text.of(BROKEN_BY[name]) if rule in quality.DOCS else Text(BROKEN_BY[name])),
    ) == (False, True)
    assert rule.measure(Text("")) == 0


def test_thresholds_change_add_and_remove_rules():
    rules = quality.choose(["c4"], {"min_sentences": "6", "max_curly_brackets": "off", "min_words": "10"})
    assert {rule.name: rule.threshold for rule in rules} == {"min_words": 10, "max_lorem_ipsum": 0, "min_sentences": 6}
    assert quality.first_broken(rules, PROSE).name == "min_sentences"
    assert quality.first_broken(quality.choose(["fineweb"], {}), PROSE) is None


@pytest.mark.parametrize(
    ("sets", "thresholds", "cause"),
    [
        (["goofer"], {}, "choose from gopher"),
        ([], {"min_word": "1"}, "did you mean min_words"),
        *(([], {"min_words": value}, "must be a number") for value in ("", "nan", "-1", "many")),
    ],
)
def test_a_wrong_choice_is_named(sets, thresholds, cause):
    with pytest.raises(ValueError, match=cause):
        quality.choose(sets, thresholds)


def test_punctuation_is_split_off_but_not_out_of_numbers_and_addresses():
    text = "Dr. Lee's well-known boat (1,200.5 kg) isn't at https://a.test/x?y=1..."
    assert "|".join(tokens(text)) == "Dr.|Lee|'s|well|-|known|boat|(|1,200.5|kg|)|is|n't|at|https://a.test/x?y=1|..."
    assert count_sentences('Mr. Lee paid 2.50. "Really?" he asked') == 3


def test_plain_text_has_no_markdown_marks():
    markdown = (
        "Intro\n\n## A **bold** head\n\n> See [the *docs*](https://a.test/) ![logo](l.png) and `a*b*`, 2 \\* 3.\n\n"
        "- item\n\n| x | y \\| z |\n| --- | --- |\n| 1 | 2 |\n\n```sh\n# **kept**\n```"
    )
    assert (
        plain_text(markdown) == "Intro\n\nA bold head\nSee the docs  and a*b*, 2 * 3.\n- item\nx y | z\n1 2\n# **kept**"
    )


MANUAL = """# tide.predict(port, when)

- `port` {string} The port's code.
- `when` {Date} **Default:** `now`.

Returns the height in metres.

```js
const { predict } = require("tide");
for (const port of ports) { console.log(predict(port)); }
for (const port of ports) { console.log(predict(port)); }
```

| Code | Port |
| --- | --- |
| ABD | Aberdeen |
"""
CHINESE = (
    "港口办公室七点开门，第一班渡轮在大多数人吃早饭之前就出发了。引航员每天早上检查航道的深度，因为冬季风暴会移动泥沙。"
)
GERMAN = "Das Hafenbüro öffnet um sieben, und die erste Fähre legt ab, bevor die meisten gefrühstückt haben."
THAI = "สำนักงานท่าเรือเปิดเวลาเจ็ดโมง และเรือข้ามฟากเที่ยวแรกออกก่อนที่คนส่วนใหญ่จะได้ทานอาหารเช้า"


def broken(sets, text, language="en"):
    rules, measured = quality.applicable(quality.choose(sets, {}), language, text), Text.of(text)
    return next((rule.name for rule in rules if rule.drops(measured)), None)


@pytest.mark.parametrize("text", [MANUAL, PROSE, CHINESE, GERMAN, THAI])
def test_docs_keeps_manuals_and_prose_in_any_language(text):
    assert broken(["docs"], text) is None
    assert broken(["fineweb"], MANUAL)


@pytest.mark.parametrize("seed", range(5))
def test_docs_drops_link_farms_keyword_lists_and_garbled_text(seed):
    pick, words = random.Random(seed), PROSE.lower().replace(".", "").replace(",", "").split()
    phrases = [" ".join(pick.sample(words, pick.randint(2, 4))) for _ in range(150)]
    noise = ["".join(pick.choices(string.ascii_lowercase, k=pick.randint(2, 10))) for _ in range(200)]
    planted = [
        "# Links\n\nSee our partners below.\n\n" + "\n".join(f"- {phrase}" for phrase in phrases),
        "\n\n".join(f"[{phrase} now!](https://spam.test/)" for phrase in phrases),
        ", ".join(phrases) + ".",
        " ".join(phrases),
        " | ".join(phrases),
        ". ".join(" ".join(noise[at : at + 10]) for at in range(0, 200, 10)),
        "".join(pick.choices(string.printable[:95], k=1500)),
        CHINESE.encode().decode("latin-1"),
        (GERMAN * 5).encode("latin-1").decode(errors="replace"),
    ]
    assert [text[:40] for text in planted if not broken(["docs"], text)] == []


def test_rules_that_need_no_english_judge_every_language():
    german = " ".join(f"{word}{n}" for n in range(4) for word in GERMAN.split()) + "."
    assert [broken(["fineweb"], german, language) for language in ("de", "en")] == [None, "min_stop_words"]
    assert (broken(["fineweb"], CHINESE, "zh"), broken(["fineweb"], GERMAN, "de")) == (None, "min_words")
    assert broken(["fineweb"], f"{CHINESE}\n" * 3, "zh") == "max_repeated_lines"


def test_fineweb_judges_what_c4_leaves_of_a_text():
    with_menu = PROSE + "".join(f"\nBerth{'s' * n} {word}" for n, word in enumerate(RUN.split() * 2) if n < 12)
    assert (quality.RULES["max_short_lines"].drops(Text(with_menu)), broken(["fineweb"], with_menu)) == (True, None)


@pytest.mark.parametrize("seed", range(20))
def test_repeated_runs_are_measured_as_a_plain_count_would(seed):
    pick = random.Random(seed)
    text = Text(" ".join(pick.choices(["a", "bb", "ccc"][: pick.randint(2, 3)], k=pick.randint(0, 120))))
    for n in (2, 5, 8):
        runs = [tuple(text.tokens[at : at + n]) for at in range(len(text.tokens) - n + 1)]
        seen, repeated, at = set(), 0, 0
        while at < len(runs):
            is_repeat = runs[at] in seen
            seen.add(runs[at])
            repeated, at = repeated + is_repeat * len("".join(runs[at])), at + (n if is_repeat else 1)
        top = max(runs, key=runs.count, default=())
        expected = repeated, len(" ".join(top)) * runs.count(top)
        assert [round(figure(n) * len(text.plain)) for figure in (text.repeated_ngrams, text.top_ngram)] == [*expected]
