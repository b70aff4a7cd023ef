"""Throw-away servers on loopback, for `bin/services` and for tests that stop or kill their own.

Only the standard library is used, since `bin/services` may run before there is a `.venv`.
"""

from tests.support.servers.pgbouncer import PgBouncer
from tests.support.servers.postgres import Postgres
from tests.support.servers.programs import program
from tests.support.servers.rabbitmq import RabbitMQ
from tests.support.servers.server import Server, ServerError, free_port
from tests.support.servers.stores import Minio, Mongo, Redis

__all__ = [
    "Minio",
    "Mongo",
    "PgBouncer",
    "Postgres",
    "RabbitMQ",
    "Redis",
    "Server",
    "ServerError",
    "free_port",
    "program",
]
