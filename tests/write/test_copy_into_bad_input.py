"""COPY INTO sets bad rows and files aside, rescues values, and remembers what it has loaded."""

import gzip
import itertools
import json
import random
import signal
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import delta, faults, tables
from harness.session import Session

COLUMNS = "(id INT NOT NULL, name STRING, born DATE)"
ASIDE = "'badRecordsPath' = 'bad'"


def save(name, content):
    path = Path("in", name)
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(path.resolve())


def parquet(**columns):
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table(columns), sink)
    return sink.getvalue().to_pybytes()


def load(kind, options="", source="'in'", more=""):
    options = options and f"FORMAT_OPTIONS ({options})"
    return f"COPY INTO t FROM {source} FILEFORMAT = {kind} {more} {options}"


def bad_records():
    lines = [line for path in Path("bad").glob("*") for line in path.read_bytes().splitlines()]
    return sorted(map(json.loads, lines), key=lambda record: (record["path"], record["line"] or 0))


# Each record, and the reason why it is bad.
CSV = [
    (b"1,Ann,2001-02-03", None),
    (b"2,Bob", "fewer values"),
    (b'3,"two\nlines",', None),
    (b"4,Cy,,more", "more values"),
    (b"five,Di,", '"five" does not fit column "id"'),
    (b",Ed,", "NOT NULL"),
    (b'7,"open,', "quote"),
    (b"8,Flo,", None),
    (b"9,Gus,2001-02-30", '"born"'),
    (b"10.5,Hal,", "whole number"),
    (b"-11,Ivy,", "CHECK constraint positive"),
    (b"12,Zo\xeb,", "encoding"),
    (b'13,"a ""b""",', None),
]
JSON = [
    (b'{"id": 1, "name": "Ann"}', None),
    (b'{"id": 2, "name":', "Malformed JSON"),
    (b'{\n  "id": 3\n}', None),
    (b'{"id": 4, "name": "cut', "Malformed JSON"),
    (b'{"id": "five"}', '"five" does not fit column "id"'),
    (b'{"name": "Ed"}', "NOT NULL"),
    (b"[INFO] not JSON", "Malformed JSON"),
    (b'{"id": 8}', None),
    (b'{"id": 9, "late": 1}', 'no column "late"'),
    (b'{"id": 10, "ID": 10}', "more than once"),
    (b'{"id": -11}', "CHECK constraint positive"),
    (b'{"id": 12}, "name": "x"}', "Malformed JSON"),
    (b"12", "not a JSON object"),
    (b'{"id": 13}', None),
]


@pytest.mark.parametrize("end", [b"\n", b"\r\n", b"\r"])
@pytest.mark.parametrize(
    ("kind", "head", "records"), [("CSV", [b"id,name,born"], CSV), ("JSON", [], JSON)]
)
def test_each_bad_row_is_recorded_with_its_file_line_text_and_reason(db, kind, head, records, end):
    tables.create(db, COLUMNS)
    db.run("ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0)")
    path = save("a", end.join(head + [text for text, _ in records]))
    expected, line = [], len(head) + 1
    for text, reason in records:
        if reason:
            expected.append((line, text.decode(errors="backslashreplace"), reason))
        line += 1 + text.count(b"\n")

    db.fails(load(kind), f'in/a", line {expected[0][0]}: .*{expected[0][2]}')
    assert db.run(load(kind, ASIDE)) == 4

    assert delta.deltars_rows("t", sql="SELECT id FROM t ORDER BY 1") == [(1,), (3,), (8,), (13,)]
    found = bad_records()
    assert [(r["path"], r["line"], r["record"]) for r in found] == [
        (path, n, text) for n, text, _ in expected
    ]
    for record, (_, _, reason) in zip(found, expected, strict=True):
        assert reason in record["reason"]
    assert tables.last_commit()["operationMetrics"]["numBadRecords"] == str(len(expected))
    assert f"{len(expected)} bad rows" in db.warnings[-1]


@pytest.mark.parametrize("kind", ["CSV", "JSON"])
def test_every_row_of_long_files_is_loaded_or_recorded(db, kind):
    tables.create(db, "(id INT, name STRING)")
    rng = random.Random(19)
    good, bad = [], []
    for name in ("a", "b.gz"):
        records = ["id,name"] if kind == "CSV" else []
        for _ in range(5000):
            n = len(good) + len(bad)
            text = rng.choice(['é"', "x\ny", "a,b", "{[", "z" * rng.randrange(1, 90)])
            key = f"x{n}" if rng.random() < 0.2 else n
            quoted = text.replace('"', '""')
            records.append(
                f'{key},"{quoted}"' if kind == "CSV" else json.dumps({"id": key, "name": text})
            )
            (good.append((n, text)) if key == n else bad.append(records[-1]))
        content = "".join(
            record + rng.choice(["\n", "\r\n", "\n  \n"]) for record in records
        ).encode()
        save(name, gzip.compress(content) if name.endswith("gz") else content)

    db.run(load(kind, ASIDE))

    assert db.rows("FROM t ORDER BY id") == good
    assert [record["record"] for record in bad_records()] == bad


def test_a_good_record_is_found_after_many_that_never_close(db):
    tables.create(db, "(id INT)")
    save("a.json", '{"id":\n' * 50_000 + '{"id": 1}\n')

    db.run(load("JSON", "'mode' = 'DROPMALFORMED'"))

    assert (db.column("FROM t"), db.warnings) == ([1], ["dropped 50000 bad rows"])


def test_rows_that_fail_in_the_select_list_are_bad_too(db):
    tables.create(db, "(n BIGINT GENERATED ALWAYS AS IDENTITY, id INT, file STRING)")
    save("a.csv", "id\n" + "".join(f"{'x' * (n % 7 == 3)}{n}\n" for n in range(20)))
    source = "(SELECT id::INT * 2 AS id, _metadata.file_name AS file FROM 'in')"

    db.fails(load("CSV", source=source), 'a.csv", line 5: .*x3')
    db.run(load("CSV", ASIDE, source))

    assert db.rows("SELECT id, file FROM t ORDER BY 1") == [
        (2 * n, "a.csv") for n in range(20) if n % 7 != 3
    ]
    assert db.value("SELECT max(n) FROM t") == 17
    assert [(r["line"], r["record"]) for r in bad_records()] == [
        (5, "x3"),
        (12, "x10"),
        (19, "x17"),
    ]
    save("b.csv", "id\n1\n")
    db.fails(load("CSV", ASIDE, "(SELECT nothing(id) AS id FROM 'in')"), "nothing")


def test_bad_rows_of_parquet_files_and_json_arrays(db):
    tables.create(db, "(id TINYINT NOT NULL)")
    save("a.parquet", parquet(id=[1, 300]))
    save("b.parquet", parquet(id=[None, 2]))
    save("c.json", '[{"id": 3},\n 7,\n {"id": tru}, {"id": 4}]')

    db.run(load("PARQUET", ASIDE, "'in/*.parquet'"))
    db.run(load("JSON", ASIDE, "'in/*.json'"))

    assert db.column("FROM t ORDER BY 1") == [1, 2, 3, 4]
    assert [(r["line"], r["record"]) for r in bad_records()] == [
        (2, '{"id":300}'),
        (1, '{"id":null}'),
        (2, "7"),
        (3, '{"id": tru}'),
    ]


def test_a_bad_row_is_recorded_once_however_often_the_load_is_tried(db, connect):
    tables.create(db, "(id INT)")
    save("a.csv", "id\n1\nx\n")
    save("b.csv", "id\ny\n")
    db.run(f"BEGIN; {load('CSV', ASIDE)}; ROLLBACK")
    save("b.csv", "id\n2\n")
    save("c.csv", "id\nz\n")
    sessions = [connect() for _ in range(3)]

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda s: s.run(load("CSV", ASIDE).replace(" t ", " delta.`t` ")), sessions))
    db.run(load("CSV", ASIDE))

    assert db.column("FROM t ORDER BY 1") == [1, 2]
    assert [record["record"] for record in bad_records()] == ["x", "z"]


def load_until_killed(folder, nth):
    session = Session(f"{folder}/warehouse")
    faults.arm(folder, faults.Fault.KILL, nth)
    session.run(
        f"COPY INTO t FROM '{folder}/in' FILEFORMAT = CSV FORMAT_OPTIONS ('badRecordsPath' = '{folder}/bad')"
    )


@pytest.mark.slow
def test_a_kill_at_any_step_neither_loses_nor_repeats_a_bad_row(tmp_path, monkeypatch):
    for nth in itertools.count(1, 2):
        folder = tmp_path / str(nth)
        folder.mkdir()
        monkeypatch.chdir(folder)
        save("a.csv", "id\n1\nx\n")
        save("b.csv", "id\ny\n2\n")
        with Session(f"{folder}/warehouse") as db:
            db.run("CREATE TABLE t (id INT)")
            with faults.start(load_until_killed, folder, nth) as child:
                child.communicate()
            db.run(load("CSV", ASIDE))
            assert db.column("FROM t ORDER BY 1") == [1, 2], nth
        assert [record["record"] for record in bad_records()] == ["x", "y"], nth
        if child.returncode != -signal.SIGKILL:
            break
    assert child.returncode == 0 and nth > 20


def test_a_draft_of_bad_records_that_a_kill_left_is_removed(db):
    tables.create(db, "(id INT)")
    path = save("a.csv", "id\nx\n")
    Path("bad").mkdir()
    Path("bad/.silt-1.tmp").write_text(f'{{"path":"{path}","line":2,')

    db.run(load("CSV", ASIDE))

    assert [record["record"] for record in bad_records()] == ["x"]


def test_bad_records_are_kept_apart_from_sources_and_tables(db):
    tables.create(db, "(id INT)")
    save("a.json", '{"id": 1}\nx\n')
    inside = load("JSON", "'badRecordsPath' = 'in/bad', 'recursiveFileLookup' = 'true'")

    db.run(f"{inside}; {inside}")

    assert db.column("SELECT path[-6:] FROM delta_loaded_files('t')") == ["a.json"]
    db.fails(load("JSON", "'badRecordsPath' = 'in'"), "is the source")
    db.fails(load("JSON", "'badRecordsPath' = 't/bad'"), "inside a table")
    db.fails(load("JSON", f"{ASIDE}, 'mode' = 'FAILFAST'"), "FAILFAST")
    db.fails(load("JSON", "'mode' = 'LAX'"), "LAX")


def test_allowed_directories_hold_for_sources_and_bad_records(db):
    tables.create(db, "(id INT)")
    save("a.csv", "id\nx\n")
    Path("other.csv").write_text("id\n1\n")
    here = Path.cwd().resolve()
    db.run(
        f"SET allowed_directories = ['{here}/in', '{here}/t']; SET enable_external_access = false"
    )

    db.fails(load("CSV", ASIDE), "Cannot access", "DENIED")
    db.fails(load("CSV", source="'other.csv'"), "Cannot access", "DENIED")


RAGGED = "id,name,born\n1,Ann,2001-02-03\n2,Bob\n3,Cy,never\n4,Di,,more\n"


def test_dropmalformed_drops_bad_rows_but_not_for_a_new_column(db):
    tables.create(db, COLUMNS)
    save("a.csv", RAGGED)
    save("b.json", '{"id": 5, "late": 1}')

    assert db.run(load("CSV", "'mode' = 'DROPMALFORMED'", "'in/a.csv'")) == 1

    assert "dropped 3 bad rows" in db.warnings[-1]
    for mode in ("DROPMALFORMED", "PERMISSIVE"):
        db.fails(load("JSON", f"'mode' = '{mode}'"), 'line 1: .*no column "late"')


def test_a_header_under_other_names_is_not_taken_for_a_bad_row(db):
    tables.create(db, "(x INT, y INT)")
    save("a.csv", "north,east\n1,2\n")

    for options in (ASIDE, "'mode' = 'DROPMALFORMED'", "'mode' = 'PERMISSIVE'"):
        db.fails(load("CSV", options), "header")


def test_a_select_list_may_name_a_column_that_no_json_record_has(db):
    tables.create(db, COLUMNS)
    save("a.json", '{"id": 1}')

    db.fails(load("JSON", source="(SELECT id, typo AS born FROM 'in')"), "typo")
    db.run(load("JSON", source="(SELECT id, born FROM 'in')"))

    assert db.rows("FROM t") == [(1, None, None)]


def test_permissive_keeps_what_it_can_read_and_the_record(db):
    tables.create(db, "(id INT, name STRING, born DATE, _corrupt_record STRING)")
    save("a.csv", RAGGED)
    save("b.json", '{"id": 5, "born": 7}\n{"id": \n')

    db.run(load("CSV", "'mode' = 'permissive'", "'in/a.csv'"))
    assert "3 malformed rows" in db.warnings[-1]
    db.run(load("JSON", "'mode' = 'PERMISSIVE'", "'in/b.json'"))

    assert db.rows("FROM t ORDER BY id") == [
        (1, "Ann", date(2001, 2, 3), None),
        (2, "Bob", None, "2,Bob"),
        (3, "Cy", None, "3,Cy,never"),
        (4, "Di", None, "4,Di,,more"),
        (5, None, None, '{"id": 5, "born": 7}'),
        (None, None, None, '{"id":'),
    ]


@pytest.mark.parametrize("source", ["'in/{}'", "(SELECT * FROM 'in/{}')"])
def test_rescued_data_holds_what_has_no_column_or_does_not_fit(db, source):
    tables.create(db, "(id INT, n INT, s STRUCT<a: INT>, r STRING)")
    paths = {
        "CSV": save("CSV", "id,n,new\n1,1,\n2,1.5,007\n9\n"),
        "JSON": save(
            "JSON", '{"id":3,"n":3,"s":{"a":1,"b":2},"new":12345678901234567.89}\n{"id":4,"n":"x"}'
        ),
        "PARQUET": save("PARQUET", parquet(id=[5], n=[2**40], new=[[1]])),
    }

    for kind in paths:
        db.run(load(kind, f"'rescuedDataColumn' = 'r', {ASIDE}", source.format(kind)))

    rows = db.rows("FROM t ORDER BY id")
    assert [(*row[:3], row[3] and json.loads(row[3], parse_float=str)) for row in rows] == [
        (1, 1, None, None),
        (2, None, None, {"n": "1.5", "new": "007", "_file_path": paths["CSV"]}),
        (
            3,
            3,
            {"a": 1},
            {"s": {"a": 1, "b": 2}, "new": "12345678901234567.89", "_file_path": paths["JSON"]},
        ),
        (4, None, None, {"n": "x", "_file_path": paths["JSON"]}),
        (5, None, None, {"n": 2**40, "new": [1], "_file_path": paths["PARQUET"]}),
    ]
    assert [record["record"] for record in bad_records()] == ["9"]
    db.fails(load("CSV", "'rescuedDataColumn' = 'none'"), 'no STRING column "none"')


def damaged(content):
    return content[:4] + bytes(40) + content[44:]


CORRUPT = {
    "parquet cut short": ("PARQUET", "b", parquet(id=[2]), lambda whole: whole[:-9]),
    "parquet page": ("PARQUET", "b", parquet(id=[2]), damaged),
    "parquet of no bytes": ("PARQUET", "b", parquet(id=[2]), lambda whole: b""),
    "gzip": ("CSV", "b.gz", gzip.compress(b"id\n2\n"), lambda whole: whole[:-4]),
    "zstd": (
        "CSV",
        "b.zst",
        pa.compress(b"id\n2\n", "zstd", asbytes=True),
        lambda whole: whole[:-1],
    ),
    "no text": ("CSV", "b", b"id\n2\n", lambda whole: parquet(id=[2])),
    "array": ("JSON", "b", b'[{"id": 2}]', lambda whole: whole[:-1]),
    "no JSON": ("JSON", "b", b'{"id": 2}', lambda whole: b"<html>"),
}


@pytest.mark.parametrize("case", CORRUPT)
def test_a_corrupt_file_is_skipped_whole_and_loaded_once_it_is_mended(db, case):
    kind, name, whole, damage = CORRUPT[case]
    tables.create(db, "(id BIGINT)")
    save("a", {"CSV": "id\n1\n", "JSON": '{"id": 1}', "PARQUET": parquet(id=[1])}[kind])
    path = save(name, damage(whole))

    db.fails(load(kind), f'could not load "{path}"')
    assert db.run(load(kind, "'ignoreCorruptFiles' = 'true'")) == 1
    assert tables.last_commit()["operationMetrics"]["numSkippedCorruptFiles"] == "1"
    assert path in db.warnings[-1]
    db.run(f"{load(kind, ASIDE)}; {load(kind, ASIDE)}")
    assert [(r["path"], r["record"]) for r in bad_records()] == [(path, None)]
    assert delta.versions("t") == [0, 1]

    Path(save("mended", whole)).replace(path)
    db.run(load(kind, ASIDE))
    assert db.column("FROM t ORDER BY 1") == [1, 2]
    assert bad_records() == []


def test_validate_shows_rows_and_writes_nothing(db):
    tables.create(db, "(id INT NOT NULL)")
    save("a.csv", "id,new\n" + "".join(f"{n},x\n" for n in range(60)) + ",y\n1,2,3\n")
    merging = "COPY_OPTIONS ('mergeSchema' = 'true')"

    assert db.rows(load("CSV", more=f"VALIDATE 2 ROWS {merging}")) == [(0, "x"), (1, "x")]
    assert len(db.rows(load("CSV", more=f"VALIDATE 60 ROWS {merging}"))) == 50
    assert len(db.rows(load("CSV", ASIDE, more=f"VALIDATE {merging}"))) == 50
    assert "2 bad rows" in db.warnings[-1]
    db.fails(load("CSV", more=f"VALIDATE ALL {merging}"), "line 62: NOT NULL")
    db.fails(load("CSV", more="VALIDATE"), 'no column "new"')
    db.fails(load("CSV", more="VALIDATE 0 ROWS"), "from 1 up")

    assert (delta.versions("t"), delta.data_files("t"), Path("bad").exists()) == ([0], [], False)


@pytest.mark.parametrize("kind", ["CSV", "JSON", "PARQUET"])
def test_metadata_names_each_rows_file_and_is_no_part_of_star(db, kind):
    tables.create(db, "(id INT, name STRING, path STRING)")
    paths = [
        save(
            name, {"CSV": f"id\n{n}\n", "JSON": f'{{"id": {n}}}', "PARQUET": parquet(id=[n])}[kind]
        )
        for n, name in enumerate(["a", "it's"])
    ]

    db.run(
        load(
            kind,
            source="(SELECT *, _metadata.file_name AS name, _metadata.file_path path FROM 'in')",
        )
    )

    assert db.rows("FROM t ORDER BY 1") == [(0, "a", paths[0]), (1, "it's", paths[1])]
    assert len(delta.data_files("t")) == 1


def loaded(db):
    return [(Path(path).name, version) for path, version in db.rows("FROM delta_loaded_files('t')")]


def test_replace_and_restore_rewind_the_list_of_loaded_files(db):
    tables.create(db, "(id INT)")
    save("a b.csv", "id\n1\n")
    db.run(load("CSV"))
    save("c.csv", "id\n2\n")
    db.run(load("CSV"))
    assert "skipped 1 file that the table has already loaded" in db.warnings[-1]
    assert loaded(db) == [("a b.csv", 1), ("c.csv", 2)]

    db.run("RESTORE t TO VERSION AS OF 1")
    assert loaded(db) == [("a b.csv", 1)]
    assert db.run(load("CSV")) == 1
    db.run("CREATE OR REPLACE TABLE t (id INT)")
    assert loaded(db) == []
    db.run("RESTORE t TO VERSION AS OF 4")
    assert loaded(db) == [("a b.csv", 1), ("c.csv", 4)]
    db.run(load("CSV"))
    assert db.column("FROM t ORDER BY 1") == [1, 2]


def test_the_version_of_a_load_is_that_of_its_commit_after_a_lost_race(db, connect):
    tables.create(db, "(id INT)")
    save("a.csv", "id\n1\n")
    db.run(f"BEGIN; {load('CSV')}")
    connect().run("INSERT INTO delta.`t` VALUES (2)")
    db.run("COMMIT; CHECKPOINT t")
    for version in (0, 1):
        delta.commit_path("t", version).unlink()

    assert loaded(db) == [("a.csv", 2)]


def test_records_that_state_no_version_still_count(db, connect):
    """Earlier releases wrote them so."""
    tables.create(db, "(id INT)")
    for version, name in enumerate(["a b.csv", "c.csv"], start=1):
        uri = Path(save(name, "id\n1\n")).as_uri()
        actions = [
            {"commitInfo": {"timestamp": 1, "operation": "COPY INTO"}},
            {
                "txn": {
                    "appId": f"silt.copyInto:{uri}",
                    "version": 0,
                    "lastUpdated": 253402300799000,
                }
            },
        ]
        delta.commit_path("t", version).write_text("".join(json.dumps(a) + "\n" for a in actions))

    db.run(load("CSV"))
    assert (db.rows("FROM t"), loaded(db)) == ([], [("a b.csv", 1), ("c.csv", 2)])
    db.run("RESTORE t TO VERSION AS OF 1; RESTORE t TO VERSION AS OF 2; CHECKPOINT t")
    for version in (0, 1):
        delta.commit_path("t", version).unlink()
    assert loaded(connect()) == [("a b.csv", None), ("c.csv", 2)]
