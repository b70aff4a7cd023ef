"""A member's own export. `reduce` copies the listed columns out of the ZIP; no other file of it is ever opened.

The module is also the content type of that reduced form, which is all that gets stored.
"""

import csv
import io
import json
import re
import zipfile
import zlib
from pathlib import PurePosixPath
from typing import IO

from crawlmgr.engine.documents import Document, ExtractionSettings, Scan
from crawlmgr.engine.dom import encoding
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.platforms.linkedin.members import Profile, Stint, post
from crawlmgr.engine.replies import Reply

MEDIA_TYPE = "application/x-linkedin-export"
MAX_BYTES = 8 * MEBIBYTE  # of the files that are read, unpacked

COLUMNS = {
    "profile": ["First Name", "Last Name", "Headline", "Summary", "Geo Location", "Industry"],
    "positions": ["Title", "Company Name", "Started On", "Finished On", "Description"],
    "education": ["Degree Name", "School Name", "Start Date", "End Date", "Notes"],
    "projects": ["Title", "Url", "Started On", "Finished On", "Description"],
    "skills": ["Name"],
    "shares": ["ShareCommentary", "Date", "ShareLink", "SharedUrl", "Visibility"],
}

_FILE = re.compile(rf"({'|'.join(COLUMNS)})(?:_\d+)?\.csv")
_SHARE_START = re.compile(r'\n(?="?\d{4}-\d\d-\d\d[ T][\d:]{5,8}[^,\n]{0,8},"?(?:https?://|"?,))')


def reduce(archive: IO[bytes]) -> bytes:
    """Raises `ValueError` with a message for the user."""
    tables: dict[str, list[list[str]]] = {}
    room = MAX_BYTES
    try:
        with zipfile.ZipFile(archive) as files:
            for name in sorted(files.namelist()):
                if match := _FILE.fullmatch(PurePosixPath(name.replace("\\", "/")).name.lower()):
                    with files.open(name) as file:
                        body = file.read(room + 1)
                    if (room := room - len(body)) < 0:
                        raise ValueError(f"the export's profile and posts exceed {MAX_BYTES // MEBIBYTE} MiB")
                    tables.setdefault(match[1], []).extend(_rows(match[1], encoding.decode(body, html=False)))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, NotImplementedError, csv.Error) as error:
        raise ValueError(f"this is not a readable ZIP file of CSV tables: {error}") from None
    if not (tables.get("profile") or tables.get("shares")):
        raise ValueError("this is not a LinkedIn export: it has no rows in Profile.csv or Shares.csv")
    return json.dumps(tables, ensure_ascii=False).encode()


def scan(reply: Reply) -> Scan:
    return Scan()


def extract(reply: Reply, settings: ExtractionSettings) -> list[Document]:
    tables = json.loads(reply.body)
    documents, name = [], ""
    for first, last, *about in tables.get("profile", [])[:1]:
        name = f"{first} {last}".strip()
        profile = Profile(name, *about)
        profile.positions, profile.education, profile.projects = (
            [Stint(*row) for row in tables.get(table, [])] for table in ("positions", "education", "projects")
        )
        profile.skills = [skill for (skill,) in tables.get("skills", [])]
        documents.append(profile.document())
    return documents + [post(text, name, *rest) for text, *rest in tables.get("shares", []) if text]


def _rows(table: str, text: str) -> list[list[str]]:
    text = text.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")
    rows = _shares(text) if table == "shares" else list(csv.reader(io.StringIO(text)))
    # Some files have notes above their header.
    start = next((at for at, row in enumerate(rows) if COLUMNS[table][0] in map(str.strip, row)), len(rows))
    named = (dict(zip(map(str.strip, rows[start]), row, strict=False)) for row in rows[start + 1 :])
    return [values for row in named if any(values := [row.get(column, "").strip() for column in COLUMNS[table]])]


def _shares(text: str) -> list[list[str]]:
    """A post's quotes are not always escaped, so a row is told by its date, and its text by the other columns."""
    head, *chunks = _SHARE_START.split(text)
    rows = list(csv.reader(io.StringIO(head)))
    header = next((row for row in rows if "ShareCommentary" in row), None)
    if header is None:
        return []
    before = header.index("ShareCommentary")
    after = len(header) - before - 1
    cell = r'("[^"\n]{0,3000}"|[^",\n]{0,3000})'
    layout = re.compile(f"{f'{cell},' * before}(.*?){f',{cell}' * after}", re.DOTALL)
    for chunk in chunks:
        if match := layout.fullmatch(chunk.rstrip("\n")):
            row = [
                value[1:-1] if len(value) > 1 and value[0] == value[-1] == '"' else value for value in match.groups()
            ]
            # LinkedIn also closes the quotes at the end of each line of a post, and opens them on the next.
            lines = row[before].split('"\n"') if not re.search(r'(?<!")\n|\n(?!")', row[before]) else [row[before]]
            row[before] = "\n".join(lines).replace('""', '"')
            rows.append(row)
        else:
            rows += csv.reader(io.StringIO(chunk))
    return rows
