"""The Celery application, its queues, and how its workers start and stop."""

import os
from importlib import import_module
from typing import Any

from celery import Celery, signals
from kombu import Exchange, Queue

from crawlmgr.engine.tuning import tune

tune()
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "crawlmgr.settings")

# `tick` has a queue of its own, served by the beat's process, so that no backlog of crawl work can hold it up.
QUEUES = ("tick", "fetch", "process")

app = Celery("crawlmgr", include=["stages.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
_exchange = Exchange("crawlmgr", type="topic")
app.conf.task_queues = [
    Queue(name, _exchange, routing_key=name, queue_arguments={"x-queue-type": "quorum"}) for name in QUEUES
]
app.conf.task_default_queue = "process"
app.conf.task_routes = {"crawlmgr.tick": {"queue": "tick"}}

_presence: list[Any] = []


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def keep_djangos_logging(**kwargs: Any) -> None:
    """With a receiver for this signal, Celery leaves logging alone."""


@signals.worker_process_init.connect  # type: ignore[untyped-decorator]
def start_child(**kwargs: Any) -> None:
    from stages import leases

    leases.exit_when_hung()  # the parent then starts another


@signals.worker_ready.connect  # type: ignore[untyped-decorator]
def arrive(**kwargs: Any) -> None:
    from stages import files, workers

    if "fetch" in app.amqp.queues.consume_from:  # or its first slices would all stand still while one loads these
        for module in ("stages.crawling.crawler", "pyarrow.parquet", "redis"):
            import_module(module)
        files.store().warm_up()
    _presence.append(workers.Presence(app.amqp.queues.consume_from))
    _presence[-1].start()


@signals.worker_shutting_down.connect  # type: ignore[untyped-decorator]
def hand_work_back(**kwargs: Any) -> None:
    from stages import leases

    leases.shutdown.set()


@signals.worker_shutdown.connect  # type: ignore[untyped-decorator]
def leave(**kwargs: Any) -> None:
    while _presence:
        _presence.pop().stop()
