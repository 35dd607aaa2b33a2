"""delta_list_files and table_changes."""

import datetime
import json
import os

import deltalake
import pyarrow as pa
import pytest

from harness.delta import commit_path
from harness.foreign import ForeignTable, bounds, field


def changes(db, table, arguments="0", columns="x"):
    return db.rows(
        f"SELECT _commit_version, _change_type, {columns} "
        f"FROM table_changes('{table}', {arguments}) ORDER BY ALL"
    )


def test_list_files_describes_each_live_file(db):
    t = ForeignTable(
        "t",
        field("x", "long"),
        field("p", "string"),
        partitions=["p"],
        features=["deletionVectors"],
    )
    stats, vector = bounds("x", 1, 3, rows=3), t.vector([1], "u")
    add = t.add(
        {"x": [1, 2, 3]}, name="a b.parquet", partition={"p": "k"}, stats=stats, vector=vector
    )
    t.add({"x": [4]}, partition={"p": None})
    t.commit({"remove": t.add({"x": [5]}, partition={"p": "gone"})})
    first, second = db.dicts("FROM delta_list_files('./t') ORDER BY cardinality")
    assert json.loads(first.pop("stats")) == stats
    assert first == {
        "data_file": str(t.path / "a b.parquet"),
        "cardinality": 2,
        "partitions": {"p": "k"},
        "have_deletes": True,
        "size": add["size"],
        "modification_time": datetime.datetime.fromtimestamp(0, datetime.UTC),
        "deletion_vector": {
            "location": str(next(t.path.glob("*.bin"))),
            "offset": 1,
            "size": vector["sizeInBytes"],
            "cardinality": 1,
        },
    }
    assert second["partitions"] == {"p": None}
    assert [second[key] for key in ("cardinality", "stats", "deletion_vector")] == [None] * 3


def test_list_files_takes_a_name_in_any_spelling(db):
    db.run("CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS x")
    for argument in ("s.t", "'s.t'", "'s' || '.t'"):
        assert db.column(f"SELECT cardinality FROM delta_list_files({argument})") == [1]
    db.fails("FROM delta_list_files('absent')", "absent", "NOT_FOUND")
    db.fails("FROM delta_list_files()", "one argument", "INVALID")


def test_changes_are_those_that_delta_rs_reads(db):
    rows = pa.table({"x": [1, 2, 3], "p": ["a", "a", "b"]})
    feed = {"delta.enableChangeDataFeed": "true"}
    deltalake.write_deltalake("t", rows, partition_by=["p"], configuration=feed)
    deltalake.DeltaTable("t").update(predicate="x = 1", updates={"x": "10"})
    deltalake.DeltaTable("t").delete("x = 2")
    deltalake.DeltaTable("t").optimize.compact()
    deltalake.write_deltalake("t", rows.slice(2), mode="overwrite")
    theirs = pa.table(deltalake.DeltaTable("t").load_cdf(starting_version=0).read_all())
    columns = theirs.select(["_commit_version", "_change_type", "x", "p"]).to_pydict().values()
    ours = changes(db, "./t", columns="x, p")
    assert ours == sorted(zip(*columns, strict=True))
    assert (1, "update_preimage", 1, "a") in ours


def test_a_commit_may_change_only_deletion_vectors(db):
    t = ForeignTable("t", field("x", "long"), features=["deletionVectors"])
    whole = t.add({"x": [0, 1, 2, 3]})
    first, second = (whole | {"deletionVector": t.vector(rows)} for rows in ([1], [0, 2]))
    t.commit({"remove": whole}, {"add": first})
    t.commit({"add": second}, {"remove": first})
    t.commit({"remove": second})
    assert changes(db, t.path, "2") == [
        (2, "delete", 1),
        (3, "delete", 0),
        (3, "delete", 2),
        (3, "insert", 1),
        (4, "delete", 1),
        (4, "delete", 3),
    ]


def test_without_a_feed_rows_that_were_carried_over_cancel(db):
    t = ForeignTable("t", field("x", "long"))
    old = t.add({"x": [1, 1, 1, 2, None]})
    new = t.file({"x": [1, 2, 3, 3, None]})
    t.commit({"remove": old}, {"add": new})
    moved = {"dataChange": False}
    t.commit({"remove": new | moved}, {"add": t.file({"x": [1, 2, 3, 3, None]}) | moved})
    assert changes(db, t.path, "2") == [(2, "delete", 1)] * 2 + [(2, "insert", 3)] * 2


def test_a_tombstone_may_lack_its_partition_values(db):
    t = ForeignTable("t", field("x", "long"), field("p", "string"), partitions=["p"])
    add = t.add({"x": [1]}, partition={"p": "a"})
    t.commit({"remove": {"path": add["path"], "dataChange": True}})
    assert changes(db, t.path, "2", "x, p") == [(2, "delete", 1, "a")]


@pytest.fixture
def hourly():
    """Version n adds the row n, at n o'clock on 1 January 2020."""
    t = ForeignTable("t", field("x", "long"))
    for x in (1, 2, 3):
        t.add({"x": [x]})
    for version in range(4):
        instant = datetime.datetime(2020, 1, 1, version, tzinfo=datetime.UTC).timestamp()
        os.utime(commit_path(t.path, version), (instant, instant))
    return t


def test_a_range_is_given_by_versions_or_times(db, hourly):
    ranges = {
        "0, 0": [],
        "2": [2, 3],
        "1, 2": [1, 2],
        "3, 99": [3],
        "'2020-01-01 01:30'": [2, 3],
        "'2020-01-01 01:00', TIMESTAMP '2020-01-01 02:59'": [1, 2],
    }
    assert {text: [x for *_, x in changes(db, hourly.path, text)] for text in ranges} == ranges
    assert db.dicts("FROM table_changes('./t', 3)") == [
        {
            "x": 3,
            "_change_type": "insert",
            "_commit_version": 3,
            "_commit_timestamp": datetime.datetime(2020, 1, 1, 3, tzinfo=datetime.UTC),
        }
    ]


def test_a_bad_range_is_explained(db, hourly):
    db.fails("FROM table_changes('./t', 4)", "no version 4: its latest is 3", "NOT_FOUND")
    db.fails("FROM table_changes('./t', 2, 1)", "start at version 2 and end at 1", "INVALID")
    db.fails("FROM table_changes('./t')", "two or three arguments", "INVALID")
    db.fails("FROM table_changes('./t', NULL)", "NULL", "INVALID")
    db.run("ATTACH './t' AS t (TYPE delta); CHECKPOINT t")
    commit_path(hourly.path, 0).unlink()
    db.fails("FROM table_changes('t', 0)", "from version 0.*no longer", "NOT_FOUND")


def test_a_range_is_read_with_its_last_schema(db):
    db.run(
        "CREATE TABLE t AS SELECT 1 AS x; ALTER TABLE t ADD COLUMN y INT;"
        "INSERT INTO t VALUES (2, 3); CREATE OR REPLACE TABLE t AS SELECT 'text' AS x"
    )
    assert changes(db, "t", "0, 2", "x, y") == [(0, "insert", 1, None), (2, "insert", 2, 3)]
    db.fails("FROM table_changes('t', 0)", "version 0.*schema of version 3", "UNSUPPORTED")


def test_uncommitted_writes_are_not_changes_yet(db):
    db.run("CREATE TABLE t AS SELECT 1 AS x; BEGIN; INSERT INTO t VALUES (2)")
    assert changes(db, "t") == [(0, "insert", 1)]
