"""Spark with the Unity Catalog connector and silt, taking turns on one table of the real server."""

from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial

import pytest

from harness import delta, require
from harness.proxy import ALWAYS, Reply
from harness.spark import HAS_CONNECTOR
from harness.unity import IS_REAL, needs_jars

pytestmark = [
    *needs_jars(IS_REAL and HAS_CONNECTOR),
    pytest.mark.spark,
    pytest.mark.usefixtures("real_server", "connector"),
]

TABLE = "/tables/t$"
CREATE = """CREATE TABLE t (id INT, v STRING) USING delta TBLPROPERTIES (
    'delta.feature.catalogManaged' = 'supported', 'delta.enableChangeDataFeed' = 'true',
    'delta.checkpointInterval' = '3')"""
MERGE = """MERGE INTO t USING (SELECT {0} AS id, 'merged' AS v UNION ALL SELECT {1}, 'new') s
    ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"""
# Each is run by the engine that did not run the one before, and leaves these rows.
TURNS = [
    ("INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')", {1: "a", 2: "b", 3: "c"}),
    ("UPDATE t SET v = 'changed' WHERE id = 1", {1: "changed", 2: "b", 3: "c"}),
    ("DELETE FROM t WHERE id = 2", {1: "changed", 3: "c"}),
    (MERGE.format(3, 4), {1: "changed", 3: "merged", 4: "new"}),
    ("INSERT OVERWRITE t VALUES (5, 'e')", {5: "e"}),
    ("RESTORE t TO VERSION AS OF 3", {1: "changed", 3: "c"}),
]


@pytest.fixture(scope="session")
def connector():
    require(HAS_CONNECTOR, "Spark's Unity Catalog connector (scripts/fetch-jars unity-spark)")


@pytest.fixture
def uc(uc):
    uc.run("USE c")
    return uc


@pytest.fixture
def spark(spark, unity):
    setting = f"SET spark.sql.catalog.{unity.name}"
    spark.run(
        f"{setting} = io.unitycatalog.spark.UCSingleCatalog",
        f"{setting}.uri = {unity.proxy.url}",
        f"{setting}.token = {unity.server.token}",
        f"USE {unity.name}.s",
    )
    return spark


@pytest.fixture(params=["silt first", "spark first"])
def engines(request, uc, spark):
    return (uc, spark) if request.param == "silt first" else (spark, uc)


def agreed(engines, sql):
    first, second = (engine.rows(sql) for engine in engines)
    assert first == second
    return first


def ids(engine):
    return engine.column("SELECT id FROM t ORDER BY id")


def before_the_next_commit(unity, act):
    def fault(request, forward):
        act()
        return forward(request)

    unity.proxy.on("POST", TABLE, fault)


def test_they_take_turns_on_a_managed_table(unity, uc, engines):
    engines[0].run(CREATE)
    for version, (sql, rows) in enumerate(TURNS, 1):
        engines[version % 2].run(sql)
        assert agreed(engines, "SELECT * FROM t ORDER BY id") == list(rows.items()), sql
        assert unity.load("t")["latest-table-version"] == version
    for version in (2, 3):
        travel = f"SELECT * FROM t VERSION AS OF {version} ORDER BY id"
        assert agreed(engines, travel) == list(TURNS[version - 1][1].items())
    histories = [
        [(row["version"], row["timestamp"]) for row in engine.dicts("DESCRIBE HISTORY t")]
        for engine in engines
    ]
    assert histories[0] == histories[1] and len(histories[0]) == len(TURNS) + 1
    moment = dict(histories[0])[4].strftime("%Y-%m-%d %H:%M:%S.%f")
    travel = f"SELECT * FROM t TIMESTAMP AS OF '{moment}' ORDER BY id"
    assert agreed(engines, travel) == list(TURNS[3][1].items())
    changes = "SELECT _commit_version, id, _change_type FROM table_changes('t', 2, 3) ORDER BY 1, 3"
    assert agreed(engines, changes) == [
        (2, 1, "update_postimage"),
        (2, 1, "update_preimage"),
        (3, 2, "delete"),
    ]
    assert list(unity.folder("t").glob("_delta_log/*3.checkpoint.*"))
    assert uc.warnings == []


def test_they_take_turns_at_altering_it(unity, uc, engines):
    engines[0].run(CREATE)
    turns = [
        "ALTER TABLE t SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'tier' = '1')",
        "ALTER TABLE t ADD COLUMN tags MAP<STRING, ARRAY<INT>>",
        "INSERT INTO t VALUES (1, 'a', NULL)",
        "ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0)",
        "ALTER TABLE t DROP COLUMN v",
        "ALTER TABLE t CLUSTER BY (id)",
        "INSERT INTO t VALUES (2, NULL)",
    ]
    for turn, sql in enumerate(turns, 1):
        engines[turn % 2].run(sql)
    for engine in engines:
        engine.fails("INSERT INTO t VALUES (0, NULL)", "positive")
    uc.run("ALTER TABLE t RENAME COLUMN tags TO labels")  # which the connector refuses to do
    assert agreed(engines, "SELECT id, labels FROM t ORDER BY id") == [(1, None), (2, None)]
    entry = unity.describe("t")
    assert {column["name"] for column in entry["columns"]} == {"id", "labels"}
    assert entry["properties"]["tier"] == "1"
    assert "delta.constraints.positive" in entry["properties"]


def test_each_builds_on_a_commit_that_the_other_has_not_published(unity, uc, engines):
    first, second = engines
    first.run(CREATE)

    def drop_reports(request, forward):
        return forward(request) if b"add-commit" in request.body else Reply(503)

    first.run("INSERT INTO t VALUES (1, 'a')")
    unity.proxy.on("POST", TABLE, drop_reports, times=ALWAYS)
    first.run("INSERT INTO t VALUES (2, 'b')")
    unity.proxy.clear()
    # Now it is as if the writer had died once the catalog said yes.
    folder = unity.folder("t")
    delta.commit_path(folder, 2).unlink()
    assert [commit["version"] for commit in unity.load("t")["commits"]] == [2]

    assert ids(second) == [1, 2]
    second.run("DELETE FROM t WHERE id = 1")
    assert agreed(engines, "SELECT id FROM t") == [(2,)]
    assert delta.versions(folder) == [0, 1, 2, 3]
    assert uc.warnings == []


def test_the_loser_of_a_race_retries_or_reports_the_conflict(unity, engines):
    loser, winner = engines
    loser.run(CREATE)
    before_the_next_commit(unity, partial(winner.run, "INSERT INTO t VALUES (1, 'winner')"))
    loser.run("INSERT INTO t VALUES (2, 'loser')")
    assert 409 in [request.status for request in unity.proxy.requests]

    before_the_next_commit(unity, partial(winner.run, "UPDATE t SET v = 'won' WHERE id = 1"))
    loser.fails("UPDATE t SET v = 'lost' WHERE id = 1", "(?i)concurrent|conflict")
    assert agreed(engines, "SELECT * FROM t ORDER BY id") == [(1, "won"), (2, "loser")]


def test_appends_at_the_same_time_all_land_once(unity, uc, spark):
    uc.run(CREATE)
    written = list(range(5))
    with ThreadPoolExecutor(1) as pool:
        theirs = pool.submit(spark.run, *(f"INSERT INTO t VALUES ({i}, 'spark')" for i in written))
        while not theirs.done() and len(written) < 100:
            uc.run(f"INSERT INTO t VALUES ({len(written)}, 'silt')")
            written.append(len(written))
            wait([theirs], timeout=0.2)
        theirs.result()
    assert ids(uc) == ids(spark) == written
    assert unity.load("t")["latest-table-version"] == len(written)


def test_they_take_turns_on_an_external_table(uc, engines, tmp_path):
    first, second = engines
    folder = tmp_path / ("my table" if first is uc else "t")  # Spark's CREATE refuses a space
    first.run(
        f"CREATE TABLE t (id INT, v STRING) USING delta PARTITIONED BY (v) LOCATION '{folder}'"
    )
    second.run("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
    first.run("DELETE FROM t WHERE id = 1")
    assert agreed(engines, "SELECT * FROM t") == [(2, "b")]
    second.run("DROP TABLE t")
    assert first.rows("SHOW TABLES") == []
    assert delta.versions(folder) == [0, 1, 2]
