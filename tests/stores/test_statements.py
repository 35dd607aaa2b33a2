"""The core of silt's statements, with the warehouse in each object store."""

import concurrent.futures
import time

import deltalake
import pyarrow as pa
import pytest

from harness.cli import Cli
from harness.delta import deltars_rows

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]

ODD_VALUES = ["x y", "5%", "u/v", "k=1+2", "%41", "ñ😀", "a?b#c", "*[a]", "..", "'\";&<", "9:30 ~"]


def read_by_deltars(bucket, key="lake/main/t", version=None):
    url, options = bucket.for_deltars(key)
    return deltars_rows(url, version, storage_options=options)


def data_keys(bucket, prefix="lake/main/t/"):
    return [key for key in bucket.files(prefix) if "_delta_log" not in key]


def test_writes_and_time_travel(bucket, lake):
    db = lake(bucket)
    db.run("""CREATE TABLE t TBLPROPERTIES ('delta.checkpointInterval' = '2') AS SELECT 1 AS id;
        INSERT INTO t VALUES (2);
        BEGIN; INSERT INTO t VALUES (3); INSERT INTO t SELECT max(id) + 1 FROM t; COMMIT""")
    kept = data_keys(bucket)
    db.run("BEGIN; INSERT INTO t VALUES (5); ROLLBACK")
    assert data_keys(bucket) == kept
    db.run("INSERT OVERWRITE t VALUES (9)")
    assert any(".checkpoint." in key for key in bucket.files())
    fresh = lake(bucket)
    for version, ids in reversed(list(enumerate([[1], [1, 2], [1, 2, 3, 4], [9]]))):
        assert fresh.column(f"FROM t VERSION AS OF {version} ORDER BY 1") == ids
        assert read_by_deltars(bucket, version=version) == [(i,) for i in ids]
    assert fresh.column("SELECT version FROM (DESCRIBE HISTORY t)") == [3, 2, 1, 0]


@pytest.mark.parametrize("vectors", ["true", "false"])
def test_row_changes(bucket, lake, vectors):
    lake(bucket).run(f"""CREATE TABLE t TBLPROPERTIES (
            'delta.enableDeletionVectors' = '{vectors}', 'delta.enableChangeDataFeed' = 'true')
            AS SELECT range AS id, 'old' AS note FROM range(5);
        DELETE FROM t WHERE id = 0; UPDATE t SET note = 'set' WHERE id = 1;
        MERGE INTO t USING (VALUES (2, 'merged'), (7, 'new')) s(id, note) ON t.id = s.id
            WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *""")
    expected = [(1, "set"), (2, "merged"), (3, "old"), (4, "old"), (7, "new")]
    assert lake(bucket).rows("FROM t ORDER BY 1") == expected == read_by_deltars(bucket)
    changes = "SELECT id, _change_type FROM table_changes('t', 1, 2) ORDER BY ALL"
    assert lake(bucket).rows(changes) == [
        (0, "delete"),
        (1, "update_postimage"),
        (1, "update_preimage"),
    ]
    assert any(key.endswith(".bin") for key in bucket.files()) == (vectors == "true")


def test_odd_partition_values_are_written_read_and_vacuumed(bucket, lake):
    db = lake(bucket)
    rows = list(enumerate([*ODD_VALUES, None]))
    values = ", ".join(["(?, ?)"] * len(rows))
    db.run("CREATE TABLE t (id INT, p TEXT) PARTITIONED BY (p); SET delta_retention_check = false")
    db.run(f"INSERT INTO t VALUES {values}", [value for row in rows for value in row])
    db.run("INSERT OVERWRITE t FROM t")
    assert len(data_keys(bucket)) == 2 * len(rows)
    db.run("VACUUM t RETAIN 0 HOURS")
    assert len(data_keys(bucket)) == len(rows)
    assert lake(bucket).rows("FROM t ORDER BY 1") == rows == read_by_deltars(bucket)


def test_upkeep(bucket, lake):
    db = lake(bucket)
    db.run("""CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2); INSERT INTO t VALUES (3);
        RESTORE t TO VERSION AS OF 1; OPTIMIZE t;
        CREATE TABLE deep DEEP CLONE t; CREATE TABLE shallow SHALLOW CLONE t;
        SET delta_retention_check = false; VACUUM t RETAIN 0 HOURS; CHECKPOINT t""")
    assert len(data_keys(bucket)) == 1
    for name in ("t", "deep", "shallow"):
        assert lake(bucket).column(f"FROM {name} ORDER BY 1") == [1, 2]
    assert "files missing" in db.column("SELECT status FROM (DESCRIBE VERSIONS t)")
    assert db.rows("FSCK REPAIR TABLE t DRY RUN") == []

    db.run("ALTER TABLE t SET TBLPROPERTIES ('delta.logRetentionDuration' = 'interval 0 seconds')")
    # Azure dates files in whole seconds, and a version whose time is in doubt is kept.
    time.sleep(1)
    db.run("INSERT INTO t VALUES (4); VACUUM t LOG")
    assert f"lake/main/t/_delta_log/{0:020}.json" not in bucket.files()
    assert lake(bucket).rows("FROM t ORDER BY 1") == [(1,), (2,), (4,)] == read_by_deltars(bucket)


def test_plain_files_become_tables(bucket, lake):
    db = lake(bucket)
    bucket.put("in/a b.csv", b"id\n1\n")
    bucket.put("in/c.csv", b"id\n2\n")
    db.run("CREATE TABLE t (id INT)")
    load = f"COPY INTO t FROM '{bucket.url}/in' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')"
    db.run(f"{load}; {load}")
    assert db.column("FROM t ORDER BY 1") == [1, 2]

    db.run("COPY t TO 'local.parquet'")
    with open("local.parquet", "rb") as file:
        bucket.put("plain/p=x/part.parquet", file.read())
    db.run(f"CONVERT TO DELTA parquet.`{bucket.url}/plain` PARTITIONED BY (p STRING)")
    db.run(f"COPY (FROM delta_scan('{bucket.url}/plain')) TO '{bucket.url}/out' (FORMAT delta)")
    assert read_by_deltars(bucket, "out") == [(1, "x"), (2, "x")]


def test_the_warehouse(bucket, lake):
    db = lake(bucket)
    db.run("CREATE SCHEMA s; CREATE TABLE s.a AS SELECT 1 AS id; CREATE TABLE s.a2 (id INT)")
    fresh = lake(bucket)
    assert fresh.column("USE s; SHOW TABLES") == ["a", "a2"]
    fresh.run("DROP TABLE a")
    assert bucket.files("lake/s/a/") == []
    assert db.column("USE s; SHOW TABLES") == ["a2"]
    db.run("CREATE TABLE a AS SELECT 'again' AS note")
    assert fresh.rows("FROM a") == [("again",)]
    db.run("USE main; DROP SCHEMA s CASCADE")
    assert bucket.files("lake/s/") == []


def test_a_renamed_table_stays_in_place_and_frees_its_name(s3, lake):
    db, other = lake(s3), lake(s3)
    db.run("CREATE TABLE a AS SELECT 1 AS id")
    assert other.rows("FROM a") == [(1,)]
    db.run("ALTER TABLE a RENAME TO b; INSERT INTO b VALUES (2)")
    other.fails("FROM a", '"a" does not exist', "NOT_FOUND")
    assert other.column("SHOW TABLES") == ["b"]

    db.run("CREATE TABLE a AS SELECT 'new' AS note; ALTER TABLE b ADD COLUMN n INT")
    assert other.rows("FROM a, b ORDER BY id") == [("new", 1, None), ("new", 2, None)]
    db.run("DROP TABLE a")
    assert other.column("SHOW TABLES") == ["b"]
    assert other.column("SELECT id FROM b ORDER BY 1") == [1, 2]
    db.run("DROP TABLE b")
    assert other.column("SHOW TABLES") == []
    assert s3.files("lake/main/") == ["lake/main/a.link"]


def test_each_spelling_of_a_location(bucket, lake):
    lake(bucket).run("CREATE TABLE t AS SELECT 1 AS id")
    scheme, rest = bucket.url.split("://")
    others = {
        "s3": [f"s3a://{rest}", f"S3://{rest}"],
        "gs": [f"gcs://{rest}"],
        "abfss": [f"az://{bucket.name}", f"abfs://{rest}", f"azure://{bucket.name}"],
    }
    for count, url in enumerate(others[scheme], 2):
        db = lake(bucket)
        db.run(f"ATTACH '{url}/lake/main/t/' AS x (TYPE delta); INSERT INTO x VALUES (1)")
        assert db.value(f"SELECT sum(id) FROM delta.`{url}/lake/main/t`") == count


def test_a_table_at_the_top_of_a_bucket(bucket, db):
    db.run(bucket.secret)
    db.run(f"""CREATE TABLE t LOCATION '{bucket.url}' AS SELECT 1 AS id;
        INSERT OVERWRITE t VALUES (2); INSERT OVERWRITE t VALUES (3);
        SET delta_retention_check = false; VACUUM t RETAIN 0 HOURS""")
    assert db.column("FROM t") == [3]
    assert len(data_keys(bucket, "")) == 1


def append_in_processes(bucket, writers, appends):
    def append(writer):
        inserts = (f"INSERT INTO t VALUES ({writer * appends + i});" for i in range(appends))
        Cli(f"{bucket.url}/lake").sql(bucket.secret + "".join(inserts))

    with concurrent.futures.ThreadPoolExecutor(writers) as pool:
        list(pool.map(append, range(writers)))


def test_eight_racing_processes_lose_and_double_nothing(bucket, lake):
    db = lake(bucket)
    db.run("CREATE TABLE t (id BIGINT)")
    append_in_processes(bucket, writers=8, appends=3)
    assert db.column("FROM t ORDER BY 1") == list(range(24))
    assert db.value("SELECT max(version) FROM (DESCRIBE HISTORY t)") == 24


def test_deltars_and_silt_write_one_table_at_once(s3, lake):
    db = lake(s3)
    db.run("CREATE TABLE t (id BIGINT)")
    url, options = s3.for_deltars("lake/main/t")
    patient = deltalake.CommitProperties(max_commit_retries=100)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        ours = pool.submit(append_in_processes, s3, writers=2, appends=10)
        last = 19
        while not ours.done() or last < 25:
            last += 1
            deltalake.write_deltalake(
                url,
                pa.table({"id": [last]}),
                mode="append",
                storage_options=options,
                commit_properties=patient,
            )
        ours.result()
    assert db.rows("FROM t ORDER BY 1") == [(i,) for i in range(last + 1)] == read_by_deltars(s3)


def test_a_lone_large_file_reads_beside_the_local_empty_one(bucket, lake):
    db = lake(bucket)
    db.run("CREATE TABLE t AS FROM range(250000) r(i)")
    assert db.rows("SELECT count(i), max(i) FROM t") == [(250000, 249999)]
