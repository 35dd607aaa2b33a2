"""SQLAlchemy's types as silt spells them, and back."""

import decimal
import re
import uuid
from collections.abc import Callable
from typing import Any

from sqlalchemy import types
from sqlalchemy.sql import compiler

_SINGLE_PRECISION = 24


class TINYINT(types.Integer):
    """An integer of one byte."""

    __visit_name__ = "TINYINT"


class Spelt(types.UserDefinedType[Any]):
    """A type that SQLAlchemy lacks, in silt's SQL: `Spelt("STRUCT(city VARCHAR)")`."""

    cache_ok = True

    def __init__(self, sql: str) -> None:
        self.sql = sql

    def get_col_spec(self, **kw: Any) -> str:
        return self.sql


class _Uuid(types.Uuid[Any]):
    """Delta has no such type, so it is text in the usual form."""

    def bind_processor(self, dialect: Any) -> Callable[[Any], Any]:
        return lambda value: None if value is None else str(uuid.UUID(str(value)))

    def literal_processor(self, dialect: Any) -> Callable[[Any], str]:
        return lambda value: f"'{uuid.UUID(str(value))}'"

    def result_processor(self, dialect: Any, coltype: Any) -> Callable[[Any], Any]:
        kind = uuid.UUID if self.as_uuid else str
        return lambda value: None if value is None else kind(str(value))


class _Numeric(types.Numeric[Any]):
    def result_processor(self, dialect: Any, coltype: Any) -> Any:
        """DuckDB divides and averages decimals as doubles."""
        if not self.asdecimal or coltype not in ("DOUBLE", "FLOAT"):
            return super().result_processor(dialect, coltype)  # type: ignore[no-untyped-call]
        places = self._effective_decimal_return_scale
        return lambda value: None if value is None else decimal.Decimal(f"{value:.{places}f}")


def _json_path(steps: Any) -> str:
    def step(key: Any) -> str:
        if isinstance(key, int):
            return f"[{key}]"
        return '."' + str(key).replace("\\", "\\\\").replace('"', '\\"') + '"'

    return "$" + "".join(map(step, steps if isinstance(steps, list | tuple) else [steps]))


class _JsonPath:
    def bind_processor(self, dialect: Any) -> Callable[[Any], str]:
        return _json_path

    def literal_processor(self, dialect: Any) -> Callable[[Any], str]:
        return lambda steps: "'" + _json_path(steps).replace("'", "''") + "'"


class _JsonIndex(_JsonPath, types.JSON.JSONIndexType):
    pass


class _JsonSteps(_JsonPath, types.JSON.JSONPathType):
    pass


CONVERSIONS: dict[Any, Any] = {
    types.Numeric: _Numeric,
    types.Float: types.Float,  # once a kind of Numeric
    types.Uuid: _Uuid,
    types.JSON.JSONIndexType: _JsonIndex,
    types.JSON.JSONPathType: _JsonSteps,
}


def _named(sql: str) -> Any:
    return lambda self, type_, **kw: sql


# ruff: noqa: N802, N815 - SQLAlchemy's names
class Compiler(compiler.GenericTypeCompiler):
    visit_TINYINT = _named("TINYINT")
    visit_DOUBLE = visit_DOUBLE_PRECISION = _named("DOUBLE")
    visit_TEXT = visit_CLOB = visit_NCLOB = visit_uuid = visit_UUID = _named("VARCHAR")
    visit_BINARY = visit_VARBINARY = _named("BLOB")
    visit_JSON = _named("JSON")
    visit_NVARCHAR: Any = compiler.GenericTypeCompiler.visit_VARCHAR
    visit_NCHAR: Any = compiler.GenericTypeCompiler.visit_CHAR

    def visit_FLOAT(self, type_: Any, **kw: Any) -> str:
        """With no precision asked for, it must hold any of Python's floats."""
        return "FLOAT" if type_.precision and type_.precision <= _SINGLE_PRECISION else "DOUBLE"

    def visit_DECIMAL(self, type_: Any, **kw: Any) -> str:
        """A bare DECIMAL would keep only three places."""
        if type_.precision is None:
            return f"DECIMAL(38, {18 if type_.scale is None else type_.scale})"
        return f"DECIMAL({type_.precision}, {type_.scale or 0})"

    visit_NUMERIC = visit_DECIMAL

    def visit_TIMESTAMP(self, type_: Any, **kw: Any) -> str:
        return "TIMESTAMPTZ" if type_.timezone else "TIMESTAMP"

    visit_DATETIME = visit_TIMESTAMP

    def visit_ARRAY(self, type_: Any, **kw: Any) -> str:
        return self.process(type_.item_type, **kw) + "[]" * int(type_.dimensions or 1)


_BY_NAME: dict[str, Callable[..., types.TypeEngine[Any]]] = {
    "BOOLEAN": types.BOOLEAN,
    "TINYINT": TINYINT,
    "SMALLINT": types.SMALLINT,
    "INTEGER": types.INTEGER,
    "BIGINT": types.BIGINT,
    "FLOAT": types.REAL,
    "DOUBLE": types.DOUBLE,
    "DECIMAL": types.DECIMAL,
    "VARCHAR": types.VARCHAR,
    "CHAR": types.CHAR,
    "BLOB": types.BLOB,
    "DATE": types.DATE,
    "TIME": types.TIME,
    "TIMESTAMP": types.TIMESTAMP,
    "TIMESTAMP WITH TIME ZONE": lambda: types.TIMESTAMP(timezone=True),
    "JSON": types.JSON,
    "UUID": types.UUID,
}


def from_sql(sql: str) -> types.TypeEngine[Any]:
    item = re.sub(r"(\[\])+$", "", sql)
    if item != sql:
        depth = (len(sql) - len(item)) // 2
        return types.ARRAY(from_sql(item), dimensions=depth if depth > 1 else None)
    found = re.fullmatch(r"([A-Z ]+)(?:\(([\d, ]+)\))?", sql)
    if not found or found[1] not in _BY_NAME:
        return Spelt(sql)
    return _BY_NAME[found[1]](*map(int, found[2].split(",") if found[2] else ()))
