"""The tables and source files. Each is made when first asked for, and kept for later runs."""

import functools
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet
from deltalake import DeltaTable

import silt
from bench import duck, logs, processes, tpch
from bench.job import FILE_BYTES, text

FILES_OF_ROWS = 10
LARGE_FILES = 20
ROWS_PER_EVENT_FILE = 5000
EVENT_FILES_PER_DAY = 4
FILES_PER_COMMIT = 20
ROWS_PER_VERSION = 10
ROWS_PER_SMALL_FILE = 1000
SLOW_APPENDS = 10
SLOW_PARTITIONS = 10
WITH_VECTORS = "SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"


def rows_query(ids: str, salt: int = 0) -> str:
    """Eight columns for each row of `ids`, which has a column `id`."""
    return f"""SELECT id, (id % 100)::INTEGER AS category,
        (hash(id, {salt}) % 1000000 / 4)::DOUBLE AS amount,
        (hash(id, {salt} + 1) % 1000000 * 0.01)::DECIMAL(12, 2) AS price,
        'customer ' || hash(id, {salt} + 2) % 1000000 AS name,
        DATE '2020-01-01' + (id % 1500)::INTEGER AS day,
        make_timestamptz(1600000000000000 + id * 1000003) AS seen,
        id % 3 = 0 AS flag FROM {ids}"""


def _with_part(rows: str) -> str:
    return f"SELECT *, (id % {SLOW_PARTITIONS})::INTEGER AS part FROM ({rows})"


def link_copy(table: Path, copy: Path) -> None:
    """A copy that shares its data files, which no engine ever changes."""
    shutil.copytree(table, copy, copy_function=os.link, ignore=shutil.ignore_patterns("_delta_log"))
    shutil.copytree(table / "_delta_log", copy / "_delta_log")


def kept(make: Callable[["Data", Path], None]) -> Callable[["Data"], Path]:
    """Turns a method that fills a path into one that returns it, filled once."""

    @functools.wraps(make)
    def get(data: "Data") -> Path:
        name = make.__name__.replace("_parquet", ".parquet")
        path, done = data.folder / name, data.folder / f"{name}.done"
        if not done.exists():
            shutil.rmtree(path, ignore_errors=True)
            make(data, path)
            done.touch()
        return path

    return get


class Data:
    def __init__(self, folder: Path, scale: float) -> None:
        self.folder, self.scale = folder / f"scale-{scale:g}", scale
        self.folder.mkdir(parents=True, exist_ok=True)
        self.duckdb = duck.connect()
        self.row_count = self.scaled(10_000_000)
        self.commit_count = self.scaled(5000)
        self.checkpoint_files = self.scaled(1_000_000)
        self.point_files = self.scaled(5000)
        self.version_count = self.scaled(200)
        self.small_file_count = self.scaled(2000)
        self.rows_per_file = self._share_of(FILES_OF_ROWS)
        self.event_count = max(self.small_file_count, 64) * ROWS_PER_EVENT_FILE
        self.slow_row_count = self.scaled(200_000)

    def scaled(self, count: int) -> int:
        return max(2, round(count * self.scale))

    def _share_of(self, files: int) -> int:
        """How many of the rows a file holds."""
        return -(-self.row_count // max(files, self.scaled(files)))

    def _silt(self, *statements: str) -> None:
        with silt.connect(self.folder / "warehouse") as connection:
            for sql in statements:
                connection.execute(sql)

    def _inserts(self, path: Path, queries: list[str], at_once: bool) -> None:
        """A table with one file for each query."""
        inserts = [f"INSERT INTO t {sql}" for sql in queries]
        size = f"ALTER TABLE t SET TBLPROPERTIES ('delta.targetFileSize' = '{FILE_BYTES}')"
        self._silt(
            f"COPY (FROM ({queries[0]}) LIMIT 0) TO {text(path)} (FORMAT delta)",
            f"ATTACH {text(path)} AS t (TYPE delta)",
            *([size, "BEGIN", *inserts, "COMMIT"] if at_once else inserts),
        )

    @kept
    def long_log(self, path: Path) -> None:
        for version in range(self.commit_count):
            numbers = range(version * FILES_PER_COMMIT, (version + 1) * FILES_PER_COMMIT)
            adds = [logs.add(number, 1000) for number in numbers]
            logs.commit(path, version, adds if version else [*logs.creation(), *adds])

    @kept
    def large_checkpoint(self, path: Path) -> None:
        logs.checkpoint(self.duckdb, path, self.checkpoint_files)

    @kept
    def many_files(self, path: Path) -> None:
        logs.commit(path, 0, logs.creation())
        adds = []
        for number in range(self.point_files):
            ids = range(number * logs.ROWS_PER_FILE, (number + 1) * logs.ROWS_PER_FILE)
            file = path / logs.file_name(number)
            rows = pa.table({"id": ids, "name": [f"row {row:012}" for row in ids]})
            pyarrow.parquet.write_table(rows, file)
            adds.append(logs.add(number, file.stat().st_size))
        logs.commit(path, 1, adds)
        DeltaTable(path).create_checkpoint()

    @kept
    def versions(self, path: Path) -> None:
        starts = range(0, self.version_count * ROWS_PER_VERSION, ROWS_PER_VERSION)
        queries = [f"FROM range({start}, {start + ROWS_PER_VERSION}) r(id)" for start in starts]
        self._inserts(path, queries, at_once=False)

    @kept
    def empty(self, path: Path) -> None:
        logs.commit(path, 0, logs.creation())

    @kept
    def small(self, path: Path) -> None:
        self._inserts(path, [rows_query("range(100) r(id)")], at_once=False)

    @kept
    def rows_parquet(self, path: Path) -> None:
        self.duckdb.execute(
            f"COPY ({rows_query(f'range({self.row_count}) r(id)')}) TO {text(path)}"
        )

    def _upserts(self, path: Path, matching: str) -> None:
        """A hundredth as many rows: half match, and half are new."""
        half, rows = self.row_count // 200, self.row_count
        ids = f"range({rows + half}) r(id) WHERE {matching} OR id >= {rows}"
        self.duckdb.execute(f"COPY ({rows_query(ids, salt=9)}) TO {text(path)}")

    def first_of_each_file(self, one_in: int) -> str:
        return f"id % {self.rows_per_file} < {max(1, self.rows_per_file // one_in)}"

    @kept
    def spread_upserts_parquet(self, path: Path) -> None:
        self._upserts(path, "id % 200 = 7")

    @kept
    def close_upserts_parquet(self, path: Path) -> None:
        self._upserts(path, self.first_of_each_file(200))

    def _rows_in_files(self, path: Path, step: int) -> None:
        source = text(self.rows_parquet())
        queries = [
            f"FROM {source} WHERE id >= {start} AND id < {start + step}"
            for start in range(0, self.row_count, step)
        ]
        self._inserts(path, queries, at_once=True)

    @kept
    def rows(self, path: Path) -> None:
        self._rows_in_files(path, self.rows_per_file)

    @kept
    def large_files(self, path: Path) -> None:
        self._rows_in_files(path, self._share_of(LARGE_FILES))

    def events_query(self, start: int, end: int) -> str:
        each_day = ROWS_PER_EVENT_FILE * EVENT_FILES_PER_DAY
        return f"""SELECT id, DATE '2020-01-01' + (id // {each_day})::INTEGER AS day,
            make_timestamptz(1577836800000000 + id * {86_400_000_000 // each_day}) AS seen,
            (hash(id) % 1000)::INTEGER AS store, (hash(id, 1) % 1000000 / 4)::DOUBLE AS amount
            FROM range({start}, {end}) r(id)"""

    def days_query(self) -> str:
        days = f"SELECT DISTINCT day FROM ({self.events_query(0, self.event_count)})"
        return f"""SELECT day, isodow(day)::INTEGER AS weekday,
            (max(day) OVER () - day) // 7 AS weeks_ago FROM ({days}) ORDER BY day"""

    @kept
    def events(self, path: Path) -> None:
        starts = range(0, self.event_count, ROWS_PER_EVENT_FILE)
        queries = [self.events_query(start, start + ROWS_PER_EVENT_FILE) for start in starts]
        self._inserts(path, queries, at_once=True)

    @kept
    def days(self, path: Path) -> None:
        self._inserts(path, [self.days_query()], at_once=True)

    @kept
    def rows_with_vectors(self, path: Path) -> None:
        link_copy(self.rows(), path)
        self._silt(f"ATTACH {text(path)} AS t (TYPE delta)", f"ALTER TABLE t {WITH_VECTORS}")

    @kept
    def small_files(self, path: Path) -> None:
        starts = range(0, self.small_file_count * ROWS_PER_SMALL_FILE, ROWS_PER_SMALL_FILE)
        ranges = [f"range({start}, {start + ROWS_PER_SMALL_FILE}) r(id)" for start in starts]
        self._inserts(path, [rows_query(ids) for ids in ranges], at_once=True)

    @kept
    def slow_rows_parquet(self, path: Path) -> None:
        rows = _with_part(rows_query(f"range({self.slow_row_count}) r(id)"))
        self.duckdb.execute(f"COPY ({rows}) TO {text(path)}")

    @kept
    def slow_upserts_parquet(self, path: Path) -> None:
        """A hundredth as many rows: half match, evenly spread, and half are new."""
        rows = self.slow_row_count
        ids = f"range({rows + rows // 200}) r(id) WHERE id % 199 = 7 OR id >= {rows}"
        self.duckdb.execute(f"COPY ({_with_part(rows_query(ids, salt=9))}) TO {text(path)}")

    @kept
    def slow_table(self, path: Path) -> None:
        """Filled by appends in the order of the ids, each with a file for every partition."""
        source, step = text(self.slow_rows_parquet()), -(-self.slow_row_count // SLOW_APPENDS)
        rows = f"FROM {source}"
        self._silt(
            f"CREATE TABLE t PARTITIONED BY (part) LOCATION {text(path)} AS {rows} LIMIT 0",
            *(f"INSERT INTO t {rows} WHERE id // {step} = {n}" for n in range(SLOW_APPENDS)),
            "DROP TABLE t",
        )

    @kept
    def tpch_source(self, path: Path) -> None:
        """The tables as plain Parquet files, and queries.json."""
        path.mkdir()
        script = [
            f"ATTACH {text(path / 'generated.db')} AS generated; USE generated",
            f"CALL dbgen(sf = {self.scale}, catalog = 'generated')",
            *(f"COPY {table} TO {text(path / f'{table}.parquet')}" for table in tpch.TABLES),
            "SELECT 'Q' || query_nr, query FROM tpch_queries()",
        ]
        queries = processes.ask_extension("; ".join(script), path)
        (path / "queries.json").write_text(json.dumps(dict(queries)))
        (path / "generated.db").unlink()

    def _tpch_tables(self, path: Path, partitions: dict[str, str]) -> None:
        for table in tpch.TABLES:
            layout = f"PARTITIONED BY ({partitions[table]})" if table in partitions else ""
            source = text(self.tpch_source() / f"{table}.parquet")
            self._silt(
                f"CREATE TABLE t {layout} LOCATION {text(path / table)} AS FROM {source}",
                "DROP TABLE t",
            )

    @kept
    def tpch_plain(self, path: Path) -> None:
        self._tpch_tables(path, {})

    @kept
    def tpch_partitioned(self, path: Path) -> None:
        self._tpch_tables(path, tpch.PARTITIONS)

    @kept
    def tpch_with_vectors(self, path: Path) -> None:
        for table in tpch.TABLES:
            link_copy(self.tpch_plain() / table, path / table)
        for table, condition in tpch.DELETED.items():
            self._silt(
                f"ATTACH {text(path / table)} AS t (TYPE delta)",
                f"ALTER TABLE t {WITH_VECTORS}",
                f"DELETE FROM t WHERE {condition}",
            )
