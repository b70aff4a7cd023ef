import pytest
from django.core.management import CommandError

from analytics.datasets.recipe import Recipe
from analytics.datasets.selection import Selection
from analytics.models import Epoch
from crawlmgr.system.takedown.operations import take_down
from sites.models import Site
from stages.corpus import exports
from stages.models import Snapshot
from stages.upkeep import deletion
from tests.support.index import Replica
from tests.support.processes import read_jsonl

CHUNKS = Recipe(chunk_size=200)


def manual(*sections, **values):
    return {"text": "\n\n".join(f"# {name}\n\nAll about the {name}, at some length." for name in sections), **values}


def fresh(recipe, **among):
    return list(Selection(exports.published(Site.objects.filter(**among)), recipe))


def told(rows):
    return sorted((row.change, row.url.rpartition("/")[2], getattr(row, "headings", "")) for row in rows)


def test_only_what_an_edit_touches_is_sent(stored, publish):
    pages = {"/a": manual("keel", "mast", "sail"), "/b": manual("oar"), "/c": manual("net")}
    publish("harbour", pages)
    chunks, records = Replica(CHUNKS), Replica(Recipe())
    assert (len(chunks.catch_up(1)), len(records.catch_up(1)), chunks.catch_up()) == (5, 3, [])
    edited = manual("keel", "boom", "sail", fetched_at="2026-04-01T00:00:00Z")
    publish("harbour", {"/a": edited, "/b": manual("oar", title="Oars")})
    assert told(records.catch_up(1)) == [("changed", "a", ""), ("changed", "b", ""), ("removed", "c", "")]
    assert told(chunks.catch_up(1)) == [
        *(("added", "a", "boom"), ("added", "b", "oar")),
        *(("removed", "a", "mast"), ("removed", "c", "net")),
    ]
    assert chunks.equals(fresh(CHUNKS)) and records.equals(fresh(Recipe()))


@pytest.mark.parametrize("steps", range(4))
def test_takedowns_deleted_sites_and_tags_reach_a_reader_wherever_it_stands(stored, publish, steps):
    for slug in ("one", "two", "three"):
        publish(slug, {"/a": manual(f"{slug} keel", f"{slug} mast"), "/b": manual(f"{slug} oar")}, tags=["sea"])
    reader = Replica(CHUNKS, tag="sea")
    for _ in range(steps * 2):
        reader.step(1)
    take_down("https://one.test/a", "test")
    deletion.delete(Site.objects.get(slug="two"))
    publish("two", {"/b": manual("two oar")}, tags=["sea"])
    Site.objects.filter(slug="three").update(tags=["land"])
    sent = reader.catch_up(1)
    assert reader.equals(fresh(CHUNKS, slug__in=["one", "two"])) and len(reader.rows) == 2
    assert "one keel" not in str(sent)


def test_a_cursor_that_cannot_be_served_says_why(stored, publish, api):
    first = publish("harbour", {"/a": manual("keel")})
    cursor = api.get("feed/").json()["cursor"]
    assert api.get(f"feed/?cursor={cursor}").json() == {"results": [], "cursor": cursor, "next": None}
    for wrong, why in {f"{cursor}&chunks=true": "other options", "x": "no cursor"}.items():
        answer = api.get(f"feed/?cursor={wrong}")
        assert answer.status_code == 400 and why in answer.json()["detail"]
    publish("harbour", {"/a": manual("mast")})
    Snapshot.objects.filter(pk=first.pk).delete()
    answer = api.get(f"feed/?cursor={cursor}")
    assert (answer.status_code, answer.json()["code"]) == (410, "cursor_too_old") and "expired" in answer.text
    Epoch.objects.update(token="another")
    assert "restore" in api.get(f"feed/?cursor={cursor}").json()["detail"]


@pytest.mark.one_database
def test_the_commands_give_the_same_changes(stored, publish, command, tmp_path):
    run, out = publish("harbour", {"/a": manual("keel", "mast")}).run_id, tmp_path / "out.jsonl"
    cursor = command("feed", "--chunk-size", 200, "--output", out).out.strip()
    publish("harbour", {"/a": manual("keel", "boom")})
    for arguments in (["feed", "--cursor", cursor], ["export", "--since", run]):
        command(*arguments, "--chunk-size", 200, "--output", out)
        assert [(row["change"], row["headings"]) for row in read_jsonl(out)] == [("removed", "mast"), ("added", "boom")]
    with pytest.raises(CommandError, match="cannot go with --since"):
        command("export", "--since", run, "--dedupe", "--output", out)
