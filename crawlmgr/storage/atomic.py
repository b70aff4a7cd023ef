"""Writing a local file or folder whole or not at all. Free of Django, for the commands that need no database."""

import fcntl
import glob
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

PARTIAL = ".partial"  # ends the name of a file that is being written, or whose writer was killed
_WRITTEN = ".crawlmgr"  # marks a folder that was written here


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole. It is synced, as a row or manifest may name it next."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    parent = os.open(path.parent, os.O_RDONLY)
    try:
        nameless = _open_nameless(path.parent, mode)
        with os.fdopen(nameless or os.open(partial, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                os.link(f"/proc/self/fd/{nameless}", partial.name, dst_dir_fd=parent)
            partial.replace(path)
        with suppress(OSError):  # some network file systems cannot sync a folder
            os.fsync(parent)
    finally:
        os.close(parent)
        partial.unlink(missing_ok=True)


def output(path: Path) -> AbstractContextManager[IO[bytes]]:
    """`replacing`, in a user's folder. What killed writers left there goes first; a living one has its own locked."""
    for partial in path.parent.glob(f".{'[0-9a-f]' * 32}{PARTIAL}"):
        with suppress(OSError), partial.open("rb+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            partial.unlink()
    return replacing(path)


def _open_nameless(folder: Path, mode: int) -> int | None:
    """Such a file leaves nothing behind after a kill. Only Linux has them, and not on every file system."""
    with suppress(AttributeError, OSError):
        return os.open(folder, os.O_TMPFILE | os.O_WRONLY, mode) if Path("/proc/self/fd").is_dir() else None
    return None


@contextmanager
def folder(path: Path) -> Iterator[Path]:
    """A folder that takes the place of `path` once it is whole. Raises `ValueError` if that holds a user's files."""
    path = path.resolve()
    _check_replaceable(path)
    prefix = f".{path.name[:100]}."
    for left in path.parent.glob(f"{glob.escape(prefix)}{'[0-9a-f]' * 32}{PARTIAL}"):
        with suppress(OSError), (left / _WRITTEN).open("rb+") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(left)
    partial, former = (path.with_name(f"{prefix}{uuid.uuid4().hex}{PARTIAL}") for _ in range(2))
    partial.mkdir()
    try:
        with (partial / _WRITTEN).open("wb") as marker:
            with suppress(OSError):
                fcntl.flock(marker, fcntl.LOCK_EX)
            yield partial
            marker.write(b"This folder is replaced as a whole when it is written again.\n")
        _check_replaceable(path)
        if path.exists():
            path.rename(former)
        partial.rename(path)
    finally:
        for leftover in (partial, former):
            shutil.rmtree(leftover, ignore_errors=True)


def _check_replaceable(path: Path) -> None:
    """It is absent, empty, or as `folder` left it. A file that was added or edited since is newer than the marker."""
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and not path.is_dir():
        raise ValueError(f"cannot write {path}: it is a file")
    if path == Path.cwd():
        raise ValueError(f"cannot write {path}: it is the working folder; name a new one inside it")
    written = marker.stat().st_ctime_ns if (marker := path / _WRITTEN).is_file() else 0
    for file in path.rglob("*"):
        if not file.is_dir() and file.lstat().st_ctime_ns > written:
            raise ValueError(f"cannot write {path}: it holds other files, such as {file.relative_to(path)}")
