"""The times of versions: DESCRIBE HISTORY, and time travel by timestamp."""

from datetime import UTC, datetime

import deltalake

from harness.delta import commit_path, write_commit
from harness.log_files import count_up, remove_before, set_time, start_log

START = datetime(2021, 3, 4, tzinfo=UTC).timestamp()
SPARK_COLUMNS = """version timestamp userId userName operation operationParameters job notebook
    clusterId readVersion isolationLevel isBlindAppend operationMetrics userMetadata engineInfo"""


def set_times(table, *seconds):
    for version, offset in enumerate(seconds):
        set_time(commit_path(table, version), START + offset)


def times(db):
    found = db.column("SELECT timestamp FROM (DESCRIBE HISTORY delta.`t`) ORDER BY version")
    return [round(time.timestamp() - START, 3) for time in found]


def version_at(db, seconds):
    instant = datetime.fromtimestamp(START + seconds, UTC).isoformat()
    return db.value(f"SELECT count(*) FROM delta.`t` TIMESTAMP AS OF '{instant}'")


def test_history_has_sparks_columns_newest_first(db):
    count_up(db, "t", 3)

    history = db.dicts("DESCRIBE HISTORY delta.`t`")

    assert list(history[0]) == SPARK_COLUMNS.split()
    assert [row["version"] for row in history] == [3, 2, 1, 0]
    for ours, theirs in zip(history, deltalake.DeltaTable("t").history(), strict=True):
        assert ours["operation"] == theirs["operation"]
        assert ours["readVersion"] == theirs.get("readVersion")
        assert ours["operationMetrics"] == theirs.get("operationMetrics")
    assert db.dicts("DESC HISTORY delta.`t` LIMIT 2") == history[:2]
    assert db.dicts("DESC HISTORY delta.`t` LIMIT 0") == []


def test_history_shows_whatever_other_writers_put_in_a_commit(db):
    start_log("t")
    info = {
        "userName": "ann",
        "operation": 5,
        "operationParameters": {"n": 1, "list": ["a"], "none": None},
        "job": {"jobId": 7, "other": "x"},
        "notebook": {"notebookId": "n"},
    }
    write_commit("t", 1, [{"txn": {"appId": "commitInfo", "version": 1}}, {"commitInfo": info}])

    newest, oldest = db.dicts("DESCRIBE HISTORY delta.`t`")

    assert (newest["userName"], newest["operation"]) == ("ann", None)
    assert newest["operationParameters"] == {"n": "1", "list": '["a"]', "none": None}
    assert (newest["job"]["jobId"], newest["notebook"]) == ("7", {"notebookId": "n"})
    assert [key for key, value in oldest.items() if value is not None] == ["version", "timestamp"]


def test_time_travel_tells_milliseconds_apart(db):
    count_up(db, "t", 2)
    set_times("t", 0, 5.1, 5.8)

    assert [version_at(db, s) for s in (0, 5.099, 5.1, 5.5, 5.8, 5.9)] == [0, 0, 1, 1, 2, 2]


def test_times_that_step_back_are_raised(db):
    count_up(db, "t", 3)
    set_times("t", 0, 10, 4, 10)

    assert times(db) == [0, 10, 10.001, 10.002]
    assert [version_at(db, s) for s in (5, 10, 10.001, 11)] == [0, 1, 2, 3]


def test_in_commit_timestamps_outrank_file_times_from_where_they_begin(db):
    count_up(db, "t", 1)
    set_times("t", 0, 10)
    db.run("ALTER TABLE delta.`t` SET TBLPROPERTIES ('delta.enableInCommitTimestamps' = 'true')")
    count_up(db, "t", 3, first=2)
    recorded = times(db)
    set_times("t", 0, 10, 1, 2, 3)

    assert times(db) == recorded
    assert [version_at(db, s) for s in (5, 11, recorded[3], recorded[4])] == [0, 1, 2, 3]


def test_a_time_without_a_version_names_the_nearest(db):
    count_up(db, "t", 3, "'delta.checkpointInterval' = '2'")
    set_times("t", 0, 10, 20, 30)
    query = "FROM delta.`t` TIMESTAMP AS OF '{}'".format

    db.fails(
        query("2021-03-03"), "before the table was created.* version 0, .*2021-03-04", "NOT_FOUND"
    )
    db.fails(query("2999-01-01"), "in the future.* version 3,", "NOT_FOUND")
    commit_path("t", 1).unlink()
    db.fails(query("2021-03-04 00:00:15"), "missing from its log.* version 2,")
    remove_before("t", 2)
    db.fails(query("2021-03-04 00:00:15"), "clean-up.* version 2,")


def test_a_version_out_of_range_names_the_range(db):
    count_up(db, "t", 3, "'delta.checkpointInterval' = '2'")
    query = "FROM delta.`t` VERSION AS OF {}".format

    for version in (4, -1, 2**63 - 1):
        db.fails(query(version), "no such version.* 0 to 3", "NOT_FOUND")
    commit_path("t", 0).unlink()
    db.fails(query(0), "clean-up has removed it.* 2 to 3.* works is 2", "NOT_FOUND")
    db.fails(query(1), "history only.* 2 to 3.* works is 2", "NOT_FOUND")
