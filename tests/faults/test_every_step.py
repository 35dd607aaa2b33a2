"""For each writing statement, the Nth file system call or allocation fails, for every N. The table
must then be at its old version or its new one, as silt reported, and the next statement must work."""

import itertools
import random
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

import silt
from harness import faults
from harness.delta import deltars_rows
from harness.faults import Fault
from harness.session import Session

VECTORS = "'delta.enableDeletionVectors' = 'true'"
FEED = "'delta.enableChangeDataFeed' = 'true'"
MERGE = """MERGE INTO t USING (VALUES (1, 'a'), (4, 'b'), (9, 'c')) s(id, p) ON t.id = s.id
    WHEN MATCHED AND s.id = 4 THEN DELETE WHEN MATCHED THEN UPDATE SET id = 11
    WHEN NOT MATCHED THEN INSERT *"""
APPEND = "INSERT INTO t VALUES (7, 'a'), (8, 'c')"
LARGE_FILE = """ALTER TABLE t ADD COLUMN n INT;
    INSERT INTO t SELECT i, 'a', i % 7 FROM range(100, 17000) r(i)"""
SHORT_LOG = "'delta.logRetentionDuration' = 'interval 0 seconds'"


@dataclass(frozen=True)
class Case:
    statement: str
    properties: str = "'note' = 'plain'"
    before: str = "SELECT 1"
    upkeep: bool = False  # it may make no commit or several, and changes no row


CASES = {
    "create": Case("CREATE TABLE u (id INT)"),
    "create as": Case("CREATE TABLE u PARTITIONED BY (p) AS FROM t"),
    "replace": Case("CREATE OR REPLACE TABLE t AS SELECT 1 AS id, 'z' AS p"),
    "insert": Case(APPEND),
    "insert with checkpoint": Case(APPEND, "'delta.checkpointInterval' = '3'"),
    "insert with log clean-up": Case(APPEND, SHORT_LOG),
    "overwrite": Case("INSERT OVERWRITE t VALUES (7, 'a')"),
    "replace where": Case("INSERT INTO t REPLACE WHERE p = 'a' VALUES (7, 'a')"),
    "transaction": Case(f"BEGIN; {APPEND}; DELETE FROM t WHERE id = 1; COMMIT", VECTORS),
    "update": Case("UPDATE t SET id = -id WHERE id IN (1, 4)", FEED),
    "update with vectors": Case("UPDATE t SET id = -id WHERE id IN (1, 4)", VECTORS),
    "delete": Case("DELETE FROM t WHERE id IN (1, 4)"),
    "delete with vectors": Case(
        "DELETE FROM t WHERE id = 2", VECTORS, "DELETE FROM t WHERE id = 1"
    ),
    "truncate": Case("TRUNCATE t"),
    "merge": Case(MERGE),
    "merge with vectors": Case(MERGE, f"{VECTORS}, {FEED}"),
    "alter": Case("ALTER TABLE t ADD CONSTRAINT positive CHECK (id > 0)"),
    "copy to": Case("COPY (FROM t) TO '{folder}/u' (FORMAT delta)"),
    "copy into": Case(
        "COPY INTO t FROM '{folder}/new.parquet' FILEFORMAT = PARQUET",
        before="COPY (SELECT 7 AS id, 'a' AS p) TO '{folder}/new.parquet'",
    ),
    "optimize": Case("OPTIMIZE t"),
    "update by splicing": Case("UPDATE t SET id = -id WHERE id = 500", before=LARGE_FILE),
    "delete by splicing": Case("DELETE FROM t WHERE id = 500", before=LARGE_FILE),
    "optimize by splicing": Case("OPTIMIZE t", before=LARGE_FILE),
    "reorg": Case("REORG TABLE t APPLY (PURGE)", VECTORS, "DELETE FROM t WHERE id = 1"),
    "restore": Case("RESTORE t TO VERSION AS OF 1"),
    "shallow clone": Case("CREATE TABLE u SHALLOW CLONE t"),
    "deep clone": Case("CREATE TABLE u DEEP CLONE t", VECTORS, "DELETE FROM t WHERE id = 1"),
    "convert": Case(
        "CONVERT TO DELTA parquet.`{folder}/u`",
        before="COPY (FROM t) TO '{folder}/u' (FORMAT parquet, PER_THREAD_OUTPUT)",
    ),
    "fsck": Case("FSCK REPAIR TABLE t", upkeep=True),
    "rename": Case("ALTER TABLE t RENAME TO u"),
    "drop": Case("DROP TABLE t"),
    "checkpoint": Case("CHECKPOINT t", upkeep=True),
    "v2 checkpoint": Case("CHECKPOINT t", "'delta.checkpointPolicy' = 'v2'", upkeep=True),
    "vacuum": Case("VACUUM t RETAIN 0 HOURS", VECTORS, "DELETE FROM t WHERE id < 4", upkeep=True),
    "log clean-up": Case(
        "VACUUM t LOG",
        f"{SHORT_LOG}, 'delta.enableExpiredLogCleanup' = 'true'",
        upkeep=True,
    ),
}
FAULTS = [Fault.ERROR, Fault.FULL, Fault.LANDED, Fault.OUTAGE]
SHORTAGES = [Fault.MEMORY, Fault.FAMINE]


class Bench:
    """Gives each attempt its own copy of the tables, as a schema of one warehouse."""

    def __init__(self, warehouse, case):
        self.warehouse, self.case = warehouse, case
        self.numbers = itertools.count()
        self.writer, self.observer = Session(warehouse), Session(warehouse)
        self.folder = warehouse / "template"
        self.run(f"""
            SET delta_retention_check = false; SET delta_log_cleanup = 'checkpoint';
            CREATE SCHEMA template; USE template;
            CREATE TABLE t (id INT, p TEXT) PARTITIONED BY (p) TBLPROPERTIES ({case.properties});
            INSERT INTO t VALUES (1, 'a'), (2, 'a'), (3, 'a'), (4, 'b'), (5, 'b');
            INSERT INTO t VALUES (6, 'a'); {case.before}; RESET delta_log_cleanup""")

    def run(self, sql):
        self.writer.run(sql.format(folder=self.folder))

    def start_over(self):
        if self.folder.name != "template":
            shutil.rmtree(self.folder)
        self.folder = self.warehouse / f"attempt_{next(self.numbers)}"
        shutil.copytree(self.warehouse / "template", self.folder)
        for session in (self.writer, self.observer):
            session.run(f"USE {self.folder.name}")

    def state(self, session):
        found = {}
        for name in {"t", "u"} & set(session.column("SHOW TABLES")):
            version = session.value(f"SELECT max(version) FROM (DESCRIBE HISTORY {name})")
            rows = session.rows(f"FROM {name} ORDER BY 1")
            found[name] = (None if self.case.upkeep else version, rows)
        return found

    def attempt(self, fault, nth):
        """The call that was hit, and the error if there was one."""
        self.start_over()
        error = None
        faults.arm(self.warehouse, fault, nth)
        try:
            self.run(self.case.statement)
        except silt.Error as caught:
            error = caught
        victim = faults.disarm()
        if error and self.writer.in_transaction:
            self.run("ROLLBACK")
        return victim, error

    def check(self, error, old, new):
        state = self.state(self.observer)
        unknown = error and error.status.name == "OUTCOME_UNKNOWN"
        allowed = [old, new] if unknown else [old] if error else [new]
        assert state in allowed, f"the tables are {state}, not {allowed}"
        assert self.state(self.writer) == state, "the writer's own session sees something else"
        for name, (_, rows) in state.items():
            # delta-rs reads neither V2 checkpoints nor another table's files.
            if "v2" not in self.case.properties and "SHALLOW" not in self.case.statement:
                assert deltars_rows(self.folder / name) == rows, "delta-rs reads other rows"
        if state != new or self.case.upkeep:
            self.run(self.case.statement)
            assert self.state(self.observer) == new, "running it again gave something else"
        for name in new:
            assert self.writer.run(f"INSERT INTO {name} (id) VALUES (99)") == 1


def fail_steps(warehouse, name, stride, kinds):
    """Fails every step, or with a `stride` a seeded choice of them. Returns how many."""
    bench = Bench(warehouse, CASES[name])
    bench.start_over()
    old = bench.state(bench.observer)
    bench.run(bench.case.statement)
    new = bench.state(bench.observer)
    assert (old == new) == bench.case.upkeep
    injected, problems = 0, []
    for fault in map(Fault, kinds):
        chance, nth = random.Random(f"{name} {fault.name}"), 0
        while True:
            nth += chance.randint(1, stride * (3 if fault == Fault.ERROR else 1)) if stride else 1
            victim, error = bench.attempt(fault, nth)
            if not victim:
                assert error is None, error
                break
            injected += 1
            try:
                if error and fault in SHORTAGES:
                    assert (error.status.name, "memory" in str(error)) == ("LIMIT", True)
                bench.check(error, old, new)
            except Exception as problem:
                problems.append(f"{fault.name} at {nth} ({victim}) gave [{error}]: {problem}")
    bench.writer.close()
    bench.observer.close()
    assert not problems, "\n".join([name, *problems])
    return injected


def fail_steps_in_child(folder, names, stride, kinds):
    print(sum(fail_steps(Path(folder, name), name, stride, kinds) for name in names))


def injected_faults(folder, names, stride=None, kinds=FAULTS):
    child = faults.start(fail_steps_in_child, folder, names, stride, kinds)
    printed, _ = child.communicate()
    assert child.returncode == 0
    return int(printed)


def test_every_step_of_an_insert(tmp_path):
    assert injected_faults(tmp_path, ["insert"]) > 40


@pytest.mark.slow
def test_every_step_of_a_statement_that_commits_by_itself(tmp_path):
    assert injected_faults(tmp_path, ["copy into"]) > 40


@pytest.mark.slow
def test_some_steps_of_each_statement(tmp_path):
    assert injected_faults(tmp_path, list(CASES), stride=25) > 2 * len(CASES)


@pytest.mark.long
@pytest.mark.parametrize("name", CASES)
def test_every_step(tmp_path, name):
    count = injected_faults(tmp_path, [name])
    print(f"{name}: {count} faults")
    assert count > 0


@pytest.mark.unsanitized
def test_some_allocations_of_an_insert(tmp_path):
    assert injected_faults(tmp_path, ["insert"], 20, SHORTAGES) > 10


@pytest.mark.slow
def test_some_allocations_of_each_statement(tmp_path):
    assert injected_faults(tmp_path, list(CASES), 150, SHORTAGES) > len(CASES)


@pytest.mark.long
@pytest.mark.parametrize("name", CASES)
def test_every_allocation(tmp_path, name):
    count = injected_faults(tmp_path, [name], kinds=SHORTAGES)
    print(f"{name}: {count} refusals")
    assert count > 0
