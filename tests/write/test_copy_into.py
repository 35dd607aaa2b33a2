"""COPY INTO loads each file once, and reads it as it was meant or says why it cannot."""

import gzip
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path

import pytest

from harness import delta, tables

COLUMNS = "(id INT NOT NULL, full_name STRING, born DATE, score DECIMAL(8, 2))"
CLEAN = "id,full_name,born,score\n1,Ann,2001-02-03,1234.5\n2,Zoë,1999-12-31,\n"
ROWS = [(1, "Ann", date(2001, 2, 3), Decimal("1234.5")), (2, "Zoë", date(1999, 12, 31), None)]
LOAD = "COPY INTO t FROM 'in' FILEFORMAT = CSV"


def save(name, content):
    path = Path("in", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())


def dates(first, second):
    return CLEAN.replace("2001-02-03", first).replace("1999-12-31", second)


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "byte order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "mixed line ends": CLEAN.replace("\n2", "\r\n2").replace("\n1", "\r1"),
    "lines of spaces": " \n" + CLEAN.replace("\n2", "\n \t\n2") + "  ",
    "no last line break": CLEAN.rstrip(),
    "header in another case": CLEAN.replace("id,full_name", "ID,Full Name"),
    "other order": "score,born,id,full_name\n1234.5,2001-02-03,1,Ann\n,1999-12-31,2,Zoë\n",
    "empty rows": "\n" + CLEAN.replace("\n2", "\n\n,,,\n2") + "\n\n",
    "title rows": 'Score,,,\nMade by "me\n\n' + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "empty last column": CLEAN.replace("\n", ",\n"),
    "spaces after commas": CLEAN.replace(",", ", "),
    "all quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "header again": CLEAN.replace("\n2", "\nid,full_name,born,score\n2"),
    "no header": CLEAN.split("\n", 1)[1],
    "decimal comma": CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
    "thousands": CLEAN.replace("1234.5", '"1,234.50"'),
    "whole numbers with a fraction": CLEAN.replace("\n1,", "\n1.0,"),
    "day first": dates("03/02/2001", "31/12/1999"),
    "month first": dates("2/3/2001", "12/31/1999"),
    "dotted dates": dates("3.2.2001", "1999.12.31"),
    "named months": dates("3-Feb-2001", '"December 31, 1999"'),
    "dates at midnight": dates("20010203", "1999-12-31 00:00:00"),
}


@pytest.fixture
def table(db):
    tables.create(db, COLUMNS)


def test_files_as_people_save_them_load_as_clean_ones(db, table):
    for number, (name, content) in enumerate(SAME_AS_CLEAN.items(), start=1):
        save(name, content)
        db.run(LOAD)
        assert db.rows("FROM t ORDER BY id") == sorted(ROWS * number, key=lambda row: row[0]), name


REFUSED = [
    (
        dates("03/02/2001", "01/12/1999"),
        'line 2: column "born".*"03/02/2001" is ambiguous.*dateFormat',
    ),
    (dates("13/02/2001", "12/31/1999"), "line 2.*day or the month first"),
    (dates("2001-02-03", "31/12/99"), "line 3.*no year of four digits"),
    (dates("2001-02-03", "36525"), "line 3.*not a date"),
    (dates("2001-02-03 10:00:00", "1999-12-31"), "line 2.*time of day"),
    (CLEAN.replace("1234.5", '"1,234"'), "line 2.*ambiguous.*decimalSeparator"),
    (CLEAN.replace("\n2,", "\n2.5,"), 'line 3: column "id".*whole number'),
    (CLEAN.replace("\n2,", "\n2.000,").replace("1234.5", "1"), "line 3.*ambiguous"),
    (CLEAN.replace("1234.5", "N/A"), 'line 2.*"N/A" does not fit column "score"'),
    (
        "Title\n" + CLEAN.replace("Ann", '"A\n\nnn"') + "\n,,,\n,Eve,,\n",
        'line 9.*"id" cannot be NULL',
    ),
    ("3,Eve,2001-02-03,\n" + CLEAN, "line 1 looks like a row"),
    (CLEAN + "3,Eve\n", "line 4: .*fewer values"),
    (CLEAN + '3,Eve,,"1\n4,Fay,,\n', "line 4: a quote is left open"),
    (CLEAN.replace("score", "points"), 'no column "points".*mergeSchema'),
    (CLEAN.replace("score", "ID"), "more than once"),
    (CLEAN.replace("score", ""), "line 2.*no name in the header"),
    (CLEAN.replace("id,full_name,born,score", "a,b,c,d"), "line 1.*If it is a header"),
    (CLEAN.encode("latin-1"), "line 3.*'encoding'"),
]


def test_a_bad_row_names_its_file_line_and_cause_and_commits_nothing(db, table):
    save("a good one.csv", CLEAN)
    for content, cause in REFUSED:
        save("bad.csv", content)
        db.fails(LOAD, f'in/bad.csv".*{cause}')

    assert delta.versions("t") == [0]
    assert delta.data_files("t") == []


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (dates("03/02/01", "31/12/99"), "'dateFormat' = 'dd/MM/yy'"),
        (CLEAN.encode("latin-1"), "'encoding' = 'ISO-8859-1'"),
        (CLEAN.encode("utf-16"), "'encoding' = 'UTF-16'"),
        (CLEAN.replace(",", "~").replace("~\n", "~N/A\n"), "'sep' = '~', 'nullValue' = 'N/A'"),
        ("a,b,c,d\n" + CLEAN.split("\n", 1)[1], "'header' = 'false', 'skipRows' = '1'"),
        (CLEAN.replace("1234.5", '"1234,500"'), "'header' = 'true', 'decimalSeparator' = ','"),
    ],
    ids=range(6),
)
def test_options_settle_what_a_file_leaves_open(db, table, content, options):
    save("a.csv", content)

    db.run(f"{LOAD} FORMAT_OPTIONS ({options})")

    assert db.rows("FROM t ORDER BY id") == ROWS


def test_timestamps_in_other_spellings(db):
    tables.create(db, "(seen TIMESTAMP, flag BOOLEAN)")
    save(
        "a.csv",
        "seen,flag\n2031-03-14T13:02:00,TRUE\n3/14/2031 1:02 PM, yes\n14 Mar 2031 13:02,1\n",
    )

    db.run(LOAD)

    assert db.rows("FROM t") == [(datetime(2031, 3, 14, 13, 2), True)] * 3


def test_each_file_is_loaded_once_for_good(db, connect, table):
    db.run(
        "ALTER TABLE t SET TBLPROPERTIES ('delta.setTransactionRetentionDuration' = '0 seconds')"
    )
    save("a.csv", CLEAN)
    assert db.run(LOAD) == 2
    assert tables.last_commit()["operation"] == "COPY INTO"
    db.run("CHECKPOINT t")
    for version in (0, 1):
        delta.commit_path("t", version).unlink()
    os.symlink("in", "link")
    save("b.csv.gz", gzip.compress(CLEAN.encode()))
    save("empty.csv", "")
    save("_SUCCESS", "not data")
    save(".a.csv.crc", "not data")

    later = connect()
    for source in ("link/../in/./a.csv", "link", "in/*.csv*"):
        later.run(f"COPY INTO delta.`t` FROM '{source}' FILEFORMAT = CSV")

    assert delta.versions("t") == [2, 3]
    assert db.value("SELECT count(*) FROM t") == 4
    assert db.run(f"{LOAD} FILES = ('a.csv') COPY_OPTIONS ('force' = 'true')") == 2


def test_racing_loads_all_succeed_and_double_nothing(db, connect, table):
    for n in range(5):
        save(f"{n}.csv", CLEAN)
    sessions = [connect() for _ in range(4)]

    with ThreadPoolExecutor(len(sessions)) as pool:
        list(pool.map(lambda s: s.run("COPY INTO delta.`t` FROM 'in' FILEFORMAT = CSV"), sessions))

    assert db.value("SELECT count(*) FROM t") == 10
    assert len(delta.data_files("t")) == 1


def test_names_of_files_stay_text(db):
    tables.create(db, "(id INT)")
    names = [
        "it's",
        "a*",
        "ab",
        "a?",
        "[a]",
        "a",
        "{a,b}",
        "%41",
        "A",
        'x";--',
        "new\nline",
        "id=9",
        "b\\s",
    ]
    for number, name in enumerate(names):
        save(name, f"id\n{number}\n")

    assert db.run("COPY INTO t FROM 'in/a*' FILEFORMAT = CSV") == 1
    db.run(LOAD)

    assert db.column("FROM t ORDER BY id") == list(range(len(names)))


def test_patterns_and_folders(db):
    tables.create(db, "(id INT, day DATE)")
    for number, name in enumerate(
        ["a.csv", "b.txt", "c.csv", "deep/d.csv", "day=2031-03-04/e.csv"]
    ):
        save(name, f"id\n{number}\n")

    assert db.run(f"{LOAD} PATTERN = '{{a,b}}.*'") == 2
    assert db.run(LOAD) == 2
    assert "recursiveFileLookup" in db.warnings[-1]
    assert db.run("COPY INTO t FROM 'in/**/*.csv' FILEFORMAT = CSV") == 1
    assert db.rows("FROM t WHERE day IS NOT NULL") == [(4, date(2031, 3, 4))]
    db.fails("COPY INTO t FROM 'nowhere' FILEFORMAT = CSV", "nowhere", "NOT_FOUND")
    db.fails("COPY INTO t FROM 't' FILEFORMAT = PARQUET", "is a Delta table")


def test_json_by_name_with_nested_values(db):
    tables.create(
        db, "(id INT, born DATE, exact DECIMAL(30, 2), s STRUCT<tags: ARRAY<STRING>, n: INT>)"
    )
    save("a.json", '{"ID": 1, "born": "3 Feb 2001", "s": {"Tags": ["2001-02-03T01:02:03Z"]}}\n')
    save(
        "b.json",
        '[{"id": "2", "exact": "1234567890123456789.01"},\n {"id": 3, "exact": 1234567890123456789.5}]',
    )
    save("c.json", "")
    load = "COPY INTO t FROM 'in' FILEFORMAT = JSON"

    db.run(load)

    assert db.rows("FROM t ORDER BY id") == [
        (1, date(2001, 2, 3), None, {"tags": ["2001-02-03T01:02:03Z"], "n": None}),
        (2, None, Decimal("1234567890123456789.01"), None),
        (3, None, Decimal("1234567890123456789.5"), None),
    ]
    for content, cause in [
        ('{"id": 4}\n\n{"id": "five"}\n', 'line 3.*column "id"'),
        ('[{"id": 4}, {"id": 1.5}]', "record 2.*whole number"),
        ('{"id": 4}\n{"id": 5, "late": 1}\n', 'no column "late"'),
        ('{"s": {"other": 1}}\n', 'no field "other"'),
        ('{"id": 4}\n{"id": \n', "Malformed JSON"),
    ]:
        save("d.json", content)
        db.fails(load, f'd.json".*{cause}')


def test_parquet_files_of_several_shapes(db, table):
    Path("in").mkdir()
    db.run("COPY (SELECT 'Ann' AS FULL_NAME, 1::BIGINT AS id) TO 'in/a.parquet'")
    db.run("COPY (SELECT 2 AS id, true AS extra) TO 'in/b.parquet'")
    db.run("COPY (SELECT 3 AS id, 1.5::DOUBLE AS more) TO 'in/c.parquet'")
    load = "COPY INTO t FROM 'in' FILEFORMAT = PARQUET"

    db.fails(load, 'b.parquet.*no column "extra"')
    db.run(f"{load} COPY_OPTIONS ('mergeSchema' = 'true')")

    assert delta.deltars_rows("t", sql="SELECT id, full_name, extra, more FROM t ORDER BY 1") == [
        (1, "Ann", None, None),
        (2, None, True, None),
        (3, None, None, 1.5),
    ]
    db.run("COPY (SELECT nullif(range, 7) AS id FROM range(20)) TO 'in/d.parquet'")
    db.fails(load, 'd.parquet", record 8: NOT NULL')


def test_new_columns_and_select_lists(db):
    tables.create(db, "(id INT)")
    save("a.csv", "id,born,note\n1,2001-02-03,007\n")

    db.run(f"{LOAD} FORMAT_OPTIONS ('inferSchema' = 'true') COPY_OPTIONS ('mergeSchema' = 'true')")
    db.run(
        "COPY INTO t FROM (SELECT id::INT + 1 AS id, note || '!' AS note FROM 'in') "
        "FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true') COPY_OPTIONS ('force' = 'true')"
    )

    assert db.rows("FROM t ORDER BY id") == [(1, date(2001, 2, 3), "007"), (2, None, "007!")]
