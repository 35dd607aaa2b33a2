"""silt.dask, on a local cluster of separate worker processes."""

import contextlib
import os
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest

import silt
from harness import delta

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("dask")]

T = "delta.`t`"


def frame_of(count, partitions=4):
    import dask.dataframe as dd  # noqa: PLC0415 - slow, and every run collects this file

    numbers = pd.DataFrame({"i": range(count), "p": [i % 3 for i in range(count)]})
    return dd.from_pandas(numbers.assign(s="n" + numbers.i.astype(str)), npartitions=partitions)


def tuples(frame):
    return [
        tuple(None if v is pd.NA else v for v in row)
        for row in frame.compute().itertuples(index=False)
    ]


def test_a_read_equals_the_local_one_and_needs_no_log(cluster, db):
    properties = "'delta.enableDeletionVectors' = 'true', 'delta.columnMapping.mode' = 'id'"
    db.run(
        f"CREATE TABLE {T} (i BIGINT, p INT, s TEXT) PARTITIONED BY (p) TBLPROPERTIES ({properties})"
    )
    db.run(
        f"INSERT INTO {T} SELECT nullif(i, 4) + (1::BIGINT << 60), i % 6, 'n' || i FROM range(6000) r(i)"
    )
    db.run(f"DELETE FROM {T} WHERE i % 7 = 0; ALTER TABLE {T} RENAME COLUMN s TO name")
    questions = [
        {},
        {"version": 1},
        {"columns": ["name", "i"], "where": "p = 4"},
        {"where": "p > 9"},
    ]
    expected = [silt.read("t", **question).fetchall() for question in questions]
    frames = [silt.dask.read("t", **question) for question in questions]
    assert [frame.npartitions for frame in frames] == [2, 2, 1, 1]

    db.run(f"INSERT INTO {T} VALUES (0, 4, 'too late')")
    shutil.rmtree("t/_delta_log")
    assert list(map(tuples, frames)) == expected
    assert frames[0].groupby("p").i.count().compute().sum() == len(expected[0]) - 1
    assert frames[2].dtypes.equals(frames[2].compute().dtypes)


def test_a_write_equals_the_local_one_in_one_commit(cluster):
    frame = frame_of(3000)
    for mode, part in [
        ("error", frame),
        ("append", frame[frame.i % 5 == 0]),
        ("ignore", frame),
        ("overwrite", frame[frame.i < 10]),
    ]:
        silt.dask.write(part, "t", mode, partition_by="p")
        silt.write("local", part.compute(), mode, partition_by="p")
        assert delta.deltars_table("t", sql="SELECT * FROM t ORDER BY i") == delta.deltars_table(
            "local", sql="SELECT * FROM t ORDER BY i"
        )
    assert delta.versions("t") == [0, 1, 2]
    assert all('"minValues"' in add["stats"] for add in delta.actions("t", 0, "add"))


def test_a_column_of_python_objects_needs_a_table_that_gives_its_type(cluster, db):
    frame = frame_of(2, 2).map_partitions(
        lambda part: pd.DataFrame({"l": [[i, 7] for i in part.i]}), meta={"l": object}
    )
    with pytest.raises(silt.ProgrammingError, match="column 'l' holds Python objects"):
        silt.dask.write(frame, "lists", connection=db)
    db.run("CREATE TABLE lists (l INT[])")
    silt.dask.write(frame, "lists", mode="append", connection=db)
    assert db.column("FROM lists ORDER BY l") == [[0, 7], [1, 7]]


def test_a_table_can_be_overwritten_from_itself(cluster):
    silt.dask.write(frame_of(100), "t")
    frame = silt.dask.read("t")
    silt.dask.write(frame.assign(i=frame.i + 100), "t", "overwrite")
    assert [row[0] for row in delta.deltars_rows("t")] == list(range(100, 200))


def test_a_broken_constraint_fails_the_job_and_commits_nothing(cluster, db):
    db.run(
        f"CREATE TABLE {T} (i INT, p INT, s TEXT); ALTER TABLE {T} ADD CONSTRAINT small CHECK (i < 99)"
    )
    with pytest.raises(silt.IntegrityError, match="small"):
        silt.dask.write(frame_of(100), "t", "append")
    assert delta.versions("t") == [0, 1]


@pytest.mark.parametrize("table", ["./t", "t"], ids=["path", "warehouse"])
def test_a_failed_job_leaves_no_table_and_can_be_run_again(cluster, db, table):
    def fail_late(part):
        if part.i.max() == 99:
            raise ValueError("the last partition")
        return part

    frame = frame_of(100, partitions=10)
    with pytest.raises(ValueError, match="last partition"):
        silt.dask.write(frame.map_partitions(fail_late, meta=frame._meta), table, connection=db)
    assert list(Path().rglob("*.json")) == []
    silt.dask.write(frame, table, connection=db)
    assert len(silt.read(table, connection=db).fetchall()) == 100


def test_a_worker_killed_after_writing_leaves_each_row_once(cluster, tmp_path):
    def die_once_between_writing_and_answering():
        run = silt.dask._running

        def running(*arguments):
            with run(*arguments) as rows:
                try:
                    (tmp_path / "died").touch(exist_ok=False)
                except FileExistsError:
                    yield rows
                else:
                    os.kill(os.getpid(), signal.SIGKILL)

        silt.dask._running = contextlib.contextmanager(running)

    cluster.run(die_once_between_writing_and_answering)
    try:
        silt.dask.write(frame_of(1000), "t")
    finally:
        cluster.restart()
    assert len(delta.data_files("t")) > len(delta.actions("t", 0, "add")) == 4
    assert [row[0] for row in delta.deltars_rows("t")] == list(range(1000))


def test_optimize_equals_the_local_one(cluster):
    silt.dask.write(frame_of(3000), "t", partition_by="p")
    shutil.copytree("t", "local")
    for options in ({"where": "p < 2"}, {"zorder_by": ["i", "s"]}):
        silt.dask.optimize("t", **options)
        silt.Table("local").optimize(**options)
        ours, local = (silt.Table(name).history(1)[0] for name in ("t", "local"))
        for key in ("version", "operation", "operationParameters"):
            assert ours[key] == local[key]
        for key in ("numAddedFiles", "numRemovedFiles"):
            assert ours["operationMetrics"][key] == local["operationMetrics"][key]
        assert delta.deltars_rows("t") == delta.deltars_rows("local")
    silt.dask.optimize("t")
    assert delta.versions("t") == [0, 1, 2]


@pytest.mark.unity
def test_a_managed_table_is_committed_through_its_catalog(cluster, uc, attach):
    uc.run("CREATE TABLE c.s.t (i BIGINT, p BIGINT, s TEXT)")
    silt.dask.write(frame_of(100), "c.s.t", "append", connection=uc)
    other = attach()
    assert other.column("SELECT version FROM (DESCRIBE HISTORY c.s.t)") == [1, 0]
    assert "catalogManaged" in other.value("SELECT tableFeatures FROM (DESCRIBE DETAIL c.s.t)")
    assert tuples(silt.dask.read("c.s.t", connection=other)) == other.rows("FROM c.s.t")
    assert other.column("SELECT i FROM c.s.t ORDER BY i") == list(range(100))


def test_what_the_driver_gets_back_does_not_grow_with_the_rows(cluster, monkeypatch):
    sizes, commit = [], silt.dask._commit

    def measure(driver, outcomes):
        sizes.append(sum(map(len, outcomes)))
        commit(driver, outcomes)

    monkeypatch.setattr(silt.dask, "_commit", measure)
    for name, count in (("few", 100), ("all", 200000)):
        silt.dask.write(frame_of(count), name)
    assert sizes[1] < sizes[0] * 1.1
