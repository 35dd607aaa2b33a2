"""ERASE beside running writers, in object stores, and on tables that Spark writes."""

import concurrent.futures
import itertools
import threading
from pathlib import Path

import deltalake
import pyarrow as pa
import pytest

import silt
from harness.delta import deltars_rows
from harness.object_stores import in_each_dialect
from harness.people import (
    ERASE,
    FEED,
    OTHERS,
    PARTITIONED,
    PERSON,
    UNCHECKED,
    VALUES,
    VECTORS,
    left,
    people,
)
from harness.traces import local_files, traces

LAYOUT = f"{PARTITIONED} TBLPROPERTIES ({VECTORS}, {FEED}, 'delta.checkpointInterval' = '2')"


def append_until(db, done, numbers):
    """Returns the ids that were committed, and those that may have been."""
    certain, uncertain = set(), set()
    while not done.is_set() or not certain:
        number = next(numbers)
        try:
            db.run(f"INSERT INTO t VALUES ({number}, 'e', 'n', 'fr')")
            certain.add(number)
        except silt.Error as error:
            if error.status.name == "OUTCOME_UNKNOWN":
                uncertain.add(number)
            elif error.status.name not in ("CONFLICT", "NOT_FOUND", "IO"):  # its file was deleted
                raise
    return certain, uncertain


def erase_beside_writers(db, writers, rounds):
    """Every insert that was acknowledged is there afterwards, and none that was refused."""
    done, numbers = threading.Event(), itertools.count(100)
    with concurrent.futures.ThreadPoolExecutor() as pool:
        runs = [pool.submit(append_until, writer, done, numbers) for writer in writers]
        try:
            for _ in range(rounds):
                assert db.run(f"INSERT INTO t VALUES {PERSON}") == 1
                db.run(ERASE)
        finally:
            done.set()
    certain, uncertain = (
        set().union(*sets) for sets in zip(*(r.result() for r in runs), strict=True)
    )
    found = db.column("SELECT id FROM t WHERE id >= 100 AND email = 'e'")
    assert len(found) == len(set(found))
    assert certain <= set(found) <= certain | uncertain


@pytest.mark.slow
@pytest.mark.parametrize("atomic", [False, True], ids=["plain", "atomic"])
def test_beside_writers(db, connect, warehouse, atomic):
    if atomic:
        db.run("ALTER SCHEMA main SET (atomic = true)")
    people(db, LAYOUT)
    erase_beside_writers(db, [connect(), connect()], rounds=10)
    assert left(warehouse) == []
    assert deltars_rows(warehouse / "main/t") == db.rows("FROM t ORDER BY 1")


def objects(bucket):
    return {key: bucket.get(key) for key in bucket.files()}


@pytest.mark.stores
@in_each_dialect
def test_a_bucket_and_the_disk_cache_keep_no_trace(bucket, lake):
    db = lake(bucket)
    people(db, LAYOUT)
    db.run("SET delta_cache_directory = 'cache'; UPDATE t SET land = 'fr' WHERE id > 9")
    db.run("OPTIMIZE t; DELETE FROM t WHERE id > 9; FROM t")
    if bucket.url.startswith("s3"):
        bucket.put("lake/main/t/land=zzland/", b"")  # as Hadoop leaves for a folder
    assert traces(local_files("cache"), *VALUES)
    assert "old object versions" in [item for _, item, _, _ in db.rows(ERASE)]
    assert traces(objects(bucket) | local_files("cache"), *VALUES) == []
    assert lake(bucket).column("SELECT version FROM (DESCRIBE HISTORY t)") == list(range(8))[::-1]
    url, options = bucket.for_deltars("lake/main/t")
    assert deltars_rows(url, storage_options=options) == OTHERS


@pytest.mark.stores
def test_a_writer_in_a_bucket_does_not_take_a_version_that_was_just_deleted(s3, lake):
    db = lake(s3)
    people(db, LAYOUT)
    erase_beside_writers(db, [lake(s3)], rounds=1)
    assert traces(objects(s3), *VALUES) == []


def test_delta_rs_writes_before_and_after(db):
    def append(*rows):
        columns = dict(zip(("id", "email", "name", "land"), zip(*rows, strict=True), strict=True))
        deltalake.write_deltalake("t", pa.table(columns), mode="append", partition_by=["land"])

    append(OTHERS[0], (987654321, *VALUES[:3]), OTHERS[1])
    deltalake.DeltaTable("t").delete("email = 'zzmail'")
    deltalake.DeltaTable("t").create_checkpoint()
    db.run(f"{UNCHECKED}; ERASE FROM './t' WHERE email = 'zzmail'")
    append(OTHERS[2])
    deltalake.DeltaTable("t").create_checkpoint()
    deltalake.DeltaTable("t").cleanup_metadata()
    assert (left("t"), deltars_rows("t"), db.rows("FROM delta.`t` ORDER BY 1")) == (
        [],
        OTHERS,
        OTHERS,
    )
    assert db.column("SELECT version FROM (DESCRIBE HISTORY './t')") == [4, 3, 2, 1, 0]


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
def test_spark_writes_before_and_after_in_one_session(db, spark):
    t = spark.table("t")
    spark.run(
        f"""CREATE TABLE {t} (id INT, email STRING, name STRING, land STRING) USING delta
            {LAYOUT.removesuffix(")")}, 'delta.checkpointPolicy' = 'v2')""",
        f"INSERT INTO {t} VALUES {OTHERS[0]}, {PERSON}, {OTHERS[1]}",
        f"DELETE FROM {t} WHERE email = 'zzmail'",
    )
    assert any(name.endswith(".crc") for name in left("t"))
    report = db.rows(f"{UNCHECKED}; ERASE FROM {t} WHERE email = 'zzmail'")
    assert [item for result, item, _, _ in report if result == "cannot reach"] == ["copies"]
    spark.run(f"INSERT INTO {t} VALUES {OTHERS[2]}", f"UPDATE {t} SET id = 3 WHERE id = 3")
    assert any(Path("t/_delta_log").glob(f"{6:020}.checkpoint*"))
    assert left("t") == []
    assert spark.rows(f"SELECT * FROM {t} ORDER BY 1") == db.rows(f"FROM {t} ORDER BY 1") == OTHERS
    assert [row["version"] for row in spark.dicts(f"DESCRIBE HISTORY {t}")] == [6, 5, 4]
