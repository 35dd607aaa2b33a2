"""A fault at every file call of each change to a stored view. No definition may be lost or cut."""

import contextlib

import pytest

import silt
from harness import faults
from harness.faults import Fault
from harness.session import Session

OLD = {"v": 1}
# The statement, what it leads to, and what else a failure may leave.
CASES = {
    "create": ("CREATE PERSISTENT VIEW w AS SELECT 2", {"v": 1, "w": 2}, []),
    "replace": ("CREATE OR REPLACE PERSISTENT VIEW v AS SELECT 2", {"v": 2}, []),
    "rename": ("ALTER VIEW v RENAME TO w", {"w": 1}, [{"v": 1, "w": 1}]),
    "drop": ("DROP VIEW v", {}, []),
}


def fail_each_call(warehouse, case):
    statement, new, between = CASES[case]
    with contextlib.closing(Session(warehouse)) as db:

        def start_over():
            db.run("DROP VIEW IF EXISTS w; CREATE OR REPLACE PERSISTENT VIEW v AS SELECT 1")

        failures = 0
        for fault in (Fault.ERROR, Fault.FULL, Fault.LANDED, Fault.OUTAGE):
            start_over()
            for nth in range(faults.count(warehouse, fault, lambda: db.run(statement))):
                start_over()
                allowed = [new]
                faults.arm(warehouse, fault, nth + 1)
                try:
                    db.run(statement)
                except silt.Error:
                    allowed += [OLD, *between]
                    failures += 1
                victim = faults.disarm()
                state = {name: db.value(f"FROM {name}") for name in db.column("SHOW VIEWS")}
                assert state in allowed, (fault.name, victim)
        assert failures


@pytest.mark.parametrize("case", CASES)
def test_file_calls(warehouse, case):
    with faults.start(fail_each_call, warehouse, case) as child:
        assert child.wait() == 0
