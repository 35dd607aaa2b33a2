"""RETURNING and EXPLAIN on INSERT, UPDATE, DELETE and MERGE."""

import re

import pytest

from harness.delta import deltars_rows, versions

LAYOUTS = {
    "plain": "",
    "vectors": "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')",
    "partitioned": """PARTITIONED BY (p) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true',
                                                        'delta.enableRowTracking' = 'true')""",
}
COLUMNS = "(id INT, v VARCHAR DEFAULT 'none', p INT)"
SOURCE = "(VALUES (1, 'one'), (2, 'two'), (40, 'forty')) s(id, v)"
MERGE = f"""MERGE INTO t USING {SOURCE} ON t.id = s.id WHEN MATCHED AND t.id = 1 THEN DELETE
            WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)
            WHEN NOT MATCHED BY SOURCE AND id = 15 THEN UPDATE SET v = NULL"""
CHANGES = [
    "INSERT INTO t (id, p) VALUES (50, 1), (51, 2)",
    "INSERT INTO t SELECT id + 100, v, p FROM t WHERE id < 3",
    "UPDATE t SET v = v || '!', p = 7 WHERE id IN (1, 12)",
    f"UPDATE t SET v = s.v FROM {SOURCE} WHERE s.id = t.id",
    "UPDATE t SET v = 'x' WHERE id < 0",
    "DELETE FROM t WHERE id % 7 = 1",
    "DELETE FROM t WHERE p = 1",
    "DELETE FROM t",
    MERGE,
]


@pytest.fixture
def table(tmp_path):
    return tmp_path / "t"


def fill(db):
    for first in (0, 10):
        db.run(f"INSERT INTO t SELECT i, 'v' || i, i // 10 FROM range({first}, {first + 10}) r(i)")


@pytest.fixture
def create(db, table):
    def create(layout=""):
        db.run(f"CREATE TABLE t {COLUMNS} {layout} LOCATION '{table}'")
        fill(db)

    return create


@pytest.fixture
def model(connect, tmp_path):
    """The same rows in a table of DuckDB's own."""
    model = connect(tmp_path / "unused")
    model.run(f"CREATE TEMP TABLE t {COLUMNS}")
    fill(model)
    return model


def unordered(rows):
    return sorted(rows, key=repr)


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_the_rows_are_those_that_duckdb_returns(db, create, model, layout):
    create(layout)
    for change in CHANGES[:-1]:
        statement = f"{change} RETURNING *, id * 2 AS twice, t.v, (id, p), to_json(t)"
        for each in (db, model):
            each.run("BEGIN")
        assert unordered(db.rows(statement)) == unordered(model.rows(statement)), change
        assert unordered(db.rows("FROM t")) == unordered(model.rows("FROM t"))
        for each in (db, model):
            each.run("ROLLBACK")


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_merge_says_what_it_did_to_each_row(db, create, layout):
    """DuckDB's own MERGE returns wrong values for the rows that it updates, so it is no model."""
    create(layout)
    assert sorted(db.rows(f"{MERGE} RETURNING *, merge_action, lower(t.merge_action)[1]")) == [
        (1, "v1", 0, "DELETE", "d"),
        (2, "two", 0, "UPDATE", "u"),
        (15, None, 1, "UPDATE", "u"),
        (40, "none", None, "INSERT", "i"),
    ]


def test_columns_are_named_as_in_duckdb(cli, db, create, table):
    create()
    printed = cli(
        db.warehouse,
        "-csv",
        "-c",
        "DELETE FROM t WHERE id = 3 RETURNING id, * EXCLUDE p, -id AS n, id + 1",
    )
    assert printed.stdout.splitlines() == ["id,id,v,n,(id + 1)", "3,3,v3,-3,4"]
    assert len(deltars_rows(table)) == 19


def test_values_are_returned_as_stored_and_in_order(db, table):
    db.run(f"""CREATE TABLE t (k BIGINT GENERATED ALWAYS AS IDENTITY, n DECIMAL(4, 1), c CHAR(3),
               p STRING, twice DECIMAL(6, 1) GENERATED ALWAYS AS (n * 2), x DOUBLE)
               PARTITIONED BY (p) LOCATION '{table}'""")
    given = db.rows("""INSERT INTO t (n, c, p, x) VALUES (1.26, 'a', 'z', random()),
                       (2, 'b', '', random()), (3, NULL, 'z', random()) RETURNING *""")
    assert given == db.rows("FROM t ORDER BY k") == sorted(deltars_rows(table))
    assert [(k, float(twice), c, p) for k, _, c, p, twice, _ in given] == [
        (1, 2.6, "a  ", "z"),
        (2, 4.0, "b  ", None),
        (3, 6.0, None, "z"),
    ]
    given = db.rows("""MERGE INTO t USING range(3, 5) s(k) USING (k)
                       WHEN MATCHED THEN UPDATE SET n = 9, x = random()
                       WHEN NOT MATCHED THEN INSERT (n, x) VALUES (5, random()) RETURNING *""")
    assert sorted(given) == sorted(deltars_rows(table))[2:]


@pytest.mark.parametrize("change", [c for c in CHANGES if "< 0" not in c])
def test_an_expression_that_fails_commits_nothing(db, create, table, change):
    create()
    before = sorted(table.rglob("*"))
    db.fails(f"{change} RETURNING error('no ' || id)", "no ")
    assert sorted(table.rglob("*")) == before


@pytest.mark.parametrize(
    "refused", ["nope", "count(*)", "(SELECT 1)", "rank() OVER ()", "merge_action", "s.id"]
)
def test_a_refused_list_leaves_the_transaction_as_it_was(db, create, table, refused):
    create()
    db.run("BEGIN; DELETE FROM t WHERE id > 1")
    db.fails(f"DELETE FROM t USING {SOURCE} WHERE s.id = t.id RETURNING {refused}")
    db.run("COMMIT")
    assert deltars_rows(table) == [(0, "v0", 0), (1, "v1", 0)]


def test_a_statement_that_does_not_land_gives_no_rows(db, create, table):
    create()
    batch = "INSERT INTO t WITH (txnAppId = 'a', txnVersion = 1) VALUES (30, 'x', 3) RETURNING id"
    assert db.rows(batch) == [(30,)]
    assert db.rows(batch) == []
    replace = "INSERT INTO t REPLACE WHERE id = 1 VALUES (1, 'new', 0) RETURNING v"
    assert db.rows(replace) == [("new",)]


def files_kept(plan):
    return re.findall(r"kept (\d+) of (\d+) files", dict(plan)["delta_files"])


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_explain_changes_nothing(db, create, table, layout):
    create(layout)
    before = sorted(table.rglob("*"))
    others = [
        "TRUNCATE t",
        "INSERT OVERWRITE t FROM t",
        "INSERT INTO t REPLACE WHERE id < 3 FROM t",
    ]
    db.run("BEGIN")
    for change in CHANGES + others:
        assert db.rows(f"EXPLAIN {change}")
    db.run("COMMIT")
    assert db.rows(f"EXPLAIN {CHANGES[0]} RETURNING *")[0][0] == "physical_plan"
    assert sorted(table.rglob("*")) == before
    db.fails("EXPLAIN UPDATE t SET v = nope", "nope")


@pytest.mark.parametrize("change", [
    "INSERT INTO t FROM t WHERE id = 3",
    "UPDATE t SET v = 'x' WHERE id = 3",
    "DELETE FROM t WHERE id = 3",
    "DELETE FROM t WHERE p = 0",
    "MERGE INTO t USING (SELECT 3 AS id) USING (id) WHEN MATCHED THEN DELETE",
])  # fmt: skip
def test_explain_shows_the_files_kept_and_analyze_runs(db, create, model, table, change):
    create("PARTITIONED BY (p)")
    assert files_kept(db.rows(f"EXPLAIN {change}")) == [("1", "2")]
    assert versions(table)[-1] == 2
    assert files_kept(db.rows(f"EXPLAIN ANALYZE {change} RETURNING id")) == [("1", "2")]
    model.run(change)
    assert unordered(deltars_rows(table)) == unordered(model.rows("FROM t"))


def test_explain_draws_no_values_and_reads_no_rows_into_the_transaction(db, connect, create):
    create()
    db.run("CREATE TEMP SEQUENCE q; CREATE TEMP MACRO draw() AS nextval('q')")
    db.run("BEGIN; INSERT INTO t VALUES (70, 'x', 7)")
    db.rows("EXPLAIN DELETE FROM t WHERE id = draw()")
    plan = db.rows(
        "EXPLAIN MERGE INTO t USING (SELECT draw() AS id) USING (id) WHEN MATCHED THEN DELETE"
    )
    assert files_kept(plan) == [("3", "3")]
    connect().run("DELETE FROM t WHERE id = 1")
    db.run("COMMIT")
    assert db.value("SELECT draw()") == 1
