"""new_changes gives each change of a table to each consumer once."""

import random
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest

import silt
from harness import delta
from harness.log_files import DAY, set_time

NEW = "new_changes('src', 'etl')"
COPY = f"INSERT INTO dst SELECT id, _change_type FROM {NEW}"
FEED = "TBLPROPERTIES ('delta.enableChangeDataFeed' = true)"
START_AGAIN = "To start again.*CREATE OR REPLACE TABLE.*new consumer name"


@pytest.fixture(autouse=True)
def _tables(db, warehouse, monkeypatch):
    db.run(f"CREATE TABLE src (id INT) {FEED}; INSERT INTO src VALUES (1), (2)")
    db.run("CREATE TABLE dst (id INT, kind STRING)")
    monkeypatch.chdir(warehouse / "main")


def ids(table="dst"):
    return [row[0] for row in delta.deltars_rows(table)]


def latest(table="dst"):
    return delta.versions(table)[-1]


def age(table, days):
    for path in Path(table, "_delta_log").iterdir():
        set_time(path, path.stat().st_mtime - days * DAY)


def test_the_first_call_gives_the_rows_and_later_ones_the_changes(db):
    db.run("INSERT INTO src VALUES (3); DELETE FROM src WHERE id = 1")
    assert db.run(COPY) == 2
    db.run("UPDATE src SET id = 30 WHERE id = 3; DELETE FROM src WHERE id = 2")
    assert db.run(COPY) == 3
    assert sorted(delta.deltars_rows("dst")) == [
        (2, "delete"),
        (2, "insert"),
        (3, "insert"),
        (3, "update_preimage"),
        (30, "update_postimage"),
    ]
    assert (latest(), db.warnings) == (2, [])


def test_the_first_call_heeds_vectors_partitions_and_mapped_columns(db):
    db.run(
        """CREATE TABLE odd PARTITIONED BY (p) TBLPROPERTIES ('delta.enableDeletionVectors' = true,
            'delta.columnMapping.mode' = 'name') AS SELECT range AS id, range % 2 AS p FROM range(4);
        DELETE FROM odd WHERE id = 1; ALTER TABLE odd RENAME COLUMN p TO q;
        CREATE TABLE copy AS SELECT id, q, _change_type AS kind, _commit_version AS version,
            _commit_timestamp = (SELECT max(timestamp) FROM (DESCRIBE HISTORY odd)) AS dated
        FROM new_changes('odd', 'etl')"""
    )
    assert delta.deltars_rows("copy") == [(n, n % 2, "insert", 2, True) for n in (0, 2, 3)]


@pytest.mark.parametrize("vectors", ["true", "false"])
def test_a_source_needs_no_change_feed(db, vectors):
    db.run(
        f"""CREATE OR REPLACE TABLE src TBLPROPERTIES ('delta.enableDeletionVectors' = {vectors})
        AS FROM (VALUES (1), (2), (3)) v(id); {COPY}; TRUNCATE dst;
        UPDATE src SET id = 20 WHERE id = 2; {COPY}"""
    )
    assert delta.deltars_rows("dst") == [(2, "delete"), (20, "insert")]


STATEMENTS = {
    "insert": COPY,
    "merge": f"MERGE INTO dst USING {NEW} s ON dst.id = s.id WHEN MATCHED THEN UPDATE SET kind = 'x'",
    "update": f"UPDATE dst SET kind = 'x' WHERE id IN (SELECT id FROM {NEW})",
    "update from": f"UPDATE dst SET kind = 'x' FROM {NEW} s WHERE dst.id = s.id",
    "delete": f"DELETE FROM dst USING {NEW} s WHERE dst.id = s.id",
    "cte": f"WITH c AS (FROM {NEW}) INSERT INTO dst SELECT id, 'x' FROM c",
    "twice": f"INSERT INTO dst SELECT id, 'x' FROM {NEW} JOIN {NEW} b USING (id)",
    "view": "INSERT INTO dst SELECT id, 'x' FROM pending",
    "macro": "INSERT INTO dst SELECT id, 'x' FROM pending_for('etl')",
    "prepared": "EXECUTE step",
    "analyzed": f"EXPLAIN ANALYZE {COPY}",
    "bare name": "INSERT INTO dst SELECT id, 'x' FROM new_changes(src, 'etl', target => 'dst')",
    "by path": "INSERT INTO delta.`./dst` SELECT id, 'x' FROM new_changes('./src', 'etl')",
    "copy": f"COPY (SELECT id, 'x' AS kind FROM {NEW}) TO './dst' (FORMAT delta, APPEND)",
}


@pytest.mark.parametrize("sql", STATEMENTS.values(), ids=STATEMENTS)
def test_the_position_lands_with_the_rows_and_nothing_new_makes_no_version(db, sql):
    db.run(
        f"""INSERT INTO dst VALUES (1, 'old'); CREATE VIEW pending AS FROM {NEW}; PREPARE step AS {COPY};
        CREATE MACRO pending_for(who) AS TABLE FROM new_changes('src', who)"""
    )
    db.run(sql)
    assert latest() == 2
    assert delta.actions("dst", 2, "txn")
    assert delta.actions("dst", 2, "add") or delta.actions("dst", 2, "remove")
    db.run(f"{sql}; VACUUM src; ALTER TABLE src SET TBLPROPERTIES ('a' = 'b'); {sql}")
    assert latest() == 2
    db.run("INSERT INTO src VALUES (3)")
    assert db.column("SELECT id FROM pending") == [3]
    assert db.warnings == []


@pytest.mark.parametrize(
    "sql",
    [
        f"{COPY} WHERE id > 2",
        *(STATEMENTS[name] for name in ("merge", "update", "update from", "delete")),
        f"DELETE FROM dst WHERE id IN (SELECT id FROM {NEW})",
    ],
)
def test_changes_that_match_no_row_are_used_up_too(db, sql):
    assert db.run(sql) == 0
    db.run(f"INSERT INTO src VALUES (3); {COPY}")
    assert ids() == [3]


def test_consumers_sources_and_targets_each_have_their_own_position(db):
    db.run("CREATE TABLE src2 AS SELECT 7 AS id; CREATE TABLE dst2 LIKE dst")
    both = f"{COPY} UNION ALL SELECT id, 'x' FROM new_changes('src2', 'etl')"
    db.run(f"{both}; INSERT INTO src VALUES (3); {both}; {COPY.replace('dst', 'dst2')}")
    assert (ids(), ids("dst2")) == ([1, 2, 3, 7], [1, 2, 3])
    db.run(COPY.replace("etl", "other"))
    assert ids() == [1, 1, 2, 2, 3, 3, 7]


def test_a_query_only_looks(db):
    look = f"SELECT id FROM {NEW} ORDER BY id"
    assert db.column(look) == db.column(look) == [1, 2]
    assert "no table here has a position" in db.warnings.pop()
    db.warnings.clear()
    db.run(f"EXPLAIN {COPY}; DESCRIBE FROM {NEW}; {COPY}; INSERT INTO src VALUES (3)")
    assert (db.column(look), db.warnings) == ([3], [])
    db.run(f"CREATE TEMP TABLE held AS {look}")
    assert "stays where it is" in db.warnings.pop()
    db.run(f"CREATE SCHEMA s; CREATE TABLE s.other AS {look}")
    db.fails(look, 'both "dst" and "s.other".*target =>', "INVALID")
    pending = "SELECT count(*) FROM new_changes('src', 'etl', target => '{}')"
    assert (db.value(pending.format("dst")), db.value(pending.format("s.other"))) == (1, 0)
    db.run(f"INSERT INTO s.other {pending.format('dst')}; {COPY}")
    assert ids() == [1, 2, 3]


def test_a_stored_view_moves_the_position_when_it_is_read_and_not_when_it_is_listed(db, connect):
    db.run(f"CREATE PERSISTENT VIEW pending AS SELECT id, _change_type AS kind FROM {NEW}")
    other = connect()
    other.run(
        "INSERT INTO dst SELECT -count(*), 'columns' FROM duckdb_columns() WHERE NOT internal"
    )
    other.run("COMMENT ON COLUMN pending.id IS 'key'; DESCRIBE EXTENDED pending; DESCRIBE pending")
    other.run("SHOW ALL TABLES; INSERT INTO dst FROM pending; INSERT INTO dst FROM pending")
    assert (ids(), db.warnings, other.warnings) == ([-5, 1, 2], [], [])


def test_a_source_and_its_targets_may_be_in_an_atomic_schema(db, connect):
    db.run("CREATE SCHEMA s WITH (atomic = true); USE s; CREATE TABLE src AS SELECT 1 AS id")
    db.run("CREATE TABLE dst LIKE main.dst; CREATE TABLE dst2 LIKE dst")
    both = f"BEGIN; {COPY}; {COPY.replace('dst', 'dst2')}"
    commits = db.execute(f"{both}; COMMIT").commits
    assert [(c.table, c.metrics["numOutputRows"]) for c in commits] == [("s.dst", 1), ("s.dst2", 1)]
    db.run(f"INSERT INTO src VALUES (2); {both}")
    connect().run(f"USE s; {COPY}")
    db.fails("COMMIT", "ConcurrentTransaction", "CONFLICT")
    db.run(f"{both}; COMMIT")
    assert db.column("SELECT id FROM dst UNION ALL SELECT id FROM dst2 ORDER BY id") == [1, 1, 2, 2]


def test_a_read_only_session_can_look(db, connect):
    db.run(f"{COPY}; INSERT INTO src VALUES (3)")
    reader = connect(read_only=True)
    assert reader.column(f"SELECT id FROM {NEW}") == [3]
    reader.fails(COPY, "read-only", "DENIED")


def test_a_failure_or_a_rollback_leaves_the_position(db):
    db.fails(f"{COPY} WHERE error('no')", "no")
    db.run(f"BEGIN; {COPY}; ROLLBACK; BEGIN")
    db.fails(f"INSERT INTO dst SELECT nothing, 'x' FROM {NEW}", "nothing")
    db.run(f"INSERT INTO dst VALUES (0, 'x'); COMMIT; {COPY}")
    assert ids() == [0, 1, 2]


def test_a_transaction_has_each_committed_change_once(db):
    db.run(f"BEGIN; INSERT INTO src VALUES (3); {COPY}")
    assert (db.run(COPY), db.column(f"SELECT id FROM {NEW}")) == (0, [])
    assert "give each its own name" in db.warnings.pop()
    db.run("COMMIT")
    assert ids() == [1, 2]
    db.run(COPY)
    assert ids() == [1, 2, 3]


@pytest.mark.parametrize("first_call", [True, False])
@pytest.mark.parametrize("rival", [COPY, f"{COPY} WHERE false", COPY.replace("'src'", "'./src'")])
def test_of_two_overlapping_runs_one_loses(db, connect, rival, first_call):
    if not first_call:
        db.run(f"{COPY}; INSERT INTO src VALUES (3)")
    db.run(f"BEGIN; {COPY}")
    connect().run(rival)
    db.fails("COMMIT", "ConcurrentTransaction", "CONFLICT")
    assert db.run(COPY) == 0


def test_a_transaction_whose_source_is_behind_the_position_has_nothing_new(db, connect):
    db.run("BEGIN; FROM src")
    connect().run(f"INSERT INTO src VALUES (3); {COPY}")
    db.run(f"{COPY}; COMMIT; {COPY}")
    assert ids() == [1, 2, 3]


def test_racing_runs_neither_skip_nor_repeat(db, connect):
    def work(session, first):
        for key in range(first, first + 8):
            session.run(f"INSERT INTO src VALUES ({key})")
            try:
                session.run(COPY)
            except silt.ConflictError:
                continue

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [connect() for _ in range(3)], (3, 11, 19)))
    db.run(COPY)
    assert ids() == list(range(1, 27))


def test_restore_rewinds_the_position_and_winds_it_on_again(db):
    db.run(f"{COPY}; INSERT INTO src VALUES (3); {COPY}")
    for version, missed in ((1, 1), (0, 3), (2, 0)):
        db.run(f"RESTORE dst TO VERSION AS OF {version}; CHECKPOINT dst")
        assert (db.run(COPY), ids()) == (missed, [1, 2, 3])


@pytest.mark.parametrize(
    "replace",
    [
        "(id INT, kind STRING)",
        f"AS SELECT id, _change_type AS kind FROM {NEW}",
        f"AS SELECT id, _change_type AS kind FROM {NEW} LIMIT 0",
        f"AS SELECT id, _change_type AS kind FROM {NEW} WITH NO DATA",
    ],
)
@pytest.mark.parametrize(("begin", "end"), [("", ""), ("BEGIN;", "COMMIT")])
def test_a_replaced_target_starts_again(db, replace, begin, end):
    db.run(f"{COPY}; INSERT INTO src VALUES (3)")
    db.run(f"{begin} CREATE OR REPLACE TABLE dst {replace}; {COPY}; {end}")
    db.run(COPY)
    assert ids() == [1, 2, 3]


def test_a_clone_carries_the_position_with_the_rows(db):
    db.run(f"{COPY}; INSERT INTO src VALUES (3); CREATE TABLE draft SHALLOW CLONE dst")
    db.run(f"{COPY.replace('dst', 'draft')}; CREATE OR REPLACE TABLE dst DEEP CLONE draft")
    assert (db.run(COPY), ids()) == (0, [1, 2, 3])


def test_a_renamed_source_goes_on_and_a_new_one_of_its_name_is_refused(db):
    db.run(f"{COPY}; ALTER TABLE src RENAME TO moved; INSERT INTO moved VALUES (3)")
    assert db.run(COPY.replace("src", "moved")) == 1
    db.run("CREATE TABLE src (id INT); INSERT INTO src VALUES (8); INSERT INTO src VALUES (9)")
    db.fails(COPY, f"'etl' of \"src\".*another table of that name.*{START_AGAIN}", "INVALID")
    db.run(f"CREATE OR REPLACE TABLE dst (id INT, kind STRING); {COPY}")
    assert ids() == [8, 9]


def test_a_replaced_source_deletes_its_rows_unless_they_lost_their_columns(db):
    db.run(f"{COPY}; TRUNCATE dst; CREATE OR REPLACE TABLE src {FEED} AS SELECT 5 AS id, 6 AS more")
    db.run(COPY)
    assert delta.deltars_rows("dst") == [(1, "delete"), (2, "delete"), (5, "insert")]
    db.run("CREATE OR REPLACE TABLE src AS SELECT 7 AS other")
    db.fails(f"FROM {NEW}", f"version 3 replaced the source's columns.*{START_AGAIN}")


def test_a_source_that_went_back_in_time_is_refused(db, connect):
    shutil.copytree("src", "backup")
    db.run(f"INSERT INTO src VALUES (3); {COPY}")
    shutil.rmtree("src")
    shutil.move("backup", "src")
    connect().fails(COPY, f"from version 2: .* is only 1.*{START_AGAIN}", "NOT_FOUND")


@pytest.mark.parametrize("vectors", ["true", "false"])
@pytest.mark.parametrize("feed", ["true", "false"])
def test_vacuumed_changes_are_an_error_that_says_how_to_start_again(db, vectors, feed):
    db.run(
        f"""CREATE OR REPLACE TABLE src TBLPROPERTIES ('delta.enableDeletionVectors' = {vectors},
            'delta.enableChangeDataFeed' = {feed}) AS FROM range(1, 5) v(id); {COPY};
        DELETE FROM src WHERE id = 1; DELETE FROM src WHERE id = 2;
        SET delta_retention_check = false; VACUUM src RETAIN 0 HOURS"""
    )
    db.fails(COPY, f"VACUUM has removed.*{START_AGAIN}", "NOT_FOUND")
    assert latest() == 1
    assert db.run(COPY.replace("etl", "etl2")) == 2


def test_a_cleaned_log_is_an_error_too(db):
    db.run(f"{COPY}; INSERT INTO src VALUES (3); INSERT INTO src VALUES (4)")
    age("src", 40)
    db.run("VACUUM src LOG")
    db.fails(COPY, f"'etl' of \"src\".*from version 1.*log clean-up.*{START_AGAIN}", "NOT_FOUND")


def test_only_a_consumer_that_has_caught_up_outlives_an_erasure(db):
    late = COPY.replace("etl", "late")
    db.run(f"{late} WHERE false; INSERT INTO src VALUES (3); {COPY}; OPTIMIZE src")
    db.run("SET delta_retention_check = false; ERASE FROM src WHERE id = 1")
    db.run("ERASE FROM src WHERE id = 2; ERASE FROM dst WHERE id = 1")
    assert db.execute(COPY).commits == []
    db.run(f"INSERT INTO src VALUES (4); {COPY}")
    assert ids() == [2, 3, 4]
    db.fails(late, f"ERASE.*{START_AGAIN}", "NOT_FOUND")


def test_upkeep_of_an_idle_source_does_not_strand_its_consumer(db):
    db.run(COPY)
    for _ in range(3):
        db.run("VACUUM src")
        age("src", 20)
        db.run(f"{COPY}; VACUUM src LOG")
    assert delta.versions("src")[0] > 2
    db.run(f"INSERT INTO src VALUES (3); {COPY}")
    assert ids() == [1, 2, 3]


def test_the_position_outlives_expiry_and_the_checkpoints_of_delta_rs(db, connect):
    expiry = "'delta.setTransactionRetentionDuration' = 'interval 0 seconds'"
    db.run(f"ALTER TABLE dst SET TBLPROPERTIES ({expiry}); {COPY}; CHECKPOINT dst")
    db.run(f"{COPY.replace('etl', 'undone')}; RESTORE dst TO VERSION AS OF 2")
    row = pa.table({"id": pa.array([0], pa.int32()), "kind": ["theirs"]})
    deltalake.write_deltalake("dst", row, mode="append")
    deltalake.DeltaTable("dst").create_checkpoint()
    for version in range(latest()):
        delta.commit_path("dst", version).unlink()
    deltalake.write_deltalake("src", pa.table({"id": pa.array([3], pa.int32())}), mode="append")
    connect().run(COPY)
    assert ids() == [0, 1, 2, 3]


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
def test_spark_writes_both_tables_and_keeps_the_position(db, connect, spark):
    source, target = spark.table("src"), spark.table("dst")
    db.run(f"{COPY}; {COPY.replace('etl', 'undone')}; RESTORE dst TO VERSION AS OF 1")
    spark.run(
        f"""ALTER TABLE {target} SET TBLPROPERTIES ('delta.checkpointInterval' = 1,
            'delta.setTransactionRetentionDuration' = 'interval 0 seconds')""",
        f"INSERT INTO {target} VALUES (0, 'theirs')",
        f"DELETE FROM {source} WHERE id = 2",
    )
    for version in range(latest()):
        delta.commit_path("dst", version).unlink()
    connect().run(COPY)
    found = sorted(map(tuple, spark.rows(f"SELECT * FROM {target}")))
    assert found == [(0, "theirs"), (1, "insert"), (2, "delete"), (2, "insert")]


@pytest.mark.parametrize("seed", range(4))
def test_the_sum_of_all_changes_is_the_source(db, seed):
    rng = random.Random(seed)
    properties = f"""'delta.enableChangeDataFeed' = {bool(seed & 1)},
        'delta.enableDeletionVectors' = {bool(seed & 2)}"""
    db.run(f"ALTER TABLE src SET TBLPROPERTIES ({properties})")
    for _ in range(30):
        key = rng.randrange(8)
        steps = [
            f"INSERT INTO src FROM range({key}, 8)",
            f"UPDATE src SET id = (id + 3) % 8 WHERE id = {key}",
            f"BEGIN; DELETE FROM src WHERE id = {key}; INSERT INTO src VALUES (7); {COPY}; COMMIT",
            f"RESTORE src TO VERSION AS OF {rng.randint(2, latest('src'))}",
            f"RESTORE dst TO VERSION AS OF {rng.randint(0, latest())}",
            "OPTIMIZE src",
            COPY,
        ]
        db.run(rng.choice(steps))
    db.run(COPY)
    net = """SELECT id, sum(CASE WHEN kind IN ('insert', 'update_postimage') THEN 1 ELSE -1 END) AS n
        FROM t GROUP BY id HAVING n <> 0 ORDER BY id"""
    counts = "SELECT id, count(*) FROM t GROUP BY id ORDER BY id"
    assert delta.deltars_rows("dst", sql=net) == delta.deltars_rows("src", sql=counts)


@pytest.mark.parametrize(
    "arguments", ["'src'", "'src', NULL", "'src', ''", "'src', repeat('x', 256)", "'src', 'a', 'b'"]
)
def test_a_consumer_needs_one_short_name(db, arguments):
    db.fails(f"FROM new_changes({arguments})", "a consumer's name", "INVALID")


def test_pieces_cannot_keep_a_position(db):
    sql = f"DELETE FROM dst WHERE id IN (SELECT id FROM {NEW})"
    db.run("INSERT INTO dst VALUES (1, 'x'); BEGIN")
    with pytest.raises(silt.NotSupportedError, match="pieces"):
        db._session.plan_pieces(sql, 1)


@pytest.mark.unity
@pytest.mark.xdist_group("unity")
def test_a_catalogs_tables_can_be_source_and_target(uc, attach):
    uc.run("USE c; CREATE TABLE src AS SELECT 1 AS id; CREATE TABLE dst (id INT, kind STRING)")
    uc.run(f"{COPY}; INSERT INTO src VALUES (2)")
    assert uc.column(f"SELECT id FROM {NEW}") == [2]
    uc.run(f"BEGIN; {COPY}")
    attach().run(f"USE c; {COPY}")
    uc.fails("COMMIT", "ConcurrentTransaction", "CONFLICT")
    assert uc.column(f"{COPY}; SELECT id FROM dst ORDER BY id") == [1, 2]
    uc.run("DROP TABLE src; CREATE TABLE src AS SELECT 3 AS id")
    uc.fails(COPY, "another table of that name")
