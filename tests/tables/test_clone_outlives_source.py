"""A shallow clone in the warehouse stays readable, whatever becomes of its source."""

import shutil

import pytest

from harness.delta import commit_path, data_files, deltars_rows
from harness.log_files import make_old

ROWS = [(1, "a"), (3, "b")]
EMPTY_IT = "SET delta_retention_check = false; TRUNCATE s.prod; VACUUM s.prod {} RETAIN 0 HOURS"


@pytest.fixture
def db(connect):
    db = connect()
    db.run("""CREATE SCHEMA s;
        CREATE TABLE s.prod (id INT, p TEXT) PARTITIONED BY (p) TBLPROPERTIES (
            'delta.enableDeletionVectors' = 'true', 'delta.enableRowTracking' = 'true');
        INSERT INTO s.prod VALUES (1, 'a'), (2, 'a'), (3, 'b'); DELETE FROM s.prod WHERE id = 2;
        CREATE TABLE stage SHALLOW CLONE s.prod""")
    return db


@pytest.mark.parametrize(
    "change",
    [
        "ALTER TABLE s.prod RENAME TO old",
        "ALTER TABLE s.prod RENAME TO old; CREATE TABLE s.prod AS SELECT 1 a; DROP TABLE s.prod",
        "ALTER TABLE s.prod RENAME TO main.old; DROP SCHEMA s CASCADE",
        "ALTER TABLE s.prod RENAME TO old; DROP TABLE s.old",
        "DROP TABLE s.prod",
        "DROP SCHEMA s CASCADE",
        EMPTY_IT.format("FULL"),
        EMPTY_IT.format("LITE"),
    ],
)
def test_its_rows_and_their_ids_stay(db, connect, change):
    row_ids = "SELECT id, _metadata.row_id FROM stage ORDER BY 1"
    before = db.rows(row_ids)
    db.run(change)
    assert connect().rows("FROM stage ORDER BY 1") == ROWS
    assert db.rows(row_ids) == before


def test_a_clone_takes_the_place_of_its_source(db, warehouse):
    db.run("""INSERT INTO stage VALUES (4, 'b'); ALTER TABLE s.prod RENAME TO old;
        ALTER TABLE stage RENAME TO s.prod; DROP TABLE s.old""")
    assert db.column("SHOW TABLES FROM s") == ["prod"]
    location = db.value("SELECT location FROM (DESCRIBE DETAIL s.prod)")
    assert deltars_rows(location) == [*ROWS, (4, "b")]
    assert not (warehouse / "s/prod").exists()
    assert db.rows("FROM table_changes('s.prod', 2)") == []


def test_a_clone_of_a_clone_outlives_both(db):
    db.run("""DELETE FROM stage WHERE id = 3; INSERT INTO stage VALUES (4, 'b'), (5, 'b');
        CREATE TABLE last SHALLOW CLONE stage; DROP TABLE stage; DROP TABLE s.prod""")
    assert db.column("SELECT id FROM last ORDER BY 1") == [1, 4, 5]


def test_vacuum_says_what_it_spares_and_takes_it_once_the_clone_is_gone(db, warehouse):
    db.run(EMPTY_IT.format(""))
    assert db.warnings == ["3 old files of s.prod stay, since a shallow clone reads them"]
    db.run("DROP TABLE stage; VACUUM s.prod RETAIN 0 HOURS")
    assert data_files(warehouse / "s/prod") == []


def test_a_warehouse_is_the_same_through_a_link(db, connect, warehouse, tmp_path):
    (tmp_path / "link").symlink_to(warehouse)
    connect(tmp_path / "link").run(EMPTY_IT.format("") + "; DROP TABLE s.prod")
    assert db.rows("FROM stage ORDER BY 1") == ROWS


def test_nothing_is_copied_when_no_file_is_deleted(db, warehouse, tmp_path):
    db.run(f"""CREATE TABLE far LOCATION '{tmp_path}/far' AS SELECT 1 AS id;
        CREATE TABLE near SHALLOW CLONE far; DROP TABLE far; ALTER TABLE s.prod RENAME TO old""")
    assert data_files(warehouse / "main") == []
    assert db.rows("FROM near") == [(1,)]


def test_a_drop_is_refused_if_the_clone_cannot_have_its_copies(db, warehouse):
    shutil.rmtree(warehouse / "s/prod/p=b")
    db.fails("DROP TABLE IF EXISTS s.prod", "shallow clone stage .* DROP the clone first")
    assert db.rows("FROM s.prod WHERE p = 'a'") == [(1, "a")]


def test_a_damaged_table_does_not_stop_a_drop(db, warehouse):
    db.run("CREATE TABLE broken AS SELECT 1 AS id")
    commit_path(warehouse / "main/broken", 0).write_text("{")
    db.run("DROP TABLE s.prod")
    assert ["main.broken" in warning for warning in db.warnings] == [True]
    assert db.rows("FROM stage ORDER BY 1") == ROWS


@pytest.fixture
def large(db, warehouse):
    """A warehouse whose record of clones is complete, with a table that warns if it is opened."""
    db.run("CREATE TABLE filler (id INT)")
    for number in range(21):
        shutil.copytree(warehouse / "main/filler", warehouse / f"main/filler{number}")
    shutil.rmtree(warehouse / ".clones")  # as an earlier release left it
    db.run("DROP TABLE filler")
    commit_path(warehouse / "main/filler0", 0).write_text("{")


@pytest.mark.usefixtures("large")
@pytest.mark.parametrize(
    "making",
    [
        "ALTER TABLE stage RENAME TO other; ALTER TABLE other RENAME TO last",
        "CREATE TABLE last SHALLOW CLONE s.prod",
        "CREATE TABLE last (id INT); CREATE OR REPLACE TABLE last SHALLOW CLONE s.prod",
        "CREATE TABLE delta.`far` SHALLOW CLONE s.prod; CREATE TABLE last LOCATION 'far'",
    ],
)
def test_a_large_warehouse_opens_only_its_clones(connect, making):
    db = connect()
    db.run(f"{making}; ALTER TABLE s.prod RENAME TO old; ALTER TABLE s.old RENAME TO prod")
    db.run(f"{EMPTY_IT.format('')}; DROP TABLE s.prod")
    assert db.rows("FROM last ORDER BY 1") == ROWS
    assert [warning for warning in db.warnings if "filler" in warning] == []


@pytest.mark.usefixtures("large")
def test_clones_that_the_record_lacks_are_found_again(db, warehouse):
    db.run("CREATE TABLE delta.`warehouse/main/by_path` SHALLOW CLONE s.prod; DROP TABLE filler1")
    shutil.copytree(warehouse / "main/stage", warehouse / "main/by_others")
    db.run("DROP TABLE filler0; MAINTAIN WAREHOUSE; DROP TABLE s.prod")
    assert db.rows("FROM by_path ORDER BY 1") == db.rows("FROM by_others ORDER BY 1") == ROWS


@pytest.mark.usefixtures("large")
def test_old_names_leave_the_record(db, warehouse):
    db.run("CREATE TABLE young SHALLOW CLONE s.prod; DROP TABLE young; DROP TABLE filler0")
    db.run("ALTER TABLE stage RENAME TO kept")
    record = warehouse / ".clones/main.schema"
    make_old(record / "stage.table", record / "kept.table")
    db.run("MAINTAIN WAREHOUSE")
    assert sorted(path.name for path in record.iterdir()) == ["kept.table", "young.table"]


@pytest.mark.stores
def test_in_a_bucket(s3, lake):
    db = lake(s3)
    db.run("""CREATE SCHEMA s; CREATE TABLE s.prod AS SELECT 1 AS id; INSERT INTO s.prod VALUES (2);
        CREATE TABLE stage SHALLOW CLONE s.prod; ALTER TABLE stage RENAME TO last""")
    db.run(f"{EMPTY_IT.format('')}; ALTER TABLE s.prod RENAME TO old; DROP TABLE s.old")
    assert [key for key in s3.files("lake/s/") if key.endswith(".parquet")] == []
    assert [row[1:4] for row in db.rows("MAINTAIN WAREHOUSE")] == [("last", "OPTIMIZE", "done")]
    url, options = s3.for_deltars("lake/main/stage")
    assert deltars_rows(url, storage_options=options) == [(1,), (2,)]
