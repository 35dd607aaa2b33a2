"""Spark reads what checkpoints, VACUUM and log clean-up leave, and silt reads Spark's checkpoints."""

import time
from pathlib import Path

import pytest

from harness.delta import commit_path, data_files, versions
from harness.log_files import DAY, remove_before, set_time

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]

RICH = """'delta.checkpointPolicy' = 'v2', 'delta.enableDeletionVectors' = 'true',
    'delta.checkpoint.writeStatsAsStruct' = 'true', 'delta.checkpoint.writeStatsAsJson' = 'false',
    'delta.columnMapping.mode' = 'name', 'delta.enableRowTracking' = 'true'"""


@pytest.mark.parametrize("properties", ["'a' = 'b'", RICH], ids=["plain", "rich"])
def test_spark_reads_and_writes_after_vacuum_and_clean_up(db, spark, properties):
    table = Path("t").absolute()
    t = spark.table(table)
    rows = "SELECT i AS id, 'p ' || i % 2 AS p, make_timestamptz(i * 1000001) AS ts FROM range({}, {}) r(i)".format
    db.run(f"CREATE TABLE {t} PARTITIONED BY (p) TBLPROPERTIES ({properties}) AS {rows(0, 4)}")
    db.run(f"INSERT OVERWRITE {t} {rows(4, 12)}; DELETE FROM {t} WHERE id = 5")
    db.run(f"INSERT INTO {t} {rows(12, 14)}")
    for version in range(3):
        set_time(commit_path(table, version), time.time() - (40 - version) * DAY)
    files_before = len(data_files(table))

    db.run(f"SET delta_retention_check = false; VACUUM {t} RETAIN 0 HOURS; VACUUM {t} LOG")

    assert len(data_files(table)) < files_before
    assert versions(table) == [2, 3, 4, 5]
    query = f"SELECT id, p, ts FROM {t} WHERE p = 'p 1' AND ts > '1970-01-01 00:00:07+00:00' ORDER BY id"
    assert [row[0] for row in db.rows(query)] == [7, 9, 11, 13]
    assert spark.rows(query) == db.rows(query)
    history = [(row["version"], row["operation"]) for row in spark.dicts(f"DESCRIBE HISTORY {t}")]
    assert history == db.rows(f"SELECT version, operation FROM (DESCRIBE HISTORY {t})")
    spark.run(f"INSERT INTO {t} (id, p) VALUES (20, 'p 0')")
    assert db.value(f"SELECT count(*) FROM {t}") == 10
    assert db.warnings == []


def test_a_checkpoint_by_spark_is_enough(db, spark):
    table = Path("t").absolute()
    t = spark.table(table)
    spark.run(
        f"""CREATE TABLE {t} (id INT, ts TIMESTAMP) USING delta
            TBLPROPERTIES ({RICH}, 'delta.checkpointInterval' = '1')""",
        f"INSERT INTO {t} VALUES (1, timestamp_micros(1500)), (2, timestamp_micros(9000001))",
    )
    remove_before(table, 1)

    assert db.column(f"SELECT id FROM {t} WHERE ts > '1970-01-01 00:00:09+00'") == [2]
    assert '"1970-01-01T00:00:09' in "".join(db.column("SELECT stats FROM delta_list_files('t')"))
