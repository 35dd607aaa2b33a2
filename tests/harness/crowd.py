"""Many silt programs that append to, change and compact table `t` at once, and may be killed."""

import collections
import contextlib
import itertools
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from harness.cli import Cli

TABLE = """CREATE TABLE t (id BIGINT, n INT, p INT) PARTITIONED BY (p) TBLPROPERTIES (
    'delta.enableDeletionVectors' = 'true', 'delta.autoOptimize.autoCompact' = 'true')"""
SIXTEEN = ["append"] * 12 + ["change"] * 3 + ["optimize"]
GONE = None


class Writer:
    """One program at a time. It ends at a conflict or a kill, and the next statement starts one."""

    def __init__(self, cli, env):
        self.cli, self.env, self.process = cli, env, None

    def run(self, sql):
        """Gives "done", "conflict" or "killed"."""
        if not self.process:
            self.process = self.cli.start(self.cli.warehouse, "-csv", "-noheader", env=self.env)
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(f"{sql}; SELECT 'done';\n")
            self.process.stdin.flush()
        if self.process.stdout.readline() == "done\n":
            return "done"
        status, errors = self.close()
        assert status == -9 or "commit conflict" in errors, f"{sql}: status {status}: {errors}"
        return "killed" if status == -9 else "conflict"

    def kill(self):
        if process := self.process:
            process.kill()

    def close(self):
        process, self.process = self.process, None
        if not process:
            return 0, ""
        errors = process.communicate()[1]
        assert "failed" not in errors, errors  # as upkeep says in a warning
        return process.returncode, errors


class Crowd:
    """`allowed` holds, for each id, the values of `n` that its row may have; GONE is no row. There
    are two only where a writer was killed before it answered."""

    def __init__(self, warehouse, roles, seed, env=None, rest=0.0):
        """Each writer waits up to `rest` seconds between its statements."""
        self.cli, self.roles, self.seed, self.rest = Cli(warehouse), roles, seed, rest
        self.cli.sql(TABLE, env=env)
        self.writers = [Writer(self.cli, env) for _ in roles]
        self.allowed, self.outcomes, self.append_seconds = {}, [], []
        self._ids = itertools.count()
        self._settled = collections.deque()  # ids whose row is known, and is not being changed
        self._over = threading.Event()

    def _write(self, writer, sql, key, before, after):
        outcome = writer.run(sql)
        states = {"done": {after}, "conflict": {before}, "killed": {before, after}}[outcome]
        self.allowed[key] = states
        if len(states) == 1 and GONE not in states:
            self._settled.append(key)
        return outcome

    def append(self, writer, _chance):
        key, started = next(self._ids), time.monotonic()
        sql = f"INSERT INTO t VALUES ({key}, 0, {min(key % 4, 1)})"
        outcome = self._write(writer, sql, key, GONE, 0)
        self.append_seconds.append(time.monotonic() - started)
        assert outcome != "conflict"
        return outcome

    def change(self, writer, chance):
        """Old rows are in compacted files, and new ones in those that are about to be."""
        try:
            key = self._settled.pop() if chance.random() < 0.5 else self._settled.popleft()
        except IndexError:
            self._over.wait(0.1)
            return "idle"
        [n] = self.allowed[key]
        if chance.random() < 0.25:
            return self._write(writer, f"DELETE FROM t WHERE id = {key}", key, n, GONE)
        sql = f"""MERGE INTO t USING (SELECT {key} AS id) s ON t.id = s.id
                  WHEN MATCHED THEN UPDATE SET n = t.n + 1"""
        return self._write(writer, sql, key, n, n + 1)

    def optimize(self, writer, chance):
        """Partition 1 is mostly left to automatic compaction."""
        self._over.wait(chance.uniform(0.5, 2))
        return writer.run("OPTIMIZE t" if chance.random() < 0.05 else "OPTIMIZE t WHERE p = 0")

    def _work(self, number):
        writer, role = self.writers[number], self.roles[number]
        chance = random.Random(f"{self.seed}/{number}")
        try:
            while not self._over.wait(chance.uniform(0, self.rest)):
                self.outcomes.append((role, getattr(self, role)(writer, chance)))
        finally:
            self._over.set()
            writer.close()

    def run(self, until, kill_every=None):
        """Works until `until()` is true. Returns how often each (role, outcome) came about."""
        chance = random.Random(self.seed)
        with ThreadPoolExecutor(len(self.writers)) as pool:
            working = [pool.submit(self._work, number) for number in range(len(self.writers))]
            try:
                while not self._over.wait(kill_every or 0.1) and not until():
                    if kill_every:
                        chance.choice(self.writers).kill()
            finally:
                self._over.set()
            for work in working:
                work.result()
        return collections.Counter(self.outcomes)

    def check(self, rows):
        """`rows` are the table's (id, n)."""
        found = dict(rows)
        assert len(found) == len(rows), "a row is doubled"
        assert found.keys() <= self.allowed.keys()
        wrong = {
            key: (found.get(key), states)
            for key, states in self.allowed.items()
            if found.get(key) not in states
        }
        assert not wrong, f"seed {self.seed}: {wrong}"
