"""RESTORE, CLONE, CONVERT TO DELTA and FSCK REPAIR TABLE."""

import datetime as dt
import shutil
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import delta

T = "delta.`t`"
VECTORS = "'delta.enableDeletionVectors' = 'true'"


def last_commit(db, table):
    [commit] = db.dicts(f"DESCRIBE HISTORY {table} LIMIT 1")
    return commit["operation"], commit["operationParameters"], commit["operationMetrics"]


def write_parquet(path, columns, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)


@pytest.fixture
def source(db):
    """Two partitions with awkward names, and a row deleted by a vector at version 1."""
    db.run(f"""CREATE TABLE {T} PARTITIONED BY (p) TBLPROPERTIES ({VECTORS}, 'k' = 'v')
               AS FROM (VALUES (1, '5% x'), (2, '5% x'), (3, 'u/v')) v(id, p);
               DELETE FROM {T} WHERE id = 1""")
    return [(2, "5% x"), (3, "u/v")]


def test_restore_brings_back_rows_schema_and_constraints_but_not_the_protocol(db):
    db.run(f"""CREATE TABLE {T} (id INT CHECK (id > 0)) TBLPROPERTIES ({VECTORS});
               INSERT INTO {T} VALUES (1), (2);
               DELETE FROM {T} WHERE id = 1;
               ALTER TABLE {T} ADD COLUMN v VARIANT;
               ALTER TABLE {T} DROP CONSTRAINT check_1;
               INSERT INTO {T} (id) VALUES (-3);
               RESTORE TABLE {T} TO VERSION AS OF 1""")
    assert db.rows(f"FROM {T} ORDER BY 1") == [(1,), (2,)]
    db.fails(f"INSERT INTO {T} VALUES (-1)", "check_1", "CONSTRAINT")
    assert "variantType" in db.value(f"SELECT tableFeatures FROM (DESCRIBE DETAIL {T})")
    operation, parameters, metrics = last_commit(db, T)
    assert (operation, parameters) == ("RESTORE", {"version": "1", "timestamp": None})
    assert (metrics["numRestoredFiles"], metrics["numRemovedFiles"]) == ("1", "2")
    assert db.column(f"SELECT id FROM {T} VERSION AS OF 5 ORDER BY 1") == [-3, 2]


def test_restore_by_timestamp_and_to_the_present(db, source):
    time = db.value(f"SELECT timestamp::VARCHAR FROM (DESCRIBE HISTORY {T}) WHERE version = 1")
    db.run(f"TRUNCATE {T}; RESTORE {T} TO TIMESTAMP AS OF '{time}'; RESTORE {T} TO VERSION AS OF 3")
    assert delta.versions("t") == [0, 1, 2, 3]
    assert delta.deltars_rows("t") == source
    assert last_commit(db, T)[1] == {"version": None, "timestamp": time}
    db.fails(f"RESTORE {T} TO VERSION AS OF 9", "0.*3", "NOT_FOUND")


def test_restore_gives_out_no_identity_or_column_id_twice(db):
    db.run(f"""CREATE TABLE {T} (id BIGINT GENERATED ALWAYS AS IDENTITY, a INT)
               TBLPROPERTIES ('delta.columnMapping.mode' = 'id');
               ALTER TABLE {T} ADD b INT; ALTER TABLE {T} CLUSTER BY (b);
               INSERT INTO {T} (a) VALUES (1), (2);
               RESTORE {T} TO VERSION AS OF 0;
               ALTER TABLE {T} ADD c INT; INSERT INTO {T} (a) VALUES (3)""")
    assert db.value(f"SELECT id FROM {T}") > 2
    [detail] = db.dicts(f"DESCRIBE DETAIL {T}")
    assert detail["properties"]["delta.columnMapping.maxColumnId"] == "4"
    assert detail["clusteringColumns"] == []


def test_restore_refuses_a_version_whose_files_are_gone(db):
    db.run(f"CREATE TABLE {T} AS SELECT 1 AS id")
    [old] = delta.data_files("t")
    db.run(f"INSERT OVERWRITE {T} SELECT 2")
    old.unlink()
    db.fails(f"RESTORE {T} TO VERSION AS OF 0", old.name, "NOT_FOUND")
    assert db.rows(f"FROM {T}") == [(2,)]


def test_a_shallow_clone_shares_files_and_never_changes_its_source(db, source):
    db.run(f"CREATE TABLE delta.`c` SHALLOW CLONE {T} TBLPROPERTIES ('k2' = 'v2')")
    assert delta.data_files("c") == []
    assert db.rows("FROM delta.`c` ORDER BY 1") == source
    operation, parameters, metrics = last_commit(db, "delta.`c`")
    assert (operation, parameters["sourceVersion"]) == ("CLONE", "1")
    assert (metrics["sourceNumOfFiles"], metrics["numCopiedFiles"]) == ("2", "0")
    [ours], [theirs] = delta.actions("c", 0, "metaData"), delta.actions("t", 0, "metaData")
    assert ours["id"] != theirs["id"]
    assert ours["configuration"] == theirs["configuration"] | {"k2": "v2"}

    db.run("""DELETE FROM delta.`c`; SET delta_retention_check = false;
              VACUUM delta.`c` RETAIN 0 HOURS""")
    assert db.rows(f"FROM {T} ORDER BY 1") == source


def test_a_deep_clone_outlives_its_source(db, source):
    db.run(f"CREATE TABLE s SHALLOW CLONE {T}; CREATE TABLE delta.`c` DEEP CLONE s")
    db.run(f"CREATE TABLE old CLONE {T} VERSION AS OF 0")
    shutil.rmtree("t")
    assert db.rows("FROM delta.`c` ORDER BY 1") == delta.deltars_rows("c") == source
    assert db.column("SELECT id FROM old ORDER BY 1") == [1, 2, 3]
    assert last_commit(db, "old")[2]["numCopiedFiles"] == "2"
    db.fails("CREATE TABLE late CLONE s", "parquet", "NOT_FOUND")


def test_a_clone_replaces_a_table_only_when_asked(db, source):
    db.run(f"CREATE TABLE c AS SELECT 'old' AS word; CREATE TABLE IF NOT EXISTS c CLONE {T}")
    db.fails(f"CREATE TABLE c CLONE {T}", "already exists", "EXISTS")
    for kind in ("SHALLOW", "SHALLOW", "DEEP", "DEEP"):
        db.run(f"CREATE OR REPLACE TABLE c {kind} CLONE {T}")
        assert db.rows("FROM c ORDER BY 1") == source
    assert db.rows("FROM c VERSION AS OF 0") == [("old",)]
    db.fails("CREATE OR REPLACE TABLE c CLONE c", "onto itself", "INVALID")
    db.fails(f"CREATE TABLE d CLONE {T} LOCATION 't/inner'", "inside", "INVALID")


def test_a_clone_keeps_column_mapping_and_clustering(db):
    db.run("""CREATE TABLE m CLUSTER BY (a) TBLPROPERTIES ('delta.columnMapping.mode' = 'name',
              'delta.enableRowTracking' = 'true') AS SELECT 1 AS a, 2 AS b;
              ALTER TABLE m RENAME a TO z; UPDATE m SET b = 3; CREATE TABLE c DEEP CLONE m""")
    assert db.dicts("FROM c") == [{"z": 1, "b": 3}]
    assert db.value("SELECT clusteringColumns FROM (DESCRIBE DETAIL c)") == ["z"]
    db.fails(
        "CREATE TABLE d CLONE m TBLPROPERTIES ('delta.columnMapping.mode' = 'none')",
        "columnMapping",
    )


def test_convert_takes_partitions_from_folders_and_columns_from_all_files(db):
    write_parquet("t/day=2031-03-04/city=a%2Fb c/x[1].parquet", {"id": [1, 2]})
    write_parquet("t/day=__HIVE_DEFAULT_PARTITION__/city=007/y", {"id": [3], "note": ["n"]})
    Path("t/_SUCCESS").write_text("done")
    Path("t/.x.crc").write_text("checksum")
    db.fails("CONVERT TO DELTA parquet.`t`", "day.*PARTITIONED BY", "INVALID")
    db.fails("CONVERT TO DELTA parquet.`t` PARTITIONED BY (day INT, city STRING)", "2031-03-04")
    db.run("CONVERT TO DELTA parquet.`t` PARTITIONED BY (day DATE, city STRING)")
    day = dt.date(2031, 3, 4)
    expected = [(1, None, day, "a/b c"), (2, None, day, "a/b c"), (3, "n", None, "007")]
    assert db.rows(f"FROM {T} ORDER BY 1") == delta.deltars_rows("t") == expected
    assert last_commit(db, T) == (
        "CONVERT",
        {
            "numFiles": "2",
            "partitionedBy": '["day","city"]',
            "collectStats": "true",
            "sourceFormat": "parquet",
        },
        {"numConvertedFiles": "2"},
    )
    assert all('"minValues":{"id"' in add["stats"] for add in delta.actions("t", 0, "add"))
    db.run("CONVERT TO DELTA parquet.`t`")
    assert delta.versions("t") == [0]


def test_convert_reads_int96_as_an_instant_and_keeps_awkward_names(db):
    instant = dt.datetime(2031, 3, 4, 1, tzinfo=dt.UTC)
    columns = {"First Name": ["Ann"], "s": [{"n": 1, "at": instant}]}
    write_parquet("t/a.parquet", columns, use_deprecated_int96_timestamps=True)
    db.run("SET TimeZone = 'Asia/Tokyo'; CONVERT TO DELTA parquet.`t` NO STATISTICS")
    assert db.rows(f'SELECT "First Name", s.at FROM {T}') == [("Ann", instant)]
    assert "stats" not in delta.actions("t", 0, "add")[0]
    db.run(f"ALTER TABLE {T} SET TBLPROPERTIES ('delta.enableRowTracking' = 'true')")
    [again] = delta.actions("t", 1, "add")
    assert (again["baseRowId"], again["dataChange"]) == (0, False)


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"id": ["one"]}, '"id" is string here, but bigint'),
        ({"u": pa.array([uuid.UUID(int=1).bytes], pa.uuid())}, '"u" of file .* is UUID'),
        ({"at": pa.array([1], pa.timestamp("ns", "UTC"))}, '"at" of file .* nanoseconds'),
        (None, "b.parquet"),
    ],
)
def test_convert_refuses_files_that_would_be_misread(db, other, cause):
    write_parquet("t/a.parquet", {"id": [1]})
    if other:
        write_parquet("t/b.parquet", other)
    else:
        Path("t/b.parquet").write_text("id\n1\n" * 9)
    db.fails("CONVERT TO DELTA parquet.`t`", cause)
    assert delta.versions("t") == []
    assert len(delta.data_files("t")) == 2


def test_fsck_removes_only_what_is_missing(db, source):
    db.run(f"INSERT INTO {T} VALUES (4, 'kept'); FSCK REPAIR TABLE {T}")
    db.run(f"CREATE TABLE c SHALLOW CLONE {T}")
    assert db.rows("FSCK REPAIR TABLE c DRY RUN") == []
    [lost] = Path("t").glob("p=u*/*.parquet")
    lost.unlink()
    next(Path("t").rglob("deletion_vector_*")).unlink()
    found = db.dicts(f"FSCK REPAIR TABLE {T} DRY RUN")
    assert sorted((row["dataFileMissing"], row["deletionVectorFileMissing"]) for row in found) == [
        (False, True),
        (True, False),
    ]
    assert str(lost.resolve()) in [row["dataFilePath"] for row in found]
    assert delta.versions("t") == [0, 1, 2]

    db.run(f"FSCK REPAIR TABLE {T}; FSCK REPAIR TABLE c")
    assert db.rows(f"FROM {T}") == db.rows("FROM c") == delta.deltars_rows("t") == [(4, "kept")]
    assert last_commit(db, T) == ("FSCK", {}, {"numRemovedFiles": str(len(source))})


def test_a_table_replaced_by_a_clone_of_its_clone_lists_each_file_once(db):
    db.run(f"""CREATE TABLE {T} AS FROM range(3); CREATE TABLE c SHALLOW CLONE {T};
               CREATE OR REPLACE TABLE {T} SHALLOW CLONE c""")
    assert delta.deltars_rows("t") == [(0,), (1,), (2,)]


def test_a_copy_into_a_new_table_keeps_awkward_names(db):
    db.run("""COPY (SELECT 1 AS "a b") TO 't' (FORMAT delta)""")
    assert db.dicts(f"FROM {T}") == [{"a b": 1}]
