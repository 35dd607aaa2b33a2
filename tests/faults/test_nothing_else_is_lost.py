"""Statements that could take a table, or files, that they were not aimed at."""

from pathlib import Path

import pytest

from harness import delta


@pytest.mark.parametrize("target", ["", "/main/t", "/main/t/p=1"])
def test_a_plain_copy_does_not_empty_a_tables_folder(db, warehouse, target):
    db.run("CREATE TABLE t PARTITIONED BY (p) AS SELECT 1 AS i, 1 AS p")
    copy = "COPY (SELECT 2 AS i, 2 AS p) TO '{}' (PARTITION_BY (p), OVERWRITE)"
    db.fails(copy.format(f"{warehouse}{target}"), "add FORMAT delta", "DENIED")
    assert delta.deltars_rows(warehouse / "main/t") == [(1, 1)]
    db.run(copy.format("plain") + ";" + copy.format("plain"))


@pytest.mark.parametrize("option", ["", ", OVERWRITE", ", APPEND"])
def test_a_copy_warns_of_files_that_vacuum_would_then_delete(db, option):
    Path("papers").mkdir()
    Path("papers/thesis.txt").write_text("the only copy")
    db.run(f"COPY (SELECT 1 AS i) TO 'papers' (FORMAT delta{option})")
    [warning] = db.warnings
    assert "thesis.txt" in warning and "VACUUM" in warning
    assert Path("papers/thesis.txt").read_text() == "the only copy"
    assert db.rows("FROM delta_scan('papers')") == [(1,)]


def test_drop_spares_a_table_inside_the_folder(db, warehouse):
    db.run(f"""CREATE SCHEMA s; CREATE TABLE s.t AS SELECT 1 AS i;
               CREATE TABLE inside LOCATION '{warehouse}/s/t/sub' AS SELECT 2 AS i""")
    for statement in ("DROP TABLE s.t", "DROP SCHEMA s CASCADE"):
        db.fails(statement, 'another table, in "sub"', "DENIED")
    assert db.rows("FROM s.t, inside") == [(1, 2)]


def test_replacing_a_table_at_another_location_leaves_its_rows(db):
    db.run("CREATE TABLE t LOCATION 'here' AS SELECT 1 AS i")
    db.fails("CREATE OR REPLACE TABLE t LOCATION 'there' AS SELECT 2 AS i", "it is at .*here")
    assert db.value("FROM t") == 1
    db.run("CREATE OR REPLACE TABLE t LOCATION './here/' AS SELECT 3 AS i")
    assert db.value("FROM t") == 3
