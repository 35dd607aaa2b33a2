"""What UPDATE, DELETE and MERGE do to a table's files and log."""

import json
from collections import Counter

import pytest

from harness.delta import actions, commit_path, data_files, deltars_rows, versions, write_commit

VECTORS = "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"
FEED = "TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')"
either_way = pytest.mark.parametrize("properties", ["", VECTORS], ids=["rewriting", "vectors"])


@pytest.fixture
def table(tmp_path):
    return tmp_path / "t"


@pytest.fixture
def create(db, table):
    return lambda definition: db.run(f"CREATE TABLE t {definition} LOCATION '{table}'")


def last(table, kind):
    return actions(table, versions(table)[-1], kind)


def metrics(table):
    return {
        key: int(value) for key, value in last(table, "commitInfo")[0]["operationMetrics"].items()
    }


def spoil(table, adds):
    """Makes any read of these files fail."""
    for add in adds:
        (table / add["path"]).write_bytes(b"not Parquet")


def feed(db, version):
    return sorted(db.rows(f"SELECT id, _change_type FROM table_changes('t', {version}, {version})"))


def test_only_files_with_a_changed_row_are_rewritten(db, create, table):
    create("(id INT)")
    db.run("INSERT INTO t VALUES (1), (5), (9); INSERT INTO t VALUES (2), (8)")
    assert db.run("DELETE FROM t WHERE id = 5") == 1
    assert [r["path"] for r in last(table, "remove")] == [actions(table, 1, "add")[0]["path"]]
    expected = {"numAddedFiles": 1, "numRemovedFiles": 1, "numCopiedRows": 2, "numDeletedRows": 1}
    assert expected.items() <= metrics(table).items()
    assert deltars_rows(table) == [(1,), (2,), (8,), (9,)]


def test_vectors_grow_until_their_file_is_empty(db, create, table):
    create(f"(id INT) {VECTORS}")
    db.run("INSERT INTO t FROM range(1, 7); DELETE FROM t WHERE id IN (1, 6)")
    [add] = last(table, "add")
    assert add["deletionVector"]["cardinality"] == 2
    assert {"numRecords": 6, "tightBounds": False}.items() <= json.loads(add["stats"]).items()
    assert len(data_files(table)) == 1

    db.run("UPDATE t SET id = 20 WHERE id = 2")
    assert last(table, "remove")[0]["deletionVector"] == add["deletionVector"]
    expected = {"numDeletionVectorsUpdated": 1, "numAddedFiles": 1, "numRemovedFiles": 0}
    assert expected.items() <= metrics(table).items()
    assert deltars_rows(table) == [(3,), (4,), (5,), (20,)]

    db.run("DELETE FROM t WHERE id < 10")
    assert last(table, "add") == []
    assert deltars_rows(table) == [(20,)]


def test_a_rewrite_drops_rows_that_an_old_vector_hid(db, create, table):
    create(f"(id INT) {VECTORS}")
    db.run("INSERT INTO t FROM range(4); DELETE FROM t WHERE id = 0")
    db.run("ALTER TABLE t SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'false')")
    db.run("DELETE FROM t WHERE id = 1")
    assert "deletionVector" not in last(table, "add")[0]
    assert deltars_rows(table) == [(2,), (3,)]


def test_a_file_with_no_row_count_is_rewritten_rather_than_given_a_vector(
    db, create, table, connect
):
    create(f"(id INT) {VECTORS}")
    db.run("INSERT INTO t FROM range(3)")
    [add] = last(table, "add")
    del add["stats"]
    write_commit(table, 2, [{"add": add}])
    connect().run("DELETE FROM t WHERE id = 1")
    assert "deletionVector" not in last(table, "add")[0]
    assert deltars_rows(table) == [(0,), (2,)]


def test_a_delete_by_partition_opens_no_data_file(db, create, table):
    create(f"(id INT, day INT) PARTITIONED BY (day) {FEED}")
    db.run("INSERT INTO t SELECT i, nullif(i // 2, 49) FROM range(100) r(i)")
    spoil(table, last(table, "add"))
    assert db.run("DELETE FROM t WHERE day < 20 OR day % 10 = 5") == 46
    days = sorted(int(r["partitionValues"]["day"]) for r in last(table, "remove"))
    assert days == [*range(20), 25, 35, 45]


@either_way
@pytest.mark.parametrize("statement", [
    "UPDATE t SET n = 1 WHERE id = 15",
    "DELETE FROM t WHERE id = 15",
    "MERGE INTO t USING (VALUES (15, 1), (99, 1), (-1, 1)) s(id, n) ON t.id = s.id "
    "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
    "MERGE INTO t USING (FROM range(15, 500000) r(id)) s USING (id) "
    "WHEN MATCHED AND id = 15 THEN DELETE",
    "MERGE INTO t USING read_csv('keys.csv') s ON (s.id = t.id AND t.n BETWEEN 0 AND 5) "
    "WHEN MATCHED THEN DELETE",
])  # fmt: skip
def test_unrelated_files_are_not_opened(db, create, table, properties, statement):
    create(f"(id INT, n INT) {properties}")
    db.run("INSERT INTO t SELECT i, 0 FROM range(10) r(i)")
    spoil(table, last(table, "add"))
    db.run(
        "INSERT INTO t SELECT i, 0 FROM range(10, 20) r(i); COPY (SELECT 15 AS id) TO 'keys.csv'"
    )
    assert db.run(statement) > 0
    assert db.rows("FROM t WHERE id = 15 AND n = 0") == []


def test_a_merge_with_no_source_rows_opens_nothing(db, create, table):
    create("(id INT)")
    db.run("INSERT INTO t VALUES (1)")
    spoil(table, last(table, "add"))
    db.run("MERGE INTO t USING range(0) s(id) ON t.id < s.id WHEN MATCHED THEN DELETE")
    assert versions(table) == [0, 1]


def test_a_merge_confined_to_a_partition_reads_only_that(db, create, table):
    create("(id INT, p INT) PARTITIONED BY (p)")
    db.run("INSERT INTO t VALUES (1, 2), (1, 3), (2, 3), (2, 4)")
    spoil(table, [add for add in last(table, "add") if add["partitionValues"]["p"] != "3"])
    db.run("""MERGE INTO t USING (SELECT 1 AS id) s ON t.id = s.id AND t.p = 3
              WHEN NOT MATCHED BY SOURCE AND p = 3 THEN DELETE""")
    assert db.rows("FROM t WHERE p = 3") == [(1, 3)]


def test_a_merge_reads_its_source_once_and_still_skips(cli, db, create, table):
    create("(id INT)")
    db.run("INSERT INTO t VALUES (-5)")
    spoil(table, last(table, "add"))
    db.run("INSERT INTO t VALUES (1), (2)")
    merge = """MERGE INTO t USING read_csv('/dev/stdin', columns = {id: INT}, header = false) s
               USING (id) WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT *"""
    cli(db.warehouse, "-c", merge, stdin="2\n3\n")
    assert db.column("FROM t WHERE id > 0 ORDER BY id") == [1, 3]


@either_way
def test_rows_keep_their_identity_across_batches_and_files(db, create, properties):
    create(f"(id INT, n INT, day TIMESTAMPTZ) PARTITIONED BY (day) {properties}")
    for first in (0, 150_000):
        db.run(f"""INSERT INTO t SELECT i, 0, '2031-03-04 01:00:00.25+09'
                   FROM range({first}, {first + 150_000}) r(i)""")
    merge = "MERGE INTO t USING ({}) s ON t.id = s.id WHEN MATCHED THEN UPDATE SET n = t.n + 1"
    assert db.run(merge.format("SELECT i * 30001 AS id FROM range(10) r(i)")) == 10
    assert db.rows("SELECT count(*), sum(n), count(DISTINCT day) FROM t") == [(300_000, 10, 1)]
    assert db.run(merge.format("FROM t WHERE id % 3 = 0")) == 100_000
    assert db.rows("SELECT count(DISTINCT id), count(*), sum(n) FROM t") == [
        (300_000, 300_000, 100_010)
    ]


def test_a_random_choice_is_the_same_in_the_table_and_its_feed(db, create):
    create(f"(id INT, x DOUBLE) {FEED}")
    db.run("INSERT INTO t SELECT i, -1 FROM range(500) r(i)")
    db.run("UPDATE t SET x = random() WHERE random() < 0.5")
    changed = "SELECT id, x FROM table_changes('t', 2) WHERE _change_type = 'update_postimage'"
    assert db.rows(f"{changed} ORDER BY id") == db.rows("FROM t WHERE x >= 0 ORDER BY id") != []
    assert db.value("SELECT count(*) FROM t") == 500


def test_the_feed_labels_each_row(db, create):
    create(f"(id INT, n INT) {FEED}")
    db.run("INSERT INTO t VALUES (1, 0), (2, 0), (5, 0)")
    db.run("""MERGE INTO t USING range(1, 4) s(id) USING (id) WHEN MATCHED AND id = 1 THEN
              UPDATE SET n = 1 WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT BY NAME""")
    db.run("INSERT OVERWRITE t VALUES (9, 9)")
    assert feed(db, 2) == [
        (1, "update_postimage"),
        (1, "update_preimage"),
        (2, "delete"),
        (3, "insert"),
    ]
    assert feed(db, 3) == [(1, "delete"), (3, "delete"), (5, "delete"), (9, "insert")]


def test_a_transaction_has_one_feed_for_all_its_statements(db, create, table):
    create(f"(id INT, p INT) PARTITIONED BY (p) {FEED}")
    db.run("INSERT INTO t VALUES (1, 1), (2, 1), (3, 2)")
    db.run("""BEGIN; INSERT INTO t VALUES (4, 3); UPDATE t SET p = 4 WHERE id = 1;
              DELETE FROM t WHERE p = 2; COMMIT""")
    assert feed(db, 2) == [
        (1, "update_postimage"),
        (1, "update_preimage"),
        (3, "delete"),
        (4, "insert"),
    ]
    [info] = last(table, "commitInfo")
    assert info["operation"] == "TRANSACTION"
    assert json.loads(info["operationParameters"]["operations"]) == ["WRITE", "UPDATE", "DELETE"]


@pytest.mark.parametrize(("script", "expected"), [
    ("UPDATE t SET id = 5 WHERE id = 1; UPDATE t SET id = 6 WHERE id = 5",
     [(1, "update_preimage"), (6, "update_postimage")]),
    ("INSERT INTO t (id) VALUES (5), (5), (6), (7); DELETE FROM t WHERE id IN (1, 6)",
     [(1, "delete"), (5, "insert"), (5, "insert"), (7, "insert")]),
    ("INSERT INTO t (id) VALUES (5); UPDATE t SET id = 6 WHERE id = 5", [(6, "insert")]),
    ("UPDATE t SET id = 5 WHERE id = 1; DELETE FROM t WHERE id = 5", [(1, "delete")]),
    ("DELETE FROM t WHERE id = 1; INSERT OVERWRITE t (id) VALUES (5)",
     [(1, "delete"), (2, "delete"), (5, "insert")]),
    ("DELETE FROM t WHERE id = 1; ALTER TABLE t ADD COLUMN n INT; UPDATE t SET id = 5",
     [(1, "delete"), (2, "update_preimage"), (5, "update_postimage")]),
])  # fmt: skip
def test_the_feed_leaves_out_rows_that_no_version_held(db, create, script, expected):
    create(f"(id INT, m MAP<STRING, INT>, v VARIANT) {FEED}")
    db.run("INSERT INTO t SELECT i, MAP {'k': i}, {a: i}::VARIANT FROM range(1, 3) r(i)")
    db.run(f"BEGIN; {script}; COMMIT")
    assert feed(db, 2) == expected


@either_way
def test_a_transaction_leaves_only_the_files_that_its_version_names(db, create, table, properties):
    create(f"(id INT) {properties}")
    db.run("INSERT INTO t FROM range(5)")
    db.run("""BEGIN; INSERT INTO t VALUES (10), (11); DELETE FROM t WHERE id = 0;
              UPDATE t SET id = id + 10 WHERE id IN (1, 10); DELETE FROM t WHERE id = 2; COMMIT""")
    assert deltars_rows(table) == [(3,), (4,), (11,), (11,), (20,)]
    assert max(Counter(add["path"] for add in last(table, "add")).values()) == 1
    assert [r["path"] for r in last(table, "remove")] == [actions(table, 1, "add")[0]["path"]]
    adds = actions(table, 1, "add") + last(table, "add")
    assert {file.name for file in data_files(table)} == {add["path"] for add in adds}
    vectors = {add["deletionVector"]["pathOrInlineDv"] for add in adds if "deletionVector" in add}
    assert len(list(table.glob("deletion_vector_*"))) == len(vectors)


@either_way
@pytest.mark.parametrize("script", [
    "BEGIN; UPDATE t SET id = 7 WHERE id = 1; DELETE FROM t WHERE id = 2; ROLLBACK",
    "BEGIN; INSERT INTO t VALUES (8), (9); DELETE FROM t WHERE id > 7; COMMIT",
])  # fmt: skip
def test_work_that_is_undone_leaves_no_trace(db, create, table, properties, script):
    create(f"(id INT) {properties}")
    db.run("INSERT INTO t FROM range(5)")
    before = sorted(table.rglob("*"))
    db.run(script)
    assert sorted(table.rglob("*")) == before


@either_way
def test_a_failed_statement_leaves_no_file(db, create, table, properties):
    create(f"(id INT NOT NULL) {properties}")
    db.run("INSERT INTO t FROM range(5)")
    before = sorted(table.rglob("*"))
    db.fails("UPDATE t SET id = nullif(id, 3) WHERE id > 1", status="CONSTRAINT")
    assert sorted(table.rglob("*")) == before


def test_row_ids_are_handed_out_once(db, create, table):
    create("(id INT) TBLPROPERTIES ('delta.enableRowTracking' = 'true')")
    db.run("INSERT INTO t FROM range(3); INSERT INTO t FROM range(4); DELETE FROM t WHERE id = 3")
    adds = [add for version in (1, 2, 3) for add in actions(table, version, "add")]
    assert [(a["baseRowId"], a["defaultRowCommitVersion"]) for a in adds] == [
        (0, 1),
        (3, 2),
        (7, 3),
    ]
    assert json.loads(last(table, "domainMetadata")[0]["configuration"]) == {
        "rowIdHighWaterMark": 9
    }
    assert last(table, "remove")[0]["baseRowId"] == 3
    assert last(table, "commitInfo")[0]["tags"] == {"delta.rowTracking.preserved": "true"}


def test_in_commit_timestamps_start_where_they_were_enabled_and_only_grow(
    db, create, table, connect
):
    create("(id INT)")
    db.run("ALTER TABLE t SET TBLPROPERTIES ('delta.enableInCommitTimestamps' = 'true')")
    enabled_at = actions(table, 1)[0]["commitInfo"]["inCommitTimestamp"]
    assert enabled_at > commit_path(table, 0).stat().st_mtime_ns // 10**6
    future = enabled_at + 10**9
    write_commit(table, 2, [{"commitInfo": {"inCommitTimestamp": future}}])
    connect().run("ALTER TABLE t ADD COLUMN n INT")
    assert actions(table, 3)[0]["commitInfo"]["inCommitTimestamp"] == future + 1
    properties = last(table, "metaData")[0]["configuration"]
    assert properties["delta.inCommitTimestampEnablementVersion"] == "1"
    assert properties["delta.inCommitTimestampEnablementTimestamp"] == str(enabled_at)


@pytest.mark.long
@either_way
def test_a_merge_spills_what_does_not_fit_in_memory(db, create, properties):
    create(f"(id BIGINT, text STRING) {properties}")
    rows = "SELECT i AS id, md5(i::STRING || '{}') AS text FROM range({}) r(i)"
    db.run(f"INSERT INTO t {rows.format('old', '10000000')}")
    db.run("SET threads = 2; SET memory_limit = '300MB'")
    db.run(f"""MERGE INTO t USING ({rows.format("new", "4000000, 12000000")}) s USING (id)
               WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")
    renewed = "count_if(text = md5(id::STRING || 'new'))"
    assert db.rows(f"SELECT count(*), {renewed} FROM t") == [(12_000_000, 8_000_000)]
