"""FTP, answered in HTTP's terms: a folder is a list of links, and a file's time serves conditional requests."""

import contextlib
import ftplib
import time
from collections.abc import Callable
from email.utils import format_datetime
from urllib.parse import quote, unquote

from crawlmgr.engine import content, urls
from crawlmgr.engine.limits import Limits
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.net.protocols import spooling
from crawlmgr.engine.net.protocols.ftp_session import Session
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Reply, Request

ANONYMOUS = ("anonymous", "crawlmgr@")


class Ftp:
    def __init__(self, access: Access, limits: Limits) -> None:
        self.access = access
        self.limits = limits
        self._idle: dict[str, list[Session]] = {}

    def send(self, request: Request, check: Callable[[], None]) -> Reply:
        started, seconds = time.monotonic(), request.seconds or self.limits.reply_seconds
        session = None
        try:
            session = self._session(request.url, started + seconds, check)
            reply = self._answer(session, request)
        except ftplib.error_temp:
            reply = Reply(request.url, 503, [])
        except ftplib.error_perm as error:
            reply = Reply(request.url, 401 if session is None or str(error).startswith("53") else 404, [])
        except TimeoutError:
            raise PageError(Reason.TIMED_OUT if session else Reason.NO_ANSWER, f"after {seconds:g} s") from None
        except (OSError, EOFError) as error:
            reason = Reason.BAD_REPLY if session else Reason.CONNECTION_FAILED
            raise PageError(reason, str(error)[:200] or "the server hung up") from None
        except (ftplib.Error, ValueError, OverflowError) as error:
            if session:
                session.in_transfer = True  # its replies may be out of step with the commands
            raise PageError(Reason.BAD_REPLY, str(error)[:200]) from None
        finally:
            if session and session.in_transfer:
                session.close()
            elif session:
                self._idle.setdefault(urls.origin(request.url), []).append(session)
        reply.seconds = time.monotonic() - started
        return reply

    def close(self) -> None:
        for sessions in self._idle.values():
            while sessions:
                sessions.pop().close()

    def _session(self, url: str, deadline: float, check: Callable[[], None]) -> Session:
        with contextlib.suppress(IndexError, KeyError):
            session = self._idle[urls.origin(url)].pop()
            if session.resume(deadline, check):
                return session
        login = self.access.login
        account = login.basic_auth if login and login.basic_auth and login.covers(url) else ANONYMOUS
        session = Session(self.access, self.limits, deadline, check)
        try:
            session.begin(urls.host(url), urls.port(url) or ftplib.FTP_PORT, *account)
        except BaseException:
            session.close()
            raise
        return session

    def _answer(self, session: Session, request: Request) -> Reply:
        url = request.url
        path = unquote(urls.split(url).path, errors="surrogateescape")
        if any(character in path for character in "\r\n\0"):
            raise PageError(Reason.CLIENT_ERROR, "the path holds a control character")
        limit = request.body_bytes or self.limits.body_bytes
        if path.endswith("/"):
            return _folder(url, session.entries(path, limit))
        size, modified = session.facts(path)
        if size is None and session.is_folder(path):
            return Reply(url, 301, [("Location", f"{url.partition('?')[0]}/")])
        reply = Reply(url, 200, [("Content-Type", content.type_by_name(path))])
        if modified:
            reply.headers.append(("Last-Modified", format_datetime(modified, usegmt=True)))
            if request.headers.get("If-Modified-Since") == reply.header("last-modified"):
                return Reply(url, 304, reply.headers)
        if not request.wants(reply.content_type):
            raise PageError(Reason.UNWANTED_TYPE, reply.content_type)
        if is_document := not (request.body_bytes or request.cut) and content.is_document(reply):
            limit = self.limits.bytes_for(document=True)
            session.deadline += self.limits.seconds_for(min(size or 0, limit))
        if size and size > limit and not request.cut:
            raise PageError(Reason.TOO_LARGE, f"{size:,} bytes; the limit is {limit:,}")
        if request.method != "HEAD":
            command = f"RETR {session.place(path)}"
            if is_document:
                reply.body = spooling.download(session.chunks(command), limit, request)
            else:
                reply.body = session.download(command, limit, cut=request.cut)
        return reply


def _folder(url: str, entries: dict[str, str]) -> Reply:
    """The comment stands for the entries' sizes and times, which tell folders apart that hold the same names."""
    links = sorted(url.partition("?")[0] + quote(name, errors="surrogateescape") for name in entries)
    lines = [f"# {urls.digest(*sorted(entries.values()))}", *links]
    return Reply(url, 200, [("Content-Type", "text/uri-list")], "\r\n".join(lines).encode())
