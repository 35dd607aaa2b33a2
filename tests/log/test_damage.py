"""Logs that are stale, incomplete or damaged: the right rows, or an error that names the cause."""

import json
import shutil

import pytest

from harness.delta import actions, commit_path, write_commit
from harness.log_files import count_up, hint_file, ids, log_file, remove_before, start_log, up_to
from harness.session import Session


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    with Session(folder / "warehouse") as db:
        count_up(db, folder / "t", 23)
    return folder / "t"


@pytest.fixture
def table(original):
    """Versions 0 to 23, with checkpoints at 10 and 20."""
    return shutil.copytree(original, "t")


def cut_short(path, keep=0.5):
    content = path.read_bytes()
    path.write_bytes(content[: int(len(content) * keep)])


@pytest.mark.parametrize(
    "hint",
    [
        None,
        "",
        '{"version":',
        "[]",
        '{"version":-5}',
        '{"version":10,"size":1}',
        '{"version":15}',
        '{"version":99}',
    ],
)
def test_the_hint_is_only_a_hint(db, table, hint):
    hint_file(table).unlink()
    if hint is not None:
        hint_file(table).write_text(hint)

    assert ids(db, table) == up_to(23)
    count_up(db, table, 30, first=24)
    assert json.loads(hint_file(table).read_text())["version"] == 30


@pytest.mark.parametrize("keep", [0, 0.5])
def test_commits_stand_in_for_a_damaged_checkpoint(db, table, keep):
    cut_short(log_file(table, 20, "checkpoint.parquet"), keep)

    assert ids(db, table) == up_to(23)
    assert ids(db, table, 20) == up_to(20)


def test_a_damaged_checkpoint_is_reported_and_can_be_written_again(db, connect, table):
    for version in range(21, 24):
        commit_path(table, version).unlink()
    cut_short(log_file(table, 20, "checkpoint.parquet"))

    db.run("CHECKPOINT delta.`t`")

    assert "checkpoint of version 20" in db.warnings[0]
    remove_before(table, 20)
    assert ids(connect(), table) == up_to(20)


def test_a_damaged_checkpoint_without_its_commits_is_an_error(db, table):
    remove_before(table, 20)
    cut_short(log_file(table, 20, "checkpoint.parquet"))
    db.fails("FROM delta.`t`", r"20\.checkpoint\.parquet.* is damaged", "CORRUPT")


def test_a_gap_names_the_missing_commit(db, table):
    commit_path(table, 22).unlink()

    db.fails("FROM delta.`t`", "gap.* commit 22 ", "CORRUPT")
    db.fails("INSERT INTO delta.`t` VALUES (0)", "gap.* commit 22 ", "CORRUPT")
    assert ids(db, table, 21) == up_to(21)
    db.fails("FROM delta.`t`", "gap.* commit 22 ", "CORRUPT")


def test_a_gap_behind_a_checkpoint_spoils_only_the_versions_that_need_it(db, table):
    commit_path(table, 13).unlink()

    assert ids(db, table) == up_to(23)
    assert ids(db, table, 12) == up_to(12)
    db.fails("FROM delta.`t` VERSION AS OF 14", "commit 13 .* 0 to 12, 20 to 23.* works is 12")


@pytest.mark.parametrize(("keep", "cause"), [(0, "is empty"), (0.9, "line 2")])
def test_a_torn_commit_is_named(db, table, keep, cause):
    cut_short(commit_path(table, 23), keep)

    db.fails("FROM delta.`t`", rf"version 23 .*23\.json.*{cause}", "CORRUPT")
    db.fails("INSERT INTO delta.`t` VALUES (0)", "version 23", "CORRUPT")
    assert ids(db, table, 22) == up_to(22)


def test_a_commit_cut_between_lines_disagrees_with_its_checksum(db, table):
    write_commit(table, 23, actions(table, 23)[:1])

    db.run("FROM delta.`t`")

    [warning] = db.warnings
    assert "has 22 files" in warning
    assert "checksum file says 23" in warning


@pytest.mark.parametrize("content", ["", "{", "{}", '{"protocol":5,"metadata":[]}'])
def test_a_damaged_checksum_is_ignored(db, table, content):
    log_file(table, 23, "crc").write_text(content)
    count_up(db, table, 24, first=24)

    assert ids(db, table) == up_to(24)
    assert json.loads(log_file(table, 24, "crc").read_text())["numFiles"] == 24


def test_files_that_are_not_the_logs_are_ignored(db, table):
    for name in ["24.json", f"{24:020}.json.tmp", f".{24:020}.json.crc", f"{'9' * 20}.json"]:
        (log_file(table, 0, "json").parent / name).write_text("{")
    assert ids(db, table) == up_to(23)


def compact(table, first, last):
    lines = [
        json.dumps(action) + "\n"
        for version in range(first, last + 1)
        for action in actions(table, version)
        if "commitInfo" not in action
    ]
    path = log_file(table, first, f"{last:020}.compacted.json")
    path.write_text("".join(lines))
    return path


def test_a_compaction_file_stands_in_for_its_commits(db, table):
    compact(table, 11, 13)
    compact(table, 11, 15)
    compact(table, 16, 19)
    for version in range(11, 16):
        commit_path(table, version).write_text("not read")

    assert ids(db, table, 17) == up_to(17)


def test_commits_stand_in_for_a_damaged_compaction_file(db, table):
    cut_short(compact(table, 11, 15), 0.95)
    assert ids(db, table, 17) == up_to(17)


def test_a_compaction_file_that_is_not_reconciled_is_passed_over(db):
    count_up(db, "t", 2)
    db.run("DELETE FROM delta.`t` WHERE id = 1; INSERT INTO delta.`t` VALUES (3)")
    path = compact("t", 1, 3)
    path.write_text("\n".join(reversed(path.read_text().splitlines())))

    assert ids(db, shutil.copytree("t", "copy")) == [2, 3]
    assert db.warnings == []


@pytest.mark.parametrize("kind", ["protocol", "metaData"])
def test_a_log_that_does_not_define_its_table_is_an_error(db, kind):
    start_log("t")
    write_commit("t", 0, [action for action in actions("t", 0) if kind not in action])
    db.fails("FROM delta.`t`", f"no {kind} action", "CORRUPT")


def features(*names):
    listed = {"readerFeatures": names, "writerFeatures": names}
    return {"minReaderVersion": 3, "minWriterVersion": 7} | listed


def test_only_the_versions_with_an_unknown_feature_are_refused(db):
    count_up(db, "t", 1)
    write_commit("t", 2, [{"protocol": features("madeUp")}])
    db.fails("FROM delta.`t`", "version 2 .*madeUp", "UNSUPPORTED")
    assert ids(db, "t", 1) == [1]

    write_commit("t", 3, [{"protocol": features()}])
    assert ids(db, "t") == [1]


def test_a_catalog_managed_table_is_not_opened_by_path(db):
    start_log("t", protocol=features("catalogManaged"))
    db.fails("FROM delta.`t`", "managed by a catalog", "DENIED")


@pytest.mark.slow
def test_a_line_past_the_limit_is_refused(db):
    start_log("t")
    with commit_path("t", 1).open("wb") as commit:
        commit.write(b"{")
        commit.truncate((256 << 20) + 2)
    db.fails("FROM delta.`t`", "version 1 .*line 1.*longer than", "LIMIT")
