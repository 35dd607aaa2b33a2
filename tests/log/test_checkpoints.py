"""Checkpoints and checksums: ours as delta-rs reads them, and others' as we do."""

import json
import random
import shutil
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.delta import commit_path, deltars_rows, write_commit
from harness.log_files import (
    add,
    checkpoints,
    count_up,
    hint_file,
    ids,
    log_file,
    remove,
    remove_before,
    start_log,
    up_to,
)

AS_STRUCT = (
    "'delta.checkpoint.writeStatsAsStruct' = 'true', 'delta.checkpoint.writeStatsAsJson' = 'false'"
)
V2 = "'delta.checkpointPolicy' = 'v2'"


def checkpoint_column(table, version, kind):
    column = pq.read_table(log_file(table, version, "checkpoint.parquet"))[kind]
    return column.drop_null().to_pylist(maps_as_pydicts="strict")


def test_checkpoints_come_at_the_interval_and_on_demand(db):
    count_up(db, "t", 7, "'delta.checkpointInterval' = '3'")
    assert checkpoints("t") == [3, 6]

    db.run("CHECKPOINT delta.`t`; CHECKPOINT delta.`t`")

    assert checkpoints("t") == [3, 6, 7]
    size = log_file("t", 7, "checkpoint.parquet").stat().st_size
    hint = json.loads(hint_file("t").read_text())
    assert hint.pop("sizeInBytes", size) == size
    assert hint == {"version": 7, "size": 9, "numOfAddFiles": 7}
    assert db.warnings == []


@pytest.mark.parametrize(
    "properties",
    [
        "'a' = 'b'",
        AS_STRUCT,
        V2,
        f"{V2}, {AS_STRUCT}, 'delta.enableDeletionVectors' = 'true'",
        "'delta.columnMapping.mode' = 'name'",
    ],
)
def test_a_checkpoint_alone_is_enough(db, connect, properties):
    db.run(
        f"CREATE TABLE delta.`t` (id INT, p TEXT, s STRUCT(a INT, l INT[])) PARTITIONED BY (p) TBLPROPERTIES ({properties})"
    )
    for n in range(8):
        db.run(
            f"INSERT OVERWRITE delta.`t` SELECT i + {n}, ['x y', '5%', NULL][i % 3 + 1], {{a: i, l: [i]}} FROM range(9) r(i)"
        )
    db.run("DELETE FROM delta.`t` WHERE id = 9")
    db.run("INSERT INTO delta.`t` VALUES (99, 'z', NULL)")
    expected = db.rows("FROM delta.`t` ORDER BY id")
    assert len(expected) == 9
    remove_before("t", 10)
    log_file("t", 10, "crc").unlink()

    assert deltars_rows("t", sql="SELECT id, p, s FROM t ORDER BY 1") == expected
    commit_path("t", 10).unlink()
    reader = connect()
    assert reader.rows("FROM delta.`t` ORDER BY id") == expected
    reader.run("INSERT INTO delta.`t` VALUES (100, 'z', NULL)")
    assert db.value("SELECT count(*) FROM delta.`t` WHERE id > 98") == 2
    assert db.warnings + reader.warnings == []


def test_a_v2_checkpoint_names_its_sidecar(db, connect):
    count_up(db, "t", 10, V2)

    [top] = Path("t/_delta_log").glob("*.checkpoint.*")
    lines = {
        key: body for line in top.read_text().splitlines() for key, body in json.loads(line).items()
    }
    assert lines.keys() == {"protocol", "metaData", "checkpointMetadata", "sidecar"}
    assert lines["checkpointMetadata"]["version"] == 10
    sidecar = Path("t/_delta_log/_sidecars", lines["sidecar"]["path"])
    assert sidecar.stat().st_size == lines["sidecar"]["sizeInBytes"]
    assert pq.read_table(sidecar).column_names == ["add", "remove"]

    sidecar.unlink()
    assert ids(connect(), "t") == up_to(10)
    remove_before("t", 10)
    connect().fails("FROM delta.`t`", f"sidecar is missing.*{sidecar.name}", "CORRUPT")


def test_statistics_as_a_struct_are_exact_both_ways(db, connect):
    db.run(f"""
        CREATE TABLE delta.`t` PARTITIONED BY (day, "at", bytes) TBLPROPERTIES ({AS_STRUCT}) AS SELECT
            12345678901234567890.0001::DECIMAL(38, 4) AS d, 9007199254740993 AS n, 0.1::FLOAT AS f,
            TIMESTAMPTZ '2031-03-04 01:02:03.456+09' AS ts, TIMESTAMP '1969-12-31 23:59:58.25' AS ntz,
            {{'it''s': 'a"b'}} AS s, [1] AS l,
            DATE '2031-03-04' AS day, TIMESTAMPTZ '2031-03-04 01:00:00+09' AS "at", encode('é\\x') AS bytes
    """)
    query = "SELECT stats FROM delta_list_files('t')"
    before = json.loads(db.value(query), parse_float=Decimal)
    db.run("SET TimeZone = 'America/Lima'; CHECKPOINT delta.`t`")

    [file] = checkpoint_column("t", 0, "add")
    assert "stats" not in file
    assert file["stats_parsed"]["minValues"] == {
        "d": Decimal("12345678901234567890.0001"),
        "n": 9007199254740993,
        "f": pytest.approx(0.1),
        "ts": datetime(2031, 3, 3, 16, 2, 3, 456000, UTC),
        "ntz": datetime.fromisoformat("1969-12-31 23:59:58.25"),
        "s": {"it's": 'a"b'},
    }
    assert file["partitionValues_parsed"] == {
        "day": date(2031, 3, 4),
        "at": datetime(2031, 3, 3, 16, tzinfo=UTC),
        "bytes": "é\\x".encode(),
    }
    reader = connect()
    reader.run("SET TimeZone = 'Asia/Tokyo'")
    assert json.loads(reader.value(query), parse_float=Decimal) == before


def test_a_checkpoint_keeps_applications_domains_and_young_tombstones(db):
    now = int(datetime.now(UTC).timestamp() * 1000)
    start_log(
        "t",
        {"delta.setTransactionRetentionDuration": "interval 1 days"},
        {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["domainMetadata"]},
    )
    domains = [{"domain": name, "configuration": "{}", "removed": False} for name in "ab"]
    txns = [
        {"appId": "old", "version": 1, "lastUpdated": 5},
        {"appId": "new", "version": 2, "lastUpdated": now},
    ]
    kept = add(
        "kept", tags={"k": "v"}, baseRowId=7, defaultRowCommitVersion=1, clusteringProvider="liquid"
    )
    write_commit(
        "t",
        1,
        [
            add("young"),
            add("old"),
            kept,
            *({"domainMetadata": d} for d in domains),
            *({"txn": t} for t in txns),
        ],
    )
    write_commit(
        "t",
        2,
        [
            remove("young", deletionTimestamp=now),
            remove("old"),
            {"domainMetadata": domains[0] | {"removed": True}},
        ],
    )
    db.run("CHECKPOINT delta.`t`")
    shutil.copytree("t", "again")
    remove_before("again", 2)
    write_commit("again", 3, [{"commitInfo": {}}])
    db.run("CHECKPOINT delta.`again`")

    for table, version in [("t", 2), ("again", 3)]:
        assert checkpoint_column(table, version, "domainMetadata") == domains[1:]
        assert checkpoint_column(table, version, "txn") == txns[1:]
        assert [row["path"] for row in checkpoint_column(table, version, "remove")] == ["young"]
        [file] = checkpoint_column(table, version, "add")
        assert {key: value for key, value in file.items() if value is not None} == kept["add"] | {
            "dataChange": False
        }


def test_a_checkpoint_by_delta_rs_is_read_and_built_on(db):
    for n in up_to(3):
        deltalake.write_deltalake(
            "t", pa.table({"id": [n], "p": [f"p {n}"]}), mode="append", partition_by=["p"]
        )
    deltalake.DeltaTable("t").delete("id = 2")
    deltalake.DeltaTable("t").create_checkpoint()
    remove_before("t", 3)

    db.run("INSERT INTO delta.`t` VALUES (4, 'p 4')")

    expected = [(1, "p 1"), (3, "p 3"), (4, "p 4")]
    assert db.rows("FROM delta.`t` ORDER BY id") == deltars_rows("t") == expected


def split_checkpoint(table, version, parts):
    whole = log_file(table, version, "checkpoint.parquet")
    rows = pq.read_table(whole)
    paths = [
        log_file(table, version, f"checkpoint.{n:010}.{parts:010}.parquet") for n in up_to(parts)
    ]
    for n, path in enumerate(paths):
        pq.write_table(rows.take(list(range(n, len(rows), parts))), path)
    whole.unlink()
    return paths


def test_a_checkpoint_in_parts_counts_only_when_it_has_them_all(db, connect):
    count_up(db, "t", 11)
    parts = split_checkpoint("t", 10, 3)
    shutil.copytree("t", "whole")
    remove_before("whole", 10)
    parts[1].unlink()

    assert ids(connect(), "whole") == ids(connect(), "t") == up_to(11)
    remove_before("t", 10)
    connect().fails("FROM delta.`t`", "gap", "CORRUPT")


def test_a_folder_name_is_not_taken_for_a_pattern(db, connect):
    count_up(db, "t[1]*'", 2, "'delta.checkpointInterval' = '2'")
    count_up(db, "t1x'", 2, "'delta.checkpointInterval' = '2'")
    remove_before("t[1]*'", 2)
    assert ids(connect(), "t[1]*'") == [1, 2]


def test_each_commit_has_a_true_checksum(db):
    count_up(db, "t", 3, "'delta.enableInCommitTimestamps' = 'true'")
    db.run("DELETE FROM delta.`t` WHERE id = 2")
    db.run("INSERT INTO delta.`t` WITH (txnAppId = 'app', txnVersion = 7) VALUES (9)")
    db.run("OPTIMIZE delta.`t`")

    times = dict(db.rows("SELECT version, epoch_ms(timestamp) FROM (DESCRIBE HISTORY delta.`t`)"))
    for version in range(7):
        checksum = json.loads(log_file("t", version, "crc").read_text())
        table = deltalake.DeltaTable("t", version=version)
        sizes = [Path(uri).stat().st_size for uri in table.file_uris()]
        assert (checksum["numFiles"], checksum["tableSizeBytes"]) == (len(sizes), sum(sizes))
        assert checksum["metadata"]["id"] == table.metadata().id
        assert checksum["inCommitTimestampOpt"] == times[version]
        assert [txn["version"] for txn in checksum["setTransactions"]] == [7] * (version >= 5)


@pytest.mark.parametrize("form", ["classic", "parts", "v2", "struct"])
def test_a_large_checkpoint_gives_the_files_that_its_commits_do(db, connect, form):
    """Past a certain size, the adds are read on several threads."""
    features = ["deletionVectors", "v2Checkpoint"]
    properties = {
        "v2": {"delta.checkpointPolicy": "v2"},
        "struct": {
            "delta.checkpoint.writeStatsAsStruct": "true",
            "delta.checkpoint.writeStatsAsJson": "false",
        },
    }
    protocol = {
        "minReaderVersion": 3,
        "minWriterVersion": 7,
        "readerFeatures": features,
        "writerFeatures": features,
    }
    start_log("t", properties.get(form), protocol)
    rng = random.Random(1)
    vector = {
        "storageType": "p",
        "pathOrInlineDv": "/v",
        "offset": 1,
        "sizeInBytes": 9,
        "cardinality": 1,
    }
    rarities = [{}, {}, {"tags": {"k": None}}, {"deletionVector": vector}]
    files = [
        add(rng.randbytes(60).hex(), size=n, stats=f'{{"numRecords":{n + 1}}}', **rarities[n % 4])
        for n in range(20_000)
    ]
    write_commit("t", 1, [*files, remove("gone", deletionTimestamp=2**50)])
    query = "FROM delta_list_files('t')"
    expected = db.rows(query)
    db.run("CHECKPOINT delta.`t`")
    if form == "parts":
        split_checkpoint("t", 1, 2)
    remove_before("t", 1)
    assert sum(path.stat().st_size for path in Path("t").rglob("*.parquet")) > 2 << 20

    found = connect().rows(query)

    assert found == (expected[::2] + expected[1::2] if form == "parts" else expected)
