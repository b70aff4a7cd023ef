"""Leases: taking them, keeping them alive, and knowing without a query whether they still hold."""

import logging
import mmap
import os
import socket
import threading
import time
import uuid
from datetime import timedelta
from enum import Enum, auto

from django.conf import settings
from django.db import connection, transaction

from crawlmgr.db import database
from sites.models import Site
from stages import live
from stages.models import Lease, Run

log = logging.getLogger(__name__)

URGENT_OPTIONS = ("max_pages", "max_depth", "exclude", "delay", "connections")

_LEASES = Lease._meta.db_table


class LeaseLost(Exception):
    """Someone else may have the work now, so nothing more can be committed."""


class Stopped(Exception):
    """The work is to be handed back. What is done can still be committed."""


class Claim(Enum):
    REFUSED = auto()
    TAKEN = auto()
    TAKEN_OVER = auto()  # from a holder that died or hung


class _Shutdown:
    """A flag in shared memory, so that a prefork worker's children see their parent set it."""

    def __init__(self) -> None:
        self._byte = mmap.mmap(-1, 1)

    def set(self, value: bool = True) -> None:
        self._byte[0] = value

    def __bool__(self) -> bool:
        return bool(self._byte[0])


shutdown = _Shutdown()


def process_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


class Holder:
    """The leases of one slice, under one token."""

    def __init__(self, run_id: int | None = None) -> None:
        self.run_id = run_id
        self.token = uuid.uuid4()
        self.called_off = False  # its run is no longer active, or must go on under new options
        self._options: list[object] | None = None
        self.valid_until: dict[str, float] = {}  # by lease name, on the monotonic clock
        self.uncommitted: set[str] = set()  # the heartbeat cannot see these yet, and must not take them for lost
        self.show_progress()

    def watch_options(self, site: Site) -> None:
        """The work is handed back when they change, so that the next slice takes them up within seconds."""
        self._options = [getattr(site, name) for name in URGENT_OPTIONS]

    def note_run(self, options: list[object] | None) -> None:
        """Its site's, or None if the run is not active."""
        self.called_off |= options is None or self._options not in (None, options)

    def show_progress(self) -> None:
        """Put off the deadline after which the heartbeat takes the slice for hung."""
        self._deadline = time.monotonic() + settings.HANG_SECONDS

    @property
    def is_hung(self) -> bool:
        return time.monotonic() > self._deadline

    def claim(self, name: str) -> Claim:
        """Call this in a transaction."""
        asked, now = time.monotonic(), database.now()
        expired = database.execute(f"DELETE FROM {_LEASES} WHERE name = %s AND expires_at <= %s", name, now)
        lease = name, self.token, self.run_id, process_name(), now + timedelta(seconds=settings.LEASE_SECONDS)
        insert = f"INSERT INTO {_LEASES} (name, token, run_id, owner, expires_at) VALUES {database.marks(lease)}"
        if not database.execute(f"{insert} ON CONFLICT DO NOTHING", *lease) and not self._holds(name):
            return Claim.REFUSED
        self.uncommitted.add(name)
        transaction.on_commit(lambda: self.uncommitted.discard(name))
        self.valid_until[name] = asked + settings.LEASE_SECONDS
        _heartbeat.watch(self)
        return Claim.TAKEN_OVER if expired else Claim.TAKEN

    def release(self, name: str) -> bool:
        """Whether it was still held. Call this in a transaction."""
        self.valid_until.pop(name, None)
        return bool(database.execute(f"DELETE FROM {_LEASES} WHERE name = %s AND token = %s", name, self.token))

    def verify(self, name: str) -> None:
        if not self._holds(name):
            raise LeaseLost(name)

    def check(self) -> None:
        """Raise if work must not go on. A process that was frozen finds out here, before its next request."""
        now = time.monotonic()
        for name, until in list(self.valid_until.items()):
            if now > until:
                raise LeaseLost(name)
        if shutdown or self.called_off:
            raise Stopped

    def carry_on(self) -> None:
        """Call this often. It raises when the work must stop, and shows that it has not hung."""
        self.check()
        self.show_progress()

    def close(self) -> None:
        """Whatever it has not released will expire."""
        _heartbeat.forget(self)

    def _holds(self, name: str) -> bool:
        ours = f"SELECT 1 FROM {_LEASES} WHERE name = %s AND token = %s AND expires_at > %s"
        return bool(database.query(ours, name, self.token, database.now()))


class _Heartbeat:
    """One thread extends all the leases of a process."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._holders: dict[uuid.UUID, Holder] = {}
        self._lock = threading.Lock()
        self._running = False
        self.exits_when_hung = False

    def watch(self, holder: Holder) -> None:
        with self._lock:
            self._holders[holder.token] = holder
            if not self._running:
                self._running = True
                threading.Thread(target=self._run, name="heartbeat", daemon=True).start()

    def forget(self, holder: Holder) -> None:
        with self._lock:
            self._holders.pop(holder.token, None)

    def __len__(self) -> int:
        return len(self._holders)

    def _run(self) -> None:
        while True:
            time.sleep(settings.LEASE_SECONDS / 6)
            with self._lock:
                holders = [holder for holder in self._holders.values() if not holder.is_hung]
                if self.exits_when_hung and len(holders) < len(self._holders):
                    log.error("The work has hung, so this process ends")
                    os._exit(1)
            try:
                if holders:
                    self._extend(holders)
            except Exception as error:  # if this thread died, every lease would
                log.warning("Could not extend leases: %s", error)
            finally:
                connection.close()
            live.share_counts()

    def _extend(self, holders: list[Holder]) -> None:
        held = ((holder, name, until) for holder in holders for name, until in list(holder.valid_until.items()))
        claims = {(holder, name): until for holder, name, until in held if name not in holder.uncommitted}
        with database.writing():
            asked, now = time.monotonic(), database.now()
            ours = Lease.objects.filter(token__in=[holder.token for holder in holders], expires_at__gt=now)
            # Skipping the rows that a slice is busy with rules out a deadlock with it.
            free = ours.select_for_update(skip_locked=True).values("name")
            Lease.objects.filter(name__in=free).update(expires_at=now + timedelta(seconds=settings.LEASE_SECONDS))
            expiries = {(token, name): at for token, name, at in ours.values_list("token", "name", "expires_at")}
            runs = Run.objects.filter(id__in=[h.run_id for h in holders if h.run_id], status__in=Run.ACTIVE)
            columns = (f"site__{name}" for name in URGENT_OPTIONS)
            active = {pk: options for pk, *options in runs.values_list("id", *columns)}
        for (holder, name), until in claims.items():
            if holder.run_id is not None:
                holder.note_run(active.get(holder.run_id))
            if holder.valid_until.get(name) == until:  # and so not released, or claimed anew, in the meantime
                left = expiries.get((holder.token, name), now) - now
                holder.valid_until[name] = asked + left.total_seconds()


_heartbeat = _Heartbeat()
os.register_at_fork(after_in_child=_heartbeat.reset)


def holders_at_work() -> int:
    """In this process."""
    return len(_heartbeat)


def exit_when_hung() -> None:
    """For a process that does one piece of work at a time, and would otherwise never do another."""
    _heartbeat.exits_when_hung = True


def expire_those_of_dead_processes() -> None:
    """Spares a command that is repeated after a kill the wait for its predecessor's leases."""
    prefix = f"{socket.gethostname()}:"
    for owner in set(Lease.objects.filter(owner__startswith=prefix).values_list("owner", flat=True)):
        try:
            os.kill(int(owner.removeprefix(prefix)), 0)
        except ProcessLookupError:
            Lease.objects.filter(owner=owner).update(expires_at=database.now())
        except PermissionError:
            continue
