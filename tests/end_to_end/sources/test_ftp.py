"""FTP, against pyftpdlib."""

import itertools
import os
import threading
import time
from contextlib import ExitStack
from dataclasses import replace

import pytest
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.ioloop import IOLoop
from pyftpdlib.servers import FTPServer

from crawlmgr.engine.limits import Limits
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.net.protocols.ftp import Ftp
from crawlmgr.engine.net.protocols.ftp_session import entries_in
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.policy import traps
from crawlmgr.engine.replies import Request
from tests.support.crawling import crawl
from tests.support.web import page, pdf

pytestmark = pytest.mark.one_database


class Archive:
    """`lacks` names commands that an older server would not know, and `ignores` those that it never answers."""

    def __init__(self, folder, files, account=None, lacks=(), ignores=()):
        self.folder, self.log, self._stopped = folder, [], threading.Event()
        for name, body in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(body.encode() if isinstance(body, str) else body)
        log = self.log

        class Handler(FTPHandler):
            authorizer, auth_failed_timeout = DummyAuthorizer(), 0
            masquerade_address = "127.0.0.99"  # PASV names an address that the client must not believe
            proto_cmds = {name: rules for name, rules in FTPHandler.proto_cmds.items() if name not in lacks}

            def pre_process_command(self, line, command, argument):
                log.append((command, argument, time.monotonic()))
                if command not in ignores:
                    super().pre_process_command(line, command, argument)

        Handler.authorizer.add_user(*(account or ("anonymous", "")), str(folder))
        self._server = FTPServer(("127.0.0.1", 0), Handler, ioloop=IOLoop())
        self.url = f"ftp://127.0.0.1:{self._server.address[1]}/"
        self._thread = threading.Thread(target=self._serve)
        self._thread.start()

    def asked(self, command):
        return [argument for name, argument, _ in self.log if name == command]

    def stop(self):
        self._stopped.set()
        self._thread.join()

    def _serve(self):
        while not self._stopped.is_set():
            self._server.ioloop.loop(0.02, blocking=False)
        self._server.close_all()


@pytest.fixture
def archive(tmp_path):
    with ExitStack() as stack:

        def start(files, **options):
            server = Archive(tmp_path, files, **options)
            stack.callback(server.stop)
            return server

        yield start


@pytest.mark.parametrize("lacks", [(), ("MLSD", "EPSV")])
def test_folders_are_links_and_files_are_records_under_the_same_rules_as_the_web(state, archive, settings, lacks):
    settings.LIMITS = replace(settings.LIMITS, body_bytes=50_000)
    files = {
        "robots.txt": "User-agent: *\nDisallow: /pub/staff/",
        "outside.txt": "Above the start",
        "pub/tide #1 é.txt": "High water at noon",
        "pub/charts/north.pdf": pdf("The northern chart"),
        "pub/staff/rota.txt": "Who is on watch",
        "pub/all.zip": "PK",
        "pub/huge.txt": "x" * 60_000,
    }
    server = archive(files, lacks=lacks)
    crawled = crawl(f"{server.url}pub")
    assert {record.url.removeprefix(server.url): record.text for record in crawled.records} == {
        "pub/tide%20%231%20%C3%A9.txt": "High water at noon",
        "pub/charts/north.pdf": "The northern chart",
    }
    fates = crawled.fates("fetch")
    assert (fates["/pub/staff/"], fates["/pub/huge.txt"]) == (Reason.ROBOTS_FORBIDS, Reason.TOO_LARGE)
    assert not {"/pub/all.zip", "/pub/huge.txt"} & set(server.asked("RETR"))

    server.log.clear()
    (changed := server.folder / "pub/tide #1 é.txt").write_text("High water at one")
    os.utime(changed, (0, time.time() + 60))
    crawled = crawl(f"{server.url}pub")
    assert crawled.holding("at one") == 1 and crawled.fates("fetch")["/pub/charts/north.pdf"] is Reason.NOT_MODIFIED
    assert "/pub/charts/north.pdf" not in server.asked("RETR")


def test_a_login_is_used_the_delay_is_kept_and_the_guard_applies(state, archive):
    server = archive({"log.txt": "For members"}, account=("ada", "a long password"))
    assert crawl(server.url, allow_private=False).run.reason == Reason.ADDRESS_REFUSED and not server.log
    assert crawl(server.url).run.reason == Reason.ACCESS_DENIED
    server.log.clear()
    assert crawl(server.url, basic_auth="ada:a long password", delay=0.1).holding("For members") == 1
    transfers = [moment for command, _, moment in server.log if command in ("RETR", "MLSD")]
    assert min(after - before for before, after in itertools.pairwise(transfers)) >= 0.1


def test_dated_folders_are_no_trap_but_a_folder_that_holds_itself_is(state, archive, monkeypatch):
    monkeypatch.setattr(traps, "BUDGET", 3)
    months = {f"2020/{month:02}/report.pdf": pdf(f"Report {'x' * month}") for month in range(1, 8)}
    server = archive(months | {"loop/note.txt": "Round and round"})
    (server.folder / "loop/again").symlink_to(".")
    crawled = crawl(server.url, similarity=1)
    assert crawled.holding("Report") == 7 and crawled.holding("Round and round") == 1
    assert Reason.TRAP in crawled.fates("fetch").values()


def test_a_web_page_does_not_lead_into_ftp(state, archive, serve):
    server = archive({"log.txt": "Words"})
    assert crawl(serve({"/": page("home", server.url)}), further_hosts=["127.0.0.1"]).paths == ["/"]
    assert not server.log


def test_a_silent_server_and_a_path_with_a_line_break_fail_the_page(archive):
    server, ftp = archive({"log.txt": "Words"}, ignores=["RETR"]), Ftp(Access(allow_private=True), Limits())
    with pytest.raises(PageError, match="control character"):
        ftp.send(Request(f"{server.url}a%0D%0ANOOP"), lambda: None)
    with pytest.raises(PageError, match="took too long"):
        ftp.send(Request(f"{server.url}log.txt", seconds=0.5), lambda: None)
    ftp.close()


def test_listings_of_unix_and_windows_servers_are_read():
    listing = b"""total 3
drwxr-xr-x 2 ftp ftp 4096 Jan  5  2020 ..
lrwxrwxrwx 1 ftp ftp    4 Jan  5 12:30 latest -> v2.0
01-05-20  12:30PM       <DIR>          old charts
01-05-20  12:30PM                  120 read me.txt"""
    assert list(dict(entries_in(listing, machine_readable=False))) == ["latest", "old charts/", "read me.txt"]
