"""Times every page and list of the admin and the API on a large installation.

    .venv/bin/python -m benchmarks.management [--sites 20000] [--urls 1000000] [--records 500000] [--pages 5000]

It works in a temporary folder, on SQLite. With DATABASE_URL set, it makes and drops a database on that server.
"""

import argparse
import os
import re
import statistics
import tempfile
import time
from typing import Any

PATHS = [
    "/admin/",
    "/admin/?span=week",
    "/admin/crawl_sites/site/",
    "/admin/crawl_sites/site/?status=attention",
    "/admin/crawl_sites/site/?q=site-1&tag=news&frequency=daily",
    "/admin/crawl_sites/site/?o=-3&p={last_page}",
    "/admin/crawl_sites/site/add/",
    "/admin/sites/{slug}/",
    "/admin/sites/{slug}/delete/",
    "/admin/sites/{slug}/rules/",
    "/admin/runs/",
    "/admin/runs/?status=failed",
    "/admin/runs/{run}/",
    "/admin/runs/{run}/urls/discover/",
    "/admin/runs/{run}/urls/fetch/?outcome=failed",
    "/admin/runs/{run}/urls/fetch/?cursor={deep}",
    "/admin/runs/{run}/urls/fetch/?outcome=pending",
    "/admin/runs/{run}/urls/fetch/?outcome=waiting",
    "/admin/runs/{run}/urls/fetch/?outcome=retrying",
    "/admin/failures/",
    "/admin/failures/not_found/",
    "/admin/why/?url={url}",
    "/admin/records/?site={slug}",
    "/admin/records/?site={slug}&q=nowhere",
    "/admin/records/{slug}/{record}/",
    "/admin/exports/",
    "/admin/datasets/",
    "/admin/datasets/recipes/new/",
    "/admin/log/",
    "/admin/tokens/",
    "/admin/accounts/user/",
    "/api/v1/sites/",
    "/api/v1/sites/?status=attention&search=site",
    "/api/v1/runs/",
    "/api/v1/runs/{run}/urls/?cursor={deep}&page_size=500",
    "/api/v1/failures/",
    "/api/v1/failures/not_found/sites/",
    "/api/v1/why/?url={url}",
    "/api/v1/records/?site={slug}",
    "/api/v1/queues/",
    "/api/v1/totals/",
    "/api/v1/throughput/?span=day",
    "/api/v1/events/",
]
# These read a whole snapshot, so they grow with the site. They are timed on one of `--pages` pages.
SNAPSHOT_PATHS = [
    "/admin/sites/{published}/changes/",
    "/admin/reports/?site={published}&report=languages",
    "/admin/reports/?site={published}&report=words",
    "/admin/reports/?site={published}&report=duplicates",
    "/admin/links/?site={published}",
    "/admin/links/?site={published}&question=to&url=https://published.example/page/0&hops=2",
]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    defaults = {"sites": 20_000, "urls": 1_000_000, "records": 500_000, "pages": 5000, "repeats": 3}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(CRAWLMGR_HOME=home, STORAGE_URL="", CELERY_BROKER_URL="", REDIS_URL="")
        os.environ["DJANGO_SETTINGS_MODULE"] = "crawlmgr.settings"
        import django
        from django.db import connection

        django.setup()
        name = f"{home}/large.sqlite3" if connection.vendor == "sqlite" else f"benchmark_{os.getpid()}"
        connection.settings_dict["TEST"]["NAME"], own = name, connection.settings_dict["NAME"]
        connection.creation.create_test_db(verbosity=0, serialize=False)
        try:
            _measure(options)
        finally:
            connection.creation.destroy_test_db(own, verbosity=0)


def _measure(options: argparse.Namespace) -> None:
    from django.core.files.uploadedfile import SimpleUploadedFile
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from benchmarks.large_installation import grow
    from benchmarks.published_site import publish
    from crawlmgr.accounts.models import User

    places = grow(options.sites, options.urls, options.records) | {"published": publish(options.pages)}
    if connection.vendor != "sqlite":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have
    client = Client(headers={"Host": "localhost"})
    client.force_login(User.objects.create_superuser("benchmark"), "django.contrib.auth.backends.ModelBackend")
    print(f"{connection.vendor}: {options.sites:,} sites, a run of {options.urls:,} URLs, {options.records:,} records")
    print("median ms  own CPU ms  queries  path")
    for path in PATHS + SNAPSHOT_PATHS:
        times = []
        for _ in range(options.repeats):
            with CaptureQueriesContext(connection) as queries:
                times.append(_timed(client.get, path.format(**places)))
        wall, cpu = map(statistics.median, zip(*times, strict=True))
        print(f"{wall:9.0f}  {cpu:10.0f}  {len(queries):7}  {path}", flush=True)
    rows = "".join(f"Import {n},import-{n}.example,Weekly,yes\n" for n in range(2000))
    upload = SimpleUploadedFile("sites.csv", f"Website Name,URL,Frequency to crawl,Analytics Needed\n{rows}".encode())
    wall, cpu = _timed(client.post, "/api/v1/site-list/import/", {"file": upload})
    print(f"{wall:9.0f}  {cpu:10.0f}           importing 2,000 more sites through the API")


def _timed(ask: Any, *arguments: Any) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    answer = ask(*arguments)
    if answer.status_code != 200:
        raise SystemExit(f"{arguments[0]} answered {answer.status_code}")
    if refusal := re.search(r'"cm-note cm-failed">([^<]+)', answer.text):  # a query tells of one beside its form
        raise SystemExit(f"{arguments[0]} answered: {refusal[1]}")
    return 1000 * (time.perf_counter() - wall), 1000 * (time.process_time() - cpu)


if __name__ == "__main__":
    main()
