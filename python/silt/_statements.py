"""The SQL behind the functions on tables, which the local and the Dask ones share."""

import contextlib
import datetime as dt
import operator
import os
import re
import uuid
from collections.abc import Iterator, Sequence
from typing import Any, Literal, TypeAlias, get_args

from silt._connection import Connection, Location, connect
from silt._cursor import Cursor
from silt._errors import Error, ProgrammingError, Status, misuse
from silt._params import Parameters, quote_name, quote_text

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


def last_where_sql(where: str | None) -> str:
    """A WHERE clause that ends its statement, so that the history shows it as it was written."""
    if isinstance(where, list | tuple):
        raise misuse("where is a SQL condition, not a list of filters", 'Write where="a > 1".')
    return "" if where is None else f" WHERE {where}"


def where_sql(where: str | None) -> str:
    return last_where_sql(where) and f" WHERE ({where}\n)"  # it may end in a comment


def optimize_sql(table: str, where: str | None, zorder_by: Columns | None) -> str:
    order = f" ZORDER BY ({column_list(zorder_by)})" if zorder_by else ""
    return f"OPTIMIZE {table}{where_sql(where)}{order}"


def run_own(connection: Connection, sql: str, parameters: Parameters | None = None) -> Cursor:
    """Runs SQL that was written here, which is DuckDB's whatever the connection's dialect is."""
    return connection.execute(f"/* duckdb */ {sql}", parameters)


def run_where(connection: Connection, sql: str, where: str | None) -> Cursor:
    """The same for SQL that holds the user's condition."""
    if where is not None:
        [(dialect,)] = run_own(connection, "SELECT current_setting('dialect')").fetchall()
        if dialect.lower() == "spark":
            raise misuse(
                "where is DuckDB's SQL, and this connection is in the Spark dialect",
                "Write the statement in SQL.",
            )
    return run_own(connection, sql)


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
        run_own(connection, f"DESCRIBE HISTORY {table} LIMIT 1")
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
        [(actual,)] = run_own(connection, query).fetchall()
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
    values = (_in_microseconds(*column[:2]) for column in run_own(connection, f"DESCRIBE {source}"))
    partitions = f" PARTITIONED BY ({column_list(partition_by)})" if partition_by else ""
    return f"CREATE TABLE {table}{partitions} AS SELECT {', '.join(values)} FROM {source}"


def insert_sql(table: str, mode: Mode, source: str) -> str:
    return f"INSERT {'OVERWRITE' if mode == 'overwrite' else 'INTO'} {table} BY NAME FROM {source}"
