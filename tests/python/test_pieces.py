"""The C functions that spread a statement over sessions, with no scheduler in between."""

import shutil
from pathlib import Path

import pytest

import silt
from harness import delta

T = "delta.`t`"


def plan(session, sql, least=1):
    return [text for (text,) in session.cursor()._hold(session._session.plan_pieces(sql, least))]


def run(session, piece):
    return session.cursor()._hold(session._session.run_piece(piece)).fetchall()


def outcomes(session, pieces):
    return [run(session, piece)[0][0] for piece in pieces]


def commit(session, results):
    session._session.commit_pieces(results)


def fill(db, properties="'a' = 'b'", layout="PARTITIONED BY (p)"):
    db.run(f"CREATE TABLE {T} (i INT, p INT) {layout} TBLPROPERTIES ({properties})")
    for first in (0, 40):
        db.run(f"INSERT INTO {T} SELECT i, i % 4 FROM range({first}, {first + 40}) r(i)")


@pytest.fixture
def worker(connect):
    return connect("elsewhere")


def test_pieces_need_no_log_for_deletion_vectors_or_column_mapping(db, worker):
    fill(db, "'delta.enableDeletionVectors' = 'true', 'delta.columnMapping.mode' = 'name'")
    db.run(f"DELETE FROM {T} WHERE i % 3 = 0; ALTER TABLE {T} RENAME COLUMN i TO n")
    query = f"SELECT p, n * 2 FROM {T} WHERE p <> 1"
    expected, pieces = db.rows(query), plan(db, query, least=3)
    assert [piece.count('{"add"') for piece in pieces] == [2, 2, 2]
    shutil.rmtree("t/_delta_log")
    assert [row for piece in pieces for row in run(worker, piece)] == expected


def test_every_file_is_in_exactly_one_piece(db, worker):
    fill(db)
    for least in (0, 1, 3, 7, 8, 100):
        pieces = plan(db, f"SELECT count(*) FROM {T}", least)
        assert len(pieces) == max(1, min(least, 8))
        assert sum(run(worker, piece)[0][0] for piece in pieces) == 80
    [piece] = plan(db, f"FROM {T} WHERE i > 1000", 4)
    assert ('{"add"' in piece, run(worker, piece)) == (False, [])


def test_only_the_outcomes_that_are_passed_are_committed(db, worker):
    fill(db)
    [piece] = plan(db, f"INSERT OVERWRITE {T} BY NAME FROM part")
    results = []
    for i in (1, 1, 2):
        worker.run(f"CREATE OR REPLACE TEMP TABLE part AS SELECT 0 AS p, {i} AS i")
        results += outcomes(worker, [piece])
    with pytest.raises(silt.ProgrammingError, match="two outcomes"):
        commit(db, [*results, results[0]])
    commit(db, results[1:])
    assert delta.deltars_rows("t") == [(1, 0), (2, 0)]


def test_outcomes_can_be_passed_again_after_a_rollback(db, worker):
    db.run(f"CREATE TABLE {T} (i INT)")
    results = outcomes(worker, plan(db, f"INSERT INTO {T} SELECT 7"))
    db.run("BEGIN")
    commit(db, results)
    db.run("ROLLBACK")
    commit(db, results)
    assert delta.deltars_rows("t") == [(7,)]


def test_rows_checked_by_an_older_definition_are_not_committed(db, worker):
    fill(db)
    results = outcomes(worker, plan(db, f"INSERT INTO {T} SELECT -1, 0"))
    db.run(f"ALTER TABLE {T} ADD CONSTRAINT positive CHECK (i >= 0)")
    with pytest.raises(silt.ConflictError, match="definition"):
        commit(db, results)


def test_files_that_the_planner_cannot_see_are_not_committed(db, worker):
    db.run(f"CREATE TABLE {T} (i INT)")
    results = outcomes(worker, plan(db, f"INSERT INTO {T} SELECT 1"))
    delta.data_files("t")[0].unlink()
    with pytest.raises(silt.Error, match="same path"):
        commit(db, results)
    assert delta.versions("t") == [0]


def test_a_compaction_gives_way_to_a_delete_but_not_to_an_append(db, worker):
    fill(db, "'delta.enableDeletionVectors' = 'true'")
    results = outcomes(worker, plan(db, f"OPTIMIZE {T}"))
    db.run(f"DELETE FROM {T} WHERE i = 4")
    with pytest.raises(silt.ConflictError):
        commit(db, results)

    results = outcomes(worker, plan(db, f"OPTIMIZE {T}"))
    db.run(f"INSERT INTO {T} VALUES (80, 0)")
    commit(db, results)
    with pytest.raises(silt.ConflictError):  # and must not take the committed files with it
        commit(db, results)
    assert db.value(f"SELECT numFiles FROM (DESCRIBE DETAIL {T})") == 5
    assert [i for i, _ in delta.deltars_rows("t")] == [i for i in range(81) if i != 4]


def test_clustering_marks_its_files_and_keeps_row_ids(db, worker):
    fill(db, "'delta.enableRowTracking' = 'true'", "CLUSTER BY (p, i)")
    commit(db, outcomes(worker, plan(db, f"OPTIMIZE {T}")))
    [add] = delta.actions("t", 3, "add")
    assert (add["clusteringProvider"], add["dataChange"]) == ("liquid", False)
    [column] = [v for k, v in db.rows(f"SHOW TBLPROPERTIES {T}") if "materializedRowIdColumn" in k]
    assert db.value(f"""SELECT count(*) FROM 't/{add["path"]}' WHERE "{column}" = i""") == 80
    assert plan(db, f"OPTIMIZE {T}") == []


@pytest.mark.parametrize(
    "sql",
    [
        f"FROM {T} JOIN {T} u USING (i)",
        "SELECT 1",
        f"TRUNCATE {T}",
        f"INSERT INTO {T} WITH (mergeSchema = true) SELECT 1",
        f"FROM {T}; FROM {T}",
    ],
)
def test_what_cannot_be_cut_is_refused(db, sql):
    db.run(f"CREATE TABLE {T} (i INT)")
    with pytest.raises(silt.Error, match="pieces|one statement"):
        plan(db, sql)


def test_identity_values_are_not_drawn_in_pieces(db, worker):
    db.run(f"CREATE TABLE {T} (id BIGINT GENERATED ALWAYS AS IDENTITY, i INT)")
    with pytest.raises(silt.NotSupportedError, match="identity"):
        outcomes(worker, plan(db, f"INSERT INTO {T} (i) SELECT 1"))


def test_damaged_or_misplaced_text_is_refused(db, connect):
    fill(db)
    [query], [insert] = plan(db, f"FROM {T}"), plan(db, f"INSERT INTO {T} SELECT 1, 1")
    one_file_fewer = query[: query.rindex("\n", 0, -1) + 1]
    for text in ("", "{}\n", one_file_fewer, query.replace(silt.__version__, "9.9", 1)):
        with pytest.raises(silt.Error, match="not a whole piece|came from silt 9.9"):
            run(db, text)
    with pytest.raises(silt.ProgrammingError, match="not the outcomes"):
        commit(db, [insert])
    with pytest.raises(silt.OperationalError, match="read-only"):
        run(connect(read_only=True), insert)
    assert len(list(Path("t").rglob("*.parquet"))) == 8


@pytest.mark.stores
@pytest.mark.xdist_group("stores")
def test_a_piece_brings_the_secret_that_its_worker_lacks(bucket, lake, connect):
    driver, worker = lake(bucket), connect("elsewhere")
    driver.run("CREATE TABLE t AS SELECT 1 AS i")
    commit(driver, outcomes(worker, plan(driver, "INSERT INTO t SELECT 2")))
    commit(driver, outcomes(worker, plan(driver, "OPTIMIZE t")))
    [piece] = plan(driver, "FROM t ORDER BY i")
    assert run(worker, piece) == [(1,), (2,)]
    assert driver.value("SELECT numFiles FROM (DESCRIBE DETAIL t)") == 1


@pytest.mark.stores
@pytest.mark.xdist_group("stores")
def test_a_piece_does_not_bring_the_environments_credentials(s3, connect, monkeypatch):
    for name, value in s3.variables.items():
        monkeypatch.setenv(name, value)
    driver = connect(f"{s3.url}/lake")
    driver.run("CREATE TABLE t AS SELECT 1 AS i")
    [piece] = plan(driver, "FROM t")
    assert s3.variables["AWS_SECRET_ACCESS_KEY"] not in piece
    assert run(connect("elsewhere"), piece) == [(1,)]
