"""A large file is synced while it is written. The system reports a failure of that only once."""

from pathlib import Path

from harness import delta, faults
from harness.faults import Fault
from harness.session import Session


def fail_the_first_early_sync(warehouse):
    db = Session(Path(warehouse))
    db.run("SET threads = 1; CREATE TABLE t (n BIGINT)")
    faults.arm(warehouse, Fault.LANDED, 1, only="fdatasync")
    db.fails("INSERT INTO t SELECT hash(i) >> 1 FROM range(1200000) r(i)", "could not write")
    assert faults.disarm().endswith(".parquet")


def test_a_failed_early_sync_fails_the_statement(warehouse):
    assert faults.start(fail_the_first_early_sync, warehouse).wait() == 0
    assert delta.versions(warehouse / "main/t") == [0]
