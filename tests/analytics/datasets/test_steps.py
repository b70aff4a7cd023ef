"""What each step of a recipe drops, and what the dataset says of it."""

import gzip
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from django.core.management import CommandError

from analytics.datasets import evaluation
from analytics.datasets.build import comparing, joining, linking, pieces
from crawlmgr.engine.dedupe.finder import find_duplicates
from crawlmgr.engine.dedupe.signatures import content_hash, signature
from crawlmgr.engine.outcomes import Reason
from crawlmgr.errors import Refused
from stages.models import Tally
from tests.analytics.datasets.conftest import WORDS, short, story
from tests.support.models import word_tokenizer

pytestmark = [pytest.mark.one_database, pytest.mark.usefixtures("stored")]

QUESTION = "Which of the seven grey herons stood beside those old wooden piles at the café until the ferry had left?"


def why(built):
    return {short(row["url"]): (row["rule"], short(row["duplicate_url"])) for row in built.dropped}


def test_priority_chooses_the_survivor_and_then_the_rules_within_a_site(publish, build):
    publish("alpha", {"/one": {"text": story(1)}, "/v1.0/two": {"text": story(2)}, "/three?page": {"text": story(3)}})
    publish("beta", {"/v2.0/two": {"text": f"{story(2)} And so on."}, "/a/longer/three": {"text": story(3)}})
    publish("omega", {"/one?x": {"text": story(1)}}, priority=5)
    built = build("--dedupe")
    assert why(built) == {
        "alpha/one": ("exact_duplicate", "omega/one?x"),
        "alpha/v1.0/two": ("near_duplicate", "beta/v2.0/two"),
        "alpha/three?page": ("exact_duplicate", "beta/a/longer/three"),
    }
    assert {row["duplicate_of"] for row in built.dropped} == {row["id"] for row in built.rows()}
    assert sorted(round(row["value"], 2) for row in built.dropped) == [0.97, 1, 1]


@pytest.mark.parametrize(("seed", "keys_in_unit"), [(0, 10**6), (1, 1500), (2, 120)])
def test_duplicates_are_those_that_one_search_in_memory_finds(publish, build, monkeypatch, seed, keys_in_unit):
    monkeypatch.setattr(linking, "KEYS_IN_UNIT", keys_in_unit)
    monkeypatch.setattr(linking, "MIN_BUNDLE", 30)
    monkeypatch.setattr(comparing, "RECORDS_AT_ONCE", 10)
    monkeypatch.setattr(joining, "GROUP_ROWS", 7)
    pick, texts = random.Random(seed), {}
    for site in "abc":
        for number in range(60):
            words = story(original := pick.randrange(40), 900 if original % 3 else 200).split()
            for _ in range(pick.choice([0, 1, 3, 8, 20])):
                words[pick.randrange(len(words))] = pick.choice(WORDS)
            texts[f"{site}/{number:02}"] = " ".join(words) + pick.choice(["", "", "\n\n| a | 1 |"])
        publish(site, {name[1:]: {"text": text} for name, text in texts.items() if name[0] == site})
    names, values = list(texts), list(texts.values())
    hashes, signatures = ([function(text, {}) for text in values] for function in (content_hash, signature))
    found = find_duplicates(hashes, signatures, lambda wanted: ((at, values[at]) for at in wanted))
    expected = {
        names[one.index]: (f"{'exact' if one.exact else 'near'}_duplicate", names[one.survivor]) for one in found
    }
    assert len(expected) > 30 and why(build("--dedupe")) == expected


def test_a_group_past_the_limit_is_compared_in_runs(publish, build, monkeypatch):
    monkeypatch.setattr(linking, "MAX_GROUP", 3)
    monkeypatch.setattr(comparing, "RECORDS_AT_ONCE", 1)
    publish(
        "a",
        {"/other": {"text": story(2)}, "/copy": {"text": story(2)}} | {f"/{n}": {"text": story(1)} for n in range(7)},
    )
    assert build("--dedupe").pages() == ["a/0", "a/3", "a/6", "a/copy"]


def test_repeated_chunks_go_and_a_record_with_no_other_goes_too(publish, build):
    sections = [f"# Part {name}\n\n{story(name, 40)}" for name in "ABCDE"]
    publish("alpha", {"/ab": {"text": "\n\n".join(sections[:2])}, "/b": {"text": sections[1]}})
    publish("omega", {"/bcde": {"text": "\n\n".join(sections[1:])}}, priority=1)
    built = build("--chunk-size", 400, "--dedupe")
    assert [(short(row["url"]), row["headings"][-1]) for row in built.rows()] == [("alpha/ab", "A")] + [
        ("omega/bcde", n) for n in "BCDE"
    ]
    assert (built.manifest["dropped"], built.manifest["dropped_chunks"]) == (
        {"repeated_chunk": 1},
        {"repeated_chunk": 1},
    )
    assert {row["duplicate_of"] for row in built.dropped} == {built.rows()[1]["id"]}
    marked = build("--chunk-size", 400, "--dedupe", "--keep-all").rows()
    assert [row["dropped_by"] for row in marked[:4]] == ["", "repeated_chunk", "repeated_chunk", ""]


@pytest.mark.parametrize("flags", [[], ["--format", "jsonl.gz"], ["--chunk"], ["--mask"]])
def test_what_an_earlier_dataset_holds_is_dropped(publish, build, flags):
    pages = {"/same": {"text": f"{story(1)} Ask jo@harbour.test."}, "/changed": {"text": story(2)}}
    publish("a", pages)
    build(*flags, to="first")
    publish("a", pages | {"/changed": {"text": story(3)}, "/new": {"text": story(4)}})
    built = build("--not-in", "first", *(flags if len(flags) == 1 else ()))
    assert (built.pages(), why(built)) == (["a/changed", "a/new"], {"a/same": ("in_earlier_dataset", "a/same")})
    for earlier, cause in (("out", "would replace"), ("nowhere", "not a whole dataset")):
        with pytest.raises(CommandError, match=cause):
            build("--not-in", earlier)


def _parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), content := io.BytesIO())
    return content.getvalue()


ROWS = [{"question": "Short?", "choices": ["a"]}, {"question": "Pick one.", "choices": ["no", QUESTION]}]
SETS = {
    "set.jsonl": "\r\n".join(map(json.dumps, ROWS)).encode("utf-8-sig"),
    "set.jsonl.gz": gzip.compress("\n".join(map(json.dumps, ROWS)).encode(), mtime=0),
    "set.json": json.dumps(ROWS, indent=2, ensure_ascii=False).encode("utf-16"),
    "set.parquet": _parquet(ROWS),
    "set.csv": f'id;question\r\n1;"{QUESTION}"\r\n'.encode("cp1252"),
    "set.txt": f"A title\n{QUESTION}".encode(),
}


@pytest.mark.parametrize("name", SETS)
def test_a_record_that_overlaps_an_evaluation_set_is_dropped_and_the_match_named(publish, build, tmp_path, name):
    (tmp_path / name).write_bytes(SETS[name])
    quoted = QUESTION.replace("wooden", "[wooden](https://a.test/wood)").replace("grey", "**grey**")
    publish("a", {"/quiz": {"text": f"{story(1)}\n\n> {quoted}"}, "/near": {"text": QUESTION.replace("old", "new")}})
    built = build("--decontaminate", name)
    [row] = built.dropped
    assert (built.pages(), row["rule"], row["value"]) == (["a/near"], "contaminated", 8)
    assert row["match"] == f"{name}, row 2: {' '.join(QUESTION.lower().split()[:13])}"


def test_an_evaluation_set_is_kept_once_and_never_overwritten(state):
    names = [
        evaluation.add("dir/a.txt", io.BytesIO(text.encode()), "test").name for text in (QUESTION, story(1), QUESTION)
    ]
    assert names == ["a.txt", "a.txt (2)", "a.txt"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.jsonl", b'{"q": "one"}\n{"q": ', "line 2"),
        ("a.txt", b"too few words\n", "no text of 8 words"),
        ("a.xlsx", b"PK\x03\x04\0\0", "none of these"),
        ("a.parquet", b"PAR1 broken", "cannot read a.parquet"),
        ("a.txt.gz", gzip.compress(b"word " * 1000, mtime=0), "larger than"),
    ],
)
def test_a_file_that_is_no_evaluation_set_is_refused(state, monkeypatch, name, content, cause):
    monkeypatch.setattr(evaluation, "MAX_BYTES", 4000)
    with pytest.raises(Refused, match=cause):
        evaluation.add(name, io.BytesIO(content), "test")


def test_splits_are_stable_and_keep_near_duplicates_on_one_side(publish, build):
    pages = {f"/{n}": {"text": story(n)} for n in range(100)}
    publish("a", pages)
    flags = "--split", "validation=0.2,test=10%", "--shard-mb", 0.01
    before = {split: build(*flags).pages(split) for split in ("validation", "test")}
    assert 10 < len(before["validation"]) < 30 and 3 < len(before["test"]) < 20
    publish("b", {f"/copy/{n}": {"text": f"{story(n)} The end."} for n in range(100)})
    built = build(*flags)
    for split, own in before.items():
        assert built.pages(split) == own + [name.replace("a/", "b/copy/") for name in own]
    card = yaml.safe_load((built.folder / "README.md").read_text().split("---\n")[1])
    paths = {one["split"]: sorted(built.folder.glob(one["path"])) for one in card["configs"][0]["data_files"]}
    assert {split: sum(pq.read_metadata(path).num_rows for path in own) for split, own in paths.items()} == {
        split: counts["rows"] for split, counts in built.manifest["splits"].items()
    }


def test_a_split_that_got_nothing_is_not_in_the_card_and_is_named(publish, command, tmp_path):
    publish("a", {"/": {}})
    assert (
        "No record fell into the split test" in command("export", "--to", tmp_path / "out", "--split", "test=1e-9").err
    )
    assert "test-*" not in (tmp_path / "out/README.md").read_text()


def test_keeping_everything_marks_and_scores_but_honours_opt_outs(publish, build):
    reserved = {"text": story(2), "metadata": {"reserved_against": "training", "opt_outs": "noai"}}
    publish("a", {"/good": {"text": story(1)}, "/good-copy": {"text": story(1)}, "/short": {}, "/no": reserved})
    publish("b", {"/zh": {"text": "港口办公室七点开门。", "language": "zh"}})
    built = build("--keep-all", "--dedupe", "--threshold", "min_words=50")
    found = {
        short(row["url"]): (row["dropped_by"], row["score_words"], bool(row["duplicate_of"])) for row in built.rows()
    }
    assert found == {
        "a/good": ("", 120, False),
        "a/good-copy": ("exact_duplicate", 120, True),
        "a/short": ("min_words", 2, False),
        "b/zh": ("", None, False),
    }
    assert (built.manifest["dropped"], built.manifest["opt_outs"]["when_built"]) == ({"reserved": 1}, {"noai": 1})


def test_tokens_are_counted_for_each_record_and_in_the_card(publish, build, tmp_path):
    publish("a", {"/one": {"text": story(1)}, "/two": {"text": "Three short words"}})
    built = build("--tokenizer", word_tokenizer(tmp_path).name)
    assert ([row["tokens"] for row in built.rows()], built.manifest["tokens"]) == ([120, 3], 123)
    assert " and 123 tokens of " in (built.folder / "README.md").read_text()


def test_the_card_has_what_the_eu_summary_asks_for(publish, build):
    for number in range(11):
        about = {"fetched_at": f"2026-0{1 + number % 2}-01T00:00:00Z", "metadata": {"content_type": "text/html"}}
        snapshot = publish(f"s{number}", {"/": {"text": story(number, 10 + 20 * number), **about}})
    Tally.objects.create(stage_run=snapshot.run.current_stage_runs()["fetch"], reason=Reason.ROBOTS_FORBIDS, count=7)
    built = build()
    about, card = built.manifest["collection"], (built.folder / "README.md").read_text()
    assert (list(about["top_domains"]), about["months"]) == (["s10.test", "s9.test"], {"2026-01": 6, "2026-02": 5})
    for line in ("Crawler: crawlmgr/", "Purposes: training.", "| text/html | 11 |", "robots.txt forbids it | 7 |"):
        assert line in card


@pytest.mark.parametrize(
    "flags", [["--output", "a.jsonl"], ["--output", "a.jsonl.gz", "--mask"], ["--to", "a", "--format", "jsonl"]]
)
def test_a_record_too_long_for_the_json_loader_is_warned_of(publish, build, command, flags):
    publish("a", {"/": {"text": "é" * 100}})
    assert "pyarrow<27" not in command("export", *flags).err
    publish("a", {"/": {"text": "é " * 340_000}})
    assert "pyarrow<27" in command("export", *flags, *["--overwrite"] * (flags[0] == "--to")).err


def test_a_single_file_takes_the_same_steps(publish, build, command, stored, tmp_path):
    publish("a", {"/one": {"text": story(1)}, "/short": {}})
    publish("b", {"/copy": {"text": story(1)}, "/two": {"text": story(2), "fields": {"n": 1}}})
    assert "Wrote 2 of 4 records" in command("export", "-o", "a.jsonl", "--dedupe", "--quality", "docs").err
    rows = [json.loads(line) for line in (tmp_path / "a.jsonl").read_text().splitlines()]
    assert [(short(row["url"]), row["fields"]) for row in rows] == [("a/one", {}), ("b/two", {"n": 1})]
    assert not list((stored / pieces.KEPT).rglob("*.parquet"))
