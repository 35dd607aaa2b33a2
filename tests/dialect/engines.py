"""Runs a statement on Spark and in silt's Spark dialect, and compares what they give."""

import re

import pytest

import silt
from harness.spark import SparkError

PLAIN_TYPES = {
    "string": "VARCHAR",
    "int": "INTEGER",
    "timestamp": "TIMESTAMP WITH TIME ZONE",
    "timestamp_ntz": "TIMESTAMP",
    "binary": "BLOB",
}
HAS_ROWS = re.compile(r"\(|(SELECT|VALUES|TABLE|DESCRIBE|SHOW|EXECUTE|SET(?! VAR)|WITH|FROM)\b")
CHANGES = re.compile(r"\b(INSERT|MERGE)\b")


def is_ordered(sql):
    count = 1
    while count:
        sql, count = re.subn(r"\([^()]*\)", "", sql)
    return "ORDER BY" in sql


def compare(db, spark, sql):
    """Rows count in their order only if the statement asks for one."""
    if not HAS_ROWS.match(sql) or CHANGES.search(sql):
        spark.run(sql)
        db.run(sql)
        return
    columns, expected = spark.answer(sql)
    cursor = db.execute(sql)
    rows = cursor.fetchall()
    names = [column[0] for column in cursor.description]
    assert names == [name for name, _ in columns], f"silt has {names}, and Spark {columns}"
    for (name, kind), column in zip(columns, cursor.description, strict=True):
        if "<" not in kind and kind != "void":
            assert column[1] == PLAIN_TYPES.get(kind, kind.upper()), f"{name}: {column[1]}, {kind}"
    if is_ordered(sql):
        assert rows == expected, f"silt has {rows}, and Spark {expected}"
        return
    for row in expected:
        assert row in rows, f"silt lacks {row}: {rows}"
        rows.remove(row)
    assert not rows


def run_script(db, spark, script):
    """Goes on after a difference, so that one run shows them all."""
    faults = []
    for statement in re.split(r";$", script, flags=re.M):
        sql = re.sub(r"^--.*$", "", statement, flags=re.M).strip()
        try:
            if sql.startswith("!"):
                spark.fails(sql[2:])
                db.fails(sql[2:])
            elif sql.startswith("?"):
                spark.run(sql[2:])
                db.fails(sql[2:], "not supported", "UNSUPPORTED")
            elif sql:
                compare(db, spark, sql)
        except (AssertionError, SparkError, silt.Error, pytest.fail.Exception) as fault:
            faults.append(f"{sql}\n    {type(fault).__name__}: {str(fault)[:600]}")
    assert not faults, "\n".join(faults)
