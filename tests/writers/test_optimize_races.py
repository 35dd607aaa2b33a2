"""Another writer commits after OPTIMIZE has written its files, and just before its commit."""

import json
import random

import pytest

from harness.delta import deltars_rows

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]
VECTORS = "'delta.enableDeletionVectors' = 'true'"
TRACKED = f"{VECTORS}, 'delta.enableRowTracking' = 'true', 'delta.enableChangeDataFeed' = 'true'"
PLAIN = "'delta.enableDeletionVectors' = 'false'"


class Race:
    """Each of two partitions has three files. DuckDB's own table `model` has the same rows."""

    def __init__(self, s3, lake):
        self.s3, self.loser, self.winner = s3, lake(s3), lake(s3)

    def create(self, properties, file_rows=20):
        self.winner.run(f"""
            CREATE TABLE t (id INT, n INT, p INT) PARTITIONED BY (p) TBLPROPERTIES ({properties});
            CREATE TEMP TABLE model (id INT, n INT, p INT)""")
        for first in range(0, 6 * file_rows, 2 * file_rows):
            rows = f"range({first}, {first + 2 * file_rows})"
            self.change(f"INSERT INTO t SELECT range, 0, range % 2 FROM {rows}")

    def change(self, sql):
        self.winner.run(sql)
        if not sql.startswith("OPTIMIZE"):
            self.winner.run(sql.replace(" t ", " model ", 1))

    def before_each_try(self, *rounds):
        """Each round is the statements that get in ahead of one try of the next commit."""
        waiting = list(rounds)

        def overtake(request, forward):
            if waiting and b'"silt/' in request.body and b"loser" in request.body:
                for sql in waiting.pop(0):
                    self.change(sql)
            return forward(request)

        self.loser.run("SET delta_user_metadata = 'loser'")
        self.s3.proxy.on("PUT", r"_delta_log/\d+\.json", overtake, times=1000)

    def last_commit(self, kind):
        key = max(key for key in self.s3.files() if key.endswith(".json"))
        lines = map(json.loads, self.s3.get(key).splitlines())
        return [line[kind] for line in lines if kind in line]

    def check_rows(self):
        expected = self.winner.rows("FROM model ORDER BY id")
        assert self.winner.rows("FROM t ORDER BY id") == expected
        table, options = self.s3.for_deltars("lake/main/t")
        sql = "SELECT id, n, p FROM t ORDER BY id"
        assert deltars_rows(table, sql=sql, storage_options=options) == expected
        return expected

    def check_no_stray_files(self):
        log = b"".join(self.s3.get(key) for key in self.s3.files() if key.endswith(".json"))
        data = [key for key in self.s3.files() if key.endswith(".parquet")]
        assert [key for key in data if key.rpartition("/")[2].encode() not in log] == []

    def partitions_compacted(self):
        return sorted(add["partitionValues"]["p"] for add in self.last_commit("add"))


@pytest.fixture
def race(s3, lake):
    return Race(s3, lake)


CHANGES = (
    ["DELETE FROM t WHERE id IN (0, 44, 118)", "UPDATE t SET n = 5 WHERE id IN (48, 50)"],
    ["DELETE FROM t WHERE id = 78", "DELETE FROM t WHERE p = 1 AND id BETWEEN 40 AND 79"],
)


def optimize_past_changes(race, properties):
    race.create(properties)
    race.change("DELETE FROM t WHERE id IN (2, 40, 46, 43)")  # so that rows move up
    race.before_each_try(*CHANGES)
    race.loser.run("OPTIMIZE t")


@pytest.mark.parametrize("properties", [VECTORS, TRACKED], ids=["spliced", "tracked"])
def test_rows_that_winners_deleted_are_deleted_in_the_new_files(race, properties):
    optimize_past_changes(race, properties)

    race.check_rows()
    added, removed = race.last_commit("add"), race.last_commit("remove")
    assert sorted(add["deletionVector"]["cardinality"] for add in added) == [6, 19]
    assert all(json.loads(add["stats"])["tightBounds"] is False for add in added)
    assert len(removed) == 5  # a winner took the sixth
    assert not any(action["dataChange"] for action in added + removed)
    assert race.loser.warnings == []
    vectors = [key for key in race.s3.files() if "deletion_vector" in key]
    assert len(vectors) == 5  # four statements marked rows; the first try's file is gone


@pytest.mark.spark
def test_spark_finds_the_rows_their_ids_and_no_change(race, spark, tmp_path):
    optimize_past_changes(race, TRACKED)
    for key in race.s3.files():
        (tmp_path / key).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / key).write_bytes(race.s3.get(key))
    table, version = spark.table(tmp_path / "lake/main/t"), race.loser.commits[-1].version

    tracked = f"SELECT id, n, p, _metadata.row_id, _metadata.row_commit_version FROM {table}"
    after = spark.rows(f"{tracked} ORDER BY id")
    assert [tuple(row[:3]) for row in after] == race.check_rows()
    assert after == spark.rows(f"{tracked} VERSION AS OF {version - 1} ORDER BY id")
    assert spark.rows(f"SELECT * FROM table_changes('{table}', {version})") == []


@pytest.mark.parametrize("properties", [VECTORS, TRACKED], ids=["spliced", "tracked"])
def test_places_are_kept_over_many_row_groups_and_threads(race, properties):
    rows, chance = 130_000, random.Random(3)
    race.create(properties, file_rows=rows)
    race.change("DELETE FROM t WHERE id % 1000 = 7 OR id < 500")
    keys = ", ".join(str(chance.randrange(6 * rows)) for _ in range(200))
    race.before_each_try([f"DELETE FROM t WHERE id IN ({keys})"])

    race.loser.run("SET threads = 4; SET preserve_insertion_order = false; OPTIMIZE t")

    assert race.partitions_compacted() == ["0", "1"]
    table, options = race.s3.for_deltars("lake/main/t")
    sql = "SELECT count(*), sum(id), sum(id % 9973) FROM t"
    expected = race.winner.rows(sql.replace("FROM t", "FROM model"))
    assert deltars_rows(table, sql=sql, storage_options=options) == expected


@pytest.mark.parametrize(
    ("properties", "ours", "theirs"),
    [
        (PLAIN, "OPTIMIZE t", "DELETE FROM t WHERE id = 4"),
        (VECTORS, "OPTIMIZE t ZORDER BY (id)", "DELETE FROM t WHERE id = 4"),
        (VECTORS, "OPTIMIZE t", "OPTIMIZE t WHERE p = 0"),
        (VECTORS, "OPTIMIZE t", "DELETE FROM t WHERE p = 0 AND id < 80"),
    ],
)
def test_a_rewrite_that_cannot_be_mended_is_left_out(race, properties, ours, theirs):
    race.create(properties)
    race.before_each_try([theirs])

    race.loser.run(ours)

    race.check_rows()
    race.check_no_stray_files()
    assert race.partitions_compacted() == ["1"]
    metrics = race.last_commit("commitInfo")[0]["operationMetrics"]
    assert (metrics["numRemovedFiles"], metrics["numAddedFiles"]) == ("3", "1")
    [warning] = race.loser.warnings
    assert warning.startswith("OPTIMIZE left ") and 'table "t"' in warning


def test_rows_that_a_restore_brings_back_are_not_lost(race):
    race.create(VECTORS)
    race.winner.run("DELETE FROM t WHERE id = 4")
    [marked], [whole] = race.last_commit("add"), race.last_commit("remove")
    undo = [{"remove": marked}, {"add": whole | {"modificationTime": 0}}]

    def restore(request, forward):
        race.s3.put(f"lake/main/t/_delta_log/{5:020}.json", "\n".join(map(json.dumps, undo)))
        return forward(request)

    race.s3.proxy.on("PUT", r"0005\.json", restore)

    race.loser.run("OPTIMIZE t")

    assert len(race.check_rows()) == 120
    assert race.partitions_compacted() == ["1"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("OPTIMIZE t", "OPTIMIZE t"),
        ("REORG TABLE t APPLY (PURGE)", "DELETE FROM t WHERE id = 6"),  # it purges all, or fails
    ],
)
def test_with_no_rewrite_to_keep_it_is_a_conflict(race, ours, theirs):
    race.create(VECTORS)
    race.change("DELETE FROM t WHERE id IN (4, 5)")
    race.before_each_try([theirs])

    race.loser.fails(ours, r"ConcurrentDeleteDelete\): version 5 ", "CONFLICT")

    race.check_rows()
    race.check_no_stray_files()


def test_a_loser_reads_each_winner_once_and_all_together(race):
    race.create(PLAIN)
    race.loser.run("BEGIN; INSERT INTO t VALUES (500, 0, 0)")
    for key in range(200, 212):
        race.change(f"INSERT INTO t VALUES ({key}, 0, 0)")
    race.s3.proxy.clear()
    race.s3.proxy.latency = 0.2

    race.loser.run("COMMIT")

    reads = race.s3.proxy.seen("GET", r"_delta_log/0+(5|6|7|8|9|1[0-5])\.json")
    assert len(reads) == 11
    assert len({request.round_trip for request in reads}) <= 3
