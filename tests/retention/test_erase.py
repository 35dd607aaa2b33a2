"""ERASE: afterwards no name or byte under the table holds the rows' values."""

import json
import shutil
from pathlib import Path

import deltalake
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from harness.between_commits import run_between_commits
from harness.delta import actions, commit_path, data_files, deltars_rows, versions
from harness.people import (
    ERASE,
    FEED,
    OTHERS,
    PARTITIONED,
    UNCHECKED,
    VALUES,
    VECTORS,
    left,
    people,
)
from harness.traces import local_files

LAYOUTS = {
    "plain": "",
    "partitions": f"{PARTITIONED} TBLPROPERTIES ({FEED}, 'delta.checkpointInterval' = '1')",
    "vectors": f"TBLPROPERTIES ({VECTORS}, {FEED}, 'delta.enableRowTracking' = 'true')",
    "mapping": f"""{PARTITIONED} TBLPROPERTIES ({VECTORS}, {FEED},
        'delta.columnMapping.mode' = 'name', 'delta.enableInCommitTimestamps' = 'true')""",
    "sidecars": f"""{PARTITIONED} TBLPROPERTIES ('delta.checkpointPolicy' = 'v2',
        'delta.checkpointInterval' = '2', 'delta.checkpoint.writeStatsAsStruct' = 'true')""",
}
PASTS = {
    "live": "SELECT 1",
    "deleted": "DELETE FROM t WHERE email = 'zzmail'",
    "vacuumed": "DELETE FROM t WHERE id > 9; REORG t APPLY (PURGE); VACUUM t RETAIN 0 HOURS",
    "changed since": "UPDATE t SET id = 7, name = 'x', land = 'fr' WHERE id > 9; OPTIMIZE t",
    "overwritten": "INSERT OVERWRITE t FROM t WHERE id < 9",
}


def counts(report):
    return {item: count for _, item, count, _ in report}


@pytest.fixture
def table(warehouse):
    return warehouse / "main/t"


@pytest.mark.parametrize(
    "past", ["live", "deleted", *(pytest.param(p, marks=pytest.mark.slow) for p in list(PASTS)[2:])]
)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_trace_is_left(db, table, layout, past):
    people(db, LAYOUTS[layout])
    db.run(f"{PASTS[past]}; CHECKPOINT t")
    assert left(table)
    report = db.rows(ERASE)
    assert left(table) == []
    assert counts(report)["rows"] == (past in ("live", "changed since"))
    assert not any(value in str(report) for value in VALUES)
    assert db.rows("FROM t ORDER BY 1") == OTHERS
    db.run("INSERT INTO t VALUES (4, 'd', 'di', 'de'); CHECKPOINT t")
    assert left(table) == []
    if layout != "sidecars":  # which delta-rs does not read
        assert deltars_rows(table) == [*OTHERS, (4, "d", "di", "de")]
    assert list(counts(db.rows(ERASE))) == ["rows", "copies"]


@pytest.mark.parametrize("layout", ["plain", "vectors"])
def test_an_earlier_state_of_the_row_goes_though_it_does_not_match(db, table, layout):
    people(db, LAYOUTS[layout])
    db.run("UPDATE t SET id = 8, email = 'new', name = 'x', land = 'fr' WHERE id > 9")
    db.run("ERASE FROM t WHERE email = 'new'")
    assert left(table) == []
    assert db.rows("FROM t ORDER BY 1") == OTHERS


@pytest.mark.parametrize(
    "change", ["SELECT 1", "DELETE FROM t WHERE id = 5", "UPDATE t SET email = 'x' WHERE id = 5"]
)
def test_large_files_whose_parts_are_copied_keep_no_dictionary_entry_or_bound(db, table, change):
    db.run(f"""{UNCHECKED}; CREATE TABLE t AS SELECT i AS id,
        if(i = 5, 'zzmail', 'm' || i % 9) AS email FROM range(17000) r(i); {change}""")
    db.run(ERASE)
    assert left(table) == []
    assert db.value("SELECT count(*) FROM t WHERE id <> 5") == 16999


def test_history_outlasts_the_versions(db, table):
    db.run("SET delta_user_name = 'clerk'")
    people(db)
    db.run("SET delta_user_metadata = 'about zzname'; UPDATE t SET name = 'x' WHERE id = 987654321")
    db.run("RESET delta_user_metadata")
    facts = """SELECT version, timestamp, userName, operation, operationMetrics
        FROM (DESCRIBE HISTORY t) ORDER BY 1"""
    before = db.rows(facts)
    db.run(f"{ERASE}; ERASE FROM t WHERE id = 3")
    after = db.rows(facts)
    assert after[:4] == before
    assert [row[2:4] for row in after[4:]] == [("clerk", "ERASE"), ("clerk", "ERASE END")] * 2
    assert after[4][4]["numDeletedRows"] == "1"
    assert db.column("SELECT version FROM (DESCRIBE HISTORY t LIMIT 3)") == [7, 6, 5]
    assert left(table) == []
    assert versions(table) == [7]
    db.fails("FROM t VERSION AS OF 1", "ERASE has removed it; only version 7")
    db.fails("RESTORE t TO VERSION AS OF 1", "only version 7")
    assert [entry["version"] for entry in deltalake.DeltaTable(table).history()] == [7]


def test_a_dry_run_tells_what_the_real_one_does_and_changes_nothing(db, connect, table):
    people(db, LAYOUTS["partitions"])
    db.run("UPDATE t SET name = 'bo' WHERE id = 2")
    before = local_files(table)
    foretold = connect(read_only=True).rows(f"{ERASE} DRY RUN")
    assert local_files(table) == before
    assert [row[0] for row in foretold[:2]] == ["would remove", "would rewrite"]
    done = db.rows(ERASE)
    for item in ("rows", "data files", "old files"):
        assert counts(foretold)[item] == counts(done)[item] > 0
    after = local_files(table)
    gone = [name for name in before if name.endswith(".parquet") and name not in after]
    assert counts(done)["old files"] == len([name for name in gone if "_delta_log" not in name])


def test_no_log_file_is_overwritten(db, table):
    people(db, LAYOUTS["partitions"])
    seen = []
    run_between_commits(f"{UNCHECKED}; {ERASE}", lambda _: seen.append(local_files(table)))
    for name, content in local_files(table).items():
        if "_last_checkpoint" not in name:
            assert all(earlier.get(name, content) == content for earlier in seen)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_table_that_never_held_such_rows_stays_as_it_is(db, table, layout):
    people(db, LAYOUTS[layout])
    db.run("UPDATE t SET name = 'bo' WHERE id = 2; DELETE FROM t WHERE id = 1; OPTIMIZE t")
    before = local_files(table)
    assert "no trace" in db.rows("ERASE FROM t WHERE email = 'bb'")[0][3]
    assert local_files(table) == before


def test_a_value_that_is_only_in_a_predicate_goes(db, table):
    db.run(f"""{UNCHECKED}; CREATE TABLE t AS SELECT unnest(['a', 'b']) AS email;
        DELETE FROM t WHERE email IN ('a', 'zzmail')""")
    assert "logged predicate" in db.rows(ERASE)[0][3]
    assert left(table) == []


def test_a_value_that_is_only_in_an_old_column_goes(db, table):
    db.run(f"""{UNCHECKED}; CREATE TABLE t AS SELECT 'zzmail' AS address;
        CREATE OR REPLACE TABLE t AS SELECT 'a' AS email""")
    assert "other columns" in db.rows(ERASE)[0][3]
    assert left(table) == []


def leave_orphan(table):
    (table / "land=zzland").mkdir()
    pq.write_table(pa.table({"email": ["zzmail"]}), table / "land=zzland/left.parquet")
    (table / "land=zzland/.left.parquet.crc").write_text("crc")


LEFTOVERS = {
    "orphan": leave_orphan,
    "half a file": lambda table: (table / "part-0.parquet").write_text("PAR1 zzmail"),
    "half a commit": lambda table: (table / "_delta_log/.silt-01.tmp").write_text("zzmail"),
    "empty folder": lambda table: (table / "land=zzland").mkdir(),
}


@pytest.mark.parametrize("leftover", LEFTOVERS)
def test_what_a_killed_writer_left_is_found(db, table, leftover):
    db.run(f"""{UNCHECKED}; CREATE TABLE t (id INT, email TEXT, land TEXT) {PARTITIONED}
        TBLPROPERTIES ({VECTORS}); INSERT INTO t VALUES (1, 'a', 'fr'), (2, 'b', 'fr');
        DELETE FROM t WHERE id = 2""")
    LEFTOVERS[leftover](table)
    db.run(ERASE)
    assert left(table) == []
    assert db.rows("FROM t") == [(1, "a", "fr")]


def test_a_file_that_cannot_be_searched_counts_as_a_trace(db, table):
    db.run(f"""{UNCHECKED}; CREATE TABLE t TBLPROPERTIES ({VECTORS}) AS
        SELECT unnest(['a', 'b']) AS email; DELETE FROM t WHERE email = 'b'""")
    LEFTOVERS["half a file"](table)
    db.run(ERASE)
    assert left(table) == []
    assert db.column("FROM t") == ["a"]


def test_other_engines_log_files_and_manifests_go(db, table):
    people(db, PARTITIONED)
    db.run("GENERATE symlink_format_manifest FOR TABLE t")
    deltalake.DeltaTable(table).compact_logs(0, 2)
    log = table / "_delta_log"
    for folder in ("_staged_commits", "_commits"):
        (log / folder).mkdir()
        shutil.copy(commit_path(table, 1), log / folder / f"{1:020}.{'0' * 36}.json")
    checksum = json.loads((log / f"{2:020}.crc").read_text())
    checksum["allFiles"] = actions(table, 1, "add") + actions(table, 2, "add")
    (log / f"{2:020}.crc").write_text(json.dumps(checksum))
    for kind in ("compacted", "_staged_commits", ".crc", "manifest"):
        assert any(kind in name for name in left(table))
    db.run(ERASE)
    assert left(table) == []
    listed = [m.read_text().split() for m in table.glob("_symlink_format_manifest/*/manifest")]
    named = sorted(Path(line.removeprefix("file:")) for lines in listed for line in lines)
    assert named == data_files(table)


def test_what_is_not_the_tables_stays_and_is_reported(db, table, tmp_path):
    people(db)
    (table / "_notes").write_text("zzmail")
    (tmp_path / "elsewhere").write_text("zzmail")
    (table / "link").symlink_to(tmp_path / "elsewhere")
    report = db.rows(ERASE)
    assert ("cannot reach", "other files in its folder", 2, "_notes, link") in report
    assert left(table) == ["_notes", "link"]


def test_a_clone_is_reported_and_stays_readable_until_it_is_erased_too(db, table, warehouse):
    people(db, LAYOUTS["vectors"])
    db.run("DELETE FROM t WHERE id = 1; CREATE TABLE copy SHALLOW CLONE t")
    rows = db.rows("FROM copy ORDER BY 1")
    [detail] = [detail for _, item, _, detail in db.rows(ERASE) if item == "shallow clone"]
    assert detail.startswith("copy keeps its rows")
    assert left(table) == []
    assert db.rows("FROM copy ORDER BY 1") == rows
    assert "files outside the table" in counts(db.rows(ERASE.replace(" t ", " copy ")))
    assert left(warehouse) == []
    assert db.rows("FROM copy ORDER BY 1") == db.rows("FROM t ORDER BY 1") == OTHERS[1:]


def test_what_was_loaded_stays_loaded_and_row_ids_stay(db, table):
    people(db, LAYOUTS["vectors"])
    load = "COPY INTO t FROM 'new.parquet' FILEFORMAT = PARQUET"
    db.run(f"COPY (FROM t WHERE id > 9) TO 'new.parquet'; {load}")
    row_ids = "SELECT id, _metadata.row_id FROM t WHERE id < 9 ORDER BY 1"
    before = db.rows(row_ids)
    report = counts(db.rows(ERASE))
    assert (report["rows"], report["loaded files"]) == (2, 1)
    db.run(load)
    assert db.rows("FROM t ORDER BY 1") == OTHERS
    assert db.rows(row_ids) == before
    assert left(table) == []


def test_the_change_feed_goes_on_past_versions_that_changed_no_other_rows(db):
    people(db, LAYOUTS["vectors"])
    db.run(f"OPTIMIZE t; {ERASE}; ERASE FROM t WHERE id = 1; INSERT INTO t (id) VALUES (5)")
    assert db.rows("SELECT id, _change_type FROM table_changes('t', 3)") == [(5, "insert")]
    db.fails("FROM table_changes('t', 2)", "no longer has every commit")


def test_consumers_keep_their_places_and_one_that_is_behind_is_named(db, warehouse):
    def feed(name):
        return f"INSERT INTO {name} SELECT id, email FROM new_changes('t', 'reader')"

    def lagging(report):
        fed = [detail for _, item, _, detail in report if item == "table fed by it"]
        return {detail.split()[0]: "behind" in detail for detail in fed}

    people(db, LAYOUTS["vectors"])
    for name in ("early", "late"):
        db.run(f"CREATE TABLE {name} (id INT, email TEXT); {feed(name)}")
    db.run(f"INSERT INTO t (id) VALUES (4); {feed('early')}; OPTIMIZE t")
    assert lagging(db.rows(f"{ERASE} DRY RUN")) == {"early": False, "late": True}
    assert lagging(db.rows(ERASE)) == {"early": False, "late": True}
    db.run("ERASE FROM early WHERE id > 9; ERASE FROM late WHERE id > 9")
    db.run(f"INSERT INTO t (id) VALUES (5); {feed('early')}")
    assert db.column("SELECT id FROM early ORDER BY 1") == [1, 2, 3, 4, 5]
    db.fails(feed("late"), "ERASE .* start again")
    assert left(warehouse) == []


def test_a_session_that_remembers_the_old_files_does_not_write_their_names_again(db, table):
    people(db, PARTITIONED)
    run_between_commits(f"{UNCHECKED}; {ERASE}", lambda _: db.run("FROM t"))
    db.run("INSERT INTO t (id) VALUES (5); CHECKPOINT t")
    assert left(table) == []


def test_a_writer_that_began_earlier_fails_and_loses_nothing(db, connect, table):
    people(db)
    writer = connect()
    writer.run("BEGIN; INSERT INTO t (id) VALUES (5)")
    outcomes = []

    def commit_after_the_last(count):
        if count == 2:
            outcomes.append(writer.fails("COMMIT", "MetadataChanged", "CONFLICT"))

    assert run_between_commits(f"{UNCHECKED}; {ERASE}", commit_after_the_last) == (2, None)
    assert len(outcomes) == 1
    assert deltars_rows(table) == OTHERS


def test_a_writer_that_commits_only_afterwards_fails_too(db, connect, table):
    people(db)
    writer = connect()
    writer.run("BEGIN; INSERT INTO t (id) VALUES (5)")
    db.run(ERASE)
    print(writer.fails("COMMIT"))
    assert (versions(table), deltars_rows(table)) == ([4], OTHERS)


@pytest.mark.parametrize("moment", [1, 2])
@pytest.mark.parametrize(
    "rival",
    ["INSERT INTO t (id) VALUES (5)", "OPTIMIZE t", "ALTER TABLE t SET TBLPROPERTIES ('a' = 'b')"],
)
def test_commits_between_its_steps_stand(db, table, rival, moment):
    people(db)
    _, error = run_between_commits(f"{UNCHECKED}; {ERASE}", lambda n: n == moment and db.run(rival))
    assert (error, left(table)) == (None, [])
    assert deltars_rows(table) == OTHERS + [(5, None, None, None)] * ("INSERT" in rival)
    assert db.column("SELECT version FROM (DESCRIBE HISTORY t)") == [5, 4, 3, 2, 1, 0]


def test_no_restore_brings_the_rows_back_meanwhile(db):
    people(db)
    restore = "RESTORE t TO VERSION AS OF 2"
    run_between_commits(f"{UNCHECKED}; {ERASE}", lambda _: db.fails(restore, "before an ERASE"))
    assert db.rows("FROM t ORDER BY 1") == OTHERS


def test_the_condition_is_any_that_delete_takes(db, table):
    people(db)
    db.run("ALTER TABLE t ADD COLUMN dry BOOLEAN")
    db.run(
        """ERASE FROM main.t AS p WHERE dry IS NULL AND
           p.id IN (SELECT id FROM t WHERE email = ?) -- DRY RUN""",
        ["zzmail"],
    )
    db.run(f"ERASE FROM delta.`{table}` WHERE id = 1; ERASE FROM main.t WHERE main.t.id = 2")
    assert (left(table), db.column("SELECT id FROM t")) == ([], [3])


@pytest.mark.parametrize(
    ("before", "statement", "message"),
    [
        ("RESET delta_retention_check", ERASE, "delta_retention_check = false"),
        ("BEGIN", ERASE, "inside a transaction"),
        ("ALTER TABLE t SET TBLPROPERTIES ('delta.appendOnly' = 'true')", ERASE, "append"),
        (
            "ALTER TABLE t SET TBLPROPERTIES ('delta.enableExpiredLogCleanup' = 'false')",
            ERASE,
            "enableExpiredLogCleanup",
        ),
        (
            "ATTACH 'warehouse/main/t' AS r (TYPE delta, READ_ONLY)",
            "ERASE FROM r WHERE true",
            "read",
        ),
        ("SELECT 1", "ERASE FROM t", "WHERE"),
        ("SELECT 1", "ERASE FROM t WHERE DRY RUN", "."),
        ("SELECT 1", "ERASE FROM t WHERE mail = 'zzmail'", "mail"),
        ("SELECT 1", "ERASE FROM t WHERE email::INT = 1", "convert"),
        ("SELECT 1", "ERASE FROM t VERSION AS OF 1 WHERE true", "WHERE"),
        ("CREATE TEMP TABLE own (id INT)", "ERASE FROM own WHERE true", "not a Delta table"),
    ],
)
def test_a_refusal_changes_nothing(db, table, before, statement, message):
    people(db)
    db.run(before)
    files = local_files(table)
    db.fails(statement, message)
    assert local_files(table) == files
