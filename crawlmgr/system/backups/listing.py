"""Choosing a place, and showing the backups in it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.conf import settings
from django.core.management.base import CommandParser
from django.template.defaultfilters import filesizeformat

from crawlmgr.errors import Refused
from crawlmgr.storage import Place, places
from crawlmgr.system.backups import manifests
from crawlmgr.system.backups.manifests import Manifest


def add_arguments(parser: CommandParser) -> None:
    parser.add_argument(
        "place", nargs="?", metavar="PLACE", help="a folder or s3://bucket/prefix; by default, CRAWLMGR_BACKUP_URL"
    )
    parser.add_argument("--list", action="store_true", help="only show the backups that are there")


def chosen_place(given: str | None) -> Place:
    if not (url := settings.BACKUP_URL if given is None else given):
        raise Refused("name a folder or s3://bucket/prefix, or set CRAWLMGR_BACKUP_URL")
    return places.at(url)


def describe(manifest: Manifest) -> str:
    files = manifest.files
    size = filesizeformat(files.size).replace("\xa0", " ")
    missing = f", {files.missing:,} files missing" if files.missing else ""
    return f"{manifest.rows:,} rows, {files.count:,} files ({size}){missing}"


@dataclass(frozen=True)
class Entry:
    name: str
    is_whole: bool
    detail: str
    version: str = ""  # of crawlmgr

    @property
    def taken_at(self) -> datetime:
        return manifests.taken_at(self.name)


def in_place(place: Place) -> list[Entry]:
    """Oldest first."""
    found = []
    for name, paths in manifests.contents(place).items():
        try:
            manifest = manifests.read(place, name) if manifests.path_of(name) in paths else None
            found.append(
                Entry(name, True, describe(manifest), manifest.version)
                if manifest
                else Entry(name, False, "unfinished")
            )
        except Refused as error:
            found.append(Entry(name, False, str(error)))
    return found


def lines(place: Place) -> Iterator[str]:
    if not (found := in_place(place)):
        raise Refused(f"there is no backup in {place.label}")
    return ("  ".join(filter(None, [one.name, one.version and f"crawlmgr {one.version}", one.detail])) for one in found)
