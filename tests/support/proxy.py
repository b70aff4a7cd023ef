"""A small HTTP proxy on loopback. It goes only to the sites that it was given."""

import base64
import contextlib
import select
import socket
import threading
import time
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit


class Proxy(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, login, *sites):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.authorization = f"Proxy-Authorization: Basic {base64.b64encode(login.encode()).decode()}\r\n".encode()
        self.allowed = {(site.host, site.port) for site in sites}
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.log = []
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Handler(StreamRequestHandler):
    def handle(self):
        method, target, _ = self.rfile.readline().decode().split()
        headers = list(iter(self.rfile.readline, b"\r\n"))
        self.server.log.append(f"{method} {target}")
        parts = urlsplit(f"//{target}" if method == "CONNECT" else target)
        if self.server.authorization not in headers:
            return self._answer(407)
        if (parts.hostname, parts.port) not in self.server.allowed:
            return self._answer(403)
        with socket.create_connection((parts.hostname, parts.port)) as site:
            if method == "CONNECT":
                self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
                return self._relay(site)
            headers.remove(self.server.authorization)
            path = target.removeprefix(f"http://{parts.netloc}")
            site.sendall(b"".join([f"{method} {path} HTTP/1.1\r\n".encode(), *headers, b"Connection: close\r\n\r\n"]))
            site.shutdown(socket.SHUT_WR)
            return self.wfile.write(site.makefile("rb").read().replace(b"\r\n", b"\r\nConnection: close\r\n", 1))

    def _answer(self, status):
        self.wfile.write(f"HTTP/1.1 {status} No\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode())

    def _relay(self, site):
        other = {site: self.connection, self.connection: site}
        with contextlib.suppress(OSError):
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                other[source].sendall(data)


class SlowLink(ThreadingTCPServer):
    """Passes HTTP on to one port of loopback, and holds each request for `latency` seconds."""

    daemon_threads = True

    def __init__(self, port):
        super().__init__(("127.0.0.1", 0), _Delayer)
        self.target, self.port, self.latency = ("127.0.0.1", port), self.server_address[1], 0.0
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    __exit__ = Proxy.__exit__


class _Delayer(StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError), socket.create_connection(self.server.target) as target:
            other = {target: self.connection, self.connection: target}
            while data := (source := select.select(list(other), [], [])[0][0]).recv(65536):
                if source is self.connection and data.startswith((b"GET /", b"PUT /", b"HEAD /", b"DELETE /")):
                    time.sleep(self.server.latency)
                other[source].sendall(data)
