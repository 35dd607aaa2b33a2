"""What is measured: each workload's tables, its right answer, and its targets.

Right answers come from arithmetic, or from DuckDB over plain Parquet files. A table that a job has
changed is read back by DuckDB's delta extension.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from bench import duck, logs, tpch
from bench.data import (
    FILES_PER_COMMIT,
    ROWS_PER_SMALL_FILE,
    ROWS_PER_VERSION,
    Data,
    rows_query,
)
from bench.job import AGGREGATE, SPREAD_ROWS, WRITERS, Answer, Job, plain, text

FIRST_ROW_STARTS = 21


@dataclass
class Setup:
    job: Job
    answer: Answer = None
    rows_after: str = ""  # for a job that changes its table: a query for what it must then hold
    table_for: dict[str, Path] = field(default_factory=dict)  # where an engine needs another


@dataclass(frozen=True)
class Workload:
    name: str
    title: str  # at scale 1
    setup: Callable[[Data], Setup]
    # For each peer, how many times faster than it silt is to be; None where there is no target.
    peers: dict[str, float | None]
    most_mb: float | None = None
    most_seconds: float | None = None


def _open_log(data: Data) -> Setup:
    rows = data.commit_count * FILES_PER_COMMIT * logs.ROWS_PER_FILE
    return Setup(Job("open", str(data.long_log())), rows)


def _open_checkpoint(data: Data) -> Setup:
    return Setup(
        Job("open", str(data.large_checkpoint())), data.checkpoint_files * logs.ROWS_PER_FILE
    )


def _point_query(data: Data) -> Setup:
    key = data.point_files * logs.ROWS_PER_FILE * 5 // 8
    return Setup(Job("point_query", str(data.many_files()), size=key), [[key, f"row {key:012}"]])


def _count_versions(data: Data) -> Setup:
    counts = [ROWS_PER_VERSION * version for version in range(1, data.version_count + 1)]
    return Setup(Job("count_versions", str(data.versions()), size=data.version_count), counts)


def _appended(count: int) -> str:
    return f"SELECT id, 'row ' || id AS name FROM range({count}) r(id)"


def _commits(data: Data) -> Setup:
    count = data.scaled(500)
    return Setup(Job("commits", str(data.empty()), size=count), rows_after=_appended(count))


def _racing_commits(data: Data) -> Setup:
    each = data.scaled(25)
    return Setup(Job("racing_commits", str(data.empty()), size=each), 0, _appended(WRITERS * each))


def _write(data: Data) -> Setup:
    source = data.rows_parquet()
    return Setup(Job("write", "", str(source)), rows_after=f"FROM {text(source)}")


def _aggregate(data: Data) -> Setup:
    sql = AGGREGATE.replace("FROM t", f"FROM {text(data.rows_parquet())}")
    return Setup(Job("aggregate", str(data.rows())), plain(data.duckdb.execute(sql).fetchall()))


def _row_change(name: str, with_vectors: bool) -> Callable[[Data], Setup]:
    def setup(data: Data) -> Setup:
        rows, upserts = text(data.rows_parquet()), data.upserts_parquet()
        rows_after = {
            "delete": f"FROM {rows} WHERE NOT {SPREAD_ROWS}",
            "update": f"SELECT * REPLACE (amount + ({SPREAD_ROWS})::INT AS amount) FROM {rows}",
            "merge": f"FROM {rows} ANTI JOIN {text(upserts)} USING (id) "
            f"UNION ALL FROM {text(upserts)}",
        }
        table = data.rows_with_vectors() if with_vectors else data.rows()
        # delta-rs writes no deletion vectors, so it rewrites files in both cases.
        job = Job(name, str(table), str(upserts))
        return Setup(job, rows_after=rows_after[name], table_for={"deltars": data.rows()})

    return setup


def _optimize(data: Data) -> Setup:
    rows = rows_query(f"range({data.small_file_count * ROWS_PER_SMALL_FILE}) r(id)")
    return Setup(Job("optimize", str(data.small_files())), rows_after=rows)


def _tpch(tables: Callable[[Data], Path], deleted: dict[str, str]) -> Callable[[Data], Setup]:
    def setup(data: Data) -> Setup:
        source, connection = data.tpch_source(), duck.connect()
        for table in tpch.TABLES:
            file, gone = text(source / f"{table}.parquet"), deleted.get(table, "false")
            connection.execute(f"CREATE VIEW {table} AS FROM {file} WHERE NOT ({gone})")
        queries = str(source / "queries.json")
        answer = tpch.run_queries(
            Job("tpch", "", queries), lambda sql: connection.execute(sql).fetchall()
        )
        return Setup(Job("tpch", str(tables(data)), queries), answer)

    return setup


def _first_row(data: Data) -> Setup:
    program = Path(os.environ.get("SILT_BUILD", "build"), "silt").resolve()
    return Setup(Job("first_row", str(data.small()), str(program), FIRST_ROW_STARTS), 0)


WORKLOADS = [
    Workload(
        "open-log",
        "Open 5,000 commits of 20 files, no checkpoint",
        _open_log,
        {"deltars": 8, "extension": None, "limit": 1 / 2.5},
    ),
    Workload(
        "open-checkpoint",
        "Open 1,000,000 files from a checkpoint",
        _open_checkpoint,
        {"deltars": 4, "extension": None},
        most_mb=400,
    ),
    Workload(
        "point", "Point query on 5,000 files", _point_query, {"deltars": 3, "extension": None}
    ),
    Workload(
        "versions",
        "Count rows at 200 successive versions",
        _count_versions,
        {"deltars": 10, "extension": None},
    ),
    Workload("commits", "500 one-row commits", _commits, {"deltars": 3, "extension": None}),
    Workload("racing", "8 processes, 25 appends each", _racing_commits, {"deltars": 3}),
    Workload(
        "write", "Write 10 million rows of 8 columns", _write, {"deltars": 1.5, "limit": 1 / 1.15}
    ),
    Workload(
        "aggregate",
        "Aggregate over those rows",
        _aggregate,
        {"deltars": 2, "extension": None, "limit": 1 / 1.1},
    ),
    Workload(
        "delete",
        "DELETE 0.1% of them, with deletion vectors",
        _row_change("delete", True),
        {"deltars": 20, "spark": None},
    ),
    Workload(
        "update", "UPDATE likewise", _row_change("update", True), {"deltars": 8, "spark": None}
    ),
    Workload(
        "merge",
        "MERGE 100,000 rows, half matching",
        _row_change("merge", True),
        {"deltars": 8, "spark": None},
        most_mb=500,
    ),
    *(
        Workload(
            f"{name}-rewrite",
            f"{name.upper()} without deletion vectors",
            _row_change(name, False),
            {"deltars": 1},
        )
        for name in ("delete", "update", "merge")
    ),
    Workload("optimize", "OPTIMIZE 2,000 small files", _optimize, {"deltars": 2, "limit": 1 / 1.3}),
    Workload("tpch", "TPC-H, scale factor 1", _tpch(Data.tpch_plain, {}), {"extension": 1}),
    Workload(
        "tpch-partitioned", "TPC-H, partitioned", _tpch(Data.tpch_partitioned, {}), {"extension": 1}
    ),
    Workload(
        "tpch-vectors",
        "TPC-H, with deletion vectors",
        _tpch(Data.tpch_with_vectors, tpch.DELETED),
        {"extension": 1},
    ),
    Workload("first-row", "Process start to first row", _first_row, {}, most_seconds=0.05),
]
