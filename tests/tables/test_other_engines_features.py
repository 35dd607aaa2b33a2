"""Features and properties that other engines leave in a table, some under their older names."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness import delta
from harness.foreign import ForeignTable, array_of, field, map_of, struct_of

T = "delta.`t`"
MANIFEST = "delta.compatibility.symlinkFormatManifest.enabled"


def with_protocol(table, reader, writer, readers=None, writers=None):
    protocol = {"minReaderVersion": reader, "minWriterVersion": writer}
    protocol |= {"readerFeatures": readers} if readers else {}
    protocol |= {"writerFeatures": writers} if writers else {}
    table.commit({"protocol": protocol})


def iceberg_table(version, enabled):
    properties = {
        "delta.columnMapping.mode": "name",
        "delta.columnMapping.maxColumnId": "1",
        f"delta.enableIcebergCompat{version}": enabled,
    }
    table = ForeignTable("t", field("id", "long", number=1), properties=properties)
    with_protocol(table, 2, 7, writers=["columnMapping", f"icebergCompat{version}"])


@pytest.mark.parametrize("version", ["V1", "V2", "V3"])
def test_iceberg_compatibility_that_is_off_stops_nothing(db, version):
    iceberg_table(version, "false")
    db.run(f"INSERT INTO {T} VALUES (1), (2); DELETE FROM {T} WHERE id = 1; VACUUM {T}")
    db.run(f"CREATE TABLE delta.`copy` DEEP CLONE {T}")
    assert db.rows("FROM delta.`copy`") == [(2,)]
    db.fails(
        f"ALTER TABLE {T} SET TBLPROPERTIES ('delta.enableIcebergCompat{version}' = 'true')",
        f"icebergCompat{version}",
    )


@pytest.mark.parametrize("version", ["V1", "V2", "V3"])
def test_iceberg_compatibility_that_is_on_stops_writes_until_it_is_ended(db, version):
    iceberg_table(version, "true")
    db.fails(f"INSERT INTO {T} VALUES (1)", f"icebergCompat{version}")
    db.fails(f"VACUUM {T}", f"icebergCompat{version}")
    db.run(f"ALTER TABLE {T} SET TBLPROPERTIES ('delta.enableIcebergCompat{version}' = 'false')")
    db.run(f"INSERT INTO {T} VALUES (1)")
    assert db.rows(f"FROM {T}") == [(1,)]


def test_an_iceberg_switch_without_its_feature_stops_no_append(db):
    ForeignTable("t", field("id", "long"), properties={"delta.enableIcebergCompatV2": "true"})
    db.run(f"INSERT INTO {T} VALUES (1)")
    assert delta.deltars_rows("t") == [(1,)]


@pytest.mark.parametrize(
    "ending", [f"UNSET TBLPROPERTIES ('{MANIFEST}')", f"SET TBLPROPERTIES ('{MANIFEST}' = 'false')"]
)
def test_the_promise_of_manifests_can_be_ended_and_not_broken(db, ending):
    ForeignTable("t", field("id", "long"), properties={MANIFEST: "true"})
    db.fails(f"INSERT INTO {T} VALUES (1)", "symlinkFormatManifest")
    db.fails(f"ALTER TABLE {T} SET TBLPROPERTIES ('owner' = 'me')", "symlinkFormatManifest")
    assert delta.versions("t") == [0]
    db.run(f"ALTER TABLE {T} {ending}; INSERT INTO {T} VALUES (1)")
    assert delta.deltars_rows("t") == [(1,)]


def test_no_property_lets_an_unknown_writer_feature_by(db):
    table = ForeignTable("t", field("id", "long"), properties={MANIFEST: "true"})
    with_protocol(table, 1, 7, writers=["madeUp"])
    db.fails(f"ALTER TABLE {T} UNSET TBLPROPERTIES ('{MANIFEST}')", "madeUp")
    assert delta.versions("t") == [0, 1]


def test_the_old_name_of_the_change_feed_counts_unless_the_new_one_is_set(db):
    db.run(f"CREATE TABLE {T} (id INT) TBLPROPERTIES ('delta.enableChangeDataCapture' = 'true')")
    assert delta.actions("t", 0, "protocol")[0]["minWriterVersion"] == 4
    db.run(f"INSERT INTO {T} VALUES (1), (2), (3); DELETE FROM {T} WHERE id = 1")
    [changes] = delta.actions("t", 2, "cdc")
    assert pq.read_table(f"t/{changes['path']}").to_pylist() == [
        {"id": 1, "_change_type": "delete"}
    ]
    db.run(f"ALTER TABLE {T} SET TBLPROPERTIES ('delta.enableChangeDataFeed' = 'false')")
    db.run(f"DELETE FROM {T} WHERE id = 2")
    assert delta.actions("t", 4, "cdc") == []


@pytest.mark.parametrize(
    ("properties", "stored"),
    [
        ("'delta.writePartitionColumnsToParquet' = 'true'", ["id", "p"]),
        ("'delta.writePartitionColumnsToParquet' = 'false'", ["id"]),
        (
            "'delta.writePartitionColumnsToParquet' = 'false', "
            "'delta.enableMaterializePartitionColumnsFeature' = 'true'",
            ["id", "p"],
        ),
    ],
)
def test_files_hold_partition_columns_when_asked(db, properties, stored):
    db.run(f"CREATE TABLE {T} (id INT, p INT) PARTITIONED BY (p) TBLPROPERTIES ({properties})")
    db.run(f"INSERT INTO {T} VALUES (1, 7), (2, 7); INSERT INTO {T} VALUES (3, 7); OPTIMIZE {T}")
    db.run(f"DELETE FROM {T} WHERE id = 1")
    for version in (1, 3, 4):
        [add] = delta.actions("t", version, "add")
        assert pq.ParquetFile(f"t/{add['path']}").schema.names == stored
        assert list(json.loads(add["stats"])["minValues"]) == ["id"]
    assert db.rows(f"FROM {T} ORDER BY id") == [(2, 7), (3, 7)]


def test_the_old_name_of_timestamp_ntz_is_that_feature(db):
    ForeignTable("t", field("at", "timestamp_ntz"), features=["timestampWithoutTimezone"])
    db.run(f"INSERT INTO {T} VALUES ('2031-03-04 05:06:07'); ALTER TABLE {T} ADD COLUMN n INT")
    assert db.value(f'SELECT "at"::VARCHAR FROM {T}') == "2031-03-04 05:06:07"
    assert delta.actions("t", 2, "protocol") == []


def test_clustering_needs_statistics(db):
    few = "TBLPROPERTIES ('delta.dataSkippingNumIndexedCols' = '1')"
    db.fails(f"CREATE TABLE {T} (a INT, b INT) CLUSTER BY (b) {few}", "by b: .* no statistics")
    db.run(f"CREATE TABLE {T} (a INT, b INT) CLUSTER BY (a) {few}")
    db.fails(f"ALTER TABLE {T} CLUSTER BY (b)", "by b: .* no statistics")
    db.run(f"ALTER TABLE {T} SET TBLPROPERTIES ('delta.dataSkippingStatsColumns' = 'a,b')")
    db.run(f"ALTER TABLE {T} CLUSTER BY (b)")
    assert delta.versions("t") == [0, 1, 2]


@pytest.mark.parametrize(
    "kind",
    [
        array_of("void"),
        map_of("string", "void"),
        array_of(struct_of(field("a", "long"), field("b", "void"))),
        struct_of(field("a", "long"), field("b", struct_of(field("c", "void")))),
    ],
)
def test_no_file_is_written_where_void_has_no_place(db, kind):
    table = ForeignTable("t", field("id", "long"), field("v", kind))
    for number in (1, 2):
        table.add({"id": pa.array([number])})
    for statement in (f"INSERT INTO {T} (id) VALUES (3)", f"OPTIMIZE {T}"):
        db.fails(statement, 'no data file can hold column "v"')
    db.run(f"ALTER TABLE {T} SET TBLPROPERTIES ('owner' = 'me')")
    assert db.rows(f"FROM {T} ORDER BY id") == [(1, None), (2, None)]
    assert len(delta.data_files("t")) == 2


@pytest.mark.spark
@pytest.mark.xdist_group("spark")
@pytest.mark.parametrize(
    "properties",
    [
        "'delta.ignoreProtocolDefaults' = 'true'",
        "'delta.enableMaterializePartitionColumnsFeature' = 'true'",
        "'delta.enableChangeDataCapture' = 'false', 'delta.enableIcebergCompatV3' = 'false'",
    ],
)
def test_properties_give_the_table_that_they_give_in_spark(db, spark, properties):
    db.run(f"CREATE TABLE {T} (id INT) TBLPROPERTIES ({properties})")
    spark.run(f"CREATE TABLE {spark.table('s')} (id INT) USING delta TBLPROPERTIES ({properties})")

    def definition(table):
        [protocol], [metadata] = (delta.actions(table, 0, k) for k in ("protocol", "metaData"))
        protocol["writerFeatures"] = sorted(protocol.get("writerFeatures", []))
        return protocol, metadata["configuration"]

    assert definition("t") == definition("s")
