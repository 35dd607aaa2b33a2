"""What is in the catalogs. DuckDB's listings give most of it, and SHOW CREATE TABLE the rest."""

import re
import weakref
from typing import Any, NamedTuple

from sqlalchemy import exc
from sqlalchemy.engine import Connection, default, reflection

from silt._params import quote_name
from silt.sqlalchemy import _types

_NAME = r'"(?:[^"]|"")*"'
_QUOTED = rf"{_NAME}|'(?:[^']|'')*'|`[^`]*`"
_TEXT = rf"""(?:{_QUOTED}|[^"'`\n])"""  # one piece of a line
_NAMES = rf"(?:{_NAME}|[., ])*"
_KEY = re.compile(
    rf"(?P<kind>[A-Z ]+) \((?P<columns>{_NAMES})\)"
    rf"(?: REFERENCES (?P<table>{_NAMES}?)(?: \((?P<referred>{_NAMES})\))?)? NOT ENFORCED"
)
_COLUMN = re.compile(
    rf"{_NAME} (?P<sized>(?:VAR)?CHAR\(\d+\)(?:\[\])*)?{_TEXT}*?"
    rf"(?: GENERATED (?P<when>ALWAYS|BY DEFAULT) AS (?:\((?P<computed>{_TEXT}*)\)"
    r"|IDENTITY(?: \((?:START WITH (?P<start>-?\d+))? ?(?:INCREMENT BY (?P<step>-?\d+))?\))?))?"
    rf"(?: COMMENT (?:{_QUOTED}))?"
)
_RELATIONS = """(
    SELECT database_name, schema_name, table_name, 'table' kind, comment, sql FROM duckdb_tables()
    UNION ALL
    SELECT database_name, schema_name, view_name, 'view', comment, sql FROM duckdb_views()
    WHERE NOT internal)"""
_IN_SCHEMA = "lower(database_name) = lower(?) AND lower(schema_name) = lower(?)"
_NAMED = f"{_IN_SCHEMA} AND lower(table_name) = lower(?)"
_TEMPORARY = "temp", "main"
_SPELLINGS: "weakref.WeakKeyDictionary[Connection, dict[str, str]]" = weakref.WeakKeyDictionary()


class _Relation(NamedTuple):
    database: str
    schema: str
    name: str
    kind: str
    comment: str | None
    sql: str


def _names(text: str | None) -> list[str]:
    return [name[1:-1].replace('""', '"') for name in re.findall(_NAME, text or "")]


def _query(connection: Connection, sql: str, *parameters: str) -> list[Any]:
    return list(connection.exec_driver_sql(f"/* duckdb */ {sql}", parameters))


def _spellings(connection: Connection) -> dict[str, str]:
    """How tables were asked for on this connection. Names are stored in lower case, but pandas
    looks for its own spelling in the list."""
    return _SPELLINGS.setdefault(connection, {})


def _cached(method: Any) -> Any:
    return reflection.cache(method)


# A schema is `name`, or `catalog.name` for one outside the current catalog.
class Reflection(default.DefaultDialect):
    def _get_default_schema_name(self, connection: Connection) -> str:
        return self._place(connection, None)[1]

    def _place(self, connection: Connection, schema: str | None) -> tuple[str, str]:
        if schema and "." in schema and not getattr(schema, "quote", False):
            database, _, name = schema.partition(".")
            return database, name
        [(database, current)] = _query(connection, "SELECT current_database(), current_schema()")
        return database, schema or current

    @_cached
    def _find(self, connection: Connection, name: str, schema: str | None, **kw: Any) -> Any:
        places = [self._place(connection, schema)]
        for place in places if schema else [_TEMPORARY, *places]:
            for found in _query(connection, f"FROM {_RELATIONS} WHERE {_NAMED}", *place, name):
                return _Relation(*found)
        return None

    def _relation(
        self, connection: Connection, name: str, schema: str | None, kw: Any
    ) -> _Relation:
        found: _Relation | None = self._find(
            connection, name, schema, info_cache=kw.get("info_cache")
        )
        if found is None:
            raise exc.NoSuchTableError(f"{schema}.{name}" if schema else name)
        return found

    @_cached
    def _definition(self, connection: Connection, name: str, schema: str | None, **kw: Any) -> Any:
        """A Delta table's columns and constraints, as text; none of anything else."""
        table = self._relation(connection, name, schema, kw)
        kind = "SELECT type FROM duckdb_databases() WHERE database_name = ?"
        if table.kind != "table" or _query(connection, kind, table.database) == [("duckdb",)]:
            return []
        [(sql,)] = _query(connection, f"SHOW CREATE TABLE {'.'.join(map(quote_name, table[:3]))}")
        lines = re.findall(rf"{_TEXT}+", sql)
        return [line[2:-1] for line in lines[1 : lines.index("USING delta")]]

    def _constraints(
        self, connection: Connection, name: str, schema: str | None, kind: str, kw: Any
    ) -> list[tuple[str, str]]:
        lines = self._definition(connection, name, schema, info_cache=kw.get("info_cache"))
        found = (re.fullmatch(rf"CONSTRAINT ({_NAME}) ({kind} .*)", line, re.S) for line in lines)
        return sorted((_names(match[1])[0], match[2]) for match in found if match)

    def _keys(
        self, connection: Connection, name: str, schema: str | None, kind: str, kw: Any
    ) -> list[tuple[str, re.Match[str]]]:
        texts = self._constraints(connection, name, schema, kind, kw)
        return [(key, match) for key, text in texts if (match := _KEY.fullmatch(text))]

    def _list(self, connection: Connection, place: tuple[str, str], kind: str) -> list[str]:
        sql = f"SELECT table_name FROM {_RELATIONS} WHERE {_IN_SCHEMA} AND kind = ? ORDER BY 1 ASC"
        spelt = _spellings(connection)
        return [spelt.get(name, name) for (name,) in _query(connection, sql, *place, kind)]

    @_cached
    def get_schema_names(self, connection: Connection, **kw: Any) -> list[str]:
        sql = """SELECT if(database_name = current_database(), '', database_name || '.')
                || schema_name
            FROM duckdb_schemas() WHERE database_name NOT IN ('system', 'temp', 'memory')
            AND schema_name NOT IN ('information_schema', 'pg_catalog') ORDER BY 1 ASC"""
        return [name for (name,) in _query(connection, sql)]

    @_cached
    def has_schema(self, connection: Connection, schema_name: str, **kw: Any) -> bool:
        place = self._place(connection, schema_name)
        return bool(
            _query(connection, f"SELECT 1 FROM duckdb_schemas() WHERE {_IN_SCHEMA}", *place)
        )

    @_cached
    def get_table_names(self, connection: Connection, schema: str | None = None, **kw: Any) -> Any:
        return self._list(connection, self._place(connection, schema), "table")

    @_cached
    def get_view_names(self, connection: Connection, schema: str | None = None, **kw: Any) -> Any:
        return self._list(connection, self._place(connection, schema), "view")

    @_cached
    def get_temp_table_names(self, connection: Connection, **kw: Any) -> list[str]:
        return self._list(connection, _TEMPORARY, "table")

    @_cached
    def get_temp_view_names(self, connection: Connection, **kw: Any) -> list[str]:
        return self._list(connection, _TEMPORARY, "view")

    @_cached
    def has_table(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> bool:
        self._ensure_has_table_connection(connection)
        found = self._find(connection, table_name, schema, info_cache=kw.get("info_cache"))
        if found:
            _spellings(connection)[found.name] = table_name
        return found is not None

    def get_view_definition(
        self, connection: Connection, view_name: str, schema: str | None = None, **kw: Any
    ) -> str:
        view = self._relation(connection, view_name, schema, kw)
        if view.kind != "view":
            raise exc.NoSuchTableError(view_name)
        return view.sql

    def get_table_comment(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        return {"text": self._relation(connection, table_name, schema, kw).comment}

    @_cached
    def get_columns(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> list[dict[str, Any]]:
        table = self._relation(connection, table_name, schema, kw)
        lines = self._definition(connection, table_name, schema, info_cache=kw.get("info_cache"))
        sql = f"""SELECT column_name, data_type, is_nullable, column_default, comment
            FROM duckdb_columns() WHERE {_NAMED} ORDER BY column_index ASC"""
        rows = _query(connection, sql, *table[:3])
        return [_column(lines[i] if lines else "", *row) for i, row in enumerate(rows)]

    def get_pk_constraint(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        for name, key in self._keys(connection, table_name, schema, "PRIMARY KEY", kw):
            return {"name": name, "constrained_columns": _names(key["columns"])}
        return reflection.ReflectionDefaults.pk_constraint()

    def get_unique_constraints(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        keys = self._keys(connection, table_name, schema, "UNIQUE", kw)
        return [{"name": name, "column_names": _names(key["columns"])} for name, key in keys]

    def get_foreign_keys(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        return [
            {
                "name": name,
                "constrained_columns": _names(key["columns"]),
                "referred_schema": ".".join(_names(key["table"])[:-1]) or None,
                "referred_table": _names(key["table"])[-1],
                "referred_columns": _names(key["referred"]),
                "options": {},
            }
            for name, key in self._keys(connection, table_name, schema, "FOREIGN KEY", kw)
        ]

    def get_check_constraints(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        checks = self._constraints(connection, table_name, schema, "CHECK", kw)
        return [{"name": name, "sqltext": text[len("CHECK (") : -1]} for name, text in checks]

    def get_indexes(
        self, connection: Connection, table_name: str, schema: str | None = None, **kw: Any
    ) -> Any:
        self._relation(connection, table_name, schema, kw)
        return []


def _column(
    line: str, name: str, kind: str, nullable: bool, fallback: str | None, comment: str | None
) -> dict[str, Any]:
    match = _COLUMN.fullmatch(line)
    detail = match.groupdict() if match else {}
    column = {
        "name": name,
        "type": _types.from_sql(detail.get("sized") or kind),
        "nullable": nullable,
        "default": fallback,
        "comment": comment,
        "autoincrement": bool(detail.get("when") and not detail["computed"]),
    }
    if detail.get("computed"):
        column["computed"] = {"sqltext": detail["computed"], "persisted": True}
    elif detail.get("when"):
        start, step = int(detail["start"] or 1), int(detail["step"] or 1)
        column["identity"] = {
            "always": detail["when"] == "ALWAYS",
            "start": start,
            "increment": step,
        }
    return column
