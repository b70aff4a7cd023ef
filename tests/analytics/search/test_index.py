import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from analytics.models import SearchTable
from analytics.search import status
from analytics.search.finding import find
from analytics.search.index import reading, writing
from analytics.search.searches import Search
from crawlmgr.system.takedown.operations import take_down
from stages.upkeep import deletion
from tests.support.crawling import crawl
from tests.support.index import found, passages, stored_text
from tests.support.jobs import do, purge
from tests.support.models import embeddings
from tests.support.web import Answer, page

SHIPS = {"/ships": {"text": "Every ship pays a fee."}, "/birds": {"text": "Gulls nest on roofs."}}


@pytest.fixture
def embedded(settings, serve):
    """The texts that the endpoint has been given."""
    web = serve({"/v1/embeddings": embeddings(texts := [])})
    settings.EMBEDDING_MODEL, settings.EMBEDDING_URL, settings.EMBEDDING_KEY = "tiny", f"{web.url}v1", "secret"
    yield texts
    assert all(asked.headers["Authorization"] == "Bearer secret" for asked in web.log)


def index():
    do("search")
    while status.of().model and status.needs_embedding():
        do("embeddings")


@pytest.mark.one_database
def test_segments_merge_and_a_deleted_site_leaves(stored, publish, monkeypatch):
    monkeypatch.setattr(writing, "MERGED", 3)
    for number in range(4):
        site = publish(f"s{number}", {"/a": {"text": f"Lantern {number}."}}).site
        index()
    assert len(found("lantern")) == 4 and reading.read("chunks", lambda table: len(table.get_fragments()), 0) == 2
    deletion.delete(site)
    assert len(found("lantern")) == 3, "even before the index knows"
    index()
    assert len(passages()) == 3


@pytest.mark.one_database
def test_work_that_sql_does_not_name_is_undone_and_lost_files_are_made_again(stored, publish, api):
    publish("harbour", SHIPS)
    index()
    late = reading.lance().dataset(stored / SearchTable.objects.get().folder)
    late.insert(pa.concat_tables([late.to_table()]))  # as a writer does that dies, or has lost its lease
    assert len(passages()) == 2
    publish("pier", {"/a": {"text": "Planks."}})
    index()
    assert len(passages()) == 3
    shutil.rmtree(stored / "search")
    assert api.post("search/rebuild/").status_code == 202
    index()
    assert len(passages()) == 3 and found("gull") == ["harbour/birds"]


def test_a_takedown_is_hidden_at_once_and_then_leaves_every_file(stored, serve, embedded):
    routes = {f"/{n}": page(f"story {n}") for n in range(12)}
    web = serve({"/": page("home", *routes, "/secret")} | routes | {"/secret": page("the quokka")})
    crawl(web)
    index()
    web.routes["/secret"] = page("the wombat")
    crawl(web)
    index()
    indexes = set(stored.glob("search/*/*/_indices/*"))
    assert "quokka" in stored_text(stored) and found("wombat")[0] == f"{web.url}secret"
    take_down(f"{web.url}secret", "test")
    assert f"{web.url}secret" not in found("wombat")
    purge()
    assert "story 3" in (text := stored_text(stored)) and "quokka" not in text and "wombat" not in text
    assert indexes and not indexes & set(stored.glob("search/*/*/_indices/*"))
    assert len(passages()) == len(passages("vectors")) == 13
    take_down(web.host, "test")
    purge()
    assert not [path for path in stored.glob("search/**/*") if path.is_file()]


@pytest.mark.one_database
def test_a_text_is_embedded_once_and_another_model_rebuilds(
    stored, publish, embedded, settings, command, api, tmp_path
):
    publish("harbour", SHIPS)
    publish("copy", {"/birds": SHIPS["/birds"]})
    index()
    publish("harbour", SHIPS | {"/new": {"text": "Tar and rope."}})
    index()
    [row, *_] = api.get("feed/?vectors=true&site=copy").json()["results"]
    command("export", "copy", "--vectors", "--output", tmp_path / "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["vector"].to_pylist() == [pytest.approx(row["vector"])]
    assert sorted(embedded) == ["Every ship pays a fee.", "Gulls nest on roofs.", "Tar and rope."]
    assert found("boat price")[0] == "harbour/ships" and "harbour/ships" not in found("boat gulls -fee")

    settings.EMBEDDING_MODEL = "larger"
    assert find(Search("boat price")).notes == ["Embeddings are behind for 2 of 2 sites."]
    index()
    assert found("boat price")[0] == "harbour/ships" and len(list(stored.glob("search/vectors/*/data/*"))) == 1


@pytest.mark.one_database
def test_search_goes_on_by_words_when_the_endpoint_fails(stored, publish, embedded, settings, serve, command):
    publish("harbour", SHIPS)
    index()
    settings.EMBEDDING_URL = serve({"/embeddings": Answer("bad key secret", 401)}).url
    assert find(Search("gulls")).notes == [
        "Ranked by words alone, as the embedding endpoint answered HTTP 401: bad key ******."
    ]
    publish("pier", {"/a": {"text": "Planks."}})
    printed = command("search", "planks")
    assert (
        "pier.test/a" in printed.out and "Its last job failed: the embedding endpoint answered HTTP 401" in printed.err
    )


@pytest.mark.services
@pytest.mark.one_database
def test_a_local_model_from_the_hub_finds_by_meaning(stored, publish, settings):
    settings.EMBEDDING_MODEL = "Xenova/all-MiniLM-L6-v2"
    publish("harbour", SHIPS)
    index()
    assert (found("seabirds")[0], found("what does mooring cost")[0]) == ("harbour/birds", "harbour/ships")
