"""Collated text, intervals, and types that silt lacks, in tables that other engines made."""

import datetime
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import delta
from harness.foreign import ForeignTable, array_of, bounds, field, kept, map_of, struct_of

T = "delta.`t`"
LCASE, MONTHS, TIME = "spark.UTF8_LCASE", "interval year to month", "interval day to second"
DAY = 86_400_000_000
MAPPED = {"delta.columnMapping.mode": "name", "delta.columnMapping.maxColumnId": "9"}


def collated(column, collation=LCASE, path=""):
    column["metadata"]["__COLLATIONS"] = {column["name"] + path: collation}
    return column


def last_fields(table="t"):
    found = [m for v in delta.versions(table) for m in delta.actions(table, v, "metaData")]
    return json.loads(found[-1]["schemaString"])["fields"]


def collated_table(*fields, more=(), **options):
    table = ForeignTable("t", *fields, **options)
    features = ["collations-preview", "domainMetadata", *more]
    reader = 2 if "columnMapping" in more else 1
    table.commit(
        {
            "protocol": {
                "minReaderVersion": reader,
                "minWriterVersion": 7,
                "writerFeatures": features,
            }
        }
    )
    return table


@pytest.fixture(params=["stored", "partition"])
def names(request):
    """A file for each row, so that bounds or partition values in the order of bytes would tell."""
    partitions = ["s"] if request.param == "partition" else []
    table = collated_table(
        field("id", "long"), collated(field("s", "string")), partitions=partitions
    )
    for number, text in enumerate(["apple", "APPLE", "Zebra", "mango"], 1):
        if partitions:
            table.add({"id": [number]}, partition={"s": text}, stats={"numRecords": 1})
        else:
            table.add({"id": [number], "s": [text]}, stats=bounds("s", text, text))


CONDITIONS = {
    "s = 'Apple'": [1, 2],
    "s <> 'apple'": [3, 4],
    "s IN ('ZEBRA', 'Mango')": [3, 4],
    "s IN ('ZEBRA', 'Mango', 'a', 'b', 'c', 'd', 'e')": [3, 4],
    "s > 'n'": [3],
    "s BETWEEN 'B' AND 'N'": [4],
    "s LIKE 'Ap%'": [1, 2],
    "starts_with(s, 'z')": [3],
    "ends_with(s, 'Le')": [1, 2],
    "s IS NOT DISTINCT FROM 'MANGO'": [4],
    "s = (SELECT 'zebra')": [3],
    "s IN (SELECT unnest(['aPPle']))": [1, 2],
}


@pytest.mark.usefixtures("names")
def test_lcase_text_compares_without_case(db):
    found = {c: db.column(f"SELECT id FROM {T} WHERE {c} ORDER BY id") for c in CONDITIONS}
    assert found == CONDITIONS
    assert db.rows(f"SELECT upper(min(s)), max(s) FROM {T}") == [("APPLE", "Zebra")]
    assert db.value(f"SELECT max(s) FROM {T}") == "Zebra"
    assert db.value(f"SELECT count(DISTINCT s) FROM {T}") == 3
    assert db.column(f"SELECT count(*) FROM {T} GROUP BY s ORDER BY s") == [2, 1, 1]
    assert db.column(f"SELECT s FROM {T} ORDER BY s DESC LIMIT 1") == ["Zebra"]
    assert db.column(f"SELECT id FROM {T} JOIN (VALUES ('MANGO')) v(s) USING (s)") == [4]
    assert db.value(f"SELECT list(id ORDER BY s, id) FROM {T}") == [1, 2, 4, 3]
    assert db.warnings == []
    for condition in (
        "s IN ['zebra']",
        "(s, id) IN (('zebra', 3))",
        "replace(s, 'z', '') = 'ebra'",
    ):
        db.run(f"FROM {T} WHERE {condition}")
        assert "by its bytes" in db.warnings.pop()
        db.warnings.clear()


def test_a_change_of_case_alone_is_in_the_change_feed(db):
    feed = {"delta.enableChangeDataFeed": "true"}
    columns = field("id", "long"), collated(field("s", "string"))
    collated_table(*columns, more=["changeDataFeed"], properties=feed)
    db.run(f"INSERT INTO {T} VALUES (1, 'a')")
    db.run(f"BEGIN; DELETE FROM {T}; INSERT INTO {T} VALUES (1, 'A'), (1, 'b'), (1, 'B')")
    db.run(f"UPDATE {T} SET id = 2 WHERE s = 'b'; COMMIT")
    changes = db.rows("SELECT _change_type, id, s FROM table_changes('./t', 3)")
    inserts = [("insert", 1, "A"), ("insert", 2, "B"), ("insert", 2, "b")]
    assert sorted(changes) == [("delete", 1, "a"), *inserts]


@pytest.mark.usefixtures("names")
@pytest.mark.parametrize("on", ["ON t.s = n.s", "USING (s)"])
def test_changes_find_lcase_rows_and_keep_their_spelling(db, on):
    db.run(f"INSERT INTO {T} VALUES (5, 'Apple'), (6, 'aPPLE'), (7, 'kiwi'); OPTIMIZE {T}")
    db.run(f"UPDATE {T} SET id = id + 10 WHERE s = 'APPle'; DELETE FROM {T} WHERE s = 'zebra'")
    db.run(f"UPDATE {T} SET s = 'KIWI' WHERE id = 7")
    db.run(f"""MERGE INTO {T} t USING (VALUES (40, 'MANGO'), (8, 'Fig'), (9, 'FIG')) n(id, s) {on}
        WHEN MATCHED THEN UPDATE SET id = n.id WHEN NOT MATCHED THEN INSERT *""")
    assert dict(db.rows(f"FROM {T}")) == {
        **{11: "apple", 12: "APPLE", 15: "Apple", 16: "aPPLE"},
        **{7: "KIWI", 40: "mango", 8: "Fig", 9: "FIG"},
    }
    assert db.warnings == []


def test_another_collation_warns_those_who_read_it_and_skips_nothing(db):
    table = collated_table(field("id", "long"), collated(field("s", "string"), "ICU.de_DE"))
    table.add({"id": [1], "s": ["a"]}, stats=bounds("s", "a", "a"))
    db.run(f"INSERT INTO {T} VALUES (2, 'b')")
    assert db.value(f"SELECT sum(id) FROM {T}") == 3
    assert db.warnings == []
    assert db.column(f"SELECT id FROM {T} WHERE s = 'b'") == [2]
    [warning] = db.warnings
    assert "ICU.de_DE" in warning
    assert kept(db, f"FROM {T} WHERE s = 'b'") == 2
    db.run(f"DELETE FROM {T} WHERE s = 'b'")
    assert len(db.warnings) > 2


def test_collations_follow_their_columns_through_alter(db):
    nested = field("m", map_of("string", array_of("string")), number=2)
    columns = collated(field("s", "string", number=1)), collated(nested, "ICU.fr", ".value.element")
    collated_table(*columns, more=["columnMapping"], properties=MAPPED)
    db.run(f"ALTER TABLE {T} RENAME COLUMN s TO name; ALTER TABLE {T} RENAME COLUMN m TO tags")
    db.run(
        f"ALTER TABLE {T} ALTER COLUMN name TYPE STRING; ALTER TABLE {T} ADD COLUMN plain STRING"
    )
    assert [f["metadata"].get("__COLLATIONS") for f in last_fields()] == [
        {"name": LCASE},
        {"tags.value.element": "ICU.fr"},
        None,
    ]


def test_a_constraint_that_a_collation_would_change_is_refused(db):
    rules = {"delta.constraints.c": "s IS NOT NULL AND length(s) > 1"}
    table = collated_table(
        collated(field("s", "string")), more=["checkConstraints"], properties=rules
    )
    db.run(f"INSERT INTO {T} VALUES ('ab')")
    db.fails(f"INSERT INTO {T} VALUES ('a')", "violated")
    table.version += 1
    table.commit(
        {"metaData": table.metadata | {"configuration": {"delta.constraints.c": "s <> 'x'"}}}
    )
    db.fails(f"INSERT INTO {T} VALUES ('X')", "collation")


# Intervals.


@pytest.fixture
def spans():
    inner = struct_of(field("n", "long"), field("t", TIME))
    table = ForeignTable(
        "t",
        *[field("id", "long"), field("m", MONTHS), field("t", TIME)],
        *[
            field("r", inner),
            field("l", array_of("interval year")),
            field("k", map_of(TIME, MONTHS)),
        ],
    )
    for number, months, micros in [(1, 18, DAY + 22), (2, -1, -3 * DAY // 2)]:
        rows = {
            "id": [number, number + 10],
            "m": pa.array([months, None], pa.int32()),
            "t": [micros, None],
            "r": [{"n": 1, "t": micros}, None],
            "l": pa.array([[24, None], None], pa.list_(pa.int32())),
            "k": pa.array([[(micros, months)], None], pa.map_(pa.int64(), pa.int32())),
        }
        table.add(rows, stats=bounds("t", 0, 0, rows=2, nulls=1))


def stored_rows(*columns):
    """What the table's files hold, read without the log's types."""
    live = {}
    for version in delta.versions("t"):
        for remove in delta.actions("t", version, "remove"):
            del live[remove["path"]]
        live |= {add["path"]: add for add in delta.actions("t", version, "add")}
    rows = [row for path in live for row in pq.read_table(f"t/{path}").to_pylist()]
    return {row["id"]: tuple(row.get(c) for c in columns) for row in rows}


@pytest.mark.usefixtures("spans")
def test_intervals_are_read_as_intervals(db):
    query = f"SELECT m::TEXT, t::TEXT, r.t::TEXT, l::TEXT, map_values(k)[1]::TEXT FROM {T}"
    assert db.rows(f"{query} WHERE id < 3 ORDER BY id") == [
        ("1 year 6 months", *["1 day 00:00:00.000022"] * 2, "[2 years, NULL]", "1 year 6 months"),
        ("-1 month", *["-1 day -12:00:00"] * 2, "[2 years, NULL]", "-1 month"),
    ]
    assert db.column(f"SELECT id FROM {T} WHERE t > INTERVAL 24 HOURS") == [1]
    assert db.rows(f"SELECT min(t)::TEXT, count(t) FROM {T}") == [("-1 day -12:00:00", 2)]
    assert len(db.rows(f"DESCRIBE HISTORY {T}")) == 3


@pytest.mark.usefixtures("spans")
@pytest.mark.parametrize("rewrite", ["OPTIMIZE {}", "OPTIMIZE {} ZORDER BY (id)"])
def test_rewrites_keep_intervals_as_their_counts(db, rewrite):
    columns = "m", "t", "r", "l", "k"
    before = stored_rows(*columns)
    db.run(rewrite.format(T))
    db.run(f"DELETE FROM {T} WHERE id = 11; UPDATE {T} SET id = 3 WHERE id = 2")
    db.run(f"""MERGE INTO {T} t USING (SELECT 1 AS id) n ON t.id = n.id
        WHEN MATCHED THEN UPDATE SET m = t.m + INTERVAL 1 YEAR""")
    db.run(f"INSERT INTO {T} SELECT * REPLACE (4 AS id) FROM {T} WHERE id = 3")
    assert stored_rows(*columns) == {
        1: (30, *before[1][1:]),
        3: before[2],
        4: before[2],
        12: before[12],
    }
    [add] = delta.actions("t", delta.versions("t")[-1], "add")
    assert json.loads(add["stats"])["minValues"] == {"id": 4, "r": {"n": 1}}


@pytest.mark.usefixtures("spans")
def test_an_interval_that_its_column_cannot_hold_is_refused(db):
    for column, value in [
        ("m", "INTERVAL 30 DAYS"),
        ("t", "INTERVAL 1 MONTH"),
        ("l", "[INTERVAL 13 MONTHS]"),
        ("r", "{'n': 1, 't': INTERVAL 1 YEAR}"),
    ]:
        db.fails(f"INSERT INTO {T} (id, {column}) VALUES (5, {value})", "does not fit column")
    db.fails(f"INSERT INTO {T} (id, t) VALUES (5, INTERVAL 200000000 DAYS)", "(?i)convert|overflow")
    db.run(f"ALTER TABLE {T} SET TBLPROPERTIES ('delta.enableTypeWidening' = 'true')")
    db.fails(f"ALTER TABLE {T} ALTER COLUMN m TYPE BIGINT", "cannot change")
    db.fails(f"ALTER TABLE {T} CLUSTER BY (t)", "no statistics")
    assert [f["type"] for f in last_fields()[1:3]] == [MONTHS, TIME]


@pytest.mark.parametrize(
    "name", ["interval month to second", "interval second to day", "INTERVAL Day"]
)
def test_a_misspelled_interval_is_refused(db, name):
    ForeignTable("t", field("id", "long"), field("i", name))
    db.fails(f"SELECT id FROM {T}", name)


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
def test_spark_and_silt_read_each_others_intervals(db, spark):
    table, check = spark.table("t"), "spark.databricks.delta.schema.typeCheck.enabled"
    spark.run(f"SET {check} = false")
    try:
        spark.run(f"""CREATE TABLE {table} USING delta PARTITIONED BY (p, q, h) AS SELECT 1 AS id,
            INTERVAL '1-6' YEAR TO MONTH AS m, INTERVAL '-7 12:34:56.12' DAY TO SECOND AS p,
            INTERVAL '-1-2' YEAR TO MONTH AS q, INTERVAL '30:05' HOUR TO MINUTE AS h""")
        db.run(f"INSERT INTO {T} SELECT 2, -m, -p, -q, -h FROM {T}")
        db.run(f"INSERT INTO {T} SELECT * REPLACE (3 AS id) FROM {T} WHERE id = 1")
        theirs = spark.rows(f"SELECT CAST(m AS INT), p, CAST(q AS INT), h FROM {table} ORDER BY id")
    finally:
        spark.run(f"RESET {check}")
    p = -datetime.timedelta(days=7, hours=12, minutes=34, seconds=56.12)
    h = datetime.timedelta(hours=30, minutes=5)
    assert theirs == [(18, p, -14, h), (-18, -p, 14, -h), (18, p, -14, h)]
    [first], [third] = (delta.actions("t", version, "add") for version in (0, 2))
    assert third["partitionValues"] == first["partitionValues"]
    assert db.column(f"SELECT id FROM {T} WHERE p > INTERVAL 7 DAYS") == [2]


# Types that silt lacks.

POINT = bytes.fromhex("0101000000000000000000f03f0000000000000040")


@pytest.fixture(params=["geometry(OGC:CRS84)", "timestamp_nanos", "nested"])
def places(request):
    kind, value = request.param, {"timestamp_nanos": 1}.get(request.param, POINT)
    if kind == "nested":
        kind, value = struct_of(field("n", "long"), field("at", "geography")), {"n": 1, "at": POINT}
    table = ForeignTable("t", field("id", "long"), field("g", kind), features=["geospatial"])
    for first in (1, 3):
        rows = {"id": [first, first + 1], "g": [value, value]}
        table.add(rows, stats=bounds("id", first, first + 1, rows=2))
    return kind, value


def test_a_type_that_silt_lacks_fails_only_what_uses_it(db, places):
    kind, value = places
    assert db.rows(f"SELECT count(*), sum(id) FROM {T}") == [(4, 10)]
    assert db.column(f"SELECT * EXCLUDE (g) FROM {T} WHERE id > 3") == [4]
    assert len(db.rows(f"DESCRIBE HISTORY {T}")) == 3
    for query in (f"FROM {T}", f"SELECT id FROM {T} WHERE g IS NULL", f"SELECT max(g) FROM {T}"):
        db.fails(query, 'column "g" .* does not support the type')
    db.fails(
        f"INSERT INTO {T} VALUES (6, ?)",
        "takes only NULL",
        parameters=[value if isinstance(value, dict) else POINT],
    )
    db.run(f"INSERT INTO {T} (id) VALUES (5); ALTER TABLE {T} ADD COLUMN n INT")
    db.run(f"CHECKPOINT {T}; VACUUM {T}")
    assert last_fields()[1]["type"] == kind
    assert stored_rows("g") == {n: (value if n < 5 else None,) for n in range(1, 6)}
    assert db.value(f"SELECT sum(id) FROM {T}") == 15


@pytest.mark.usefixtures("places")
@pytest.mark.parametrize("feature", ["", "enableDeletionVectors", "enableChangeDataFeed"])
def test_no_rewrite_loses_a_type_that_silt_lacks(db, feature):
    if feature:
        db.run(f"ALTER TABLE {T} SET TBLPROPERTIES ('delta.{feature}' = 'true')")
    versions, files = delta.versions("t"), delta.data_files("t")
    statements = [
        f"OPTIMIZE {T}",
        f"OPTIMIZE {T} ZORDER BY (id)",
        f"UPDATE {T} SET id = 9 WHERE id = 1",
        f"UPDATE {T} SET id = 9",
        f"MERGE INTO {T} t USING (SELECT 1 AS id) USING (id) WHEN MATCHED THEN UPDATE SET id = 9",
        f"INSERT OVERWRITE {T} FROM {T}",
        f"CREATE OR REPLACE TABLE {T} AS FROM {T}",
    ]
    if feature != "enableDeletionVectors":
        statements.append(f"DELETE FROM {T} WHERE id = 1")
    for statement in statements:
        db.fails(statement, "does not support the type")
    assert (delta.versions("t"), delta.data_files("t")) == (versions, files)
    if feature == "enableDeletionVectors":
        db.run(f"DELETE FROM {T} WHERE id = 1")
        assert db.value(f"SELECT sum(id) FROM {T}") == 9


def test_whole_partitions_of_a_type_that_silt_lacks_can_be_deleted(db):
    columns = field("id", "long"), field("g", "geometry"), field("p", "long")
    table = ForeignTable("t", *columns, partitions=["p"], features=["geospatial"])
    for number in (1, 2):
        table.add({"id": [number], "g": [POINT]}, partition={"p": str(number)})
    db.run(f"DELETE FROM {T} WHERE p = 1")
    assert stored_rows("g") == {2: (POINT,)}
