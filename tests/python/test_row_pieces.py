"""DELETE, UPDATE and MERGE cut into pieces, against the same statement on a twin table."""

import json
import shutil
from pathlib import Path

import pytest

import silt
from harness import delta

T, TWIN, S = "delta.`t`", "delta.`twin`", "delta.`s`"
VECTORS = "'delta.enableDeletionVectors' = 'true'"
FEED = "'delta.enableChangeDataFeed' = 'true'"
EVERYTHING = f"{VECTORS}, {FEED}, 'delta.enableRowTracking' = 'true'"
UPSERT = "WHEN MATCHED THEN UPDATE SET n = s.n WHEN NOT MATCHED THEN INSERT BY NAME"


def rows_of(session, result):
    return [value for (value,) in session.cursor()._hold(result)]


def plan(session, sql, least=3):
    return rows_of(session, session._session.plan_pieces(sql, least))


def plan_next(session, results):
    return rows_of(session, session._session.plan_next_pieces(results, 3))


def outcomes(worker, pieces):
    return [rows_of(worker, worker._session.run_piece(piece))[0] for piece in pieces]


def commit(session, results):
    session._session.commit_pieces(results)


def spread(db, worker, sql):
    commit(db, outcomes(worker, plan(db, sql)))


def fill(db, properties="'a' = 'b'", layout=""):
    """Four inserts of 25 keys, with a NULL in each. The source has the even keys from 40 to 138."""
    db.run(
        f"CREATE TABLE {T} (k INT, p INT, n INT, twice INT GENERATED ALWAYS AS (n * 2)) {layout} "
        f"TBLPROPERTIES ({properties}); CREATE TABLE {S} (k INT, p INT, n INT)"
    )
    for first in range(0, 100, 25):
        keys = f"range({first}, {first + 25}) r(i)"
        db.run(f"INSERT INTO {T} (k, p, n) SELECT nullif(i, {first + 7}), i % 2, i FROM {keys}")
    for part in range(3):
        db.run(
            f"INSERT INTO {S} SELECT nullif(i, 50), i % 3, -i FROM range(40, 140, 2) r(i) "
            f"WHERE i % 3 = {part}"
        )
    db.run(f"DELETE FROM {T} WHERE k IN (54, 64)")
    shutil.copytree("t", "twin")


def last_commit(table):
    [info] = delta.actions(table, delta.versions(table)[-1], "commitInfo")
    # How rows fall into new files is all that may differ.
    varies = ("Time", "AddedFiles", "FilesAdded", "AddedBytes", "BytesAdded", "ChangeFiles")
    metrics = {k: any(v in k for v in varies) or n for k, n in info["operationMetrics"].items()}
    same = ("operation", "operationParameters", "readVersion", "isBlindAppend", "isolationLevel")
    return delta.versions(table), metrics, [info[key] for key in same]


def all_rows(table):
    return delta.deltars_rows(table, sql="SELECT * FROM t ORDER BY 1, 2, 3")


@pytest.fixture
def worker(connect):
    return connect("elsewhere")


STATEMENTS = [
    "DELETE FROM {} WHERE k % 3 = 0 AND k > 30",
    "DELETE FROM {} WHERE p = 1",
    "UPDATE {} SET n = n + 1000 WHERE k % 3 = 1 OR k IS NULL",
    "UPDATE {} SET p = 1 - p",
    f"MERGE INTO {{}} t USING {S} s ON t.k = s.k WHEN MATCHED AND s.p = 0 THEN DELETE {UPSERT} "
    "WHEN NOT MATCHED BY SOURCE AND t.k < 10 THEN DELETE "
    "WHEN NOT MATCHED BY SOURCE AND t.k IS NULL THEN UPDATE SET n = 0",
    f"MERGE INTO {{}} t USING {S} s ON t.k + 1 IS NOT DISTINCT FROM s.k {UPSERT}",
    f"MERGE INTO {{}} t USING {S} s ON t.k BETWEEN s.k - 1 AND s.k + 3 AND t.k < 80 "
    "WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND s.p > 0 THEN INSERT BY NAME",
    f"MERGE INTO {{}} USING {S} AS s USING (k) WHEN NOT MATCHED THEN INSERT BY NAME",
    f"MERGE INTO {{}} t USING {S} s ON t.k = s.k + 9000 {UPSERT}",
    "DELETE FROM {} WHERE k > 100000",
]


@pytest.mark.parametrize(
    ("properties", "layout"),
    [
        (f"{FEED}, 'delta.enableDeletionVectors' = 'false'", ""),
        (f"{EVERYTHING}, 'delta.columnMapping.mode' = 'name'", "PARTITIONED BY (p)"),
    ],
    ids=["rewritten", "vectors"],
)
def test_pieces_give_the_rows_history_and_feed_of_the_statement(db, worker, properties, layout):
    fill(db, properties, layout)
    shutil.copytree("t", "start")
    for number, sql in enumerate(STATEMENTS):
        ours, twin = (shutil.copytree("start", f"{name}{number}") for name in ("ours", "twin"))
        spread(db, worker, sql.format(f"delta.`{ours}`"))
        db.run(sql.format(f"delta.`{twin}`"))
        assert all_rows(ours) == all_rows(twin), sql
        assert last_commit(ours) == last_commit(twin), sql
        feed = "SELECT * EXCLUDE (_commit_timestamp) FROM table_changes('./{}', 5) ORDER BY ALL"
        assert db.rows(feed.format(ours)) == db.rows(feed.format(twin)), sql
        kinds = (
            {key for a in delta.actions(t, delta.versions(t)[-1]) for key in a}
            for t in (ours, twin)
        )
        assert next(kinds) == next(kinds), sql


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
def test_spark_finds_the_same_rows_row_ids_and_feed(db, worker, spark):
    fill(db, f"{EVERYTHING}, 'delta.columnMapping.mode' = 'id'", "PARTITIONED BY (p)")
    spread(db, worker, STATEMENTS[4].format(T))
    db.run(STATEMENTS[4].format(TWIN))
    for sql in (
        "SELECT *, if(k < 100 AND n = k OR _metadata.row_id < 100, _metadata.row_id, -1) AS id, "
        "_metadata.row_commit_version FROM delta.`{}` ORDER BY 1, 2, 3, 5",
        "SELECT k, p, n, twice, _change_type FROM table_changes_by_path('{}', 6) ORDER BY ALL",
    ):
        ours, twin = (spark.rows(sql.format(Path(name).resolve())) for name in ("t", "twin"))
        assert ours == twin != []


def test_large_files_are_spliced_and_a_table_can_be_its_own_source(db, worker):
    db.run(f"CREATE TABLE {T} (k INT, n INT, s STRING)")
    for first in (0, 20000):
        db.run(f"INSERT INTO {T} SELECT i, i, i FROM range({first}, {first + 20000}) r(i)")
    shutil.copytree("t", "twin")
    for sql in (
        "UPDATE {0} SET n = -n WHERE k % 1000 = 0",
        "DELETE FROM {0} WHERE k % 999 = 0",
        f"MERGE INTO {{0}} t USING {{0}} s ON t.k = s.k + 15000 {UPSERT}",
    ):
        spread(db, worker, sql.format(T))
        db.run(sql.format(TWIN))
        assert last_commit("t") == last_commit("twin"), sql
    assert all_rows("t") == all_rows("twin")


def test_only_the_files_that_can_match_are_shared_out_and_no_log_is_read(db, worker):
    fill(db)
    assert [p.count('\n{"add"') for p in plan(db, f"DELETE FROM {T} WHERE k >= 50", 9)] == [1, 1]
    pieces = plan(db, f"MERGE INTO {T} t USING {S} s ON t.k = s.k {UPSERT}", 9)
    assert [piece.count('\n{"add"') for piece in pieces] == [1, 1, 1, 3, 3, 3]
    for table in "ts":
        shutil.rmtree(f"{table}/_delta_log")
    assert sum(json.loads(o.partition("\n")[0])["rows"] for o in outcomes(worker, pieces)) == 50


def test_two_source_rows_in_different_files_may_not_update_one_row(db, worker):
    fill(db)
    db.run(f"INSERT INTO {S} VALUES (60, 0, 0)")
    with pytest.raises(silt.Error, match="multiple source rows matched"):
        spread(db, worker, f"MERGE INTO {T} t USING {S} s ON t.k = s.k {UPSERT}")


def test_each_piece_counts_once_whichever_attempt_is_taken(db, worker):
    fill(db, VECTORS)
    sql = STATEMENTS[4]
    pieces = plan(db, sql.format(T))
    first, second = outcomes(worker, pieces), outcomes(worker, pieces)
    of_another_plan = outcomes(worker, plan(db, sql.format(T))[-1:])
    for wrong in (
        first[1:],
        first + second[-1:],
        first[1:] + second[-1:],
        first[:-1] + of_another_plan,
    ):
        with pytest.raises(silt.ProgrammingError, match="for each piece|of one plan"):
            commit(db, wrong)
    assert plan_next(db, first) == []
    commit(db, first[1::2] + second[::2])
    with pytest.raises(silt.ConflictError):
        commit(db, first)
    db.run(sql.format(TWIN))
    assert all_rows("t") == all_rows("twin")


@pytest.mark.parametrize(
    ("ours", "theirs", "conflicts"),
    [
        ("DELETE FROM {} WHERE k = 1", "DELETE FROM {} WHERE k = 2", False),
        ("DELETE FROM {} WHERE k = 1", "UPDATE {} SET n = 0 WHERE k = 1", True),
        ("UPDATE {} SET n = 0 WHERE k % 50 = 1", "INSERT INTO {} (k) VALUES (152)", False),
        ("UPDATE {} SET n = 0 WHERE k % 50 = 1", "INSERT INTO {} (k) VALUES (151)", True),
        (STATEMENTS[7], "INSERT INTO {} (k) VALUES (121)", False),
        (STATEMENTS[7], "INSERT INTO {} (k) VALUES (120)", True),
        (STATEMENTS[7], "DELETE FROM {} WHERE k = 60", True),
        (STATEMENTS[4], "INSERT INTO {} (k) VALUES (-1)", True),
    ],
)
def test_another_writer_conflicts_as_with_the_statement(db, worker, ours, theirs, conflicts):
    fill(db, f"{VECTORS}, 'delta.isolationLevel' = 'Serializable'")

    def race(table, finish):
        worker.run(theirs.format(table))
        finish()
        if conflicts:
            db.fails("COMMIT", status="CONFLICT")
        else:
            db.run("COMMIT")

    db.run("BEGIN")
    results = outcomes(worker, plan(db, ours.format(T)))
    race(T, lambda: commit(db, results))
    db.run(f"BEGIN; {ours.format(TWIN)}")
    race(TWIN, lambda: None)
    assert all_rows("t") == all_rows("twin")


def test_outcomes_fit_only_the_state_that_was_planned(db, worker):
    fill(db)
    results = outcomes(worker, plan(db, f"DELETE FROM {T} WHERE k = 1"))
    db.run(f"BEGIN; INSERT INTO {T} (k) VALUES (1)")
    with pytest.raises(silt.ConflictError, match="not as it was"):
        commit(db, results)


def test_pieces_are_one_statement_among_others_in_a_transaction(db, worker):
    fill(db, EVERYTHING)
    for table, run in ((T, lambda sql: spread(db, worker, sql)), (TWIN, db.run)):
        db.run(f"BEGIN; INSERT INTO {table} (k, n) VALUES (500, 1), (501, 1)")
        run(f"UPDATE {table} SET n = 2 WHERE k IN (1, 99, 500)")
        db.run("COMMIT")
    assert all_rows("t") == all_rows("twin")
    feed = "SELECT k, n, _change_type FROM table_changes('./{}', 6) ORDER BY ALL"
    assert db.rows(feed.format("t")) == db.rows(feed.format("twin"))


def test_every_piece_has_the_same_now(db, worker):
    db.run(f"CREATE TABLE {T} (k INT, seen TIMESTAMPTZ)")
    for k in range(3):
        db.run(f"INSERT INTO {T} VALUES ({k}, NULL)")
    before = db.value("SELECT now()")
    spread(db, worker, f"UPDATE {T} SET seen = current_timestamp")
    [seen] = {seen for _, seen in delta.deltars_rows("t")}
    assert before <= seen <= db.value("SELECT now()")


def test_a_staged_source_keeps_types_that_delta_lacks_and_is_deleted(db, worker):
    db.run(f"CREATE TABLE {T} (k INT, shown STRING); INSERT INTO {T} VALUES (0, '')")
    part = (
        'CREATE OR REPLACE TEMP TABLE part AS SELECT {} AS k, -0.0::DOUBLE AS "a b", '
        "TIMESTAMP_NS '2031-01-02 03:04:05.123456789' AS ns, INTERVAL 3 MONTH AS span, "
        "[{{'u': 18446744073709551615::UBIGINT, 's': ' a,''NULL'}}] AS nested"
    )
    shown = "concat_ws('|', s, typeof(s))"
    db.run(part.format(0))
    [stage] = plan(
        db,
        f"MERGE INTO {T} t USING part s ON t.k = s.k WHEN MATCHED THEN UPDATE SET shown = {shown} "
        f"WHEN NOT MATCHED THEN INSERT VALUES (k, {shown})",
    )
    staged, expected = [], []
    for k in (0, 1):
        worker.run(part.format(k))
        staged += outcomes(worker, [stage])
        expected += worker.rows(f"SELECT k, {shown} FROM part s")
    worker.run("DROP TABLE part")
    with pytest.raises(silt.ProgrammingError, match="only the source"):
        commit(db, staged)
    commit(db, outcomes(worker, plan_next(db, staged)))
    assert delta.deltars_rows("t") == expected
    logged = {add["path"] for version in (1, 2) for add in delta.actions("t", version, "add")}
    assert {path.name for path in delta.data_files("t")} == logged


def test_what_a_table_forbids_is_not_committed(db, worker):
    fill(db)
    db.run(f"ALTER TABLE {T} ADD CONSTRAINT small CHECK (n < 100)")
    with pytest.raises(silt.IntegrityError, match="small"):
        spread(db, worker, f"UPDATE {T} SET n = n + 1")
    db.run(f"ALTER TABLE {T} SET TBLPROPERTIES ('delta.appendOnly' = 'true')")
    for sql in STATEMENTS[0], STATEMENTS[2], STATEMENTS[4]:
        with pytest.raises(silt.Error, match="(?i)append.?only"):
            spread(db, worker, sql.format(T))
    assert all_rows("t") == all_rows("twin")


def test_what_would_differ_in_a_worker_is_refused_by_name(db, worker):
    fill(db)
    db.run("CREATE MACRO abs(x) AS 0; SET VARIABLE v = 1")
    db.run("CREATE TABLE delta.`ids` (id BIGINT GENERATED ALWAYS AS IDENTITY, k INT)")
    for sql, name in [
        (f"DELETE FROM {T} RETURNING k", "RETURNING"),
        (f"WITH w AS (SELECT 1) DELETE FROM {T}", "WITH"),
        (f"DELETE FROM {T} t USING {S} s WHERE t.k = s.k", "USING"),
        (f"UPDATE {T} SET n = (SELECT max(n) FROM {T})", "subquery"),
        (f"UPDATE {T} SET n = getvariable('v')", "getvariable"),
        (f"DELETE FROM {T} WHERE abs(k) > 0", "abs"),
        (f"MERGE WITH SCHEMA EVOLUTION INTO {T} t USING {S} s USING (k) {UPSERT}", "EVOLUTION"),
        (f"MERGE INTO {T} t USING {S} s ON t.k = s.k AND random() < 0.5 {UPSERT}", "volatile"),
        (f"MERGE INTO {T} t USING {S} s ON t.k < (SELECT random()) {UPSERT}", "volatile"),
        (STATEMENTS[7].format("delta.`ids`"), "identity"),
    ]:
        with pytest.raises(silt.NotSupportedError, match=name):
            spread(db, worker, sql)
    assert delta.versions("t") == delta.versions("twin")


@pytest.mark.stores
@pytest.mark.xdist_group("stores")
def test_pieces_bring_the_secrets_of_target_and_source(bucket, lake, worker):
    driver = lake(bucket)
    driver.run(
        f"CREATE TABLE t TBLPROPERTIES ({EVERYTHING}) AS FROM (VALUES (1, 0), (2, 0)) v(k, n)"
    )
    driver.run("CREATE TABLE s AS FROM (VALUES (2, 5), (3, 5)) v(k, n)")
    spread(driver, worker, f"MERGE INTO t USING s ON t.k = s.k {UPSERT}")
    sql = f"MERGE INTO t USING (SELECT 3 AS k, 6 AS n) s ON t.k = s.k {UPSERT}"
    commit(driver, outcomes(worker, plan_next(driver, outcomes(worker, plan(driver, sql)))))
    assert driver.rows("FROM t ORDER BY k") == [(1, 0), (2, 5), (3, 6)]
