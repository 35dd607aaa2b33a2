"""Runs tests/sql/**/*.test, each in a new session in an empty folder.

Records are separated by blank lines, and lines between them that begin with # are comments.

    statement ok [ROWS]        SQL that succeeds, and changes ROWS rows if that is given.
    statement error [STATUS]   SQL that fails, as with CONFLICT. Each line after ---- is a piece
                               of text that the message or hint must contain.
    statement warning          SQL that succeeds with a warning; likewise.
    query [rowsort] [header]   SQL, ----, then the rows, with " | " between values. Values are as
                               the shell prints them; NULL, (empty) and \\n stand for themselves.
    restart                    Closes every session, so that later records start afresh.

A first line that ends in @name runs in another session on the same warehouse. __DIR__ stands for
the test's folder, in SQL and in results.
"""

import itertools
from pathlib import Path
from typing import NamedTuple

import pytest

FOLDER = Path(__file__).parent / "sql"


class Record(NamedTuple):
    line: int
    words: list[str]
    session: str
    sql: str
    expected: list[str]


def parse(text):
    numbered = enumerate(text.split("\n"), 1)
    for _, group in itertools.groupby(numbered, key=lambda line: bool(line[1].strip())):
        block = list(itertools.dropwhile(lambda line: line[1].strip()[:1] in ("", "#"), group))
        if not block:
            continue
        first, *body = (line.rstrip() for _, line in block)
        words, _, session = first.partition("@")
        rule = body.index("----") if "----" in body else len(body)
        yield Record(block[0][0], words.split(), session, "\n".join(body[:rule]), body[rule + 1 :])


def render(row):
    cells = ("NULL" if value is None else value.replace("\n", "\\n") or "(empty)" for value in row)
    return " | ".join(cells).rstrip()


def check_query(db, record, options):
    assert set(options) <= {"rowsort", "header"}, f"unknown options {options}"
    names, rows = db.texts(record.sql)
    assert names, "the statement is not a query"
    head = int("header" in options)
    actual, expected = [render(row) for row in [names] * head + rows], list(record.expected)
    if "rowsort" in options:
        actual[head:], expected[head:] = sorted(actual[head:]), sorted(expected[head:])
    assert actual == expected


def check_message(message, record):
    assert record.expected, "say after ---- what the message must contain"
    for piece in record.expected:
        assert piece in message


def check(db, record):
    match record.words:
        case ["statement", "ok", *rows] if not record.expected:
            changed = db.run(record.sql)
            assert rows in ([], [str(changed)])
        case ["statement", "error", *status]:
            check_message(str(db.fails(record.sql, "", *status)), record)
        case ["statement", "warning"]:
            db.warnings.clear()
            db.run(record.sql)
            check_message("\n".join(db.warnings), record)
        case ["query", *options]:
            check_query(db, record, options)
        case _:
            raise AssertionError(f"not a record: {record.words}")


@pytest.mark.parametrize(
    "path", sorted(FOLDER.rglob("*.test")), ids=lambda path: str(path.relative_to(FOLDER))
)
def test_sql_file(path, connect, tmp_path):
    sessions = {}
    for record in parse(path.read_text().replace("__DIR__", str(tmp_path))):
        if record.words == ["restart"] and not record.sql:
            while sessions:
                sessions.popitem()[1].close()
            continue
        if record.session not in sessions:
            sessions[record.session] = connect()
        try:
            check(sessions[record.session], record)
        except (Exception, pytest.fail.Exception) as error:
            message = f"{path}:{record.line}\n{record.sql}\n{type(error).__name__}: {error}"
            raise pytest.fail.Exception(message, pytrace=False) from None
