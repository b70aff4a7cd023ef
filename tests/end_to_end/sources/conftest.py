import socket

import pytest

from crawlmgr.engine.net import guard


@pytest.fixture(autouse=True)
def hosts(monkeypatch):
    """From names to loopback addresses. These tests name real hosts, so looking up any other name fails the test."""
    known, strays, look_up = {}, [], guard._look_up

    def only_loopback(host, port):
        if not (address := known.get(host, host)).startswith("127."):
            strays.append(host)
            raise socket.gaierror(host)
        return look_up(address, port)

    monkeypatch.setattr(guard, "_look_up", only_loopback)
    yield known
    assert not strays
