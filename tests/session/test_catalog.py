"""What DuckDB's catalog shows of Delta tables, what that costs, and its delta extension's options."""

import shutil

import pytest

from harness.foreign import ForeignTable, field


@pytest.fixture
def beside_broken(db, warehouse):
    """A query that opens a table which it does not need gets a warning."""
    db.run(
        "CREATE SCHEMA s; CREATE TABLE t (a INT); CREATE TABLE s.t (b INT); CREATE TABLE s.u (c INT)"
    )
    log = warehouse / "main/broken/_delta_log"
    log.mkdir(parents=True)
    (log / "00000000000000000000.json").write_text("not JSON\n")
    (warehouse / "main/no_table").mkdir()
    return db


@pytest.mark.parametrize(
    ("condition", "columns"),
    [
        ("table_name = 't'", ["a", "b"]),
        ("'t' = table_name AND table_schema = 'main'", ["a"]),
        ("table_name = 'T'", []),
        ("table_name = 'no_table'", []),
        ("upper(table_name) IN ('T', 'U')", ["a", "b", "c"]),
        ("table_name ILIKE 'U%' OR table_schema || table_name = 'maint'", ["a", "c"]),
        ("table_schema = 's' AND column_name > 'b'", ["c"]),
        ("table_catalog = 'memory'", []),
    ],
)
def test_a_listing_opens_only_the_tables_that_it_asks_for(beside_broken, condition, columns):
    query = f"SELECT column_name FROM information_schema.columns WHERE {condition} ORDER BY 1"
    assert beside_broken.column(query) == columns
    assert beside_broken.warnings == []


def test_each_listing_in_a_query_has_its_own_conditions(beside_broken):
    count = "(SELECT count(*) FROM information_schema.tables WHERE table_name {})"
    counts = ", ".join(count.format(c) for c in ("= 't'", "= 'u'", "< 'u' OR table_type = ''"))
    assert beside_broken.rows(f"SELECT {counts}") == [(2, 1, 2)]


def test_a_broken_table_is_left_out_with_a_warning_and_spoils_no_suggestion(beside_broken):
    db = beside_broken
    db.fails("FROM brokn", 'Did you mean "broken"', "NOT_FOUND")
    assert db.column("SHOW TABLES") == ["broken", "t"]
    assert db.warnings == []
    assert db.column("SELECT table_name FROM duckdb_tables() ORDER BY 1") == ["t", "t", "u"]
    assert [warning.split(":")[0] for warning in db.warnings] == ['table "broken" is left out']


def test_listings_and_views_that_bind_on_many_threads_agree(db, connect, warehouse):
    db.run("CREATE TABLE t0 AS SELECT 1 AS a, 2 AS b; ATTACH 'views.duckdb'")
    for i in range(1, 40):
        shutil.copytree(warehouse / "main/t0", warehouse / f"main/t{i}")
        db.run(f"CREATE VIEW views.v{i} AS FROM warehouse.main.t{i}")
    db.run("DETACH views")
    other = connect()
    other.run("SET threads = 8; SET preserve_insertion_order = false; ATTACH 'views.duckdb'")
    listings = " UNION ALL ".join(["SELECT table_name FROM information_schema.columns"] * 6)
    assert other.value(f"SELECT count(*) FROM ({listings})") == 6 * 2 * (40 + 39)


@pytest.fixture
def table():
    t = ForeignTable("t", field("x", "long"), features=["deletionVectors"])
    t.add({"x": [1, 2, 3]}, name="a.parquet", vector=t.vector([0, 2]))
    t.add({"x": [4]}, name="b.parquet")
    return t


def test_the_pushdown_options_change_no_answer(db, table):
    for mode in ("none", "ALL", "constant_only", "dynamic_only"):
        scan = f"delta_scan('./t', pushdown_filters = '{mode}', pushdown_partition_info = false)"
        assert db.column(f"FROM {scan} WHERE x > 2") == [4]
        db.run(f"ATTACH './t' (TYPE delta, PUSHDOWN_FILTERS '{mode}', PUSHDOWN_PARTITION_INFO 0)")
        assert db.column("FROM t WHERE x > 2") == [4]
    db.fails("FROM delta_scan('./t', pushdown_filters = 'some')", "dynamic_only", "INVALID")
    db.fails("ATTACH './t' (TYPE delta, PUSHDOWN_FILTERS 'some')", "dynamic_only", "INVALID")
    db.fails("FROM delta_scan('./t', version = 1, timestamp = now())", "not both", "INVALID")


def test_each_row_can_name_its_file(db, table):
    rows = [(2, str(table.path / "a.parquet")), (4, str(table.path / "b.parquet"))]
    assert db.rows("FROM delta_scan('./t', filename = 1) ORDER BY x") == rows
    assert db.rows("SELECT x, f FROM delta_scan('./t', filename = 'f') ORDER BY x") == rows
    assert db.column("FROM delta_scan('./t', filename = false) ORDER BY x") == [2, 4]
    assert db.rows("FROM delta_scan('./t', file_row_number = 1) ORDER BY x") == [(2, 1), (4, 0)]
    db.run("ATTACH './t' (TYPE delta, FILENAME true)")
    assert db.rows("SELECT x, filename FROM t ORDER BY x") == rows
    db.fails("FROM delta_scan('./t', filename = 'x')", 'column named "x" already', "INVALID")


def test_files_are_listed_at_a_version_with_their_deleted_rows(db, table):
    listed = (
        "SELECT parse_filename(#1), #5 FROM delta_list_files('./t', delete_count = 1{}) ORDER BY 1"
    )
    assert db.rows(listed.format("")) == [("a.parquet", 2), ("b.parquet", 0)]
    assert db.rows(listed.format(", version = 1")) == [("a.parquet", 2)]


def test_domains_are_rows_and_tags(db, table):
    def domain(name, configuration, removed=False):
        return {
            "domainMetadata": {"domain": name, "configuration": configuration, "removed": removed}
        }

    table.commit(domain("app", '{"k":1}'), domain("old", "x"), domain("delta.own", "{}"))
    table.commit(domain("old", "x", removed=True))
    listed = "FROM delta_domain_metadata('./t'{}) ORDER BY domain"
    assert db.rows(listed.format("")) == [("app", '{"k":1}')]
    assert db.rows(listed.format(", version = 3")) == [("app", '{"k":1}'), ("old", "x")]
    assert db.rows(listed.format(", version = 0")) == []
    db.run("ATTACH './t' (TYPE delta)")
    assert db.value("SELECT tags FROM duckdb_tables() WHERE database_name = 't'") == {
        "app": '{"k":1}'
    }
