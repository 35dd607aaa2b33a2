"""ERASE is killed, or storage fails, at each file system call. No other row is lost, and a second
run leaves no trace, though its condition no longer finds the rows."""

import itertools
import json
import os
import shutil
import signal
from pathlib import Path

import pytest

import silt
from harness import faults
from harness.delta import deltars_rows
from harness.faults import Fault
from harness.people import FEED, OTHERS, PARTITIONED, UNCHECKED, VECTORS, left, people
from harness.session import Session

ERASE = f"{UNCHECKED}; ERASE FROM t WHERE id IN (SELECT id FROM t WHERE email = 'zzmail')"
SUCCEEDED, FAILED, NOT_HIT = range(3)


def erase_with_fault(warehouse, fault, nth):
    db = Session(warehouse)
    faults.arm(warehouse, fault, nth)
    try:
        db.run(ERASE)
    except silt.Error:
        return FAILED
    return SUCCEEDED if faults.disarm() else NOT_HIT


def stop_at_each_step(template, fault, stride):
    """Runs in the child, and prints each copy of the warehouse with how its ERASE ended."""
    for nth in itertools.count(1, stride):
        warehouse = shutil.copytree(template, Path(template).with_name(str(nth)))
        if (child := os.fork()) == 0:
            os._exit(erase_with_fault(warehouse, fault, nth))
        outcome = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if outcome == NOT_HIT:
            return
        print(json.dumps([str(warehouse), outcome]), flush=True)


def check_stops(db, connect, fault, stride, atomic):
    if atomic:
        db.run("ALTER SCHEMA main SET (atomic = true)")
    properties = f"{VECTORS}, {FEED}, 'delta.checkpointInterval' = '2'"
    people(db, f"{PARTITIONED} TBLPROPERTIES ({properties})")
    db.run("""UPDATE t SET land = 'fr' WHERE id > 9; OPTIMIZE t;
        UPDATE t SET name = 'x' WHERE id > 9; CREATE TABLE copy SHALLOW CLONE t""")
    history = db.rows("SELECT version, operation FROM (DESCRIBE HISTORY t)")
    everyone = db.rows("FROM t ORDER BY 1")
    child = faults.start(stop_at_each_step, db.warehouse, fault, stride)
    stops = [json.loads(line) for line in child.communicate()[0].splitlines()]
    assert child.returncode == 0
    for warehouse, outcome in stops:
        table, again = Path(warehouse, "main/t"), connect(warehouse)
        assert outcome in ([-signal.SIGKILL] if fault == Fault.KILL else [SUCCEEDED, FAILED])
        assert deltars_rows(table) in (everyone, OTHERS), warehouse
        assert again.rows("FROM copy ORDER BY 1") == everyone
        if outcome != SUCCEEDED:
            again.run(ERASE)
        assert (left(table), deltars_rows(table)) == ([], OTHERS), warehouse
        assert again.rows("FROM copy ORDER BY 1") == everyone
        listed = again.rows("SELECT version, operation FROM (DESCRIBE HISTORY t)")
        assert listed[-len(history) :] == history
        assert [version for version, _ in listed] == list(range(len(listed)))[::-1]
        again.close()
    return len(stops)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "stride", "atomic"),
    [(Fault.KILL, 11, False), (Fault.KILL, 17, True), (Fault.ERROR, 37, False)],
)
def test_some_steps(db, connect, fault, stride, atomic):
    assert check_stops(db, connect, fault, stride, atomic) > 5


@pytest.mark.long
@pytest.mark.parametrize(
    "fault",
    [Fault.KILL, Fault.ERROR, Fault.FULL, Fault.LANDED, Fault.OUTAGE],
    ids=lambda fault: fault.name,
)
@pytest.mark.parametrize("atomic", [False, True], ids=["plain", "atomic"])
def test_every_step(db, connect, fault, atomic):
    count = check_stops(db, connect, fault, 1, atomic)
    print(f"{fault.name}: {count} steps")
    assert count > 10
