"""The Spark dialect's statements and queries, and the page about them, against Spark itself."""

import re
import uuid
from pathlib import Path

import pytest

from dialect.engines import run_script
from harness import ROOT

pytestmark = [pytest.mark.spark, pytest.mark.xdist_group("spark")]


def sections(name):
    _, *parts = re.split(r"^== (.*)$", Path(__file__).with_name(name).read_text(), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


QUERIES, CHANGES = sections("queries.spark"), sections("changes.spark")
TABLES = QUERIES.pop("tables")


@pytest.fixture
def db(connect):
    session = connect()
    session.run("SET TimeZone = 'UTC'; SET dialect = 'spark'")
    return session


@pytest.fixture
def own_schema(db, spark):
    """One Spark serves all the tests, so each has its tables in a schema of its own."""
    name = f"s{uuid.uuid4().hex}"
    run_script(db, spark, f"CREATE SCHEMA {name};\nUSE {name};")
    yield
    spark.run(f"DROP SCHEMA {name} CASCADE")


@pytest.mark.parametrize("name", QUERIES)
def test_queries(db, spark, name):
    run_script(db, spark, TABLES + QUERIES[name])


@pytest.mark.usefixtures("own_schema")
@pytest.mark.parametrize("name", CHANGES)
def test_changes(db, spark, name):
    run_script(db, spark, CHANGES[name])


def test_parquet_files_that_spark_wrote(db, spark, tmp_path):
    rows = "SELECT id, TIMESTAMP'2024-07-01 00:00:00Z' at, array(id) ids FROM range(2)"
    for partition in ("z=1/a=x%3Ay", "z=20/a=__HIVE_DEFAULT_PARTITION__"):
        spark.run(f"INSERT OVERWRITE DIRECTORY '{tmp_path}/files/{partition}' USING parquet {rows}")
    run_script(
        db,
        spark,
        f"""SET TIME ZONE 'Asia/Tokyo';
        SELECT *, string(at) t FROM parquet.`{tmp_path}/files`;
        CREATE TEMP VIEW one USING parquet OPTIONS (path '{tmp_path}/files/z=1');
        SELECT * FROM one;""",
    )


# The manual's page. The first cell of a row in these tables is a statement.

PAGE = (ROOT / "docs/from-spark.md").read_text()


def table_rows(heading):
    [table] = re.findall(rf"^\| {heading} \|.*\n\|[-|]+\n((?:\|.*\n)+)", PAGE, re.M)
    code = re.compile(r"``(.+?) ``|`([^`]+)`")
    rows = [[a or b for a, b in code.findall(line)] for line in table.splitlines()]
    assert all(rows)
    return rows


def test_the_page_s_example(db, spark):
    [example] = re.findall(r"<!-- on Spark too -->\n```sql\n(.*?)```", PAGE, re.S)
    run_script(db, spark, example)


@pytest.mark.usefixtures("own_schema")
def test_what_the_page_says_only_silt_runs(db, spark):
    run_script(db, spark, "CREATE TABLE t (id INT) USING DELTA;")
    for sql, *_ in table_rows("Only in silt"):
        spark.fails(sql)
        db.run(sql)


@pytest.mark.usefixtures("own_schema")
def test_what_the_page_says_is_refused(db, spark, tmp_path):
    for sql, *_ in table_rows("Refused"):
        filled = sql.replace("/some/dir", str(tmp_path / "files"))
        spark.run(filled)
        db.fails(filled, status="UNSUPPORTED")
    spark.run("DROP VIEW global_temp.everywhere")


def test_what_the_page_says_has_another_meaning(db, spark):
    def shown(value):
        return "NULL" if value is None else str(value)

    for sql, in_spark, in_default in table_rows("Query"):
        assert shown(spark.value(sql)) == shown(db.value(sql)) == in_spark, sql
        assert shown(db.value(f"/* duckdb */ {sql}")) == in_default, sql


def test_spark_keeps_the_time_zone_of_a_view(spark):
    spark.run("CREATE TEMP VIEW v AS SELECT hour(TIMESTAMP'2031-03-04 10:00:00Z') AS h")
    spark.run("SET TIME ZONE 'Asia/Tokyo'")
    assert spark.value("SELECT h FROM v") == 10


@pytest.mark.usefixtures("own_schema")
def test_what_the_page_says_of_settings(db, spark):
    delta = "spark.databricks.delta"
    run_script(
        db,
        spark,
        f"""CREATE TABLE t (id INT) USING DELTA;
        SET {delta}.schema.autoMerge.enabled = true;
        SET {delta}.commitInfo.userMetadata = a note;
        SET {delta}.write.txnAppId = loader;
        SET {delta}.write.txnVersion = 1;
        INSERT INTO t SELECT 1, 'new' AS more;
        INSERT INTO t SELECT 2, 'again';
        SELECT * FROM t;
        ! VACUUM t RETAIN 0 HOURS DRY RUN;
        SET {delta}.retentionDurationCheck.enabled = false;
        SET {delta}.maxCommitAttempts = 5;
        SET {delta}.stats.skipping = false;
        VACUUM t RETAIN 0 HOURS DRY RUN;
        SET spark.sql.variable.substitute = false;
        SELECT '${{kept}}' AS s;""",
    )
    for engine in (db, spark):
        assert engine.dicts("DESCRIBE HISTORY t LIMIT 1")[0]["userMetadata"] == "a note"


@pytest.mark.usefixtures("own_schema")
def test_what_the_page_says_of_a_view_s_time_zone(db, spark):
    view = "CREATE VIEW v AS SELECT hour(timestamp_seconds(id)) AS h FROM range(1);"
    run_script(db, spark, f"{view}\nSET TIME ZONE 'Asia/Tokyo';")
    assert spark.value("SELECT h FROM v") == 0
    db.fails("SELECT h FROM v", "only in the time zone UTC")


@pytest.mark.usefixtures("own_schema")
def test_what_the_page_says_of_hive_s_default_partition(db, spark):
    value = "__HIVE_DEFAULT_PARTITION__"
    table = "CREATE TABLE t (id INT, p STRING) USING DELTA PARTITIONED BY (p);"
    run_script(db, spark, f"{table}\nINSERT INTO t VALUES (1, '{value}');")
    assert (db.value("SELECT p FROM t"), spark.value("SELECT p FROM t")) == (value, None)
