"""The manifest says what a backup holds. It is written last, so a backup that has none was cut off."""

import hashlib
import io
import json
import re
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from crawlmgr.errors import Refused
from crawlmgr.storage import Place
from crawlmgr.system.backups.parts import Damaged

FORMAT = 2  # in 1, each table and the index of files were one part each
FOLDER = "backups"
MANIFEST = "manifest.json"
INDEX = "files"  # begins the name of each part that lists files
NAME_FORMAT = "%Y%m%dT%H%M%S.%fZ"  # names sort by time

_PATH = re.compile(rf"{FOLDER}/(\d{{8}}T\d{{6}}\.\d{{6}}Z)/([^/]+)")


@dataclass(frozen=True)
class Table:
    name: str
    columns: list[str]
    rows: int
    last_id: int | None  # the highest that was ever given out, so that a deleted row's is not used again
    sha256: str = ""  # of its own part, in format 1


@dataclass(frozen=True)
class Files:
    count: int
    size: int
    missing: int  # named by a row, but not in storage
    sha256: str = ""  # of their index, in format 1


@dataclass(frozen=True)
class Part:
    """What one slice wrote: rows of several tables one after another, or a piece of the index of files."""

    name: str
    sha256: str
    unit: str = ""
    spans: dict[str, list[int]] | None = None  # by table, where its rows begin and end


@dataclass(frozen=True)
class Manifest:
    name: str
    version: str  # of crawlmgr
    migrations: list[str]  # as app.name
    tables: list[Table]
    files: Files
    row_parts: list[Part] = field(default_factory=list)
    file_parts: list[Part] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)  # files in the index that turned out to have no copy

    @property
    def taken_at(self) -> datetime:
        return taken_at(self.name)

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables)


def taken_at(name: str) -> datetime:
    return datetime.fromisoformat(name)


def part_path(backup: str, part: str) -> str:
    return f"{FOLDER}/{backup}/{part}.jsonl.zst"


def contents(place: Place) -> dict[str, list[str]]:
    """The paths of each backup, whole or not, oldest first. Whatever else lies there is not ours."""
    found: dict[str, list[str]] = {}
    for path in sorted(file.name for file in place.list(FOLDER)):
        if match := _PATH.fullmatch(path):
            found.setdefault(match[1], []).append(path)
    return found


def names(place: Place) -> list[str]:
    """Of the whole backups, oldest first."""
    return [name for name, paths in contents(place).items() if path_of(name) in paths]


def path_of(name: str) -> str:
    return f"{FOLDER}/{name}/{MANIFEST}"


def choose(place: Place, wanted: str = "") -> Manifest:
    """The newest backup whose name starts so. A day or a time may be written with its dashes and colons."""
    whole = names(place)
    if not whole:
        raise Refused(f"there is no whole backup in {place.label}")
    fitting = [name for name in whole if name.startswith(re.sub("[-:]", "", wanted).replace(" ", "T"))]
    if not fitting:
        raise Refused(f"there is no backup {wanted!r} in {place.label}; --list shows those that there are")
    return read(place, fitting[-1])


def write(place: Place, manifest: Manifest) -> None:
    content = {"format": FORMAT} | asdict(manifest)
    text = json.dumps(content | {"sha256": _checksum(content)}, indent=1)
    place.write(path_of(manifest.name), io.BytesIO(text.encode()))


def read(place: Place, name: str) -> Manifest:
    try:
        content = json.loads(place.read(path_of(name)))
        if content["format"] > FORMAT:
            raise Refused(f"the backup {name} has format {content['format']}, which needs a newer crawlmgr")
        if content.pop("sha256") == _checksum(content):
            tables = [Table(**table) for table in content["tables"]]
            files = Files(**content["files"])
            if content["format"] == 1:
                row_parts = [Part(table.name, table.sha256) for table in tables]
                file_parts = [Part(INDEX, files.sha256)]
            else:
                row_parts, file_parts = ([Part(**one) for one in content[key]] for key in ("row_parts", "file_parts"))
            more = row_parts, file_parts, content.get("lost", [])
            return Manifest(name, content["version"], content["migrations"], tables, files, *more)
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        pass
    raise Damaged(f"the backup is damaged: {path_of(name)} in {place.label} does not match its checksum")


def _checksum(content: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()
