"""The variants that silt writes follow the format, as a strict decoder of our own sees them."""

import json

import pyarrow.parquet as pq
import pytest

LOST = "é" * 32  # DuckDB's encoder takes 64 bytes for a short string
WIDE = {f"k{number * 37 % 300}": number for number in range(300)}
DOCUMENTS = [
    LOST,
    ["", LOST, "a" * 63, "b" * 65],
    {"z": [LOST, LOST, LOST, "c" * 54], "é": {"b": LOST, "B": None}, "a": True},
    WIDE | {"last": LOST},
]


def numbers(data, count, size):
    found = [int.from_bytes(data[i * size :][:size], "little") for i in range(count)]
    return found, data[count * size :]


def table(data, count_size, id_size, offset_size):
    [count], rest = numbers(data[1:], 1, count_size)
    ids, rest = numbers(rest, count, id_size)
    offsets, rest = numbers(rest, count + 1, offset_size)
    return ids, offsets, rest


def decode(keys, data):
    basic, header = data[0] & 3, data[0] >> 2
    if basic == 1:
        return data[1 : 1 + header].decode()
    if basic == 0 and header == 16:
        return data[5 : 5 + int.from_bytes(data[1:5], "little")].decode()
    if basic == 0:
        return int.from_bytes(data[1:9], "little") if header == 6 else [None, True, False][header]
    is_large, id_size = (header & 16, (header >> 2 & 3) + 1) if basic == 2 else (header & 4, 0)
    ids, offsets, rest = table(data, 4 if is_large else 1, id_size, (header & 3) + 1)
    items = [decode(keys, rest[offset : offsets[-1]]) for offset in offsets[:-1]]
    if basic == 3:
        return items
    names = [keys[number] for number in ids]
    assert names == sorted(names)
    return {name.decode(): item for name, item in zip(names, items, strict=True)}


def stored_documents(db):
    db.run("CREATE TABLE t (v VARIANT)")
    rows = ", ".join(f"('{json.dumps(document)}')" for document in DOCUMENTS)
    db.run(f"INSERT INTO t SELECT j::JSON::VARIANT FROM (VALUES {rows}) r(j)")
    [path] = db.warehouse.rglob("*.parquet")
    return path


def test_no_text_is_lost_and_fields_are_in_order(db):
    found = []
    for stored in pq.read_table(stored_documents(db))["v"].to_pylist():
        size = (stored["metadata"][0] >> 6) + 1
        _, offsets, text = table(stored["metadata"], size, 0, size)
        keys = [text[offsets[i] : offsets[i + 1]] for i in range(len(offsets) - 1)]
        found.append(decode(keys, stored["value"]))
    assert found == DOCUMENTS


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
def test_spark_finds_every_field(db, spark):
    source = spark.table(stored_documents(db).parent)
    assert spark.column(f"SELECT v FROM {source}") == DOCUMENTS
    fields = ", ".join(f"variant_get(v, '$.{key}', 'int')" for key in WIDE)
    assert spark.column(f"SELECT array({fields}) FROM {source}")[-1] == list(WIDE.values())
