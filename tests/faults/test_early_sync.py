"""A large file is synced while it is written. The system reports a failure of that only once."""

import itertools
from pathlib import Path

import silt
from harness import delta, faults
from harness.faults import Fault
from harness.session import Session


def fail_the_first_early_sync(warehouse):
    db = Session(Path(warehouse))
    db.run("SET threads = 1; CREATE TABLE t (n BIGINT)")
    for nth in itertools.count(1):
        faults.arm(warehouse, Fault.LANDED, nth)
        try:
            db.run("INSERT INTO t SELECT hash(i) >> 1 FROM range(1200000) r(i)")
        except silt.Error:
            if faults.disarm().startswith("fdatasync"):
                return
        else:
            raise AssertionError(f"the insert went through, past [{faults.disarm()}]")


def test_a_failed_early_sync_fails_the_statement(warehouse):
    assert faults.start(fail_the_first_early_sync, warehouse).wait() == 0
    assert delta.versions(warehouse / "main/t") == [0]
