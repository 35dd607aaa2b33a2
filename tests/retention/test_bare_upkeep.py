"""VACUUM and CHECKPOINT without a table are DuckDB's, and do nothing for Delta tables."""

import pytest


@pytest.mark.parametrize(
    "statement", ["VACUUM", "vacuum analyze", "CHECKPOINT", "FORCE CHECKPOINT"]
)
def test_a_warning_says_what_to_write_instead(cli, warehouse, statement):
    verb = "VACUUM" if "vacuum" in statement.lower() else "CHECKPOINT"
    said = cli(warehouse, stdin=f"CREATE TABLE t (i INT); {statement};").stderr
    assert said.startswith("Warning: ") and f"write {verb} table_name" in said


def test_there_is_none_for_a_table_or_for_duckdbs_own_database(cli, warehouse):
    script = """CREATE TABLE t (i INT); VACUUM t; CHECKPOINT t;
        ATTACH 'own.db' AS own; CHECKPOINT own; USE own; CHECKPOINT; VACUUM;"""
    assert cli(warehouse, stdin=script).stderr == ""
