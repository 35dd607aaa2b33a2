"""Other engines read every value of random tables back, after writing and after splicing."""

import json
import math
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from urllib.parse import unquote

import deltalake
import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from harness import delta, tables
from harness.random_tables import Tables, assert_same_bits

CODECS = ["snappy", "zstd", "none", "lz4", "gzip"]
LARGE = 17_000  # enough rows to be copied as they are
SEEDS = [
    0,
    *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2, 3)),
    *(pytest.param(seed, marks=pytest.mark.long) for seed in range(4, 60)),
]


def live_files():
    live = {}
    for version in delta.versions("t"):
        for removed in delta.actions("t", version, "remove"):
            del live[removed["path"]]
        live |= {added["path"]: added for added in delta.actions("t", version, "add")}
    return {Path("t", unquote(path)): added for path, added in live.items()}


def leaves(name, column):
    if not pa.types.is_struct(column.type):
        yield name, column
        return
    for field, child in zip(column.type, column.flatten(), strict=True):
        yield from leaves((*name, field.name), child)


def has_nan(column):
    if pa.types.is_struct(column.type):
        return any(has_nan(child) for child in column.flatten())
    if pa.types.is_map(column.type):
        return has_nan(column.items)
    if pa.types.is_list(column.type):
        return has_nan(column.flatten())
    return pa.types.is_floating(column.type) and bool(pc.any(pc.is_nan(column)).as_py())


def assert_bound(logged, true, is_max):
    if isinstance(true, str):
        assert logged == true[:32] + ("\U0010ffff" if is_max and len(true) > 32 else "")
    elif isinstance(true, datetime):
        cut = true.replace(microsecond=true.microsecond // 1000 * 1000)
        assert datetime.fromisoformat(logged) == cut
    elif isinstance(true, date):
        assert logged == true.isoformat()
    elif isinstance(true, float):
        assert np.float32(logged) == np.float32(true) if math.isfinite(true) else logged is None
    else:
        assert logged == true


def assert_true_statistics(rows, added):
    stats = json.loads(added["stats"], parse_float=Decimal)
    assert stats["numRecords"] == len(rows)
    columns = [rows[name].combine_chunks() for name in rows.column_names]
    assert ("silt.noNaN" in added.get("tags", {})) != any(map(has_nan, columns))

    def logged(section, path):
        found = stats[section]
        for name in path:
            found = (found or {}).get(name)
        return found

    for name, top in zip(rows.column_names, columns, strict=True):
        for path, column in leaves((name,), top):
            if pa.types.is_nested(column.type):
                continue
            assert logged("nullCount", path) == column.null_count, path
            if column.type == pa.binary():
                continue
            low, high = pc.min_max(column).as_py().values()
            assert_bound(logged("minValues", path), low, False)
            assert_bound(logged("maxValues", path), None if has_nan(column) else high, True)


def assert_all_read(db, expected):
    files = live_files()
    stored = expected.drop_columns("p")
    each = [pq.ParquetFile(path).read() for path in files]
    assert_same_bits(pa.concat_tables(each), stored)
    for rows, added in zip(each, files.values(), strict=True):
        assert_true_statistics(rows, added)
    by_duckdb = duckdb.connect().execute("FROM read_parquet($1)", [[str(path) for path in files]])
    assert_same_bits(by_duckdb.to_arrow_table(), stored)
    assert_same_bits(delta.deltars_table("t"), expected)
    assert_same_bits(pa.table(db.execute("FROM t")), expected)


class Story:
    """A table, and what it should hold."""

    def __init__(self, db, seed):
        self.db, self.source = db, Tables(seed)
        schema = self.source.schema()
        self.changed = self.source.random.choice([*schema, *list(schema)[-5:]])
        self.schema = schema.append(pa.field("twin", self.changed.type))
        self.rows = self.batch(0, 0)
        properties = {
            "delta.parquet.compression.codec": CODECS[seed % len(CODECS)],
            "delta.parquet.format.version": "2.12.0" if seed % 3 == 1 else "1.0.0",
            "delta.dataSkippingNumIndexedCols": -1,
            "delta.enableDeletionVectors": "false",
            "silt.bloomFilterColumns": "id, c13" if seed % 4 == 2 else "id",
        }
        listed = ", ".join(f"'{key}' = '{value}'" for key, value in properties.items())
        layout = "PARTITIONED BY (p)" if seed % 2 else ""
        tables.create(db, f"{layout} TBLPROPERTIES ({listed}) AS FROM 'batch.parquet'")

    def batch(self, first_id, count):
        rows = self.source.table(self.schema, first_id, count)
        rows = rows.append_column("p", pa.array(rows["id"].to_numpy() % 20 == 0))
        pq.write_table(
            rows, "batch.parquet", row_group_size=self.source.random.choice([999, 10**6])
        )
        return rows

    def insert(self, count, by_deltars=False):
        rows = self.batch(len(self.rows), count)
        if by_deltars:
            deltalake.write_deltalake("t", rows, mode="append")
        else:
            self.db.run("INSERT INTO t FROM 'batch.parquet'")
        self.rows = pa.concat_tables([self.rows, rows])

    def update(self, every, below):
        name = self.changed.name
        self.db.run(f"UPDATE t SET {name} = twin WHERE id % {every} = 0 AND id < {below}")
        ids, count = self.rows["id"].to_numpy(), len(self.rows)
        picks = np.arange(count) + count * ((ids % every == 0) & (ids < below))
        both = pa.chunked_array([*self.rows[name].chunks, *self.rows["twin"].chunks])
        self.rows = self.rows.set_column(self.rows.column_names.index(name), name, both.take(picks))

    def delete(self, low, high):
        self.db.run(f"DELETE FROM t WHERE id BETWEEN {low} AND {high} AND id % 7 > 0")
        ids = self.rows["id"].to_numpy()
        self.rows = self.rows.filter(~((ids >= low) & (ids <= high) & (ids % 7 > 0)))

    def splice(self):
        self.db.run("OPTIMIZE t")
        self.update(self.source.random.choice([1, 2, 97]), LARGE - 1000)
        self.delete(LARGE + 100, LARGE + 5000)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_value_comes_back(db, seed):
    story = Story(db, seed)
    for count in (LARGE, 1, 700):
        story.insert(count)
    assert_all_read(db, story.rows)

    story.insert(LARGE, by_deltars=seed % 4 >= 2)
    story.splice()

    assert_all_read(db, story.rows)


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
@pytest.mark.parametrize("seed", range(5))
def test_spark_reads_every_value(db, spark, seed):
    story = Story(db, seed)
    for count in (LARGE, 700, LARGE):
        story.insert(count)
    story.splice()
    gregorian = {"org.apache.spark.version": "3.2.0"}
    pq.write_table(story.rows.replace_schema_metadata(gregorian), "expected.parquet")
    expected = f"parquet.`{Path('expected.parquet').resolve()}`"

    # As text, since Spark compares no maps and finds -0.0 equal to 0.0.
    columns = ", ".join(story.rows.column_names)
    for condition in ("true", "id = 9001", "c3 > 0 AND c13 < 'n' OR c10 < 0 AND c15 IS NULL"):
        ours, theirs = (
            spark.rows(
                f"SELECT count(*), bit_xor(xxhash64(to_json(struct({columns})))) FROM {source} "
                f"WHERE {condition}"
            )
            for source in (spark.table("t"), expected)
        )
        assert ours == theirs
