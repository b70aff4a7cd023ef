"""`extract` of WARC files of 100 MB and 1 GB, in which a page follows every second 15 MB video."""

import os
from pathlib import Path

from benchmarks.timed_commands import require, timed
from crawlmgr.engine import warc
from crawlmgr.engine.replies import Reply
from tests.support.processes import read_jsonl
from tests.support.web import html

VIDEO_BYTES = 15_000_000
VIDEOS = {"100 MB": 7, "1 GB": 68}


def run(scratch: Path) -> None:
    archive, output = scratch / "crawl.warc.gz", scratch / "records.jsonl"
    for label, videos in VIDEOS.items():
        pages = write_archive(archive, videos)
        timed(label, scratch / "home", "extract", archive, "--output", output)
        records = read_jsonl(output)
        require(len(records) == videos + pages, "not every reply has its record")
        require(sum(bool(record["text"]) for record in records) == pages, "not every page has its text")


def write_archive(path: Path, videos: int) -> int:
    """Returns the number of pages."""
    video = b"\0\0\0\x18ftypmp42" + os.urandom(VIDEO_BYTES)
    with path.open("wb") as file:
        for number in range(videos):
            file.write(_record(f"{number}.mp4", "video/mp4", video))
            if number % 2:
                file.write(_record(f"{number}.html", "text/html", html(f"film {number}").encode()))
    return videos // 2


def _record(name: str, media_type: str, body: bytes) -> bytes:
    return warc.response_record(Reply(f"https://example.test/{name}", 200, [("Content-Type", media_type)], body))
