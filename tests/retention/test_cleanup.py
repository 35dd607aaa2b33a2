"""Log clean-up, on a simulated clock."""

import contextlib
import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from harness.delta import actions, commit_path, deltars_rows, versions, write_commit
from harness.log_files import checkpoints, count_up, hint_file, ids, log_file, make_old, up_to
from harness.simulation import Simulation

ONE_DAY = "'delta.logRetentionDuration' = 'interval 1 days'"


def listed(db, table):
    return db.column(f"SELECT version FROM (DESCRIBE HISTORY {table}) ORDER BY 1")


def span(first, last):
    return list(range(first, last + 1))


class Experiment:
    """Two tables keep a day of log; `a` keeps removed files for a day, and `b` for a week. Both are
    made on 27 August, get a row at 02:00 and 08:00, and are looked at at noon."""

    def __init__(self, clock, warehouse, schedule):
        self.clock, self.warehouse = clock, warehouse
        self.db = clock.connect(warehouse)
        self.db.run(f"SET delta_log_cleanup = '{schedule}'")
        files = "'delta.deletedFileRetentionDuration' = 'interval 1 days'"
        self.db.run(f"CREATE TABLE a (id INT) TBLPROPERTIES ({ONE_DAY}, {files})")
        self.db.run(f"CREATE TABLE b (id INT) TBLPROPERTIES ({ONE_DAY})")

    def day(self, day, hours=(2, 8)):
        """Days count from 1 August, so 16 September is 47."""
        month, day = (8, day) if day <= 31 else (9, day - 31)
        for hour in hours:
            self.clock.set(datetime(2044, month, day, hour, tzinfo=UTC))
            self.db.run("INSERT INTO a VALUES (1); INSERT INTO b VALUES (1)")
        self.clock.set(datetime(2044, month, day, 12, tzinfo=UTC))

    def history(self):
        """The versions that both tables list, having checked that the oldest can be read."""
        found = listed(self.db, "a")
        assert listed(self.db, "b") == found
        for table in "ab":
            assert (
                len(deltars_rows(self.warehouse / "main" / table, found[0], "SELECT * FROM t"))
                == found[0]
            )
            assert len(self.db.rows(f"FROM {table} VERSION AS OF {found[0]}")) == found[0]
        return found

    def history_on_demand(self):
        self.db.run("VACUUM a LOG; VACUUM b LOG")
        return self.history()

    def on_spark(self, table):
        """The versions that EXPLAIN RETENTION says Spark would let a user query."""
        topics = "topic IN ('time travel', 'on Spark') AND cutoff IS NULL"
        return self.db.column(f"SELECT versions FROM (EXPLAIN RETENTION {table}) WHERE {topics}")[
            -1
        ]


def test_daily_inserts_on_sparks_schedule(clock, warehouse):
    tables = Experiment(clock, warehouse, "checkpoint")
    # The oldest version listed, and the oldest of each table that Spark lets a user query.
    expected = {
        28: (0, 3, 0),
        31: (0, 9, 0),
        35: (0, 17, 5),
        36: (10, 19, 10),
        41: (20, 29, 20),
        45: (20, 37, 25),
        47: (30, 41, 30),
    }
    for day in range(27, 48):
        tables.day(day)
        if day in expected:
            found = tables.history(), tables.on_spark("a"), tables.on_spark("b")
            assert found == tuple(span(first, 2 * (day - 26)) for first in expected[day]), day


def test_daily_inserts_with_prompt_clean_up(clock, warehouse):
    tables = Experiment(clock, warehouse, "prompt")
    for day in range(27, 48):
        tables.day(day)
        latest = 2 * (day - 26)
        if day in (27, 28, 31, 36, 47):
            assert tables.history() == tables.history_on_demand() == span(latest - 2, latest), day


def test_idle_tables_on_sparks_schedule(clock, warehouse):
    tables = Experiment(clock, warehouse, "checkpoint")
    for day in (27, 28, 29):
        tables.day(day)

    tables.day(47, hours=())
    assert (tables.history(), tables.on_spark("a"), tables.on_spark("b")) == (span(0, 6), [6], [6])
    tables.day(47, hours=(2, 8, 9, 10))
    assert (tables.history(), tables.on_spark("a")) == (span(0, 10), span(7, 10))


def test_idle_tables_with_prompt_clean_up(clock, warehouse):
    tables = Experiment(clock, warehouse, "prompt")
    for day in (27, 28, 29):
        tables.day(day)

    tables.day(47, hours=())
    assert tables.history() == span(4, 6), "reads never delete"
    assert tables.history_on_demand() == [6]
    tables.day(47)
    assert tables.history() == span(6, 8)


def hourly(clock, db, last, properties=ONE_DAY, table="t"):
    """Version n of `table`, with the ids 1 to n, is committed n hours after version 0."""
    table = Path(table).absolute()
    count_up(db, table, 0, properties)
    for version in up_to(last):
        clock.advance(hours=1)
        count_up(db, table, version, first=version)
    return f"delta.`{table}`"


def test_a_dry_run_lists_exactly_what_then_goes(clock, warehouse):
    db = clock.connect(warehouse)
    t = hourly(clock, db, 12)
    clock.advance(hours=23, minutes=30)
    before = set(Path("t/_delta_log").absolute().iterdir())

    doomed = set(map(Path, db.column(f"VACUUM {t} LOG DRY RUN")))
    assert set(Path("t/_delta_log").absolute().iterdir()) == before
    db.run(f"VACUUM {t} LOG")

    assert before - set(Path("t/_delta_log").absolute().iterdir()) == doomed
    assert (versions("t"), checkpoints("t")) == ([11, 12], [11])
    assert len(deltars_rows("t", 11)) == 11


def test_a_checkpoint_for_an_old_version_does_not_move_the_hint_back(clock, warehouse):
    db = clock.connect(warehouse)
    t = hourly(clock, db, 11)
    clock.advance(hours=17)
    db.run(f"VACUUM {t} LOG")

    assert (versions("t"), checkpoints("t")) == (span(4, 11), [4, 10])
    assert '"version":10' in hint_file("t").read_text()


def test_a_table_that_sets_no_retention_keeps_sparks_schedule(clock, warehouse):
    db = clock.connect(warehouse)
    hourly(clock, db, 14, "'delta.checkpointInterval' = '5'")
    clock.advance(days=30, hours=10)  # at midnight, 30 days earlier, none of it had been written
    table = Path("t").absolute()
    clock.advance(hours=-2)
    count_up(db, table, 16, first=15)
    assert versions("t") == span(0, 16)

    clock.advance(hours=2)
    count_up(db, table, 19, first=17)
    assert versions("t") == span(0, 19)
    count_up(db, table, 20, first=20)
    assert versions("t") == span(15, 20)


def test_under_a_day_takes_the_check_switched_off(clock, warehouse):
    db = clock.connect(warehouse)
    t = hourly(clock, db, 4, "'delta.logRetentionDuration' = '90 MINUTES'")
    db.run(f"VACUUM {t} LOG")
    assert versions("t") == span(0, 4)
    assert "kept for 1 day rather than 90 minutes" in db.reported()[-1]

    db.run(f"SET delta_retention_check = false; INSERT INTO {t} VALUES (5)")
    assert versions("t") == span(2, 5)


def test_a_busy_table_is_cleaned_once_a_minute(clock, warehouse):
    db = clock.connect(warehouse)
    table = Path("t").absolute()
    start = clock.now
    count_up(db, table, 0, ONE_DAY)
    for version in up_to(4):
        clock.advance(seconds=25)
        count_up(db, table, version, first=version)
    clock.set(start)
    clock.advance(days=1)

    oldest = []
    for _ in range(5):
        db.run(f"INSERT INTO delta.`{table}` VALUES (0)")
        oldest.append(versions("t")[0])
        clock.advance(seconds=25)
    assert oldest == [0, 0, 0, 0, 4]


def test_clean_up_changes_no_surviving_time(clock, warehouse):
    db = clock.connect(warehouse)
    t = hourly(clock, db, 2)
    count_up(db, Path("t").absolute(), 4, first=3)  # in the same millisecond as version 2
    times = f"SELECT version, timestamp FROM (DESCRIBE HISTORY {t}) WHERE version >= 2"
    before = db.rows(times)
    clock.advance(days=2)

    db.run(f"VACUUM {t} LOG")

    assert (versions("t"), db.rows(times)) == ([2, 3, 4], before)


def test_clean_up_can_be_switched_off(clock, warehouse):
    db = clock.connect(warehouse)
    t = hourly(clock, db, 2, f"{ONE_DAY}, 'delta.enableExpiredLogCleanup' = 'false'")
    clock.advance(days=9)

    db.run(f"INSERT INTO {t} VALUES (3); VACUUM {t} LOG")

    assert versions("t") == span(0, 3)
    assert "enableExpiredLogCleanup" in db.reported()[-1]


def test_protected_history_goes_all_at_once_or_not_at_all(clock, warehouse):
    db = clock.connect(warehouse)
    t = hourly(clock, db, 3)
    [protocol], [metadata] = actions("t", 0, "protocol"), actions("t", 0, "metaData")
    metadata["configuration"]["delta.requireCheckpointProtectionBeforeVersion"] = "3"
    protocol |= {"minWriterVersion": 7, "writerFeatures": ["checkpointProtection"]}
    written = commit_path("t", 3).stat().st_mtime_ns
    write_commit("t", 3, [{"protocol": protocol}, {"metaData": metadata}])
    os.utime(commit_path("t", 3), ns=(written, written))

    clock.advance(hours=23)
    db.run(f"VACUUM {t} LOG")
    assert versions("t") == span(0, 3)
    clock.advance(hours=1)
    db.run(f"VACUUM {t} LOG")
    assert versions("t") == [3]


def test_a_damaged_checkpoint_is_mended_before_its_commits_go(clock, warehouse):
    db = clock.connect(warehouse)
    t = hourly(clock, db, 10)
    log_file("t", 10, "checkpoint.parquet").write_text("damaged")
    clock.advance(days=2)

    db.run(f"VACUUM {t} LOG")

    assert versions("t") == [10]
    assert len(deltars_rows("t")) == 10


def test_sidecars_staged_commits_and_compactions_go_with_their_versions(clock, warehouse):
    db = clock.connect(warehouse)
    t = hourly(
        clock,
        db,
        4,
        f"{ONE_DAY}, 'delta.checkpointPolicy' = 'v2', 'delta.checkpointInterval' = '2'",
    )
    staged = Path("t/_delta_log/_staged_commits")
    staged.mkdir()
    extras = [
        staged / f"{3:020}.x.json",
        log_file("t", 1, f"{3:020}.compacted.json"),
        staged / f"{5:020}.x.json",
    ]
    for path in extras:
        path.touch()
    make_old(*Path("t/_delta_log/_sidecars").iterdir())
    clock.advance(days=2)

    db.run(f"VACUUM {t} LOG")

    assert [path.exists() for path in extras] == [False, False, True]
    assert [int(path.name[:20]) for path in Path("t/_delta_log/_sidecars").iterdir()] == [4]
    [named_by_id] = Path("t/_delta_log").glob("*.checkpoint.*.json")
    named_by_id.unlink()  # its twin under the classic name is as good
    assert len(deltars_rows("t")) == 4
    assert ids(clock.connect(warehouse), Path("t").absolute()) == up_to(4)


@pytest.mark.slow
def test_a_killed_clean_up_leaves_every_listed_version_readable(
    clock, clock_library, warehouse, connect
):
    hourly(
        clock,
        clock.connect(warehouse),
        5,
        f"{ONE_DAY}, 'delta.checkpointInterval' = '2'",
        "original",
    )
    clock.advance(hours=23, minutes=30)
    finished, nth = False, 0
    while not finished:
        nth += 1
        table = Path(shutil.copytree("original", f"t{nth}")).absolute()
        doomed = Simulation(clock_library)
        doomed.set(clock.now)
        session = doomed.connect(warehouse)
        doomed.crash_at_delete(nth)
        with contextlib.suppress(EOFError):
            session.run(f"VACUUM delta.`{table}` LOG")
            finished = True
        doomed.close()

        db = connect()
        for version in listed(db, f"delta.`{table}`"):
            assert ids(db, table, version) == up_to(version), f"killed at delete {nth}"
        assert len(deltars_rows(table)) == 5
        clock.connect(warehouse).run(f"VACUUM delta.`{table}` LOG")
        assert (versions(table), checkpoints(table)) == ([4, 5], [4])
    assert nth > 9
