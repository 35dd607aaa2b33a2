"""The warehouse folder, as it looks on disk."""

import json

import deltalake
import pyarrow as pa
import pytest

from harness import delta


def tree(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*"))


def test_default_warehouse_is_made_only_when_first_written(cli, tmp_path):
    cli("-c", "SELECT 1; SHOW TABLES; SHOW ALL TABLES; CREATE TEMP TABLE t (i INT)", cwd=tmp_path)
    assert not (tmp_path / "silt-warehouse").exists()
    cli("-c", "CREATE TABLE t AS SELECT 1 AS i", cwd=tmp_path)
    assert delta.deltars_rows(tmp_path / "silt-warehouse/main/t") == [(1,)]


def test_drop_deletes_only_tables_inside_the_warehouse(db, warehouse, tmp_path):
    db.run("CREATE SCHEMA s; CREATE TABLE s.inside AS SELECT 1 AS i")
    db.run("CREATE TABLE s.outside LOCATION 'elsewhere' AS SELECT 2 AS i")
    db.run(f"CREATE TABLE s.second_name LOCATION '{warehouse}/s/inside'")
    assert db.column("SHOW TABLES IN s") == ["inside", "outside", "second_name"]

    db.run("DROP TABLE s.second_name")
    assert db.value("FROM s.inside") == 1
    db.run("DROP TABLE s.inside; DROP TABLE s.outside")
    assert tree(warehouse) == ["s"]
    assert delta.deltars_rows(tmp_path / "elsewhere") == [(2,)]


def test_a_link_cannot_lead_drop_outside(db, warehouse, tmp_path):
    db.run("CREATE TABLE delta.`precious` AS SELECT 1 AS i; CREATE TABLE anchor (i INT)")
    before = tree(tmp_path / "precious")
    link = {"format": 1, "location": (tmp_path / "precious").as_uri(), "owned": True}
    (warehouse / "main/forged.link").write_text(json.dumps(link))
    (warehouse / "main/symbolic").symlink_to(tmp_path / "precious")
    (warehouse / "main/anchor/inner").symlink_to(tmp_path / "precious")
    assert db.rows("FROM forged, symbolic") == [(1, 1)]

    db.run("DROP TABLE forged; DROP TABLE symbolic; DROP TABLE anchor")
    assert tree(warehouse) == ["main"]
    assert tree(tmp_path / "precious") == before


def test_drop_schema_keeps_files_that_belong_to_no_table(db, warehouse):
    db.run("CREATE SCHEMA s; CREATE TABLE s.t (i INT)")
    (warehouse / "s/notes.txt").write_text("mine")
    db.fails("DROP SCHEMA s CASCADE", "notes.txt")
    assert tree(warehouse) == ["s", "s/notes.txt"]


def test_link_format_is_as_documented(db, warehouse, tmp_path):
    db.run("CREATE TABLE t (i INT) LOCATION 'a b'")
    link = warehouse / "main/t.link"
    location = (tmp_path / "a b").as_uri()
    assert json.loads(link.read_text()) == {"format": 1, "location": location, "owned": False}
    link.write_text(json.dumps({"format": 2}))
    db.fails("FROM t", "t.link.*newer silt", "UNSUPPORTED")
    link.write_text("{")
    db.fails("FROM t", "t.link", "CORRUPT")


@pytest.mark.parametrize("name", ["..", "a/b", "a.link", 'it\'s "q"', "%2e", "*", "ñ\n;", " "])
def test_any_name_is_one_folder_inside_its_schema(connect, warehouse, name):
    quoted = '"' + name.replace('"', '""') + '"'
    connect().run(f"CREATE SCHEMA {quoted}; CREATE TABLE {quoted}.{quoted} AS SELECT 1 AS i")
    [log] = warehouse.parent.rglob("_delta_log")
    assert log.parents[2] == warehouse

    db = connect()
    db.run(f"USE {quoted}")
    assert db.column("SHOW TABLES") == [name]
    assert db.value(f"FROM {quoted}") == 1
    db.run(f"DROP SCHEMA {quoted} CASCADE")
    assert tree(warehouse) == []


def test_an_overlong_name_is_refused(db):
    db.fails(f"CREATE TABLE {'x' * 300} (i INT)", "200 bytes", "INVALID")
    db.fails(f"FROM {'x' * 300}", status="NOT_FOUND")


def test_a_table_put_in_the_folder_by_another_engine_is_found(db, warehouse):
    deltalake.write_deltalake(warehouse / "Raw Data/Events", pa.table({"i": [1]}))
    assert db.column('SHOW TABLES IN "raw data"') == ["events"]
    db.run('INSERT INTO "RAW DATA".events VALUES (2)')
    assert delta.deltars_rows(warehouse / "Raw Data/Events") == [(1,), (2,)]
    db.fails('CREATE TABLE "raw data".EVENTS (i INT)', status="EXISTS")


def test_rename_moves_the_folder_or_the_link(db, warehouse):
    db.run("CREATE SCHEMA s; CREATE TABLE a AS SELECT 1 AS i")
    db.run("CREATE TABLE b LOCATION 'elsewhere' AS SELECT 2 AS i")
    db.fails("ALTER TABLE a RENAME TO b", status="EXISTS")
    db.run("ALTER TABLE a RENAME TO s.c; ALTER TABLE b RENAME TO a")
    assert db.rows("FROM s.c, a") == [(1, 2)]
    assert sorted(path.name for path in warehouse.glob("*/*")) == ["a.link", "c"]
    db.fails("FROM b", status="NOT_FOUND")


def test_a_table_dropped_and_made_again_elsewhere_is_seen_anew(db, connect):
    db.run("CREATE TABLE t AS SELECT 1 AS i")
    assert db.value("FROM t") == 1
    connect().run("DROP TABLE t; CREATE TABLE t AS SELECT 'new' AS word")
    assert db.dicts("FROM t") == [{"word": "new"}]
    assert db.column("SELECT column_name FROM information_schema.columns") == ["word"]
