"""Checkpoints as other writers lay them out, and what it takes to read one."""

import json
import random
from datetime import UTC, date, datetime
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.delta import actions, commit_path, write_commit
from harness.log_files import add, log_file, remove, remove_before, start_log

PAIRS = pa.map_(pa.string(), pa.string())
ADD = {
    "path": pa.string(),
    "partitionValues": PAIRS,
    "size": pa.int64(),
    "modificationTime": pa.int64(),
    "dataChange": pa.bool_(),
    "stats": pa.string(),
}
REMOVE = {"path": pa.string(), "deletionTimestamp": pa.int64(), "dataChange": pa.bool_()}
FILES = "SELECT parse_filename(data_file), stats FROM delta_list_files('t')"


def write_checkpoint(rows, *, add_fields=None, filler=None, **options):
    """Table t as nothing but a checkpoint, with its definition in the middle of `rows`."""
    start_log("t")
    head = actions("t", 0)
    metadata = head[1]["metaData"] | {"format": {"provider": "parquet"}}
    types = {
        "add": ADD | (add_fields or {}),
        "remove": REMOVE,
        "protocol": {"minReaderVersion": pa.int64(), "minWriterVersion": pa.int16()},
        "metaData": {
            "id": pa.string(),
            "format": pa.struct({"provider": pa.string()}),
            "schemaString": pa.string(),
            "partitionColumns": pa.list_(pa.string()),
            "configuration": PAIRS,
        },
    }
    middle = len(rows) // 2
    rows = [*rows[:middle], head[0], {"metaData": metadata}, *rows[middle:]]
    columns = {
        kind: pa.array([row.get(kind, filler) for row in rows], pa.struct(fields))
        for kind, fields in types.items()
    }
    pq.write_table(pa.table(columns), log_file("t", 1, "checkpoint.parquet"), **options)
    write_commit("t", 1, [{"commitInfo": {}}])
    remove_before("t", 1)


def numbered(count):
    return [add(f"f{n}", stats=f'{{"numRecords":{n}}}') for n in range(count)]


def listed(rows):
    return [(row["add"]["path"], row["add"].get("stats")) for row in rows if "add" in row]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"row_group_size": 1000, "compression": "zstd"},
        {"row_group_size": 1000, "write_statistics": False},
        {"data_page_size": 500, "data_page_version": "2.0", "write_page_index": True},
        {"filler": {}},
    ],
    ids=["one-group", "groups", "no-null-counts", "pages", "structs-of-nulls"],
)
def test_every_action_is_found_wherever_it_lies(db, options):
    rows = numbered(5000)
    rows[2047] = remove("gone", deletionTimestamp=2**50)
    rows[4100] = remove("also gone", deletionTimestamp=2**50)
    write_checkpoint(rows, **options)

    assert db.rows(FILES) == listed(rows)
    write_commit("t", 2, [{"commitInfo": {}}])
    db.run("CHECKPOINT delta.`t`")
    removes = pq.read_table(log_file("t", 2, "checkpoint.parquet"))["remove"].drop_null()
    assert [row["path"] for row in removes.to_pylist()] == ["gone", "also gone"]


@pytest.mark.slow
def test_large_row_groups_keep_their_order_in_and_out(db, connect):
    """The cores share a large group when reading, and write a group each."""
    rows = numbered(140_001)
    write_checkpoint(rows)
    write_commit("t", 2, [{"commitInfo": {}}])

    db.run("CHECKPOINT delta.`t`")

    remove_before("t", 2)
    assert connect().rows(FILES) == listed(rows)
    assert pq.read_metadata(log_file("t", 2, "checkpoint.parquet")).row_group(0).num_rows == 2
    assert len(deltalake.DeltaTable("t").file_uris()) == len(rows)


def test_statistics_come_from_the_struct_where_there_is_no_json(db):
    low = {
        "i": (pa.int8(), -3, -3),
        "d": (pa.decimal128(30, 2), Decimal("-1.50"), Decimal("-1.50")),
        "f": (pa.float32(), 0.1, Decimal("0.1")),
        "day": (pa.date32(), date(1, 2, 3), "0001-02-03"),
        "at": (
            pa.timestamp("us", "UTC"),
            datetime(1969, 1, 1, 0, 0, 0, 1, UTC),
            "1969-01-01T00:00:00.000001Z",
        ),
        "s": (pa.string(), 'a"\n', 'a"\n'),
        "nan": (pa.float64(), float("nan"), None),
        "nanos": (pa.timestamp("ns"), 1, None),
    }
    bounds = pa.struct({name: kind for name, (kind, _, _) in low.items()})
    parsed = {"numRecords": 7, "minValues": {name: value for name, (_, value, _) in low.items()}}
    write_checkpoint(
        [
            add("json", stats='{"numRecords":1}', stats_parsed=parsed),
            add("struct", stats_parsed=parsed),
        ],
        add_fields={"stats_parsed": pa.struct({"numRecords": pa.int64(), "minValues": bounds})},
    )

    found = {name: json.loads(text, parse_float=Decimal) for name, text in db.rows(FILES)}

    expected = {name: text for name, (_, _, text) in low.items() if text is not None}
    assert found == {"json": {"numRecords": 1}, "struct": {"numRecords": 7, "minValues": expected}}


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ({"path": None}, "add.path is missing"),
        ({"size": -1}, "negative size"),
        ({"deletionVector": {"storageType": "?"}}, "deletionVector.pathOrInlineDv is missing"),
    ],
)
def test_an_add_that_makes_no_sense_is_never_skipped(db, bad, cause):
    vector = pa.struct({"storageType": pa.string()})
    rows = [{"add": add("f")["add"] | bad}]
    write_checkpoint(rows, add_fields={"deletionVector": vector}, row_group_size=1)
    db.fails(FILES, f"checkpoint.parquet.* is damaged.*{cause}", "CORRUPT")


def test_an_append_does_not_touch_the_adds(db):
    rng = random.Random(1)
    write_checkpoint([add(rng.randbytes(100).hex()) for _ in range(3000)])
    path = log_file("t", 1, "checkpoint.parquet")
    paths = pq.read_metadata(path).row_group(0).column(0)
    with path.open("r+b") as file:
        file.seek(4)
        file.write(b"\xff" * paths.total_compressed_size)

    db.run("INSERT INTO delta.`t` VALUES (1)")

    assert commit_path("t", 2).exists()
    db.fails(FILES, "is damaged", "CORRUPT")


def test_statistics_come_back_byte_for_byte(db, connect):
    """The list of files keeps them packed, whether or not they are JSON."""
    rng = random.Random(2)
    parts = [
        "0",
        "12",
        "-3.5",
        "1e9",
        '"',
        "\\",
        ",",
        "}",
        "{",
        ":",
        '":',
        "T",
        "é",
        "9" * 70,
        "x" * 200,
    ]

    def value():
        text = "".join(rng.choices(parts, k=rng.randrange(4)))
        return rng.choice([text, json.dumps(text), str(rng.randrange(10 ** rng.randrange(1, 20)))])

    shapes = ['{"numRecords":%s,"minValues":{"a":%s}}', '{"a":%s,"":%s}', '{"a": %s, "b":%s']
    rows = [add(f"f{n}", stats=rng.choice(shapes) % (value(), value())) for n in range(3000)]
    start_log("t")
    write_commit("t", 1, rows)

    assert db.rows(FILES) == listed(rows)
    db.run("CHECKPOINT delta.`t`")
    remove_before("t", 1)
    assert connect().rows(FILES) == listed(rows)
