"""Results as Arrow, and Arrow as a source."""

import datetime as dt
import gc
import os
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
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


def test_a_stream_keeps_a_forgotten_connection_open_until_it_is_dropped():
    def threads():
        return len(os.listdir("/proc/self/task"))

    con = silt.connect()
    con.execute("SET threads = 40")
    reader = pa.RecordBatchReader.from_stream(con.execute("FROM range(3000000)"))
    del con
    gc.collect()
    assert sum(batch.num_rows for batch in reader) == 3000000
    while_open = threads()
    del reader
    assert threads() < while_open - 20


def test_an_empty_result_keeps_its_types(db):
    assert db.execute("SELECT 1::SMALLINT i WHERE false").to_arrow().schema.types == [pa.int16()]


def test_a_result_is_not_exported_twice(db):
    result = db.execute("SELECT 1")
    pa.table(result)
    with pytest.raises(silt.ProgrammingError, match="already been read"):
        pa.table(result)


def test_a_late_error_reaches_the_consumer(db):
    late = "SELECT if(i < 5000000, i, error('late')) FROM range(5000001) t(i)"
    db.run("SET threads = 1")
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


def test_a_frame_with_a_quote_in_its_name_is_read_again(db):
    db.register('a"b', pa.table(COLUMNS))
    assert [db.value('SELECT count(*) FROM "a""b"') for _ in range(2)] == [3, 3]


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


ROWS = 4500  # over two of DuckDB's vectors


def column(value, kind=None):
    return pa.array([None if i % 7 == 3 else value(i) for i in range(ROWS)], kind)


def coded(values):
    return pa.DictionaryArray.from_arrays(column(lambda i: i * 31 % 100, pa.int8()), values)


def layouts():
    text = column(lambda i: "s" * (i % 20) + str(i))
    leaves = {
        "bool": column(lambda i: i % 3 == 0),
        "short": column(int, pa.int16()),
        "double": column(float),
        "decimal": column(lambda i: Decimal(i) / 100, pa.decimal128(9, 2)),
        "decimal32": column(lambda i: Decimal(i) / 100, pa.decimal32(9, 2)),
        "date": column(lambda i: dt.date(1960, 1, 1) + dt.timedelta(i)),
        "time": column(int, pa.timestamp("ms", "UTC")),
        "fixed": column(lambda i: b"%05d" % i, pa.binary(5)),
        "text": text,
        "large": text.cast(pa.large_string()),
        "view": text.cast(pa.string_view()),
        "null": pa.nulls(ROWS),
    }
    runs = pc.run_end_encode(pa.array([i // 9 if i // 9 % 4 else None for i in range(ROWS)]))
    codes, mask = coded(text), pa.array([i % 5 == 0 for i in range(ROWS)])
    starts = pa.array([i * 37 % 1000 for i in range(ROWS)], pa.int32())
    nested = {
        "lists": column(lambda i: [[str(i)], None] * (i % 3)),
        "structs": column(lambda i: {"l": [{"a": i}] * (i % 3), "s": {"x": i % 2 == 0}}),
        "map": column(lambda i: [("k", i), (str(i), None)], pa.map_(pa.string(), pa.int64())),
        "array": column(lambda i: [i, None], pa.list_(pa.int64(), 2)),
        "list view": pa.ListViewArray.from_arrays(starts, [i % 3 for i in range(ROWS)], text),
        "runs": runs,
        "list of codes": pa.LargeListArray.from_arrays([0] * ROWS + [ROWS], codes),
        "struct of codes": pa.StructArray.from_arrays([codes, runs], ["c", "r"], mask=mask),
        "union": pa.UnionArray.from_sparse(
            pa.array([i % 2 for i in range(ROWS)], pa.int8()), [text, leaves["double"]], ["t", "d"]
        ),
    }
    plain = leaves | nested
    return plain | {f"coded {name}": coded(values) for name, values in plain.items()}


def test_every_layout_of_arrow_data_is_read_as_it_is(db):
    batch = pa.record_batch(layouts())
    expected = {name: batch[name].to_pylist() for name in batch.schema.names}
    for start, source in [
        (0, batch),
        (13, pa.Table.from_batches([batch.slice(13, 777), batch.slice(790)])),
        (11, pa.chunked_array([batch.to_struct_array().slice(11)])),
    ]:
        db.register("source", source)
        found = db.execute("FROM source").to_arrow()
        for name, values in expected.items():
            assert found[name].to_pylist() == values[start:], name


def test_a_column_of_a_type_that_duckdb_lacks_is_named(db):
    halves = pa.array([1.0], pa.float32()).cast(pa.float16())
    with pytest.raises(silt.NotSupportedError, match='column "half"'):
        db.register("x", pa.table({"a": [1], "half": halves, "z": [2]}))


@pytest.mark.parametrize(
    "settings",
    [
        "arrow_large_buffer_size = true",
        "arrow_output_version = '1.5'; SET produce_arrow_string_view = true",
    ],
)
def test_values_do_not_depend_on_how_arrow_lays_them_out(db, settings):
    sql = """SELECT 1.5, 12345678901.25, 1e20::DECIMAL(30, 2), repeat('é', 20), 'b'::BLOB, ['a', NULL],
        MAP {'k': [0.5]}, INTERVAL (range) DAY, [1, 2]::INT[2], 'y'::ENUM('x', 'y'), union_value(n := 2)
        FROM range(3)"""
    flat = Decimal("1.5"), Decimal("12345678901.25"), 10**20, "é" * 20, b"b"
    assert db.rows(f"SET {settings}; {sql}") == [
        (*flat, ["a", None], {"k": [Decimal("0.5")]}, dt.timedelta(days), [1, 2], "y", 2)
        for days in range(3)
    ]
