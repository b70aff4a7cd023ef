import gzip
import io
import json

from warcio.statusandheaders import StatusAndHeaders
from warcio.warcwriter import WARCWriter

from tests.support.processes import Installation, read_jsonl
from tests.support.web import html, pdf


def foreign_warc():
    """As another tool writes one: with the body still chunked and packed, and records that are no pages."""
    packed = gzip.compress(html("the archive").encode())
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(packed), packed)
    headers = [("Content-Type", "text/html"), ("Content-Encoding", "gzip"), ("Transfer-Encoding", "chunked")]
    writer = WARCWriter(file := io.BytesIO(), gzip=True)
    writer.write_record(writer.create_warcinfo_record("a.warc.gz", {}))
    for status, path, body in [("200 OK", "page", chunked), ("301 Moved", "moved", b"")]:
        http = StatusAndHeaders(status, headers, protocol="HTTP/1.1")
        writer.write_record(
            writer.create_warc_record(f"http://a.example/{path}", "response", io.BytesIO(body), http_headers=http)
        )
    return file.getvalue()


def test_every_page_gives_one_record_and_nothing_is_stored(tmp_path):
    files = {
        "a.html": html("the harbour", head="<meta name=robots content=noindex>").encode(),
        "copy.htm": html("the harbour").encode("utf-16"),
        "b.pdf": pdf("Words in a PDF"),
        "c.warc.gz": foreign_warc(),
        "broken.pdf": b"%PDF-junk",
        "empty.html": b"",
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    crawlmgr = Installation(tmp_path)
    crawlmgr("extract", *files, "--output", "out.jsonl")
    first, copy, document, archived, broken, empty = read_jsonl(tmp_path / "out.jsonl")
    assert "the harbour" in first["text"] and first["text"] == copy["text"] and first["language"] == "en"
    assert document["text"] == "Words in a PDF"
    assert archived["url"] == "http://a.example/page" and "the archive" in archived["text"]
    assert (broken["text"], empty["text"]) == ("", "") and "could not be parsed" in broken["metadata"]["error"]
    assert not crawlmgr.home.exists()


def test_a_missing_file_is_one_line_and_writes_nothing(tmp_path):
    done = Installation(tmp_path)("extract", "missing.html", "--output", "out.jsonl", status=2)
    assert done.stderr == "error: cannot read missing.html: no such file\n"
    assert list(tmp_path.iterdir()) == []


def test_a_folder_goes_to_standard_output_or_to_markdown_files(tmp_path):
    files = {"b/fees.csv": b"Berth;Fee\nPier;5\n", "a.pdf": pdf("Words in a PDF"), "logo.png": b"", ".git/x.txt": b"x"}
    for name, content in files.items():
        (tmp_path / "in" / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / "in" / name).write_bytes(content)
    crawlmgr = Installation(tmp_path)
    done = crawlmgr("extract", "in", "--output", "-")
    assert [json.loads(line)["text"][:14] for line in done.stdout.splitlines()] == ["Words in a PDF", "| Berth | Fee "]
    assert done.stderr == "Wrote 2 records to standard output\nPassed over 1 of other types: .png\n"
    for _ in range(2):  # its own output is not read in again
        crawlmgr("extract", "in", "--markdown", "in/out")
        first, second = sorted((tmp_path / "in/out").glob("*.md"))
        assert first.read_text().endswith("---\n\nWords in a PDF\n") and second.name.startswith("fees-")
    assert "holds other files" in crawlmgr("extract", "in/a.pdf", "--markdown", "in/b", status=2).stderr
