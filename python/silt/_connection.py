"""A session with silt, as a DB-API connection."""

import contextlib
import os
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, get_args

from silt import _errors, _native, _params
from silt._cursor import Cursor
from silt._params import Parameters

if TYPE_CHECKING:
    from silt._native import Commit, Notice, Result

Location: TypeAlias = str | os.PathLike[str]
Dialect: TypeAlias = Literal["duckdb", "spark"]

_WARNING = 0  # silt_notice_kind
_NATIVE_VALUES = 0  # silt_values
_ALWAYS_IN_TRANSACTION = (
    "With autocommit=False every statement is in a transaction. Turn it on for this one."
)


def arrow_stream(data: Any) -> object:
    """A capsule that holds the Arrow stream of a frame, table or reader."""
    if not hasattr(data, "__arrow_c_stream__"):
        raise _errors.misuse(
            f"a {type(data).__name__} is not Arrow data: it has no __arrow_c_stream__ method",
            "Pass a frame, table or reader from pyarrow, Polars, pandas or DuckDB.",
        )
    index: Any = getattr(data, "index", None)
    if getattr(index, "names", None) == [None]:
        # A filtered pandas frame would bring its leftover row labels along as a column.
        data = data.reset_index(drop=True)
    elif hasattr(index, "step") and index.name not in data:
        # pandas holds evenly spaced keys as a range, which Arrow would leave out.
        data = data.set_axis(index.to_numpy()).rename_axis(index.name)
    return data.__arrow_c_stream__()


def _is_in_memory(data: Any) -> bool:
    """Whether holding on to its batches costs nothing. DuckDB's relations are worked out anew."""
    return hasattr(data, "__len__") and "duckdb" not in type(data).__module__


def _caller_level() -> int:
    """The `stacklevel` that makes a warning point at the user's own line."""
    ours = (os.path.dirname(__file__) + os.sep, contextlib.__file__)
    files = (frame.f_code.co_filename for frame, _ in traceback.walk_stack(sys._getframe(1)))
    return next((level for level, file in enumerate(files, 1) if not file.startswith(ours)), 1)


class Connection:
    """A session. Statements from several threads take turns on it."""

    def __init__(
        self,
        warehouse: Location | None = None,
        *,
        read_only: bool = False,
        autocommit: bool = True,
        dialect: Dialect = "duckdb",
    ) -> None:
        self._autocommit = autocommit
        self._notices: list[Notice] = []
        self._sources: dict[str, Any] = {}
        location = None if warehouse is None else os.fspath(warehouse)
        if dialect not in get_args(Dialect):
            raise _errors.misuse(f"there is no dialect {dialect!r}", "Pass 'duckdb' or 'spark'.")
        self._session = _native.Session(location, read_only, self._notices)
        if dialect != "duckdb":
            self._control(f"SET dialect = '{dialect}'")

    def _run(self, sql: str, parameters: Parameters | None, commits: "list[Commit]") -> "Result":
        params = _params.encode(parameters)
        with self._statement(sql):
            return self._session.run(sql, params, _NATIVE_VALUES, commits)

    def _run_many(self, sql: str, sets: Iterable[Parameters], commits: "list[Commit]") -> int:
        params, count = _params.encode_sets(sets)
        with self._statement(sql):
            return self._session.run_many(sql, params, count, commits)

    @contextlib.contextmanager
    def _statement(self, sql: str) -> Iterator[None]:
        if not self._autocommit and not self.in_transaction:
            self._control("BEGIN")
        with self._reporting():
            self._renew_sources(sql)
            try:
                yield
            except _errors.ProgrammingError as error:
                if self._autocommit or "cannot run inside a transaction" not in error.message:
                    raise
                raise _errors.misuse(error.message, _ALWAYS_IN_TRANSACTION) from None

    def _control(self, sql: str) -> None:
        with self._reporting():
            self._session.run(sql, [], _NATIVE_VALUES)

    @contextlib.contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        finally:
            while self._notices:
                self._report(*self._notices.pop(0))

    def _report(self, kind: int, message: bytes, *details: object) -> None:
        if kind == _WARNING:
            warnings.warn(
                message.decode(errors="replace"), _errors.Warning, stacklevel=_caller_level()
            )

    def _renew_sources(self, sql: str) -> None:
        text = sql.lower() if self._sources else ""
        for name, data in self._sources.items():
            if name.replace('"', '""') in text or name in text:
                self._session.register(name, None)  # DuckDB 2 gives one stream at a time
                self._session.register(name, arrow_stream(data), _is_in_memory(data))

    def cursor(self) -> Cursor:
        return Cursor(self)

    def execute(self, sql: str, parameters: Parameters | None = None) -> Cursor:
        """`Cursor.execute` on a new cursor."""
        return self.cursor().execute(sql, parameters)

    def executemany(self, sql: str, parameter_sets: Iterable[Parameters]) -> Cursor:
        """`Cursor.executemany` on a new cursor."""
        return self.cursor().executemany(sql, parameter_sets)

    def register(self, name: str, data: Any) -> None:
        """Makes Arrow data readable as table `name`: a frame many times, a stream once."""
        self._sources.pop(name.lower(), None)
        self._session.register(name, arrow_stream(data), _is_in_memory(data))
        # Only data that knows its size is held whole, and so can give its stream again.
        if hasattr(data, "__len__"):
            self._sources[name.lower()] = data

    def unregister(self, name: str) -> None:
        self._sources.pop(name.lower(), None)
        self._session.register(name, None)

    @property
    def autocommit(self) -> bool:
        """Whether each statement commits by itself. Turning it on commits what is waiting."""
        return self._autocommit

    @autocommit.setter
    def autocommit(self, on: bool) -> None:
        if on not in (True, False):
            raise _errors.misuse(f"autocommit is True or False, and not {on!r}")
        if on and not self._autocommit:
            self.commit()
        self._autocommit = bool(on)

    @property
    def in_transaction(self) -> bool:
        return self._session.in_transaction()

    def commit(self) -> None:
        """Commits the open transaction, if there is one."""
        self._control("COMMIT" if self.in_transaction else "")

    def rollback(self) -> None:
        """Rolls back the open transaction, if there is one."""
        self._control("ROLLBACK" if self.in_transaction else "")

    @contextlib.contextmanager
    def transaction(self) -> Iterator["Connection"]:
        """A block that commits at its end, or rolls back if it raises."""
        self._control("BEGIN")
        try:
            yield self
        except BaseException:
            self.rollback()
            raise
        self.commit()

    def _atomic(self) -> contextlib.AbstractContextManager[object]:
        """A transaction, unless the statements to come are in one anyway."""
        alone = self._autocommit and not self.in_transaction
        return self.transaction() if alone else contextlib.nullcontext()

    def interrupt(self) -> None:
        """Stops the statement that another thread is running on this connection."""
        self._session.interrupt()

    def close(self) -> None:
        """Rolls back an open transaction and ends the session."""
        self._session.close()
        self._sources.clear()

    def __enter__(self) -> "Connection":
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        try:
            if failure is None and self.in_transaction:
                self.commit()
        finally:
            self.close()


def connect(
    warehouse: Location | None = None,
    *,
    read_only: bool = False,
    autocommit: bool = True,
    dialect: Dialect = "duckdb",
) -> Connection:
    """Opens a session on a warehouse folder or URL; the default is ./silt-warehouse.

    Each statement commits by itself. With `autocommit=False`, a transaction is always open and
    `commit` ends it. With `dialect="spark"`, statements are read as Spark SQL.
    """
    return Connection(warehouse, read_only=read_only, autocommit=autocommit, dialect=dialect)
