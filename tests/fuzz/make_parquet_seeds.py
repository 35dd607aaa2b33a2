"""Writes seeds/parquet: small files that between them use all that the reader knows.
Run it in tests/, as `python -m fuzz.make_parquet_seeds`."""

import datetime
import decimal
import struct
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

from harness import parquet_bytes as raw

FOLDER = Path(__file__).parent / "seeds/parquet"
ROWS = range(24)


def column(kind, make):
    return pa.array([None if row % 7 == 3 else make(row) for row in ROWS], kind)


def write(name, columns, **options):
    usual = {"compression": "none", "data_page_size": 1, "write_batch_size": 12}
    pq.write_table(pa.table(columns), FOLDER / name, store_schema=False, **usual | options)


def by_pyarrow():
    number = {"n": column(pa.int64(), lambda row: row**9)}
    small = {"i": column(pa.int16(), lambda row: -row)}
    real = {"f": column(pa.float32(), lambda row: row / 4)}
    text = {"s": column(pa.string(), lambda row: "né" * (row % 9))}
    money = {"d": column(pa.decimal128(20, 2), lambda row: decimal.Decimal(-row))}
    flag = {"b": column(pa.bool_(), lambda row: row % 3 == 0)}
    item = pa.struct({"a": pa.list_(pa.int32()), "m": pa.map_(pa.string(), pa.float64())})
    nested = {"l": column(pa.list_(item), lambda row: [{"a": [row], "m": {"k": 1}}] * (row % 3))}
    times = {unit: column(pa.timestamp(unit, "UTC"), int) for unit in ("ms", "ns")}
    day = {"day": column(pa.date32(), lambda row: datetime.date(1500 + 9 * row, 1, 1))}

    for codec in ("snappy", "gzip", "brotli", "zstd", "lz4"):
        write(codec, text, compression=codec)
    write("plain", number | text | flag, use_dictionary=False)
    write("second_version", text | flag | money, data_page_version="2.0", compression="snappy")
    write("dictionary_given_up", text | small, dictionary_pagesize_limit=8)
    write("checksums", number, write_page_checksum=True, row_group_size=16)
    write("indexed", real | text | money, write_page_index=True)
    write("nested", nested, write_statistics=False)
    write("nested_indexed", nested, write_page_index=True, data_page_version="2.0")
    write("times", times | day | {"u": column(pa.uint64(), int)})
    write("int96", times, use_deprecated_int96_timestamps=True)
    for encoding, columns in {
        "DELTA_BINARY_PACKED": number | small,
        "DELTA_LENGTH_BYTE_ARRAY": text,
        "DELTA_BYTE_ARRAY": text | money,
        "BYTE_STREAM_SPLIT": real | number | money,
    }.items():
        write(encoding.lower(), columns, use_dictionary=False, column_encoding=encoding)

    holder = pa.struct({"value": pa.binary(), "typed_value": pa.decimal128(5, 1)})
    fields = pa.struct({"a": holder, "l": pa.struct({"typed_value": pa.list_(holder)})})
    kind = pa.struct({"metadata": pa.binary(), "value": pa.binary(), "typed_value": fields})
    typed = {"a": {"typed_value": 1}, "l": {"typed_value": [{"value": b"\x03\x01\0\x02\x05x"}]}}
    rest = {"metadata": b"\x01\x01\x00\x04rest", "value": b"\x02\x01\x00\x00\x02\x0c\x07"}
    variants = pa.array([rest | {"typed_value": typed}, rest, None], kind)
    write("variant", {"v": variants}, write_statistics=False, use_dictionary=False)


def by_duckdb():
    for name, query in {
        "bloom": "SELECT range % 2 AS n, (range % 2)::DOUBLE AS f, 's' AS s FROM range(40)",
        "variant_marked": "SELECT {'a': range, 'b': ['x']}::VARIANT AS v FROM range(3)",
        "variant_lost_text": "SELECT [1::VARIANT, 2::VARIANT, [repeat('a', 64)]::VARIANT]::VARIANT",
    }.items():
        duckdb.sql(f"COPY ({query}) TO '{FOLDER / name}' (FORMAT parquet, CODEC uncompressed)")


def hadoop_lz4(body):
    block = pa.compress(body, "lz4_raw", asbytes=True)
    return struct.pack(">II", len(body), len(block)) + block


def by_hand():
    levels = [(0, 2), (1, 2), (0, 0), (0, 1), (0, 2)]
    items = raw.Leaf("array", raw.INT32, [1, 2, 3], raw.REPEATED, levels, page_levels=1)
    day = raw.Leaf("d", raw.INT32, [-200000, 5], converted=raw.DATE)
    spark = {5: [{1: "org.apache.spark.version", 2: "2.4.0"}], 6: "parquet-mr"}
    old_list = [items._replace(level_encoding=raw.BIT_PACKED)]
    money = raw.Leaf("m", raw.BYTE_ARRAY, [b"\xff", b"\1\2"], converted=raw.DECIMAL)
    for name, nodes in {
        "two_level_list": [raw.Group("l", old_list, raw.OPTIONAL, raw.LIST)],
        "old_calendar": [day, raw.Leaf("t", raw.INT96, [struct.pack("<qi", 5, 2000000)] * 2)],
        "hadoop_lz4": [day._replace(codec=raw.LZ4, compress=hadoop_lz4)],
        "byte_decimal": [money._replace(element={7: 1, 8: 9, 9: 4})],
    }.items():
        (FOLDER / name).write_bytes(raw.parquet_bytes(*nodes, footer=spark))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    by_pyarrow()
    by_duckdb()
    by_hand()
