"""Tables by path or by name, for those who would sooner call functions than write SQL."""

import contextlib
import datetime as dt
import operator
import os
import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeAlias, get_args

from silt import _display
from silt._connection import Connection, Location, connect
from silt._cursor import Cursor
from silt._errors import Error, ProgrammingError, Status, misuse
from silt._params import quote_name, quote_text

Mode: TypeAlias = Literal["error", "append", "overwrite", "ignore"]
Version: TypeAlias = int | dt.date | str
Columns: TypeAlias = str | Sequence[str]

_NAME_PART = r'"(?:[^"]|"")+"|\w+'
_NAME = re.compile(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART})){{0,2}}")
# In a type's text. A field's name is quoted, or has a space after it.
_NANOSECONDS = re.compile(r'(?P<quoted>"[^"]*")|\bTIMESTAMP_NS(?![\w ])')


def table_sql(table: Location, connection: Connection | None) -> str:
    """How SQL spells a table. With a connection, text such as `a` or `a.b.c` is a name."""
    if connection is not None and isinstance(table, str) and _NAME.fullmatch(table):
        parts = re.findall(_NAME_PART, table)
        return ".".join(part if part[0] == '"' else quote_name(part) for part in parts)
    path = os.fspath(table)
    if not re.match(r"\w+:/", path):
        path = os.path.abspath(os.path.expanduser(path))
    return "delta.`" + path.replace("`", "``") + "`"


def as_list(columns: Columns) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)


def column_list(columns: Columns) -> str:
    return ", ".join(map(quote_name, as_list(columns)))


def as_of(version: Version) -> str:
    if isinstance(version, dt.date | str):
        return "TIMESTAMP AS OF " + quote_text(str(version))
    return f"VERSION AS OF {operator.index(version)}"


def select_sql(
    table: str, version: Version | None, columns: Columns | None, where: str | None
) -> str:
    sql = f"SELECT {'*' if columns is None else column_list(columns)} FROM {table}"
    if version is not None:
        sql += f" {as_of(version)}"
    return sql + where_sql(where)


def where_sql(where: str | None) -> str:
    if isinstance(where, list | tuple):
        raise misuse("where is a SQL condition, not a list of filters", 'Write where="a > 1".')
    return "" if where is None else f" WHERE ({where}\n)"  # it may end in a comment


def optimize_sql(table: str, where: str | None, zorder_by: Columns | None) -> str:
    order = f" ZORDER BY ({column_list(zorder_by)})" if zorder_by else ""
    return f"OPTIMIZE {table}{where_sql(where)}{order}"


@contextlib.contextmanager
def borrowed(connection: Connection | None) -> Iterator[Connection]:
    """The caller's connection, or one that lasts for the block."""
    with contextlib.nullcontext(connection) if connection else connect() as opened:
        yield opened


@contextlib.contextmanager
def registered(connection: Connection, data: Any) -> Iterator[str]:
    name = f"data_{uuid.uuid4().hex}"
    connection.register(name, data)
    try:
        yield name
    finally:
        connection.unregister(name)


def _exists(connection: Connection, table: str) -> bool:
    try:
        connection.execute(f"DESCRIBE HISTORY {table} LIMIT 1")
    except Error as error:
        if error.status != Status.NOT_FOUND:
            raise
        return False
    return True


def must_create(
    connection: Connection, table: str, mode: Mode, partition_by: Columns | None
) -> bool:
    """Whether a write has to make the table. Refuses one that does not suit the table there."""
    if mode not in get_args(Mode):
        raise misuse(f"there is no mode {mode!r}", f"The modes are {', '.join(get_args(Mode))}.")
    if not _exists(connection, table):
        return True
    if mode == "error":
        raise ProgrammingError(
            f"table {table} exists already", "Pass mode='append' or 'overwrite'.", Status.EXISTS
        )
    if partition_by is not None and mode != "ignore":
        query = f"SELECT partitionColumns FROM (DESCRIBE DETAIL {table})"
        [(actual,)] = connection.execute(query).fetchall()
        if [name.lower() for name in as_list(partition_by)] != [name.lower() for name in actual]:
            raise misuse(
                f"table {table} is partitioned by {actual}, not by {as_list(partition_by)}",
                "Leave partition_by out, or use CREATE OR REPLACE TABLE.",
            )
    return False


def _in_microseconds(name: str, kind: str) -> str:
    """Nanoseconds are the default of pandas, and Delta has only microseconds."""
    stored = _NANOSECONDS.sub(lambda found: found["quoted"] or "TIMESTAMP", kind)
    column = quote_name(name)
    return column if stored == kind else f"{column}::{stored} AS {column}"


def create_sql(
    connection: Connection, table: str, partition_by: Columns | None, source: str
) -> str:
    values = (_in_microseconds(*column[:2]) for column in connection.execute(f"DESCRIBE {source}"))
    partitions = f" PARTITIONED BY ({column_list(partition_by)})" if partition_by else ""
    return f"CREATE TABLE {table}{partitions} AS SELECT {', '.join(values)} FROM {source}"


def insert_sql(table: str, mode: Mode, source: str) -> str:
    return f"INSERT {'OVERWRITE' if mode == 'overwrite' else 'INTO'} {table} BY NAME FROM {source}"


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
    return (connection or connect()).execute(sql)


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
                session.execute(create_sql(session, name, partition_by, source))
                return
            except Error as error:
                # Another writer made the table first. A frame can be written again; a stream not.
                lost_race = error.status in (Status.EXISTS, Status.CONFLICT)
                if not lost_race or session.in_transaction or not hasattr(data, "__len__"):
                    raise
                if must_create(session, name, mode, partition_by):
                    raise
        if mode != "ignore":
            session.execute(insert_sql(name, mode, source))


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
        self._connection.execute(f"DESCRIBE {self._name}")

    def _report(self, sql: str) -> Report:
        return Report(self._connection.execute(sql))

    def version(self) -> int:
        return int(self.history(1)[0]["version"])

    def read(
        self,
        version: Version | None = None,
        *,
        columns: Columns | None = None,
        where: str | None = None,
    ) -> Cursor:
        return self._connection.execute(select_sql(self._name, version, columns, where))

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
        self._connection.execute(f"RESTORE TABLE {self._name} TO {as_of(version)}")

    def optimize(self, *, where: str | None = None, zorder_by: Columns | None = None) -> None:
        """Compacts or clusters the files. `where` is a SQL condition on partition columns."""
        self._connection.execute(optimize_sql(self._name, where, zorder_by))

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
            paths = [row[0] for row in self._connection.execute(f"{sql} DRY RUN")]
            if not dry_run:
                self._connection.execute(sql)
        return paths

    @contextlib.contextmanager
    def _unchecked(self) -> Iterator[None]:
        execute = self._connection.execute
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
