"""A statement's result: rows for Python, or batches for any Arrow library."""

import collections
import importlib
import itertools
import os
import sys
import uuid
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from silt import _display, _native
from silt._errors import InterfaceError, misuse
from silt._params import Parameters

if TYPE_CHECKING:
    from silt._connection import Connection
    from silt._native import Reader, Result

Row: TypeAlias = tuple[Any, ...]
Description: TypeAlias = tuple[str, str, None, None, None, None, None]

# Types that Arrow carries as another: 128-bit integers as signed decimals, UUID as text.
_RESTORE: dict[str, Callable[[Any], Any]] = {
    "HUGEINT": int,
    "UHUGEINT": lambda signed: int(signed) % 2**128,
    "UUID": uuid.UUID,
}


class Commit(NamedTuple):
    """A version that a statement made. `metrics` are those of DESCRIBE HISTORY."""

    table: str
    version: int
    operation: str
    metrics: dict[str, int]


class Cursor:
    """Runs statements and holds the last one's result, whose rows can be read once."""

    def __init__(self, connection: "Connection") -> None:
        self.connection = connection
        self.arraysize = 1
        self._closed = False
        self._reset()

    def _reset(self) -> None:
        self.rowcount = -1
        self._commits: list[_native.Commit] = []
        self._is_text = False
        self._columns: list[tuple[str, str]] = []
        self._reader: Reader | None = None
        self._pending: collections.deque[Row] = collections.deque()

    def _check_open(self) -> None:
        if self._closed:
            raise InterfaceError("the cursor is closed")

    def execute(self, sql: str, parameters: Parameters | None = None) -> "Cursor":
        """Runs one statement with `?`, `$1` or `$name` parameters, or several without."""
        self._check_open()
        self._reset()
        return self._hold(self.connection._run(sql, parameters, self._commits))

    def _hold(self, result: "Result") -> "Cursor":
        self._columns, changed, self._is_text, self._reader = result
        self.rowcount = max(changed, -1)
        return self

    def executemany(self, sql: str, parameter_sets: Iterable[Parameters]) -> "Cursor":
        """Runs a statement once for each set of parameters, all in one transaction.

        An INSERT of a VALUES list takes the sets as its rows, and so writes one file.
        """
        self._check_open()
        self._reset()
        self.rowcount = max(self.connection._run_many(sql, parameter_sets, self._commits), -1)
        return self

    @property
    def commits(self) -> list[Commit]:
        """The versions that the last `execute` made, in order, even if it then failed."""
        return [Commit(os.fsdecode(entry[0]), *entry[1:]) for entry in self._commits]

    @property
    def description(self) -> list[Description] | None:
        """Each column's name and SQL type; None after a statement that gives no rows."""
        return [(*column, None, None, None, None, None) for column in self._columns] or None

    def _rows(self) -> "Reader":
        self._check_open()
        if self._reader is None:
            raise misuse("there are no rows to fetch: the last statement was not a query")
        return self._reader

    def _as_rows(self, columns: list[list[Any]]) -> list[Row]:
        for index, (_, kind) in enumerate(self._columns):
            if restore := _RESTORE.get(kind):
                columns[index] = [None if v is None else restore(v) for v in columns[index]]
        return list(zip(*columns, strict=True))

    def __iter__(self) -> "Cursor":
        return self

    def __next__(self) -> Row:
        while not self._pending:
            batch = self._rows().next()
            if batch is None:
                raise StopIteration
            self._pending.extend(self._as_rows(batch))
        return self._pending.popleft()

    def fetchone(self) -> Row | None:
        return next(self, None)

    def fetchmany(self, size: int | None = None) -> list[Row]:
        return list(itertools.islice(self, self.arraysize if size is None else size))

    def fetchall(self) -> list[Row]:
        reader, rows = self._rows(), list(self._pending)
        self._pending.clear()
        while (batch := reader.next()) is not None:
            rows += self._as_rows(batch)
        return rows

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        """The rows as an Arrow stream, in batches and without a copy."""
        reader = self._rows()
        if reader.started():
            raise misuse("this result has already been read", "Run the query again.")
        return reader.stream()

    def to_arrow(self) -> Any:
        """The rows as a `pyarrow.Table`."""
        return importlib.import_module("pyarrow").table(self)

    def to_pandas(self) -> Any:
        """The rows as a `pandas.DataFrame`, through pyarrow."""
        return self.to_arrow().to_pandas()

    def to_polars(self) -> Any:
        """The rows as a `polars.DataFrame`."""
        return importlib.import_module("polars").DataFrame(self)

    def _preview(self, wanted: int = _display.SHOWN_ROWS + 1) -> list[Row]:
        """The next rows, without consuming any. By default, one more than is shown."""
        rows, index = list(itertools.islice(self._pending, wanted)), 0
        while len(rows) < wanted and (batch := self._rows().peek(index, wanted)) is not None:
            rows += self._as_rows(batch)
            index += 1
        return rows

    def _repr_html_(self) -> str | None:
        is_table = self._reader and not self._is_text
        return _display.as_html(self._columns, self._preview()) if is_table else None

    def __repr__(self) -> str:
        if self._is_text:
            return "\n".join(row[-1] or "" for row in self._preview(sys.maxsize))
        if self._reader:
            return _display.as_text(self._columns, self._preview())
        return f"<silt.Cursor: rowcount {self.rowcount}>"

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing, as DB-API allows."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing, as DB-API allows."""

    def close(self) -> None:
        rowcount = self.rowcount  # which SQLAlchemy reads afterwards
        self._reset()
        self.rowcount, self._closed = rowcount, True

    def __enter__(self) -> "Cursor":
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()
