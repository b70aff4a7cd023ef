"""The step that puts the verdicts which depend on other records into one file. DuckDB sorts and joins on disk."""

import tempfile
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from analytics.datasets.build import comparing
from analytics.datasets.build.earlier import HELD
from analytics.datasets.build.pieces import COMPARING, JOINING, READING, Build, Piece, Stored
from analytics.datasets.judging import EARLIER, REPEATED
from stages.execution.jobs import contract
from stages.files import tables

MEMORY = "256MB"
GROUP_ROWS = 10_000
WHOLE = -1  # as a chunk's place, it stands for the record

VERDICTS = pa.schema(
    {
        **dict.fromkeys(("number", "chunk"), pa.int64()),
        "value": pa.float64(),
        "drops": pa.bool_(),
        **dict.fromkeys(("rule", "duplicate_of", "duplicate_url"), pa.string()),
    }
)
_ROWS = pa.schema(
    dict.fromkeys(("number", "chunk", "key", "own_key", "priority", "rank"), pa.int64())
    | dict.fromkeys(("id", "url"), pa.string())
)
_STATEMENTS = [
    """CREATE TABLE held_once AS
       SELECT key, min(id) AS id, arg_min(url, id) AS url FROM held
       WHERE key IN (SELECT key FROM rows UNION SELECT own_key FROM rows) GROUP BY key""",
    f"""INSERT INTO verdicts
        SELECT number, {WHOLE}, NULL, true, '{EARLIER}', held_once.id, held_once.url
        FROM rows JOIN held_once ON held_once.key = own_key
        WHERE chunk = 0 AND number NOT IN (SELECT number FROM verdicts WHERE drops)""",
    "CREATE TABLE gone AS SELECT number FROM verdicts WHERE drops",
    "CREATE VIEW remaining AS SELECT * FROM rows ANTI JOIN gone USING (number)",
    f"""INSERT INTO verdicts
        SELECT number, chunk, NULL, true, '{EARLIER}', held_once.id, held_once.url
        FROM remaining JOIN held_once USING (key)""",
]
_REPEATS = f"""INSERT INTO verdicts
    SELECT number, chunk, 1, true, '{REPEATED}', first_value(id) OVER alike, first_value(url) OVER alike
    FROM remaining ANTI JOIN held_once USING (key)
    WHERE key IN (SELECT key FROM remaining GROUP BY key HAVING count(*) > 1)
    WINDOW alike AS (PARTITION BY key ORDER BY priority, rank, url, number, chunk)
    QUALIFY row_number() OVER alike > 1"""


def join(build: Build) -> None:
    import duckdb

    recipe = build.recipe
    with_repeats = bool(recipe.chunk_size and recipe.similarity is not None)
    with tempfile.TemporaryDirectory() as folder:
        limits: dict[str, Any] = {"memory_limit": MEMORY, "threads": 1, "temp_directory": folder}
        with duckdb.connect(config=limits | {"preserve_insertion_order": False}) as db:
            inputs = {"duplicates": (_duplicates(build), VERDICTS)}
            if with_repeats or recipe.not_in:
                held = (file.read(HELD.names) for file in build.slice.checking(build.results(READING)))
                inputs |= {"rows": (_rows(build, ranked=with_repeats), _ROWS), "held": (held, HELD)}
            for name, (groups, schema) in inputs.items():
                _write(path := Path(folder, f"{name}.parquet"), groups, schema)
                db.read_parquet(str(path)).create_view(name)
            statements = ["CREATE TABLE verdicts AS FROM duplicates", *(_STATEMENTS if "rows" in inputs else ())]
            ordered = str(Path(folder, "verdicts.parquet")).replace("'", "''")
            statements += [_REPEATS] if with_repeats else []
            statements.append(f"COPY (FROM verdicts ORDER BY number, chunk, drops) TO '{ordered}'")
            _execute(db, ";".join(statements), build)
        spans: list[list[int]] = []
        file = build.store(_groups(Path(folder, "verdicts.parquet"), spans), VERDICTS)
    build.slice.cursor |= {"files": [file], "spans": spans}


def verdicts_on(build: Build, piece: Piece) -> dict[int, dict[int, dict[str, Any]]]:
    """By the record's number, and then by the chunk's place."""
    found: dict[int, dict[int, dict[str, Any]]] = {}
    for cursor in contract.cursors(build.job, JOINING):
        if groups := [
            at for at, (first, last) in enumerate(cursor["spans"]) if first < piece.end and last >= piece.first
        ]:
            table = Stored(*cursor["files"][0]).read(VERDICTS.names, groups)
            for row in table.filter((pc.field("number") >= piece.first) & (pc.field("number") < piece.end)).to_pylist():
                found.setdefault(row["number"], {})[row["chunk"]] = row
    return found


def _duplicates(build: Build) -> Iterator[tables.Table]:
    for file in build.slice.checking(build.results(COMPARING)):
        table = file.read([name for name in VERDICTS.names if name != "chunk"])
        table = table.filter(pc.is_valid(table["drops"]))
        yield table.append_column("chunk", pa.repeat(WHOLE, len(table))).select(VERDICTS.names)


def _rows(build: Build, *, ranked: bool) -> Iterator[tables.Table]:
    """The records that have passed, or their chunks."""
    claim = comparing.claims(build.sources.values())
    for piece, part in build.parts():
        table = part.read(["rule", "own_key", "row_keys", "row_ids", *(comparing.CLAIM if ranked else ["url"])])
        passed = np.flatnonzero(pc.equal(table["rule"], ""))
        table = table.take(passed).combine_chunks()
        found = [claim(piece.slug, row)[:2] for row in table.select(comparing.CLAIM).to_pylist()] if ranked else []
        priority, rank = np.array(found or np.zeros((len(table), 2)), np.int64).reshape(-1, 2).T
        of = np.asarray(pc.list_parent_indices(table["row_keys"]), np.int64)
        places = np.arange(len(of)) - of.searchsorted(of)
        keys, ids = pc.list_flatten(table["row_keys"]), pc.list_flatten(table["row_ids"])
        columns = [part.first + passed[of], places, keys, table["own_key"].take(of), priority[of], rank[of]]
        yield pa.table([*columns, ids, table["url"].take(of)], schema=_ROWS)


def _write(path: Path, groups: Iterable[tables.Table], schema: Any) -> None:
    with pq.ParquetWriter(path, schema) as writer:
        for group in filter(len, groups):
            writer.write_table(group)


def _execute(db: Any, statements: str, build: Build) -> None:
    """In another thread, so that this one can keep the lease, and stop it."""
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(db.execute, statements)
        try:
            while wait([running], timeout=0.25).not_done:
                build.slice.check()
        except BaseException:
            db.interrupt()
            raise
        running.result()


def _groups(path: Path, spans: list[list[int]]) -> Iterator[tables.Table]:
    """Notes the first and last number of each."""
    for batch in pq.ParquetFile(path).iter_batches(GROUP_ROWS):
        spans.append([batch["number"][0].as_py(), batch["number"][-1].as_py()])
        yield pa.Table.from_batches([batch]).cast(VERDICTS)
