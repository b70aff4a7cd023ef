"""The fleet on PostgreSQL, RabbitMQ, Redis and MinIO: its workers' CPU, and what more fetchers add."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any

import psutil

from benchmarks import websites
from benchmarks.timed_commands import require, show, timed
from benchmarks.web import Web, pages_in
from tests.support.fleet import PROCFILE, TIMES, Fleet
from tests.support.servers import Minio, Postgres, RabbitMQ, Redis
from tests.support.web import WebSite, tree

# With its usual 256 threads, one fetcher would already need more hosts than two cores can play.
THREADS, SLOW_HOSTS, SLOW_PAGES, LATENCY = 8, 32, 40, 0.5


def run(scratch: Path) -> None:
    _compare_cpu(scratch)
    rates = {fetchers: _slow_hosts(scratch, fetchers) for fetchers in (1, 2, 4)}
    for fetchers, rate in rates.items():
        label = f"{fetchers} × {THREADS} threads, hosts that take {LATENCY} s"
        show(label, f"{rate:.1f} requests a second, {rate / rates[1]:.2f} times one fetcher")


def _compare_cpu(scratch: Path) -> None:
    with Web(scratch / "web", websites.manuals()) as web:
        options = [*web.urls, "--delay", 0, "--include", websites.ONLY_PAGES]
        embedded = timed("embedded", scratch / "home", "crawl", *options, "--allow-private")
        pages = pages_in(web.take_log())
        with _fleet(scratch / "cpu") as fleet:
            workers = fleet.add("beat", "fetcher", "processor")
            before = _cpu_of(workers)
            fleet.queue(*options)
            fleet.wait_for_runs(len(web.urls))
            used = _cpu_of(workers) - before
        require(pages_in(web.take_log()) == pages, "the fleet downloaded other pages")
    show("beat, fetcher and processor", f"{used:.2f} s of CPU, {used / embedded.cpu:.2f} times embedded")


def _slow_hosts(scratch: Path, fetchers: int) -> float:
    with ExitStack() as stack:
        sites = [WebSite(tree(SLOW_PAGES), latency=LATENCY) for _ in range(SLOW_HOSTS)]
        for site in sites:
            stack.callback(site.stop)
        fleet = stack.enter_context(_fleet(scratch / f"slow-{fetchers}"))
        fleet.add("beat", "processor")
        fleet.add_command(*[f"{PROCFILE['fetcher']} --concurrency {THREADS}"] * fetchers)
        fleet.queue(*(site.url for site in sites), "--delay", 0)
        fleet.wait_for_runs(SLOW_HOSTS, 600)
    require(all(len(site.page_paths) == SLOW_PAGES for site in sites), "not every page was downloaded once")
    log = [asked for site in sites for asked in site.log]
    return float(len(log) / (max(asked.ended for asked in log) - min(asked.started for asked in log)))


@contextmanager
def _fleet(folder: Path) -> Iterator[Any]:
    """With the default times, not those of the tests."""
    with ExitStack() as stack:
        postgres, broker, redis, minio = (
            stack.enter_context(kind(folder / kind.__name__)) for kind in (Postgres, RabbitMQ, Redis, Minio)
        )
        urls = {"DATABASE_URL": postgres.create_database("fleet"), "STORAGE_URL": minio.create_bucket("fleet")}
        urls |= {"CELERY_BROKER_URL": broker.url, "REDIS_URL": redis.url}
        yield stack.enter_context(closing(Fleet(folder / "fleet", **urls, **dict.fromkeys(TIMES, ""))))


def _cpu_of(workers: list[Any]) -> float:
    parents = [psutil.Process(worker.pid) for worker in workers]
    return float(
        sum(sum(one.cpu_times()[:4]) for parent in parents for one in [parent, *parent.children(recursive=True)])
    )
