"""The file that a command's `--output` names."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from django.core.management.base import CommandParser
from rich.console import Console

from crawlmgr.console.commands import Problem
from crawlmgr.engine import formats
from crawlmgr.errors import Refused
from crawlmgr.storage import atomic
from crawlmgr.web.formatting import counted
from sites.models import Site
from stages.corpus import exports
from stages.files import StorageDown
from stages.management.display import say
from stages.models import DeletedSite, Run, Snapshot


def add_output_argument(parser: CommandParser) -> None:
    text = f"write the records to this file: {', '.join(exports.EXTENSIONS)}"
    parser.add_argument("--output", "-o", type=Path, metavar="FILE", help=text)


def output_format(path: Path, extensions: Iterable[str] = exports.EXTENSIONS) -> str:
    try:
        return formats.check_output(path, extensions)
    except ValueError as error:
        raise Refused(str(error)) from None


@contextmanager
def writing_to(path: Path) -> Iterator[IO[bytes]]:
    with failing_to_write(path), atomic.output(path) as file:
        yield file


@contextmanager
def failing_to_write(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, StorageDown) as error:
        raise Problem(f"could not write {path}: {type(error).__name__}: {error}") from None


def write_output(
    out: Console, sites: Sequence[Site], path: Path, since: Run | None = None, deleted: Sequence[DeletedSite] = ()
) -> None:
    def build(chosen: list[Snapshot], confirm: Callable[[], None]) -> exports.Written:
        with atomic.output(path) as file:
            if since:
                written = exports.write_changes(chosen, since, extension, file, deleted)
            else:
                written = exports.write(chosen, extension, file)
            confirm()
        return written

    extension = output_format(path)
    with failing_to_write(path):
        written = exports.despite_takedowns(sites, build)
    noun = "change" if since else "page" if extension == exports.WARC else "record"
    say(out, f"Wrote {counted(written.count, noun)} to {path}")
    if written.expired:
        say(out, f"{written.expired:,} pages are no longer stored; `crawl --full` fetches them again", "yellow")
    for warning in written.warnings:
        say(out, warning, "yellow")
