"""ftplib with both of its connections passing the guard, and with a deadline for the whole exchange."""

import contextlib
import ftplib
import re
import socket
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime

from crawlmgr.engine.limits import Limits
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.outcomes import PageError, Reason

MAX_CONTROL_BYTES = 256 * 1024  # of the replies to one request's commands

_UNIX_LINE = re.compile(r"([-dl])\S{9,10}\s.*?\s\w{3} +\d\d? +(?:\d\d?:\d\d|\d{4}) (.+)")
_DOS_LINE = re.compile(r"[\d-]{8,10} +[\d:]{5}(?:[AP]M)? +(<DIR>|\d+) +(.+)")


class Session(ftplib.FTP):
    def __init__(self, access: Access, limits: Limits, deadline: float, check: Callable[[], None]) -> None:
        super().__init__()
        self.access, self.limits, self.deadline, self.check = access, limits, deadline, check
        self.in_transfer = False  # if it still is afterwards, the server's next reply is not to the next command
        self._home = ""
        self._unread, self._heard = b"", 0

    def begin(self, host: str, port: int, user: str, password: str) -> None:
        self.host, self.sock = host, self.access.connect(host, port, self.limits.connect_seconds)
        if not self.access.proxy:
            self.host = self.sock.getpeername()[0]  # a name may have several machines, and data comes from this one
        self.getresp()
        self.login(user, password)
        self.voidcmd("TYPE I")
        self._home = self.pwd().rstrip("/")

    def resume(self, deadline: float, check: Callable[[], None]) -> bool:
        """Whether the server is still there."""
        self.deadline, self.check, self._heard = deadline, check, 0
        with contextlib.suppress(*ftplib.all_errors):
            return bool(self.voidcmd("NOOP"))
        self.close()
        return False

    def place(self, path: str) -> str:
        """A URL's path starts at the folder in which the login lands."""
        return self._home + path

    def facts(self, path: str) -> tuple[int | None, datetime | None]:
        size = modified = None
        with contextlib.suppress(ftplib.error_perm, ValueError):
            size = self.size(self.place(path))
        with contextlib.suppress(ftplib.error_perm, ValueError):
            stamp = self.sendcmd(f"MDTM {self.place(path)}")[4:18]
            modified = datetime.strptime(stamp, "%Y%m%d%H%M%S").replace(tzinfo=UTC)
        return size, modified

    def is_folder(self, path: str) -> bool:
        with contextlib.suppress(ftplib.error_perm):
            return bool(self.cwd(self.place(path)))
        return False

    def entries(self, path: str, limit: int) -> dict[str, str]:
        """Each name with its line of the listing. Those of folders end in a slash."""
        self.cwd(self.place(path))
        try:
            return dict(entries_in(self.download("MLSD", limit), machine_readable=True))
        except ftplib.error_perm:
            return dict(entries_in(self.download("LIST", limit), machine_readable=False))

    def download(self, command: str, limit: int, *, cut: bool = False) -> bytes:
        body = bytearray()
        for chunk in self.chunks(command):
            body += chunk
            if len(body) > limit:
                if cut:
                    return bytes(body[:limit])
                raise PageError(Reason.TOO_LARGE, f"more than {limit:,} bytes")
        return bytes(body)

    def chunks(self, command: str) -> Iterator[bytes]:
        with self.access.connect(self.host, self._data_port(), self.limits.connect_seconds) as data:
            preliminary = self.sendcmd(command).startswith("1")
            self.in_transfer = True
            while chunk := self._receive(data):
                yield chunk
        if preliminary:
            self.voidresp()
        self.in_transfer = False

    def getline(self) -> str:
        assert self.sock
        while b"\n" not in self._unread:
            chunk = self._receive(self.sock)
            self._heard += len(chunk)
            if not chunk or self._heard > MAX_CONTROL_BYTES:
                raise EOFError("the server's replies are too long" if chunk else "")
            self._unread += chunk
        line, _, self._unread = self._unread.partition(b"\n")
        return line.rstrip(b"\r").decode(errors="surrogateescape")

    def putline(self, line: str) -> None:
        assert self.sock
        self.sock.sendall(f"{line}\r\n".encode(errors="surrogateescape"))  # a name goes back in the bytes that it had

    def _data_port(self) -> int:
        """The address that PASV also names is ignored: a server could name any machine."""
        try:
            return ftplib.parse229(self.sendcmd("EPSV"), (self.host, 0))[1]
        except ftplib.error_perm:
            return ftplib.parse227(self.sendcmd("PASV"))[1]

    def _receive(self, sock: socket.socket) -> bytes:
        while (left := self.deadline - time.monotonic()) > 0:
            self.check()
            sock.settimeout(min(left, 1))
            with contextlib.suppress(TimeoutError):
                return sock.recv(65536)
        self.in_transfer = True
        raise TimeoutError


def entries_in(listing: bytes, *, machine_readable: bool) -> Iterator[tuple[str, str]]:
    """From the lines of MLSD, or of LIST as Unix and Windows servers write them."""
    for line in re.split(r"\r?\n", listing.decode(errors="surrogateescape")):
        line = line[:2000]
        if machine_readable:
            facts, _, name = line.partition(" ")
            kind = dict(fact.partition("=")[::2] for fact in facts.lower().split(";")).get("type", "")
        elif match := _UNIX_LINE.fullmatch(line) or _DOS_LINE.fullmatch(line):
            kind = "dir" if match[1] in ("d", "<DIR>") else "file"
            name = match[2].partition(" -> ")[0] if match[1] == "l" else match[2]
        else:
            continue
        if kind not in ("cdir", "pdir") and name not in ("", ".", "..") and "/" not in name:
            yield f"{name}/" if kind == "dir" else name, line
