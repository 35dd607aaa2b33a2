"""The files that a write leaves: of a sensible size, and none if it fails."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow.parquet as pq
import pytest

from harness import delta, tables

LAYOUTS = pytest.mark.parametrize("layout", ["", "PARTITIONED BY (p)"])


@LAYOUTS
def test_files_keep_near_the_target_size(db, layout):
    target = 200_000
    tables.create(
        db, f"(h STRING, p INT) {layout} TBLPROPERTIES ('delta.targetFileSize' = {target})"
    )
    db.run("SET threads = 2")
    db.run("INSERT INTO t SELECT md5(range::VARCHAR), range % 2 FROM range(100000)")

    sizes = sorted(added["size"] for added in tables.last("add"))
    assert sizes == sorted(path.stat().st_size for path in delta.data_files("t"))
    assert target / 2 < sizes[len(sizes) // 2] <= sizes[-1] < 4 * target
    assert delta.deltars_rows("t", sql="SELECT count(DISTINCT h), sum(p) FROM t") == [
        (100000, 50000)
    ]


@LAYOUTS
def test_a_late_failure_leaves_no_file(db, layout):
    tables.create(
        db, f"(id INT NOT NULL, p INT) {layout} TBLPROPERTIES ('delta.targetFileSize' = 50000)"
    )
    db.run("INSERT INTO t VALUES (1, 1)")
    before = delta.data_files("t")

    db.fails("INSERT INTO t SELECT nullif(range, 299999), range % 3 FROM range(300000)", '"id"')

    assert delta.data_files("t") == before


@LAYOUTS
def test_a_rollback_leaves_no_file(db, layout):
    tables.create(db, f"(id INT, p INT) {layout}")

    db.run("BEGIN; INSERT INTO t VALUES (1, 1), (2, 2); INSERT INTO t FROM t")
    assert db.value("SELECT count(*) FROM t") == 4
    db.run("ROLLBACK")

    assert delta.versions("t") == [0]
    assert delta.data_files("t") == []


def test_an_interrupted_write_leaves_no_file(db):
    tables.create(db, "(id BIGINT) TBLPROPERTIES ('delta.targetFileSize' = 1000000)")

    def interrupt_once_writing():
        while not delta.data_files("t"):
            time.sleep(0.005)
        db.interrupt()

    threading.Thread(target=interrupt_once_writing, daemon=True).start()
    db.fails("INSERT INTO t FROM range(1000000000)", status="INTERRUPTED")

    assert delta.versions("t") == [0]
    assert delta.data_files("t") == []


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO delta.`t` BY NAME FROM read_csv('/dev/stdin')",
        "CREATE OR REPLACE TABLE delta.`t` AS FROM read_csv('/dev/stdin')",
        "COPY delta.`t` FROM '/dev/stdin' (FORMAT csv, HEADER)",
    ],
)
def test_standard_input_is_read_once(db, cli, statement):
    tables.create(db, "(id BIGINT)")

    cli("-c", statement, stdin="id\n" + "".join(f"{n}\n" for n in range(50000)))

    assert db.rows("SELECT count(*), min(id) FROM t") == [(50000, 0)]


def test_a_named_pipe_is_read_once(db):
    tables.create(db, "(id BIGINT)")
    os.mkfifo("pipe.csv")

    def feed():
        with open("pipe.csv", "w") as pipe:
            pipe.write("id\n1\n2\n")

    threading.Thread(target=feed, daemon=True).start()

    assert db.run("INSERT INTO t FROM 'pipe.csv'") == 2


def test_the_table_chooses_the_compression(db):
    tables.create(db, "TBLPROPERTIES ('delta.parquet.compression.codec' = 'zstd') AS SELECT 1 AS a")

    [path] = delta.data_files("t")
    assert pq.ParquetFile(path).metadata.row_group(0).column(0).compression == "ZSTD"


def test_an_append_is_recorded_as_spark_does(db):
    tables.create(db, "(id INT, p INT) PARTITIONED BY (p)")
    db.run("INSERT INTO t VALUES (1, 1), (2, 2), (3, 2)")

    commit = tables.last_commit()
    size = sum(path.stat().st_size for path in delta.data_files("t"))
    assert (commit["operation"], commit["isBlindAppend"]) == ("WRITE", True)
    assert commit["operationParameters"] == {"mode": "Append", "partitionBy": '["p"]'}
    assert commit["operationMetrics"] == {
        "numFiles": "2",
        "numOutputRows": "3",
        "numOutputBytes": str(size),
    }


def test_racing_writers_of_the_same_batches_all_succeed(db, connect):
    tables.create(db, "(epoch INT)")

    def send(session):
        for n in range(10):
            session.run(f"INSERT INTO delta.`t` WITH (queryId = 'q', epochId = {n}) VALUES ({n})")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(send, [connect() for _ in range(3)]))

    assert db.column("FROM t ORDER BY epoch") == list(range(10))
    assert len(delta.data_files("t")) == 10
