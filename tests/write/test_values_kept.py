"""A value is stored as it was given, or refused by name."""

import json
from datetime import date, datetime, timezone
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import silt
from harness import delta, tables

# The column's type, the value in JSON, and what is stored.
KEPT = [
    ("STRING", '"10-11-12"', "10-11-12"),
    ("STRING", '"2031-03-04T10:00:00+02:00"', "2031-03-04T10:00:00+02:00"),
    ("STRING", '"007"', "007"),
    ("STRING", "1.10", "1.10"),
    ("STRING", "123456789012345678901234567890", "123456789012345678901234567890"),
    ("BIGINT", "9007199254740993", 2**53 + 1),
    ("DECIMAL(38, 2)", "12345678901234567.89", Decimal("12345678901234567.89")),
    ("DECIMAL(38, 30)", "0.1", Decimal("0.1")),
    ("DECIMAL(38, 0)", "9" * 38, Decimal("9" * 38)),
    ("DOUBLE", "123456789012345680000", 1.2345678901234568e20),
    ("TIMESTAMPTZ", '"2031-03-04T10:00:00+02:00"', datetime(2031, 3, 4, 8, tzinfo=timezone.utc)),
    ("TIMESTAMP", '"2031-03-04T10:00:00.123456000Z"', datetime(2031, 3, 4, 10, 0, 0, 123456)),
]
REFUSED = [
    ("INT", "1.5", "whole number"),
    ("BIGINT", "9223372036854775808", "does not fit"),
    ("DOUBLE", "9007199254740993", "more digits"),
    ("DOUBLE", "12345678901234567.89", "more digits"),
    ("FLOAT", "16777217", "more digits"),
    ("BOOLEAN", "2", "does not fit"),
    ("DATE", '"2031-03-04 10:00:00"', "time of day"),
    ("TIMESTAMP", '"2031-03-04T10:00:00+02:00"', "time zone"),
    ("TIMESTAMPTZ", '"2031-03-04T10:00:00.123456789Z"', "microseconds"),
]


def save_everywhere(cases):
    """Gives the table's columns, and writes one row of CSV, of JSON, and of nested JSON."""
    names = [f"c{n}" for n in range(len(cases))]
    members = [f'"{name}": {case[1]}' for name, case in zip(names, cases, strict=True)]
    Path("CSV").write_text(",".join(names) + "\n" + ",".join(case[1] for case in cases))
    Path("JSON").write_text("{" + ", ".join(members) + "}")
    Path("nested").write_text('{"s": [{' + ", ".join(members) + "}]}")
    return ", ".join(f"{name} {case[0]}" for name, case in zip(names, cases, strict=True))


@pytest.mark.parametrize("select", ["", "*", "names"])
def test_text_is_stored_as_it_was_written(db, select):
    columns = save_everywhere(KEPT)
    names = [f"c{n}" for n in range(len(KEPT))]
    tables.create(db, f"({columns})")
    tables.create(db, f"(s STRUCT({columns})[])", "u")

    for table, file, listed in [("t", "CSV", names), ("t", "JSON", names), ("u", "nested", ["s"])]:
        items = ", ".join(listed) if select == "names" else select
        source = f"(SELECT {items} FROM '{file}')" if select else f"'{file}'"
        db.run(f"COPY INTO {table} FROM {source} FILEFORMAT = {'CSV' if file == 'CSV' else 'JSON'}")

    expected = tuple(case[2] for case in KEPT)
    assert delta.deltars_rows("t") == [expected] * 2
    assert db.value("FROM u") == [dict(zip(names, expected, strict=True))]


@pytest.mark.parametrize("case", REFUSED, ids=[case[1] for case in REFUSED])
def test_text_that_would_change_is_refused_by_name(db, case):
    columns = save_everywhere([case])
    tables.create(db, f"({columns}, s STRUCT({columns})[])")

    for source, kind in [
        ("'CSV'", "CSV"),
        ("(SELECT c0 FROM 'JSON')", "JSON"),
        ("'nested'", "JSON"),
    ]:
        db.fails(
            f"COPY INTO t FROM {source} FILEFORMAT = {kind}",
            f'line .(?=.*column "(c0|s)").*{case[2]}',
        )


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("INT", 1e3, 1.5),
        ("INT", Decimal("2.0"), Decimal("2.5")),
        ("DOUBLE", 2**53, 2**53 + 1),
        ("BOOLEAN", 1, 5),
        ("STRUCT(a INT[])", {"a": [1.0]}, {"a": [1.5]}),
        ("DATE", datetime(2031, 3, 4), datetime(2031, 3, 4, 10)),
        ("TIMESTAMP", pd.Timestamp(1000), pd.Timestamp(1001)),
    ],
)
def test_parquet_values_are_not_cut_to_fit(db, kind, good, bad):
    tables.create(db, f"(v {kind})")
    pq.write_table(pa.Table.from_pandas(pd.DataFrame({"v": [good, bad]})), "a")

    db.fails("COPY INTO t FROM 'a' FILEFORMAT = PARQUET", 'record 2: .*column "v"')


def test_new_columns_from_parquet_hold_the_values_of_all_files(db):
    db.run("CREATE TABLE t")
    Path("in").mkdir()
    pq.write_table(pa.table({"late": [None], "never": [None], "code": [1]}), "in/a")
    pq.write_table(pa.table({"late": [19.99], "never": [None], "code": ["007"]}), "in/b")

    db.run("COPY INTO t FROM 'in' FILEFORMAT = PARQUET; INSERT INTO t (never) VALUES ('00501')")

    assert db.rows("FROM t ORDER BY code") == [
        (19.99, None, "007"),
        (None, None, "1"),
        (None, "00501", None),
    ]


# A column's values in two files, its type, and what is stored.
GUESSED = {
    "integers": (["1", "-9223372036854775808"], "BIGINT", [1, -(2**63)]),
    "long": (["1", "18446744073709551616"], "DECIMAL(38,0)", [1, 2**64]),
    "too_long": (["1", "1" * 39], "VARCHAR", ["1", "1" * 39]),
    "fractions": (["1", "0.30000000000000004"], "DOUBLE", [1, 0.30000000000000004]),
    "exact": (["0.5", "9007199254740993"], "DECIMAL(38,1)", [Decimal("0.5"), 2**53 + 1]),
    "zeros": (["1", '"007"'], "VARCHAR", ["1", "007"]),
    "mixed": (["3.0", '"abc"'], "VARCHAR", ["3.0", "abc"]),
    "clock": (['"10:30:00"', '"10-11-12"'], "VARCHAR", ["10:30:00", "10-11-12"]),
    "late": (["null", "19.99"], "DOUBLE", [None, 19.99]),
    "nothing": (["null", "null"], "VARCHAR", [None, None]),
    "truth": (["true", "false"], "BOOLEAN", [True, False]),
}


@pytest.mark.parametrize("kind", ["CSV", "JSON"])
def test_a_first_load_gives_columns_the_types_that_hold_all_their_values(db, kind):
    db.run("CREATE TABLE IF NOT EXISTS t")
    Path("in").mkdir()
    for n in (0, 1):
        values = {name: case[0][n] for name, case in GUESSED.items()}
        csv = ",".join(values) + "\n" + ",".join(values.values()).replace("null", "")
        members = ", ".join(f'"{name}": {value}' for name, value in values.items())
        Path(f"in/{n}").write_text(csv if kind == "CSV" else "{" + members + "}")
    options = "FORMAT_OPTIONS ('header' = 'true', 'inferSchema' = 'true')" * (kind == "CSV")

    db.run(f"COPY INTO t FROM 'in' FILEFORMAT = {kind} {options}")

    assert [row[:2] for row in db.rows("DESCRIBE SELECT * FROM t")] == [
        (name, case[1]) for name, case in GUESSED.items()
    ]
    assert db.rows("FROM t ORDER BY integers DESC") == list(
        zip(*(case[2] for case in GUESSED.values()), strict=True)
    )


def test_fields_that_appear_late_or_in_another_case_are_kept(db):
    db.run("CREATE TABLE t")
    records = [{"id": n, "s": {"a": n}} for n in range(30_000)]
    records.append({"ID": -1, "s": {"A": 1, "b": [{"c": "007"}]}, "Full Name": "Ann"})
    Path("a").write_text("\n".join(map(json.dumps, records)))
    Path("b").write_text('{"id": -2, "s": {"b": [{"d": 1.5}]}}')

    for name in "ab":
        db.run(f"COPY INTO t FROM '{name}' FILEFORMAT = JSON COPY_OPTIONS ('mergeSchema' = 'true')")

    assert db.rows("FROM t WHERE id < 0 ORDER BY id") == [
        (-2, {"a": None, "b": [{"c": None, "d": 1.5}]}, None),
        (-1, {"a": 1, "b": [{"c": "007", "d": None}]}, "Ann"),
    ]


def test_a_select_list_may_take_json_strings_for_dates(db):
    tables.create(db, "(y INT, day STRING, v VARIANT, m MAP<INT, DATE>)")
    Path("a").write_text('{"day": "2031-03-04", "v": {"n": [1, 2.5]}, "m": {"1": "4 Mar 2031"}}')
    Path("b").write_text('{"v": [123456789012345678901234567890]}')

    db.run("COPY INTO t FROM (SELECT *, year(day) AS y FROM 'a') FILEFORMAT = JSON")

    assert db.rows("SELECT y, day, v::JSON::VARCHAR, m FROM t") == [
        (2031, "2031-03-04", '{"n":[1,2.5]}', {1: date(2031, 3, 4)})
    ]
    db.fails("COPY INTO t FROM 'b' FILEFORMAT = JSON", 'column "v".*more digits')


def test_columns_that_differ_only_in_case_are_refused(db):
    frame = pa.table({"a": [1], "A": [2]})
    pq.write_table(frame, "PARQUET")
    Path("CSV").write_text("a,A\n1,2\n")
    Path("JSON").write_text('{"a": 1, "A": 2}')
    db.run("CREATE TABLE t")

    for kind in ("PARQUET", "CSV", "JSON"):
        header = "FORMAT_OPTIONS ('header' = 'true')" * (kind == "CSV")
        db.fails(
            f"COPY INTO t FROM '{kind}' FILEFORMAT = {kind} {header}", '"A" is given more than once'
        )
    for data in (frame, pa.table({"s": [{"a": 1, "A": 2}]})):
        with pytest.raises(silt.Error, match=r"(?i)duplicate.*\"A\""):
            silt.write("u", data)
    with silt.connect() as connection:
        connection.register("frame", frame)
        connection.execute("CREATE TABLE delta.`u` AS SELECT a, A_1 AS b FROM frame")
    assert delta.deltars_rows("u") == [(1, 2)]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        (pd.DataFrame({"v": [None]}), "00501"),
        (pd.DataFrame(columns=["v"]), "00501"),
        (pa.table({"v": [[]]}), ["00501"]),
        (pa.table({"v": [{"a": None}]}), {"a": "00501"}),
    ],
)
def test_a_frames_column_with_no_values_becomes_text(first, later):
    silt.write("t", first)
    silt.write("t", pa.table({"v": [later]}), "append")

    assert (later,) in delta.deltars_rows("t")


def test_a_querys_column_with_no_values_becomes_text(db):
    tables.create(db, "AS SELECT NULL AS a, NULL::INT AS n")
    db.run(
        "INSERT INTO t WITH (mergeSchema = true) BY NAME SELECT NULL AS n, [NULL] AS b;"
        "MERGE WITH SCHEMA EVOLUTION INTO t USING (SELECT 1 AS n, NULL AS c) s ON t.n = s.n "
        "WHEN NOT MATCHED THEN INSERT *"
    )

    assert [row[1] for row in db.rows("DESCRIBE SELECT * FROM t")] == [
        "VARCHAR",
        "INTEGER",
        "VARCHAR[]",
        "VARCHAR",
    ]
