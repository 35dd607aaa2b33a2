"""Whatever a table has been through, ERASE finds a person, also one who left long ago."""

import random

import pytest

from harness.people import FEED, UNCHECKED, VECTORS
from harness.traces import local_files, traces

PROPERTIES = [
    VECTORS,
    FEED,
    "'delta.columnMapping.mode' = 'name'",
    "'delta.checkpointInterval' = '3'",
    "'delta.checkpointPolicy' = 'v2'",
    "'delta.enableRowTracking' = 'true'",
    "'delta.logRetentionDuration' = 'interval 0 seconds'",
]
UPKEEP = [
    "OPTIMIZE t",
    "REORG t APPLY (PURGE)",
    "VACUUM t RETAIN 0 HOURS",
    "VACUUM t LOG",
    "CHECKPOINT t",
]


def mark(number):
    """It is in each of that person's values, and in no other's."""
    return f"who{number}z"


def live_through(db, seed, table):
    chance = random.Random(seed)
    chosen = ", ".join(["'a' = 'b'", *(p for p in PROPERTIES if chance.random() < 0.4)])
    layout = chance.choice(["", "PARTITIONED BY (name)", "PARTITIONED BY (email)"])
    db.run(
        f"{UNCHECKED}; CREATE TABLE t (n INT, email TEXT, name TEXT) {layout} TBLPROPERTIES ({chosen})"
    )
    present, known = set(), []
    for step in range(30):
        kind = chance.choice(["insert", "insert", "update", "delete", "upkeep", "upkeep", "erase"])
        if kind == "insert" or not known:
            new = [3 * step + i for i in range(3)]
            rows = ", ".join(f"({n}, '{mark(n)}mail', '{mark(n)}name')" for n in new)
            db.run(f"INSERT INTO t VALUES {rows}")
            present.update(new)
            known += new
            continue
        n = chance.choice(known)
        where = chance.choice([f"n = {n}", f"email = '{mark(n)}mail'"])
        if kind == "update":
            db.run(f"UPDATE t SET name = '{mark(n)}name{step}' WHERE {where}")
        elif kind == "upkeep":
            db.run(chance.choice(UPKEEP))
        elif kind == "delete":
            db.run(f"DELETE FROM t WHERE {where}")
            present.discard(n)
        else:
            n = chance.choice(sorted(set(known) - present) or known)
            db.run(f"ERASE FROM t WHERE email = '{mark(n)}mail'")
            present.discard(n)
            assert traces(local_files(table), mark(n)) == [], f"step {step}"
        assert db.column("SELECT n FROM t ORDER BY 1") == sorted(present)


@pytest.mark.parametrize(
    "seed",
    [pytest.param(n, marks=pytest.mark.slow if n < 10 else pytest.mark.long) for n in range(120)],
)
def test_a_random_past(db, warehouse, seed):
    live_through(db, seed, warehouse / "main/t")
