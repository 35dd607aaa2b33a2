"""Random nested tables that pyarrow, DuckDB, Polars and Spark wrote, with each of their options,
give every value back, and no filter on them loses a row."""

import json
import operator
import random

import duckdb
import polars
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.foreign import ForeignTable, field
from harness.random_values import delta_type, random_table, sql_order

ROWS = 2500  # more than one vector
COMPARISONS = {"=": operator.eq, "<": operator.lt, ">=": operator.ge, ">": operator.gt}


def exact(value, zeros_are_signed):
    """Equal only where the values are the same, NaN included."""
    if isinstance(value, float):
        return (value if zeros_are_signed else value + 0.0).hex()
    if isinstance(value, dict):
        return [(key, exact(item, zeros_are_signed)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return [exact(item, zeros_are_signed) for item in value]
    return value


def literal(value, sql_type):
    if isinstance(value, bytes):
        return f"unhex('{value.hex()}')"
    return "'{}'::{}".format(str(value).replace("'", "''"), sql_type)


def leaves(name, kind, values):
    """Each column or struct field that a filter can name, with its values."""
    if pa.types.is_struct(kind):
        for part in kind:
            inner = [value and value[part.name] for value in values]
            yield from leaves(f"{name}.{part.name}", part.type, inner)
    elif not pa.types.is_nested(kind):
        yield name, values


class Sample:
    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.schema, self.columns = random_table(self.rng, ROWS)
        self.arrow = pa.table(self.columns, self.schema)
        fields = [field(part.name, delta_type(part.type)) for part in self.schema]
        self.table = ForeignTable(
            f"t{self.rng.getrandbits(32)}", *fields, features=["timestampNtz"]
        )
        self.path = self.table.path / "data.parquet"

    def check(self, db, zeros_are_signed=True):
        self.table.adopt(self.path)
        start = self.rng.randrange(ROWS)
        scattered = sorted(self.rng.sample(range(ROWS), 6))
        for condition, rows in {
            "true": range(ROWS),
            f"id BETWEEN {start} AND {start + 150}": range(start, min(start + 151, ROWS)),
            f"id IN {tuple(scattered)}": scattered,
        }.items():
            read = zip(*db.rows(f"FROM {self.table} WHERE {condition} ORDER BY id"), strict=True)
            for (name, written), got in zip(self.columns.items(), read, strict=True):
                for row, value in zip(rows, got, strict=True):
                    if value != written[row] or value == 0:
                        pair = [exact(side, zeros_are_signed) for side in (value, written[row])]
                        assert pair[0] == pair[1], f"{name} of row {row}, where {condition}"
        for part in self.schema:
            for name, values in leaves(part.name, part.type, self.columns[part.name]):
                self.check_filters(db, name, values)

    def check_filters(self, db, name, values):
        present = {row: sql_order(value) for row, value in enumerate(values) if value is not None}
        cases = {"IS NULL": [row for row in range(ROWS) if row not in present]}
        cases["IS NOT NULL"] = list(present)
        [(_, sql_type)] = db.types(f"SELECT {name} FROM {self.table} LIMIT 0")
        for sign, compare in COMPARISONS.items() if present else ():
            edges = [min(present, key=present.get), max(present, key=present.get)]
            value = values[self.rng.choice([*edges, *self.rng.choices(list(present), k=3)])]
            key = sql_order(value)
            kept = [row for row, own in present.items() if compare(own, key)]
            cases[f"{sign} {literal(value, sql_type)}"] = kept
        for test, rows in cases.items():
            found = db.rows(f"SELECT count(*), sum(id) FROM {self.table} WHERE {name} {test}")
            assert found == [(len(rows), sum(rows) if rows else None)], f"{name} {test}"


def cases(options, quick):
    return [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in options]


SMALL_PAGES = {"data_page_size": 300, "write_batch_size": 97, "row_group_size": 2200}
BY_TYPE = {
    "delta": {
        "INT32": "DELTA_BINARY_PACKED",
        "INT64": "DELTA_BINARY_PACKED",
        "BYTE_ARRAY": "DELTA_BYTE_ARRAY",
        "FIXED_LEN_BYTE_ARRAY": "DELTA_BYTE_ARRAY",
        "BOOLEAN": "RLE",
    },
    "split": {"BYTE_ARRAY": "DELTA_LENGTH_BYTE_ARRAY"}
    | dict.fromkeys(
        ["INT32", "INT64", "FLOAT", "DOUBLE", "FIXED_LEN_BYTE_ARRAY"], "BYTE_STREAM_SPLIT"
    ),
}
PYARROW = {
    "defaults": {},
    "indexed": SMALL_PAGES | {"write_page_index": True, "dictionary_pagesize_limit": 900},
    "plain": SMALL_PAGES | {"use_dictionary": False, "compression": "none"},
    "delta": SMALL_PAGES | {"data_page_version": "2.0", "compression": "zstd"},
    "split": SMALL_PAGES | {"write_page_index": True, "compression": "lz4"},
    "second version": SMALL_PAGES
    | {"data_page_version": "2.0", "write_page_index": True, "compression": "gzip"},
    "old": {
        "version": "1.0",
        "use_deprecated_int96_timestamps": True,
        "use_compliant_nested_type": False,
        "write_statistics": False,
    },
    "checksums": {
        "write_page_checksum": True,
        "store_decimal_as_integer": True,
        "compression": "brotli",
        "compression_level": 1,
    },
    "bloom": {"row_group_size": 400},
}


@pytest.mark.parametrize("name", cases(PYARROW, quick=["indexed", "delta", "split"]))
def test_files_from_pyarrow(db, name):
    sample, options = Sample(name), PYARROW[name]
    pq.write_table(sample.arrow, sample.path)
    stored = list(pq.ParquetFile(sample.path).schema)
    if name in BY_TYPE:
        encodings = {leaf.path: BY_TYPE[name].get(leaf.physical_type, "PLAIN") for leaf in stored}
        options = options | {"use_dictionary": False, "column_encoding": encodings}
    if name == "bloom":
        paths = [leaf.path for leaf in stored if leaf.physical_type != "BOOLEAN"]
        options = options | {"bloom_filter_options": {path: {"ndv": 400} for path in paths}}
    pq.write_table(sample.arrow, sample.path, **options)
    sample.check(db)


DUCKDB = {
    "defaults": "",
    "second version": ", PARQUET_VERSION V2, CODEC zstd, DICTIONARY_SIZE_LIMIT 10",
    "bloom": ", ROW_GROUP_SIZE 2048, DICTIONARY_SIZE_LIMIT 3000, CODEC lz4_raw",
    "plain": ", DICTIONARY_SIZE_LIMIT 0, CODEC gzip, FIELD_IDS auto",
}


@pytest.mark.parametrize("name", cases(DUCKDB, quick=["second version"]))
def test_files_from_duckdb(db, name):
    sample = Sample(f"DuckDB {name}")
    with duckdb.connect() as writer:
        writer.register("sample", sample.arrow)
        writer.execute(f"COPY sample TO '{sample.path}' (FORMAT parquet{DUCKDB[name]})")
    sample.check(db, zeros_are_signed=False)  # its dictionaries merge them


@pytest.mark.slow
def test_files_from_polars(db):
    sample = Sample("Polars")
    frame = polars.from_arrow(sample.arrow)
    frame.write_parquet(sample.path, row_group_size=1300, data_page_size=400)
    sample.check(db, zeros_are_signed=False)


SPARK_PAGES = {"parquet.page.row.count.limit": 130, "parquet.page.size.row.check.min": 10}
SPARK = {
    "defaults": ({}, {}),
    "legacy layout": ({"writeLegacyFormat": "true"}, SPARK_PAGES | {"compression": "lz4"}),
    "legacy calendar": (
        {"datetimeRebaseModeInWrite": "LEGACY", "outputTimestampType": "TIMESTAMP_MICROS"},
        SPARK_PAGES | {"compression": "gzip", "parquet.dictionary.page.size": 900},
    ),
    "legacy INT96": ({"int96RebaseModeInWrite": "LEGACY"}, {"compression": "lz4_raw"}),
    "second version": (
        {"outputTimestampType": "TIMESTAMP_MICROS"},
        SPARK_PAGES | {"parquet.writer.version": "v2", "parquet.enable.dictionary": "false"},
    ),
    "bloom": (
        {"outputTimestampType": "TIMESTAMP_MICROS"},
        {
            "parquet.bloom.filter.enabled": "true",
            "parquet.bloom.filter.max.bytes": 4096,
            "parquet.enable.dictionary": "false",
            "parquet.block.size": 150000,
            "compression": "zstd",
        },
    ),
}


def write_with_spark(spark, query, path, settings, options):
    listed = ", ".join(f"'{key}' '{value}'" for key, value in options.items())
    folder = path.with_suffix("")
    spark.run(*(f"SET spark.sql.{key} = {value}" for key, value in settings.items()))
    try:
        using = f"USING parquet OPTIONS ({listed})" if listed else "USING parquet"
        spark.run(f"INSERT OVERWRITE DIRECTORY '{folder}' {using} {query}")
    finally:
        spark.run(*(f"RESET spark.sql.{key}" for key in settings))
    [written] = folder.glob("*.parquet")
    written.replace(path)


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
@pytest.mark.parametrize("name", SPARK)
def test_files_from_spark(db, spark, name):
    sample, (settings, options) = Sample(f"Spark {name}"), SPARK[name]
    pq.write_table(sample.arrow, sample.path)
    settings = {f"parquet.{key}": value for key, value in settings.items()}
    write_with_spark(
        spark, f"SELECT * FROM parquet.`{sample.path}`", sample.path, settings, options
    )
    sample.check(db)


def random_json(rng, depth=3):
    """Mostly of one shape, so that a writer shreds it, and now and then of another."""
    odd = [None, True, -7, 2**40, "é" * rng.randrange(50), [], {}, {"other": [1, "a"]}]
    if not depth or rng.random() < 0.2:
        return rng.choice(odd)
    if depth == 2:
        return [random_json(rng, 1) for _ in range(rng.randrange(4))]
    usual = {"n": rng.randrange(1000), "s": str(rng.random()), "in": random_json(rng, depth - 1)}
    extra = {f"rare{rng.randrange(20)}": rng.choice(odd)}
    return {key: value for key, value in (usual | extra).items() if rng.random() < 0.8}


def check_variants(db, write):
    rng = random.Random(1)
    documents = [random_json(rng) for _ in range(ROWS)]
    t = ForeignTable("t", field("v", "variant"), features=["variantType", "variantShredding"])
    source, path = t.path / "source.parquet", t.path / "data.parquet"
    pq.write_table(pa.table({"j": [json.dumps(document) for document in documents]}), source)
    write(source, path)
    t.adopt(path)
    assert [json.loads(v or "null") for v in db.column(f"SELECT v::JSON FROM {t}")] == documents
    return [leaf.path for leaf in pq.ParquetFile(path).schema]


def test_variants_that_duckdb_shredded(db):
    def write(source, path):
        duckdb.execute(f"COPY (SELECT j::JSON::VARIANT AS v FROM '{source}') TO '{path}'")

    assert "v.typed_value.n.typed_value" in check_variants(db, write)


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
@pytest.mark.parametrize("shreds", [False, True])
def test_variants_from_spark(db, spark, shreds):
    def write(source, path):
        settings = {
            "variant.writeShredding.enabled": shreds,
            "variant.inferShreddingSchema": False,
            "variant.forceShreddingSchemaForTest": "n BIGINT, s STRING, in ARRAY<STRUCT<n: INT>>",
        }
        query = f"SELECT parse_json(j) AS v FROM parquet.`{source}`"
        write_with_spark(spark, query, path, settings, {})

    assert ("v.typed_value.n.typed_value" in check_variants(db, write)) == shreds
