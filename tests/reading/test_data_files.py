"""Data files as other writers leave them read as the protocol says."""

import datetime
import decimal
import json
import math

import pyarrow as pa
import pytest

from harness.foreign import ForeignTable, array_of, bounds, field, kept, map_of, read, struct_of

UTC = datetime.UTC
ZONES = ["UTC", "Asia/Tokyo", "America/Lima"]
NO_KEYS = b"\x01\x00\x00"  # a variant's metadata


def mapped(path, mode, most, *fields, **options):
    properties = {"delta.columnMapping.mode": mode, "delta.columnMapping.maxColumnId": str(most)}
    return ForeignTable(path, *fields, features=["columnMapping"], properties=properties, **options)


def with_id(name, kind, number):
    return pa.field(name, kind, metadata={"PARQUET:field_id": str(number)})


@pytest.mark.parametrize("storage", ["i", "u", "p"])
def test_deletion_vectors_remove_their_rows(db, storage):
    t = ForeignTable("t", field("x", "long"), features=["deletionVectors"])
    deleted = {0, 1, 2047, 2048, 65536, 69999, *range(5000, 9000, 3)}
    t.add({"x": range(70000)}, vector=t.vector(deleted, storage), row_group_size=30000)
    t.add({"x": [-1]})
    live = [x for x in range(70000) if x not in deleted]
    assert db.column(f"FROM {t}") == [*live, -1]
    assert db.column(f"FROM {t} WHERE x % 2 = 0") == [x for x in live if x % 2 == 0]
    assert db.column(f"FROM {t} WHERE x >= 0 ORDER BY x LIMIT 2") == [2, 3]


def test_a_lone_large_file_is_read_in_order(db):
    inner = struct_of(field("a", "long"))
    t = ForeignTable(
        "t",
        field("x", "long"),
        field("s", inner),
        field("p", "string"),
        partitions=["p"],
        features=["deletionVectors"],
    )
    rows = {"x": range(250000), "s": [{"a": 1}] * 250000}
    t.add(
        rows,
        partition={"p": "n"},
        stats={"numRecords": 250000},
        vector=t.vector([7], "i"),
        row_group_size=30000,
    )
    assert db.column(f"SELECT x FROM {t} WHERE p = 'n'") == [x for x in range(250000) if x != 7]
    assert db.rows(f"SELECT sum(s.a), max(p) FROM {t}") == [(249999, "n")]
    assert read(db, f"SELECT sum(x) FROM {t}")[:2] == (1, 9)


def test_a_deleted_row_cannot_fail_a_query(db):
    t = ForeignTable("t", field("x", "string"), features=["deletionVectors"])
    t.add({"x": ["1", "not a number", "3"]}, vector=t.vector([1], "i"))
    assert db.column(f"SELECT x::INT FROM {t} WHERE x::INT > 1") == [3]
    assert db.column(f"SELECT n FROM {t} JOIN range(2) r(n) ON x::INT = n") == [1]


def test_a_deletion_vector_does_not_shrink_the_planners_estimate(db):
    t = ForeignTable("t", field("x", "long"), features=["deletionVectors"])
    t.add({"x": range(101)}, stats={"numRecords": 101}, vector=t.vector([1], "i"))
    plan = dict(db.rows(f"EXPLAIN (FORMAT json) SELECT x + 1 FROM {t}"))["physical_plan"]
    assert json.loads(plan)[0]["extra_info"]["Estimated Cardinality"] == "100"


def test_a_damaged_deletion_vector_is_refused(db):
    t = ForeignTable("t", field("x", "long"), features=["deletionVectors"])
    t.add({"x": [1, 2]}, vector=t.vector([1], "u"))
    [stored] = t.path.glob("*.bin")
    stored.write_bytes(stored.read_bytes()[:-6] + b"\0\0" + stored.read_bytes()[-4:])
    db.fails(f"FROM {t}", f"{stored.name}.*checksum", "CORRUPT")
    stored.unlink()
    db.fails(f"FROM {t}", stored.name, "NOT_FOUND")


def test_a_deletion_vector_must_fit_its_file(db):
    t = ForeignTable("t", field("x", "long"), features=["deletionVectors"])
    add = t.add({"x": [1, 2]}, stats={"numRecords": 2}, vector=t.vector([2]))
    db.fails(f"FROM {t}", f"{add['path']}.*deletes row 2, but the file has 2 rows", "CORRUPT")


@pytest.mark.parametrize("position", [0, 1, 2])
def test_a_missing_data_file_is_named(db, position):
    t = ForeignTable("t", field("x", "long"))
    name = [t.add({"x": [x]}) for x in range(3)][position]["path"]
    (t.path / name).unlink()
    assert "version 3" in str(db.fails(f"FROM {t}", name, "NOT_FOUND"))


def test_paths_are_decoded_once_and_are_not_patterns(db, tmp_path):
    t = ForeignTable("t[1]", field("x", "long"))
    names = ["a b", "5%", "%41", "A", "k=1+2/ñ", "a*", "a?", "[a]", "it's", "x=99/f"]
    for x, name in enumerate(names):
        t.add({"x": [x]}, name=f"{name}.parquet")
    t.file({"x": [-1]}, name="ab.parquet")
    t.file({"x": [-1]}, name="a.parquet")
    outside = t.file({"x": [len(names)]}, name="../else where.parquet")
    t.commit({"add": outside | {"path": (tmp_path / "else where.parquet").as_uri()}})
    assert db.column(f"FROM {t}") == list(range(len(names) + 1))


def test_columns_match_by_name(db):
    t = ForeignTable("t", field("a", "long"), field("B", "string"), field("new", "date"))
    t.add({"b": ["x"], "extra": [True], "A": [1]})
    t.add({"a": pa.array([2], pa.int8()), "B": pa.array(["é".encode()])})
    assert db.dicts(f"FROM {t}") == [
        {"a": 1, "B": "x", "new": None},
        {"a": 2, "B": "é", "new": None},
    ]


def test_columns_may_have_the_names_of_duckdbs_own(db):
    names = ["file_index", "file_row_number", "filename"]
    fields = [field(name, "long") for name in [*names, "p"]]
    t = ForeignTable("t", *fields, partitions=["p"], features=["deletionVectors"])
    t.add(dict.fromkeys(names, (7, 8)), partition={"p": "5"}, vector=t.vector([0]))
    assert db.rows(f"FROM {t}") == [(8, 8, 8, 5)]


def test_partition_values_stay_with_their_files_when_some_are_filtered(db):
    t = ForeignTable("t", field("x", "long"), field("p", "long"), partitions=["p"])
    for p in range(4):
        t.add({"x": [p], "p": [-1]}, name=f"p={9 - p}/data.parquet", partition={"p": str(p)})
    db.run("SET delta_skipping = false")
    assert db.rows(f"FROM {t} WHERE p >= 2") == [(2, 2), (3, 3)]
    assert db.rows(f"FROM {t} SEMI JOIN (SELECT 3 AS p) USING (p)") == [(3, 3)]


@pytest.mark.parametrize("zone", ZONES)
def test_partition_values_of_every_type(db, zone):
    instant = datetime.datetime(1969, 12, 31, 23, 59, 58, 250000)
    cases = [
        ("boolean", "true", True),
        ("byte", "-128", -128),
        ("short", "7", 7),
        ("integer", "2147483647", 2**31 - 1),
        ("long", "-9223372036854775808", -(2**63)),
        ("float", "1.5E10", 15000000512.0),
        ("double", "-Infinity", -math.inf),
        ("decimal(6,3)", "2.5", decimal.Decimal("2.500")),
        ("decimal(30,0)", "9" * 30, decimal.Decimal("9" * 30)),
        ("string", "x y/5%ñ and more than twelve bytes", "x y/5%ñ and more than twelve bytes"),
        ("binary", "\u0001\u0002", b"\1\2"),
        ("date", "0001-01-01", datetime.date(1, 1, 1)),
        ("timestamp", "1969-12-31 23:59:58.25", instant.replace(tzinfo=UTC)),
        ("timestamp", "1970-01-01T08:59:58.250000+09:00", instant.replace(tzinfo=UTC)),
        ("timestamp_ntz", "1969-12-31 23:59:58.250000", instant),
    ]
    names = [f"p{i}" for i in range(len(cases))]
    fields = [field(name, kind) for name, (kind, _, _) in zip(names, cases, strict=True)]
    t = ForeignTable("t", *fields, field("x", "long"), partitions=names, features=["timestampNtz"])
    for logged in ([text for _, text, _ in cases], [None] * len(cases), [""] * len(cases)):
        t.add({"x": [1]}, partition=dict(zip(names, logged, strict=True)), stats={"numRecords": 1})
    db.run(f"SET TimeZone = '{zone}'")
    expected = [tuple(value for _, _, value in cases), *[(None,) * len(cases)] * 2]
    assert db.rows(f"FROM {t}") == [(*row, 1) for row in expected]
    assert db.rows(f"SELECT * EXCLUDE (x) FROM {t} WHERE true") == expected  # from the log
    assert kept(db, f"FROM {t} WHERE p9 IS NULL") == 2


def test_a_partition_value_of_the_wrong_type_is_named(db):
    t = ForeignTable("t", field("x", "long"), field("p", "integer"), partitions=["p"])
    add = t.add({"x": [1]}, partition={"p": "seven"}, stats={"numRecords": 1})
    for sql in (f"FROM {t}", f"FROM {t} WHERE p = 1", f"SELECT count(p) FROM {t}"):
        db.fails(sql, f'"p".*{add["path"]}.*seven', "CORRUPT")


@pytest.mark.parametrize("zone", ZONES)
def test_timestamps_do_not_move_with_the_time_zone(db, zone):
    wall = datetime.datetime(1969, 3, 4, 1, 2, 3, 4000)
    instant = wall.replace(tzinfo=UTC)
    t = ForeignTable(
        "t",
        field("at_", "timestamp"),
        field("wall", "timestamp_ntz"),
        field("inner_", struct_of(field("all", array_of("timestamp")))),
        features=["timestampNtz"],
    )
    stored = [("us", None, True), ("us", "UTC", False), ("ms", None, False), ("ns", None, False)]
    for unit, flag, as_int96 in stored:
        kind = pa.timestamp(unit, flag)
        values = pa.array([wall, None], kind)
        inner = pa.array([{"all": [wall, None]}, None], pa.struct({"all": pa.list_(kind)}))
        t.add(
            {"at_": values, "wall": values, "inner_": inner},
            use_deprecated_int96_timestamps=as_int96,
        )
    db.run(f"SET TimeZone = '{zone}'")
    row = (instant, wall, {"all": [instant, None]})
    assert db.rows(f"FROM {t}") == [row, (None, None, None)] * 4
    assert db.rows(f"FROM {t} WHERE at_ = '{instant}' AND wall = '{wall}'") == [row] * 4
    assert [kind for _, kind in db.types(f"SELECT at_, wall FROM {t}")] == [
        "TIMESTAMP WITH TIME ZONE",
        "TIMESTAMP",
    ]


@pytest.mark.parametrize(
    ("was", "now", "old", "between"),
    [
        ("integer", "double", pa.array([1, 2], pa.int32()), "1.4"),
        ("float", "double", pa.array([1, 2], pa.float32()), "1.00000000001"),
        ("integer", "decimal(12,2)", pa.array([1, 2], pa.int32()), "1.25"),
        ("decimal(3,0)", "decimal(6,3)", pa.array([1, 2], pa.decimal128(3, 0)), "1.25"),
        ("date", "timestamp_ntz", pa.array([0, 1], pa.date32()), "'1970-01-01 06:00'"),
    ],
)
@pytest.mark.parametrize("zone", ZONES[:2])
def test_a_filter_on_a_widened_column_is_not_rounded(db, was, now, old, between, zone):
    t = ForeignTable(
        "t",
        field("x", now, was=was),
        field("s", struct_of(field("y", now, was=was))),
        features=["typeWidening", "timestampNtz"],
    )
    t.add({"x": old, "s": pa.StructArray.from_arrays([old], ["y"])})
    db.run(f"SET TimeZone = '{zone}'")
    for column in ("x", "s.y"):
        for operator, count in (("=", 0), ("<", 1), (">=", 1), ("<>", 2)):
            assert len(db.rows(f"FROM {t} WHERE {column} {operator} {between}")) == count
    assert db.rows(f"FROM {t} JOIN (SELECT x FROM {t} LIMIT 0) USING (x)") == []


def test_a_row_groups_bounds_do_not_hide_nan(db):
    t = ForeignTable("t", field("x", "double"))
    t.add({"x": [2.0, math.nan]})
    assert math.isnan(db.value(f"FROM {t} WHERE x > 5"))


def test_mapping_by_name_renames_at_every_depth(db):
    def point(first):
        return struct_of(field("b", "long", physical="a", number=first))

    t = mapped(
        "t",
        "name",
        8,
        field("s", point(2), number=1),
        field("l", array_of(point(4)), number=3),
        field("m", map_of("string", point(6)), number=5),
        field("area", "string", physical="region", number=7),
        field("a", "long", physical="b", number=8),
        partitions=["area"],
    )
    entries = pa.array(
        [[("k", {"a": 3})], None], pa.map_(pa.string(), pa.struct({"a": pa.int64()}))
    )
    rows = {"col-1": [{"a": 1}, None], "col-3": [[{"a": 2}, None], None], "col-5": entries}
    t.add(rows | {"b": [4, 4]}, partition={"region": "n"}, stats=bounds("b", 4, 4, rows=2))
    assert db.rows(f"FROM {t}") == [
        ({"b": 1}, [{"b": 2}, None], {"k": {"b": 3}}, "n", 4),
        (None, None, None, "n", 4),
    ]
    assert db.column(f"SELECT s.b FROM {t} WHERE s.b = 1 AND area = 'n' AND a = 4") == [1]
    assert kept(db, f"FROM {t} WHERE area = 's' OR a = 5") == 0


def test_mapping_by_id_ignores_the_names_in_files(db):
    inner = struct_of(field("a", "long", number=3), field("b", "long", number=4))
    t = mapped("t", "id", 4, field("x", "long", number=1), field("s", inner, number=2))
    for x, (first, second) in enumerate([("col-4", "col-3"), ("one", "two")]):
        nested = pa.struct([with_id(first, pa.int64(), 3), with_id(second, pa.int64(), 9)])
        schema = pa.schema(
            [("no id", pa.int64()), with_id("s!", nested, 2), with_id(first, pa.int64(), 1)]
        )
        t.add(pa.table([[0], [{first: 10, second: 20}], [x]], schema=schema))
    assert db.rows(f"FROM {t} ORDER BY x") == [(x, {"a": 10, "b": None}) for x in (0, 1)]
    add = t.add({"col-1": [5]})
    db.fails(f"FROM {t}", f"{add['path']}.*no field ids", "CORRUPT")


def test_a_struct_may_share_no_field_with_its_file(db):
    t = mapped("t", "name", 3, field("s", struct_of(field("new", "long", number=3)), number=1))
    t.add({"col-1": [{"col-2": "dropped"}, None]})
    t.add({"col-1": [{"col-3": 5}]})
    assert db.column(f"FROM {t}") == [{"new": None}, None, {"new": 5}]


def test_variants_read_the_same_however_they_are_stored(db):
    seven = {"value": b"\x0c\x07", "metadata": NO_KEYS}
    t = ForeignTable(
        "t", field("v", "variant"), field("l", array_of("variant")), features=["variantType"]
    )
    t.add({"v": [seven, None], "l": [[seven, None], None]})
    db.run(f"COPY (SELECT {{'a': 1}}::VARIANT AS v) TO '{t.path}/shredded.parquet'")
    t.commit({"add": t.file({"v": [seven]}) | {"path": "shredded.parquet"}})
    assert db.types(f"FROM {t}") == [("v", "VARIANT"), ("l", "VARIANT[]")]
    rows = db.rows(f"SELECT v::JSON, l[1]::INT FROM {t}")
    assert [(json.loads(v or "null"), item) for v, item in rows] == [
        (7, 7),
        (None, None),
        ({"a": 1}, None),
    ]


def shredded(kind):
    return pa.struct({"value": pa.binary(), "typed_value": kind})


def test_a_shredded_variant_needs_no_annotation(db):
    leaves = {
        "n": (pa.int64(), -5, -5),
        "s": (pa.string(), "é", "é"),
        "b": (pa.bool_(), True, True),
        "f": (pa.float64(), 0.5, 0.5),
        "small": (pa.decimal128(4, 2), decimal.Decimal("-1.25"), -1.25),
        "large": (pa.decimal128(30, 1), decimal.Decimal("2.5"), 2.5),
        "d": (pa.date32(), datetime.date(2031, 3, 4), "2031-03-04"),
        "l": (pa.list_(shredded(pa.int32())), [{"typed_value": 1}, {"value": b"\x04"}], [1, True]),
    }
    fields = pa.struct({name: shredded(kind) for name, (kind, _, _) in leaves.items()})
    kind = pa.struct([("metadata", pa.binary()), *shredded(fields)])
    typed = {name: {"typed_value": value} for name, (_, value, _) in leaves.items()}
    rest_is_seven = {"metadata": b"\x01\x01\x00\x04rest", "value": b"\x02\x01\x00\x00\x02\x0c\x07"}
    rows = [
        {"metadata": NO_KEYS, "typed_value": typed},
        rest_is_seven | {"typed_value": {"n": {"value": b"\x00"}, "s": {}}},
        {"metadata": NO_KEYS, "value": b"\x0c\x07"},
        None,
    ]
    t = ForeignTable("t", field("v", "variant"), features=["variantType", "variantShredding"])
    t.add({"v": pa.array(rows, kind)})
    assert [json.loads(v or "null") for v in db.column(f"SELECT v::JSON FROM {t}")] == [
        {name: read for name, (_, _, read) in leaves.items()},
        {"rest": 7, "n": None},
        7,
        None,
    ]
    t.add({"v": pa.array([{"metadata": NO_KEYS, "value": b"\x02\x09", "typed_value": {}}], kind)})
    db.fails(f"FROM {t}", "shredded variant is damaged", "CORRUPT")


def test_void_columns_are_null(db):
    inner = struct_of(field("a", "long"), field("nothing", "void"))
    t = ForeignTable("t", field("nothing", "void"), field("s", inner))
    t.add({"s": [{"a": 1}]})
    assert db.rows(f"FROM {t} WHERE nothing IS NULL") == [(None, {"a": 1, "nothing": None})]


def test_a_table_without_files_or_stored_columns(db):
    t = ForeignTable("t", field("p", "string"), partitions=["p"])
    assert db.rows(f"FROM {t}") == []
    assert db.types(f"FROM {t}") == [("p", "VARCHAR")]
    t.add({"other": [1, 2]}, partition={"p": "a"})
    assert db.column(f"FROM {t}") == ["a", "a"]


@pytest.mark.parametrize(
    "call",
    [
        "FROM silt_scan(7)",
        "FROM silt_scan(-1)",
        "FROM silt_scan(NULL)",
    ],
)
def test_the_scans_own_functions_refuse_other_callers(db, call):
    db.fails(call, "silt's own use")


def test_data_files_keep_to_the_allowed_directories(db):
    inside, outside = (ForeignTable(name, field("n", "long")) for name in ("inside", "outside"))
    for table in (inside, outside):
        table.add({"n": [1]})
    db.run("COPY (SELECT 1 AS n) TO 'plain' (FORMAT parquet, PER_THREAD_OUTPUT)")
    db.run(f"CREATE TABLE t (n INT); SET allowed_directories = ['{inside.path}']")
    db.run("SET enable_external_access = false")
    assert db.column(f"FROM {inside}") == [1]
    db.fails(f"FROM {outside}", "disabled by configuration")
    db.fails("INSERT INTO t VALUES (1)", "disabled by configuration")
    db.fails("CONVERT TO DELTA parquet.`plain`", "disabled by configuration")
