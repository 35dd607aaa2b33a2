"""silt: Delta Lake tables in SQL, with no JVM."""

import importlib
from types import ModuleType

from silt import _native
from silt._connection import Connection, connect
from silt._cursor import Commit, Cursor
from silt._errors import (
    ConflictError,
    DatabaseError,
    DataError,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    OutcomeUnknownError,
    PartialCommitError,
    ProgrammingError,
    Status,
    Warning,  # noqa: A004 - DB-API's name
)
from silt._table import Table, read, write
from silt._types import (
    BINARY,
    DATETIME,
    NUMBER,
    ROWID,
    STRING,
    Binary,
    Date,
    DateFromTicks,
    Time,
    TimeFromTicks,
    Timestamp,
    TimestampFromTicks,
)

__version__ = _native.version
apilevel = "2.0"
threadsafety = 1
paramstyle = "qmark"

__all__ = [
    "BINARY",
    "DATETIME",
    "NUMBER",
    "ROWID",
    "STRING",
    "Binary",
    "Commit",
    "ConflictError",
    "Connection",
    "Cursor",
    "DataError",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "Error",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "NotSupportedError",
    "OperationalError",
    "OutcomeUnknownError",
    "PartialCommitError",
    "ProgrammingError",
    "Status",
    "Table",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "Warning",
    "apilevel",
    "connect",
    "paramstyle",
    "read",
    "threadsafety",
    "write",
]


def __getattr__(name: str) -> ModuleType:
    """Makes `silt.dask` work after a plain `import silt`, which must not pay for Dask."""
    if name == "dask":
        return importlib.import_module("silt.dask")
    raise AttributeError(f"module 'silt' has no attribute {name!r}")
