"""Files as people save them."""

import io
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from crawlmgr.errors import Refused
from sites import lists
from sites.lists import limits

pytestmark = pytest.mark.one_database

TABLE = "name,start_url,frequency,analytics\nCafé,example.com,weekly,yes\nDocs,https://example.org/a/,daily,no\n"
SITES = [("Café", ["https://example.com/"], "weekly", True), ("Docs", ["https://example.org/a/"], "daily", False)]
ROWS = [line.split(",") for line in TABLE.splitlines()]


def workbook(*sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def edited(data, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new) if "sheet2" in name else source.read(name))
    return file.getvalue()


FORMS = {
    "semicolons.csv": TABLE.replace(",", ";"),
    "bars.csv": TABLE.replace(",", " | "),
    "tabs.csv": TABLE.replace(",", "\t"),
    "hint.csv": "sep=;\n" + TABLE.replace(",", ";"),
    "windows.csv": TABLE.replace("\n", "\r\n").encode("cp1252"),
    "fenced.csv": f"```csv\n{TABLE}```\n",
    "mac.csv": TABLE.replace("\n", "\r"),
    "bom.csv": TABLE.encode("utf-8-sig"),
    "unicode.txt": TABLE.replace(",", "\t").encode("utf-16"),
    "wide.csv": TABLE.encode("utf-32"),
    "title.csv": "Sites, as of May\n\n" + TABLE.replace("\nDocs", "\n,,,\n# paused for now\nDocs"),
    "joined.csv": TABLE.replace("\nDocs", "\nname,start_url,frequency,analytics\nDocs"),
    "padded.csv": TABLE.replace("Café,", ' "Café" , ').replace("weekly,yes", "Weekly ,TRUE"),
    "spelled.csv": " Website Name,START URL,Frequency to crawl,Analytics Needed (Y/N)\n" + TABLE.split("\n", 1)[1],
    "book.xlsx": workbook([["About"]], [["Sites"], [], *ROWS]),
    "misnamed.csv": workbook(ROWS),
    "misnamed.xlsx": TABLE,
    "wrapped.json": '{"sites": [{"Name": "Café", "URL": "example.com", "frequency": "weekly", "analytics": true},'
    '{"name": "Docs", "start_urls": ["https://example.org/a/"], "frequency": "daily", "tags": null}]}',
    "lines.jsonl": '{"name": "Café", "url": "example.com", "frequency": "weekly", "analytics": 1}\n'
    '{"name": "Docs", "url": "https://example.org/a/", "frequency": "daily"}\n',
}


@pytest.mark.parametrize("filename", FORMS)
def test_each_form_gives_the_same_sites(plan, filename):
    made = plan(FORMS[filename], filename)
    assert made.problems == []
    assert [(c.site.name, c.site.start_urls, c.site.frequency, c.site.analytics) for c in made.added] == SITES


@pytest.mark.parametrize(
    ("filename", "content"),
    [
        ("a.txt", "example.com\n\n# later\nhttps://example.org/a,b  # odd\n"),
        ("a.txt", "To crawl:\n- example.com\n- https://example.org/a,b\n"),
        ("a.txt", "URL\nexample.com\nhttps://example.org/a,b"),
        ("a.csv", 'example.com\n"https://example.org/a,b"\n'),
        ("a.json", '["example.com", "https://example.org/a,b"]'),
        ("a.xlsx", workbook([[None, "example.com"], [None, "https://example.org/a,b"]])),
    ],
    ids=range(6),
)
def test_a_list_of_urls_needs_no_header(plan, filename, content):
    made = plan(content, filename)
    assert made.problems == []
    assert [change.site.start_urls for change in made.added] == [["https://example.com/"], ["https://example.org/a,b"]]


@pytest.mark.parametrize(
    ("column", "cell", "value"),
    [
        ("max_pages", "5,000", 5000),
        ("max_pages", "5.000", 5000),
        ("max_pages", "1\u202f200\u202f000", 1_200_000),
        ("max_pages", "300.0", 300),
        ("max_pages", "", 100_000),
        ("max_depth", "None", None),
        ("priority", "−5", -5),
        ("delay", "0,5", 0.5),
        ("similarity", "90%", 0.9),
        ("scope", "The whole host", "host"),
        ("tags", "News; ports, news", ["news", "ports"]),
        ("further_hosts", "a.example, *.b.example", ["a.example", "*.b.example"]),
        ("exclude", "a{1,2};b\nc", ["a{1,2};b", "c"]),
        ("added_at", "25/03/2024", datetime(2024, 3, 25, tzinfo=UTC)),
        ("added_at", "2 Jan 2024 14:30", datetime(2024, 1, 2, 14, 30, tzinfo=UTC)),
    ],
)
def test_values_are_read_as_people_write_them(plan, column, cell, value):
    [change] = plan(f'url,{column}\nexample.com,"{cell}"').added
    assert getattr(change.site, column) == value


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("delay", "1,500", "could be 1500 or 1.500"),
        ("delay", "nan", "not a number"),
        ("delay", "1e999", "not a number"),
        ("max_pages", "2.5", "not a whole number"),
        ("max_pages", "0", "greater than or equal to 1"),
        ("added_at", "01/02/2024", "more than one date"),
        ("added_at", "March", "more than one date"),
        ("added_at", "soon", "not a date"),
        ("Frequency", "fortnightly", "not one of manual, hourly"),
        ("analytics", "maybe", "neither yes nor no"),
        ("exclude", "(", "("),
        ("cron", "daily", "five fields"),
        ("slug", "a b", "slug"),
    ],
)
def test_a_doubtful_value_is_a_problem_of_its_row_and_column(plan, column, cell, message):
    [problem] = plan(f'Sites\n\nurl,{column}\nexample.com,"{cell}"').problems
    assert (problem.row, problem.column) == (4, column)
    assert message in problem.message


def test_several_start_urls_may_share_a_cell(plan):
    [change] = plan('url\n"a.example, https://b.example/;https://c.example/ https://d.example/"').added
    assert change.site.start_urls == [f"https://{letter}.example/" for letter in "abcd"]


def test_what_is_passed_over_is_reported(plan):
    made = plan(workbook([["Sites"], ["Website", "URL", None, "Owner"], ["A", "a.example", "x"]], [["b.example"]]))
    assert made.ignored_columns == ["Website", "column 3", "Owner"]
    assert [note.split()[:3] for note in made.notes] == [["row", "1", "is"], ["the", "sheet", "'S1'"]]


def test_an_unquoted_separator_is_a_problem(plan):
    [problem] = plan("url,tags\nexample.com,a,b").problems
    assert "more cells than the header" in problem.message


def test_a_formula_counts_by_its_stored_result(plan):
    data = workbook([["url", "priority"], ["a.example", "=1+1"], ["b.example", "=2+2"], ["c.example", "#N/A"]])
    made = plan(edited(data, b"<f>1+1</f>", b"<f>1+1</f><v>2</v>"), "a.xlsx")
    assert [change.site.priority for change in made.added] == [2]
    assert [problem.message[:20] for problem in made.problems] == ["its formula has no s", "the cell shows the e"]


REFUSED = {
    "it is empty": b" \n",
    "no header row": b"who,what\na,b\n",
    "'url' is there twice": b"URL,url\na.example,b.example",
    "quote on line 2": b'url,name\na.example,"A\nb.example,B\n',
    "line 3 is not in the same encoding": "url,name\na.example,ééééééé\nb.example,".encode() + b"\xe9x",
    "it is not text": bytes(range(256)),
    "it is HTML": b"<html><table>",
    "old or password-protected": b"\xd0\xcf\x11\xe0\xa1\xb1",
    "not a sound .xlsx": workbook(ROWS)[:900],
    "not valid JSON at line 2": b'[{"url":\n}]',
    "nested too deeply": b'[{"a":' + b"[" * 100_000,
    "key 'url' twice": b'{"url": "a.example", "url": "b.example"}',
    "must be a list of sites": b'{"a": 1}',
    "more than 50,000 rows": b"url\n" + b"a.example\n" * 50_001,
    "more than 200 columns": b"url,name\n" + b"a," * 300,
    "XML entities": edited(workbook(ROWS), b"<worksheet", b'<!DOCTYPE a [<!ENTITY a "a">]><worksheet'),
}


@pytest.mark.parametrize(
    ("codec", "name"),
    [("cp1252", "Città"), ("cp1251", "Старый мост"), ("cp932", "古い橋の話"), ("gbk", "北京大学新闻网")],
)
def test_a_short_list_is_read_in_the_code_page_that_excel_saved_it_in(plan, codec, name):
    assert [change.site.name for change in plan(f"name,url\r\n{name},a.example\r\n".encode(codec)).added] == [name]


@pytest.mark.parametrize("message", REFUSED)
def test_an_unreadable_file_is_refused_with_the_cause(message):
    with pytest.raises(Refused, match=f"cannot read sites.csv: .*{message}"):
        lists.read_list(REFUSED[message], "sites.csv")


def test_a_small_workbook_cannot_expand_without_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 1_000_000)
    monkeypatch.setattr("sites.lists.formats.xlsx.MAX_CELLS", 10_000)
    with pytest.raises(Refused, match="unpacks to more than"):
        lists.read_list(edited(workbook(ROWS), b"<sheetData>", b"<sheetData>" + b" " * 2_000_000), "a.xlsx")
    with pytest.raises(Refused, match="too many cells"):
        lists.read_list(edited(workbook(ROWS), b'<row r="3"', b'<row r="2000000000"'), "a.xlsx")


def test_a_large_file_is_refused():
    with pytest.raises(Refused, match="larger than 50 MB"):
        lists.read_list(bytes(lists.MAX_BYTES + 1), "a.csv")


PIECES = st.sampled_from([*',;\t"\n\r []{}:#\0', "url", "slug", "delay", "added", "cron", "a.example", "1", "\\ud800"])


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(PIECES, max_size=25).map("".join),
    st.sampled_from(["", "url,slug,added\n"]),
    st.sampled_from(lists.EXTENSIONS),
)
def test_any_text_is_refused_or_has_every_row_accounted_for(db, text, header, extension):
    try:
        site_list = lists.read_list((header + text).encode(), f"a{extension}")
    except Refused:
        return
    made = lists.plan_import(site_list, as_admin=False)
    assert len(made.added) + made.bad_rows + sum("repeats" in note for note in made.notes) == len(site_list.rows)
