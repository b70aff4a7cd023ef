import os
import tracemalloc

from crawlmgr.engine import warc
from crawlmgr.engine.documents import ExtractionSettings
from crawlmgr.engine.library import local_files
from crawlmgr.engine.limits import MEBIBYTE, Limits
from crawlmgr.engine.replies import Reply


def test_memory_does_not_grow_with_the_unpacked_size_of_an_archive(tmp_path, monkeypatch):
    monkeypatch.setattr(local_files, "PENDING_BYTES", 4 * MEBIBYTE)
    video = os.urandom(16) * (MEBIBYTE // 16)
    urls = [f"http://a.example/{number}.mp4" for number in range(100)]
    records = (warc.response_record(Reply(url, 200, [("Content-Type", "video/mp4")], video)) for url in urls)
    (archive := tmp_path / "videos.warc.gz").write_bytes(b"".join(records))
    tracemalloc.start()
    try:
        found = [record.url for record in local_files.extract_files([archive], ExtractionSettings(), Limits(), 2)]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert found == urls and peak < 30 * MEBIBYTE
