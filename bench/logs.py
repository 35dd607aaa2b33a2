"""Delta logs written directly, for tables that no engine would make in reasonable time."""

import json
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import duckdb
import pyarrow.parquet

from bench.job import WIDE_COLUMNS, text

ROWS_PER_FILE = 100
_PROTOCOL = {"minReaderVersion": 1, "minWriterVersion": 2}
_TIME = 1_700_000_000_000


def _schema(more: list[str]) -> str:
    columns = {"id": "long", "name": "string"} | dict.fromkeys(more, "long")
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {}} for n, t in columns.items()]
    return json.dumps({"type": "struct", "fields": fields})


def _stats(more: list[str]) -> str:
    """For Python's % and for SQL's printf: each column's lowest value, then each one's highest."""
    bounds = ",".join(['"id":%d,"name":"row %012d"', *(f'"{name}":%d' for name in more)])
    nulls = ",".join(f'"{name}":0' for name in ["id", "name", *more])
    return (
        f'{{"numRecords":{ROWS_PER_FILE},"minValues":{{{bounds}}},'
        f'"maxValues":{{{bounds}}},"nullCount":{{{nulls}}}}}'
    )


def file_name(number: int) -> str:
    return f"part-{number:05}-{uuid.uuid5(uuid.NAMESPACE_OID, str(number))}-c000.snappy.parquet"


def add(number: int, size: int) -> dict[str, Any]:
    """The file that holds the ids from `number` times ROWS_PER_FILE on."""
    low, high = number * ROWS_PER_FILE, (number + 1) * ROWS_PER_FILE - 1
    body = {"path": file_name(number), "partitionValues": {}, "size": size}
    stats = _stats([]) % (low, low, high, high)
    return {"add": body | {"modificationTime": _TIME, "dataChange": True, "stats": stats}}


def creation() -> list[dict[str, Any]]:
    metadata = {
        "id": str(uuid.uuid4()),
        "format": {"provider": "parquet", "options": {}},
        "schemaString": _schema([]),
        "partitionColumns": [],
        "configuration": {},
        "createdTime": _TIME,
    }
    return [{"protocol": _PROTOCOL}, {"metaData": metadata}]


def commit(table: Path, version: int, actions: Iterable[dict[str, Any]]) -> None:
    info = {"commitInfo": {"timestamp": _TIME + version, "operation": "WRITE"}}
    lines = (json.dumps(action, separators=(",", ":")) + "\n" for action in (info, *actions))
    (table / "_delta_log").mkdir(parents=True, exist_ok=True)
    (table / "_delta_log" / f"{version:020}.json").write_text("".join(lines))


def checkpoint(connection: duckdb.DuckDBPyConnection, table: Path, files: int) -> None:
    """Version 1 of a table, as a checkpoint of so many files and a commit that adds none.
    The next commit is due to write a checkpoint."""
    commit(table, 1, [])
    no_pairs = "MAP {}::MAP(VARCHAR, VARCHAR)"
    low, high = f"i * {ROWS_PER_FILE}", f"(i + 1) * {ROWS_PER_FILE} - 1"
    others = [f"hash(i, {number}) % 1000" for number in range(len(WIDE_COLUMNS))]
    bounds = [low, low, *others, high, high, *(f"{other} + 5000" for other in others)]
    actions = connection.execute(
        f"""SELECT {_PROTOCOL} AS protocol
            UNION ALL BY NAME
            SELECT {{'id': uuid()::VARCHAR,
                'format': {{'provider': 'parquet', 'options': {no_pairs}}},
                'schemaString': {text(_schema(WIDE_COLUMNS))}, 'partitionColumns': []::VARCHAR[],
                'configuration': MAP {{'delta.checkpointInterval': '2'}}}} AS "metaData"
            UNION ALL BY NAME
            SELECT {{'path': printf('part-%05d-%s-c000.snappy.parquet', i, uuid()::VARCHAR),
                'partitionValues': {no_pairs}, 'size': 1000 + i % 1000,
                'modificationTime': {_TIME} + i, 'dataChange': false,
                'stats': printf({text(_stats(WIDE_COLUMNS))}, {", ".join(bounds)})}} AS "add"
            FROM range({files}) r(i)"""
    ).to_arrow_reader(1 << 20)
    # In pages of 1 MiB and groups of a million rows, as Spark and delta-rs write it.
    path = table / "_delta_log" / f"{1:020}.checkpoint.parquet"
    with pyarrow.parquet.ParquetWriter(path, actions.schema) as writer:
        for batch in actions:
            writer.write_batch(batch)
    hint = {"version": 1, "size": files + 2}
    (table / "_delta_log" / "_last_checkpoint").write_text(json.dumps(hint))
