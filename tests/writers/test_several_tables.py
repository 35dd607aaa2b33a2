"""A transaction over several ordinary tables does the best that Delta allows."""

import pytest

import silt
from harness import delta, faults
from harness.faults import Fault
from harness.session import Session

TABLES = "CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE b AS SELECT 1 AS n"
BOTH = "BEGIN; UPDATE a SET n = n + 1; UPDATE b SET n = n + 1"


def test_the_commits_share_one_id(db, warehouse):
    db.run(f"{TABLES}; {BOTH}; COMMIT; {BOTH}; COMMIT")
    a, b = (
        [delta.actions(warehouse / "main" / name, v, "commitInfo")[0]["txnId"] for v in (1, 2)]
        for name in "ab"
    )
    assert a == b
    assert a[0] != a[1]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("UPDATE b SET n = 5", "DELETE FROM b"),
        ("INSERT INTO b VALUES (5)", "ALTER TABLE b ADD COLUMN m INT"),
        ("CREATE TABLE c (n INT)", "CREATE TABLE c (n INT)"),
    ],
)
def test_a_conflict_on_a_later_table_commits_none(db, connect, ours, theirs):
    db.run(f"{TABLES}; BEGIN; DELETE FROM a; {ours}")
    connect().run(theirs)
    db.fails("COMMIT", "nothing was committed", "CONFLICT")
    assert db.rows("FROM a") == [(1,)]


def test_a_winner_that_was_checked_early_is_joined_once(db, connect):
    db.run("""CREATE TABLE a (n INT); CREATE TABLE b
        TBLPROPERTIES ('delta.enableDeletionVectors' = 'true') AS FROM range(4) r(n)""")
    db.run("BEGIN; INSERT INTO a VALUES (1); DELETE FROM b WHERE n = 1")
    connect().run("DELETE FROM b WHERE n = 2")
    db.run("COMMIT")
    assert delta.deltars_rows(db.warehouse / "main/b") == [(0,), (3,)]


def fail_the_second_commit(warehouse):
    db = Session(warehouse)
    db.run(f"{TABLES}; {BOTH}")
    faults.arm(warehouse, Fault.ERROR, 2, "renameat2")
    error = db.fails(
        "COMMIT", r'Committed: "a" \(version 1\). Not committed: "b"', "PARTIAL_COMMIT"
    )
    assert type(error) is silt.PartialCommitError
    # What a caller of release 1 catches, and not what it would run again.
    assert type(error).__bases__ == (silt.DatabaseError,)
    assert db.rows("FROM a, b") == [(2, 1)]
    db.close()


def test_a_partial_commit_has_its_own_error(warehouse):
    with faults.start(fail_the_second_commit, warehouse) as child:
        assert child.wait() == 0
