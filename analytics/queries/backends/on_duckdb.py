"""Runs queries on DuckDB, which never opens a stored file.

Those files also hold duplicates, old versions and pages that were just taken down. So the rows that a query may see
are copied to a temporary file without a name, and a process that can reach nothing else is handed that.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Collection, Sequence
from typing import IO, Any

from django.conf import settings

from analytics.columns import COSTLY, VALUES
from analytics.queries import limits
from analytics.queries.backends import to_sql
from analytics.queries.limits import Deadline, TooSlow
from analytics.queries.plans import Plan
from analytics.queries.results import Result
from crawlmgr.engine.limits import MEBIBYTE
from crawlmgr.errors import Refused, Unavailable
from stages.models import Snapshot

_FOR_SQL = COSTLY - {VALUES}
_EVERY_COLUMN = re.compile(r"(?<!\()\*")


def basic(plan: Plan, snapshots: Sequence[Snapshot], deadline: Deadline) -> Result:
    sql, parameters = to_sql.translate(plan)
    costly = COSTLY.intersection(VALUES if value.is_own else value.field for value in plan.values)
    answer = _ask({"sql": sql, "parameters": parameters, "limit": plan.limit + 1}, snapshots, costly, deadline)
    result = plan.result(answer["rows"])
    result.truncated |= answer["truncated"]
    return result


def select(sql: str, snapshots: Sequence[Snapshot], limit: int, deadline: Deadline) -> Result:
    """The texts are most of the work, so they are copied only if the SQL seems to need them, or turns out to."""
    costly = {name for name in _FOR_SQL if name in sql.lower() or _EVERY_COLUMN.search(sql)}
    answer = _ask({"sql": sql, "limit": limit, "absent": sorted(_FOR_SQL - costly)}, snapshots, costly, deadline)
    if answer.get("needs_absent"):
        answer = _ask({"sql": sql, "limit": limit}, snapshots, _FOR_SQL, deadline)
    return Result(answer["columns"], answer["rows"], answer["truncated"])


def _ask(job: dict[str, Any], snapshots: Sequence[Snapshot], costly: Collection[str], deadline: Deadline) -> Any:
    with tempfile.TemporaryFile() as staged, _start(staged) as process:  # it loads DuckDB while the rows are copied
        try:
            _stage(snapshots, costly, staged, deadline)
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


def _stage(snapshots: Sequence[Snapshot], costly: Collection[str], file: IO[bytes], deadline: Deadline) -> None:
    import pyarrow as pa

    from analytics import rows

    try:
        with limits.reading_files(), pa.ipc.new_file(file, rows.SCHEMA) as writer:
            for part in (part for snapshot in snapshots for part in rows.parts(snapshot)):
                deadline.check()
                writer.write_table(part.read(costly))
                if file.tell() > settings.QUERY_SCAN_BYTES:
                    most = settings.QUERY_SCAN_BYTES / MEBIBYTE
                    raise Refused(f"the query would read more than {most:,g} MB; choose fewer sites or runs")
        file.flush()
    except OSError as error:
        raise Unavailable(f"cannot write to {tempfile.gettempdir()}: {error.strerror}") from None
