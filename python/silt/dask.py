"""Reads, writes, changes and compacts Delta tables on a Dask cluster.

The driver plans and commits. Workers get pieces that hold all they need, and never read the log.
"""

import contextlib
import dataclasses
import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    from silt._native import Result

__all__ = ["delete", "merge", "optimize", "read", "update", "write"]

_SOURCE = "dask_partition"
_WORKER_BYTES = 250_000_000  # about what a worker takes with pandas and Arrow loaded
# Those that can change what a statement gives.
_SETTINGS = (
    "TimeZone",
    "Calendar",
    "default_collation",
    "default_null_order",
    "default_order",
    "delta_skipping",
    "ieee_floating_point_ops",
    "integer_division",
    "old_implicit_casting",
)


@dataclasses.dataclass(frozen=True, repr=False)  # a piece may hold credentials; logs must not
class _Piece:
    text: str
    settings: tuple[str, ...]
    source: str = _SOURCE  # what its statement calls a partition


def _pieces(driver: Connection, planned: "Result") -> list[_Piece]:
    texts = Cursor(driver)._hold(planned).fetchall()
    values = ", ".join(f"current_setting('{name}')::VARCHAR" for name in _SETTINGS)
    [settings] = driver.execute(f"SELECT {values}").fetchall()
    return [_Piece(text, settings) for (text,) in texts]


def _plan(driver: Connection, sql: str, least: int = 1) -> list[_Piece]:
    return _pieces(driver, driver._session.plan_pieces(sql, least))


def _commit(driver: Connection, outcomes: list[str]) -> None:
    with driver._reporting():
        driver._session.commit_pieces(outcomes)


def _client() -> Any:
    try:
        return distributed.get_client()
    except ValueError:
        return None


def _threads() -> int:
    client = _client()
    return max(int(sum(client.nthreads().values()) if client else dask.system.CPU_COUNT), 1)


@contextlib.contextmanager
def _running(piece: _Piece, source: Any = None) -> Iterator[Cursor]:
    """Runs a piece with one task's share of its worker: a thread, and a part of the memory."""
    with connect("/nonexistent") as session:  # a piece needs no warehouse, nor a working folder
        session.execute("SET threads = 1")
        for name, value in zip(_SETTINGS, piece.settings, strict=True):
            session.execute(f"SET {name} = ?", [value])
        with contextlib.suppress(ValueError):  # not on a worker
            worker = distributed.get_worker()
            if limit := worker.memory_manager.memory_limit:
                spare = max(limit - _WORKER_BYTES, limit // 4)
                session.execute(f"SET memory_limit = '{spare // (2 * worker.state.nthreads)} B'")
        if source is not None:
            session.register(piece.source, source)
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
    with _statements.borrowed(connection) as driver, driver._atomic():
        pieces = _plan(driver, sql, _threads())
        meta = _to_pandas(driver.execute(f"{sql} LIMIT 0"))
    return dd.from_map(_read_piece, pieces, meta=meta, label="silt-read", enforce_metadata=False)


# Each task gives one outcome however often it ran, so no row is committed twice.


def _run_each(pieces: list[_Piece]) -> list[str]:
    return list(dask.compute(*[dask.delayed(_write_piece)(piece) for piece in pieces]))


def _run_on_partitions(piece: _Piece, frame: Any) -> list[str]:
    shared = dask.delayed(piece, traverse=False)
    return list(dask.compute(*[dask.delayed(_write_piece)(shared, p) for p in frame.to_delayed()]))


def _sample(frame: Any, place: str, otherwise: str) -> Any:
    """Made-up rows of the frame's types."""
    sample = meta_nonempty(frame._meta)
    for name, column in pd.DataFrame(sample).items():
        if type(column.iloc[0]) is object:
            raise misuse(
                f"column {name!r} holds Python objects, so its type in {place} is unknown",
                f"Give it a pd.ArrowDtype with astype, or {otherwise}.",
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
            rows = _sample(frame, "a new table", "CREATE the table first and append")
            with _statements.registered(driver, rows) as sample:
                create = _statements.create_sql(driver, name, partition_by, sample)
                driver.execute(f"{create} LIMIT 0")
        elif mode == "ignore":
            return
        [piece] = _plan(driver, _statements.insert_sql(name, mode, _SOURCE))
        _commit(driver, _run_on_partitions(piece, frame))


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
        _commit(driver, _run_each(_plan(driver, sql)))


def _change(sql: str, connection: Connection | None) -> None:
    with _statements.borrowed(connection) as driver, driver._atomic():
        _commit(driver, _run_each(_plan(driver, sql, _threads())))


def delete(
    table: Location, *, where: str | None = None, connection: Connection | None = None
) -> None:
    """`DELETE FROM table WHERE where`, with each group of files done by a worker, in one commit."""
    name = _statements.table_sql(table, connection)
    _change(f"DELETE FROM {name}{_statements.last_where_sql(where)}", connection)


def update(
    table: Location,
    assignments: str,
    *,
    where: str | None = None,
    connection: Connection | None = None,
) -> None:
    """`UPDATE table SET assignments WHERE where`, spread as `delete` is."""
    name = _statements.table_sql(table, connection)
    _check_sql("assignments", assignments, "n = n + 1, seen = now()")
    _change(f"UPDATE {name} SET {assignments}\n{_statements.last_where_sql(where)}", connection)


def _check_sql(parameter: str, value: object, example: str) -> None:
    if not isinstance(value, str):
        raise misuse(
            f"{parameter} is SQL text, not a {type(value).__name__}",
            f'Write {parameter}="{example}".',
        )


def merge(
    source: Any, table: Location, on: str, clauses: str, *, connection: Connection | None = None
) -> None:
    """`MERGE INTO table AS target USING source AS source ON on clauses`, in one commit.

    `source` is a Dask DataFrame or another Delta table.
    """
    _check_sql("on", on, "target.id = source.id")
    _check_sql("clauses", clauses, "WHEN MATCHED THEN UPDATE SET *")
    name = _statements.table_sql(table, connection)

    def merge_sql(rows: str) -> str:
        return f"MERGE INTO {name} AS target USING {rows} AS source ON {on}\n{clauses}"

    with _statements.borrowed(connection) as driver, driver._atomic():
        if isinstance(source, str | os.PathLike):
            other = _statements.table_sql(source, connection)
            driver.execute(f"DESCRIBE HISTORY {other} LIMIT 1")  # refuses all but a Delta table
            pieces = _plan(driver, merge_sql(other), _threads())
        elif isinstance(source, dd.DataFrame):
            sample = _sample(source, "a MERGE's source", "leave it out")
            with _statements.registered(driver, sample) as rows:
                [stage] = _plan(driver, merge_sql(rows))
            staged = _run_on_partitions(dataclasses.replace(stage, source=rows), source)
            pieces = _pieces(driver, driver._session.plan_next_pieces(staged, _threads()))
        else:
            raise misuse(
                f"the source is a {type(source).__name__}, not a Dask DataFrame or a Delta table",
                "Make one with dask.dataframe.from_pandas.",
            )
        _commit(driver, _run_each(pieces))
