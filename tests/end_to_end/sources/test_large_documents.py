import random
import threading
from dataclasses import replace

import pytest

from crawlmgr.engine import content
from crawlmgr.engine.limits import LARGE_BYTES
from crawlmgr.engine.outcomes import Reason
from stages.crawling.visits import Visit
from tests.support import pdfs
from tests.support.crawling import crawl
from tests.support.web import Answer, page

pytestmark = pytest.mark.one_database


def heavy(words, size):
    return pdfs.pdf(pdfs.at(60, 100, words), picture=(1, size, random.Random(words).randbytes(size)))


def test_documents_have_a_limit_of_their_own(state, serve, settings):
    settings.LIMITS = replace(settings.LIMITS, body_bytes=20_000, document_bytes=60_000)
    routes = {
        "/named.pdf": Answer(heavy("By its type", 40_000), type=content.PDF),
        "/get?id=1": Answer(heavy("By its first bytes", 40_000), type="application/octet-stream"),
        "/huge.pdf": Answer(iter([heavy("Too much", 80_000)]), type=content.PDF),
        "/page": page("a long page", extra=" " * 40_000),
    }
    crawled = crawl(serve({"/": page("home", *routes)} | routes))
    assert crawled.paths == ["/", "/get?id=1", "/named.pdf"]
    assert crawled.fates("fetch")["/huge.pdf"] == crawled.fates("fetch")["/page"] == Reason.TOO_LARGE


def test_one_large_document_is_in_memory_at_a_time(state, serve, monkeypatch):
    all_asked, reading, at_once, read = threading.Barrier(3, timeout=30), [], [], Visit._read

    def answer(asked):
        all_asked.wait()
        return Answer(heavy(f"The report at {asked.path}", LARGE_BYTES + 1), type=content.PDF)

    def counted(visit, *arguments):
        reading.append(visit)
        read(visit, *arguments)
        at_once.append(len(reading))
        reading.remove(visit)

    monkeypatch.setattr(Visit, "_read", counted)
    routes = dict.fromkeys(["/a.pdf", "/b.pdf", "/c.pdf"], answer)
    assert crawl(serve({"/": page("home", *routes)} | routes), connections=3).holding("The report at") == 3
    assert max(at_once) == 1
