"""delta.autoOptimize.autoCompact: a table that is fed by small writes compacts itself."""

from pathlib import Path

import pytest

from harness.delta import actions, data_files, deltars_rows, versions

AUTO = "'delta.autoOptimize.autoCompact' = 'true'"


def fill(db, files, properties=AUTO, layout=""):
    """One commit of so many files in partition 0, made before the properties are set."""
    inserts = "".join(f"INSERT INTO t VALUES ({n}, 0);" for n in range(files))
    db.run(f"""BEGIN; CREATE TABLE t (id INT, p INT) {layout} LOCATION 't'; {inserts} COMMIT;
               ALTER TABLE t SET TBLPROPERTIES ({properties})""")


def file_count(db):
    return db.value("SELECT numFiles FROM (DESCRIBE DETAIL t)")


def last_info():
    return actions("t", versions("t")[-1], "commitInfo")[0]


def test_the_fiftieth_small_file_is_followed_by_a_compaction(db):
    fill(db, 48)
    db.run("INSERT INTO t VALUES (48, 0)")
    assert file_count(db) == 49

    assert db.run("INSERT INTO t VALUES (49, 0), (50, 0)") == 2

    assert file_count(db) == 1
    assert [commit.version for commit in db.commits[-2:]] == [3, 4]
    info = last_info()
    assert (info["operation"], info["operationParameters"]["auto"]) == ("OPTIMIZE", "true")
    assert not any(add["dataChange"] for add in actions("t", 4, "add"))
    assert deltars_rows("t") == [(n, 0) for n in range(51)]


@pytest.mark.parametrize(
    ("properties", "files"),
    [
        ("'delta.autoOptimize.autoCompact' = 'false'", 50),
        ("'delta.autoOptimize.autoCompact' = 'auto'", 1),
        ("'delta.autoOptimize' = 'true'", 1),
        (f"{AUTO}, 'delta.targetFileSize' = '300'", 50),  # by which no file is small
    ],
)
def test_the_properties_decide(db, properties, files):
    fill(db, 49, properties)
    db.run("INSERT INTO t VALUES (49, 0)")
    assert file_count(db) == files


def test_only_partitions_that_were_written_to_are_compacted(db):
    fill(db, 50, layout="PARTITIONED BY (p)")
    db.run("INSERT INTO t VALUES (50, 1); INSERT INTO t VALUES (51, 1)")
    assert file_count(db) == 52
    db.run("INSERT INTO t VALUES (52, 0), (53, 1)")
    assert file_count(db) == 1 + 3


def test_it_waits_for_the_end_of_a_transaction(db):
    fill(db, 50)
    db.run("BEGIN; INSERT INTO t VALUES (50, 0); ROLLBACK; BEGIN; INSERT INTO t VALUES (51, 0)")
    assert file_count(db) == 51
    db.run("COMMIT")
    assert file_count(db) == 1


def test_returned_rows_and_row_ids_outlast_it(db):
    fill(db, 49, f"{AUTO}, 'delta.enableRowTracking' = 'true'")
    ids = "SELECT id, _metadata.row_id FROM t WHERE id < 49 ORDER BY id"
    before = db.rows(ids)
    returned = db.column("INSERT INTO t SELECT range, 0 FROM range(49, 9000) RETURNING id")
    assert returned == list(range(49, 9000))
    assert (file_count(db), db.rows(ids)) == (1, before)


def test_a_clustered_table_is_clustered(db):
    fill(db, 49, layout="CLUSTER BY (id)")
    db.run("INSERT INTO t VALUES (49, 0)")
    [add] = actions("t", versions("t")[-1], "add")
    assert (add["clusteringProvider"], file_count(db)) == ("liquid", 1)


def test_its_failure_is_a_warning_and_the_write_stands(db):
    fill(db, 49)
    Path(data_files("t")[0]).write_bytes(b"damaged")

    assert db.run("INSERT INTO t VALUES (49, 0)") == 1

    [warning] = db.warnings
    assert 'version 2 of table "t" is committed, but compacting it failed' in warning
    assert (last_info()["operation"], len(data_files("t"))) == ("WRITE", 50)


def test_in_a_crowd_it_falls_to_the_write_that_reaches_the_threshold(db, connect):
    fill(db, 48)
    first, second = connect(), connect()
    for late in (first, second):
        late.run("BEGIN; INSERT INTO t VALUES (99, 0)")
    db.run("INSERT INTO t VALUES (48, 0)")
    first.run("COMMIT")
    second.run("COMMIT")
    assert (len(first.commits), len(second.commits), file_count(db)) == (2, 1, 2)
