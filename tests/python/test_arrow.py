"""Results as Arrow, and Arrow as a source."""

import gc

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import silt

COLUMNS = {"i": [1, 2, 3], "s": ["a", None, "a long string, past twelve bytes"]}
FRAMES = {
    "pyarrow": lambda: pa.table(COLUMNS),
    "batch": lambda: pa.record_batch(COLUMNS),
    "polars": lambda: pl.DataFrame(COLUMNS),
    "pandas": lambda: pd.DataFrame(COLUMNS, index=[7, 5, 9]),
    "duckdb": lambda: duckdb.connect().from_arrow(pa.table(COLUMNS)),
}
QUERY = "SELECT i, 'n' || i AS s FROM range(300000) t(i)"


def test_each_library_takes_a_result(db):
    last = (299999, "n299999")
    assert pa.table(db.execute(QUERY)).slice(299999).to_pylist() == [{"i": last[0], "s": last[1]}]
    assert pl.DataFrame(db.execute(QUERY)).row(-1) == last
    assert db.execute(QUERY).to_polars().height == 300000
    assert tuple(db.execute(QUERY).to_pandas().iloc[-1]) == last
    result = db.execute(QUERY)
    assert duckdb.connect().from_arrow(result).aggregate("count(*), max(i)").fetchall() == [
        (300000, 299999)
    ]


def test_a_result_comes_in_batches_that_outlive_the_connection():
    with silt.connect() as con:
        first = next(pa.RecordBatchReader.from_stream(con.execute("FROM range(1000000000000)")))
    del con
    gc.collect()
    assert first.column(0).to_pylist() == list(range(first.num_rows))


def test_an_empty_result_keeps_its_types(db):
    assert db.execute("SELECT 1::SMALLINT i WHERE false").to_arrow().schema.types == [pa.int16()]


def test_a_result_is_not_exported_twice(db):
    result = db.execute("SELECT 1")
    pa.table(result)
    with pytest.raises(silt.ProgrammingError, match="already been read"):
        pa.table(result)


def test_a_late_error_reaches_the_consumer(db):
    late = "SELECT if(i < 5000000, i, error('late')) FROM range(5000001) t(i)"
    with pytest.raises(OSError, match="late"):
        pa.table(db.execute(late))


@pytest.mark.parametrize("kind", FRAMES)
def test_a_frame_is_a_source_again_and_again(db, kind):
    db.register("Frame", FRAMES[kind]())
    db.run("CREATE TABLE t AS FROM frame WHERE i < 3")
    assert db.run("INSERT INTO t FROM FRAME WHERE i = 1") == 1
    db.run("MERGE INTO t USING frame f ON t.i = f.i WHEN NOT MATCHED THEN INSERT *")
    assert db.rows("FROM t ORDER BY i") == [(1, "a"), *zip(*COLUMNS.values(), strict=True)]
    db.unregister("frame")
    db.fails("FROM frame", "frame", "NOT_FOUND")


def test_a_stream_is_read_once_and_then_refused(db):
    db.register("stream", pa.table(COLUMNS).to_reader(max_chunksize=1))
    db.run("CREATE TABLE t AS FROM stream")
    db.fails("INSERT INTO t FROM stream", "once|already")
    assert db.value("SELECT count(*) FROM t") == 3


def test_a_stream_that_fails_commits_nothing(db):
    def batches():
        yield pa.record_batch(COLUMNS)
        raise ValueError("the source broke")

    db.run("CREATE TABLE t (i BIGINT, s TEXT)")
    db.register("stream", pa.RecordBatchReader.from_batches(pa.table(COLUMNS).schema, batches()))
    db.fails("INSERT INTO t FROM stream", "the source broke")
    assert db.rows("FROM t") == []


def test_a_result_is_a_source_on_its_own_connection_and_on_another(db, connect):
    db.register("own", db.execute(QUERY))
    db.run("CREATE TABLE t AS FROM own")
    db.register("other", connect().execute(QUERY))
    assert db.run("INSERT INTO t FROM other") == 300000
    assert db.value("SELECT count(*) FROM t") == 600000


def test_what_is_not_arrow_is_refused(db):
    with pytest.raises(silt.ProgrammingError, match="__arrow_c_stream__"):
        db.register("x", [1, 2])
