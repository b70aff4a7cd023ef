"""The process in which DuckDB runs one query: a job on standard input, and the answer on standard output.

DuckDB's manual says to treat SQL like a shell script. So besides DuckDB's own locks, the system bounds this process's
memory and CPU time and lets it write to no file, and its parent kills it at the time limit.
"""

import json
import math
import mmap
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import duckdb
import pyarrow as pa
import pyarrow.dataset  # DuckDB would import it in the middle of the query

from analytics.columns import COLUMNS
from analytics.queries.results import collect

# The others read files, take pointers, run SQL from a string or change settings.
TABLE_FUNCTIONS = ("generate_series", "json_each", "json_tree", "range", "unnest")
THREADS = 2
OWN_BYTES = 512 * 1024 * 1024  # for Python, the libraries and the answer

_ABSENT = "crawlmgr: this column was not staged"
_METADATA = ", ".join(f"{name.partition('.')[2]} VARCHAR" for name in COLUMNS if "." in name)
_TYPES = {
    **dict.fromkeys(("id", "source", "url", "host", "title", "text", "language", "content_hash"), "VARCHAR"),
    **dict.fromkeys(("words", "characters", "run"), "BIGINT"),
    **dict.fromkeys(("fetched_at", "crawled_at"), "TIMESTAMP_S"),
    "metadata": f"STRUCT({_METADATA})",
    "fields": "JSON",
}


class _NotAllowed(Exception):
    pass


def main() -> None:
    job = json.load(sys.stdin)
    _confine(job["memory"], job["seconds"])
    json.dump(answer(job), sys.stdout)
    sys.stdout.flush()
    os._exit(0)  # without waiting for threads that are still at work on rows past the limit


def answer(job: dict[str, Any]) -> dict[str, Any]:
    try:
        return _select(job)
    except (MemoryError, duckdb.OutOfMemoryException):
        return {"error": f"the query was stopped at the memory limit of {job['memory'] >> 20:,} MB; ask for less"}
    except (_NotAllowed, duckdb.Error, pa.ArrowException, OSError, ValueError, OverflowError, RecursionError) as error:
        cause = " ".join(str(error).partition("\n\nLINE")[0].split())[:500]
        return {"needs_absent": True} if _ABSENT in cause and job.get("absent") else {"error": cause}


def _confine(memory: int, seconds: float) -> None:
    bounds = {
        resource.RLIMIT_DATA: memory + OWN_BYTES,  # DuckDB's own limit does not cover strings and lists
        resource.RLIMIT_CPU: math.ceil(seconds * THREADS) + 5,  # in case the parent dies
        resource.RLIMIT_FSIZE: 0,
        resource.RLIMIT_CORE: 0,
    }
    for kind, bound in bounds.items():
        with suppress(ValueError, OSError):  # a lower limit is in force already
            resource.setrlimit(kind, (bound, bound))


def _select(job: dict[str, Any]) -> dict[str, Any]:
    connection = _connect(job)
    _check(connection, job["sql"])
    reader = connection.sql(job["sql"], params=job.get("parameters")).to_arrow_reader(64)
    rows = (row for batch in reader for row in zip(*(column.to_pylist() for column in batch.columns), strict=True))
    return vars(collect(reader.schema.names, rows, job["limit"]))


def _connect(job: dict[str, Any]) -> duckdb.DuckDBPyConnection:
    off = ("autoinstall_known_extensions", "autoload_known_extensions", "python_enable_replacements")
    config: dict[str, Any] = {"threads": THREADS, "memory_limit": f"{job['memory']}B", "temp_directory": ""}
    connection = duckdb.connect(config=config | dict.fromkeys(off, False))
    staged = pa.ipc.open_file(pa.py_buffer(mmap.mmap(job["file"], 0, access=mmap.ACCESS_READ))).read_all()
    connection.register("staged", staged)
    # An absent column fails when it is read, so that a query can never take it for empty.
    absent = {name: f"error('{_ABSENT}')::{kind}" for name, kind in _TYPES.items() if name not in staged.column_names}
    columns = (f"{absent.get(name, f'{name}::JSON' if name == 'fields' else name)} AS {name}" for name in _TYPES)
    connection.execute(f"CREATE VIEW records AS SELECT {', '.join(columns)} FROM staged")
    connection.execute("SET enable_progress_bar = false; SET enable_external_access = false")
    connection.execute("SET lock_configuration = true")
    return connection


def _check(connection: duckdb.DuckDBPyConnection, sql: str) -> None:
    """By DuckDB's own parser, which serialises nothing but SELECT."""
    ((serialised,),) = connection.execute("SELECT json_serialize_sql(?)", [sql]).fetchall()
    tree = json.loads(serialised)
    if tree.get("error_type") == "parser":
        raise _NotAllowed(f"the SQL has a mistake: {tree['error_message']}")
    kinds = [] if tree["error"] else [statement.type for statement in connection.extract_statements(sql)]
    if kinds != [duckdb.StatementType.SELECT]:
        raise _NotAllowed("only a single SELECT is allowed")
    for node in _nodes(tree):
        if node.get("type") == "TABLE_FUNCTION":
            name = node["function"].get("function_name", "")
            if name.lower() not in TABLE_FUNCTIONS:
                raise _NotAllowed(f"{name} is not allowed; a query reads `records` and {', '.join(TABLE_FUNCTIONS)}")
        elif str(node.get("type")).endswith("_QUERY_NODE"):  # an INSERT, UPDATE or DELETE inside WITH
            raise _NotAllowed("only a single SELECT is allowed")


def _nodes(part: Any) -> Iterator[dict[str, Any]]:
    if isinstance(part, dict):
        yield part
        part = list(part.values())
    for inner in part if isinstance(part, list) else ():
        yield from _nodes(inner)


if __name__ == "__main__":
    main()
