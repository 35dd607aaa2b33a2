"""What the catalog's managed-tables specification asks of a client, beyond commits."""

import json

import pytest

from harness.proxy import ALWAYS, Reply, answer, reset

pytestmark = [pytest.mark.unity, pytest.mark.xdist_group("unity")]


def amend(change):
    """Lets `change` alter the server's JSON."""

    def fault(request, forward):
        body = json.loads(forward(request).body)
        change(body)
        return Reply(200, json.dumps(body).encode())

    return fault


def actions(unity, version):
    lines = (unity.folder("t") / f"_delta_log/{version:020}.json").read_text().splitlines()
    return [next(iter(json.loads(line).items())) for line in lines]


def test_a_user_who_is_denied_the_delta_api_gets_the_core_one(unity, attach, tmp_path):
    attach().run("CREATE TABLE c.managed AS SELECT 1 AS id")
    unity.proxy.on("", "/delta/v1/", answer(403, '{"message": "not enabled"}'), ALWAYS)
    db = attach()
    db.run(
        f"CREATE TABLE c.t LOCATION '{tmp_path}/t' AS SELECT 1 AS id; INSERT INTO c.t VALUES (2)"
    )
    assert db.column("FROM c.t ORDER BY id") == [1, 2]
    db.fails("FROM c.managed", "Delta API.*the right to use it", "UNSUPPORTED")


def partitions_sent(unity, session, statement):
    unity.proxy.clear()
    session.run(statement)
    assert session.warnings == []
    updates = [u for r in unity.proxy.seen("POST", "/t$") for u in json.loads(r.body)["updates"]]
    assert "set-columns" in [update["action"] for update in updates]
    return [u["partition-columns"] for u in updates if u["action"] == "set-partition-columns"]


def test_partition_columns_are_sent_only_when_they_change(unity, uc, place):
    mapped = "TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
    uc.run(f"CREATE TABLE c.t (id INT, p INT) PARTITIONED BY (p) {place} {mapped}")
    for statement, sent in [
        ("ALTER TABLE c.t ADD COLUMN n INT", []),
        ("ALTER TABLE c.t RENAME COLUMN p TO q", [["q"]]),
        (f"REPLACE TABLE c.t (a INT, q INT) PARTITIONED BY (q) {mapped}", []),
        (f"REPLACE TABLE c.t (b INT, q INT) PARTITIONED BY (b) {mapped}", [["b"]]),
        (f"REPLACE TABLE c.t (d INT) {mapped}", [[]]),
    ]:
        assert partitions_sent(unity, uc, statement) == sent, statement


def test_partition_columns_that_never_reached_the_catalog_are_mended(unity, uc, tmp_path):
    uc.run(f"CREATE TABLE c.t (id INT, p INT) PARTITIONED BY (p) LOCATION '{tmp_path}/t'")
    uc.run(f"REPLACE TABLE delta.`{tmp_path}/t` (id INT, q INT) PARTITIONED BY (q)")
    assert partitions_sent(unity, uc, "INSERT INTO c.t VALUES (1, 2)") == [["q"]]


def test_each_commit_is_followed_by_its_metrics(unity, uc):
    merge = """MERGE INTO c.t USING (VALUES (1), (2), (3), (20)) s(id) ON t.id = s.id
        WHEN MATCHED AND s.id = 1 THEN DELETE WHEN MATCHED THEN UPDATE SET id = -s.id
        WHEN NOT MATCHED THEN INSERT *"""
    statements = {
        "CREATE TABLE c.t AS FROM range(10) r(id)": {"inserted": 10},
        "INSERT INTO c.t VALUES (10), (11)": {"inserted": 2},
        "DELETE FROM c.t WHERE id > 8": {"removed": 3},
        "UPDATE c.t SET id = 100 WHERE id = 0": {"updated": 1},
        merge: {"inserted": 1, "removed": 1, "updated": 2},
    }
    for version, (statement, rows) in enumerate(statements.items()):
        unity.proxy.clear()
        uc.run(statement)
        expected = {f"num-rows-{what}": count for what, count in rows.items()}
        for kind, what in (("add", "added"), ("remove", "removed")):
            sizes = [body["size"] for key, body in actions(unity, version) if key == kind]
            expected |= {f"num-files-{what}": len(sizes), f"num-bytes-{what}": sum(sizes)}
        [request] = unity.proxy.seen("POST", "/tables/t/metrics$")
        assert request.status // 100 == 2
        assert json.loads(request.body)["report"]["commit-report"] == expected, statement


@pytest.mark.parametrize("fault", [answer(403), answer(500), reset], ids=["403", "500", "reset"])
def test_a_commit_stands_whatever_becomes_of_its_metrics(unity, uc, fault):
    unity.proxy.on("POST", "/metrics$", fault, ALWAYS)
    uc.run("CREATE TABLE c.t AS SELECT 1 AS id; INSERT INTO c.t VALUES (2)")
    assert uc.column("FROM c.t ORDER BY id") == [1, 2]
    assert (len(unity.proxy.seen("POST", "/metrics$")), uc.warnings) == (2, [])


def test_metrics_go_only_to_a_server_that_lists_the_call(unity, attach):
    unity.proxy.on("GET", "/config", amend(lambda config: config.update(endpoints=[])))
    attach().run("CREATE TABLE c.t AS SELECT 1 AS id; INSERT INTO c.t VALUES (2)")
    assert not unity.proxy.seen("", "/metrics")


@pytest.mark.parametrize("kind", ["STREAMING_TABLE", "MATERIALIZED_VIEW"])
@pytest.mark.parametrize("api", ["core", "delta"])
def test_what_a_pipeline_keeps_is_read_but_not_written(unity, uc, tmp_path, kind, api):
    uc.run(f"CREATE TABLE c.t LOCATION '{tmp_path}/t' AS SELECT 1 AS id")
    if api == "core":
        unity.proxy.on("GET", "/tables/t$", answer(501), ALWAYS)
        unity.proxy.on("GET", r"\.s\.t$", amend(lambda t: t.update(table_type=kind)), ALWAYS)
    else:
        retype = amend(lambda table: table["metadata"].update({"table-type": kind}))
        unity.proxy.on("GET", "/tables/t$", retype, ALWAYS)
    before = sorted(tmp_path.glob("t/**/*"))
    for statement in (
        "INSERT INTO c.t VALUES (2)",
        "DELETE FROM c.t",
        "ALTER TABLE c.t ADD COLUMN n INT",
        "CREATE OR REPLACE TABLE c.t AS SELECT 2 AS id",
        "OPTIMIZE c.t",
        "VACUUM c.t",
        "CHECKPOINT c.t",
    ):
        uc.fails(statement, f"is a {kind.lower().replace('_', ' ')}", "DENIED")
    assert uc.column("FROM c.t") == [1]
    assert sorted(tmp_path.glob("t/**/*")) == before


SUGGESTED = {
    "delta.columnMapping.mode": "name",
    "delta.enableRowTracking": "true",
    "delta.randomizeFilePrefixes": "true",
    "delta.parquet.compression.codec": "zstd",
}


def assert_has(unity, version, properties):
    """In the log, and in the catalog."""
    assert properties.items() <= dict(actions(unity, version))["metaData"]["configuration"].items()
    assert properties.items() <= unity.describe("t")["properties"].items()


def test_a_managed_table_gets_what_the_catalog_suggests_and_keeps_it(unity, uc):
    uc.run('CREATE TABLE c.t AS SELECT 1 AS "an id"')
    assert_has(unity, 0, SUGGESTED)
    features = dict(actions(unity, 0))["protocol"]["writerFeatures"]
    assert {"columnMapping", "domainMetadata", "rowTracking"} <= set(features)
    [file] = unity.folder("t").glob("**/*.parquet")
    assert uc.column(f"SELECT compression FROM parquet_metadata('{file}')") == ["ZSTD"]
    uc.run("CREATE OR REPLACE TABLE c.t AS SELECT 2 AS id")
    assert_has(unity, 1, SUGGESTED)
    assert (uc.column("FROM c.t"), uc.warnings) == ([2], [])


def test_the_user_overrides_a_suggestion(unity, uc):
    own = {"delta.columnMapping.mode": "none", "delta.parquet.compression.codec": "snappy"}
    listed = ", ".join(f"'{key.upper()}' = '{value}'" for key, value in own.items())
    uc.run(f"CREATE TABLE c.t TBLPROPERTIES ({listed}) AS SELECT 1 AS id")
    assert_has(unity, 0, SUGGESTED | own)


def test_a_suggestion_that_cannot_be_followed_is_passed_over(unity, uc):
    unusable = {
        "delta.fromTheFuture": "true",
        "delta.checkpointInterval": "often",
        "delta.enableIcebergCompatV2": "true",
    }

    def suggest(staged):
        staged["suggested-properties"] |= unusable | {"delta.checkpointPolicy": "classic"}
        staged["suggested-protocol"]["writer-features"].append("fromTheFuture")

    unity.proxy.on("POST", "/staging-tables$", amend(suggest))
    uc.run("CREATE TABLE c.t AS SELECT 1 AS id; INSERT INTO c.t VALUES (2)")
    assert_has(unity, 0, SUGGESTED | {"delta.checkpointPolicy": "v2"})
    assert unusable.keys().isdisjoint(unity.describe("t")["properties"])
    assert uc.warnings == []
