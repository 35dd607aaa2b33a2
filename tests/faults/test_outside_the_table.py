"""No path in a log, and no symbolic link, leads a delete outside the table."""

import contextlib
import os

import pytest

import silt
from harness.delta import data_files, versions, write_commit

CLEAN_UPS = ["VACUUM t RETAIN 0 HOURS", "VACUUM t LITE RETAIN 0 HOURS", "DROP TABLE t"]


@pytest.fixture
def table(db, warehouse):
    db.run("""SET delta_retention_check = false;
        CREATE TABLE t (id INT, p TEXT) PARTITIONED BY (p); INSERT INTO t VALUES (1, 'a')""")
    return warehouse / "main/t"


@pytest.fixture
def precious(tmp_path):
    """An old file outside the warehouse, which must outlive the test."""
    file = tmp_path / "elsewhere/precious.parquet"
    file.parent.mkdir()
    file.write_text("irreplaceable")
    os.utime(file, (0, 0))
    yield file
    assert file.read_text() == "irreplaceable"


def remove_from_log(table, paths):
    removes = [{"remove": {"path": p, "deletionTimestamp": 1, "dataChange": True}} for p in paths]
    write_commit(table, versions(table)[-1] + 1, removes)


@pytest.mark.parametrize("statement", CLEAN_UPS)
def test_paths_in_the_log(db, table, precious, statement):
    climb = "../../../elsewhere/precious.parquet"
    assert (table / climb).samefile(precious)
    spellings = [climb, f"p=a/../{climb}", climb.replace("..", "%2E%2E"), climb.replace("/", "%2F")]
    remove_from_log(table, [*spellings, str(precious), precious.as_uri(), f"{table}/{climb}"])
    db.run(statement)


@pytest.mark.parametrize("statement", CLEAN_UPS)
def test_symbolic_links_inside_the_table(db, table, precious, statement):
    (table / "p=b").symlink_to(precious.parent)
    (table / "p=a/link.parquet").symlink_to(precious)
    (table / "loop").symlink_to(table)
    remove_from_log(table, ["p=b/precious.parquet", "p=a/link.parquet"])
    db.run(statement)
    if "VACUUM" in statement:
        assert db.rows("FROM t") == [(1, "a")]


def test_vacuum_keeps_a_link_through_which_live_files_are_reached(db, table, tmp_path):
    (table / "p=a").rename(tmp_path / "other disk")
    (table / "p=a").symlink_to(tmp_path / "other disk")
    db.run("VACUUM t RETAIN 0 HOURS")
    assert db.rows("FROM t") == [(1, "a")]


def test_vacuum_keeps_a_file_that_the_log_names_through_a_link(db, table, warehouse, tmp_path):
    (tmp_path / "alias").symlink_to(table)
    [file] = data_files(table)
    file.rename(table / "moved.parquet")
    add = {"partitionValues": {"p": "a"}, "size": 1, "modificationTime": 1, "dataChange": True}
    remove_from_log(table, [str(file.relative_to(table))])
    write_commit(table, 3, [{"add": add | {"path": (tmp_path / "alias/moved.parquet").as_uri()}}])
    db.run("VACUUM t RETAIN 0 HOURS")
    assert db.rows("FROM t") == [(1, "a")]


@pytest.mark.parametrize("statement", ["DROP TABLE linked.t", "DROP SCHEMA linked CASCADE"])
def test_drop_does_not_follow_a_linked_schema(db, table, warehouse, tmp_path, statement):
    db.run("COPY (FROM t) TO 'outside/t' (FORMAT delta)")
    (warehouse / "linked").symlink_to(tmp_path / "outside")
    with contextlib.suppress(silt.Error):
        db.run(statement)
    assert db.rows("FROM delta_scan('outside/t')") == [(1, "a")]


def test_drop_does_not_follow_a_linked_table(db, table, warehouse, tmp_path):
    db.run("COPY (FROM t) TO 'outside' (FORMAT delta)")
    (warehouse / "main/linked").symlink_to(tmp_path / "outside")
    db.run("DROP TABLE linked")
    assert db.rows("FROM delta_scan('outside')") == [(1, "a")]


@pytest.mark.parametrize("statement", ["VACUUM c RETAIN 0 HOURS", "DROP TABLE c"])
def test_a_shallow_clone_never_deletes_its_sources_files(db, table, statement):
    db.run(f"CREATE TABLE c SHALLOW CLONE t; TRUNCATE c; {statement}")
    assert db.rows("FROM t") == [(1, "a")]


@pytest.mark.parametrize("folder", ["a*", "a?", "[a]b", "a\\b*", "**"])
def test_pattern_characters_in_a_location_match_no_other_table(connect, tmp_path, folder):
    for name in ("ab", folder):
        connect(tmp_path / name).run("CREATE TABLE t AS SELECT ? AS own", [name])
        connect(tmp_path / name).run("CHECKPOINT t")
    db = connect(tmp_path / folder)
    assert db.column("FROM t") == [folder]
    assert db.warnings == []
