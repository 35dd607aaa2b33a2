"""What is inside the data files, and how much of it a rewrite leaves as it is."""

import json
import math
import resource
import subprocess
from pathlib import Path

import deltalake
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import SILT, delta, tables
from harness.cli import environment


def last_file():
    [added] = tables.last("add")
    return Path("t", added["path"])


def chunks(path, name):
    """The bytes of one column, for each row group."""
    footer, content = pq.read_metadata(path), Path(path).read_bytes()
    found = []
    for group in range(footer.num_row_groups):
        chunk = footer.row_group(group).column(footer.schema.names.index(name))
        start = chunk.dictionary_page_offset or chunk.data_page_offset
        found.append(content[start : start + chunk.total_compressed_size])
    return found


def group_rows(path):
    footer = pq.read_metadata(path)
    return [footer.row_group(group).num_rows for group in range(footer.num_row_groups)]


@pytest.mark.parametrize("kind", ["FLOAT", "DOUBLE"])
@pytest.mark.parametrize("first", [0, 1])
def test_each_zero_keeps_its_sign(db, kind, first):
    zero = f"if(range = {first}, '-0.0', '0.0')::{kind}"
    tables.create(db, f"AS SELECT {zero} AS f, [f] AS l FROM range(500)")

    for row_number, row in enumerate(pq.read_table(last_file()).to_pylist()):
        sign = -1 if row_number == first else 1
        assert math.copysign(1, row["f"]) == math.copysign(1, row["l"][0]) == sign


def test_the_schema_has_ids_and_says_what_is_required(db):
    tables.create(
        db,
        "(id INT NOT NULL, s STRUCT<a: INT NOT NULL, v: VARIANT>) "
        "TBLPROPERTIES ('delta.columnMapping.mode' = 'id')",
    )
    db.run("INSERT INTO t VALUES (1, NULL), (2, {a: 3, v: 'x'::VARIANT})")

    found = duckdb.sql(f"SELECT repetition_type, field_id FROM parquet_schema('{last_file()}')")
    assert found.fetchall()[1:] == [
        ("REQUIRED", 1),
        ("OPTIONAL", 2),
        ("REQUIRED", 3),
        ("OPTIONAL", 4),
        ("REQUIRED", None),
        ("REQUIRED", None),
    ]


@pytest.mark.parametrize("layout", ["", "PARTITIONED BY (p)"])
def test_variants_come_back_after_a_rewrite(db, layout):
    tables.create(db, f"(id INT, v VARIANT, l VARIANT[], p INT) {layout}")
    value = "if(range % 3 = 0, NULL, {n: range, s: repeat('x', range % 99)}::VARIANT)"
    for ids in ("0, 16000", "16000, 16010"):
        db.run(f"INSERT INTO t SELECT range, {value} AS v, [v, NULL], 1 FROM range({ids})")
    db.run("OPTIMIZE t")

    both = (f"variant_bytes_to_variant(({v}).metadata || ({v}).value)::JSON" for v in ("v", "l[1]"))
    found = duckdb.sql(f"SELECT {', '.join(both)} FROM '{last_file()}' WHERE v IS NOT NULL")
    assert "Variant" not in str(pq.ParquetFile(last_file()).schema), "Spark 4.0 fails on that mark"
    assert [tuple(map(json.loads, row)) for row in found.fetchall()] == [
        ({"n": n, "s": "x" * (n % 99)},) * 2 for n in range(16010) if n % 3
    ]
    assert tables.last_stats()["nullCount"]["v"] == 5337


@pytest.mark.parametrize(
    ("version", "wanted"), [("1.0.0", "PLAIN"), ("2.12.0", "DELTA_BINARY_PACKED")]
)
def test_delta_integers_need_the_second_version(db, version, wanted):
    properties = f"TBLPROPERTIES ('delta.parquet.format.version' = '{version}')"
    tables.create(db, f"{properties} AS SELECT range AS id FROM range(20000)")

    chunk = pq.read_metadata(last_file()).row_group(0).column(0)
    assert set(chunk.encodings) == {wanted, "RLE"}
    assert chunk.has_offset_index
    assert chunk.has_column_index


def test_a_dictionary_that_fills_up_loses_nothing(db):
    rows = "SELECT range // 2 AS n, repeat(md5(n::VARCHAR), 3) AS s FROM range(100000)"
    tables.create(db, f"AS {rows}")

    assert pq.read_table(last_file()).to_pydict() == duckdb.sql(rows).to_arrow_table().to_pydict()
    for column in (0, 1):
        chunk = pq.read_metadata(last_file()).row_group(0).column(column)
        assert "RLE_DICTIONARY" in chunk.encodings


def test_bloom_filters_go_where_the_table_asks(db):
    tables.create(
        db,
        "(id BIGINT, s STRING, other INT) "
        "TBLPROPERTIES ('silt.bloomFilterColumns' = 'id, s', 'delta.columnMapping.mode' = 'name')",
    )
    db.run("ALTER TABLE t RENAME COLUMN s TO word")
    db.run("INSERT INTO t SELECT range * 2, 'w' || range % 50 * 2, 1 FROM range(9000)")
    path = last_file()
    number, word, other = pq.read_schema(path).names

    def excluded(column, values):
        probe = "SELECT bloom_filter_excludes FROM parquet_bloom_probe($1, $2, $3)"
        return sum(duckdb.execute(probe, [str(path), column, v]).fetchone()[0] for v in values)

    assert excluded(number, range(0, 18000, 450)) == 0
    assert excluded(number, range(1, 18000, 450)) > 35
    assert excluded(word, [f"w{n}" for n in range(0, 40, 2)]) == 0
    assert excluded(word, [f"w{n}" for n in range(1, 40, 2)]) > 17
    assert excluded(other, [2]) == 0
    db.fails("ALTER TABLE t SET TBLPROPERTIES ('silt.bloomFilterColumns' = 's')", "not a column")


@pytest.mark.parametrize("group_size", [2048, 50000])
def test_rows_keep_their_order_on_many_threads(db, group_size):
    pq.write_table(pa.table({"id": pa.arange(0, 600000)}), "in.parquet", row_group_size=group_size)
    db.run("SET threads = 4")
    tables.create(db, "AS FROM 'in.parquet' WHERE id // 70000 <> 3")

    ids = pq.read_table(last_file())["id"].to_pylist()
    assert ids == [n for n in range(600000) if n // 70000 != 3]
    assert len(group_rows(last_file())) < 16


@pytest.mark.slow
@pytest.mark.parametrize("partitions", [3, 400])
def test_a_wide_partitioned_write_needs_little_memory_and_few_descriptors(partitions):
    rows = f"SELECT range AS id, repeat(md5(id::VARCHAR), 8) AS s, id % {partitions} AS p"
    sql = (
        "SET threads = 2; SET memory_limit = '60MB'; SET temp_directory = 'spill'; "
        f"CREATE TABLE delta.`t` PARTITIONED BY (p) AS {rows} FROM range(600000)"
    )
    subprocess.run(
        [SILT, "lake", "-c", sql],
        check=True,
        env=environment(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
    )

    assert len(delta.data_files("t")) == partitions
    check = (
        f"count(DISTINCT id), bool_and(s = repeat(md5(id::VARCHAR), 8) AND p = id % {partitions})"
    )
    found = duckdb.sql(f"SELECT {check} FROM read_parquet('t/p=*/*.parquet')")
    assert found.fetchall() == [(600000, True)]


def test_optimize_copies_healthy_groups_and_joins_tiny_ones(db):
    tables.create(db, "(id BIGINT, s STRING)")
    sizes = [20000, 10, 10, 10, 30000]
    for number, size in enumerate(sizes):
        ids = pa.arange(sum(sizes[:number]), sum(sizes[:number]) + size)
        rows = pa.table({"id": ids, "s": ids.cast(pa.string())})
        deltalake.write_deltalake("t", rows, mode="append")
        if number == 0:
            first = last_file()

    db.run("OPTIMIZE t")

    assert sorted(group_rows(last_file())) == [30, 20000, 30000]
    assert chunks(first, "s")[0] in chunks(last_file(), "s")
    assert delta.deltars_rows("t") == [(n, str(n)) for n in range(sum(sizes))]


@pytest.mark.parametrize(
    ("change", "codec"),
    [
        ("SET TBLPROPERTIES ('delta.parquet.compression.codec' = 'zstd')", "ZSTD"),
        ("ALTER COLUMN n TYPE BIGINT", "SNAPPY"),
        ("ADD COLUMN more STRING", "SNAPPY"),
    ],
)
def test_optimize_encodes_again_what_no_longer_fits_the_table(db, change, codec):
    tables.create(db, "(n INT) TBLPROPERTIES ('delta.enableTypeWidening' = true)")
    db.run("INSERT INTO t FROM range(20000); INSERT INTO t FROM range(20000, 40000)")
    db.run(f"ALTER TABLE t {change}")

    db.run("OPTIMIZE t")

    stored = pq.read_table(last_file())
    assert stored.schema.types == pa.table(db.execute("FROM t")).schema.types
    assert stored["n"].to_pylist() == list(range(40000))
    assert pq.read_metadata(last_file()).row_group(0).column(0).compression == codec


def test_optimize_of_many_tiny_files_needs_no_room_to_spill(db):
    tables.create(db, "AS SELECT 7::BIGINT AS id")
    [added] = tables.last("add")
    for number in range(3000):
        Path(f"t/{number}.parquet").hardlink_to(last_file() if number == 0 else "t/0.parquet")
    delta.write_commit("t", 1, [{"add": added | {"path": f"{n}.parquet"}} for n in range(3000)])
    db.run("SET threads = 2; SET memory_limit = '20MB'; SET temp_directory = ''")

    db.run("OPTIMIZE t")

    assert len(group_rows(last_file())) <= 2
    assert delta.deltars_rows("t", sql="SELECT sum(id) FROM t") == [(7 * 3001,)]


def test_a_failed_splice_leaves_no_file(db):
    tables.create(db, "(id BIGINT)")
    db.run("INSERT INTO t FROM range(20000); INSERT INTO t FROM range(20000)")
    db.run("INSERT INTO t VALUES (1)")
    damaged = last_file()
    damaged.write_bytes(bytes(damaged.stat().st_size))
    before = delta.data_files("t")

    db.fails("OPTIMIZE t", damaged.name, "CORRUPT")

    assert delta.data_files("t") == before
