"""DESCRIBE VERSIONS and EXPLAIN RETENTION tell the truth."""

import random
import re
from datetime import timedelta
from pathlib import Path

import pytest

from harness.delta import commit_path, data_files, deltars_rows, versions
from harness.log_files import count_up, up_to

READABLE = ("current", "retained", "at risk")


def retention(log, files):
    return f"""'delta.logRetentionDuration' = 'interval {log} days',
               'delta.deletedFileRetentionDuration' = 'interval {files} days'"""


def test_each_status_has_its_reason_and_time_travel_gives_the_same(clock, warehouse):
    db = clock.connect(warehouse)
    table = warehouse / "main/t"
    db.run(
        f"CREATE TABLE t (id INT) TBLPROPERTIES ({retention(20, 2)}, 'delta.checkpointInterval' = '2')"
    )
    for n in up_to(6):
        clock.advance(days=1)
        db.run(f"INSERT OVERWRITE t VALUES ({n})")
        if n == 2:
            [lost] = db.column("SELECT data_file FROM delta_list_files('t')")
    commit_path(table, 0).unlink()
    Path(lost).unlink()
    clock.advance(hours=1)

    rows = db.dicts("DESCRIBE VERSIONS t")

    assert list(rows[0]) == ["version", "committed_at", "status", "reason", "safe_until"]
    assert [(row["version"], row["status"]) for row in rows] == [
        (6, "current"),
        (5, "retained"),
        (4, "retained"),
        (3, "at risk"),
        (2, "files missing"),
        (1, "history only"),
    ]
    hours_left = [
        row["safe_until"] and (row["safe_until"] - clock.now) / timedelta(hours=1) for row in rows
    ]
    assert hours_left == [None, 47, 23, -1, None, None]
    for row in rows[-2:]:
        message = db.error(f"FROM t VERSION AS OF {row['version']}")
        assert row["reason"] in message
        assert "the nearest version that works is 3" in message
    assert db.dicts("DESCRIBE VERSIONS t LIMIT 2") == rows[:2]


def test_a_promise_allows_for_files_that_are_yet_to_be_removed(clock, warehouse):
    db = clock.connect(warehouse)
    db.run("CREATE TABLE t AS SELECT 1 AS id; INSERT INTO t VALUES (2)")
    clock.advance(days=1)

    promise = db.value("SELECT safe_until FROM (DESCRIBE VERSIONS t) WHERE version = 0")

    assert promise == clock.now + timedelta(days=7)


def test_a_lost_live_file_is_not_blamed_on_vacuum(db):
    count_up(db, "t", 1)
    data_files("t")[0].unlink()

    [(status, reason)] = db.rows("SELECT status, reason FROM (DESCRIBE VERSIONS delta.`t` LIMIT 1)")

    assert status == "files missing"
    assert "other than VACUUM" in reason
    db.fails("FROM delta.`t`", re.escape(reason) + ".*works is 0.*FSCK", "NOT_FOUND")


def test_the_explanation_foretells_what_the_commands_do(clock, warehouse):
    db = clock.connect(warehouse)
    table = warehouse / "main/t"
    db.run(f"CREATE TABLE t TBLPROPERTIES ({retention(1, 1)}) AS SELECT 0 AS id")
    for n in up_to(3):
        clock.advance(hours=1)
        db.run(f"INSERT OVERWRITE t VALUES ({n})")
    later = clock.now + timedelta(days=20)
    assert "Nothing is overdue" in "".join(
        db.column("SELECT explanation FROM (EXPLAIN RETENTION t)")
    )

    foretold = db.column(f"SELECT explanation FROM (EXPLAIN RETENTION t AT TIMESTAMP '{later}')")
    clock.set(later)
    assert db.column("SELECT explanation FROM (EXPLAIN RETENTION t)") == foretold

    text = "\n".join(foretold)
    assert "versions 0 to 2. The oldest is 20 days old" in text
    assert "Nothing goes before version 10, 7 commits away" in text
    for command, outcome in [
        ("VACUUM t LOG", "writes a checkpoint at version 3 and deletes versions 0 to 2:"),
        ("VACUUM t", "deletes"),
    ]:
        sizes = {path: path.stat().st_size for path in table.rglob("*") if path.is_file()}
        db.run(command)
        freed = [size for path, size in sizes.items() if not path.exists()]
        assert f"{command} {outcome} {len(freed)} files ({sum(freed)} bytes)" in text
    assert versions(table) == [3, 4, 5]


class RandomLife:
    """A table that is written, cleaned and vacuumed at random, and what was promised about it."""

    def __init__(self, clock, warehouse, seed):
        self.clock, self.rng = clock, random.Random(seed)
        self.table = warehouse / "main/t"
        self.db, self.reader = clock.connect(warehouse), clock.connect(warehouse)
        for session in self.db, self.reader:
            session.run(f"SET delta_log_cleanup = '{['prompt', 'checkpoint'][seed % 2]}'")
        self.db.run(f"""CREATE TABLE t (id INT) TBLPROPERTIES (
            {retention(self.rng.randint(2, 5), self.rng.randint(1, 3))},
            'delta.checkpointInterval' = '{self.rng.randint(2, 5)}',
            'delta.checkpointPolicy' = '{self.rng.choice(["classic", "v2"])}',
            'delta.enableInCommitTimestamps' = '{self.rng.choice(["true", "false"])}',
            'delta.enableDeletionVectors' = '{["true", "false"][seed // 2 % 2]}')""")
        self.rows, self.safe_until, self.statuses = {0: []}, {}, set()

    def step(self):
        rng, latest = self.rng, max(self.rows)
        self.clock.advance(minutes=rng.choice([0, 1, 300, 900, 2000]))
        values = f"FROM range({latest * 10}, {latest * 10 + 6})"
        statement = rng.choice(
            [
                f"INSERT INTO t {values}",
                f"INSERT INTO t {values}",
                f"INSERT OVERWRITE t {values}",
                f"DELETE FROM t WHERE id % 10 = {rng.randrange(6)}",
                f"UPDATE t SET id = -id WHERE id % 10 = {rng.randrange(6)}",
                f"RESTORE t TO VERSION AS OF {max(0, latest - rng.randint(1, 4))}",
                "OPTIMIZE t",
                "CHECKPOINT t",
                "VACUUM t",
                "VACUUM t",
                "VACUUM t LITE",
                "VACUUM t LOG",
            ]
        )
        error = self.db.error(statement)
        assert error is None or statement.startswith("RESTORE"), error
        for version in range(latest + 1, versions(self.table)[-1] + 1):
            self.rows[version] = self.db.column("FROM t ORDER BY id")

    def check(self):
        report = {row["version"]: row for row in self.reader.dicts("DESCRIBE VERSIONS t")}
        for version, rows in list(self.rows.items()):
            row = report.get(version, {"status": "gone", "safe_until": None})
            self.statuses.add(row["status"])
            if row["status"] in READABLE:
                assert self.reader.column(f"FROM t VERSION AS OF {version} ORDER BY id") == rows
            else:
                assert self.reader.error(f"FROM t VERSION AS OF {version}"), version
                assert self.clock.now >= self.safe_until.get(version, self.clock.now), version
            if row["safe_until"]:
                self.safe_until[version] = max(
                    row["safe_until"], self.safe_until.get(version, row["safe_until"])
                )
            if row["status"] == "gone":
                del self.rows[version]


@pytest.mark.parametrize(
    "seed",
    [pytest.param(n, marks=pytest.mark.slow if n < 4 else pytest.mark.long) for n in range(60)],
)
def test_versions_are_readable_exactly_as_and_as_long_as_described(clock, warehouse, seed):
    life = RandomLife(clock, warehouse, seed)
    for _ in range(35):
        life.step()
        life.check()

    assert [n for (n,) in deltars_rows(life.table)] == life.rows[max(life.rows)]
    assert "history only" not in life.statuses
    assert {"current", "retained", "gone"} <= life.statuses
