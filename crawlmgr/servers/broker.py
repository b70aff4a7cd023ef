"""What RabbitMQ knows of the queues."""

from dataclasses import dataclass
from functools import partial

from django.conf import settings
from kombu import Connection

from crawlmgr.errors import Unavailable
from crawlmgr.servers import deadlines, passwords
from crawlmgr.servers.celery_app import QUEUES

SECONDS = 3
NOT_FOUND = 404


class BrokerDown(Unavailable):
    pass


@dataclass(frozen=True)
class QueueState:
    name: str
    waiting: int  # messages that no worker has taken; those in hand are not counted
    consumers: int


def queue_states() -> list[QueueState]:
    """From any node of the cluster that answers. Without a broker there are no queues."""
    nodes = [url for url in settings.CELERY_BROKER_URL.split(";") if url]
    problems = []
    for answer in deadlines.call_all([partial(_ask, url) for url in nodes], SECONDS):
        try:
            return answer()
        except Exception as error:  # each transport has exceptions of its own
            problems.append(passwords.describe(error))
    if problems:
        raise BrokerDown("; ".join(dict.fromkeys(problems)))
    return []


def _ask(url: str) -> list[QueueState]:
    timeouts = {"read_timeout": SECONDS, "write_timeout": SECONDS}
    with Connection(url, connect_timeout=SECONDS, transport_options=timeouts) as node:
        node.ensure_connection(max_retries=0)
        return [_state(node, name) for name in QUEUES]


def _state(node: Connection, name: str) -> QueueState:
    try:
        with node.channel() as channel:
            return QueueState(*channel.queue_declare(name, passive=True))
    except node.channel_errors as error:
        if getattr(error, "reply_code", None) != NOT_FOUND:
            raise
        return QueueState(name, 0, 0)  # its first worker or message will declare it
