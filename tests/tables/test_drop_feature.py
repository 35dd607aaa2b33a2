"""ALTER TABLE ... DROP FEATURE: older readers get back in, and nothing is lost on the way."""

import json
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import deltalake
import pytest

from harness import delta, faults, features
from harness.between_commits import run_between_commits
from harness.features import FEATURES, OF_READERS, ROWS, make
from harness.log_files import checkpoints, make_old, remove_before
from harness.racers import attempt
from harness.session import Session

pytestmark = pytest.mark.filterwarnings("ignore:The pyarrow engine:DeprecationWarning")

PROTECTED_BEFORE = "delta.requireCheckpointProtectionBeforeVersion"
T = "delta.`t`"


def drop(feature, table=T):
    return f"ALTER TABLE {table} DROP FEATURE {feature}"


def plain_rows(folder):
    """As delta-rs's pyarrow reader gives them, which lacks most features of readers."""
    found = deltalake.DeltaTable(str(folder)).to_pyarrow_table()
    return sorted(zip(*(column.to_pylist() for column in found.columns), strict=True))


def has(db, feature, table=T):
    return feature in db.value(f"SELECT tableFeatures FROM (DESCRIBE DETAIL {table})")


@pytest.mark.parametrize("feature", OF_READERS)
def test_an_older_reader_gets_back_in(db, feature):
    make(db, "t", feature)
    [before] = delta.versions("t")[-1:]
    if feature != "v2Checkpoint":  # which that reader has learnt
        with pytest.raises(deltalake.exceptions.DeltaProtocolError):
            plain_rows("t")
    db.run(drop(feature))
    assert plain_rows("t") == ROWS
    assert features.protocol("t") == {
        "minReaderVersion": 1,
        "minWriterVersion": 7,
        "writerFeatures": sorted({"checkpointProtection", *kept_by(feature)}),
    }
    last = delta.versions("t")[-1]
    assert features.properties("t")[PROTECTED_BEFORE] == str(last)
    assert set(range(last - 3, last + 1)) <= set(checkpoints("t"))
    assert db.rows(f"FROM {T} VERSION AS OF {before} ORDER BY 1") == ROWS
    db.run(f"INSERT INTO {T} VALUES (6, 'c'); DELETE FROM {T} WHERE id = 1")
    assert plain_rows("t") == [*ROWS[1:], (6, "c")]


def kept_by(feature):
    implied = ["changeDataFeed", "checkConstraints", "generatedColumns"]
    return ["appendOnly", "invariants", *(implied if feature == "columnMapping" else [])]


def test_an_older_writer_gets_back_in(db):
    make(db, "t", "rowTracking", FEATURES["inCommitTimestamp"][0])
    db.fails(drop("domainMetadata"), "rowTracking depends on it", "INVALID")
    db.run(drop("rowTracking"))
    [removed] = delta.actions("t", delta.versions("t")[-1], "domainMetadata")
    assert (removed["domain"], removed["removed"]) == ("delta.rowTracking", True)
    db.run(f"{drop('inCommitTimestamp')}; {drop('DOMAINMETADATA')}")
    assert features.protocol("t") == {"minReaderVersion": 1, "minWriterVersion": 2}
    assert features.properties("t") == {"delta.enableInCommitTimestamps": "false"}
    deltalake.DeltaTable("t").delete("id = 1")
    assert db.rows(f"FROM {T} ORDER BY 1") == ROWS[1:]


def test_domains_are_removed_with_their_feature(db):
    make(db, "t", "domainMetadata")
    domain = {"domain": "app", "configuration": "{}", "removed": False}
    delta.write_commit("t", 4, [{"domainMetadata": domain}])
    db.run(drop("domainMetadata"))
    assert delta.actions("t", 5, "domainMetadata") == [domain | {"removed": True}]
    assert features.protocol("t") == {"minReaderVersion": 1, "minWriterVersion": 2}


def test_the_files_of_old_vectors_get_tombstones(db):
    make(db, "t", "deletionVectors")
    db.run(drop("deletionVectors"))
    [vector] = Path("t").glob("deletion_vector_*.bin")
    [tombstone] = delta.actions("t", 6, "remove")
    assert (tombstone["path"], tombstone["dataChange"]) == (vector.name, False)
    db.run(f"VACUUM {T}")
    assert db.rows(f"FROM {T}@v3 ORDER BY 1") == ROWS
    assert db.rows("FROM table_changes('t', 4)") == []


def test_only_narrow_files_are_rewritten(db):
    db.run(f"""CREATE TABLE {T} (id INT, s STRUCT(a FLOAT), l DECIMAL(4, 1)[])
                   TBLPROPERTIES ('delta.enableTypeWidening' = 'true');
               INSERT INTO {T} VALUES (1, {{a: 0.5}}, [1.5]);
               ALTER TABLE {T} ALTER s.a TYPE DOUBLE; INSERT INTO {T} VALUES (2, {{a: 0.1}}, []);
               ALTER TABLE {T} ALTER l.element TYPE DECIMAL(20, 2);
               INSERT INTO {T} VALUES (3, NULL, [2.25])""")
    rows = db.rows(f"FROM {T} ORDER BY 1")
    db.run(drop("'typeWidening'"))
    [wide] = delta.actions("t", 5, "add")
    removed = [action["path"] for action in delta.actions("t", 7, "remove")]
    assert len(removed) == 2
    assert wide["path"] not in removed
    assert "typeChanges" not in json.dumps(features.fields("t"))
    assert plain_rows("t") == rows


def test_a_widened_partition_value_is_spelled_anew(db):
    db.run(f"""CREATE TABLE {T} (id INT, p INT) PARTITIONED BY (p)
                   TBLPROPERTIES ('delta.enableTypeWidening' = 'true');
               INSERT INTO {T} VALUES (1, 3), (2, NULL); ALTER TABLE {T} ALTER p TYPE DECIMAL(20, 2);
               {drop("typeWidening")}""")
    assert [add["partitionValues"] for add in delta.actions("t", 4, "add")] == [{"p": "3.00"}]
    assert plain_rows("t") == [(1, 3), (2, None)]


def test_clustering_and_row_ids_outlast_column_mapping(db):
    db.run(f"""CREATE TABLE {T} (id INT, "a b" STRUCT(x INT), gone INT) CLUSTER BY ("a b".x)
                   TBLPROPERTIES ('delta.columnMapping.mode' = 'id',
                       'delta.enableRowTracking' = 'true', 'delta.enableDeletionVectors' = 'true');
               INSERT INTO {T} SELECT i, {{x: -i}}, 0 FROM range(4) r(i);
               DELETE FROM {T} WHERE id = 1; ALTER TABLE {T} DROP gone""")
    db.fails(drop("columnMapping"), '"a b" needs column mapping', "INVALID")
    assert delta.versions("t")[-1] == 3
    db.run(f"""ALTER TABLE {T} RENAME "a b" TO s; {drop("columnMapping")}""")
    assert db.value(f"SELECT clusteringColumns FROM (DESCRIBE DETAIL {T})") == ["s.x"]
    [file] = db.column("SELECT data_file FROM delta_list_files('t')")
    row_id = features.properties("t")["delta.rowTracking.materializedRowIdColumnName"]
    stored = db.rows(f"""SELECT id, s.x, "{row_id}" FROM read_parquet('{file}') ORDER BY 1""")
    assert stored == [(0, 0, 0), (2, -2, 2), (3, -3, 3)]


def test_changes_are_not_read_across_the_end_of_column_mapping(db):
    make(db, "t", "columnMapping", "'delta.enableChangeDataFeed' = 'true'")
    db.run(f"{drop('columnMapping')}; INSERT INTO {T} VALUES (6, 'c')")
    db.fails("FROM table_changes('t', 1)", "across version 4", "UNSUPPORTED")
    assert db.rows("SELECT id, p FROM table_changes('t', 2, 2)") == [(5, "a")]
    assert db.rows("SELECT id, p FROM table_changes('t', 4)") == [(6, "c")]


@pytest.mark.parametrize("feature", ["deletionVectors", "columnMapping", "typeWidening"])
def test_restore_brings_the_feature_back(db, feature):
    make(db, "t", feature)
    [before] = delta.versions("t")[-1:]
    db.run(f"{drop(feature)}; RESTORE {T} TO VERSION AS OF {before}")
    assert has(db, feature)
    assert db.rows(f"FROM {T} ORDER BY 1") == ROWS


def test_restore_brings_row_ids_back_and_none_is_given_twice(db):
    make(db, "t", "rowTracking")
    db.run(f"""{drop("rowTracking")}; RESTORE {T} TO VERSION AS OF 2;
               INSERT INTO {T} VALUES (6, 'c')""")
    files = {}
    for version in delta.versions("t"):
        files |= {add["path"]: add for add in delta.actions("t", version, "add")}
        for remove in delta.actions("t", version, "remove"):
            del files[remove["path"]]
    ids = [
        add["baseRowId"] + row
        for add in files.values()
        for row in range(json.loads(add["stats"])["numRecords"])
    ]
    assert len(set(ids)) == len(ids) == 6


def test_geospatial_goes_once_its_columns_have(db):
    make(db, "t", "columnMapping")
    db.run(f"ALTER TABLE {T} ADD place BINARY")
    metadata = features.latest("t", "metaData")
    metadata["schemaString"] = metadata["schemaString"].replace("binary", "geometry(OGC:CRS84)")
    both = ["columnMapping", "geospatial"]
    protocol = {"minReaderVersion": 3, "minWriterVersion": 7}
    protocol |= {"readerFeatures": both, "writerFeatures": both}
    delta.write_commit("t", 5, [{"protocol": protocol}, {"metaData": metadata}])
    db.fails(drop("geospatial"), "still has geospatial columns", "INVALID")
    db.fails(drop("columnMapping"), "geometry", "UNSUPPORTED")
    db.run(f"ALTER TABLE {T} DROP place; {drop('geospatial')}")
    assert features.protocol("t")["minReaderVersion"] == 2


def test_refusals_commit_nothing(db, connect):
    make(db, "t", "deletionVectors", "'delta.constraints.c' = 'id > 0'")
    for words, message, status in [
        ("nonsense", "no such feature", "INVALID"),
        ("rowTracking", "no such feature", "INVALID"),
        ("typeWidening-preview", "typeWidening-preview.*no such feature", "INVALID"),
        ("delta.enableDeletionVectors", "a property", "INVALID"),
        ("appendOnly", "cannot lose", "UNSUPPORTED"),
        ("checkConstraints", 'constraints, such as "c"', "INVALID"),
        ("checkConstraints TRUNCATE HISTORY", "only writers", "INVALID"),
    ]:
        db.fails(drop(words), message, status)
    connect(read_only=True).fails(drop("deletionVectors"), "read-only", "DENIED")
    db.run("BEGIN")
    db.fails(drop("deletionVectors"), "DROP FEATURE.*transaction")
    assert delta.versions("t")[-1] == 3


# TRUNCATE HISTORY.


def age(folder):
    make_old(*Path(folder, "_delta_log").glob("0*"), days=2)
    for version in delta.versions(folder):
        make_old(delta.commit_path(folder, version), days=2 - version / 1000)


@pytest.mark.parametrize("feature", OF_READERS[:4])
def test_truncating_waits_a_day_and_leaves_the_lowest_protocol(db, connect, feature):
    make(db, "t", feature)
    sql = f"{drop(feature)} TRUNCATE HISTORY"
    for _ in range(2):
        db.fails(sql, "too recent to delete.*again in 1 day", "INVALID")
    assert delta.versions("t")[0] == 0
    age("t")
    [kept] = delta.versions("t")[-1:]
    connect().run(sql)
    assert delta.versions("t")[0] == kept
    writer = 4 if feature == "columnMapping" else 2
    assert features.protocol("t") == {"minReaderVersion": 1, "minWriterVersion": writer}
    deltalake.DeltaTable("t").delete("id = 1")
    assert plain_rows("t") == ROWS[1:]


def test_old_history_stays_while_recent_history_needs_the_feature(db):
    make(db, "t", "deletionVectors")
    age("t")
    db.fails(f"{drop('deletionVectors')} TRUNCATE HISTORY", "up to version 5", "INVALID")
    assert delta.versions("t")[0] == 0


def test_commits_that_no_reader_can_start_from_do_not_hold_it_up(db, connect):
    make(db, "t", "deletionVectors")
    sql = f"{drop('deletionVectors')} TRUNCATE HISTORY"
    db.fails(sql, "too recent")
    remove_before("t", 2)
    connect().run(sql)
    assert plain_rows("t") == ROWS


def test_a_shorter_wait_needs_the_check_off(db):
    wait = "'delta.dropFeatureTruncateHistory.retentionDuration' = 'interval 1 hour'"
    make(db, "t", "v2Checkpoint", wait)
    sql = f"{drop('v2Checkpoint')} TRUNCATE HISTORY"
    db.fails(sql, "again in 1 day")
    db.fails(f"SET delta_retention_check = false; {sql}", "again in 1 hour")


def test_protection_goes_only_with_the_history_that_it_protects(db, connect):
    make(db, "t", "deletionVectors", "'delta.enableExpiredLogCleanup' = 'false'")
    db.run(drop("deletionVectors"))
    [protected] = delta.versions("t")[-1:]
    sql = f"{drop('checkpointProtection')} TRUNCATE HISTORY"
    db.fails(drop("checkpointProtection"), "Add TRUNCATE HISTORY", "INVALID")
    db.fails(sql, "while delta.enableExpiredLogCleanup is false", "INVALID")
    db.run(f"ALTER TABLE {T} UNSET TBLPROPERTIES ('delta.enableExpiredLogCleanup')")
    db.fails(sql, f"up to version {protected - 1}", "INVALID")
    age("t")
    connect().run(sql)
    assert delta.versions("t")[0] >= protected
    assert features.protocol("t") == {"minReaderVersion": 1, "minWriterVersion": 2}
    assert features.properties("t") == {}
    assert plain_rows("t") == ROWS


# Other writers.


@pytest.mark.parametrize("feature", FEATURES)
def test_a_writer_that_began_before_is_turned_away(db, connect, feature):
    make(db, "t", feature)
    late = connect()
    late.run(f"BEGIN; DELETE FROM {T} WHERE id = 1; INSERT INTO {T} VALUES (6, 'c')")
    db.run(drop(feature))
    late.fails("COMMIT", "nothing was committed", "CONFLICT")
    assert plain_rows("t") == ROWS


@pytest.mark.parametrize("feature", ["deletionVectors", "typeWidening", "rowTracking"])
def test_writes_between_its_commits_are_kept(db, feature):
    make(db, "t", feature)

    def write(nth):
        db.run(f"""INSERT INTO {T} VALUES ({10 * nth}, 'a'), ({10 * nth + 1}, 'a');
                   DELETE FROM {T} WHERE id = {10 * nth}""")

    commits, error = run_between_commits(drop(feature), write)
    assert (commits > 2, error) == (True, None)
    assert not has(db, feature)
    added = [(10 * nth + 1, "a") for nth in range(1, commits + 1)]
    assert plain_rows("t") == ROWS + added


@pytest.mark.parametrize("nth", range(1, 7))
def test_a_writer_that_switches_it_on_again_stops_the_downgrade(db, nth):
    make(db, "t", "deletionVectors")
    again = f"""ALTER TABLE {T} SET TBLPROPERTIES ({FEATURES["deletionVectors"][0]});
                INSERT INTO {T} VALUES (6, 'c'), (7, 'c'); DELETE FROM {T} WHERE id = 7"""
    _, error = run_between_commits(drop("deletionVectors"), lambda n: n == nth and db.run(again))
    assert "another writer has used it" in error
    assert has(db, "deletionVectors")
    assert delta.deltars_rows("t") == [*ROWS, (6, "c")]


def test_a_use_behind_the_last_checkpoint_stops_the_downgrade(db):
    make(db, "t", "v2Checkpoint")
    policy = f"ALTER TABLE {T} SET TBLPROPERTIES ('delta.checkpointPolicy' = '{{}}');"
    again = f"{policy.format('v2')} CHECKPOINT {T}; {policy.format('classic')}"
    _, error = run_between_commits(drop("v2Checkpoint"), lambda n: n == 4 and db.run(again))
    assert "another writer has used it" in error


@pytest.mark.parametrize("feature", ["deletionVectors", "columnMapping", "rowTracking"])
def test_a_racing_writer_loses_no_row(db, connect, feature):
    make(db, "t", feature)

    def until_done(session, sql):
        while not attempt(session, sql):
            pass

    def write(session):
        for n in range(10, 30, 2):
            until_done(session, f"INSERT INTO {T} VALUES ({n}, 'a'), ({n + 1}, 'a')")
            until_done(session, f"DELETE FROM {T} WHERE id = {n}")

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write, connect())
        while has(db, feature):
            attempt(db, drop(feature))
        writer.result()
    assert plain_rows("t") == ROWS + [(n, "a") for n in range(11, 30, 2)]


# Kills.


def check_survivor(db, folder, feature):
    table = f"delta.`{folder}`"
    assert db.rows(f"FROM {table} ORDER BY 1") == ROWS
    if has(db, feature, table):
        db.run(drop(feature, table))
    assert not has(db, feature, table)
    assert plain_rows(folder) == ROWS


@pytest.mark.parametrize("feature", FEATURES)
def test_it_goes_on_from_each_of_its_commits(db, feature):
    make(db, "t", feature)
    commits, error = run_between_commits(
        drop(feature), lambda n: shutil.copytree("t", f"after {n}")
    )
    assert (commits > 0, error) == (True, None)
    for nth in range(1, commits + 1):
        check_survivor(db, f"after {nth}", feature)


def drop_until_killed(folder, feature, nth):
    session = Session(Path(folder).parent / "warehouse")
    faults.arm(folder, faults.Fault.KILL, nth)
    session.run(drop(feature, f"delta.`{folder}`"))
    faults.disarm()


@pytest.mark.long
@pytest.mark.parametrize("feature", ["deletionVectors", "columnMapping", "rowTracking"])
def test_it_goes_on_after_a_kill(db, tmp_path, feature):
    make(db, "t", feature)
    for kills, nth in enumerate(range(1, 10_000, 3)):
        folder = shutil.copytree("t", tmp_path / f"killed at {nth}")
        with faults.start(drop_until_killed, folder, feature, nth) as child:
            status = child.wait()
        check_survivor(db, folder, feature)
        if status == 0:
            assert kills > 5
            return
        assert status == -signal.SIGKILL
