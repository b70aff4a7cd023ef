import gzip
import io
import json

import pytest

from crawlmgr import extract
from crawlmgr.engine import content, warc
from crawlmgr.engine.content.office import docx as docx_type
from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy import opt_outs
from crawlmgr.engine.replies import Reply
from stages import files
from tests.support.crawling import crawl
from tests.support.documents import MP4, PNG, docx
from tests.support.processes import read_jsonl
from tests.support.web import Answer, page, pdf, text, xml

pytestmark = pytest.mark.one_database

UNTYPED = "application/octet-stream"
MARKDOWN = (
    "---\ntitle: 'Knots'\n---\n\n<p>See [the log](log.txt).</p> [![A bowline](bowline.png)](/data.json)\n\n"
    "```\n[only an example](/example)\n```"
)
DOCUMENTS = {
    "/manual.pdf": Answer(pdf("Words in a PDF"), type="application/pdf"),
    "/report.docx": Answer(docx("Soundings", "The channel is deep."), type=content.DOCX),
    "/knots.md": Answer(MARKDOWN, type=UNTYPED),
    "/log.txt": Answer("Café open, [not](/a-link)".encode("cp1252"), type="text/plain; charset=windows-1252"),
    "/data.json": Answer(json.dumps({"name": "Leith", "berths": [1, 2], "next": "?page=2"}), type="application/json"),
    "/data.json?page=2": Answer('{"name": "Dover"}', type="application/vnd.api+json"),
    "/ships.jsonl": Answer('{"ship": "Gull"}\n{"ship": "Tern"}\n', type=UNTYPED),
    "/book.xml": xml('<book xmlns="urn:b"><title>Tides</title><para>They <em>turn</em> twice.</para></book>'),
    "/fleet.xml": xml('<fleet><ship flag="no"><name>Skarv</name></ship></fleet>'),
}


def by_path(crawled, web):
    return {record.url.removeprefix(web.origin): record for record in crawled.records}


@pytest.mark.one_database
def test_each_type_gives_markdown_and_a_broken_file_fails_alone(state, serve):
    broken = {
        "/bad.docx": Answer(b"PK\x03\x04junk", type=content.DOCX),
        "/bad.json": Answer('{"cut": ', type="application/json"),
        "/bad.xml": xml("<a><b></a>"),
    }
    others = {"/download": Answer(docx("Unnamed", "Told by its bytes."), type=UNTYPED)} | broken
    linked = ["/manual.pdf", "/report.docx", "/knots.md", "/ships.jsonl", "/book.xml", "/fleet.xml", *others]
    web = serve({"/": page("home", *linked)} | DOCUMENTS | others)
    crawled = crawl(web)
    records = by_path(crawled, web)
    assert "This entry tells of home" in records.pop("/").text
    assert records.pop("/download").metadata["content_type"] == content.DOCX
    report = records.pop("/report.docx")
    assert report.text.startswith("# Soundings\n\nThe channel is deep.") and "| Leith | 9 |" in report.text
    assert (report.title, report.metadata["author"]) == ("Soundings", "Ada Pilot")
    assert {path: (record.title, record.text) for path, record in records.items()} == {
        "/manual.pdf": ("", "Words in a PDF"),
        "/knots.md": ("Knots", MARKDOWN),
        "/log.txt": ("", "Café open, [not](/a-link)"),
        "/data.json": ("Leith", "- name: Leith\n- berths:\n  - 1\n  - 2\n- next: ?page=2"),
        "/data.json?page=2": ("Dover", "- name: Dover"),
        "/ships.jsonl": ("", "- 1:\n  - ship: Gull\n- 2:\n  - ship: Tern"),
        "/book.xml": ("Tides", "# Tides\n\nThey turn twice."),
        "/fleet.xml": ("", "- ship:\n  - flag: no\n  - name: Skarv"),
    }
    assert records["/knots.md"].metadata["images"] == f"{web.url}bowline.png"
    assert {crawled.fates("extract")[path] for path in broken} == {Reason.UNPARSEABLE}
    assert sorted(web.page_paths) == sorted(web.routes)


def test_an_unwanted_type_is_not_downloaded(state, serve):
    sent = []

    def archive():
        for _ in range(1000):
            sent.append(65536)
            yield bytes(65536)

    routes = {"/": page("home", "/inner", "/report.docx", "/a.zip", "/export"), "/inner": page("inner", "/manual.pdf")}
    web = serve(routes | DOCUMENTS | {"/export": Answer(archive(), type="application/zip")})
    crawled = crawl(web, content_types=["pdf"])
    assert crawled.paths == ["/manual.pdf"]
    assert sorted(web.page_paths) == ["/", "/export", "/inner", "/manual.pdf"]
    assert crawled.fates("discover")["/report.docx"] is crawled.fates("fetch")["/export"] is Reason.UNWANTED_TYPE
    assert sum(sent) < 16_000_000  # what the sockets' buffers took, of 65 MB


def test_images_and_videos_are_listed_and_stored_only_where_the_site_asks(state, serve):
    cdn = serve({"/chart": Answer(PNG + b"chart", type=UNTYPED), "/robots.txt": text("User-agent: *\nDisallow: /no")})
    player = "https://www.youtube.com/embed/abc"
    shown = (
        f'<img src="data:," data-src="/quay.png"><img srcset="/small.png 100w, {cdn.url}chart 900w">'
        f'<img src="{cdn.url}no.png"><img src="/icon.png" width="16"><aside><img src="/advert.png"></aside>'
        f'<video><source src="/launch.mp4"></video>'
        f'<iframe src="{player}"></iframe><iframe src="//maps.example/"></iframe>'
    )
    media = {"/quay.png": Answer(PNG, type="image/png"), "/launch.mp4": Answer(MP4, type=UNTYPED)}
    web = serve({"/": page("home", extra=shown)} | media, etags=True)
    (home,) = crawl(web).records
    assert home.metadata["images"].split() == [f"{web.url}quay.png", f"{cdn.url}chart", f"{cdn.url}no.png"]
    assert home.metadata["videos"].split() == [f"{web.url}launch.mp4", player]
    assert web.page_paths == ["/"] and not cdn.log

    def stored(crawled):
        return {
            (one.title, one.metadata["content_type"]): files.store().read(one.metadata["file"])
            for one in crawled.records
            if one.metadata["file"]
        }

    images = {("quay.png", "image/png"): PNG, ("chart", "image/png"): PNG + b"chart"}
    assert stored(crawl(web, store_media=["images"])) == images
    assert "/launch.mp4" not in web.paths and "/no.png" not in cdn.paths
    assert stored(crawl(web, store_media=["images", "videos"])) == images | {("launch.mp4", "video/mp4"): MP4}
    assert stored(crawl(web, store_media=[])) == {}


def test_extract_reads_each_type_from_disk(tmp_path):
    paths = []
    for name in ("manual.pdf", "report.docx", "knots.md", "ships.jsonl.gz", "book.xml"):
        body = DOCUMENTS[f"/{name.removesuffix('.gz')}"].body
        body = body.encode() if isinstance(body, str) else body
        (tmp_path / name).write_bytes(gzip.compress(body) if name.endswith(".gz") else body)
        paths.append(str(tmp_path / name))
    extract.main([*paths, "--output", str(tmp_path / "out.jsonl")])
    records = read_jsonl(tmp_path / "out.jsonl")
    types = ["application/pdf", content.DOCX, "text/markdown", "application/jsonl", "application/xml"]
    assert [record["metadata"]["content_type"] for record in records if record["text"]] == types


def documents(body, media):
    return content.extract(Reply("http://site.example/a", 200, [("Content-Type", media)], body), ExtractionSettings())


def test_xml_neither_reads_files_nor_expands_entities(tmp_path):
    (tmp_path / "own").write_text("from the disk")
    entities = f'<!ENTITY file SYSTEM "{(tmp_path / "own").as_uri()}"><!ENTITY long "expanded">'
    assert documents(f"<!DOCTYPE a [{entities}]><a>One&file;&long;</a>".encode(), "text/xml")[0].text == "One"


def test_a_document_past_a_limit_is_refused(monkeypatch):
    monkeypatch.setattr(docx_type, "MAX_XML_BYTES", 1000)
    with pytest.raises(PageError, match="bytes unpacked"):
        documents(docx("Long", "word " * 1000), content.DOCX)
    with pytest.raises(PageError, match="more than 100 levels"):
        documents(b"[" * 200 + b"1" + b"]" * 200, "application/json")


def test_a_warc_record_with_no_url_or_a_wrong_length_is_passed_in_silence(capsys, caplog):
    record = gzip.decompress(warc.response_record(Reply("http://site.example/", 200, [], b"words")))
    archive = record.replace(b"WARC-Target-URI", b"Other") + record.replace(b"words", b"words and more")
    archive += record.replace(b"site.example/", b"site.example/a b")
    assert [reply.body for reply, _ in warc.read_file(io.BytesIO(archive), 1000)] == [b"words", b"words"]
    assert capsys.readouterr().err == "" and not caplog.records


def test_a_very_long_preference_is_read():
    """In quadratic time, this would take hours."""
    reply = Reply("http://site.example/", 200, [("Content-Signal", "a" * 2_000_000 + ", ai-train=no")])
    assert [one.signal for one in opt_outs.of_page(reply)] == ["Content-Signal ai-train=no header"]
