"""Partition values come back as they went in, whatever they would mean in a path."""

from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from harness import delta, tables

AWKWARD = [
    *["x y", "5%", "u/v", "k=1+2", "%41", "ñ", "NULL", "a", "A", "9:30 am", "a~b", "#?&"],
    *["..", "../../up", "/root", "*", "[a]", "{i}", "{uuid}", "it's", '"', ";--", "a\nb", "\\"],
    *["__HIVE_DEFAULT_PARTITION__", "x" * 5000, "x" * 5000 + "y", "語" * 60, "nul\0"],
]


@pytest.mark.parametrize("rewrite", [False, True])
def test_text_stays_text(db, rewrite):
    tables.create(db, "(id INT, p STRING) PARTITIONED BY (p)")
    rows = list(enumerate([*AWKWARD, None]))
    insert = "INSERT INTO t VALUES " + ", ".join(["(?, ?)"] * len(rows))
    for _ in range(1 + rewrite):
        db.run(insert, [value for row in rows for value in row])
    if rewrite:
        db.run("OPTIMIZE t")

    expected = sorted(rows * (1 + rewrite))
    assert db.rows("FROM t ORDER BY id") == delta.deltars_rows("t") == expected
    assert len(tables.last("add")) == len(rows)
    assert {path.parent.parent for path in Path().rglob("*.parquet")} == {Path("t")}


@pytest.mark.parametrize("name", ["a/b", "..", "it's", "%2F", "語" * 60])
def test_a_columns_name_stays_text(db, name):
    tables.create(db, f'(id INT, "{name}" STRING) PARTITIONED BY ("{name}")')
    db.run("INSERT INTO t VALUES (1, 'x')")

    assert db.rows("FROM t") == [(1, "x")]
    assert tables.last("add")[0]["partitionValues"] == {name: "x"}
    assert delta.data_files("t")[0].parent.parent == Path("t")


def test_empty_text_is_null(db):
    tables.create(db, "(id INT, p STRING, q STRING NOT NULL) PARTITIONED BY (p, q)")
    db.run("INSERT INTO t VALUES (1, '', 'x'), (2, NULL, 'x')")
    db.fails("INSERT INTO t VALUES (3, 'x', '')", 'column "q"', "CONSTRAINT")

    [added] = tables.last("add")
    assert added["partitionValues"] == {"p": None, "q": "x"}
    assert db.value("SELECT count(*) FROM t WHERE p IS NULL") == 2


@pytest.mark.parametrize(
    ("sql_type", "literal", "logged", "value"),
    [
        ("DECIMAL(6, 3)", "2.5", "2.500", Decimal("2.5")),
        ("DECIMAL(3, 3)", "0.5", "0.500", Decimal("0.5")),
        ("DECIMAL(30, 0)", "9" * 30, "9" * 30, Decimal("9" * 30)),
        ("BOOLEAN", "true", "true", True),
        ("TINYINT", "-128", "-128", -128),
        ("DOUBLE", "0.1", "0.1", 0.1),
        ("DOUBLE", "'inf'", "Infinity", float("inf")),
        ("BINARY", "'abc'", "abc", b"abc"),
        ("DATE", "'0001-01-01'", "0001-01-01", date(1, 1, 1)),
        (
            "TIMESTAMPTZ",
            "'2031-03-04 01:00:00'",
            "2031-03-03T16:00:00.000000Z",
            datetime(2031, 3, 3, 16, tzinfo=UTC),
        ),
        (
            "TIMESTAMP",
            "'1969-12-31 23:59:58.25'",
            "1969-12-31 23:59:58.250000",
            datetime(1969, 12, 31, 23, 59, 58, 250000),
        ),
    ],
)
def test_typed_values_are_logged_as_the_protocol_spells_them(db, sql_type, literal, logged, value):
    tables.create(db, f"(id INT, p {sql_type}) PARTITIONED BY (p)")
    db.run("SET TimeZone = 'Asia/Tokyo'")
    db.run(f"INSERT INTO t VALUES (1, {literal})")
    db.run("SET TimeZone = 'America/Lima'")

    assert tables.last("add")[0]["partitionValues"] == {"p": logged}
    assert db.rows("FROM t") == delta.deltars_rows("t") == [(1, value)]


@pytest.mark.parametrize(
    ("sql_type", "literal"), [("BINARY", r"'\xC3\x28'"), ("DATE", "'infinity'")]
)
def test_a_value_that_the_log_cannot_hold_is_refused(db, sql_type, literal):
    tables.create(db, f"(id INT, p {sql_type}) PARTITIONED BY (p)")

    db.fails(f"INSERT INTO t VALUES (1, NULL), (2, {literal})", 'column "p"', "CONSTRAINT")

    assert delta.data_files("t") == []


def test_rows_in_no_order_give_about_a_file_for_each_partition(db):
    db.run("SET threads = 2; SET partitioned_write_flush_threshold = 10000")
    tables.create(
        db, "PARTITIONED BY (p) AS SELECT range AS id, range % 150 AS p FROM range(100000)"
    )

    assert 150 <= len(tables.last("add")) < 160
    assert db.value("SELECT count(*) FROM t WHERE id % 150 = p") == 100000


def test_files_hold_the_partition_columns_where_the_table_asks(db):
    tables.create(
        db,
        "(id INT, p DATE) PARTITIONED BY (p) "
        "TBLPROPERTIES ('delta.feature.materializePartitionColumns' = 'supported')",
    )
    db.run("INSERT INTO t VALUES (1, '2031-03-04')")

    stored = pq.ParquetFile(delta.data_files("t")[0]).read()
    assert stored.to_pylist() == db.dicts("FROM t") == [{"id": 1, "p": date(2031, 3, 4)}]
