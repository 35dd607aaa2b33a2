"""What old and odd writers left, built byte by byte, reads as the format says."""

import datetime
import gzip
import math
import struct
from decimal import Decimal

import pyarrow as pa
import pytest

from harness import parquet_bytes as raw
from harness.foreign import ForeignTable, array_of, field, map_of, struct_of
from harness.parquet_bytes import INT32, LIST, OPTIONAL, REPEATED, Group, Leaf, Long, table_of

X = struct_of(field("x", "integer"))
TWO_LEVELS = [(0, 2), (1, 2), (0, 0), (0, 1)]  # [1, 2], NULL, []


def in_list(repeated):
    return Group("c", [repeated], OPTIONAL, LIST)


def wrapper(name):
    return in_list(Group(name, [Leaf("x", INT32, [1, 2], levels=TWO_LEVELS)], REPEATED))


NUMBERS, STRUCTS = [[1, 2], None, []], [[{"x": 1}, {"x": 2}], None, []]
LISTS = {
    "two levels": (in_list(Leaf("e", INT32, [1, 2], REPEATED, TWO_LEVELS)), "integer", NUMBERS),
    "Avro's structs": (wrapper("array"), X, STRUCTS),
    "Thrift's structs": (wrapper("c_tuple"), X, STRUCTS),
    "Hive's three levels": (wrapper("bag"), "integer", NUMBERS),
    "three levels named as two": (wrapper("array"), "integer", NUMBERS),
    "two levels named as three": (wrapper("items"), X, STRUCTS),
    "no wrapper": (
        Leaf("c", INT32, [1, 2], REPEATED, [(0, 1), (1, 1), (0, 0)]),
        "long",
        [[1, 2], []],
    ),
    "two levels twice": (
        in_list(
            Group(
                "array",
                [Leaf("array", INT32, [1, 2, 3], REPEATED, [(0, 3), (2, 3), (1, 2), (1, 3)])],
                REPEATED,
                LIST,
            )
        ),
        array_of("integer"),
        [[[1, 2], [], [3]]],
    ),
    "no field in common": (
        wrapper("array"),
        struct_of(field("y", "date")),
        [[{"y": None}] * 2, None, []],
    ),
}


@pytest.mark.parametrize("name", LISTS)
def test_every_layout_of_a_list(db, name):
    stored, element, values = LISTS[name]
    assert db.column(f"FROM {table_of(array_of(element), stored)}") == values


@pytest.mark.parametrize("mark", [raw.MAP, raw.MAP_KEY_VALUE])
def test_a_map_goes_by_position(db, mark):
    parts = [Leaf(name, INT32, [n, n + 1], levels=TWO_LEVELS) for name, n in (("k", 1), ("v", 7))]
    stored = Group("c", [Group("map", parts, REPEATED)], OPTIONAL, mark)
    t = table_of(map_of("integer", "long"), stored)
    assert db.column(f"FROM {t}") == [{1: 7, 2: 8}, None, {}]


@pytest.mark.parametrize("encoding", [raw.RLE, raw.BIT_PACKED])
def test_a_row_may_go_on_over_pages(db, encoding):
    lengths = [5000, 1, 2, 3, 40, 1]
    levels = [(int(i > 0), 2) for length in lengths for i in range(length)]
    items = Leaf("e", INT32, range(len(levels)), REPEATED, levels)
    items = items._replace(page_levels=13, level_encoding=encoding)
    t = table_of(array_of("integer"), in_list(items))
    numbers = iter(range(len(levels)))
    assert db.column(f"FROM {t}") == [[next(numbers) for _ in range(n)] for n in lengths]


def lz4(body):
    return pa.compress(body, "lz4_raw", asbytes=True)


def hadoop_frame(*parts):
    blocks = b"".join(struct.pack(">I", len(lz4(part))) + lz4(part) for part in parts)
    return struct.pack(">I", sum(map(len, parts))) + blocks


@pytest.mark.parametrize(
    ("codec", "compress"),
    [
        (raw.GZIP, lambda body: gzip.compress(body[:9]) + gzip.compress(body[9:])),
        (raw.LZ4, lz4),
        (raw.LZ4, lambda body: hadoop_frame(body[:9]) + hadoop_frame(body[9:50], body[50:])),
    ],
)
def test_codecs_in_each_of_their_framings(db, codec, compress):
    t = table_of("integer", Leaf("c", INT32, range(99), codec=codec, compress=compress))
    assert db.column(f"FROM {t}") == list(range(99))


def test_int96_wraps_as_in_spark(db):
    late = 9089380393200000000  # too many microseconds, once counted from the Julian epoch
    days, micros = divmod(2**64 - (late + 2440588 * 86400 * 10**6), 86400 * 10**6)
    stored = [struct.pack("<qi", -micros * 1000, -days), struct.pack("<qi", 1999, 2440587)]
    t = table_of("timestamp", Leaf("c", raw.INT96, stored))
    assert db.column(f"SELECT epoch_us(c) FROM {t}") == [late, 1 - 86400 * 10**6]


def single(number):
    return struct.pack("<f", number)


def word(number):
    return struct.pack("<I", number)


TYPE_ORDER = {7: [{1: {}}]}
OLD_SPARK = {5: [{1: "org.apache.spark.version", 2: "2.4.8"}]}
MONEY = Leaf("c", raw.FIXED, [b"\0\1", b"\0\x80"], converted=raw.DECIMAL, element={2: 2, 8: 4})
# The statistics are max and min, old (1, 2) or new (5, 6). Each file has one row that matches.
MISLEADING = {
    "text as signed bytes": (
        "string",
        Leaf("c", raw.BYTE_ARRAY, ["é".encode(), b"a", b"b"]),
        {1: b"b", 2: "é".encode()},
        {},
        "c = 'a'",
    ),
    "decimal as signed bytes": ("decimal(4,0)", MONEY, {1: b"\0\1", 2: b"\0\1"}, {}, "c = 128"),
    "decimal from an old Arrow": (
        "decimal(4,0)",
        MONEY,
        {5: b"\0\1", 6: b"\0\1"},
        TYPE_ORDER | {6: "parquet-cpp version 1.5.1-SNAPSHOT"},
        "c = 128",
    ),
    "unsigned as signed": (
        "long",
        Leaf("c", INT32, [-1, -9], converted=raw.UINT_32),
        {1: word(2**32 - 9), 2: word(2**32 - 9)},
        {},
        f"c = {2**32 - 1}",
    ),
    "an unknown order": (
        "integer",
        Leaf("c", INT32, [1, 9]),
        {5: word(1), 6: word(1)},
        {7: [{9: {}}]},
        "c = 9",
    ),
    "NaN as a bound": (
        "float",
        Leaf("c", raw.FLOAT, [1, math.nan, 5]),
        {5: single(math.nan), 6: single(5)},
        TYPE_ORDER,
        "c = 1",
    ),
    "the other zero": (
        "float",
        Leaf("c", raw.FLOAT, [-0.0]),
        {5: single(-0.0), 6: single(-0.0)},
        TYPE_ORDER,
        "c = 0",
    ),
    "the Julian calendar": (
        "date",
        Leaf("c", INT32, [-719164], converted=raw.DATE),
        dict.fromkeys([5, 6], struct.pack("<i", -719164)),
        TYPE_ORDER | OLD_SPARK,
        "c = DATE '0001-01-01'",
    ),
    "more NULLs than rows": ("integer", Leaf("c", INT32, [1], OPTIONAL), {3: Long(2)}, {}, "c = 1"),
}


@pytest.mark.parametrize("name", MISLEADING)
def test_bounds_in_doubt_lose_no_row(db, name):
    kind, leaf, statistics, footer, condition = MISLEADING[name]
    t = table_of(kind, leaf._replace(metadata={12: statistics}), footer=footer)
    assert len(db.rows(f"FROM {t} WHERE {condition}")) == 1


def test_sound_bounds_spare_reading_the_pages(db):
    bounds = {12: {5: word(9), 6: word(1)}}
    unreadable = Leaf("c", INT32, [1, 9], codec=raw.LZO, metadata=bounds)
    t = table_of("long", unreadable, footer=TYPE_ORDER)
    assert db.rows(f"FROM {t} WHERE c > 9") == []
    db.fails(f"FROM {t} WHERE c >= 9", "LZO", "UNSUPPORTED")


BEFORE_1970 = datetime.datetime(1969, 12, 31, 23, 59, 59, 999999)


@pytest.mark.parametrize(
    ("stored", "kind", "values"),
    [
        (pa.array([0, 255], pa.uint8()), "short", [0, 255]),
        (pa.array([2**32 - 1, 1], pa.uint32()), "long", [2**32 - 1, 1]),
        (pa.array([2**64 - 1, 1], pa.uint64()), "decimal(22,2)", [2**64 - 1, 1]),
        (pa.array([-128, 127], pa.int64()), "byte", [-128, 127]),
        (pa.array([-(2**53), 3], pa.int64()), "double", [-(2**53), 3]),
        (pa.array([0.5, -math.inf], pa.float64()), "float", [0.5, -math.inf]),
        (pa.array([2**-24, -1.5], pa.float16()), "float", [2**-24, -1.5]),
        (pa.array([-1, 99], pa.decimal128(30, 5)), "decimal(3,1)", [-1, 99]),
        (pa.array([-1, 99], pa.decimal256(60, 5)), "integer", [-1, 99]),
        (pa.array([Decimal("-1.5"), 2**150], pa.decimal256(60, 1)), "double", [-1.5, 2**150]),
        (pa.array([Decimal("-1.5")], pa.decimal128(2, 1)), "decimal(38,30)", [Decimal("-1.5")]),
        (pa.array([b"ab" * 9, None], pa.binary(18)), "string", ["ab" * 9, None]),
        (pa.array(["a\\x41"]), "binary", [b"a\\x41"]),
        (pa.array([-1], pa.timestamp("ns")), "timestamp_ntz", [BEFORE_1970]),
        (pa.nulls(2), array_of("date"), [None, None]),
    ],
)
@pytest.mark.parametrize("use_dictionary", [True, False])
def test_another_stored_type_reads_where_its_values_fit(db, stored, kind, values, use_dictionary):
    t = ForeignTable("t", field("c", kind), features=["timestampNtz"])
    t.add({"c": stored}, use_dictionary=use_dictionary)
    assert db.column(f"FROM {t}") == values
    if values[0] is not None:
        assert db.column(f"FROM {t} WHERE c = (SELECT first(c) FROM {t})") == values[:1]


@pytest.mark.parametrize(
    ("stored", "kind"),
    [
        (pa.array([128], pa.int32()), "byte"),
        (pa.array([2**63], pa.uint64()), "long"),
        (pa.array([2**53 + 1]), "double"),
        (pa.array([0.1]), "float"),
        (pa.array([Decimal("1.25")]), "decimal(9,1)"),
        (pa.array([100], pa.int32()), "decimal(4,2)"),
        (pa.array([2**62], pa.timestamp("ms")), "timestamp"),
        (pa.array(["1"]), "long"),
        (pa.array([1.0]), "long"),
        (pa.array([1]), "timestamp"),
        (pa.array([[1]]), "long"),
        (pa.array([[1]]), array_of(X)),
        (pa.array([1]), X),
    ],
)
def test_another_stored_type_is_refused_where_they_do_not(db, stored, kind):
    t = ForeignTable("t", field("c", kind))
    add = t.add({"c": stored})
    db.fails(f"FROM {t}", f'column "c" of file .*{add["path"]}.*stored as', "CORRUPT")


def test_a_name_in_the_right_case_comes_first(db):
    t = ForeignTable("t", field("Id", "long"))
    t.add({"ID": [1], "Id": [2], "id": [3]})
    assert db.column(f"FROM {t}") == [2]
    t.add({"ID": [1], "id": [3]})
    db.fails(f"FROM {t}", "several stored columns", "CORRUPT")
