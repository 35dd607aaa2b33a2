"""A fault at every storage call of each kind of change. The schema must then be wholly as it was or
wholly changed, as silt reported, and other engines must find no half of a commit."""

import contextlib
import itertools
import random

import pytest

import silt
from harness import faults
from harness.delta import deltars_rows
from harness.faults import Fault
from harness.proxy import ALWAYS, answer, lose_reply
from harness.session import Session

TABLES = """CREATE TABLE a AS SELECT 100 AS n; CREATE TABLE b AS SELECT 100 AS n;
    CREATE TABLE ledger (n INT); CREATE PERSISTENT VIEW v AS SELECT 1"""
TRANSFER = """BEGIN; UPDATE a SET n = n - 5; UPDATE b SET n = n + 5; INSERT INTO ledger VALUES (5);
    COMMIT"""
NAMES = """BEGIN; ALTER TABLE a RENAME TO c; DROP TABLE b; CREATE TABLE b AS SELECT 7 AS n;
    CREATE OR REPLACE PERSISTENT VIEW v AS SELECT 2; COMMIT"""
ON, OFF = (f"ALTER SCHEMA {{}} SET (atomic = {value})" for value in ("true", "false"))
# What comes first, and then what is made to fail.
CASES = {
    "transfer": (ON, TRANSFER),
    "names": (ON, NAMES),
    "restore": (f"{ON}; {TRANSFER}; {NAMES}", "RESTORE SCHEMA {} TO VERSION AS OF 1"),
    "switch on": ("SELECT 1", ON),
    "switch off": (f"{ON}; {NAMES}", OFF),
    "vacuum": (f"{ON}; {NAMES}", "VACUUM SCHEMA {} RETAIN 0 HOURS"),
}


class Bench:
    """Gives each attempt a schema of its own."""

    def __init__(self, writer, observer, case, for_deltars):
        self.writer, self.observer, self.for_deltars = writer, observer, for_deltars
        self.before, self.statement = CASES[case]
        self.names = (f"s{n}" for n in itertools.count())
        self.writer.run("SET delta_retention_check = false")
        self.start_over()
        self.old = self.state(observer)
        self.run(self.statement)
        self.new = self.state(observer)

    def run(self, sql):
        self.writer.run(sql.replace("{}", self.schema))

    def start_over(self):
        self.schema = next(self.names)
        self.run(f"CREATE SCHEMA {{}}; USE {{}}; {TABLES}; {self.before}")
        self.observer.run(f"USE {self.schema}")

    @staticmethod
    def state(db):
        return {name: db.rows(f"FROM {name} ORDER BY 1") for name in db.column("SHOW TABLES")}

    def attempt(self):
        try:
            self.run(self.statement)
        except silt.Error as error:
            return error
        return None

    def check(self, error):
        if self.writer.in_transaction:
            self.run("ROLLBACK")
        state = self.state(self.observer)
        unknown = error and error.status.name == "OUTCOME_UNKNOWN"
        assert state in ([self.old, self.new] if unknown else [self.old if error else self.new])
        assert self.state(self.writer) == state
        if state != self.new or self.old == self.new:
            self.run(self.statement)
        assert self.state(self.observer) == self.new
        for name in self.new.keys() - {"v"}:
            self.run(f"INSERT INTO {name} VALUES (999)")
            location = self.observer.value(f"SELECT location FROM (DESCRIBE DETAIL {name})")
            location, options = self.for_deltars(location)
            assert deltars_rows(location, storage_options=options) == [*self.new[name], (999,)]


def steps(case, kind, calls, sample):
    """Every step, or a seeded sample of them."""
    every = range(1, calls + 1)
    return random.Random(f"{case} {kind}").sample(every, min(sample, calls)) if sample else every


def fail_file_calls(warehouse, case, sample):
    with (
        contextlib.closing(Session(warehouse)) as one,
        contextlib.closing(Session(warehouse)) as two,
    ):
        bench = Bench(one, two, case, lambda location: (location, None))
        injected = 0
        for fault in (Fault.ERROR, Fault.FULL, Fault.LANDED, Fault.OUTAGE):
            bench.start_over()
            calls = faults.count(warehouse, fault, lambda: bench.run(bench.statement))
            for nth in steps(case, fault.name, calls, sample):
                bench.start_over()
                faults.arm(warehouse, fault, nth)
                error = bench.attempt()
                victim = faults.disarm()
                injected += bool(victim)
                try:
                    assert victim or not error
                    bench.check(error)
                except Exception as problem:
                    raise AssertionError(f"{fault.name} at {victim} gave [{error}]") from problem
    print(injected)


def sizes(sample):
    return pytest.mark.parametrize(
        ("case", "sample"),
        [pytest.param(case, sample, marks=pytest.mark.slow) for case in CASES]
        + [pytest.param(case, None, marks=pytest.mark.long) for case in CASES],
    )


@sizes(4)
def test_file_calls(warehouse, case, sample):
    child = faults.start(fail_file_calls, warehouse, case, sample)
    printed, _ = child.communicate()
    assert child.returncode == 0
    print(f"{case}: {int(printed)} faults")
    assert int(printed) > 0


@pytest.mark.stores
@sizes(2)
def test_requests(s3, lake, case, sample):
    """One reply is lost; or the store refuses all from some request on, which is as a kill."""
    bench = Bench(
        lake(s3), lake(s3), case, lambda url: s3.for_deltars(url.removeprefix(f"{s3.url}/"))
    )
    bench.start_over()
    s3.proxy.clear()
    bench.run(bench.statement)
    calls, injected = len(s3.proxy.seen()), 0
    for fault, times in ((lose_reply, 1), (answer(403), ALWAYS)):
        for nth in steps(case, times, calls, sample):
            bench.start_over()
            s3.proxy.clear()
            s3.proxy.on("", "", fault, times, skip=nth - 1)
            error = bench.attempt()
            hit = len(s3.proxy.seen()) >= nth
            s3.proxy.clear()
            injected += hit
            assert hit or not error
            bench.check(error)
    print(f"{case}: {injected} faults")
    assert injected > 0
