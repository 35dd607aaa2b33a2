"""Workers that race on table `t`. Each opens its own session, so it runs in a thread or a process."""

import contextlib
import multiprocessing
import random
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import silt
from harness.session import Session

ACCOUNTS = 12
STATE = "FROM t ORDER BY ALL"


def _start_together(barrier, warehouse, worker, *arguments):
    with contextlib.closing(Session(warehouse)) as db:
        barrier.wait(timeout=300)
        return worker(db, *arguments)


def race(warehouse, jobs, threads=False):
    """Runs each `(worker, *arguments)` at the same moment, and returns their results in order."""
    context = multiprocessing.get_context("spawn")
    pool = ThreadPoolExecutor(len(jobs)) if threads else ProcessPoolExecutor(len(jobs), context)
    with context.Manager() as manager, pool:
        barrier = manager.Barrier(len(jobs))
        futures = [pool.submit(_start_together, barrier, warehouse, *job) for job in jobs]
        return [future.result() for future in futures]


def attempt(db, sql):
    """The version that `sql` made; None if it changed nothing or met a conflict."""
    known = len(db.commits)
    try:
        db.run(sql)
    except silt.Error as error:
        if error.status.name != "CONFLICT":
            raise
    return db.commits[-1].version if len(db.commits) > known else None


def append(db, writer, count):
    for number in range(count):
        db.run(f"INSERT INTO t VALUES ({writer}, {number})")


def transfer(db, seed, count):
    """Moves money until `count` transfers have landed, and returns them."""
    rng, landed = random.Random(seed), []
    while len(landed) < count:
        (payer, payee), amount = rng.sample(range(ACCOUNTS), 2), rng.randint(1, 50)
        sql = rng.choice([
            f"""BEGIN; UPDATE t SET balance = balance - {amount} WHERE id = {payer};
                UPDATE t SET balance = balance + {amount} WHERE id = {payee}; COMMIT""",
            f"""UPDATE t SET balance = balance + if(id = {payer}, -{amount}, {amount})
                WHERE id IN ({payer}, {payee})""",
            f"""MERGE INTO t USING (VALUES ({payer}, -{amount}), ({payee}, {amount})) s(id, change)
                ON t.id = s.id WHEN MATCHED THEN UPDATE SET balance = balance + change""",
        ])  # fmt: skip
        if attempt(db, sql) is not None:
            landed.append((payer, payee, amount))
    return landed


def change(db, seed, count):
    """Runs statements whose order shows in the result. Returns {version: (statement, tag)}, where
    the tag is in the `born` column of any row that the statement inserted."""
    rng, landed = random.Random(seed), {}
    db.run("SET delta_retention_check = false")
    for number in range(count):
        key, other, tag = rng.randrange(12), rng.randrange(12), seed * 1000 + number + 1
        sql = rng.choice([
            f"INSERT INTO t VALUES ({key}, {number}, {tag})",
            f"UPDATE t SET n = (n * 3 + {number}) % 1009 WHERE id = {key}",
            f"UPDATE t SET id = {other}, n = n + 1 WHERE n % 7 = {key % 7}",
            f"DELETE FROM t WHERE id = {key} AND n % 2 = {other % 2}",
            f"UPDATE t SET n = (SELECT count(*) FROM t WHERE id = {other}) WHERE id = {key}",
            f"""MERGE INTO t USING (SELECT {key} AS id, 1 AS n, {tag} AS born) s ON t.id = s.id
                WHEN MATCHED THEN UPDATE SET n = t.n + 5 WHEN NOT MATCHED THEN INSERT *""",
        ])  # fmt: skip
        if (version := attempt(db, sql)) is not None:
            landed[version] = (sql, tag)
    return landed


def read(db, count):
    """Returns {version: rows} for the versions that it happened to see."""
    seen = {}
    for _ in range(count):
        db.run("BEGIN")
        rows = db.rows(STATE)
        version = db.value("SELECT version FROM (DESCRIBE HISTORY t LIMIT 1)")
        db.run("COMMIT")
        assert seen.setdefault(version, rows) == rows
    return seen


def keep_up(db, count):
    db.run("SET delta_retention_check = false")
    for _ in range(count):
        for sql in ("OPTIMIZE t", "VACUUM t", "CHECKPOINT t", "VACUUM t LOG"):
            attempt(db, sql)
