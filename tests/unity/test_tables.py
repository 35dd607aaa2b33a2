"""Statements on catalog tables, and the catalog's entries staying in step with the log."""

import json

import pytest

from harness import delta
from harness.proxy import ALWAYS, Reply, answer, answer_after, lose_reply, reset
from harness.unity import RefusalError
from harness.unity_replies import permit_reorganization

pytestmark = [pytest.mark.unity, pytest.mark.xdist_group("unity")]
either_server = pytest.mark.parametrize("unity", ["open", "guarded"], indirect=True)


def columns_of(entry):
    ordered = sorted(entry["columns"], key=lambda column: column["position"])
    return [json.loads(column["type_json"]) for column in ordered]


@either_server
def test_every_statement_works_on_a_catalog_table(uc, place):
    uc.run(f"CREATE TABLE c.t {place} AS SELECT range::INT AS id, 'a' AS v FROM range(3)")
    uc.run("INSERT INTO c.t VALUES (3, 'b')")
    uc.run("UPDATE c.t SET v = 'c' WHERE id = 0")
    uc.run("DELETE FROM c.t WHERE id = 1")
    uc.run(
        "MERGE INTO c.t USING (VALUES (2, 'd'), (4, 'e')) s(id, v) ON t.id = s.id "
        "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
    )
    uc.run("BEGIN; INSERT INTO c.t VALUES (5, 'f'); DELETE FROM c.t WHERE id = 3; COMMIT")
    uc.run("BEGIN; DELETE FROM c.t; ROLLBACK")
    assert uc.rows("FROM c.t ORDER BY id") == [(0, "c"), (2, "d"), (4, "e"), (5, "f")]
    assert uc.value("SELECT count(*) FROM c.t AT (VERSION => 1)") == 4
    history = uc.dicts("DESCRIBE HISTORY c.t")
    assert [row["version"] for row in history] == [5, 4, 3, 2, 1, 0]
    assert [row["operation"] for row in history[1:4]] == ["MERGE", "DELETE", "UPDATE"]
    uc.run("RESTORE c.t TO VERSION AS OF 0")
    assert uc.value("SELECT count(*) FROM c.t") == 3
    uc.run("CREATE OR REPLACE TABLE c.t AS SELECT 1.5::DOUBLE AS x; CHECKPOINT c.t")
    assert uc.rows("FROM c.t") == [(1.5,)]


@either_server
def test_the_entry_follows_the_log(unity, uc, place):
    uc.run(
        "CREATE TABLE c.t (id INT NOT NULL, day DATE, price DECIMAL(9, 2), code VARCHAR(3), "
        "tags MAP<STRING, ARRAY<STRUCT<innerName: BIGINT>>>, at TIMESTAMP) PARTITIONED BY (day) "
        f"{place} COMMENT 'first' TBLPROPERTIES ('owner' = 'ann', 'tier' = '1')"
    )
    uc.run("""
        ALTER TABLE c.t SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name', 'tier' = '2');
        ALTER TABLE c.t UNSET TBLPROPERTIES ('owner');
        ALTER TABLE c.t RENAME COLUMN day TO placed;
        COMMENT ON TABLE c.t IS 'second';
        INSERT INTO c.t WITH (mergeSchema = true) BY NAME SELECT 1 AS id, true AS extra""")
    entry, folder = unity.describe("t"), unity.folder("t")
    [logged] = delta.actions(folder, 5, "metaData")
    assert columns_of(entry) == json.loads(logged["schemaString"])["fields"]
    assert [c["name"] for c in entry["columns"] if c.get("partition_index") == 0] == ["placed"]
    assert entry["comment"] == "second"
    assert entry["properties"].items() >= logged["configuration"].items()
    assert entry["properties"]["delta.feature.columnMapping"] == "supported"
    assert "owner" not in entry["properties"]
    assert uc.warnings == []


def test_clustering_and_row_ids_reach_the_catalog(unity, uc):
    uc.run(
        "CREATE TABLE c.t (a INT, b INT) CLUSTER BY (a) "
        "TBLPROPERTIES ('delta.enableRowTracking' = 'true', "
        "'delta.feature.catalogManaged' = 'supported')"
    )
    uc.run("INSERT INTO c.t VALUES (1, 1), (2, 2); ALTER TABLE c.t CLUSTER BY (b)")
    properties = unity.describe("t")["properties"]
    b = unity.load("t")["metadata"]["columns"]["fields"][1]["metadata"]
    assert json.loads(properties["clusteringColumns"]) == [[b["delta.columnMapping.physicalName"]]]
    assert properties["delta.rowTracking.rowIdHighWaterMark"] == "1"


def test_what_the_catalog_requires_cannot_be_altered_away(unity, uc):
    uc.run("CREATE TABLE c.t (id INT)")
    uc.fails("ALTER TABLE c.t SET TBLPROPERTIES ('delta.checkpointPolicy' = 'classic')", "v2")
    uc.fails("ALTER TABLE c.t UNSET TBLPROPERTIES ('io.unitycatalog.tableId')", "tableId")
    assert unity.load("t")["latest-table-version"] == 0


def test_an_entry_that_missed_a_change_is_mended_by_the_next_write(unity, uc, tmp_path):
    uc.run(f"CREATE TABLE c.t (id INT) LOCATION '{tmp_path}/t'")
    unity.proxy.on("POST", "/tables/t$", answer(403))
    uc.run("ALTER TABLE c.t ADD COLUMN v STRING")
    assert "catalog was not updated" in uc.warnings[0]
    uc.run("INSERT INTO c.t VALUES (1, 'a')")
    assert [column["name"] for column in columns_of(unity.describe("t"))] == ["id", "v"]


def test_a_long_property_that_the_catalog_cannot_hold_does_not_stop_the_mending(
    unity, uc, tmp_path
):
    uc.run(f"CREATE TABLE c.t (id INT) LOCATION '{tmp_path}/t'")
    long = "x" * 256

    def refuse_it(request, forward):
        return Reply(400) if long.encode() in request.body else forward(request)

    unity.proxy.on("POST", "/tables/t$", refuse_it, times=ALWAYS)
    uc.run(f"ALTER TABLE c.t SET TBLPROPERTIES ('long' = '{long}', 'short' = 'y')")
    uc.run("ALTER TABLE c.t ADD COLUMN v STRING")
    assert len(uc.warnings) == 1
    entry = unity.describe("t")
    assert [column["name"] for column in columns_of(entry)] == ["id", "v"]
    assert entry["properties"]["short"] == "y"


def test_a_table_registered_before_it_had_a_log_takes_its_first_insert(unity, uc, tmp_path):
    columns = {"id": "integer", "kind": "string"}
    unity.register("pets", tmp_path / "pets", columns, partition_by=["kind"], properties={"a": "b"})
    assert uc.rows("FROM c.pets") == []
    assert not (tmp_path / "pets").exists()
    uc.run("INSERT INTO c.pets VALUES (1, 'cat')")
    assert delta.deltars_rows(tmp_path / "pets") == [(1, "cat")]
    [metadata] = delta.actions(tmp_path / "pets", 0, "metaData")
    assert (metadata["partitionColumns"], metadata["configuration"]) == (["kind"], {"a": "b"})
    assert uc.warnings == []


def test_an_existing_folder_is_registered_as_it_is(unity, uc, tmp_path):
    uc.run(f"COPY (SELECT 7 AS id) TO '{tmp_path}/t' (FORMAT delta)")
    uc.run(f"CREATE TABLE c.t USING delta LOCATION '{tmp_path}/t'")
    assert uc.value("FROM c.t") == 7
    assert delta.versions(tmp_path / "t") == [0]
    assert unity.describe("t")["table_type"] == "EXTERNAL"


def test_dropping_leaves_an_external_tables_files(unity, uc, place):
    uc.run(f"CREATE TABLE c.t {place} AS SELECT 1 AS id; ALTER TABLE c.t RENAME TO u")
    assert uc.value("FROM c.u") == 1
    folder = unity.folder("u")
    uc.fails("CREATE TABLE c.u (id INT)", "already exists", "EXISTS")
    uc.run("CREATE TABLE IF NOT EXISTS c.u (other INT); DROP TABLE c.u; DROP TABLE IF EXISTS c.u")
    assert uc.column("SHOW TABLES FROM c.s") == []
    assert folder.exists() == bool(place)


@either_server
def test_catalogs_and_schemas_are_made_and_dropped(unity, uc):
    name = f"{unity.name}_new"
    uc.run(f"CREATE CATALOG {name} COMMENT 'mine'")
    uc.run(f"CREATE CATALOG IF NOT EXISTS {name}; ATTACH '{name}' AS n (TYPE unity_catalog)")
    uc.fails(f"CREATE CATALOG {name}", "already exists", "EXISTS")
    uc.run("CREATE SCHEMA n.a; CREATE SCHEMA IF NOT EXISTS n.A; CREATE TABLE n.a.t (id INT)")
    assert unity.server.call("GET", f"/catalogs/{name}")["comment"] == "mine"
    uc.fails("CREATE SCHEMA n.a", "already exists", "EXISTS")
    uc.fails("DROP SCHEMA n.a", "CASCADE")
    uc.fails(f"DROP CATALOG {name}", "CASCADE")
    uc.run("DROP SCHEMA n.a CASCADE; DROP SCHEMA IF EXISTS n.a")
    uc.run(f"DROP CATALOG {name}; DROP CATALOG IF EXISTS {name}")
    with pytest.raises(RefusalError, match="404"):
        unity.server.call("GET", f"/catalogs/{name}")


@pytest.mark.parametrize("unity", ["open"], indirect=True)  # else it needs an external location
def test_managed_tables_go_to_their_catalogs_location(unity, uc, tmp_path):
    uc.run(f"CREATE CATALOG {unity.name}_new MANAGED LOCATION '{tmp_path}/root'")
    uc.run(f"ATTACH '{unity.name}_new' AS n (TYPE unity_catalog)")
    uc.run("CREATE SCHEMA n.a; CREATE TABLE n.a.t (id INT)")
    assert len(list(tmp_path.glob("root/**/_delta_log"))) == 1


@pytest.mark.parametrize("fault", [reset, lose_reply, answer_after(502)])
def test_ddl_is_done_once_when_its_reply_is_lost(unity, uc, place, fault):
    steps = [
        ("POST", "/schemas$", "CREATE SCHEMA c.other"),
        ("DELETE", "/schemas/", "DROP SCHEMA c.other"),
        ("POST", "/tables$", f"CREATE TABLE c.t {place} AS SELECT 1 AS id"),
        ("POST", "/rename$", "ALTER TABLE c.t RENAME TO u"),
        ("GET", "/tables/u$", "SELECT error('wrong') FROM c.u WHERE id <> 1"),
        ("DELETE", "/tables/", "DROP TABLE c.u"),
    ]
    for method, target, sql in steps:
        unity.proxy.on(method, target, fault)
        uc.run(sql)
    assert uc.column("SHOW TABLES FROM c.s") == []


def test_a_lost_drop_is_not_repeated_on_the_tables_successor(unity, attach):
    first, second = attach(), attach()
    first.run("CREATE TABLE c.t AS SELECT 1 AS id")

    def drop_and_make_again(request, forward):
        forward(request)
        second.run("CREATE TABLE c.t AS SELECT 2 AS id")
        return answer(504)(request, forward)

    unity.proxy.on("DELETE", "/tables/", drop_and_make_again)
    first.run("DROP TABLE c.t")
    assert first.value("FROM c.t") == 2


def test_clones_and_the_change_feed_work_on_a_managed_table(unity, uc):
    uc.run("""
        CREATE TABLE c.t TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true') AS SELECT 1 AS id;
        CREATE TABLE c.shallow SHALLOW CLONE c.t; CREATE TABLE outside DEEP CLONE c.t;
        UPDATE c.t SET id = 2; INSERT INTO c.shallow VALUES (3); INSERT INTO outside VALUES (4)""")
    changes = uc.rows("SELECT id, _change_type FROM table_changes('c.t', 1) ORDER BY id")
    assert changes == [(1, "update_preimage"), (2, "update_postimage")]
    assert uc.column("FROM c.shallow ORDER BY id") == [1, 3]
    assert uc.column("FROM outside ORDER BY id") == [1, 4]
    assert unity.load("shallow")["latest-table-version"] == 1


def test_a_managed_table_is_refused_by_path(unity, uc):
    uc.run("CREATE TABLE c.t AS SELECT 1 AS id; FROM c.t")
    folder = unity.folder("t")
    for sql in (
        f"FROM delta_scan('{folder}')",
        f"ATTACH '{folder}' AS p (TYPE delta)",
        f"INSERT INTO delta.`{folder}` VALUES (2)",
        f"VACUUM delta.`{folder}`",
    ):
        uc.fails(sql, "catalog", "DENIED")


def test_upkeep_needs_the_catalogs_leave(unity, uc):
    uc.run("CREATE TABLE c.t AS SELECT 1 AS id; INSERT INTO c.t VALUES (2)")
    for sql in ("OPTIMIZE c.t", "VACUUM c.t", "VACUUM c.t LOG", "REORG TABLE c.t APPLY (PURGE)"):
        uc.fails(sql, "has not permitted", "DENIED")
    unity.proxy.on("GET", "/tables/t$", permit_reorganization, times=ALWAYS)
    uc.run("OPTIMIZE c.t")
    assert uc.dicts("DESCRIBE DETAIL c.t")[0]["numFiles"] == 1
    uc.fails("VACUUM c.t", "has not permitted", "DENIED")


def test_the_log_of_a_managed_table_is_never_cleaned(unity, uc):
    uc.run(
        "SET delta_retention_check = false; CREATE TABLE c.t (id INT) TBLPROPERTIES ("
        "'delta.logRetentionDuration' = '0 seconds', 'delta.checkpointInterval' = '2')"
    )
    for i in range(5):
        uc.run(f"INSERT INTO c.t VALUES ({i})")
    assert delta.versions(unity.folder("t")) == list(range(6))
    assert list(unity.folder("t").glob("_delta_log/*4.checkpoint.*"))


def test_a_write_that_the_catalog_forbids_touches_nothing(unity, uc, place):
    uc.run(f"CREATE TABLE c.t {place} AS SELECT 1 AS id")
    files = sorted(unity.folder("t").rglob("*"))
    denial = '{"error_code": "PERMISSION_DENIED", "message": "Access denied."}'
    unity.proxy.on("GET", "operation=READ_WRITE", answer(403, denial), times=ALWAYS)
    for sql in ("INSERT INTO c.t VALUES (2)", "CHECKPOINT c.t"):
        uc.fails(sql, "cannot write.*Access denied", "DENIED")
    assert sorted(unity.folder("t").rglob("*")) == files


def test_a_read_that_the_catalog_forbids_is_refused_on_a_local_disk_too(unity, attach, place):
    attach().run(f"CREATE TABLE c.t {place} AS SELECT 1 AS id")
    unity.proxy.on("GET", "operation=READ$", answer(403))
    attach().fails("FROM c.t", "cannot read", "DENIED")


def test_a_server_without_the_delta_api_serves_external_tables(unity, attach, tmp_path):
    attach().run("CREATE TABLE c.managed (id INT)")
    unity.proxy.on("", "/delta/v1/", answer(404), times=ALWAYS)
    old = attach()
    old.run(
        "CREATE TABLE c.t (id INT, p DECIMAL(5, 1), a INT[], n TIMESTAMP) PARTITIONED BY (p) "
        f"LOCATION '{tmp_path}/t'; INSERT INTO c.t (id) VALUES (1)"
    )
    assert old.value("SELECT id FROM c.t") == 1
    assert [c["name"] for c in columns_of(unity.describe("t"))] == ["id", "p", "a", "n"]
    old.run("ALTER TABLE c.t ADD COLUMN v STRING")
    assert "cannot alter its entry" in old.warnings[0]
    old.fails("FROM c.managed", "0.5", "UNSUPPORTED")
    old.fails("CREATE TABLE c.other (id INT)", "LOCATION", "UNSUPPORTED")


def test_a_local_table_reads_where_the_server_vends_nothing(uc, unity, attach, place):
    uc.run(f"CREATE TABLE c.t {place} AS SELECT 1 AS id")
    unity.proxy.on("", "credentials", answer(404), times=ALWAYS)
    assert attach().rows("FROM c.t") == [(1,)]
    unity.proxy.clear()
    unity.proxy.on("", "credentials", answer(403), times=ALWAYS)
    attach().fails("FROM c.t", "cannot read", "DENIED")
