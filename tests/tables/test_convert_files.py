"""CONVERT TO DELTA on files from many writers: their types, their values and true statistics."""

import datetime as dt
import json
import math
import operator
import shutil
import struct
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import SHARED, delta

T = "delta.`t`"
CONVERT = "CONVERT TO DELTA parquet.`t`"
SAMPLES = sorted(path.name for path in SHARED.glob("parquet-files/*.parquet"))
FAR_INT96 = "int96_from_spark.parquet"
COMPARISONS = {"=": operator.eq, "<=": operator.le, ">=": operator.ge}


def write(name, columns, **options):
    Path("t").mkdir(exist_ok=True)
    pq.write_table(pa.table(columns), Path("t", name), store_schema=False, **options)


def copy_sample(shared, name):
    Path("t").mkdir()
    return shutil.copy(shared / "parquet-files" / name, "t")


def comparable(value):
    """NaN equals itself, and pyarrow gives INT96 no zone."""
    match value:
        case float() if math.isnan(value):
            return "NaN"
        case dt.datetime():
            return value.replace(tzinfo=value.tzinfo or dt.UTC)
        case list():
            return [comparable(item) for item in value]
        case dict():
            return {key: comparable(item) for key, item in value.items()}
    return value


def check_filters(db, name, values):
    column = '"' + name.replace('"', '""') + '"'
    known = sorted(value for value in values if value is not None)
    count = f"(SELECT count(*) FROM {T} WHERE {column} %s)"
    tests, parameters, expected = ["IS NULL"], [], [len(values) - len(known)]
    for bound in known[:1] + known[len(known) // 2 :][:1] + known[-1:]:
        for sign, holds in COMPARISONS.items():
            tests.append(f"{sign} ?")
            parameters.append(bound)
            expected.append(sum(holds(value, bound) for value in known))
    [found] = db.rows("SELECT " + ", ".join(count % test for test in tests), parameters)
    assert list(found) == expected, name


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in SAMPLES if name != FAR_INT96])
def test_a_sample_gives_pyarrows_values_and_filters_lose_none(db, shared, name):
    path = copy_sample(shared, name)
    if name == "incorrect_map_schema.parquet":  # pyarrow refuses its optional keys
        expected = [{"my_map": {"parent": "another", "name": "report"}}]
    else:
        rows = pq.read_table(path, coerce_int96_timestamp_unit="us")
        expected = comparable(rows.to_pylist(maps_as_pydicts="strict"))

    db.run(CONVERT)

    assert comparable(db.dicts(f"FROM {T}")) == expected
    for column, kind in db.types(f"FROM {T}")[:13]:
        values = [row[column] for row in expected]
        if not kind.endswith("]") and not kind.startswith(("MAP", "STRUCT")):
            is_real = kind in ("FLOAT", "DOUBLE")
            if not (is_real and "NaN" in values):
                check_filters(db, column, values)


def test_int96_far_from_1970_has_sparks_values(db, shared):
    copy_sample(shared, FAR_INT96)
    db.run(CONVERT)
    micros = [1704141296123456, 1704070800000000, 253402225200000000, 1735599600000000]
    assert db.column(f"SELECT epoch_us(a) FROM {T}") == [*micros, None, 9089380393200000000]
    assert db.value(f"SELECT count(*) FROM {T} WHERE a > TIMESTAMPTZ '9000-01-01'") == 2


def test_types_that_delta_lacks_become_ones_that_hold_them(db):
    columns = {
        "u8": (pa.array([255], pa.uint8()), "short"),
        "u16": (pa.array([2**16 - 1], pa.uint16()), "integer"),
        "u32": (pa.array([2**32 - 1], pa.uint32()), "long"),
        "u64": (pa.array([2**64 - 1], pa.uint64()), "decimal(20,0)"),
        "doc": (pa.array(["{}"], pa.json_()), "string"),
        "fixed": (pa.array([b"abc"], pa.binary(3)), "binary"),
        "millis": (pa.array([1], pa.timestamp("ms", "UTC")), "timestamp"),
        "untyped": (pa.array([None]), "integer"),
    }
    write("a.parquet", {name: values for name, (values, _) in columns.items()})

    db.run(CONVERT)

    fields = json.loads(delta.actions("t", 0, "metaData")[0]["schemaString"])["fields"]
    assert [field["type"] for field in fields] == [kind for _, kind in columns.values()]
    assert db.rows(f"FROM {T}") == [tuple(values[0].as_py() for values, _ in columns.values())]
    assert db.value(f"SELECT count(*) FROM {T} WHERE u32 > 2147483648 AND u64 > 1e19") == 1


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"s": pa.array([{"t": dt.time(1)}])}, r'"s\.t".* TIME'),
        ({"d": pa.array([Decimal(1)], pa.decimal256(50, 2))}, r'"d".*decimal\(50,2\)'),
        ({"s": [{"a": 1, "A": 2}]}, '"a" and "A"'),
    ],
)
def test_what_no_delta_type_holds_is_refused_by_name(db, columns, cause):
    write("a.parquet", columns)
    db.fails(CONVERT, cause, "UNSUPPORTED")
    assert delta.versions("t") == []


def test_a_column_without_a_type_takes_that_of_another_file(db):
    write("a.parquet", {"c": [None]})
    write("b.parquet", {"c": ["text"]})
    db.run(CONVERT)
    assert db.column(f"FROM {T} ORDER BY c") == ["text", None]


def test_a_two_level_list_of_one_field_structs_keeps_its_structs(db):
    """Spark's legacy format names the repeated group "array", which makes that the element."""
    kind = pa.list_(pa.field("x", pa.int32(), nullable=False))
    write("a.parquet", {"c": pa.array([[1, 2]], kind)}, use_compliant_nested_type=False)
    content = Path("t/a.parquet").read_bytes()
    start = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    footer = content[start:-8].replace(b"\x04list", b"\x05array")
    Path("t/a.parquet").write_bytes(
        content[:start] + footer + struct.pack("<I", len(footer)) + b"PAR1"
    )

    db.run(CONVERT)

    assert db.value(f"SELECT typeof(c) FROM {T}") == "STRUCT(x INTEGER)[]"
    assert db.value(f"SELECT c FROM {T}") == [{"x": 1}, {"x": 2}]


def test_statistics_are_exact_whatever_the_collation(db):
    nested = [{"n": 5, "l": [1.0]}, None, {"n": None, "l": None}]
    write(
        "a.parquet", {"s": ["a", "B", None], "f": [2.5, -1.0, None], "r": nested}, row_group_size=1
    )
    write("b.parquet", {"f": [1.0, math.nan]})
    write("c.parquet", {"f": [1.0], "r": [{"n": 1, "l": [math.nan]}]})

    db.run(f"SET default_collation = 'nocase'; {CONVERT}")

    a, b, c = delta.actions("t", 0, "add")
    assert json.loads(a["stats"]) == {
        "numRecords": 3,
        "minValues": {"s": "B", "f": -1.0, "r": {"n": 5}},
        "maxValues": {"s": "a", "f": 2.5, "r": {"n": 5}},
        "nullCount": {"s": 1, "f": 1, "r": {"n": 2, "l": 2}},
    }
    assert json.loads(b["stats"]) == {
        "numRecords": 2,
        "minValues": {"f": 1.0},
        "maxValues": {},
        "nullCount": {"s": 2, "f": 0, "r": {"n": 2, "l": 2}},
    }
    assert [file.get("tags") for file in (a, b, c)] == [{"silt.noNaN": "true"}, None, None]
    assert db.value(f"SELECT count(*) FROM {T} WHERE f > 2") == 2
