"""A Markdown file for each record, with the rest of the record as YAML front matter."""

import gzip
import json
import re
import tarfile
import unicodedata
from collections.abc import Iterable
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import IO
from urllib.parse import unquote

from crawlmgr.engine import urls
from crawlmgr.engine.records import Record

END = gzip.compress(bytes(2 * tarfile.BLOCKSIZE), mtime=0)

_DEEPEST = 6  # folders under the host's
_NAME_BYTES = 80
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(?=\.|$)", re.IGNORECASE)  # which Windows cannot open
_NOT_IN_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def write(records: Iterable[Record], file: IO[bytes], kind: type[Record] = Record) -> None:
    """As a gzipped tar file. Several can be joined, each but the last without its `END`."""
    with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
        for record in records:
            member, content = tarfile.TarInfo(f"{name_of(record)}.md"), content_of(record)
            member.size = len(content)
            member.mtime = int(datetime.fromisoformat(record.fetched_at).timestamp())
            packed.write(member.tobuf() + content + bytes(-len(content) % tarfile.BLOCKSIZE))
    file.write(END)


def write_folder(records: Iterable[Record], folder: Path) -> int:
    """Returns their number."""
    written = 0
    for record in records:
        names = (f"{name_of(record)}{f'-{number}' * (number > 1)}.md" for number in count(1))
        path = next(folder / name for name in names if not (folder / name).exists())  # a WARC file may repeat a URL
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content_of(record))
        written += 1
    return written


def content_of(record: Record) -> bytes:
    """JSON is YAML too, so no value can be taken for anything but text."""
    values = {**vars(record), **record.metadata, "text": "", "metadata": "", "anchors": ""}
    lines = "".join(f"{name}: {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items() if value)
    front = _NOT_IN_YAML.sub(lambda found: f"\\u{ord(found[0]):04x}", lines)
    return f"---\n{front}---\n\n{record.text}\n".encode()


def name_of(record: Record) -> str:
    """The URL's host and path, and a part of the id, by which records differ whose URLs give the same name."""
    parts = urls.split(record.url)
    *folders, last = [unquote(segment) for segment in parts.path.split("/")]
    folders = [parts.authority, *filter(None, folders[:_DEEPEST])] if parts.authority else []
    stem = _safe(last.rpartition(".")[0] or last) if last else "index"
    return "/".join([*map(_safe, folders), f"{stem}-{urls.digest(record.id)[:10]}"])


def _safe(name: str) -> str:
    kept = "".join(one if unicodedata.category(one)[0] in "LMN" or one in "._" else "-" for one in name)
    short = re.sub("-+", "-", unicodedata.normalize("NFC", kept)).encode()[:_NAME_BYTES].decode(errors="ignore")
    short = short.strip(".-") or "_"
    return f"_{short}" if _DEVICE.match(short) else short
