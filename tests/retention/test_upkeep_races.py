"""Writers, readers and log clean-up at once, with a retention so short that they keep colliding."""

import concurrent.futures
import threading

import pytest

import silt
from harness.delta import deltars_rows, versions

WRITERS = 3


def append_all(db, numbers):
    """Returns the numbers that were committed, and those that may have been."""
    certain, uncertain = set(), set()
    for number in numbers:
        try:
            db.run(f"INSERT INTO t VALUES ({number})")
            certain.add(number)
        except silt.Error as error:
            if error.status.name not in ("CONFLICT", "OUTCOME_UNKNOWN"):
                raise
            if error.status.name == "OUTCOME_UNKNOWN":
                uncertain.add(number)
    return certain, uncertain


def read_until(db, done):
    seen = set()
    while not done.is_set():
        now = db.column("SELECT id FROM t")
        assert len(now) == len(set(now)), "a row was doubled"
        assert seen <= set(now), "a reader went back in time"
        seen = set(now)


def tidy_until(db, done):
    while not done.is_set():
        db.run("VACUUM t LOG")
        db.run("DESCRIBE HISTORY t")


@pytest.mark.parametrize(
    "each", [pytest.param(20, marks=pytest.mark.slow), pytest.param(150, marks=pytest.mark.long)]
)
def test_clean_up_loses_no_commit_and_gives_no_stale_read(connect, warehouse, each):
    sessions = [connect() for _ in range(WRITERS + 2)]
    sessions[0].run("""CREATE TABLE t (id INT) TBLPROPERTIES (
        'delta.logRetentionDuration' = 'interval 0 seconds', 'delta.checkpointInterval' = '3')""")
    for db in sessions:
        db.run("SET delta_retention_check = false")
    done = threading.Event()

    with concurrent.futures.ThreadPoolExecutor(len(sessions)) as pool:
        others = [
            pool.submit(read_until, sessions[-1], done),
            pool.submit(tidy_until, sessions[-2], done),
        ]
        writers = [
            pool.submit(append_all, sessions[n], range(n * each, (n + 1) * each))
            for n in range(WRITERS)
        ]
        concurrent.futures.wait(writers)
        done.set()
    for other in others:
        other.result()

    certain, uncertain = (
        set().union(*sets) for sets in zip(*(w.result() for w in writers), strict=True)
    )
    table = warehouse / "main/t"
    found = connect().column("SELECT id FROM t ORDER BY id")
    assert found == sorted(set(found)) == [n for (n,) in deltars_rows(table)]
    assert certain <= set(found) <= certain | uncertain
    assert certain
    assert versions(table)[0] > 0
