"""The ZIP files that office documents and books are. Each part is read within one limit on unpacked bytes."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.engine.outcomes import PageError, Reason

MAX_UNPACKED = 200 * MEBIBYTE  # of the parts that are read; images are not
COMPOUND_FILE = b"\xd0\xcf\x11\xe0"
# A large part that packs better than any real document is refused before it is unpacked.
_HARMLESS, _MOST_PACKING = 50 * MEBIBYTE, 200


class Archive:
    def __init__(self, body: bytes, kind: str) -> None:
        self._kind, self._left = kind, MAX_UNPACKED
        if body.startswith(COMPOUND_FILE):
            raise (
                PageError(Reason.ENCRYPTED)
                if is_encrypted_package(body)
                else self.damaged("it has Office's older format")
            )
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(body))
        except (zipfile.BadZipFile, ValueError, NotImplementedError) as error:
            raise self.damaged(error) from None
        self.names = set(self._zip.namelist())
        for part in self._zip.infolist():
            if part.file_size > max(_HARMLESS, _MOST_PACKING * part.compress_size):
                raise PageError(Reason.TOO_LARGE, f"{part.compress_size:,} bytes of it unpack to {part.file_size:,}")

    def check_size(self, names: Iterable[str], limit: int) -> None:
        """For parts that a library will read."""
        if (size := sum(self._zip.getinfo(name).file_size for name in names)) > limit:
            raise PageError(Reason.TOO_LARGE, f"{size:,} bytes unpacked; the limit is {limit:,}")

    def read(self, name: str) -> bytes:
        try:
            part = self._zip.getinfo(name)
            if part.flag_bits & 1:
                raise PageError(Reason.ENCRYPTED)
            self._left -= part.file_size  # zipfile reads no more than a part declares
            if self._left < 0:
                raise PageError(Reason.TOO_LARGE, f"more than {MAX_UNPACKED:,} bytes unpacked")
            return self._zip.read(part)
        except (KeyError, zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError) as error:
            raise self.damaged(error) from None

    def xml(self, name: str) -> Any:
        return self.parse(self.read(name), name)

    def parse(self, content: bytes, name: str) -> Any:
        from lxml import etree

        try:
            return etree.fromstring(content, etree.XMLParser(resolve_entities=False, huge_tree=True))
        except etree.XMLSyntaxError as error:
            raise self.damaged(f"{name}: {error}") from None

    def damaged(self, cause: object) -> PageError:
        return PageError(Reason.UNPARSEABLE, f"not a readable {self._kind} file: {cause}"[:200])


def is_encrypted_package(body: bytes) -> bool:
    """Office wraps a file that has a password in its older container."""
    return body.startswith(COMPOUND_FILE) and "EncryptedPackage".encode("utf-16-le") in body


def beside(part: str, reference: str) -> str:
    """The name of the part that another refers to."""
    return posixpath.normpath(posixpath.join(posixpath.dirname(part), unquote(reference.partition("#")[0]))).lstrip("/")
