"""Reads, writes and compacts Delta tables on a Dask cluster.

The driver plans and commits. Workers get pieces that hold all they need, and never read the log.
"""

import contextlib
import dataclasses
from collections.abc import Iterator
from typing import Any

try:
    import dask
    import dask.dataframe as dd
    import distributed
    import pandas as pd
    from dask.dataframe.utils import meta_nonempty
except ImportError as missing:
    raise ImportError("silt.dask needs Dask: install silt-delta[dask]") from missing

from silt import _statements
from silt._connection import Connection, Location, connect
from silt._cursor import Cursor
from silt._errors import misuse
from silt._statements import Columns, Mode, Version

__all__ = ["optimize", "read", "write"]

_SOURCE = "dask_partition"


@dataclasses.dataclass(frozen=True, repr=False)  # a piece may hold credentials; logs must not
class _Piece:
    text: str
    time_zone: str


def _plan(driver: Connection, sql: str, least: int = 1) -> list[_Piece]:
    [(time_zone,)] = driver.execute("SELECT current_setting('TimeZone')").fetchall()
    planned = Cursor(driver)._hold(driver._session.plan_pieces(sql, least))
    return [_Piece(text, time_zone) for (text,) in planned]


def _commit(driver: Connection, outcomes: list[str]) -> None:
    with driver._reporting():
        driver._session.commit_pieces(outcomes)


def _client() -> Any:
    try:
        return distributed.get_client()
    except ValueError:
        return None


@contextlib.contextmanager
def _running(piece: _Piece, source: Any = None) -> Iterator[Cursor]:
    """Runs a piece with one task's share of its worker: a thread, and a part of the memory."""
    with connect("/nonexistent") as session:  # a piece needs no warehouse, nor a working folder
        session.execute("SET threads = 1")
        session.execute("SET TimeZone = ?", [piece.time_zone])
        with contextlib.suppress(ValueError):  # not on a worker
            worker = distributed.get_worker()
            if limit := worker.memory_manager.memory_limit:
                session.execute(f"SET memory_limit = '{limit // (2 * worker.state.nthreads)} B'")
        if source is not None:
            session.register(_SOURCE, source)
        yield Cursor(session)._hold(session._session.run_piece(piece.text))


def _to_pandas(rows: Cursor) -> Any:
    # NumPy's types would turn integers into floats in just the partitions that have a NULL.
    return rows.to_arrow().to_pandas(types_mapper=pd.ArrowDtype)


def _read_piece(piece: _Piece) -> Any:
    with _running(piece) as rows:
        return _to_pandas(rows)


def _write_piece(piece: _Piece, partition: Any = None) -> str:
    with _running(piece, partition) as rows:
        [(outcome,)] = rows
        return str(outcome)


def read(
    table: Location,
    version: Version | None = None,
    *,
    columns: Columns | None = None,
    where: str | None = None,
    connection: Connection | None = None,
) -> Any:
    """A Dask DataFrame of one snapshot, with Arrow-backed columns. `where` is a SQL condition."""
    sql = _statements.select_sql(_statements.table_sql(table, connection), version, columns, where)
    client = _client()
    threads = sum(client.nthreads().values()) if client else dask.system.CPU_COUNT
    with _statements.borrowed(connection) as driver, driver._atomic():
        pieces = _plan(driver, sql, max(threads, 1))
        meta = _to_pandas(driver.execute(f"{sql} LIMIT 0"))
    return dd.from_map(_read_piece, pieces, meta=meta, label="silt-read", enforce_metadata=False)


def _run_and_commit(driver: Connection, tasks: list[Any]) -> None:
    """Each task gives one outcome however often it ran, so no row is committed twice."""
    _commit(driver, list(dask.compute(*tasks)))


def _sample(frame: Any) -> Any:
    """Made-up rows of the frame's types, for a new table to take its own from."""
    sample = meta_nonempty(frame._meta)
    for name, column in pd.DataFrame(sample).items():
        if type(column.iloc[0]) is object:
            raise misuse(
                f"column {name!r} holds Python objects, so its type in a new table is unknown",
                "Give it a pd.ArrowDtype with astype, or CREATE the table first and append.",
            )
    return sample


def write(
    frame: Any,
    table: Location,
    mode: Mode = "error",
    partition_by: Columns | None = None,
    *,
    connection: Connection | None = None,
) -> None:
    """Writes a Dask DataFrame in one commit, as `silt.write` would."""
    name = _statements.table_sql(table, connection)
    with _statements.borrowed(connection) as driver, driver._atomic():
        if _statements.must_create(driver, name, mode, partition_by):
            with _statements.registered(driver, _sample(frame)) as sample:
                create = _statements.create_sql(driver, name, partition_by, sample)
                driver.execute(f"{create} LIMIT 0")
        elif mode == "ignore":
            return
        [piece] = _plan(driver, _statements.insert_sql(name, mode, _SOURCE))
        shared = dask.delayed(piece, traverse=False)
        _run_and_commit(driver, [dask.delayed(_write_piece)(shared, p) for p in frame.to_delayed()])


def optimize(
    table: Location,
    *,
    where: str | None = None,
    zorder_by: Columns | None = None,
    connection: Connection | None = None,
) -> None:
    """`Table.optimize`, with each group of files rewritten by a worker, in one commit."""
    sql = _statements.optimize_sql(_statements.table_sql(table, connection), where, zorder_by)
    with _statements.borrowed(connection) as driver:
        _run_and_commit(driver, [dask.delayed(_write_piece)(p) for p in _plan(driver, sql)])
