"""How much one page may cost. A page past a limit fails alone."""

from dataclasses import dataclass

MEBIBYTE = 1024 * 1024

MAX_URL_LENGTH = 2048
MAX_LINKS = 20_000  # distinct links taken from one page
MAX_MEDIA = 100  # images, and again videos, listed for one record
MAX_REDIRECTS = 10
LARGE_BYTES = 4 * MEBIBYTE  # a process holds one larger document in memory, and others on disk
MAX_LISTINGS = 2_000  # sitemaps and feeds read in one run


@dataclass(frozen=True)
class Limits:
    body_bytes: int = 20 * MEBIBYTE  # as sent, and again unpacked
    connect_seconds: float = 10
    reply_seconds: float = 30  # from connecting to the last byte
    parse_seconds: float = 30
    parse_bytes: int = 1024 * MEBIBYTE
    render_seconds: float = 30  # of the browser's own time
    render_bytes: int = 1024 * MEBIBYTE  # for one browser with all its processes
    document_bytes: int = 100 * MEBIBYTE  # for PDF, office files and books, instead of `body_bytes`

    def bytes_for(self, *, document: bool) -> int:
        return max(self.body_bytes, self.document_bytes) if document else self.body_bytes

    def seconds_for(self, size: int) -> float:
        """The time that so many bytes of a document add to its download: as much as those of a page may take."""
        return self.reply_seconds * size / self.body_bytes
