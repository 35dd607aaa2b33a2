"""OPTIMIZE and REORG change how rows lie in files, and never the rows."""

import json

import pyarrow.parquet as pq
import pytest

from harness import delta, tables

GRID = "SELECT range % 256 AS x, range // 256 AS y, md5(range::VARCHAR) AS pad FROM range(65536)"
SMALL_FILES = "'delta.targetFileSize' = 150000"
CHECKSUM = "SELECT count(*), sum(hash(x, y, pad)) FROM t"


def files_touched(column, value):
    """The share of the newest commit's files that a filter on one value cannot skip."""
    stats = [json.loads(added["stats"]) for added in tables.last("add")]
    return sum(s["minValues"][column] <= value <= s["maxValues"][column] for s in stats) / len(
        stats
    )


def paths(kind):
    return {action["path"] for action in tables.last(kind)}


def test_compaction_joins_each_partitions_files_in_their_order(db):
    tables.create(db, "(id INT, p STRING) PARTITIONED BY (p)")
    for n in range(4):
        db.run(f"INSERT INTO t VALUES ({n}, 'a'), ({n}, NULL)")
    db.run("INSERT INTO t VALUES (9, 'alone')")
    before = delta.deltars_rows("t", sql="SELECT * FROM t ORDER BY id, p")

    db.run("OPTIMIZE t")

    assert delta.deltars_rows("t", sql="SELECT * FROM t ORDER BY id, p") == before
    assert db.column("SELECT id FROM t WHERE p = 'a'") == [0, 1, 2, 3]
    assert not any(action["dataChange"] for action in tables.last("add") + tables.last("remove"))
    commit = tables.last_commit()
    assert commit["operation"] == "OPTIMIZE"
    assert commit["operationParameters"] == {
        "predicate": "[]",
        "zOrderBy": "[]",
        "clusterBy": "[]",
        "auto": "false",
    }
    metrics = commit["operationMetrics"]
    assert (metrics["numAddedFiles"], metrics["numRemovedFiles"]) == ("2", "8")
    assert int(metrics["maxFileSize"]) == max(added["size"] for added in tables.last("add"))

    db.run("OPTIMIZE t")
    assert delta.versions("t")[-1] == 6


def test_where_chooses_partitions(db):
    tables.create(db, "(id INT, p INT) PARTITIONED BY (p)")
    db.run("INSERT INTO t VALUES (1, 1), (2, 2); INSERT INTO t FROM t")

    db.fails("OPTIMIZE t WHERE id = 1", "only partition columns", "INVALID")
    db.run("OPTIMIZE t WHERE p > 1")

    assert [added["partitionValues"] for added in tables.last("add")] == [{"p": "2"}]


def test_compaction_stops_at_the_target_size(db):
    tables.create(db, f"(h STRING) TBLPROPERTIES ({SMALL_FILES})")
    for n in range(9):
        db.run(f"INSERT INTO t SELECT md5((range + {n * 1300})::VARCHAR) FROM range(1300)")

    db.run("OPTIMIZE t")

    assert [json.loads(added["stats"])["numRecords"] for added in tables.last("add")] == [3900] * 3


def test_zorder_lets_filters_on_each_column_skip(db):
    tables.create(db, f"TBLPROPERTIES ({SMALL_FILES}) AS {GRID} ORDER BY pad")
    before = db.rows(CHECKSUM)
    assert files_touched("x", 40) == 1

    db.run("OPTIMIZE t ZORDER BY (x, Y)")

    assert db.rows(CHECKSUM) == before
    assert files_touched("x", 40) <= 0.6
    assert files_touched("y", 40) <= 0.6
    assert tables.last_commit()["operationParameters"]["zOrderBy"] == '["x","y"]'


def test_zorder_takes_text_fields_and_nulls(db):
    tables.create(
        db,
        "PARTITIONED BY (p) AS SELECT range AS id, nullif(range % 7, 0)::VARCHAR AS s, "
        "{d: DATE '2031-03-04' + range::INT} AS n, range % 2 AS p FROM range(100)",
    )
    before = db.rows("FROM t ORDER BY id")

    db.run("OPTIMIZE t ZORDER BY s, n.d")

    assert delta.deltars_rows("t") == before


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("OPTIMIZE t ZORDER BY (p)", "partition column"),
        ("OPTIMIZE t ZORDER BY (nope)", 'no column "nope"'),
        ("OPTIMIZE t ZORDER BY (l)", "no minimum"),
        ("OPTIMIZE t FULL", "clustered tables"),
        ("OPTIMIZE k ZORDER BY (a)", "is clustered"),
        ("BEGIN; OPTIMIZE t", "OPTIMIZE"),
    ],
)
def test_what_cannot_help_is_refused(db, statement, cause):
    tables.create(db, "(l INT[], p INT) PARTITIONED BY (p)")
    tables.create(db, "(a INT) CLUSTER BY (a)", "k")

    db.fails(statement, cause)


def test_clustering_is_incremental(db):
    tables.create(db, f"CLUSTER BY (x, y) TBLPROPERTIES ({SMALL_FILES}) AS {GRID} ORDER BY pad")
    before = db.rows(CHECKSUM)

    db.run("OPTIMIZE t")
    assert db.rows(CHECKSUM) == before
    assert max(files_touched("x", 40), files_touched("y", 40)) <= 0.5
    assert {added["clusteringProvider"] for added in tables.last("add")} == {"liquid"}
    clustered = paths("add")

    db.run("OPTIMIZE t; OPTIMIZE t FULL")
    assert delta.versions("t")[-1] == 1

    for _ in range(2):
        db.run("INSERT INTO t VALUES (1, 1, 'new'); OPTIMIZE t")
        assert not paths("remove") & clustered
    assert tables.last_stats()["numRecords"] == 2

    db.run("ALTER TABLE t CLUSTER BY (pad); OPTIMIZE t")
    assert tables.last_commit()["operation"] == "CLUSTER BY"
    db.run("OPTIMIZE t FULL")
    assert paths("remove") > clustered
    assert files_touched("pad", "7") < 0.2
    assert tables.last_commit()["operationParameters"]["isFull"] == "true"


def test_purge_rewrites_only_files_with_deleted_rows(db):
    tables.create(db, "(id INT) TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')")
    db.run("INSERT INTO t FROM range(100); INSERT INTO t VALUES (100); DELETE FROM t WHERE id = 4")
    marked = paths("add")

    db.run("REORG TABLE t APPLY (PURGE)")

    assert paths("remove") == marked
    assert tables.last_stats()["numRecords"] == 99
    assert "deletionVector" not in tables.last("add")[0]
    assert tables.last_commit()["operation"] == "REORG"
    assert tables.last_commit()["operationMetrics"]["numDeletionVectorsRemoved"] == "1"
    assert delta.deltars_rows("t") == [(n,) for n in range(101) if n != 4]


@pytest.mark.parametrize("dropped", ["value", "s.b"])
def test_purge_takes_dropped_columns_off_the_disk(db, dropped):
    tables.create(db, "AS SELECT 1 AS b, 2 AS value, {a: 3, b: 4} AS s, MAP {5: [{c: 6}]} AS m")
    db.run("ALTER TABLE t SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')")
    db.run(f"REORG TABLE t APPLY (PURGE); ALTER TABLE t DROP COLUMN {dropped}")
    before = db.rows("FROM t")

    db.run("REORG TABLE t APPLY (PURGE); REORG TABLE t APPLY (PURGE)")

    assert delta.versions("t")[-1] == 3
    [path] = paths("add")
    assert dropped not in [column.path for column in pq.ParquetFile(f"t/{path}").schema]
    assert db.rows("FROM t") == before


def test_compaction_keeps_row_ids(db):
    tables.create(db, "(id INT) TBLPROPERTIES ('delta.enableRowTracking' = 'true')")
    db.run("INSERT INTO t VALUES (10), (11); INSERT INTO t VALUES (12)")

    db.run("OPTIMIZE t; INSERT INTO t VALUES (13); OPTIMIZE t ZORDER BY id")

    [path] = paths("add")
    stored = [tuple(row.values()) for row in pq.read_table(f"t/{path}").to_pylist()]
    assert stored == [(10, 0, 1), (11, 1, 1), (12, 2, 2), (13, 6, 4)]


@pytest.mark.slow
def test_sorting_more_than_fits_in_memory_spills(db):
    tables.create(
        db,
        "TBLPROPERTIES ('delta.targetFileSize' = '16mb') AS SELECT hash(range) % 1000 AS x, "
        "range AS y, repeat(md5(range::VARCHAR), 4) AS pad FROM range(2000000)",
    )
    before = db.rows(CHECKSUM)

    db.run("SET threads = 2; SET memory_limit = '200MB'; OPTIMIZE t ZORDER BY (x, y)")

    assert db.rows(CHECKSUM) == before
