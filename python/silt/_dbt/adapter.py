"""What dbt asks of a database beyond running SQL."""

import csv
import dataclasses
import decimal
import os
import re
import tempfile
from typing import Any, ClassVar

from dbt.adapters.base import BaseRelation, Column, available
from dbt.adapters.base.impl import ConstraintSupport
from dbt.adapters.capability import Capability, CapabilityDict, CapabilitySupport, Support
from dbt.adapters.sql import SQLAdapter
from dbt_common.contracts.constraints import ConstraintType
from dbt_common.contracts.metadata import CatalogTable, ColumnMetadata, TableMetadata

from silt._dbt.connections import SiltConnectionManager
from silt._errors import Error, Status
from silt._params import quote_name, quote_text

# DuckDB's types that a Delta table holds as another, as in docs/tables.md.
_STORED_AS = {
    "UUID": "VARCHAR",
    "JSON": "VARCHAR",
    "UTINYINT": "SMALLINT",
    "USMALLINT": "INTEGER",
    "UINTEGER": "BIGINT",
    "UBIGINT": "DECIMAL(20,0)",
    "HUGEINT": "DECIMAL(38,0)",
    "UHUGEINT": "DECIMAL(38,0)",
    "TIMESTAMP_S": "TIMESTAMP",
    "TIMESTAMP_MS": "TIMESTAMP",
}
_TYPE_PART = re.compile(r"""("(?:[^"]|"")*")|(ENUM\((?:'(?:[^']|'')*'|, )*\))|\w+(?=$|[,)\[])""")


def _stored_type(name: str) -> str:
    return _TYPE_PART.sub(lambda it: "VARCHAR" if it[2] else _STORED_AS.get(it[0], it[0]), name)


def _as_text(value: object) -> object:
    return f"{value:f}" if isinstance(value, decimal.Decimal) else value


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class SiltRelation(BaseRelation):
    require_alias: bool = False

    def _is_exactish_match(self, field: Any, value: str) -> bool:
        """Case never matters, in quotes or not."""
        return bool((self.path.get_lowered_part(field) or "") == value.lower())


@dataclasses.dataclass
class SiltColumn(Column):
    @property
    def data_type(self) -> str:
        """DuckDB's spelling is complete, and a VARCHAR has no length."""
        return str(self.dtype)

    def is_numeric(self) -> bool:
        return bool(re.fullmatch(r"(?i)(decimal|numeric)(\([\d, ]+\))?", self.dtype))

    def is_integer(self) -> bool:
        return self.dtype.upper() == "TINYINT" or bool(super().is_integer())


class SiltAdapter(SQLAdapter):
    ConnectionManager = SiltConnectionManager
    Relation = SiltRelation
    Column = SiltColumn

    CONSTRAINT_SUPPORT: ClassVar = {
        ConstraintType.check: ConstraintSupport.ENFORCED,
        ConstraintType.not_null: ConstraintSupport.ENFORCED,
        ConstraintType.unique: ConstraintSupport.NOT_SUPPORTED,
        ConstraintType.primary_key: ConstraintSupport.NOT_SUPPORTED,
        ConstraintType.foreign_key: ConstraintSupport.NOT_SUPPORTED,
    }
    _capabilities = CapabilityDict(
        {Capability.GetCatalogForSingleRelation: CapabilitySupport(Support.Full)}
    )

    @classmethod
    def date_function(cls) -> str:
        return "now()"

    def valid_incremental_strategies(self) -> list[str]:
        return ["append", "merge", "delete+insert", "insert_overwrite", "microbatch"]

    def _rows(self, sql: str) -> list[tuple[Any, ...]]:
        """There are none for what does not exist, which leaves a transaction as it was."""
        with self.connections.exception_handler(sql):
            try:
                session = self.connections.get_thread_connection().handle
                return list(session.execute(sql))
            except Error as error:
                if error.status != Status.NOT_FOUND:
                    raise
                return []

    # Names. SHOW opens no table, so one that is damaged or stale does not stop a run.

    def list_schemas(self, database: str) -> list[str]:
        name = database if database.startswith('"') else quote_name(database)
        return [row[1] for row in self._rows(f"SHOW SCHEMAS IN {name}")]

    def check_schema_exists(self, database: str, schema: str) -> bool:
        return schema.lower() in map(str.lower, self.list_schemas(database))

    def list_relations_without_caching(self, schema_relation: Any) -> list[Any]:
        schema = schema_relation.without_identifier()
        views = self._rows(f"SHOW VIEWS IN {schema}")
        return [
            self.Relation.create(
                schema.database, schema.schema, row[0], "view" if row in views else "table"
            )
            for row in self._rows(f"SHOW TABLES IN {schema}")
        ]

    @available.parse_list
    def get_columns_in_relation(self, relation: Any) -> list[SiltColumn]:
        """With the types that a table would store, so that a new batch compares with its target."""
        rows = self._rows(f"DESCRIBE {relation.render()}")
        return [SiltColumn(name, _stored_type(kind)) for name, kind, *_ in rows]

    def get_catalog_for_single_relation(self, relation: Any) -> Any:
        rows = self.execute_macro("silt_catalog", kwargs={"relations": [relation]})
        if not rows:
            return None
        database, schema, name, kind, comment = rows[0][:5]
        columns = {
            row["column_name"]: ColumnMetadata(
                row["column_type"],
                int(row["column_index"]),
                row["column_name"],
                row["column_comment"],
            )
            for row in rows
        }
        return CatalogTable(TableMetadata(kind, schema, name, database, comment), columns, {})

    # For the macros.

    @available
    def text(self, value: object) -> str:
        """A string literal."""
        return quote_text(str(value).lower() if isinstance(value, bool) else str(value))

    @available
    def layout(self, relation: Any) -> dict[str, Any]:
        """A table's partition and clustering columns, in lower case, and its properties."""
        [(partition_by, cluster_by, properties)] = self._rows(
            "SELECT partitionColumns, clusteringColumns, map_entries(properties) "
            f"FROM (DESCRIBE DETAIL {relation.render()})"
        )
        return {
            "partition_by": [name.lower() for name in partition_by],
            "cluster_by": [name.lower() for name in cluster_by],
            "tblproperties": {entry["key"]: entry["value"] for entry in properties},
        }

    @available
    def insert_seed(self, relation: Any, table: Any) -> str:
        """Inserts the rows, as dbt has read them, in one statement. Gives that statement."""
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "seed.csv")
            with open(path, "w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows(map(_as_text, row) for row in table.rows)
            columns = ", ".join(f"c{i}: 'VARCHAR'" for i in range(len(table.column_names)))
            sql = (
                f"INSERT INTO {relation.render()} FROM read_csv({quote_text(path)}, "
                f"auto_detect = false, header = false, new_line = '\\r\\n', quote = '\"', "
                f"escape = '\"', columns = {{{columns}}})"
            )
            self.add_query(sql)
        return sql

    # The types of a seed's columns.

    @classmethod
    def convert_integer_type(cls, agate_table: Any, col_idx: int) -> str:
        values = agate_table.columns[col_idx].values_without_nulls()
        for name, bits in (("integer", 31), ("bigint", 63)):
            if all(-(2**bits) <= value < 2**bits for value in values):
                return name
        return "decimal(38, 0)"

    @classmethod
    def convert_number_type(cls, agate_table: Any, col_idx: int) -> str:
        kind = super().convert_number_type(agate_table, col_idx)
        return cls.convert_integer_type(agate_table, col_idx) if kind == "integer" else "double"

    @classmethod
    def convert_datetime_type(cls, agate_table: Any, col_idx: int) -> str:
        values = agate_table.columns[col_idx].values_without_nulls()
        return "timestamptz" if any(value.tzinfo for value in values) else "timestamp"

    @classmethod
    def convert_time_type(cls, agate_table: Any, col_idx: int) -> str:
        return "text"  # Delta has no type for a time of day
