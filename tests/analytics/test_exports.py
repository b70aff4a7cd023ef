import gzip
import hashlib
import json
import re
import uuid

import pyarrow.parquet as pq
import pytest
import yaml
from django.core.management import CommandError

from analytics import takedown
from analytics.datasets.recipe import Recipe
from analytics.datasets.selection import Selection
from analytics.models import Dataset
from crawlmgr.engine.training.masking import EMAIL
from crawlmgr.storage import places
from stages.corpus.tombstones import Tombstones
from stages.models import Snapshot, Tombstone
from tests.engine.training.test_quality import PROSE
from tests.support.environment import SERVICES
from tests.support.processes import read_jsonl
from tests.support.web import prose

pytestmark = pytest.mark.one_database

LONG = re.sub("</?p>", "\n", prose("manual", 12))
CC = "https://creativecommons.org/licenses/by/4.0/"


@pytest.fixture(autouse=True)
def corpus(publish, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    harbour = {
        "/guide": {"text": f"# Guide\n\n{PROSE}\n\n## Contact\n\nAsk jo@harbour.test.", "metadata": {"license": CC}},
        "/short": {"text": "Closed today.", "fields": {"mail": "jo@harbour.test"}},
        "/de": {"text": "Heute geschlossen.", "language": "de", "metadata": {"license": "<b>|mine"}},
        "/private": {"text": "Not for training.", "metadata": {"reserved_against": "training"}},
        "/manual": {"text": LONG, "language": "no"},
    }
    publish("harbour", harbour, tags=["sea"], priority=1)
    copies = {"/near": {"text": f"{LONG} And so to bed."}, "/private": {"text": "Not for training."}}
    publish("mirror", copies | {"/de": {"text": "Heute geschlossen.", "language": "de"}})


@pytest.fixture
def export(command, tmp_path):
    def run(*arguments):
        command("export", "--to", "out", "--overwrite", *arguments)
        manifest = json.loads((tmp_path / "out/manifest.json").read_text())
        assert manifest["read"] == manifest["kept"] + sum(manifest["dropped"].values())
        return manifest, [row for shard in manifest["shards"] for row in _rows(tmp_path / "out" / shard["path"])]

    return run


def _rows(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    return map(json.loads, (gzip.decompress if path.suffix == ".gz" else bytes)(path.read_bytes()).splitlines())


def pages(rows):
    return [row["url"].removeprefix("https://").replace(".test", "") for row in rows]


@pytest.mark.parametrize("shard_format", ["parquet", "jsonl", "jsonl.gz"])
def test_shards_match_their_manifest_and_card(export, tmp_path, shard_format):
    manifest, rows = export("--format", shard_format, "--shard-mb", 0.0005)
    assert (len(rows), [shard["rows"] for shard in manifest["shards"]]) == (7, [1, 3, 1, 2])
    for shard in manifest["shards"]:
        content = (tmp_path / "out" / shard["path"]).read_bytes()
        assert (shard["bytes"], shard["sha256"]) == (len(content), hashlib.sha256(content).hexdigest())
    assert json.loads(rows[1]["fields"]) == {"mail": "jo@harbour.test"}
    _, head, body = (tmp_path / "out/README.md").read_text().split("---\n", 2)
    card = yaml.safe_load(head)
    assert (card["language"], card["size_categories"]) == (["en", "de", "no"], ["n<1K"])
    assert len(list((tmp_path / "out").glob(card["configs"][0]["data_files"][0]["path"]))) == 4
    assert {feature["name"] for feature in card["dataset_info"]["features"]} == set(rows[0])
    assert r"| \<b\>\|mine | 1 |" in body


def test_records_are_chosen_by_site_tag_language_licence_and_purpose(export):
    assert pages(export("mirror", "--language", "de,no")[1]) == ["mirror/de"]
    manifest, rows = export("--tag", "sea", "--license", "creativecommons.org/licenses/by/")
    assert (pages(rows), manifest["dropped"]) == (["harbour/guide"], {"license": 3, "reserved": 1})
    for arguments in (["--purpose", "retrieval"], ["--purpose", "any"], ["--chunk"]):
        assert "harbour/private" in pages(export(*arguments)[1])


def test_a_threshold_can_be_changed_without_a_crawl(export):
    manifest, rows = export("harbour", "--quality", "fineweb")
    assert pages(rows) == ["harbour/guide"]
    assert (manifest["dropped"]["min_words"], manifest["unjudged"]) == (2, 2)
    manifest, rows = export("harbour", "--quality", "fineweb", "--threshold", "min_words=2")
    assert ("min_words" in manifest["dropped"], manifest["settings"]["rules"]["min_words"]) == (False, 2)


def test_duplicates_across_sites_go_but_not_for_a_record_that_is_dropped_itself(export):
    manifest, rows = export("--dedupe")
    assert manifest["dropped"] == {"reserved": 1, "exact_duplicate": 1, "near_duplicate": 1}
    assert [page for page in pages(rows) if page.startswith("mirror")] == ["mirror/private"]
    assert "mirror/near" in pages(export("--similarity", 1)[1])


def test_a_long_text_is_a_duplicate_across_sites_whatever_its_fields(export, publish):
    sizes = {f"/{size}": {"text": LONG, "fields": {"size": size}} for size in "sm"}
    publish("shop", sizes | {"/label": {"text": "Heute geschlossen.", "fields": {"price": 3}}})
    assert sorted(pages(export("shop", "--dedupe")[1])) == ["shop/label", "shop/m", "shop/s"]
    assert [page for page in pages(export("harbour", "shop", "--dedupe")[1]) if "shop" in page] == ["shop/label"]


def test_masked_chunks_name_their_record_and_headings(export):
    manifest, rows = export("harbour", "--mask", "--chunk-size", 300, "--language", "en")
    *guide, contact = [row for row in rows if "guide" in row["url"]]
    assert guide and all(row["id"].startswith(f"{row['record_id']}-") and row["headings"] == "Guide" for row in guide)
    assert contact["text"].endswith(f"## Contact\n\nAsk {EMAIL}.")
    assert contact["content_hash"] == hashlib.sha256(contact["text"].encode()).hexdigest()
    assert "jo@" not in str(rows)
    assert (manifest["masked"], manifest["kept"], manifest["rows"]) == ({"email": 2}, 3, len(rows))


def test_the_options_also_apply_to_a_single_file(command, tmp_path):
    assert "Wrote 2 of 8 records" in command("export", "--output", "de.jsonl", "--language", "de").err
    command("export", "--output", "sea.jsonl", "--tag", "sea")
    assert [len(read_jsonl(tmp_path / name)) for name in ("de.jsonl", "sea.jsonl")] == [2, 5]


def test_the_changes_since_a_run_are_those_of_its_site(command, tmp_path, publish):
    earlier = publish("shop", {"/a": {}})
    publish("shop", {"/a": {}, "/b": {}})
    publish("diary", {"/": {}})
    assert "Wrote 1 change " in command("export", "--output", "new.jsonl", "--since", earlier.run_id).err
    assert pages(read_jsonl(tmp_path / "new.jsonl")) == ["shop/b"]


def test_only_an_earlier_export_is_replaced_and_only_on_request(export, command, tmp_path):
    export("--shard-mb", 0.0005)
    with pytest.raises(CommandError, match="--overwrite"):
        command("export", "--to", "out")
    with pytest.raises(CommandError, match=r"no record is left.*language 7"):
        export("--language", "fr")
    assert len(list((tmp_path / "out/data").iterdir())) == 4
    export("--format", "jsonl")
    assert [path.name for path in (tmp_path / "out/data").iterdir()] == ["train-00000.jsonl"]
    assert Dataset.objects.get().records == 7
    (tmp_path / "out/notes.txt").touch()
    with pytest.raises(CommandError, match=r"other files, such as notes\.txt"):
        export()


def test_a_takedown_finds_the_exports_that_hold_a_page_even_after_their_snapshots(command, tmp_path, publish):
    command("export", "--to", "all")
    command("export", "--to", "german", "--language", "de")
    publish("harbour", {"/new": {}})
    Snapshot.objects.filter(published_for=None).delete()

    def holding(target, **values):
        found = takedown.exports_holding(Tombstones([Tombstone(target=target, **values)]))
        return [place.removeprefix(f"{tmp_path.resolve()}/") for place in found]

    assert holding("http://harbour.test/guide?utm_source=x") == ["all"]
    assert holding("https://harbour.test/de") == holding("mirror.test", is_domain=True) == ["all", "german"]
    assert holding("https://harbour.test/private") == holding("ror.test", is_domain=True) == []


def test_a_takedown_during_an_export_is_honoured():
    selection = Selection(list(Snapshot.objects.order_by("id")), Recipe(similarity=1))
    records = iter(selection)
    next(records)
    Tombstone.objects.create(target="mirror.test", is_domain=True)
    assert {record.source for record in records} == {"harbour"}
    assert selection.counts.dropped["taken_down"] == 1


@pytest.mark.services
def test_an_export_goes_to_s3_and_is_noted_without_the_secret(command):
    url = SERVICES["STORAGE_URL"].replace("?", f"/{uuid.uuid4().hex}?")
    command("export", "--to", url, "--shard-mb", 0.0005)
    command("export", "--to", url, "--overwrite")
    names = sorted(file.name for file in places.for_dataset(url).list())
    assert names == ["README.md", "data/train-00000.parquet", "dropped/dropped-00000.parquet", "manifest.json"]
    assert "testsecret" not in Dataset.objects.get().destination


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "either --output"),
        ("--to a --output b.jsonl", "either --output"),
        ("--output a.jsonl --format parquet", "go with --to"),
        ("--output a.warc.gz --mask", "WARC"),
        ("--to a --since 1", "--since"),
        ("--to a --shard-mb nan", "above 0"),
        ("--to a --chunk-size 5", "at least 100"),
        ("--to a --similarity 0.1", "from 0.5 to 1"),
        ("--to a --language english", "not a language code"),
        ("--to a --tag land", "has the tag land"),
        ("--to a --threshold min_words", "must be a number"),
        ("--to ftp://a.test/b", "folder or s3"),
    ],
)
def test_bad_usage_is_named(command, arguments, cause, tmp_path):
    with pytest.raises(CommandError, match=cause):
        command("export", *arguments.split())
    assert not list(tmp_path.iterdir())
