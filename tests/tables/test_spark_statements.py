"""Spark's smaller statements: what they do here, and what they leave as it was."""

import datetime
from pathlib import Path

import pytest

from harness import delta, features
from harness.log_files import set_time

GENERATE = "GENERATE symlink_format_manifest FOR TABLE delta.`t`"


@pytest.fixture
def t(db):
    db.run("""CREATE TABLE t (id INT, p STRING, d DATE) PARTITIONED BY (p, d) LOCATION 't';
              INSERT INTO t VALUES (1, 'a', '2020-01-02'), (2, NULL, NULL), (3, 'b', NULL);
              INSERT INTO t VALUES (4, 'a', '2020-01-02')""")


# t@v3.


@pytest.mark.usefixtures("t")
def test_a_version_after_a_name_or_a_path(db):
    for table in ("t@v1", 'main."t"@V1 AS x', "delta.`t`@v1", "delta.`t@v1` x"):
        assert db.value(f"SELECT count(*) FROM {table}") == 3
    assert db.column("SELECT t.id FROM t@v2 ANTI JOIN t@v1 old USING (id)") == [4]
    db.run("""CREATE TABLE c SHALLOW CLONE t@v0; CREATE TABLE e CLONE delta.`t@v1`;
              MERGE INTO c USING t@v1 ON c.id = t.id WHEN NOT MATCHED THEN INSERT *""")
    assert db.rows("FROM c ORDER BY 1") == db.rows("FROM e ORDER BY 1") != []
    db.run("ALTER TABLE t ADD later INT; CREATE TABLE l LIKE delta.`t@v2`")
    for sql in ("DESCRIBE delta.`t@v2`", "DESCRIBE t@v2", "DESCRIBE l"):
        assert [row[0] for row in db.rows(sql)] == ["id", "p", "d"]
    db.fails("FROM t@v9", "version 9", "NOT_FOUND")
    db.fails("DELETE FROM t@v1", "cannot change an earlier version")
    for table in ("t @v1", "t@ v1", "t@1", "t@v", "t@v1x", "t@v1 VERSION AS OF 2"):
        db.fails(f"FROM {table}", "syntax error")


@pytest.mark.usefixtures("t")
def test_a_time_after_a_name_is_in_the_sessions_zone(db, connect):
    noon = datetime.datetime(2020, 3, 4, 12, tzinfo=datetime.timezone.utc).timestamp()
    for version in range(3):
        set_time(delta.commit_path("t", version), noon + version)
    db = connect()
    db.run("SET TimeZone = 'Etc/GMT-2'")
    assert db.value("SELECT count(*) FROM t@20200304140000999") == 0
    assert db.value("SELECT count(*) FROM delta.`t@20200304140001000`") == 3
    db.fails("FROM t@20201304140000000", "not a point in time")


@pytest.mark.usefixtures("t")
def test_what_had_a_meaning_keeps_it(db):
    db.run("""CREATE TABLE delta.`t@v1` AS SELECT 'own' AS x; CREATE TABLE "t@v2" AS SELECT 7 AS x;
              CREATE TABLE extended (a INT); CREATE TABLE partitions (b INT);
              CREATE MACRO "@"(a, b) AS a + b""")
    assert db.rows("FROM delta.`t@v1`") == [("own",)]
    assert db.rows('FROM "t@v2"') == [(7,)]
    assert db.rows("SELECT id@v1 FROM t, (SELECT 5 v1) WHERE id@v1 = 6 ORDER BY p, id@v1") == [(6,)]
    for sql, column in [
        ("DESCRIBE extended", "a"),
        ("DESCRIBE TABLE extended", "a"),
        ("DESCRIBE TABLE extended LIMIT 1", "a"),
        ("DESCRIBE extended VERSION AS OF 0", "a"),
        ("FROM (DESCRIBE TABLE extended)", "a"),
        ("SHOW partitions", "b"),
        ("SHOW partitions AT (VERSION => 0)", "b"),
    ]:
        assert [row[:2] for row in db.rows(sql)] == [(column, "INTEGER")], sql


# Reports.


@pytest.mark.usefixtures("t")
def test_show_partitions(db):
    day = datetime.date(2020, 1, 2)
    assert db.rows("SHOW PARTITIONS t") == [("a", day), ("b", None), (None, None)]
    assert db.rows("SHOW PARTITIONS t PARTITION (D = '2020-01-02')") == [("a", day)]
    assert db.rows("SHOW PARTITIONS t PARTITION (p = 'b', d = NULL)") == [("b", None)]
    assert db.rows("SHOW PARTITIONS t@v0") == []
    db.run("""CREATE VIEW v AS SELECT p FROM (SHOW PARTITIONS t);
              BEGIN; DELETE FROM t WHERE id < 4; INSERT INTO t VALUES (5, 'c', NULL)""")
    assert db.column("FROM v ORDER BY 1") == ["a", "c"]
    db.run("ROLLBACK; CREATE TABLE flat (id INT)")
    db.fails("SHOW PARTITIONS flat", "not partitioned", "INVALID")
    db.fails("SHOW PARTITIONS t PARTITION (id = 1)", "not a partition column", "INVALID")


def test_describe_extended(db, tmp_path):
    db.run("CREATE TABLE t (a INT COMMENT 'c', s STRUCT(b DATE)) CLUSTER BY (s.b, a) LOCATION 't'")
    rows = db.rows("DESC EXTENDED t")
    assert rows[:2] == [("a", "int", "c"), ("s", "struct<b:date>", None)]
    facts = dict(db.rows("SELECT col_name, data_type FROM (DESCRIBE TABLE EXTENDED t)"))
    assert (facts["Name"], facts["Location"]) == ("t", (tmp_path / "t").as_uri())
    assert facts["Table Properties"].startswith('[clusteringColumns=[["s","b"],["a"]],delta.')


@pytest.mark.usefixtures("t")
def test_changes_by_path_never_mean_a_name(db):
    db.run("CREATE TABLE named AS SELECT 1 AS id")
    assert db.column("SELECT id FROM table_changes_by_path('t', 2, (SELECT 2))") == [4]
    db.fails("FROM table_changes_by_path('named', 0)", "no Delta table at", "NOT_FOUND")
    db.fails("FROM table_changes_by_path(NULL, 0)", "cannot be NULL", "INVALID")


# GENERATE.


def listed_ids(db):
    found = {}
    for manifest in Path("t/_symlink_format_manifest").rglob("manifest"):
        files = [line.removeprefix("file:") for line in manifest.read_text().splitlines()]
        ids = db.column("SELECT id FROM read_parquet(?) ORDER BY 1", [files]) if files else []
        found[manifest.parent.parts[2:3]] = ids
    return found


@pytest.mark.usefixtures("t")
def test_manifests_follow_the_table(db):
    db.run(GENERATE)
    null = "p=__HIVE_DEFAULT_PARTITION__"
    assert listed_ids(db) == {("p=a",): [1, 4], ("p=b",): [3], (null,): [2]}
    checksum = Path("t/_symlink_format_manifest/p=a/d=2020-01-02/.manifest.crc")
    checksum.write_text("Hadoop's, of the earlier manifest")
    db.run(f"DELETE FROM t WHERE id IN (1, 3); {GENERATE}")
    db.run("SET delta_retention_check = false; VACUUM t RETAIN 0 HOURS")
    assert listed_ids(db) == {("p=a",): [4], (null,): [2]}
    assert not checksum.exists()
    assert not Path("t/_symlink_format_manifest/p=b").exists()
    db.run(f"CREATE OR REPLACE TABLE t (id INT); {GENERATE}")
    assert listed_ids(db) == {(): []}


def test_no_manifest_is_written_that_would_give_wrong_rows(db, connect):
    features.make(db, "t", "deletionVectors")
    db.fails(GENERATE, "deletion vectors.*REORG", "UNSUPPORTED")
    db.run(
        "REORG TABLE delta.`t` APPLY (PURGE); INSERT INTO delta.`t` VALUES (9, repeat('x', 300))"
    )
    db.fails(GENERATE, "does not fit", "UNSUPPORTED")
    db.run("ALTER TABLE delta.`t` SET TBLPROPERTIES ('delta.columnMapping.mode' = 'name')")
    db.fails(GENERATE, "column mapping", "UNSUPPORTED")
    connect(read_only=True).fails(GENERATE, "read-only", "DENIED")
    db.fails(GENERATE.replace("`t`", "`none`"), "no Delta log", "NOT_FOUND")
    db.fails("GENERATE other FOR TABLE t", "expected symlink_format_manifest")
    db.fails(f"BEGIN; {GENERATE}", "GENERATE.*transaction")
    assert not Path("t/_symlink_format_manifest").exists()


# Definitions.


def test_like_copies_a_definition_and_no_rows(db, connect):
    db.run("""CREATE TABLE s ("a b" INT CHECK ("a b" > 0), p INT) PARTITIONED BY (p) COMMENT 'c';
              INSERT INTO s VALUES (1, 1); ALTER TABLE s ADD later INT;
              BEGIN; CREATE TABLE t LIKE s@v1 LOCATION 't' TBLPROPERTIES ('k' = 'v');
              INSERT INTO t VALUES (2, 2); COMMIT; CREATE TABLE IF NOT EXISTS t LIKE s""")
    assert delta.deltars_rows("t") == [(2, 2)]
    assert features.properties("t")["k"] == "v"
    db.fails("INSERT INTO t VALUES (0, 0)", "check_1", "CONSTRAINT")
    db.fails("CREATE TABLE t LIKE s", "already exists", "EXISTS")
    db.fails("CREATE TABLE u LIKE s LOCATION 't'", "already exists", "EXISTS")
    db.fails("CREATE TABLE u LIKE missing", "missing", "NOT_FOUND")
    db.fails("CREATE OR REPLACE TABLE t LIKE s", "REPLACE with LIKE", "UNSUPPORTED")
    connect(read_only=True).fails("CREATE TABLE u LIKE s", "read-only", "DENIED")


def test_sync_identity_never_moves_back_and_sees_other_writers(db, connect):
    sync = "ALTER TABLE t ALTER id SYNC IDENTITY"
    db.run(f"""CREATE TABLE t (id BIGINT GENERATED BY DEFAULT AS IDENTITY (INCREMENT BY 10), n INT);
               {sync}; INSERT INTO t (n) VALUES (1); INSERT INTO t VALUES (32, 2); {sync};
               DELETE FROM t WHERE n = 2; {sync}; INSERT INTO t (n) VALUES (3)""")
    assert db.rows("FROM t ORDER BY n") == [(1, 1), (51, 3)]
    db.run(f"BEGIN; {sync}")
    connect().run("INSERT INTO t VALUES (9223372036854775807, 4)")
    db.fails("COMMIT", "ConcurrentAppend", "CONFLICT")
    db.fails(sync, "no further values", "LIMIT")


def test_replace_columns_keeps_the_values_of_the_columns_that_stay(db):
    db.run("""CREATE TABLE t (a INT CHECK (a > 0), l STRUCT(x INT, y INT)[], gone INT, p INT)
              PARTITIONED BY (p) TBLPROPERTIES ('delta.columnMapping.mode' = 'name');
              INSERT INTO t VALUES (1, [{x: 2, y: 3}], 4, 5)""")
    replace = "ALTER TABLE t REPLACE COLUMNS ({})".format
    rest = "l STRUCT(y INT)[], p INT"
    for columns, message in [
        ("a INT, l STRUCT(y INT)[]", "partition column"),
        (rest, "CHECK constraint"),
        (f"a INT, new INT, {rest}", 'whether "gone" is dropped or becomes "new"'),
        (f"a INT NOT NULL, {rest}", "cannot make"),
        (f"a INT DEFAULT 1, {rest}", "no more"),
        (f"a INT, A INT, {rest}", "duplicate"),
        ("a INT, l STRUCT(y BIGINT)[], p INT", "type widening"),
        ("a INT, l INT, p INT", "only be widened"),
    ]:
        db.fails(replace(columns), message)
    db.run("ALTER TABLE t SET TBLPROPERTIES ('delta.enableTypeWidening' = 'true')")
    db.run(replace("p INT, l STRUCT(y BIGINT)[], a INT"))
    db.run(replace("p INT, l STRUCT(y BIGINT, x INT)[], a INT, gone INT"))
    assert db.rows("FROM t") == [(5, [{"y": 3, "x": None}], 1, None)]


def test_keys_are_kept_but_not_enforced(db):
    db.run("""CREATE TABLE t (id INT PRIMARY KEY NOT ENFORCED NOT NULL, "a)" INT, b INT,
                  up INT REFERENCES main.t (id) NOT ENFORCED,
                  CONSTRAINT Pair UNIQUE ("a)", b) NOT ENFORCED RELY) LOCATION 't';
              ALTER TABLE t ADD CONSTRAINT far FOREIGN KEY (b) REFERENCES delta.`x` NOT ENFORCED;
              INSERT INTO t VALUES (1, 1, 1, 9), (1, 1, 1, 9)""")
    assert delta.deltars_rows("t") == db.rows("FROM t") == [(1, 1, 1, 9)] * 2
    keys = {
        "silt.key.id_pk": 'PRIMARY KEY ("id") NOT ENFORCED',
        "silt.key.up_fk": 'FOREIGN KEY ("up") REFERENCES "main"."t" ("id") NOT ENFORCED',
        "silt.key.pair": 'UNIQUE ("a)", "b") NOT ENFORCED',
        "silt.key.far": """FOREIGN KEY ("b") REFERENCES 'x' NOT ENFORCED""",
    }
    assert keys.items() <= features.properties("t").items()
    shown = db.value("SHOW CREATE TABLE t")
    assert "silt.key" not in shown
    db.run(shown.replace("TABLE t", "TABLE delta.`again`"))
    assert features.properties("again") == features.properties("t")

    db.run(f"{shown.replace('TABLE t', 'TABLE named')} LOCATION 'again'")
    db.run("CREATE TABLE delta.`keyless` (id INT)")
    db.fails("CREATE TABLE k (id INT UNIQUE NOT ENFORCED) LOCATION 'keyless'", "do not match")

    for words, message in [
        ("ADD UNIQUE (b)", "UNIQUE is not supported.*Add NOT ENFORCED"),
        ("ADD PRIMARY KEY (b) NOT ENFORCED", "has a primary key already"),
        ("ADD UNIQUE (c) NOT ENFORCED", 'no column "c"'),
        ("ADD UNIQUE (b, B) NOT ENFORCED", "twice"),
        ("ADD FOREIGN KEY (b) REFERENCES t (id, up) NOT ENFORCED", "as many columns"),
        ("ADD CONSTRAINT PAIR CHECK (b > 0)", "already exists"),
        ('DROP "a)"', 'part of the key "pair"'),
        ("RENAME ID TO k", 'part of the key "id_pk"'),
    ]:
        db.fails(f"ALTER TABLE t {words}", message)
    db.run('ALTER TABLE t DROP CONSTRAINT PAIR; ALTER TABLE t DROP "a)"')
