"""Requests on a user's behalf, outside any run. They take the fleet's host leases, as a slice does."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from django.conf import settings

from crawlmgr.db import database
from crawlmgr.engine.fetching.cache import Cache, Store
from crawlmgr.engine.fetching.client import Client
from crawlmgr.engine.fetching.fetcher import Fetcher
from crawlmgr.engine.outcomes import PageError
from crawlmgr.errors import Refused
from crawlmgr.web import waiting
from sites.models import Site
from stages.corpus.tombstones import Tombstones
from stages.crawling.gate import HostGate
from stages.execution.leases import Holder, Stopped
from stages.execution.slices import Park, Slice
from stages.models import Run

SECONDS = 25

_POLL_SECONDS = 0.2


class Requester(Slice):
    """A slice of no run. The site need not be saved. For `patience` seconds, it waits for hosts that others hold."""

    def __init__(self, site: Site, store: Store | None = None, patience: float = 0) -> None:
        self.run, self.site, self.holder = Run(), site, Holder()
        try:
            access = site.access(settings.USER_AGENT)
        except PageError as error:
            raise Refused(str(error)) from None
        with ExitStack() as held:
            held.enter_context(waiting.turn())  # first, so that a request that is turned away costs nothing
            self._gate = _PatientGate(self, patience)
            cache = Cache(store, access, str(site.render)) if store else None
            client = Client(self._gate, access, settings.LIMITS)
            self.fetcher = Fetcher(
                client, self._gate.obey, site.render, cache, is_taken_down=Tombstones().cover, licence=site.licence
            )
            self._held = held.pop_all()
        self._ends_at = time.monotonic() + SECONDS

    def check(self) -> None:
        super().check()
        if self.seconds_left < 0:
            raise Stopped

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with database.writing():
            yield
        database.let_go()

    def close(self) -> None:
        with self._held as stack, suppress(*database.OUTAGES):
            stack.callback(self.holder.close)
            self.fetcher.client.close()
            self._gate.release()


class _PatientGate(HostGate):
    def __init__(self, slice: Slice, patience: float) -> None:
        super().__init__(slice)
        self._gives_up_at = time.monotonic() + patience

    def hold(self, host: str) -> None:
        while time.monotonic() < self._gives_up_at:
            with suppress(Park):
                return super().hold(host)
            self.slice.sleep(_POLL_SECONDS)
        return super().hold(host)


def why_parked(park: Park) -> str:
    return f"another crawl is using {park.host}" if park.host else park.why
