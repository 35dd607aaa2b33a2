"""What silt does for the sake of other engines that use the same table."""

import json
import shutil
from pathlib import Path

import pytest

from harness.delta import commit_path, deltars_rows, write_commit
from harness.log_files import log_file

SPARK = "Apache-Spark/4.1.1 Delta-Lake/4.1.0"


@pytest.fixture
def long_log(db):
    db.run("CREATE TABLE t LOCATION 't' AS SELECT 0 AS id")
    for version in range(1, 131):
        write_commit("t", version, [{"commitInfo": {"operation": "WRITE"}}])
    db.run("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2), (3)")


def test_a_long_local_log_gets_no_crc_that_a_listing_could_see_before_its_commit(long_log):
    assert list(Path("t/_delta_log").glob("*.crc")) == [log_file("t", 0, "crc")]
    assert deltars_rows("t") == [(0,), (1,), (2,), (3,)]


def test_the_newest_version_of_a_long_log_is_still_checked(long_log, connect):
    commit = commit_path("t", 132)
    commit.write_text(commit.read_text().splitlines(keepends=True)[0])
    db = connect()
    db.run("FROM t")
    assert ["checksum file says 3" in warning for warning in db.warnings] == [True]


def test_a_long_log_opens_from_its_own_checksum_and_no_other(long_log, connect):
    padding = {"commitInfo": {"operation": "x" * 300_000}}  # too large to be read anyway
    write_commit("t", 130, [padding])
    commit_path("t", 129).write_text("damaged")
    assert connect().column("SELECT column_name FROM (DESCRIBE t)") == ["id"]

    shutil.copy(commit_path("t", 132), "copy")
    shutil.move("copy", commit_path("t", 132))
    connect().fails("DESCRIBE t", "version 129", "CORRUPT")


def test_hadoops_checksum_of_a_replaced_file_is_removed(db):
    db.run("CREATE TABLE t LOCATION 't' AS SELECT 0 AS id; CHECKPOINT t")
    stale = Path("t/_delta_log/._last_checkpoint.crc")
    kept = Path("t/_delta_log", f".{0:020}.json.crc")
    for path in (stale, kept):
        path.write_bytes(b"crc\0")
    db.run("INSERT INTO t VALUES (1); CHECKPOINT t")
    assert kept.exists() and not stale.exists()


@pytest.mark.stores
@pytest.mark.xdist_group("stores")
@pytest.mark.parametrize(
    ("bucket", "info", "has_checksum", "named"),
    [
        ("s3", {"engineInfo": SPARK}, False, SPARK),
        ("s3", {"engineInfo": "Databricks-Runtime/15.4"}, True, "Databricks-Runtime/15.4"),
        ("s3", {"clientVersion": "delta-rs.0.17.3"}, False, "delta-rs.0.17.3"),
        ("s3", {"engineInfo": "delta-rs:py-1.7.0"}, False, None),
        ("gcs", {"engineInfo": SPARK}, False, None),
    ],
    indirect=["bucket"],
)
def test_a_writer_that_may_overwrite_a_commit_on_s3_is_named_once(
    bucket, lake, info, has_checksum, named
):
    lake(bucket).run("CREATE TABLE t AS SELECT 0 AS id")
    log = "lake/main/t/_delta_log"
    bucket.put(f"{log}/{1:020}.json", json.dumps({"commitInfo": info}).encode())
    if has_checksum:  # so that opening the table reads no commit
        bucket.put(f"{log}/{1:020}.crc", bucket.get(f"{log}/{0:020}.crc"))
    reader, writer = lake(bucket), lake(bucket)

    reader.run("FROM t")
    writer.run("INSERT INTO t VALUES (1); INSERT INTO t VALUES (2)")

    assert reader.warnings == []
    assert [f"also written by {named}," in w for w in writer.warnings] == [True] * bool(named)
