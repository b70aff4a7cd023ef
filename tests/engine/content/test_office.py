import io
import zipfile
from datetime import datetime

import openpyxl
import pytest

from crawlmgr.engine import content
from crawlmgr.engine.content.office import sheets
from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply
from tests.support.documents import odt, pptx, word_document, zipped

FEES = "| Service | Fee |\n| --- | --- |\n| Crane; “big”, or small | 8 |\n| Café \\| bar |  |"


def reply(body, name="download", declared="application/octet-stream"):
    return Reply(f"http://a.example/docs/{name}", 200, [("Content-Type", declared)], body)


def read(body, *how, **settings):
    [document] = content.extract(reply(body, *how), ExtractionSettings(**settings))
    return document


def saved(book):
    book.save(file := io.BytesIO())
    return file.getvalue()


def shape(text, role="", y=None, paragraph=""):
    place = f'<spPr><xfrm><off x="0" y="{y}"/></xfrm></spPr>' if y else ""
    placeholder = f'<nvSpPr><nvPr><ph type="{role}"/></nvPr></nvSpPr>' if role else ""
    return f"<sp>{placeholder}{place}<txBody><p><r><t>{text}</t></r></p>{paragraph}</txBody></sp>"


def test_slides_come_in_their_order_with_lists_tables_and_notes():
    inner = '<p><pPr lvl="1"/><r><rPr><hlinkClick r:id="link"/></rPr><t>March</t></r></p>'
    first = shape("Lower", y=900_000) + shape("Spring", "body", 300_000, inner) + shape("Plan", "title")
    cells = "".join(f"<tc><txBody><p><r><t>{text}</t></r></p></txBody></tc>" for text in ("A", "B"))
    second = f"<graphicFrame><tbl><tr>{cells}</tr><tr>{cells}</tr></tbl></graphicFrame>{shape('7', 'sldNum')}"
    body = pptx(first, second, notes=shape("It is # cheap.", "body"), link="../plan.pdf")
    document = read(body)
    assert document.title == "Plan" and document.text.split("\n\n") == [
        *("# Plan", "- Spring\n  - March", "Lower", "Notes:", "> It is # cheap."),
        *("## Slide 2", "| A | B |\n| --- | --- |\n| A | B |"),
    ]
    assert content.scan(reply(body)).links == ["http://a.example/plan.pdf"]


def test_a_workbook_gives_its_visible_sheets_as_they_show():
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.title, book.properties.title = "Fees <b>", "Harbour fees"
    for row in [
        ["Valid all year"],
        [],
        [None, "Day", "Share", "Fee", "Code"],
        [None, datetime(2024, 3, 1), 0.125, 0.1 + 0.2, 7],
    ]:
        sheet.append(row)
    for cell, number_format in {"C4": "0.0%", "D4": '#,##0.00 "€"', "E4": "000"}.items():
        sheet[cell].number_format = number_format
    sheet["A1"].hyperlink = "http://b.example/fees"
    hidden = book.create_sheet()
    hidden["A1"], hidden.sheet_state = "working", "hidden"
    document = read(saved(book))
    assert document.title == "Harbour fees" and document.text.split("\n\n") == [
        *(r"## Fees \<b>", "Valid all year"),
        "| Day | Share | Fee | Code |\n| --- | --- | --- | --- |\n| 2024-03-01 | 12.5% | €0.3 | 007 |",
    ]
    assert content.scan(reply(saved(book))).links == ["http://b.example/fees"]


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_separated_values_read_alike_however_they_were_saved(separator, encoding):
    text = 'Service,Fee\r\n"Crane; “big”@\nor small",8\r\n\r\nCafé | bar,\r\n'.replace(",", separator).replace("@", ",")
    for declared in ("text/csv", "application/vnd.ms-excel", "text/plain"):
        assert read(text.encode(encoding), "fees.csv", declared).text == FEES


def test_rows_past_the_limit_are_left_out_with_a_note(monkeypatch):
    monkeypatch.setattr(sheets, "MAX_ROWS", 2)
    book = openpyxl.Workbook()
    for row in ("ab", "cd", "ef"):
        book.active.append(list(row))
    table, book = read(b"a,b\nc,d\ne,f\n", "a.csv"), read(saved(book))
    assert table.text.endswith("| c | d |") and table.note == "only the first 2 rows"
    assert book.text.endswith("| c | d |") and book.note == "only the first 2 rows of “Sheet”"
    assert read(b"a,b\nc,d\n", "a.csv").note == ""


def test_opendocument_text_keeps_its_structure():
    note = "<t:note><t:note-citation>1</t:note-citation><t:note-body><t:p>In cash.</t:p></t:note-body></t:note>"
    cells = '<t:table-cell t:number-columns-repeated="2"/><t:table-cell><t:p>x</t:p></t:table-cell>'
    head = "".join(f"<t:table-cell><t:p>{name}</t:p></t:table-cell>" for name in "ABC")
    body = odt(
        '<t:h t:outline-level="2">Fees</t:h>'
        f'<t:p>Pay <t:a t:href="../rates.pdf">here</t:a>.{note}<t:annotation><t:p>Check</t:p></t:annotation></t:p>'
        "<t:list><t:list-item><t:p>One</t:p></t:list-item></t:list>"
        f"<t:table><t:table-row>{head}</t:table-row><t:table-row>{cells}</t:table-row></t:table>"
        '<t:p t:style-name="Preformatted_20_Text">if x:</t:p>'
        '<t:p t:style-name="Preformatted_20_Text"><t:s t:c="2"/>y</t:p>'
    )
    assert read(body).text.split("\n\n") == [
        *("## Fees", "Pay here.[^1]", "- One", "| A | B | C |\n| --- | --- | --- |\n|  |  | x |"),
        *("```\nif x:\n  y\n```", "[^1]: In cash."),
    ]
    assert content.scan(reply(body)).links == ["http://a.example/docs/rates.pdf"]


def test_equations_in_word_become_tex():
    def part(name, *inside):
        runs = (one if one[0] == "<" else f"<m:r><m:t>{one}</m:t></m:r>" for one in inside)
        return f"<m:{name}>{''.join(runs)}</m:{name}>"

    root = part("rad", "<m:deg/>", part("e", part("sSup", part("e", "b"), part("sup", "2")), "&lt;5%"))
    total = part(
        "nary", '<m:naryPr><m:chr m:val="∑"/></m:naryPr>', part("sub", "i"), part("e", part("d", part("e", "x")))
    )
    inline, display = (
        part("oMath", part("f", part("num", root), part("den", "a"))),
        part("oMathPara", part("oMath", total)),
    )
    body = word_document(f'<w:p><w:r><w:t xml:space="preserve">So </w:t></w:r>{inline}</w:p><w:p>{display}</w:p>')
    assert read(body).text == "So $\\frac{\\sqrt{b^{2}<5\\%}}{a}$\n\n$$\\sum_{i} (x)$$"


def bomb(part):
    """It only claims its size, which is all that is looked at."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(part, "<a/>")
        archive.getinfo(part).file_size = 2**30
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "part"),
    {
        "a.docx": "word/document.xml",
        "a.pptx": "ppt/presentation.xml",
        "a.xlsx": "xl/workbook.xml",
        "a.odt": "content.xml",
    }.items(),
)
def test_a_locked_damaged_or_bombed_file_names_the_cause(name, part):
    office_lock = b"\xd0\xcf\x11\xe0" + bytes(600) + "EncryptedPackage".encode("utf-16-le")
    locked = zipped({"META-INF/manifest.xml": "<encryption-data/>"}) if name == "a.odt" else office_lock
    cases = [(locked, Reason.ENCRYPTED), (bomb(part), Reason.TOO_LARGE), (zipped({part: "<a>"}), Reason.UNPARSEABLE)]
    for body, reason in [*cases, (zipped({part: "<a/>"})[:-30], Reason.UNPARSEABLE)]:
        with pytest.raises(PageError) as failure:
            read(body, name, content.type_by_name(name))
        assert failure.value.reason is reason
