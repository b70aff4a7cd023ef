"""Brings the table of vectors into line with that of chunks, a round at a time. Many workers share a round's texts."""

import base64
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from analytics.search.index import embedders, indexing, layouts, reading, rows, vectors, writing
from analytics.search.index.layouts import CHUNKS, UNIT_TEXTS, VECTORS
from stages.execution.jobs.contract import JobSlice, StartOver
from stages.execution.slices import Cursor

ROUND_CHUNKS = 6000


def plan(slice: JobSlice) -> None:
    """Which records this round takes, and which of their texts have no vector yet."""
    chunks, embedded = layouts.states(CHUNKS), layouts.states(VECTORS)
    records, digests, room = dict[str, list[int]](), set[int](), ROUND_CHUNKS
    for site_id in slice.checking(pk for pk, state in chunks.items() if state and embedded.get(pk) != state):
        own = _of_site(CHUNKS, site_id, "address", "digest")
        addresses = np.asarray(own["address"])
        missing = np.sort(addresses[~np.isin(addresses, _addresses(VECTORS, site_id))])
        taken = np.unique(missing[:room])
        records[str(site_id)] = taken.tolist()
        digests.update(np.asarray(own["digest"])[np.isin(addresses, taken)].tolist())
        if (room := room - max(len(missing), 10)) <= 0:
            break
    unknown = sorted(digests - vectors.known(digests).keys())
    slice.cursor |= {"records": records, "digests": unknown, "layout": layouts.layout(VECTORS)}


def embed(slice: JobSlice, planned: Cursor) -> None:
    """The vectors wait in the unit's cursor, so that a kill leaves no file behind."""
    _check_model(planned)
    among = {"site": list(map(int, planned["records"])), "digest": planned["digests"][int(slice.unit) :][:UNIT_TEXTS]}
    found = reading.read(
        CHUNKS, lambda dataset: reading.select(dataset, ["passage"], **among), rows.SHARED.empty_table()
    )
    if texts := list(dict.fromkeys(passage["text"] for passage in rows.passages(found))):
        made = embedders.of_texts(texts, slice.check).astype(np.float16)
        slice.cursor |= {"digests": list(map(rows.digest, texts)), "vectors": base64.b64encode(made.tobytes()).decode()}
        slice.items = len(texts)


def store(slice: JobSlice, planned: Cursor, made: list[Cursor]) -> None:
    _check_model(planned)
    fresh: dict[int, Any] = {}
    for one in filter(None, made):
        values = np.frombuffer(base64.b64decode(one["vectors"]), np.float16).reshape(len(one["digests"]), -1)
        fresh |= zip(one["digests"], values, strict=True)
    with writing.writer(VECTORS, slice) as writer:
        chunks = layouts.states(CHUNKS)
        for site_id in layouts.states(VECTORS).keys() - chunks.keys():
            writer.forget(site_id)
        for site_id, addresses in slice.checking(planned["records"].items()):
            if state := chunks.get(int(site_id)):
                _store_site(writer, int(site_id), state, addresses, fresh)
        writer.commit()
        indexing.tidy(writer, slice)


def _store_site(writer: writing.Writer, site_id: int, state: str, planned: list[int], fresh: dict[int, Any]) -> None:
    """The rows of a changed record stay until the site is done, since its new version takes their vectors."""
    held, wanted = _addresses(VECTORS, site_id), _addresses(CHUNKS, site_id)
    among = {"site": [site_id], "address": np.setdiff1d(planned, held).tolist()}
    new = reading.read(
        CHUNKS, lambda dataset: reading.select(dataset, rows.SHARED.names, **among), rows.SHARED.empty_table()
    )
    if len(new):
        digests = new["digest"].to_pylist()
        found = fresh | vectors.known(set(digests) - fresh.keys())
        lacking = new["address"].filter(pa.array([digest not in found for digest in digests]))
        if len(new := new.filter(pc.invert(pc.is_in(new["address"], lacking.combine_chunks())))):
            values = np.stack([found[digest] for digest in new["digest"].to_pylist()])
            writer.add(new.append_column("vector", pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])))
    is_done = np.isin(wanted, np.concatenate([held, np.asarray(new["address"])])).all()
    writer.delete(site_id, np.setdiff1d(held, wanted).tolist() if is_done else [])
    writer.note(site_id, state if is_done else "", {})


def _check_model(planned: Cursor) -> None:
    if planned["layout"] != layouts.layout(VECTORS):
        raise StartOver


def _of_site(table: str, site_id: int, *columns: str) -> pa.Table:
    empty = rows.SHARED.empty_table()
    return reading.read(table, lambda dataset: reading.select(dataset, list(columns), site=[site_id]), empty)


def _addresses(table: str, site_id: int) -> Any:
    return np.unique(np.asarray(_of_site(table, site_id, "address")["address"], np.int64))
