import random
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from crawlmgr.engine import content
from crawlmgr.engine.content import pdf as pdf_type
from crawlmgr.engine.documents import ExtractionSettings, Ocr
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply
from tests.support.pdfs import SCANNED, at, lines, pdf, picture_of, rule, table
from tests.support.programs import needs

PROSE = (
    "The harbour board met in the spring to settle the order of",
    "the works, and found that the channel had silted up more",
    "than its surveyor had expected a year before.",
)
OTHER = (
    "Visitors may tie up at the outer quay for three nights, and",
    "should then ask the office for a berth in the inner basin",
    "where the water is calm in all winds.",
)
FEES = [["Berth", "Summer", "Winter"], ["North quay", "40", "25"], ["Old basin", "", "18"], ["Fuel pier", "55", ""]]
FEES_TEXT = (
    "| Berth | Summer | Winter |\n| --- | --- | --- |\n"
    "| North quay | 40 | 25 |\n| Old basin |  | 18 |\n| Fuel pier | 55 |  |"
)
prose, other = " ".join(PROSE), " ".join(OTHER)


def reply(body):
    return Reply("http://a.example/docs/a.pdf", 200, [("Content-Type", "application/pdf")], body)


def read(body, **settings):
    [document] = content.extract(reply(body), ExtractionSettings(**settings))
    return document


def blocks(*pages, **more):
    return read(pdf(*pages, **more)).text.split("\n\n")


def printed(html, tmp_path):
    (tmp_path / "a.html").write_text(f"<meta charset=utf-8>{html}")
    flags = ["--headless", "--no-sandbox", "--no-pdf-header-footer", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", *flags, f"--user-data-dir={tmp_path}/profile", "--print-to-pdf=a.pdf", "a.html"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    return (tmp_path / "a.pdf").read_bytes()


def test_a_paragraph_goes_on_past_running_heads_and_each_page_has_an_anchor():
    bodies = [lines(*OTHER) + lines(*PROSE[:2], y=700), lines(PROSE[2]) + lines(*OTHER, y=200), lines(*PROSE), ""]
    heads = [at(60, 40, "Yearly report", 8) + at(280, 810, f"Page {n} of 4", 8) for n in range(1, 5)]
    document = read(pdf(*map(str.__add__, heads, bodies)))
    assert document.text.split("\n\n") == [other, prose, other, prose]
    assert document.anchors == {1: "page=1", 5: "page=2", 7: "page=3"}


@pytest.mark.parametrize("by_row", [False, True])
def test_columns_are_read_one_after_the_other_however_they_were_drawn(by_row):
    left, right = (
        [at(x, 150 + 13 * n, text) for n, text in enumerate(side)] for x, side in [(30, PROSE), (320, OTHER)]
    )
    drawn = [line for pair in zip(left, right, strict=True) for line in pair] if by_row else right + left
    wide = "A note that runs across both of the columns is read after the two of them, and not in their middle."
    assert blocks("".join(drawn) + at(30, 230, wide)) == [prose, other, wide]


def test_a_hyphen_at_the_end_of_a_line_stays_only_if_the_file_spells_the_word_with_it():
    page = lines(
        "The long-term plan was to drain the under-", "ground stores, and to find for them a long-", "term use."
    )
    assert blocks(page) == [
        "The long-term plan was to drain the underground stores, and to find for them a long-term use."
    ]


def test_headings_come_from_the_outline_whatever_they_look_like():
    first = at(60, 120, "1 Works") + lines(*PROSE) + at(60, 220, "1.1 Berths") + lines(*OTHER, y=250)
    outline = [("Works", 0, None), ("Berths", 0, "Works")]
    assert blocks(first, outline=outline) == ["# 1 Works", prose, "## 1.1 Berths", other]


def test_headings_title_author_and_date_come_from_the_look_of_a_file_that_names_none():
    front = at(60, 60, "Harbour Works", 22) + at(60, 85, "Ada Pilot and Tom Reed", 13) + at(60, 105, "3 May 2021")
    body = at(60, 135, "1 Plans", 14, "bold") + lines(*PROSE, y=160) + at(60, 220, "1.1 Berths", font="bold")
    document = read(pdf(front + body + lines(*OTHER, y=240), Title="Microsoft Word - draft3.doc", Author="user"))
    headings = [line for line in document.text.split("\n") if line.startswith("#")]
    assert headings == ["# Harbour Works", "## 1 Plans", "### 1.1 Berths"]
    assert (document.title, document.author, document.date) == ("Harbour Works", "Ada Pilot and Tom Reed", "2021-05-03")
    named = read(pdf(lines(*PROSE), Title="Tides", Author="The board", CreationDate="D:20200102030405"))
    assert (named.title, named.author, named.date) == ("Tides", "The board", "2020-01-02")


def test_code_is_fenced_with_its_indentation_and_text_that_looks_like_markdown_stays_text():
    listing = lines("# count them", "for ship in fleet:", y=220, font="code") + at(84, 246, "n +=  1", font="code")
    odd = ["# no heading", "> no quote", "a *b* <i>c</i> [d](e) `f`"]
    text = read(pdf(lines(*PROSE) + listing + at(60, 272, "done()", font="code") + lines(*odd, y=320, step=30))).text
    tokens = MarkdownIt().parse(text)
    assert [one.content for one in tokens if one.type == "fence"] == [
        "# count them\nfor ship in fleet:\n    n +=  1\n\ndone()\n"
    ]
    assert [[part.content for part in one.children] for one in tokens if one.type == "inline"] == [
        [one] for one in [prose, *odd]
    ]
    assert {one.type for one in tokens} == {"fence", "inline", "paragraph_open", "paragraph_close"}


def test_lists_nest_by_their_indentation():
    items = at(60, 220, "1. Moor the boat") + at(80, 233, "• at the bow") + at(80, 246, "• at the stern")
    assert blocks(lines(*PROSE) + items + at(60, 259, "2. Pay the fee"))[1:] == [
        "1. Moor the boat\n   - at the bow\n   - at the stern\n2. Pay the fee"
    ]


def test_a_footnote_follows_its_page_and_keeps_a_label_of_its_own():
    def page(note):
        mark = at(60, 220, "It was paid.") + at(112, 216, "1", 6)
        return lines(*PROSE) + mark + at(60, 697, "1", 5) + at(65, 700, note, 8)

    assert blocks(page("In cash."), page("In kind.")) == [
        *(prose, "It was paid.[^1]", "[^1]: In cash."),
        *(prose, "It was paid.[^1-2]", "[^1-2]: In kind."),
    ]


@pytest.mark.parametrize("borders", [False, True])
def test_a_table_keeps_its_empty_cells(borders):
    page = lines(*PROSE) + table(FEES, [60, 200, 300, 400], 220, borders=borders) + lines(*OTHER, y=340)
    assert blocks(page) == [prose, FEES_TEXT, other]


def test_a_wrapped_cell_and_a_heading_over_two_columns_are_each_one_cell():
    rows = [
        ["Berth", "Summer", "Winter"],
        ["Quay for vessels of", "40", "25"],
        ["more than ten metres"],
        ["Pier", "5", "6"],
    ]
    rules = "".join(rule(60, y, 400, y) for y in (200, 238, 296))
    page = at(230, 215, "Fee for a night, in euros") + table(rows, [60, 200, 300, 400], 220) + rules
    assert blocks(page) == [
        "|  | Fee for a night, in euros |  |\n| --- | --- | --- |\n| Berth | Summer | Winter |\n"
        "| Quay for vessels of more than ten metres | 40 | 25 |\n| Pier | 5 | 6 |"
    ]


def test_a_chart_and_a_framed_paragraph_are_no_tables():
    grid = table([["10", "20", "30"], ["1", "2", "3"], ["4", "5", "6"]], [60, 160, 260, 360], 300, borders=True)
    frame = rule(50, 135, 400, 135) + rule(50, 190, 400, 190) + rule(50, 135, 50, 190) + rule(400, 135, 400, 190)
    assert "|" not in read(pdf(lines(*PROSE) + frame + grid + rule(60, 350, 200, 320) + rule(200, 320, 360, 305))).text


def test_a_page_on_its_side_reads_as_an_upright_one():
    assert blocks(f"q 0 1 -1 0 842 0 cm {lines(*PROSE, y=300) + table(FEES, [60, 200, 300, 400], 400)} Q") == [
        prose,
        FEES_TEXT,
    ]


def test_a_file_whose_layout_loses_words_keeps_its_plain_text_and_says_so():
    form = at(60, 40, "Every page of this form repeats the same long warning about the tide and the wind")
    document = read(pdf(*(form + at(60, 300, f"# Berth {n}") for n in range(3))))
    assert document.text.count("long warning") == 3 and r"\# Berth 2" in document.text
    assert document.note.startswith("plain text, as its layout gave only") and len(document.anchors) == 3


@pytest.mark.parametrize("seed", range(20))
def test_no_word_is_lost_or_doubled_wherever_it_stands(seed):
    draw, page, words = random.Random(seed), "", []
    for y in range(160, 690, draw.choice([12, 16, 25])):
        for x in draw.sample(range(40, 520, 80), draw.randrange(6)):
            words.append("w" + "".join(draw.choices("abcdefgh", k=5)))
            page += at(x, y, words[-1], draw.choice([8, 10, 10, 12]), draw.choice(["plain", "plain", "bold", "code"]))
        page += rule(35, y + 3, 560, y + 3) * (draw.random() < 0.3)
    page += "".join(rule(x, 140, x, 700) for x in draw.sample(range(35, 560, 80), draw.randrange(4)))
    document = read(pdf(page))
    assert not document.note and [word for word in words if document.text.count(word) != words.count(word)] == []


def test_links_are_followed_and_kept_on_request():
    body = pdf(at(60, 150, "See the") + at(98, 150, "annex"), links=[("../annex (1).pdf", (96, 140, 130, 153))])
    assert content.scan(reply(body)).links == ["http://a.example/annex%20(1).pdf"]
    assert read(body).text == "See the annex"
    assert read(body, keep_links=True).text == "See the [annex](http://a.example/annex%20%281%29.pdf)"
    assert content.scan(reply(pdf(at(60, 150, "At http://b.example/x, too.")))).links == ["http://b.example/x"]


def test_a_file_that_cannot_be_read_names_the_cause(monkeypatch):
    monkeypatch.setattr(pdf_type, "MAX_PAGES", 2)
    bodies = {
        Reason.ENCRYPTED: pdf(lines(*PROSE), password="secret"),
        Reason.UNPARSEABLE: pdf(lines(*PROSE))[:200],
        Reason.TOO_LARGE: pdf("", "", ""),
        Reason.NEEDS_OCR: pdf(SCANNED),
    }
    for reason, body in bodies.items():
        with pytest.raises(PageError) as failure:
            read(body)
        assert failure.value.reason is reason


@needs("chromium")
def test_right_to_left_text_is_in_logical_order_and_tags_name_headings(tmp_path):
    arabic = "لا يمكن الاستعارة قبل 12 يوليو (الأحد) من مكتبة Central Library في المدينة."
    hebrew, english = "הספרייה פתוחה 24 שעות, בכל יום.", "He said שלום עולם and left."
    cells = "<table border=1><tr><td>الاسم<td>السعر<tr><td>كتاب كبير<td>12.5<tr><td>قلم<td>3</table>"
    html = f"<body dir=rtl><h1 style='font:inherit'>المكتبة</h1><p>{arabic}<p>{hebrew}{cells}<p dir=ltr>{english}"
    assert read(printed(html, tmp_path)).text.split("\n\n") == [
        *("# المكتبة", arabic, hebrew),
        "| الاسم | السعر |\n| --- | --- |\n| كتاب كبير | 12.5 |\n| قلم | 3 |",
        english,
    ]


@needs("tesseract")
def test_ocr_reads_scanned_pages_up_to_its_limit():
    body = pdf(lines(*OTHER), SCANNED, SCANNED, picture=picture_of(lines(*PROSE)))
    assert (read(body).text, read(body).note) == (other, "2 pages left out, for want of OCR")
    document = read(body, ocr=Ocr(("en",), pages=1))
    assert document.text == f"{other}\n\n{prose}"
    assert document.note == "1 page read by OCR; 1 page left out, for want of OCR: past its limit of 1 page"


@needs("tesseract")
def test_ocr_that_cannot_work_says_why(monkeypatch):
    body = pdf(SCANNED, picture=picture_of(lines(*PROSE)))
    with pytest.raises(PageError, match="no data for xyz"):
        read(body, ocr=Ocr(("xyz",)))
    with pytest.raises(PageError, match=r"more than 0\.01 s"):
        read(body, ocr=Ocr(page_seconds=0.01))
    monkeypatch.setenv("PATH", "")
    assert not shutil.which("tesseract")
    with pytest.raises(PageError, match="Tesseract is not installed"):
        read(body, ocr=Ocr())
