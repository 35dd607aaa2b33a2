"""Two writers, one of which starts first and commits last."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness.delta import actions, deltars_rows, versions, write_commit

VECTORS = {"delta.enableDeletionVectors": "true"}
WRITE_SERIALIZABLE = {"delta.isolationLevel": "WriteSerializable"}


def upsert(key, on="t.id = s.id"):
    return f"""MERGE INTO t USING (SELECT {key} AS id, 7 AS n, 0 AS p) s ON {on}
               WHEN MATCHED THEN UPDATE SET n = t.n + s.n WHEN NOT MATCHED THEN INSERT *"""


class Race:
    """Ids 0 to 9 are in one file and 10 to 19 in another; `p` is the tens digit."""

    def __init__(self, connect, folder):
        self.connect, self.folder = connect, folder
        self.loser, self.winner = connect(), connect()

    def create(self, properties=None, layout="", name="t"):
        pairs = ", ".join(f"'{key}' = '{value}'" for key, value in (properties or {}).items())
        self.winner.run(f"""CREATE TABLE {name} (id INT, n INT, p INT) {layout}
                            LOCATION '{self.folder / name}' {pairs and f"TBLPROPERTIES ({pairs})"}""")
        for p in (0, 1):
            self.winner.run(f"INSERT INTO {name} SELECT {p} * 10 + i, 0, {p} FROM range(10) r(i)")

    def start(self, ours, theirs):
        self.loser.run(f"BEGIN; {ours}")
        self.winner.run(theirs)

    def rows(self):
        return self.winner.rows("FROM t ORDER BY ALL")

    def check_serial(self, *statements):
        """The table is as these statements leave it when they run one after the other."""
        model = self.connect(self.folder / "unused")
        model.run("CREATE TEMP TABLE t AS SELECT i id, 0 n, i // 10 p FROM range(20) r(i)")
        for sql in statements:
            model.run(sql)
        expected = model.rows("FROM t ORDER BY ALL")
        assert self.rows() == expected
        assert sorted(deltars_rows(self.folder / "t")) == expected

    def check_conflict(self, kind):
        before, latest = self.rows(), versions(self.folder / "t")[-1]
        error = self.loser.fails("COMMIT", "nothing was committed", "CONFLICT")
        assert f"({kind})" in str(error)
        assert (self.rows(), versions(self.folder / "t")[-1]) == (before, latest)
        return str(error)


@pytest.fixture
def race(connect, tmp_path):
    return Race(connect, tmp_path)


SEPARATE_FILES = [
    ("INSERT INTO t VALUES (5, 1, 0)", "INSERT INTO t VALUES (5, 2, 0)"),
    ("INSERT INTO t VALUES (5, 1, 0)", "DELETE FROM t"),
    ("INSERT INTO t VALUES (5, 1, 0)", "UPDATE t SET n = 1"),
    ("UPDATE t SET n = 1 WHERE id < 5", "UPDATE t SET n = 2 WHERE id > 15"),
    ("UPDATE t SET n = 1 WHERE p = 0", "DELETE FROM t WHERE p = 1"),
    ("DELETE FROM t WHERE id = 3", "INSERT INTO t VALUES (30, 0, 0)"),
    ("DELETE FROM t WHERE id = 3", "INSERT INTO t VALUES (2, 0, 0), (4, 0, 0)"),
    (upsert(3), upsert(13)),
    (upsert(40), upsert(41)),
    (upsert(3, "t.id = s.id + 0 AND t.p = 0"), upsert(13, "t.id = s.id + 0 AND t.p = 1")),
    ("INSERT INTO t SELECT id + 100, n, p FROM t WHERE id < 3", "DELETE FROM t WHERE id = 12"),
]
SEPARATE_ROWS = [
    ("DELETE FROM t WHERE id = 3", "DELETE FROM t WHERE id = 4"),
    ("UPDATE t SET n = 1 WHERE id % 2 = 0", "UPDATE t SET n = 2 WHERE id % 2 = 1"),
    ("DELETE FROM t WHERE id < 5", "DELETE FROM t WHERE id BETWEEN 5 AND 9"),
    (
        "UPDATE t SET n = 1 WHERE id = 3",
        "DELETE FROM t WHERE id = 1; UPDATE t SET n = 2 WHERE id = 5",
    ),
    ("DELETE FROM t WHERE id = 1; UPDATE t SET n = 1 WHERE id = 2", "DELETE FROM t WHERE id = 3"),
    (upsert(3), upsert(4)),
    (upsert(3), "UPDATE t SET n = 2 WHERE id IN (2, 4)"),
]


@pytest.mark.parametrize("layout", ["", "PARTITIONED BY (p)"], ids=["plain", "partitioned"])
@pytest.mark.parametrize(("ours", "theirs"), SEPARATE_FILES)
def test_writers_on_separate_keys_both_commit(race, layout, ours, theirs):
    race.create(layout=layout)
    race.start(ours, theirs)
    race.loser.run("COMMIT")
    race.check_serial(theirs, ours)


@pytest.mark.parametrize(("ours", "theirs"), SEPARATE_ROWS)
def test_with_vectors_writers_on_separate_rows_of_a_file_both_commit(race, ours, theirs):
    race.create(VECTORS)
    race.start(ours, theirs)
    race.loser.run("COMMIT")
    race.check_serial(theirs, ours)


@pytest.mark.parametrize(("ours", "theirs"), SEPARATE_ROWS)
def test_without_vectors_they_conflict(race, ours, theirs):
    race.create()
    race.start(ours, theirs)
    race.check_conflict("ConcurrentDeleteDelete")


@pytest.mark.parametrize(("ours", "theirs", "kind"), [
    ("UPDATE t SET n = n + 1 WHERE id = 3", "UPDATE t SET n = n + 1 WHERE id = 3", "DeleteDelete"),
    ("DELETE FROM t WHERE id = 3", "TRUNCATE t", "DeleteDelete"),
    ("DELETE FROM t WHERE id = 3", "OPTIMIZE t", "DeleteDelete"),
    ("DELETE FROM t WHERE id = 3", "INSERT INTO t VALUES (3, 1, 0)", "Append"),
    ("DELETE FROM t WHERE n = 1 OR id = 3", "UPDATE t SET n = 1 WHERE id = 4", "Append"),
    ("DELETE FROM t WHERE id = 30; INSERT INTO t VALUES (30, 0, 0)", upsert(30), "Append"),
    ("INSERT OVERWRITE t VALUES (1, 1, 1)", "INSERT INTO t VALUES (30, 0, 0)", "Append"),
    (upsert(30), upsert(30), "Append"),
    # The row matched, though no clause changed it.
    ("""MERGE INTO t USING (VALUES (3), (30)) s(id) USING (id) WHEN NOT MATCHED THEN INSERT BY NAME""",
     "DELETE FROM t WHERE id = 3", "DeleteRead"),
    ("""MERGE INTO t USING range(19) s(id) USING (id) WHEN NOT MATCHED BY SOURCE THEN DELETE""",
     "INSERT INTO t VALUES (30, 0, 0)", "Append"),
    # Write skew: each changes a row that only the other read.
    ("UPDATE t SET n = 1 + (SELECT n FROM t WHERE id = 4) WHERE id = 3",
     "UPDATE t SET n = 1 + (SELECT n FROM t WHERE id = 3) WHERE id = 4", "DeleteRead"),
    ("SELECT n FROM t WHERE id = 14; UPDATE t SET n = 1 WHERE id = 3",
     "DELETE FROM t WHERE id = 14", "DeleteRead"),
    ("INSERT INTO t SELECT max(id) + 1, 0, 0 FROM t", "INSERT INTO t VALUES (20, 0, 0)", "Append"),
    # The condition would mean something else by the time of the commit.
    ("SET VARIABLE k = 3; DELETE FROM t WHERE id + 0 = getvariable('k'); SET VARIABLE k = -1",
     "INSERT INTO t VALUES (3, 1, 0)", "Append"),
])  # fmt: skip
def test_a_writer_whose_reads_went_stale_commits_nothing(race, ours, theirs, kind):
    race.create(VECTORS)
    race.start(ours, theirs)
    race.check_conflict(f"Concurrent{kind}")


@pytest.mark.parametrize(("row", "conflicts"), [(3, True), (4, False)])
@pytest.mark.parametrize("meaning", [
    "SET VARIABLE k = {}",
    "CREATE OR REPLACE TEMP MACRO abs(x) AS x - {} + getvariable('k')",
])  # fmt: skip
def test_a_condition_is_judged_as_it_was_meant_when_it_ran(race, meaning, row, conflicts):
    race.create(VECTORS)
    race.loser.run(f"SET VARIABLE k = 0; {meaning.format(3)}")
    ours = f"DELETE FROM t WHERE abs(id) = getvariable('k'); {meaning.format(4)}"
    race.start(ours, f"INSERT INTO t VALUES ({row}, 1, 0)")
    if conflicts:
        race.check_conflict("ConcurrentAppend")
    else:
        race.loser.run("COMMIT")
        race.check_serial("INSERT INTO t VALUES (4, 1, 0)", "DELETE FROM t WHERE id = 3")


@pytest.mark.parametrize(("theirs", "conflicts"), [
    ("UPDATE t SET n = 2 WHERE id IN (2, 4)", False),
    ("INSERT INTO t VALUES (29, 0, 0), (31, 0, 0)", False),
    ("INSERT INTO t VALUES (30, 0, 0)", True),
])  # fmt: skip
def test_a_merge_that_commits_by_itself_is_judged_by_its_whole_join(race, theirs, conflicts):
    """The source is a pipe, which holds the statement up until the other writer is done."""
    race.create(VECTORS)
    os.mkfifo("keys")
    merge = """MERGE INTO t USING {} s ON t.id = s.id - 100
               WHEN MATCHED THEN UPDATE SET n = 9 WHEN NOT MATCHED THEN INSERT VALUES (id - 100, 9, 0)"""
    ours = merge.format("read_csv('keys', columns = {id: INT}, header = false)")
    with ThreadPoolExecutor() as pool:
        run = race.loser.fails if conflicts else race.loser.run
        outcome = pool.submit(run, ours, *["ConcurrentAppend"] * conflicts)
        with open("keys", "w") as keys:
            race.winner.run(theirs)
            keys.write("103\n130\n")
        outcome.result()
    same = merge.format("(SELECT unnest([103, 130]) AS id)")
    race.check_serial(theirs, *[same] * (not conflicts))


def test_the_error_names_the_version_that_won_and_what_it_did(race):
    race.create()
    race.start("DELETE FROM t WHERE id = 3", "INSERT INTO t VALUES (30, 0, 0); " + upsert(3))
    assert "version 4 (MERGE)" in race.check_conflict("ConcurrentDeleteDelete")


def test_a_loser_deletes_its_files(race):
    race.create(VECTORS | {"delta.enableChangeDataFeed": "true"})
    before = set(race.folder.glob("t/**/*.*"))
    race.loser.run("BEGIN; UPDATE t SET n = 1 WHERE id = 3")
    written = set(race.folder.glob("t/**/*.*")) - before
    race.winner.run("DELETE FROM t WHERE id = 3")
    race.check_conflict("ConcurrentDeleteDelete")
    assert len(written) == 3
    assert not any(file.exists() for file in written)


def test_write_serializable_puts_a_blind_append_after_the_statement(race):
    ours, theirs = "DELETE FROM t WHERE id = 3", "INSERT INTO t VALUES (3, 1, 0)"
    race.create(WRITE_SERIALIZABLE)
    race.start(ours, theirs)
    race.loser.run("COMMIT")
    race.check_serial(ours, theirs)
    assert actions(race.folder / "t", 4, "commitInfo")[0]["isolationLevel"] == "WriteSerializable"


@pytest.mark.parametrize(("ours", "theirs"), [
    ("DELETE FROM t WHERE id IN (3, 30)", "INSERT INTO t SELECT 30, n, p FROM t WHERE id = 12"),
    ("ALTER TABLE t ADD CONSTRAINT small CHECK (id < 20)", "INSERT INTO t VALUES (30, 0, 0)"),
])  # fmt: skip
def test_write_serializable_excuses_nothing_else(race, ours, theirs):
    race.create(WRITE_SERIALIZABLE)
    race.start(ours, theirs)
    race.check_conflict("ConcurrentAppend")


@pytest.mark.parametrize(("ours", "theirs", "kind"), [
    ("INSERT INTO t VALUES (-1, 0, 0)", "ALTER TABLE t ADD COLUMN x INT", "MetadataChanged"),
    ("ALTER TABLE t SET TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true')", "ALTER TABLE t SET TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')", "ProtocolChanged"),
    ("INSERT INTO t WITH (txnAppId = 'a', txnVersion = 1) VALUES (1, 1, 1)",
     "INSERT INTO t WITH (txnAppId = 'a', txnVersion = 1) VALUES (1, 1, 1)", "ConcurrentTransaction"),
    ("SET delta_commit_retries = 0; INSERT INTO t VALUES (1, 1, 1)", "INSERT INTO t VALUES (2, 2, 2)",
     "ConcurrentWrite"),
])  # fmt: skip
def test_conflicts_that_are_not_about_rows(race, ours, theirs, kind):
    race.create()
    race.start(ours, theirs)
    race.check_conflict(kind)


def test_an_append_follows_a_compaction(race):
    race.create()
    race.start("INSERT INTO t VALUES (30, 0, 0)", "OPTIMIZE t")
    race.loser.run("COMMIT")
    race.check_serial("INSERT INTO t VALUES (30, 0, 0)")


def test_a_tombstone_with_no_details_is_judged_by_the_file_it_names(race):
    race.create(layout="PARTITIONED BY (p)")
    table = race.folder / "t"
    for version, outcome in ((2, "commits"), (1, "conflicts")):
        race.loser.run("BEGIN; INSERT INTO t SELECT id, n, 5 FROM t WHERE p = 0 AND id = 1")
        remove = {"path": actions(table, version, "add")[0]["path"], "dataChange": True}
        write_commit(table, versions(table)[-1] + 1, [{"remove": remove}])
        if outcome == "commits":
            race.loser.run("COMMIT")
    race.check_conflict("ConcurrentDeleteRead")


def test_a_retry_takes_fresh_row_ids_and_a_later_timestamp(race):
    race.create({"delta.enableRowTracking": "true", "delta.enableInCommitTimestamps": "true"})
    race.start("INSERT INTO t VALUES (30, 0, 0)", "INSERT INTO t VALUES (31, 0, 0), (32, 0, 0)")
    race.loser.run("COMMIT")
    table = race.folder / "t"
    [add], [info] = actions(table, 4, "add"), actions(table, 4, "commitInfo")
    assert (add["baseRowId"], add["defaultRowCommitVersion"], info["readVersion"]) == (22, 4, 2)
    assert info["inCommitTimestamp"] > actions(table, 3, "commitInfo")[0]["inCommitTimestamp"]


def test_joined_vectors_keep_each_writers_feed(race):
    race.create(VECTORS | {"delta.enableChangeDataFeed": "true"})
    race.start("DELETE FROM t WHERE id = 3", "DELETE FROM t WHERE id = 4")
    race.loser.run("COMMIT")
    feed = "SELECT _commit_version, id FROM table_changes('t', 3) ORDER BY ALL"
    assert race.winner.rows(feed) == [(3, 4), (4, 3)]
    assert len(list(race.folder.glob("t/deletion_vector_*"))) == 2


def test_only_one_writer_creates_a_table(race):
    create = f"CREATE TABLE delta.`{race.folder / 'new'}` AS SELECT {{}} AS id"
    race.start(create.format(1), create.format(2))
    race.loser.fails("COMMIT", "version 0 .* created the table", "CONFLICT")
    assert deltars_rows(race.folder / "new") == [(2,)]


def test_a_commit_does_not_land_in_a_table_that_was_made_again(race):
    race.create()
    race.start("INSERT INTO t VALUES (30, 0, 0)", "DROP TABLE t")
    shutil.rmtree(race.folder / "t/_delta_log")
    race.create()
    race.loser.fails("COMMIT", status="CONFLICT")
    race.check_serial()


def test_a_stalled_writer_does_not_recreate_a_version_that_was_cleaned_up(race):
    race.create()
    race.start("INSERT INTO t VALUES (30, 0, 0)", "INSERT INTO t VALUES (31, 0, 0)")
    race.winner.run("INSERT INTO t VALUES (32, 0, 0); CHECKPOINT t")
    for version in range(4):
        for file in race.folder.glob(f"t/_delta_log/{version:020}.*"):
            file.unlink()
    race.loser.fails("COMMIT", status="CONFLICT")
    assert versions(race.folder / "t") == [4]
