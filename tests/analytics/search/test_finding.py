import json
from datetime import date

import pytest
from django.core.management import CommandError
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from analytics.search.finding import find
from analytics.search.searches import Search
from tests.support.index import found
from tests.support.jobs import do

pytestmark = pytest.mark.one_database

FILLER = "The office is open on weekdays, and answers letters within a month of their arrival. " * 3
NOTICE = "Mooring is at the owner's risk. " * 8
OTHERS = {
    "/de": ("de", "Die Häfen der Insel werden im Winter geschlossen.", "Hafen"),
    "/ru": ("ru", "Корабли стоят у причала всю зиму.", "корабль"),
    "/ar": ("ar", "تصل السفن إلى الميناء في الصباح.", "ميناء"),
    "/hi": ("hi", "जहाज़ सुबह बंदरगाहों में आते हैं।", "बंदरगाह"),
    "/zh": ("zh", "船只每天早上到达港口。", "港口在哪里"),
    "/th": ("th", "เรือมาถึงท่าเรือในตอนเช้า", "ตอนเช้า"),
    "/ko": ("ko", "배가 아침에 항구에 도착합니다.", "항구"),
    "/fr": ("fr", "Les écluses sont fermées.", "ecluse"),
}


@pytest.fixture
def corpus(stored, publish):
    guide = f"# Guide\n\n{FILLER}\n\n## Tide tables\n\nHigh water is printed in <b>bold</b>. {FILLER}"
    harbour = {
        "/guide": {"text": guide, "metadata": {"anchors": "5 tides", "date": "2020-05-01"}},
        "/tides": {"text": f"The water is high twice a day. {FILLER}"},
        "/private": {"text": "The tide of private letters.", "metadata": {"reserved_against": "retrieval,training"}},
        "/shop": {"text": "", "fields": {"product": "Brass sextant"}},
        **{f"/berth{n}": {"text": f"# Berth {n}\n\n{NOTICE}"} for n in range(5)},
    }
    publish("harbour", harbour, tags=["sea"])
    publish("world", {path: {"language": code, "text": text} for path, (code, text, _) in OTHERS.items()})
    do("search")


def test_questions_phrases_exclusions_and_filters(corpus):
    assert found("When are the tides?") == ["harbour/tides", "harbour/guide"]
    assert found('"high water"') == found("high water -twice") == found('water -"is high"') == ["harbour/guide"]
    assert found("-twice") == ["harbour/tides"] and found("sextants") == ["harbour/shop"]
    assert len(found("mooring risk")) == 1, "a repeated passage counts once"
    assert found("weekdays", per_page=5).count("harbour/guide") == 2
    assert "harbour/private" in found("tide", purpose="any") and "harbour/private" in found("tide", purpose="search")
    assert found("tide", until=date(2021, 1, 1)) == ["harbour/guide"]
    assert found("tide", since=date(2021, 1, 1), tag="SEA", language="en") == ["harbour/tides"]
    assert found("tide", sites=("world",)) == found("tide", tag="land") == found("tide", language="de") == []
    loose = find(Search('"water tables" printed'))
    assert loose.hits[0].anchor == "tides" and loose.notes[0].startswith("No passage has the phrase")


def test_every_script_is_found_in_another_form(corpus):
    assert {path: found(word) for path, (_, _, word) in OTHERS.items()} == {path: [f"world{path}"] for path in OTHERS}


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.sampled_from([*"\"“-'\\*:()%\0 港\u0301", "tide", "OR", "a" * 300]) | st.text(max_size=3)).map("".join)
)
def test_no_input_is_a_syntax_error(corpus, typed):
    assert len(find(Search(typed)).hits) <= 10


def test_the_api_the_command_and_the_admin_agree(corpus, api, admin, command, publish):
    answer = api.get("search/?q=tide+tables&site=harbour&limit=1").json()
    [hit] = answer["results"]
    assert (hit["url"], hit["anchor"], hit["headings"]) == (
        "https://harbour.test/guide",
        "tides",
        "Guide > Tide tables",
    )
    assert hit["text"].startswith("## Tide tables") and api.get(answer["next"]).json()["results"][0]["title"] == "Tides"
    assert json.loads(command("search", "tide", "tables", "--limit", 1, "--json").out)["results"] == [hit]
    assert "https://harbour.test/guide#tides" in command("search", "tide tables").out
    page = admin.get("/admin/records/?q=printing+bold").text
    assert "<mark>printed</mark> in &lt;b&gt;<mark>bold</mark>" in page and "https://harbour.test/guide#tides" in page
    assert [api.get(f"search/?q=a&{bad}").status_code for bad in ("site=no", "limit=0", "language=';")] == [
        404,
        400,
        400,
    ]
    with pytest.raises(CommandError, match="from 1 to 100"):
        command("search", "tide", "--limit", 0)

    publish("harbour", {"/new": {"text": "A lighthouse."}})
    behind = "The index is behind for 1 of 2 sites."
    assert api.get("search/?q=lighthouse").json() == {"results": [], "next": None, "notes": [behind]}
    assert behind in admin.get("/admin/records/?q=lighthouse").text
    assert "harbour.test/new" in command("search", "lighthouse").out and found("tide") == []
    assert api.get("search/index/").json().items() >= {"behind": 0, "chunks": 9}.items()


def test_a_record_is_rendered_without_running_or_loading_anything(stored, publish, admin, api):
    text = "# Map\n\n<script>x()</script> ![chart](http://b.test/c.png) [a](javascript:x()) [b](/next)"
    text += "\n\n| c |\n| - |\n| d |"
    publish("harbour", {"/map": {"text": text}})
    path = f"/admin/records/harbour/{api.all('records/')[0]['id']}/"
    shown = admin.get(path).text.partition('cm-prose"')[2].partition("</section>")[0]
    assert "<h1>Map</h1>" in shown and "<td>d</td>" in shown and 'href="https://harbour.test/next"' in shown
    assert not any(danger in shown for danger in ("<script", "<img", 'href="javascript', "c.png"))
    assert "# Map" in admin.get(f"{path}?source").text
