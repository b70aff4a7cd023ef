"""Replies as servers really send them, on a connection that is kept open."""

import socket
import threading
from contextlib import closing, suppress

import pytest

from crawlmgr.engine.limits import Limits
from crawlmgr.engine.net.access import Access
from crawlmgr.engine.net.protocols.http import Http
from crawlmgr.engine.outcomes import PageError, Reason
from crawlmgr.engine.replies import Request

NEXT = b"HTTP/1.1 200 OK\r\nContent-Length: 4\r\n\r\nnext"
END = b"X-Robots-Tag: noai\r\nContent-Length: 5\r\n\r\nfirst"
WHOLE = b"HTTP/1.1 200 OK\r\n" + END


@pytest.fixture
def ask():
    """Sends these bytes for /first and `NEXT` for any other path. Gives both results and the number of connections."""

    def serve(connection, first):
        with connection, suppress(OSError):
            while request := connection.recv(65536):
                connection.sendall(first if b"/first" in request else NEXT)

    def accept(first):
        with suppress(OSError):
            while True:
                connections.append(server.accept()[0])
                threading.Thread(target=serve, args=[connections[-1], first], daemon=True).start()

    def both(first):
        threading.Thread(target=accept, args=[first], daemon=True).start()
        results = []
        for path in ("first", "second"):
            try:
                results.append(http.send(Request(f"http://127.0.0.1:{server.getsockname()[1]}/{path}"), lambda: None))
            except PageError as error:
                results.append(error)
        return *results, len(connections)

    connections = []
    with (
        socket.create_server(("127.0.0.1", 0)) as server,
        closing(Http(Access("test", allow_private=True), Limits())) as http,
    ):
        yield both


@pytest.mark.parametrize(
    "sent",
    [
        b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>; rel=preload\r\nContent-Length: 9\r\n\r\n" + WHOLE,
        b"HTTP/1.1 100 Continue\r\n\r\nHTTP/1.1 102 Processing\r\n\r\nHTTP/1.1 103\r\n\r\n" + WHOLE,
        b"\r\n" + WHOLE,
        WHOLE.replace(b"\r\n", b"\n").replace(b" OK", b""),
        *(
            b"HTTP/1.1 200 OK\r\n%b\r\n%b" % (line, END)
            for line in (b"X-Frame-Options : DENY", b"no colon", b": no name", b"Bad Name: 1", b"X-\xe9: 1", b" folded")
        ),
        b"HTTP/1.1 200 OK\r\n" + b"Set-Cookie: a=b\r\n" * 150 + END,
        b"HTTP/1.1 200 OK\r\nX-Robots-Tag :\r\n\tnoai\r\nContent-Length: 5\r\nContent-Length: 5\r\n\r\nfirst",
        b"HTTP/1.1 200 OK\r\nX-Robots-Tag: noai\r\nTransfer-Encoding: Chunked \r\n\r\n5\r\nfirst\r\n0\r\nA: b\r\n\r\n",
    ],
    ids=range(13),
)
def test_the_final_reply_is_read_with_all_its_headers_and_the_connection_is_kept(ask, sent):
    first, second, connections = ask(sent)
    assert (first.status, first.body, first.header("x-robots-tag"), first.header("link")) == (200, b"first", "noai", "")
    assert (second.body, connections) == (b"next", 1)


@pytest.mark.parametrize(
    "sent",
    [
        WHOLE + WHOLE,
        WHOLE + b" and more than it declared",
        b"HTTP/1.1 304 Not Modified\r\nContent-Length: 5\r\n\r\nfirst",
        b"HTTP/1.1 204 No Content\r\n\r\n" + WHOLE,
        b"HTTP/1.1 101 Switching Protocols\r\n\r\n",
        b"not HTTP at all\r\n\r\n" + WHOLE,
    ],
    ids=range(6),
)
def test_a_connection_with_bytes_left_over_is_not_used_again(ask, sent):
    _, second, connections = ask(sent)
    assert (second.body, connections) == (b"next", 2)


@pytest.mark.parametrize(
    "sent", [b"HTTP/1.1 103\r\n\r\n" * 20_000, b"HTTP/1.1 200 OK\r\nA: " + b"a" * 300_000], ids=range(2)
)
def test_headers_without_end_are_refused(ask, sent):
    first, second, _ = ask(sent)
    assert (first.reason, second.body) == (Reason.BAD_REPLY, b"next") and "bytes of headers" in first.detail
