"""What is measured: each workload's tables, its right answer, and its targets.

Right answers come from arithmetic, or from DuckDB over plain Parquet files. A table that a job has
changed is read back by DuckDB's delta extension.
"""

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
from bench.job import AGGREGATE, EVENT_QUERIES, POINT_QUERY, WRITERS, Answer, Job, plain, text

FIRST_ROW_STARTS = 21
SPREAD_ROWS = "id % 1000 = 7"


@dataclass
class Setup:
    job: Job
    answer: Answer = None
    rows_after: str = ""  # for a job that changes its table: a query for what it must then hold
    table_for: dict[str, Path] = field(default_factory=dict)  # where an engine needs another
    read_back: str = "FROM delta_scan({})"  # a query for what the table at {} does hold
    in_slow_store: bool = False  # the job gets a copy of its table there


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
    job = Job("point_query", str(data.many_files()), size=key, sql=POINT_QUERY.format(key))
    return Setup(job, [[key, f"row {key:012}"]])


def _checkpoint(data: Data) -> Setup:
    written = f"read_parquet({{}} || '/_delta_log/{2:020}.checkpoint*.parquet')"
    return Setup(
        Job("checkpoint", str(data.large_checkpoint())),
        rows_after=f"SELECT {data.checkpoint_files + 1}::BIGINT",
        read_back=f'SELECT count("add".stats) FROM {written}',
    )


def _events(name: str) -> Callable[[Data], Setup]:
    def setup(data: Data) -> Setup:
        sql, events = EVENT_QUERIES[name], data.events_query(0, data.event_count)
        tables = f"WITH t AS ({events}), days AS ({data.days_query()})"
        days = str(data.days()) if "days" in sql else ""
        answer = plain(data.duckdb.execute(f"{tables} {sql}").fetchall())
        return Setup(Job(name, str(data.events()), days, sql=sql), answer)

    return setup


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
    job = Job("aggregate", str(data.rows()), sql=AGGREGATE)
    return Setup(job, plain(data.duckdb.execute(sql).fetchall()))


def _row_change(name: str, vectors: bool = False, close: bool = False) -> Callable[[Data], Setup]:
    """The rows that change are spread over the table, or `close` together in each file."""

    def setup(data: Data) -> Setup:
        rows = text(data.rows_parquet())
        upserts = data.close_upserts_parquet() if close else data.spread_upserts_parquet()
        chosen = data.first_of_each_file(1000) if close else SPREAD_ROWS
        rows_after = {
            "delete": f"FROM {rows} WHERE NOT {chosen}",
            "update": f"SELECT * REPLACE (amount + ({chosen})::INT AS amount) FROM {rows}",
            "merge": f"FROM {rows} ANTI JOIN {text(upserts)} USING (id) "
            f"UNION ALL FROM {text(upserts)}",
        }
        table = data.rows_with_vectors() if vectors else data.rows()
        # delta-rs writes no deletion vectors, so it rewrites files in both cases.
        job = Job(name, str(table), str(upserts), sql=chosen)
        return Setup(job, rows_after=rows_after[name], table_for={"deltars": data.rows()})

    return setup


def _optimize_large(data: Data) -> Setup:
    rows = f"FROM {text(data.rows_parquet())}"
    return Setup(Job("optimize", str(data.large_files())), rows_after=rows)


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
    return Setup(Job("first_row", str(data.small()), size=FIRST_ROW_STARTS), 0)


def _slow_write(data: Data) -> Setup:
    source = data.slow_rows_parquet()
    job = Job("write_partitioned", "", str(source))
    return Setup(job, rows_after=f"FROM {text(source)}", in_slow_store=True)


def _slow_optimize(data: Data) -> Setup:
    job, rows = Job("optimize", str(data.slow_table())), text(data.slow_rows_parquet())
    return Setup(job, rows_after=f"FROM {rows}", in_slow_store=True)


def _slow_query(name: str) -> Callable[[Data], Setup]:
    def setup(data: Data) -> Setup:
        sql = AGGREGATE if name == "aggregate" else POINT_QUERY.format(data.slow_row_count * 5 // 8)
        rows = f"WITH t AS (FROM {text(data.slow_rows_parquet())})"
        answer = plain(data.duckdb.execute(f"{rows} {sql}").fetchall())
        return Setup(Job(name, str(data.slow_table()), sql=sql), answer, in_slow_store=True)

    return setup


def _slow_merge(data: Data) -> Setup:
    rows, upserts = text(data.slow_rows_parquet()), text(data.slow_upserts_parquet())
    return Setup(
        Job("merge", str(data.slow_table()), str(data.slow_upserts_parquet())),
        rows_after=f"FROM {rows} ANTI JOIN {upserts} USING (id) UNION ALL FROM {upserts}",
        in_slow_store=True,
    )


_READERS: dict[str, float | None] = {"extension": None, "polars": None, "sail": None}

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
        {"deltars": 6, "extension": None},
        most_mb=300,
    ),
    Workload("checkpoint", "A commit that checkpoints those files", _checkpoint, {"deltars": None}),
    Workload("point", "Point query on 5,000 files", _point_query, {"deltars": 3} | _READERS),
    *(
        Workload(
            f"events-{name.replace('_', '-')}", title, _events(name), {"deltars": target} | _READERS
        )
        for name, title, target in (
            ("latest_day", "2,000 files in time order: the latest day", 15),
            ("top_ten", "The same: top 10 by time", 15),
            ("extremes", "The same: min and max", 15),
            ("star_join", "The same: a star join", 8),
        )
    ),
    Workload(
        "versions",
        "Count rows at 200 successive versions",
        _count_versions,
        {"deltars": 10, "extension": None},
    ),
    Workload("commits", "500 one-row commits", _commits, {"deltars": 3}),
    Workload("racing", "8 processes, 25 appends each", _racing_commits, {"deltars": 3}),
    Workload(
        "write",
        "Write 10 million rows of 8 columns",
        _write,
        {"deltars": 2.5, "polars": None, "sail": None, "limit": None},
    ),
    Workload(
        "aggregate",
        "Aggregate over those rows",
        _aggregate,
        {"deltars": 1.1} | _READERS | {"limit": None},
    ),
    Workload(
        "delete",
        "DELETE 0.1% of them, with deletion vectors",
        _row_change("delete", vectors=True),
        {"deltars": 20, "sail": None, "spark": None},
    ),
    Workload(
        "update",
        "UPDATE likewise",
        _row_change("update", vectors=True),
        {"deltars": 8, "sail": None, "spark": None},
    ),
    Workload(
        "merge",
        "MERGE 100,000 rows, half matching",
        _row_change("merge", vectors=True),
        {"deltars": 8, "sail": None, "spark": None},
        most_mb=500,
    ),
    *(
        Workload(
            f"{name}-rewrite{'-close' if close else ''}",
            f"{name.upper()} without vectors, {how}",
            _row_change(name, close=close),
            {"deltars": target, "sail": None, **({"limit": None} if name == "update" else {})},
        )
        for name, close, how, target in (
            ("delete", False, "scattered", 2),
            ("delete", True, "in few row groups", 3),
            ("update", False, "one narrow column", 5),
            ("merge", False, "scattered", 1),
            ("merge", True, "in few row groups", 4),
        )
    ),
    Workload("optimize", "OPTIMIZE 2,000 tiny files", _optimize, {"deltars": 3.5, "limit": None}),
    Workload(
        "optimize-large", "OPTIMIZE 20 large files", _optimize_large, {"deltars": 10, "limit": None}
    ),
    Workload("tpch", "TPC-H, scale factor 1", _tpch(Data.tpch_plain, {}), {"extension": 1.1}),
    Workload(
        "tpch-partitioned",
        "TPC-H, partitioned",
        _tpch(Data.tpch_partitioned, {}),
        {"extension": 1.1},
    ),
    Workload(
        "tpch-vectors",
        "TPC-H, with deletion vectors",
        _tpch(Data.tpch_with_vectors, tpch.DELETED),
        {"extension": 1.1},
    ),
    *(
        Workload(f"slow-{name}", title, setup, {"deltars": 2})
        for name, title, setup in (
            ("write", "S3 at 30 ms: write 100 partitions", _slow_write),
            ("optimize", "The same: OPTIMIZE 100 files in 10 partitions", _slow_optimize),
            ("point", "The same: a point query", _slow_query("point_query")),
            ("scan", "The same: aggregate over the 100 files", _slow_query("aggregate")),
            ("merge", "The same: MERGE 2,000 rows into them", _slow_merge),
        )
    ),
    Workload("first-row", "Process start to first row", _first_row, {}, most_seconds=0.05),
]
