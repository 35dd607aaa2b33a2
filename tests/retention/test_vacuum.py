"""VACUUM: all that no retained version needs goes, and nothing else."""

import shutil
from pathlib import Path

import pytest

from harness.delta import actions, commit_path, data_files, deltars_rows, versions, write_commit
from harness.log_files import add, count_up, ids, make_old, remove, start_log

UNCHECKED = "SET delta_retention_check = false"
MODES = pytest.mark.parametrize("mode", ["FULL", "LITE"])


def old_files(*names):
    paths = [Path(name) for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("old")
    make_old(*paths)
    return paths


@MODES
def test_only_the_expired_files_of_oddly_named_partitions_go(clock, warehouse, mode):
    db = clock.connect(warehouse)
    rows = "SELECT {} AS id, unnest(['9:30 am', 'a~b', '5%25', 'é/+']) AS p".format
    db.run(f"CREATE TABLE t PARTITIONED BY (p) AS {rows(1)}")
    table = warehouse / "main/t"
    expired = data_files(table)
    db.run(f"INSERT OVERWRITE t {rows(2)}")
    live = sorted(set(data_files(table)) - set(expired))
    clock.advance(days=7)
    assert db.rows(f"VACUUM t {mode} DRY RUN") == []
    clock.advance(milliseconds=1)

    assert sorted(map(Path, db.column(f"VACUUM t {mode} DRY RUN"))) == expired
    assert versions(table) == [0, 1]
    db.run(f"VACUUM t {mode}")

    assert data_files(table) == live
    assert len(deltars_rows(table)) == 4
    end, start = db.dicts(
        "SELECT operation, operationParameters AS p, operationMetrics AS m FROM (DESCRIBE HISTORY t LIMIT 2)"
    )
    assert (start["operation"], end["operation"]) == ("VACUUM START", "VACUUM END")
    assert start["p"] == {"retentionCheckEnabled": "true", "defaultRetentionMillis": "604800000"}
    assert (start["m"]["numFilesToDelete"], end["m"]["numDeletedFiles"]) == ("4", "4")
    assert end["p"] == {"status": "COMPLETED"}


def test_retain_is_honoured_or_refused(db):
    count_up(db, "t", 2)
    db.run("DELETE FROM delta.`t` WHERE id = 1")

    db.fails(
        "VACUUM delta.`t` RETAIN 167.5 HOURS", "below the 7 days.*delta_retention_check", "INVALID"
    )
    db.fails("VACUUM delta.`t` LOG RETAIN 200 HOURS", "RETAIN", "INVALID")
    db.run(f"{UNCHECKED}; VACUUM delta.`t` RETAIN 1 HOURS")
    assert len(data_files("t")) == 2
    db.run("VACUUM delta.`t` RETAIN 0 HOURS")
    assert len(data_files("t")) == 1
    assert ids(db, "t") == [2]


@MODES
def test_a_longer_retain_protects_files_that_a_checkpoint_has_forgotten(clock, warehouse, mode):
    db = clock.connect(warehouse)
    db.run("CREATE TABLE t AS SELECT 1 AS id; INSERT OVERWRITE t VALUES (2)")
    clock.advance(days=10)
    db.run("CHECKPOINT t")
    db = clock.connect(warehouse)

    db.run(f"VACUUM t {mode} RETAIN 720 HOURS")
    assert db.rows("FROM t VERSION AS OF 0") == [(1,)]
    db.run(f"VACUUM t {mode}")
    assert "VACUUM has most likely deleted" in db.error("FROM t VERSION AS OF 0")


@MODES
def test_deletion_vectors_and_change_files_last_as_long_as_their_versions(clock, warehouse, mode):
    db = clock.connect(warehouse)
    db.run("""CREATE TABLE t TBLPROPERTIES ('delta.enableDeletionVectors' = 'true',
              'delta.enableChangeDataFeed' = 'true') AS FROM range(100) r(id)""")
    table = warehouse / "main/t"
    for n in range(3):
        db.run(f"UPDATE t SET id = -1 WHERE id = {n}")
        clock.advance(days=5)
    assert len(list(table.rglob("*.bin"))) == len(list(table.glob("_change_data/*"))) == 3

    db.run(f"VACUUM t {mode}")

    assert len(list(table.rglob("*.bin"))) == 2
    assert db.value("SELECT sum(id) FROM t VERSION AS OF 2") == 4950 - 1 - 2
    assert len(list(table.glob("_change_data/*"))) == 1
    assert db.value("SELECT count(*) FROM table_changes('t', 3, 3)") == 2


def test_full_takes_old_strays_and_leaves_what_is_young_or_hidden(db):
    db.run("CREATE TABLE delta.`t` (id INT, _p INT) PARTITIONED BY (_p)")
    strays = old_files("t/stray.parquet", "t/_p=1/stray", "t/_change_data/stray")
    kept = old_files(
        "t/_hidden", "t/.hidden/file", "t/a/_b/file", "t/inner/data", "t/inner/_delta_log/0"
    )
    kept.append(Path("t/uncommitted.parquet"))
    kept[-1].write_text("young")
    Path("t/empty").mkdir()
    make_old(Path("t/empty"))

    db.run("VACUUM delta.`t` LITE")
    assert all(path.exists() for path in strays)
    db.run("VACUUM delta.`t`")

    assert [path for path in strays + kept if path.exists()] == kept
    assert not Path("t/empty").exists()


@MODES
def test_a_live_file_is_kept_however_its_path_is_spelled(db, tmp_path, mode):
    start_log("t")
    Path("alias").symlink_to("t")
    files = old_files(*(f"t/{name}" for name in ["a", "b", "c", "d", "e f", "real/g", "h", "dead"]))
    Path("t/folder").symlink_to("real")
    Path("t/link").symlink_to("h")
    plain = ["a", "b", "c", "d", "e%20f", "real/g", "h", "dead"]
    write_commit("t", 1, [remove(path) for path in plain])
    spellings = [
        f"file:{tmp_path}/t/a",
        f"{tmp_path}/alias/b",
        "./c",
        "x/../d",
        "%65%20f",
        "folder/g",
        "link",
    ]
    write_commit("t", 2, [add(path) for path in spellings])

    db.run(f"VACUUM delta.`t` {mode}")

    assert [path for path in files if not path.exists()] == [Path("t/dead")]
    assert Path("t/link").exists()


@MODES
def test_nothing_leads_vacuum_out_of_the_table(db, tmp_path, mode):
    start_log("t")
    outside = old_files("out/a", "out/b", "out/c", "out/d", "t2/e")
    Path("t/folder").symlink_to("../out")
    Path("t/link").symlink_to("../out/d")
    make_old(commit_path("t", 0))
    paths = [
        "../out/a",
        f"{tmp_path}/out/b",
        "folder/c",
        "link",
        f"{tmp_path}/t2/e",
        "%2E%2E/out/a",
        f"_delta_log/{0:020}.json",
    ]
    write_commit("t", 1, [remove(path) for path in paths])

    db.run(f"VACUUM delta.`t` {mode}")

    assert all(path.exists() for path in outside)
    assert versions("t") == [0, 1, 2, 3]


def test_vacuum_is_refused_where_it_could_do_harm(db, connect):
    count_up(db, "t", 1)
    shutil.copytree("t", "unknown")
    write_commit(
        "unknown",
        2,
        [
            {
                "protocol": {
                    "minReaderVersion": 1,
                    "minWriterVersion": 7,
                    "writerFeatures": ["madeUp"],
                }
            }
        ],
    )
    shutil.copytree("t", "senseless")
    [metadata] = actions("t", 0, "metaData")
    write_commit(
        "senseless",
        2,
        [
            {
                "metaData": metadata
                | {"configuration": {"delta.deletedFileRetentionDuration": "a while"}}
            }
        ],
    )

    db.fails("VACUUM delta.`unknown` DRY RUN", "madeUp", "UNSUPPORTED")
    db.fails("VACUUM delta.`senseless`", "deletedFileRetentionDuration")
    db.fails("ATTACH 't' AS old (TYPE delta, VERSION 0); VACUUM old")
    db.fails("BEGIN; VACUUM delta.`t`", "VACUUM")
    reader = connect(read_only=True)
    for statement in ["VACUUM delta.`t`", "VACUUM delta.`t` LOG", "CHECKPOINT delta.`t`"]:
        reader.fails(statement, status="DENIED")
    assert reader.rows("VACUUM delta.`t` DRY RUN") == []
    assert versions("t") == [0, 1]
