"""A file that is gone is reported with its table and the way out."""

from pathlib import Path

from harness.delta import data_files


def test_a_shallow_clone_whose_source_lost_a_file(db, warehouse):
    db.run("CREATE TABLE source AS SELECT 1 AS id; CREATE TABLE c SHALLOW CLONE source")
    [file] = data_files(warehouse / "main" / "source")
    Path(file).unlink()
    db.fails("FROM c", f'version 0 of table ".*/c".*{Path(file).name}', "NOT_FOUND")


def test_changes_whose_files_were_vacuumed(db):
    db.run("CREATE TABLE t (id INT) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')")
    db.run("INSERT INTO t VALUES (1), (2); DELETE FROM t WHERE id = 1; INSERT INTO t VALUES (3)")
    db.run("SET delta_retention_check = false; VACUUM t RETAIN 0 HOURS")
    db.fails("FROM table_changes('t', 1)", 'changes of table ".*/t".*is missing', "NOT_FOUND")
    assert db.column("SELECT id FROM table_changes('t', 3)") == [3]
