"""Logs made and damaged by hand."""

import json
import os
import re
import time
from pathlib import Path

from harness.delta import write_commit

DAY = 86_400


def log_file(table, version, suffix):
    return Path(table, "_delta_log", f"{version:020}.{suffix}")


def hint_file(table):
    return Path(table, "_delta_log", "_last_checkpoint")


def checkpoints(table):
    return sorted({int(path.name[:20]) for path in Path(table).glob("_delta_log/*.checkpoint.*")})


def remove_before(table, version):
    """Leaves the log as a clean-up up to `version` would."""
    for path in Path(table).glob("_delta_log/0*"):
        if int(path.name[:20]) < version:
            path.unlink()


def set_time(path, seconds):
    nanoseconds = round(seconds * 1000) * 1_000_000
    os.utime(path, ns=(nanoseconds, nanoseconds))


def make_old(*paths, days=30):
    for path in paths:
        set_time(path, time.time() - days * DAY)


def count_up(db, table, last, properties="", first=0):
    """Commits versions `first` to `last` of a table whose version n holds the ids 1 to n."""
    if first == 0:
        clause = f"TBLPROPERTIES ({properties})" if properties else ""
        db.run(f"CREATE TABLE delta.`{table}` (id INT) {clause}")
    for version in range(max(first, 1), last + 1):
        db.run(f"INSERT INTO delta.`{table}` VALUES ({version})")


def ids(db, table, version=None):
    at = "" if version is None else f"VERSION AS OF {version}"
    return db.column(f"SELECT id FROM delta.`{table}` {at} ORDER BY id")


def up_to(last):
    return list(range(1, last + 1))


def start_log(table, configuration=None, protocol=None):
    """Version 0 of a table with one column, for tests that need no data files."""
    column = {"name": "id", "type": "integer", "nullable": True, "metadata": {}}
    metadata = {
        "id": "by-hand",
        "format": {"provider": "parquet", "options": {}},
        "schemaString": json.dumps({"type": "struct", "fields": [column]}),
        "partitionColumns": [],
        "configuration": configuration or {},
    }
    protocol = protocol or {"minReaderVersion": 1, "minWriterVersion": 2}
    write_commit(table, 0, [{"protocol": protocol}, {"metaData": metadata}])


def add(path, **more):
    fields = {"path": path, "partitionValues": {}, "size": 1, "modificationTime": 1}
    return {"add": fields | {"dataChange": True} | more}


def remove(path, **more):
    return {"remove": {"path": path, "deletionTimestamp": 1, "dataChange": True} | more}


class Trace:
    """The DeltaKernel log of a session."""

    def __init__(self, db):
        self.db = db
        db.run("CALL enable_logging('DeltaKernel', level = 'trace')")
        db.run("SET delta_kernel_logging = true")

    def take(self):
        lines = self.db.column("SELECT message FROM duckdb_logs WHERE type = 'DeltaKernel'")
        self.db.run("CALL truncate_duckdb_logs()")
        return lines

    def files(self):
        """The names of the files that were read since the last call, without leading zeros."""
        paths = [line for line in self.take() if line.startswith("Reading ")]
        return sorted(re.sub(r"^0+(?=\d)", "", Path(path).name) for path in paths)
