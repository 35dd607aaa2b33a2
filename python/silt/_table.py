"""Tables by path or by name, for those who would sooner call functions than write SQL."""

import contextlib
import functools
import operator
from collections.abc import Iterator
from typing import Any

from silt import _display
from silt._connection import Connection, Location, connect
from silt._cursor import Cursor
from silt._errors import Error, Status
from silt._statements import (
    Columns,
    Mode,
    Version,
    as_of,
    borrowed,
    create_sql,
    insert_sql,
    must_create,
    optimize_sql,
    registered,
    run_own,
    run_where,
    select_sql,
    table_sql,
)


def read(
    table: Location,
    version: Version | None = None,
    *,
    columns: Columns | None = None,
    where: str | None = None,
    connection: Connection | None = None,
) -> Cursor:
    """A table's rows, now or at a version or time. `where` is a SQL condition."""
    sql = select_sql(table_sql(table, connection), version, columns, where)
    return run_where(connection or connect(), sql, where)


def write(
    table: Location,
    data: Any,
    mode: Mode = "error",
    partition_by: Columns | None = None,
    *,
    connection: Connection | None = None,
) -> None:
    """Writes Arrow-capable `data` in one commit, and makes the table if it is missing.

    `mode` says what to do if the table is there. Columns match by name.
    """
    name = table_sql(table, connection)
    with borrowed(connection) as session, registered(session, data) as source:
        if must_create(session, name, mode, partition_by):
            try:
                run_own(session, create_sql(session, name, partition_by, source))
                return
            except Error as error:
                # Another writer made the table first. A frame can be written again; a stream not.
                lost_race = error.status in (Status.EXISTS, Status.CONFLICT)
                if not lost_race or session.in_transaction or not hasattr(data, "__len__"):
                    raise
                if must_create(session, name, mode, partition_by):
                    raise
        if mode != "ignore":
            run_own(session, insert_sql(name, mode, source))


class Report(list[dict[str, Any]]):
    """A list of dictionaries that a notebook shows as a table."""

    def __init__(self, cursor: Cursor) -> None:
        self._columns = [column[:2] for column in cursor.description or []]
        super().__init__(dict(zip(dict(self._columns), row, strict=True)) for row in cursor)

    def _repr_html_(self) -> str:
        return _display.as_html(self._columns, [tuple(row.values()) for row in self])


class Timeline(str):
    """An SVG document, which a notebook shows as a picture."""

    def _repr_svg_(self) -> str:
        return str(self)


class Table:
    """A Delta table. Each call sees its latest version."""

    def __init__(self, table: Location, *, connection: Connection | None = None) -> None:
        self._name = table_sql(table, connection)
        self._connection = connection or connect()
        run_own(self._connection, f"DESCRIBE {self._name}")

    def _report(self, sql: str) -> Report:
        return Report(run_own(self._connection, sql))

    def version(self) -> int:
        return int(self.history(1)[0]["version"])

    def read(
        self,
        version: Version | None = None,
        *,
        columns: Columns | None = None,
        where: str | None = None,
    ) -> Cursor:
        return run_where(self._connection, select_sql(self._name, version, columns, where), where)

    def history(self, limit: int | None = None) -> Report:
        """The commits, newest first, as DESCRIBE HISTORY gives them."""
        most = "" if limit is None else f" LIMIT {operator.index(limit)}"
        return self._report(f"DESCRIBE HISTORY {self._name}{most}")

    def versions(self) -> Report:
        """Which versions can be read, and for how long, as DESCRIBE VERSIONS gives them."""
        return self._report(f"DESCRIBE VERSIONS {self._name}")

    def timeline(self) -> Timeline:
        return Timeline(self._connection._session.timeline(self._name))

    def restore(self, version: Version) -> None:
        """Makes a new version that equals the table at an older version or time."""
        run_own(self._connection, f"RESTORE TABLE {self._name} TO {as_of(version)}")

    def optimize(self, *, where: str | None = None, zorder_by: Columns | None = None) -> None:
        """Compacts or clusters the files. `where` is a SQL condition on partition columns."""
        run_where(self._connection, optimize_sql(self._name, where, zorder_by), where)

    def vacuum(
        self,
        retention_hours: float | None = None,
        *,
        dry_run: bool = True,
        enforce_retention_duration: bool = True,
    ) -> list[str]:
        """Lists the files that no retained version needs; with `dry_run=False`, deletes them."""
        retain = "" if retention_hours is None else f" RETAIN {float(retention_hours)} HOURS"
        sql = f"VACUUM {self._name}{retain}"
        with contextlib.nullcontext() if enforce_retention_duration else self._unchecked():
            paths = [row[0] for row in run_own(self._connection, f"{sql} DRY RUN")]
            if not dry_run:
                run_own(self._connection, sql)
        return paths

    @contextlib.contextmanager
    def _unchecked(self) -> Iterator[None]:
        execute = functools.partial(run_own, self._connection)
        [(before,)] = execute("SELECT current_setting('delta_retention_check')").fetchall()
        execute("SET delta_retention_check = false")
        try:
            yield
        finally:
            execute("SET delta_retention_check = ?", [before])

    def __repr__(self) -> str:
        return f"<silt.Table {self._name}>"

    def _repr_svg_(self) -> str:
        return str(self.timeline())
