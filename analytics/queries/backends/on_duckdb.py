"""Runs queries on DuckDB, which never opens a stored file.

Those files also hold duplicates, old versions and pages that were just taken down. So the columns that a query needs,
of the rows that it may see, are copied to a temporary file without a name, and a process that can reach nothing else
is handed that.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from collections.abc import Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import groupby
from operator import attrgetter
from typing import IO, Any

from django.conf import settings
from django.db import connections

from analytics.columns import COLUMNS, VALUES
from analytics.queries import limits
from analytics.queries.backends import to_sql
from analytics.queries.limits import Deadline, TooSlow
from analytics.queries.plans import Plan
from analytics.queries.results import Result
from crawlmgr.config import s3_urls
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.errors import Refused, Unavailable
from stages.corpus.tombstones import Tombstones
from stages.models import Snapshot

S3_THREADS = 8  # they mostly wait. With a folder, a second thread would only contend for the interpreter
ROWS_AT_ONCE, TEXTS_AT_ONCE = 50_000, 2000

_FOR_SQL = {"fields", *(name.partition(".")[0] for name in COLUMNS)}
_EVERY_COLUMN = re.compile(r"(?<!\()\*")


def basic(plan: Plan, snapshots: Sequence[Snapshot], deadline: Deadline) -> Result:
    sql, parameters = to_sql.translate(plan)
    needed = {VALUES if value.is_own else value.field for value in plan.values}
    answer = _ask({"sql": sql, "parameters": parameters, "limit": plan.limit + 1}, snapshots, needed, deadline)
    result = plan.result(answer["rows"])
    result.truncated |= answer["truncated"]
    return result


def select(sql: str, snapshots: Sequence[Snapshot], limit: int, deadline: Deadline) -> Result:
    """A column is copied only if the SQL seems to need it. If it turns out to need another, all are."""
    needed = {name for name in _FOR_SQL if name in sql.lower() or _EVERY_COLUMN.search(sql)}
    answer = _ask({"sql": sql, "limit": limit, "absent": sorted(_FOR_SQL - needed)}, snapshots, needed, deadline)
    if answer.get("needs_absent"):
        answer = _ask({"sql": sql, "limit": limit}, snapshots, _FOR_SQL, deadline)
    return Result(answer["columns"], answer["rows"], answer["truncated"])


def _ask(job: dict[str, Any], snapshots: Sequence[Snapshot], needed: Collection[str], deadline: Deadline) -> Any:
    with tempfile.TemporaryFile() as staged, _start(staged) as process:  # it loads DuckDB while the rows are copied
        try:
            _stage(snapshots, needed, staged, deadline)
            job = job | {"file": staged.fileno(), "memory": settings.QUERY_BYTES, "seconds": settings.QUERY_SECONDS}
            output, _ = process.communicate(json.dumps(job).encode(), deadline.seconds_left())
        except subprocess.TimeoutExpired:
            raise TooSlow from None
        finally:
            process.kill()
    if process.returncode:
        deadline.check()
        raise Refused(f"DuckDB died on the query (status {process.returncode}), most likely at the memory limit")
    answer = json.loads(output)
    if "error" in answer:
        raise Refused(answer["error"])
    return answer


def _start(staged: IO[bytes]) -> "subprocess.Popen[bytes]":
    """With none of the environment's secrets."""
    environment = {name: os.environ[name] for name in ("LD_LIBRARY_PATH", "PYTHONHOME") if name in os.environ} | {
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
        "TZ": "UTC",
        "OPENBLAS_NUM_THREADS": "1",
        "OMP_NUM_THREADS": "1",
        "ARROW_DEFAULT_MEMORY_POOL": "system",  # the others reserve more than the limit allows
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-Wignore", "-m", "analytics.queries.backends.confined"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        pass_fds=[staged.fileno()],
        env=environment,
    )


def _stage(snapshots: Sequence[Snapshot], needed: Collection[str], file: IO[bytes], deadline: Deadline) -> None:
    import pyarrow as pa

    from analytics import rows
    from stages.corpus import snapshots as stored
    from stages.files import manifests, packs

    names, lock = {*needed} or {"run"}, threading.Lock()
    step = TEXTS_AT_ONCE if "text" in names else ROWS_AT_ONCE
    tombstones, homes = Tombstones(), packs.homes({snapshot.site_id for snapshot in snapshots})

    def copy(of_site: list[Snapshot]) -> None:
        reader = packs.Reader(of_site[0].site_id, known=homes[of_site[0].site_id], cache=16 * MEBIBYTE)
        with closing(connections["default"]):
            for snapshot in of_site:
                addresses = manifests.addresses(stored.given_out(snapshot, reader, tombstones))
                addresses.sort()  # as they lie, since a query has an order of its own
                for start in range(0, len(addresses), step):
                    table = rows.read(snapshot, reader, addresses[start : start + step], names)
                    with lock:
                        deadline.check()
                        writer.write_table(table)
                        if file.tell() > settings.QUERY_SCAN_BYTES:
                            most = settings.QUERY_SCAN_BYTES / MEBIBYTE
                            raise Refused(f"the query would read more than {most:,g} MB; choose fewer sites or runs")

    by_site = groupby(sorted(snapshots, key=attrgetter("site_id", "pk")), attrgetter("site_id"))
    try:
        with limits.reading_files(), pa.ipc.new_file(file, rows.schema_of(names)) as writer:
            pool = ThreadPoolExecutor(S3_THREADS if s3_urls.parse(settings.STORAGE_URL) else 1)
            try:
                list(pool.map(copy, [list(of_site) for _, of_site in by_site]))
            finally:
                pool.shutdown(cancel_futures=True)
        file.flush()
    except OSError as error:
        raise Unavailable(f"cannot write to {tempfile.gettempdir()}: {error.strerror}") from None
