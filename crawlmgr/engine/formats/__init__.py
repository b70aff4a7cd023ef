"""Record files. One module a format, and one line for it in `FORMATS`."""

import tempfile
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from pkgutil import resolve_name
from typing import IO, Protocol, cast

from crawlmgr.engine.records import Record


class Writer(Protocol):
    def __call__(self, records: Iterable[Record], file: IO[bytes], kind: type[Record] = Record) -> str | None:
        """`kind` is the class of the records, which may add columns. It may return a warning for the file's readers."""


FORMATS = {
    ".jsonl": "crawlmgr.engine.formats.jsonl:write",
    ".jsonl.gz": "crawlmgr.engine.formats.jsonl:write_gzip",
    ".parquet": "crawlmgr.engine.formats.parquet:write",
    ".csv": "crawlmgr.engine.formats.csv:write",
    ".md.tar.gz": "crawlmgr.engine.formats.markdown:write",
}


def writer(extension: str) -> Writer:
    return cast(Writer, resolve_name(FORMATS[extension]))


def write(
    records: Iterable[Record],
    extension: str,
    file: IO[bytes],
    kind: type[Record] = Record,
    warnings: set[str] | None = None,
) -> int:
    """Every file of records is written by this. Returns their number, and adds to the warnings."""
    numbers = count()
    warning = writer(extension)((record for record, _ in zip(records, numbers, strict=False)), file, kind)
    if warning and warnings is not None:
        warnings.add(warning)
    return next(numbers)


def check_output(path: Path, extensions: Iterable[str] = FORMATS) -> str:
    """The extension that decides the format. Raises `ValueError` if the file could not be written."""
    extension = next((known for known in extensions if path.name.lower().endswith(known)), None)
    if extension is None:
        raise ValueError(f"cannot tell the format of {path}: its name must end in one of {', '.join(extensions)}")
    if path.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    try:
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from None
    return extension
