"""Every type is written so that delta-rs reads the same values, or is refused by name."""

from datetime import UTC, date, datetime
from decimal import Decimal

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import delta, tables

VALUES = [
    ("BOOLEAN", "true", True),
    ("TINYINT", "-128", -128),
    ("SMALLINT", "32767", 32767),
    ("INT", "-2147483648", -(2**31)),
    ("BIGINT", "9223372036854775807", 2**63 - 1),
    ("FLOAT", "1.5", 1.5),
    ("DOUBLE", "1e300", 1e300),
    ("DECIMAL(4, 4)", "-0.5", Decimal("-0.5")),
    ("DECIMAL(38, 4)", "12345678901234567890.0001", Decimal("12345678901234567890.0001")),
    ("STRING", "'it''s ñ' || chr(0)", "it's ñ\0"),
    ("BINARY", r"'\xC3\x28'::BLOB", b"\xc3\x28"),
    ("DATE", "'0001-01-01'", date(1, 1, 1)),
    ("TIMESTAMP", "'1969-12-31 23:59:58.25'", datetime(1969, 12, 31, 23, 59, 58, 250000)),
    ("TIMESTAMPTZ", "'2031-03-04 01:00:00+09'", datetime(2031, 3, 3, 16, tzinfo=UTC)),
    ("ARRAY<ARRAY<INT>>", "[[1, NULL], [], NULL]", [[1, None], [], None]),
    ("MAP<STRING, STRUCT<x: INT>>", "MAP {'a': {x: 1}, 'b': NULL}", {"a": {"x": 1}, "b": None}),
    ("STRUCT<a: ARRAY<STRUCT<b: STRING>>>", "{a: [{b: 'x'}, NULL]}", {"a": [{"b": "x"}, None]}),
]


@pytest.mark.parametrize("mapping", ["none", "name", "id"])
def test_every_type_reads_back_here_and_in_deltars(db, mapping):
    columns = ", ".join(f"c{i} {sql_type}" for i, (sql_type, _, _) in enumerate(VALUES))
    tables.create(db, f"({columns}) TBLPROPERTIES ('delta.columnMapping.mode' = '{mapping}')")
    db.run(f"INSERT INTO t VALUES ({', '.join(literal for _, literal, _ in VALUES)})")
    db.run("INSERT INTO t DEFAULT VALUES")

    expected = [tuple(value for _, _, value in VALUES), (None,) * len(VALUES)]
    assert db.rows("FROM t ORDER BY 1") == expected
    assert delta.deltars_rows("t") == expected


def test_mapped_files_carry_physical_names_and_field_ids(db):
    tables.create(
        db,
        "(s ARRAY<STRUCT<a: INT>>, p INT) PARTITIONED BY (p) "
        "TBLPROPERTIES ('delta.columnMapping.mode' = 'id')",
    )
    db.run("INSERT INTO t VALUES ([{a: 1}], 2)")

    column, partition = deltalake.DeltaTable("t").schema().fields
    [inner] = column.type.element_type.fields
    [stored] = pq.read_schema(delta.data_files("t")[0])
    for field, defined in [(stored, column), (stored.type.value_type[0], inner)]:
        assert field.name == defined.metadata["delta.columnMapping.physicalName"]
        assert (
            int(field.metadata[b"PARQUET:field_id"]) == defined.metadata["delta.columnMapping.id"]
        )
    [added] = tables.last("add")
    assert added["partitionValues"] == {partition.metadata["delta.columnMapping.physicalName"]: "2"}


def test_only_instants_are_adjusted_to_utc(db):
    tables.create(db, "AS SELECT now() AS instant, TIMESTAMP '2031-03-04' AS wall")

    stored = pq.read_schema(delta.data_files("t")[0])
    assert stored.types == [pa.timestamp("us", "UTC"), pa.timestamp("us")]


def test_duckdbs_extra_types_keep_their_values(db):
    uuid = "123e4567-e89b-12d3-a456-426614174000"
    tables.create(
        db,
        f"AS SELECT '{uuid}'::UUID AS u, 'b'::ENUM('a', 'b') AS e, 255::UTINYINT AS ut, "
        f"{2**32 - 1}::UINTEGER AS ui, {2**64 - 1}::UBIGINT AS ub, sum({10**37}) AS h, "
        "[1, 2]::INT[2] AS a, '[1]'::JSON AS j",
    )

    assert delta.deltars_rows("t") == [
        (uuid, "b", 255, 2**32 - 1, 2**64 - 1, 10**37, [1, 2], "[1]")
    ]


@pytest.mark.parametrize(
    ("value", "status"),
    [
        ("INTERVAL 1 DAY", "UNSUPPORTED"),
        ("[TIME '01:02:03']", "UNSUPPORTED"),
        (f"{2**127 - 1}::HUGEINT", "CONSTRAINT"),
    ],
)
def test_what_delta_cannot_hold_is_refused_by_name(db, value, status):
    db.fails(f"CREATE TABLE delta.`t` AS SELECT {value} AS odd", '"odd"', status)

    assert delta.versions("t") == delta.data_files("t") == []


@pytest.mark.parametrize(
    ("sql_type", "value"),
    [
        ("TINYINT", "200::UTINYINT"),
        ("INT", "'abc'"),
        ("INT", "'nan'::DOUBLE"),
        ("INT", "DATE '2031-03-04'"),
        ("FLOAT", "1e300"),
        ("DECIMAL(4, 2)", "100"),
        ("DATE", "'2031-02-30'"),
        ("INT[]", "['1', 'x']"),
        ("MAP<STRING, TINYINT>", "MAP {'a': 1000}"),
        ("STRUCT<a: TINYINT>", "{a: 1000}"),
        ("INT NOT NULL", "NULL"),
    ],
)
def test_a_value_that_does_not_fit_names_its_column(db, sql_type, value):
    tables.create(db, f"(id INT, narrow {sql_type})")

    for rows in (f"VALUES (1, {value})", f"SELECT range, {value} FROM range(3)"):
        db.fails(f"INSERT INTO t {rows}", 'column "narrow"', "CONSTRAINT")

    assert delta.versions("t") == [0]
    assert delta.data_files("t") == []


def test_variants_are_written_unshredded_at_any_depth(db):
    tables.create(db, "(id INT, v VARIANT, s STRUCT<v: VARIANT>)")
    db.run("INSERT INTO t VALUES (1, {a: [1, 2]}, {v: 'x'::VARIANT})")
    db.run("INSERT INTO t VALUES (2, 5, NULL), (3, 'five', NULL), (4, NULL, NULL)")

    assert db.rows("SELECT v::VARCHAR, s.v::VARCHAR FROM t ORDER BY id") == [
        ("{'a': [1, 2]}", "x"),
        ("5", None),
        ("five", None),
        (None, None),
    ]
    for path in delta.data_files("t"):
        leaves = {column.path for column in pq.ParquetFile(path).schema}
        assert leaves == {"id", "v.metadata", "v.value", "s.v.metadata", "s.v.value"}


def test_appends_to_a_table_of_deltars_obey_its_rules(db):
    schema = pa.schema(
        [
            pa.field("id", pa.int64(), nullable=False),
            pa.field("tags", pa.list_(pa.field("element", pa.string(), nullable=False))),
            pa.field("day", pa.date32()),
        ]
    )
    first = {"id": 1, "tags": ["a"], "day": date(2031, 3, 4)}
    deltalake.write_deltalake("t", pa.Table.from_pylist([first], schema), partition_by=["day"])
    deltalake.DeltaTable("t").alter.add_constraint({"positive": "id > 0"})
    db.run("ATTACH 't' AS t (TYPE delta)")

    db.run("INSERT INTO t VALUES (2, ['b'], '2031-03-04')")
    db.fails("INSERT INTO t VALUES (0, [], NULL)", "positive", "CONSTRAINT")
    db.fails("INSERT INTO t VALUES (3, [NULL], NULL)", '"tags.element"', "CONSTRAINT")
    deltalake.write_deltalake("t", pa.Table.from_pylist([first | {"id": 4}], schema), mode="append")

    expected = [(n, [tag], first["day"]) for n, tag in [(1, "a"), (2, "b"), (4, "a")]]
    assert delta.deltars_rows("t") == db.rows("FROM t ORDER BY id") == expected


def test_an_old_style_invariant_is_enforced(db):
    invariant = {"delta.invariants": '{"expression": {"expression": "x > 3"}}'}
    deltalake.DeltaTable.create(
        "t", deltalake.Schema([deltalake.Field("x", "integer", metadata=invariant)])
    )

    db.run("INSERT INTO delta.`t` VALUES (4)")
    db.fails("INSERT INTO delta.`t` VALUES (3)", "invariant.*x > 3", "CONSTRAINT")
    db.fails("INSERT INTO delta.`t` VALUES (NULL)", "invariant", "CONSTRAINT")
