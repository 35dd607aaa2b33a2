"""Loading snapshots: what is read, and that nothing cached goes stale."""

import random
import shutil

import pytest

from harness.delta import commit_path, versions, write_commit
from harness.log_files import (
    Trace,
    add,
    count_up,
    ids,
    log_file,
    remove,
    remove_before,
    start_log,
    up_to,
)


def test_a_later_version_needs_only_the_commits_since(db, connect, tmp_path):
    count_up(connect(), "t", 22)
    trace = Trace(db)
    db.run("ATTACH 't' AS t (TYPE delta, VERSION 16)")
    assert db.value("SELECT count(*) FROM t") == 16
    commits = [f"{version}.json" for version in range(11, 17)]
    assert trace.files() == sorted(
        ["10.checkpoint.parquet", *commits, "16.crc", "_last_checkpoint"]
    )

    needed = [commit_path(tmp_path / "t", version) for version in range(16, 21)]
    for path in set((tmp_path / "t/_delta_log").iterdir()) - set(needed):
        path.write_text("any other file would now be an error to read")
    db.run("ATTACH 't' AS t (TYPE delta, VERSION 20)")

    assert db.column("SELECT id FROM t ORDER BY id") == up_to(20)
    [line] = trace.take()
    assert "versions 17 to 20" in line
    assert ".json" not in line


def test_history_behind_a_checkpoint_is_not_read(db):
    start_log("t")
    for version in range(1, 2000):
        write_commit("t", version, [add(f"{version}"), remove(f"{version - 1}")])
    db.run("CHECKPOINT delta.`t`")
    shutil.copytree("t", "copy")
    for version in range(2000, 2003):
        write_commit("copy", version, [add(f"{version}")])
    trace = Trace(db)

    assert db.value("SELECT count(*) FROM delta_list_files('copy')") == 4
    commits = ["2000.json", "2001.json", "2002.json"]
    assert trace.files() == ["1999.checkpoint.parquet", *commits, "_last_checkpoint"]


def test_a_session_far_behind_starts_again_from_a_checkpoint(db, connect):
    start_log("t")
    assert db.value("SELECT count(*) FROM delta_list_files('t')") == 0
    for version in range(1, 300):
        write_commit("t", version, [add(f"{version}"), remove(f"{version - 1}")])
    connect().run("CHECKPOINT delta.`t`")
    trace = Trace(db)

    assert db.value("SELECT count(*) FROM delta_list_files('t')") == 1
    assert not [name for name in trace.files() if name.endswith(".json")]


def test_an_append_to_a_large_table_reads_only_its_checksum(db, connect):
    start_log("t")
    write_commit("t", 1, [add(f"file-{n}") for n in range(5000)])
    connect().run("INSERT INTO delta.`t` VALUES (1)")
    trace = Trace(db)

    db.run("INSERT INTO delta.`t` VALUES (2)")

    assert trace.files() == ["2.crc"]
    assert db.value("SELECT count(*) FROM delta_list_files('t')") == 5002
    assert db.warnings == []


def test_files_that_were_put_off_are_found_after_a_clean_up(db, connect):
    other = connect()
    start_log("t")
    write_commit("t", 1, [add(f"file-{n}") for n in range(5000)])
    other.run("INSERT INTO delta.`t` VALUES (1)")
    db.run("INSERT INTO delta.`t` VALUES (2)")
    other.run("CHECKPOINT delta.`t`")
    remove_before("t", 3)

    assert db.value("SELECT count(*) FROM delta_list_files('t')") == 5002


@pytest.mark.parametrize("last", [1, 3, 5])
def test_a_table_that_is_made_again_is_not_taken_for_the_old_one(db, connect, last):
    count_up(db, "t", 3)
    assert ids(db, "t", 1) == [1]
    shutil.rmtree("t")
    other = connect()
    other.run("CREATE TABLE delta.`t` (id INT)")
    for version in up_to(last):
        other.run(f"INSERT INTO delta.`t` VALUES ({version + 4})")

    assert ids(db, "t") == [version + 4 for version in up_to(last)]
    assert ids(db, "t", 1) == [5]


def test_a_deleted_table_is_gone(db):
    count_up(db, "t", 2)
    shutil.rmtree("t")
    db.fails("FROM delta.`t`", "no Delta table", "NOT_FOUND")


@pytest.mark.parametrize("oldest_removed", [0, 3], ids=["whole", "cut short"])
def test_a_clean_up_past_the_cached_version_is_noticed(db, connect, oldest_removed):
    count_up(db, "t", 2)
    count_up(connect(), "t", 11, first=3)
    for version in range(oldest_removed, 10):
        commit_path("t", version).unlink()

    assert ids(db, "t") == up_to(11)


@pytest.mark.parametrize("oldest_removed", [0, 3], ids=["whole", "cut short"])
def test_a_stalled_writer_does_not_make_a_removed_version_again(db, connect, oldest_removed):
    count_up(db, "t", 2)
    db.run("BEGIN; INSERT INTO delta.`t` VALUES (100)")
    count_up(connect(), "t", 11, first=3)
    for version in range(oldest_removed, 10):
        commit_path("t", version).unlink()

    db.fails("COMMIT", status="CONFLICT")

    assert versions("t") == [*range(oldest_removed), 10, 11]
    assert ids(db, "t") == up_to(11)


def test_a_reader_does_not_take_a_stalled_writers_commit_for_the_removed_one(db, connect):
    count_up(db, "t", 2, "'delta.logRetentionDuration' = 'interval 0 seconds'")
    assert ids(db, "t") == up_to(2)
    other = connect()
    count_up(other, "t", 4, first=3)
    other.run("CHECKPOINT delta.`t`")
    commit_path("t", 3).unlink()
    write_commit("t", 3, [{"commitInfo": {"operation": "WRITE"}}])

    assert ids(db, "t") == up_to(4)


@pytest.mark.parametrize("last", [None, 1, 2, 4])
def test_a_stalled_writer_does_not_write_into_another_table(db, connect, last):
    count_up(db, "t", 2)
    db.run("BEGIN; INSERT INTO delta.`t` VALUES (100)")
    shutil.rmtree("t/_delta_log")
    if last:
        count_up(connect(), "t", last)

    db.fails("COMMIT", status="CONFLICT")

    assert versions("t") == (list(range(last + 1)) if last else [])


def test_one_file_under_several_spellings_is_one_file(db, tmp_path):
    start_log("t")
    write_commit("t", 1, [add("a%20b"), add("c"), add(f"{tmp_path}/t/d"), add("e%7E"), add("kept")])
    spellings = [f"file:{tmp_path}/t/a%20b", f"file://{tmp_path}/t/c", "d", "e~"]
    write_commit("t", 2, [remove(path) for path in spellings])

    assert db.value("SELECT count(*) FROM delta_list_files('t')") == 1


def random_stats(rng):
    text = "".join(rng.choices(['"', "\\", ",", "}", '":', "é", "x" * 130], k=rng.randrange(4)))
    escaped = text.replace("\\", "\\\\").replace('"', '\\"')
    rows = rng.randrange(1000)
    return rng.choice(
        [
            f'{{"numRecords":{rows},"minValues":{{"s":"{escaped}"}},"nullCount":{{}}}}',
            f'{{ "numRecords": {rows}, "k{escaped}": [1, {{"a": 2}}] }}',
            f'{{"numRecords":{rows}}}',
        ]
    )


@pytest.mark.parametrize("seed", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_any_order_of_loading_gives_the_same_files(db, connect, seed):
    """Enough files come and go that lists are packed anew on the way."""
    rng = random.Random(seed)
    start_log("t")
    live, expected = {}, {}
    for version in up_to(60):
        gone = rng.sample(sorted(live), len(live) // 2)
        new = {f"f{rng.randrange(900)}": random_stats(rng) for _ in range(400)}
        new = {path: stats for path, stats in new.items() if path not in gone}
        write_commit("t", version, [*map(remove, gone), *(add(p, stats=s) for p, s in new.items())])
        live = {path: stats for path, stats in live.items() if path not in gone} | new
        expected[version] = live
        if version in (25, 50):
            connect().run("CHECKPOINT delta.`t`")
    assert log_file("t", 50, "checkpoint.parquet").exists()

    for version in [*range(1, 61, 3), *rng.sample(up_to(60), 8)]:
        db.run(f"ATTACH 't' AS t (TYPE delta, VERSION {version})")
        found = db.rows("SELECT parse_filename(data_file), stats FROM delta_list_files('t')")
        assert sorted(found) == sorted(expected[version].items()), f"version {version}"
