"""delta_tables() says what each table needs, and MAINTAIN does it."""

import deltalake
import pytest

from harness.delta import commit_path, data_files, deltars_rows, versions
from harness.log_files import checkpoints, make_old, start_log
from harness.traces import local_files

NEEDS = "SELECT name, needs FROM delta_tables() WHERE needs <> []"
STEPS = "schema", "name", "action", "status"


def steps(db, sql):
    return [tuple(row[key] for key in STEPS) for row in db.dicts(sql)]


def fragment(db, name):
    db.run(f"CREATE TABLE {name} AS SELECT 1 AS id; INSERT INTO {name} VALUES (2)")


def leave_old_file(table, size):
    (table / "stray.parquet").write_bytes(b"x" * size)
    make_old(table / "stray.parquet")


def test_the_figures_are_those_of_the_files(db, warehouse):
    db.run("""CREATE SCHEMA s; CREATE TABLE s.t TBLPROPERTIES (
            'delta.enableDeletionVectors' = 'true', 'delta.targetFileSize' = '4000')
        AS SELECT 0::BIGINT AS id;
        INSERT INTO s.t SELECT hash(i) >> 1 FROM range(300) r(i);
        DELETE FROM s.t WHERE id IN (SELECT hash(i) >> 1 FROM range(1, 4) r(i));
        CREATE TABLE empty (id INT); CREATE TEMP TABLE own (id INT)""")
    sizes = [path.stat().st_size for path in data_files(warehouse / "s/t")]
    leave_old_file(warehouse / "s/t", 77)
    assert sorted(size < 2000 for size in sizes) == [False, True]
    assert db.rows("FROM delta_tables()") == [
        ("main", "empty", 0, 0, 0, 0, 0, 0, [], None),
        ("s", "t", 2, 2, sum(sizes), 1, 3, 77, ["OPTIMIZE", "VACUUM"], None),
    ]


def test_each_need_is_met_and_then_there_is_none(clock, warehouse):
    db = clock.connect(warehouse)
    fragment(db, "small")
    db.run("CREATE TABLE replaced AS SELECT 1 AS id")
    clock.advance(hours=1)
    db.run("""INSERT OVERWRITE replaced VALUES (2);
        CREATE TABLE sorted CLUSTER BY (id) AS SELECT 1 AS id; CREATE TABLE fine AS SELECT 1 id""")
    assert db.rows(NEEDS) == [("small", ["OPTIMIZE"]), ("sorted", ["OPTIMIZE"])]
    clock.advance(hours=1)
    assert [step[1:] for step in steps(db, "MAINTAIN WAREHOUSE")] == [
        ("small", "OPTIMIZE", "done"),
        ("sorted", "OPTIMIZE", "done"),
    ]
    assert db.rows(NEEDS) == db.rows("MAINTAIN WAREHOUSE") == []
    clock.advance(days=31)
    assert db.rows(NEEDS) == [
        (name, ["VACUUM", "VACUUM LOG"]) for name in ("replaced", "small", "sorted")
    ]
    db.run("MAINTAIN WAREHOUSE")
    assert db.rows(NEEDS) == []
    for name, ids in {"small": [1, 2], "replaced": [2], "sorted": [1], "fine": [1]}.items():
        table = warehouse / "main" / name
        assert len(data_files(table)) == 1
        assert deltars_rows(table) == [(n,) for n in ids]
        assert (versions(table)[0] == 0) == (name == "fine")


def test_a_log_that_its_writer_never_checkpoints_gets_one(db, warehouse):
    fragment(db, "t")
    db.run("OPTIMIZE t")
    table = warehouse / "main/t"
    deltalake.DeltaTable(table).alter.set_table_properties(
        {"delta.checkpointInterval": "2"},
        post_commithook_properties=deltalake.PostCommitHookProperties(create_checkpoint=False),
    )
    assert steps(db, "MAINTAIN SCHEMA main") == [("main", "t", "CHECKPOINT", "done")]
    assert checkpoints(table) == [3]


def test_a_dry_run_and_the_report_only_read(db, connect, warehouse):
    fragment(db, "t")
    leave_old_file(warehouse / "main/t", 5)
    before, reader = local_files(warehouse), connect(read_only=True)
    size = sum(path.stat().st_size for path in data_files(warehouse)) - 5
    assert reader.rows("MAINTAIN WAREHOUSE DRY RUN") == [
        ("main", "t", "OPTIMIZE", "needed", 2, size, None),
        ("main", "t", "VACUUM", "needed", 1, 5, None),
    ]
    assert reader.rows(NEEDS) == [("t", ["OPTIMIZE", "VACUUM"])]
    reader.fails("MAINTAIN WAREHOUSE", "read-only")
    assert local_files(warehouse) == before


def test_a_schema_is_maintained_alone(db):
    db.run("CREATE SCHEMA s")
    fragment(db, "t")
    fragment(db, "s.u")
    assert steps(db, "MAINTAIN SCHEMA warehouse.s") == [("s", "u", "OPTIMIZE", "done")]
    assert db.rows(NEEDS) == [("t", ["OPTIMIZE"])]


def test_one_tables_failure_stops_no_other(db, connect, warehouse):
    for name in "abc":
        fragment(db, name)
    commit_path(warehouse / "main/a", 1).write_text("{")
    data_files(warehouse / "main/b")[0].write_text("damaged")
    leave_old_file(warehouse / "main/b", 5)
    db = connect()
    [a, b, c] = db.column("SELECT error FROM delta_tables()")
    assert ("version 1 cannot be read" in a, b, c) == (True, None, None)
    assert steps(db, "MAINTAIN WAREHOUSE DRY RUN")[0] == ("main", "a", None, "failed")
    db.warnings.clear()
    db.fails("MAINTAIN WAREHOUSE", "2 of MAINTAIN's 4 steps failed.* main.a: .*version 1", "ERROR")
    failures = [warning for warning in db.warnings if "MAINTAIN goes on" in warning]
    assert ["main.a" in failures[0], "main.b" in failures[1]] == [True, True]
    assert (len(data_files(warehouse / "main/b")), versions(warehouse / "main/c")) == (2, [0, 1, 2])


def test_a_table_that_silt_cannot_write_is_skipped(db, warehouse):
    protocol = {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["novelty"]}
    start_log(warehouse / "main/t", protocol=protocol)
    [row] = db.dicts("MAINTAIN WAREHOUSE")
    assert (row["status"], "novelty" in row["error"]) == ("skipped", True)
    assert db.rows("SELECT numFiles, needs FROM delta_tables()") == [(0, None)]


def test_what_a_clone_reads_is_no_waste(clock, warehouse):
    db = clock.connect(warehouse)
    db.run("CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE copy SHALLOW CLONE t; TRUNCATE t")
    clock.advance(days=8)
    assert db.rows(NEEDS) == db.rows("MAINTAIN WAREHOUSE") == []
    assert db.rows("FROM copy") == [(1,)]


def test_the_report_sees_a_transactions_own_tables(db):
    db.run("BEGIN; CREATE TABLE t AS SELECT 1 AS id")
    assert db.rows("SELECT name, numFiles, error FROM delta_tables()") == [("t", 1, None)]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("MAINTAIN", "WAREHOUSE or SCHEMA"),
        ("MAINTAIN SCHEMA nowhere", "does not exist"),
        ("MAINTAIN SCHEMA 'folder'", "not a path"),
        ("MAINTAIN SCHEMA temp.main", "no schemas"),
        ("BEGIN; MAINTAIN WAREHOUSE", "inside a transaction"),
        ("FROM delta_tables('main')", "no arguments"),
    ],
)
def test_refusals(db, sql, message):
    db.fails(sql, message)


def test_an_atomic_schemas_dropped_tables_go_in_time(clock, warehouse):
    db = clock.connect(warehouse)
    db.run("CREATE SCHEMA s WITH (atomic = true)")
    fragment(db, "s.t")
    db.run("CREATE TABLE copy SHALLOW CLONE s.t; DROP TABLE s.t")
    assert db.rows("MAINTAIN SCHEMA s") == []
    clock.advance(days=8)
    assert steps(db, "MAINTAIN SCHEMA s DRY RUN") == [("s", None, "VACUUM SCHEMA", "needed")]
    assert steps(db, "MAINTAIN SCHEMA s") == [("s", None, "VACUUM SCHEMA", "done")]
    assert data_files(warehouse / "s") == []
    assert db.column("FROM copy ORDER BY 1") == [1, 2]


def test_a_schema_that_cannot_be_listed_stops_no_other(db, connect, warehouse):
    db.run("CREATE SCHEMA a WITH (atomic = true); CREATE TABLE a.t (id INT)")
    fragment(db, "t")
    for entry in (warehouse / "a").glob("[._]*/*.json"):
        entry.write_text("{")
    db = connect()
    listed = db.rows("SELECT schema, name, error IS NULL FROM delta_tables() ORDER BY 1")
    assert listed == [("a", None, False), ("main", "t", True)]
    db.fails("MAINTAIN WAREHOUSE", "1 of MAINTAIN's 2 steps failed.* in a: ")
    assert db.rows(NEEDS) == []


def test_a_table_with_no_columns_yet_needs_nothing(db):
    db.run("CREATE TABLE t")
    assert db.rows("SELECT needs, error FROM delta_tables()") == [([], None)]
