"""Servers of the tests' own, since they are killed."""

import uuid
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from kombu import Connection

from crawlmgr.servers.celery_app import QUEUES
from tests.support.fleet import Fleet
from tests.support.servers import Minio, Postgres, RabbitMQ, Redis


@pytest.fixture(scope="package")
def servers(tmp_path_factory):
    with ExitStack() as stack:
        kinds = {"postgres": Postgres, "rabbitmq": RabbitMQ, "redis": Redis, "minio": Minio}
        yield SimpleNamespace(
            **{name: stack.enter_context(kind(tmp_path_factory.mktemp(name))) for name, kind in kinds.items()}
        )


@pytest.fixture
def new_fleet(servers, tmp_path):
    """Makes a fleet with an empty database, bucket and queues, and no process yet."""
    with ExitStack() as stack:

        def make(**environment):
            for server in vars(servers).values():
                server.start()
            with Connection(servers.rabbitmq.url) as connection:
                for queue in QUEUES:
                    connection.default_channel.queue_delete(queue)
            name = f"t{uuid.uuid4().hex[:12]}"
            urls = {
                "DATABASE_URL": servers.postgres.create_database(name),
                "CELERY_BROKER_URL": servers.rabbitmq.url,
                "REDIS_URL": servers.redis.url,
                "STORAGE_URL": servers.minio.create_bucket(name),
            }
            fleet = Fleet(tmp_path / name, **urls | environment)
            stack.callback(fleet.close)
            return fleet

        yield make
