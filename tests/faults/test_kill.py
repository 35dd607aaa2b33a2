"""Several writers share a table, and each is killed with SIGKILL at a seeded file system call. No
acknowledged commit may be lost, and silt and delta-rs must both still read the table."""

import random
import signal

import pytest

from harness import faults
from harness.faults import Fault
from harness.session import Session

WRITERS = 4
ROUNDS_PER_TABLE = 10
MOST_CALLS = 120  # a statement makes about a dozen
PROPERTIES = [
    "'delta.checkpointInterval' = '4'",
    "'delta.checkpointInterval' = '5', 'delta.enableDeletionVectors' = 'true'",
    "'delta.logRetentionDuration' = 'interval 2 seconds', 'delta.enableChangeDataFeed' = 'true'",
]


def workload(seed, writer, rows):
    """Endless statements on one writer's partition, each with the rows that it leaves there."""
    chance = random.Random(seed)
    own = f"writer = {writer}"
    while True:
        key, value = chance.randrange(12), chance.randrange(10**9)
        fresh = [(k, value) for k in range(key, key + 3) if k not in rows]
        values = ", ".join(f"({writer}, {k}, {v})" for k, v in fresh)
        kind = chance.choice(["insert", "insert", "update", "delete", "merge", "upkeep"])
        if kind == "insert" and fresh:
            rows = rows | dict(fresh)
            yield f"INSERT INTO t VALUES {values}", rows
        elif kind == "update":
            rows = {k: value if k % 3 == key % 3 else v for k, v in rows.items()}
            yield f"UPDATE t SET value = {value} WHERE {own} AND key % 3 = {key % 3}", rows
        elif kind == "delete":
            rows = {k: v for k, v in rows.items() if k % 4 != key % 4}
            yield f"DELETE FROM t WHERE {own} AND key % 4 = {key % 4}", rows
        elif kind == "merge":
            rows = rows | {key: value}
            source = f"(SELECT {writer} AS writer, {key} AS key, {value} AS value) s"
            clauses = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
            yield f"MERGE INTO t USING {source} ON t.{own} AND t.key = s.key {clauses}", rows
        else:
            upkeep = [f"OPTIMIZE t WHERE {own}", "CHECKPOINT t", "VACUUM t", "VACUUM t LOG"]
            yield chance.choice(upkeep), rows


def write_until_killed(warehouse, seed, writer, rows):
    """Runs in the child, and prints a line to acknowledge each statement."""
    session = Session(warehouse)
    faults.arm(warehouse, Fault.KILL, random.Random(seed).randint(1, MOST_CALLS))
    for statement, _ in workload(seed, writer, dict(rows)):
        session.run(statement)
        print("done", flush=True)


def kill_writers(db, seed, held):
    """One round. Updates `held`, each writer's rows, and returns the number acknowledged."""
    from harness.delta import deltars_rows  # noqa: PLC0415 - too slow to load in every child

    seeds = [f"{seed} {writer}" for writer in range(WRITERS)]
    children = [
        faults.start(write_until_killed, db.warehouse, seeds[w], w, list(held[w].items()))
        for w in range(WRITERS)
    ]
    acknowledged = [child.communicate()[0].count("done") for child in children]
    assert [child.returncode for child in children] == [-signal.SIGKILL] * WRITERS, seed
    rows = db.rows("FROM t ORDER BY ALL")
    assert deltars_rows(db.warehouse / "main/t", sql="SELECT * FROM t ORDER BY 1, 2, 3") == rows
    for writer, count in enumerate(acknowledged):
        steps = workload(seeds[writer], writer, held[writer])
        states = [held[writer], *(next(steps)[1] for _ in range(count + 1))]
        found = [(key, value) for w, key, value in rows if w == writer]
        # The statement that was cut short may have committed, but only whole.
        assert found in [sorted(state.items()) for state in states[-2:]], seeds[writer]
        held[writer] = dict(found)
    return sum(acknowledged)


@pytest.mark.parametrize(
    "kills",
    [pytest.param(24, marks=pytest.mark.slow), pytest.param(1000, marks=pytest.mark.long)],
)
def test_no_acknowledged_commit_is_lost(db, kills):
    rounds = kills // WRITERS
    per_table = min(ROUNDS_PER_TABLE, rounds // len(PROPERTIES))
    acknowledged = 0
    for seed in range(rounds):
        if seed % per_table == 0:
            db.run(f"""DROP TABLE IF EXISTS t;
                CREATE TABLE t (writer INT, key INT, value INT) PARTITIONED BY (writer)
                TBLPROPERTIES ({PROPERTIES[seed // per_table % len(PROPERTIES)]})""")
            held = [{} for _ in range(WRITERS)]
        acknowledged += kill_writers(db, seed, held)
    print(f"{kills} kills, {acknowledged} acknowledged statements")
    assert acknowledged > kills
