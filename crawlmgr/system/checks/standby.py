"""Whether a failover of PostgreSQL would work."""

from collections.abc import Iterator
from enum import StrEnum
from functools import partial

from django.conf import settings
from django.db import connection

from crawlmgr.servers import deadlines
from crawlmgr.system.checks.findings import Check, Finding, State

SECONDS = 4


class Role(StrEnum):
    PRIMARY = "is primary"
    STANDBY = "is a standby"
    DETACHED = "is a standby that follows no primary"
    UNREACHABLE = "is unreachable"


def _standby() -> Iterator[Finding]:
    if connection.vendor == "sqlite":
        return
    servers = _roles()
    roles = list(servers.values())
    found = partial(Finding, "standby", detail="; ".join(f"{server} {role}" for server, role in servers.items()))
    if len(servers) == 1:
        if settings.CELERY_BROKER_URL:
            advice = "List a standby in it, unless that address fails over by itself."
            yield Finding("standby", State.WARNING, "DATABASE_URL names one server", advice)
    elif roles.count(Role.PRIMARY) > 1:
        yield found(State.DOWN, advice="Stop the old primary now, and rebuild it as a standby: both accept writes.")
    elif Role.PRIMARY not in roles:
        yield found(State.WARNING, advice="If the primary is lost, run `SELECT pg_promote()` on a standby.")
    elif set(roles) != {Role.PRIMARY, Role.STANDBY}:
        yield found(State.WARNING, advice="Start the standby, or rebuild it from the primary.")
    else:
        yield found(State.OK)


def _roles() -> dict[str, Role]:
    hosts, ports = (str(connection.settings_dict[name]).split(",") for name in ("HOST", "PORT"))
    addresses = list(zip(hosts, ports * len(hosts), strict=False))  # one port may stand for all
    answers = deadlines.call_all([partial(_role, *address) for address in addresses], SECONDS)
    roles = {}
    for (host, port), answer in zip(addresses, answers, strict=True):
        try:
            role = answer()
        except (TimeoutError, connection.Database.Error):  # type: ignore[attr-defined]
            role = Role.UNREACHABLE
        roles[f"{host}:{port or 5432}"] = role
    return roles


def _role(host: str, port: str) -> Role:
    import psycopg

    options = connection.get_connection_params()
    options.update(host=host, port=port, target_session_attrs="any")
    with psycopg.connect(**options) as server:
        [(recovering, following)] = server.execute(
            "SELECT pg_is_in_recovery(), EXISTS (SELECT FROM pg_stat_wal_receiver)"
        )
    if not recovering:
        return Role.PRIMARY
    return Role.STANDBY if following else Role.DETACHED


CHECKS = [Check("standby", _standby, "Check the servers in DATABASE_URL.")]
