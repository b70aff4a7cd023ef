"""The entry point of Celery's workers, and how they start and stop. Django is not set up when this is imported."""

import logging
from importlib import import_module
from typing import Any

from celery import signals

from crawlmgr.engine.runtime import open_files
from crawlmgr.engine.runtime.tuning import tune
from crawlmgr.servers.celery_app import app

tune()

log = logging.getLogger(__name__)
_presence: list[Any] = []


@signals.setup_logging.connect  # type: ignore[untyped-decorator]
def keep_djangos_logging(**kwargs: Any) -> None:
    """With a receiver for this signal, Celery leaves logging alone."""


@signals.worker_process_init.connect  # type: ignore[untyped-decorator]
def start_child(**kwargs: Any) -> None:
    from stages.execution import leases

    leases.exit_when_hung()  # the parent then starts another


@signals.worker_ready.connect  # type: ignore[untyped-decorator]
def arrive(**kwargs: Any) -> None:
    from stages import files
    from stages.execution import workers

    if "fetch" in app.amqp.queues.consume_from:  # or its first slices would all stand still while one loads these
        for module in ("stages.crawling.crawler", "pyarrow.parquet", "redis"):
            import_module(module)
        files.store().warm_up()
        if warning := open_files.warning(kwargs["sender"].controller.concurrency):
            log.warning("Runs may fail: %s. %s", warning, open_files.ADVICE)
    _presence.append(workers.Presence(app.amqp.queues.consume_from))
    _presence[-1].start()


@signals.worker_shutting_down.connect  # type: ignore[untyped-decorator]
def hand_work_back(**kwargs: Any) -> None:
    from stages.execution import leases

    leases.shutdown.set()


@signals.worker_shutdown.connect  # type: ignore[untyped-decorator]
def leave(**kwargs: Any) -> None:
    while _presence:
        _presence.pop().stop()
