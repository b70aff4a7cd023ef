"""Writing a local file whole or not at all. Free of Django, for the commands that need no database."""

import fcntl
import os
import uuid
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import IO

PARTIAL = ".partial"  # ends the name of a file that is being written, or whose writer was killed


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[IO[bytes]]:
    """A file that takes the place of `path` once it is whole. It is synced, as a row or manifest may name it next."""
    partial = path.with_name(f".{uuid.uuid4().hex}{PARTIAL}")
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        nameless = _open_nameless(path.parent, mode)
        with os.fdopen(nameless or os.open(partial, os.O_WRONLY | os.O_CREAT, mode), "wb") as file:
            with suppress(OSError):
                fcntl.flock(file, fcntl.LOCK_EX)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if nameless:
                os.link(f"/proc/self/fd/{nameless}", partial.name, dst_dir_fd=folder)
            partial.replace(path)
        with suppress(OSError):  # some network file systems cannot sync a folder
            os.fsync(folder)
    finally:
        os.close(folder)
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
