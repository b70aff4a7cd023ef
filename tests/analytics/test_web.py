"""The admin's pages and the API's routes."""

import pytest

from analytics.models import SavedQuery

pytestmark = pytest.mark.usefixtures("duckdb_in_process")

SCRIPT = "<script>alert(1)</script>"
FORM = {"field": ["words", ""], "sign": [">=", "="], "value": ["2", ""], "group": ["title", ""], "by": ["", ""]}


@pytest.fixture
def shop(publish):
    publish("shop", {"/a": {"title": SCRIPT, "text": f"An {SCRIPT}"}, "/b": {"title": "=1+1"}, "/c": {"text": "Oak"}})


def test_the_form_gives_a_table_a_chart_and_csv_in_which_text_stays_text(shop, admin_as):
    viewer = admin_as("viewer")
    page = viewer.post("/admin/query/", FORM)
    assert page.context["answer"].result.rows == [[SCRIPT, 1], ["=1+1", 1]]
    assert page.context["conditions"] == [("words", ">=", "2"), ("", "=", "")]
    assert 'class="cm-bars"' in page.text
    assert SCRIPT not in page.text + viewer.get("/admin/query/content/?url=shop.test/a").text
    assert b"\r\n'=1+1,1" in viewer.post("/admin/query/", FORM | {"csv": ""}).getvalue()


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ({"mode": "sql", "sql": "DROP VIEW records"}, "Only a single SELECT"),
        ({"search": "oak", "runs": "last"}, "not a run"),
        ({"search": "oak", "limit": "ten"}, "must be a number"),
    ],
)
def test_a_fault_is_shown_beside_what_was_typed(shop, admin_as, form, cause):
    text = admin_as("viewer").post("/admin/query/", form).text
    assert cause in text
    assert form.get("sql", 'value="oak"') in text


def test_an_operator_saves_a_query_and_a_viewer_runs_it(shop, admin_as, api_as):
    viewer, operator = admin_as("viewer"), admin_as("operator")
    assert viewer.post("/admin/query/save/", FORM | {"name": "titles"}).status_code == 403
    assert "cannot be blank" in operator.post("/admin/query/save/", FORM).text
    address = operator.post("/admin/query/save/", FORM | {"name": "titles"}).url
    assert len(viewer.get(address).context["answer"].rows) == 2
    (listed,) = api_as("viewer").all("saved-queries/")
    assert listed["query"] == {"where": ["words >= 2"], "group_by": ["title"], "among": "analytics"}
    operator.post(f"{address}delete/")
    assert not SavedQuery.objects.exists()


def test_the_api_runs_and_saves_queries(shop, api_as):
    viewer, operator = api_as("viewer"), api_as("operator")
    query = {"search": "oak", "measures": ["count"]}
    assert viewer.post("query/", query).json()["rows"] == [[1]]
    assert viewer.post("query/?format=csv", {"sql": "SELECT 7 AS n"}).getvalue() == b"\xef\xbb\xbfn\r\n7\r\n"
    for bad in ({"where": ["colour = red"]}, {"groupby": ["language"]}, {"pipeline": [{"$out": "x"}]}, []):
        assert viewer.post("query/", bad).json()["code"] == "invalid"
    assert viewer.post("query/", {"sql": "DELETE FROM records"}).status_code == 409
    assert viewer.post("saved-queries/", {"name": "oak", "query": query}).status_code == 403
    kept = operator.post("saved-queries/", {"name": "oak", "query": query}).json()["id"]
    assert viewer.get(f"saved-queries/{kept}/result/").json()["rows"] == [[1]]
    assert operator.delete(f"saved-queries/{kept}/").status_code == 204
    assert viewer.get("content/?url=shop.test/c").json()[0]["record"]["text"] == "Oak"


def test_reports_links_and_datasets_of_a_site(crawled, web, admin_as, api_as, command, tmp_path):
    browser, api, slug = admin_as("viewer"), api_as("viewer"), crawled.site.slug
    assert api.get(f"reports/{slug}/?report=status-codes").json()["rows"][0] == ["200", 4, "fetched"]
    assert api.get(f"links/{slug}/?question=to&url={web.origin}/tides").json()["rows"] == [[web.url, 1]]
    assert "1 of 4 records are duplicates" in browser.get("/admin/reports/?report=duplicates").text
    assert f"{web.origin}/gone" in browser.get("/admin/links/?question=broken").text
    assert "There is no site" in browser.get("/admin/links/?site=other.test").text
    command("export", "--to", tmp_path / "out")
    assert api.all("datasets/")[0]["records"] == 3
    assert str(tmp_path.resolve() / "out") in browser.get("/admin/datasets/").text
