"""What a session promises beyond single statements."""

import os
import threading
import time

import pyarrow as pa
import pytest

import silt
from harness import delta


def test_a_transaction_is_one_log_file(db, warehouse):
    db.run("CREATE TABLE t (i INT)")
    db.run("BEGIN; INSERT INTO t VALUES (1); INSERT INTO t VALUES (2), (3); COMMIT")
    table = warehouse / "main/t"
    assert delta.versions(table) == [0, 1]
    assert len(delta.actions(table, 1, "add")) == 2
    assert db.commits[-1] == ("t", 1, 3)
    assert delta.deltars_rows(table) == [(1,), (2,), (3,)]


@pytest.mark.parametrize("ending", ["ROLLBACK", "INSERT INTO t VALUES ('x')", ""])
def test_an_unfinished_transaction_leaves_no_version_and_no_file(cli, warehouse, ending):
    cli.sql("CREATE TABLE t (i INT)")
    cli.sql(f"BEGIN; INSERT INTO t FROM range(5); {ending}", status=None)
    assert delta.versions(warehouse / "main/t") == [0]
    assert delta.data_files(warehouse) == []


def test_read_only_changes_no_table(cli, warehouse, tmp_path):
    cli.sql("CREATE SCHEMA s; CREATE TABLE t AS SELECT 1 AS i; INSERT INTO t VALUES (2)")
    cli.sql("COPY t TO 'rows.csv'; COPY t TO 'plain' (FORMAT parquet, PER_THREAD_OUTPUT)")

    (tmp_path / "link").symlink_to(warehouse / "main/t/_delta_log")

    def state():
        return {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    before = state()
    [data_file, _] = delta.data_files(warehouse)
    for statement in [
        "INSERT INTO t VALUES (3)",
        f"INSERT INTO delta.`{warehouse}/main/t` VALUES (3)",
        "UPDATE t SET i = 0",
        "DELETE FROM t",
        "TRUNCATE t",
        "MERGE INTO t USING (SELECT 1 AS i) s ON t.i = s.i WHEN MATCHED THEN DELETE",
        "CREATE TABLE u (i INT)",
        "CREATE TABLE u SHALLOW CLONE t",
        "CREATE OR REPLACE TABLE t (i INT)",
        "ALTER TABLE t ADD COLUMN j INT",
        "ALTER TABLE t RENAME TO u",
        "DROP TABLE t",
        "CREATE SCHEMA other",
        "DROP SCHEMA s",
        "COPY t TO 'copy' (FORMAT delta)",
        f"COPY (SELECT 0 AS i) TO '{data_file}'",
        f"EXPLAIN ANALYZE COPY (SELECT 0 AS i) TO '{data_file}'",
        f"COPY (SELECT 0 AS i, 0 AS p) TO '{warehouse}' (PARTITION_BY p, OVERWRITE)",
        f"COPY t TO '{warehouse}/main' (PER_THREAD_OUTPUT, FILENAME_PATTERN 't/x')",
        "COPY t TO 'link/00000000000000000002.json'",
        f"ATTACH '{warehouse}/main/t/_delta_log/00000000000000000002.json' AS next",
        "COPY t FROM 'rows.csv'",
        "COPY INTO t FROM 'rows.csv' FILEFORMAT = CSV",
        "CONVERT TO DELTA parquet.`plain`",
        "CHECKPOINT t",
        "OPTIMIZE t",
        "VACUUM t",
        "VACUUM t LOG",
        "RESTORE t TO VERSION AS OF 0",
        "FSCK REPAIR TABLE t",
        "CALL delta_set_transaction_version('t', 'app', 1, NULL)",
    ]:
        assert "read-only" in cli.fails(statement, "-readonly"), statement
    assert state() == before
    script = "CREATE TEMP TABLE x AS FROM t; COPY x TO 'out.csv'; SELECT sum(i) FROM x"
    assert cli.sql(script, "-readonly", "-csv", "-noheader") == "3\n"


def test_a_pipe_is_read_once_beside_a_delta_table(cli):
    cli.sql("CREATE TABLE t AS FROM range(3) r(i); INSERT INTO t VALUES (7)")
    query = "SELECT sum(i) FROM t JOIN read_csv('{}') USING (i) WHERE t.i > 1"
    flags = [cli.warehouse, "-csv", "-noheader", "-c"]
    assert cli(*flags, query.format("/dev/stdin"), stdin="i\n2\n7\n").stdout == "9\n"

    os.mkfifo("rows.csv")

    def feed():
        with open("rows.csv", "w") as pipe:
            pipe.write("i\n7\n")

    feeder = threading.Thread(target=feed, daemon=True)
    feeder.start()
    assert cli(*flags, query.format("rows.csv")).stdout == "7\n"


def test_parameters_stay_values(db):
    text = "'); DROP TABLE t; -- ? $1 \\ \0"
    db.run("CREATE TABLE t (i BIGINT, s VARCHAR, b BLOB)")
    db.run("INSERT INTO t VALUES (1-?, ?, ?)", [-1, text, b"\xff'\0"])
    assert db.rows("FROM t WHERE s = $s AND '$s' = '$s'", {"s": text}) == [(2, text, b"\xff'\0")]
    assert db.value("SELECT count(*) FROM t VERSION AS OF ?", [0]) == 0
    db.fails("SELECT ?, ?", parameters=[1], status="INVALID")
    db.fails("SELECT ?; SELECT 2", "one statement", parameters=[1])


def test_an_error_late_in_a_stream_is_not_a_short_answer(db):
    query = "SELECT if(i < 900000, i, error('late')) FROM range(1000000) r(i)"
    db.run("SET threads = 1")
    with pytest.raises(silt.Error, match="late"):
        db.rows(query)
    assert db.value("SELECT 1") == 1


def test_an_error_on_another_thread_is_not_taken_for_an_interrupt(db):
    db.run("""SET threads = 4; SET preserve_insertion_order = false;
              SET streaming_buffer_size = '16kB'; CREATE TEMP TABLE n AS FROM range(250000) r(i)""")
    slow = "length(sha256(repeat(i::VARCHAR, 20))) = 0"

    def fetch_with_a_pause():
        rows = db.execute(f"FROM n WHERE i < 122880 OR if(i = 240000, error('late'), {slow})")
        rows.fetchone()
        time.sleep(0.5)  # for a worker to fail while nothing is fetched
        rows.fetchall()

    with pytest.raises(silt.Error, match=r"late|failed part-way"):
        fetch_with_a_pause()


def test_a_registered_stream_is_scanned_once(db):
    schema = pa.schema({"flag": pa.bool_(), "word": pa.string(), "list": pa.list_(pa.int32())})
    rows = [{"flag": i % 2 == 0, "word": f"a long word {i}", "list": [i]} for i in range(5000)]
    batches = [pa.RecordBatch.from_pylist(part, schema) for part in (rows[:4500], [], rows[4500:])]
    db.register("incoming", pa.RecordBatchReader.from_batches(schema, batches))
    db.run("CREATE TABLE t AS FROM incoming")
    assert db.dicts("FROM t ORDER BY list") == rows
    db.fails("INSERT INTO t FROM incoming", "once")


def test_explain_analyze_writes_within_the_transaction(db):
    db.run("CREATE TEMP TABLE x (i INT); BEGIN; EXPLAIN ANALYZE INSERT INTO x VALUES (1); ROLLBACK")
    assert db.rows("FROM x") == []


def test_a_dropped_table_does_not_hide_one_further_along_the_search_path(db):
    db.run("""CREATE TABLE t AS SELECT 'main' AS s; CREATE SCHEMA near; USE near;
              CREATE TABLE t AS SELECT 'near' AS s; FROM t; DROP TABLE t""")
    assert db.value("SELECT t.s FROM t") == "main"


def test_a_view_cannot_be_renamed_over_a_table(db):
    db.run("CREATE TABLE t AS SELECT 1 AS i; CREATE VIEW v AS SELECT 2 AS i")
    db.fails("ALTER VIEW v RENAME TO t", "is a Delta table", "EXISTS")
    db.run("FROM t; DROP TABLE t; ALTER VIEW v RENAME TO t")
    assert db.value("FROM t") == 2


def test_attaching_a_table_without_its_type_says_what_to_add(db):
    db.run("CREATE TABLE delta.`t` (i INT)")
    db.fails("ATTACH 't'", "TYPE delta")


def test_a_commit_to_a_table_that_was_dropped_says_so(db, connect):
    db.run("CREATE TABLE t (i INT); BEGIN; INSERT INTO t VALUES (1)")
    connect().run("DROP TABLE t")
    db.fails("COMMIT", "nothing was committed.*dropped")
