"""Which of a host's addresses are tried. Each is a port on loopback that the test holds."""

import socket

import pytest

from crawlmgr.engine.net import guard
from crawlmgr.engine.outcomes import PageError


@pytest.fixture
def resolve(monkeypatch):
    """Gives a host broken addresses of IPv6 and of IPv4, and then one that works. Returns that one."""
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as working:
        closed.bind(("127.0.0.1", 0))

        def give(six, four):
            entries = [(socket.AF_INET6, ("::ffff:127.0.0.1", closed.getsockname()[1], 0, 0))] * six
            entries += [(socket.AF_INET, closed.getsockname())] * four + [(socket.AF_INET, working.getsockname())]
            found = [(family, socket.SOCK_STREAM, 0, "", address) for family, address in entries]
            monkeypatch.setattr(socket, "getaddrinfo", lambda *args, **kwargs: found)
            return working.getsockname()

        yield give


@pytest.mark.parametrize(("six", "four"), [(3, 0), (40, 0), (0, 7), (8, 4)])
def test_broken_addresses_do_not_hide_one_that_works(resolve, six, four):
    working = resolve(six, four)
    with guard.connect("many.example", 80, 30, allow_private=True) as connection:
        assert connection.getpeername() == working


def test_an_endless_list_is_not_tried_to_its_end(resolve):
    resolve(0, 40)
    with pytest.raises(PageError, match="refused"):
        guard.connect("many.example", 80, 30, allow_private=True)
