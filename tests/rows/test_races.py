"""Many writers at once."""

import pytest

from harness import racers
from harness.delta import actions, deltars_rows, versions

VECTORS = "'delta.enableDeletionVectors' = 'true'"
REWRITES = "'delta.enableDeletionVectors' = 'false'"
TRACKED = "'delta.enableRowTracking' = 'true', 'delta.enableInCommitTimestamps' = 'true'"
FEED = "'delta.enableChangeDataFeed' = 'true'"
WRITE_SERIALIZABLE = "'delta.isolationLevel' = 'WriteSerializable'"
SHORT_LOG = "'delta.logRetentionDuration' = 'interval 1 seconds'"


@pytest.fixture
def table(tmp_path):
    return tmp_path / "t"


@pytest.mark.slow
def test_eight_appending_processes_lose_and_double_nothing(db, table):
    db.run(f"CREATE TABLE t (writer INT, n INT) LOCATION '{table}' TBLPROPERTIES ({TRACKED})")
    racers.race(db.warehouse, [(racers.append, writer, 10) for writer in range(8)])
    expected = [(writer, n) for writer in range(8) for n in range(10)]
    assert db.rows(racers.STATE) == sorted(deltars_rows(table)) == expected
    assert versions(table) == list(range(81))
    assert [actions(table, v, "add")[0]["baseRowId"] for v in range(1, 81)] == list(range(80))
    times = [actions(table, v, "commitInfo")[0]["inCommitTimestamp"] for v in range(81)]
    assert times == sorted(set(times))


@pytest.mark.parametrize(("properties", "count"), [
    pytest.param(f"{VECTORS}, {FEED}", 10, marks=pytest.mark.slow),
    pytest.param(REWRITES, 10, marks=pytest.mark.slow),
    pytest.param(f"{VECTORS}, {WRITE_SERIALIZABLE}", 150, marks=pytest.mark.long),
    pytest.param(f"{VECTORS}, {TRACKED}", 150, marks=pytest.mark.long),
])  # fmt: skip
def test_moving_money_keeps_the_total_at_every_version(db, table, properties, count):
    db.run(f"""CREATE TABLE t LOCATION '{table}' TBLPROPERTIES ({properties})
               AS SELECT i::INT AS id, 1000 AS balance FROM range({racers.ACCOUNTS}) r(i)""")
    results = racers.race(db.warehouse, [(racers.transfer, seed, count) for seed in range(4)])
    assert versions(table)[-1] == 4 * count
    for version in versions(table):
        totals = db.rows(f"SELECT count(*), sum(balance) FROM t VERSION AS OF {version}")
        assert totals == [(racers.ACCOUNTS, 1000 * racers.ACCOUNTS)]
    balances = [1000] * racers.ACCOUNTS
    for payer, payee, amount in (transfer for landed in results for transfer in landed):
        balances[payer] -= amount
        balances[payee] += amount
    assert db.rows(racers.STATE) == deltars_rows(table) == list(enumerate(balances))


def overtaken_appends(table, version, statements):
    """The tags of the blind appends that WriteSerializable lets count as later than `version`."""
    read = actions(table, version, "commitInfo")[0]["readVersion"]
    between = (statements[v] for v in range(read + 1, version) if v in statements)
    return [tag for sql, tag in between if sql.startswith("INSERT")]


@pytest.mark.parametrize(("properties", "count", "threads"), [
    (f"{VECTORS}, {SHORT_LOG}", 10, True),
    pytest.param(f"{VECTORS}, {WRITE_SERIALIZABLE}", 30, False, marks=pytest.mark.slow),
    pytest.param(f"{REWRITES}, {SHORT_LOG}", 30, False, marks=pytest.mark.slow),
    pytest.param(f"{VECTORS}, {FEED}, {TRACKED}, {SHORT_LOG}", 400, False, marks=pytest.mark.long),
    pytest.param(f"{VECTORS}, {WRITE_SERIALIZABLE}", 400, False, marks=pytest.mark.long),
])  # fmt: skip
def test_the_history_is_one_that_the_isolation_level_allows(
    db, connect, table, properties, count, threads
):
    """Writers, a reader and upkeep all at once. Running the committed statements one after the
    other, in version order, must give every state that anyone saw."""
    start = "AS SELECT i::INT AS id, i::INT AS n, 0 AS born FROM range(12) r(i)"
    db.run(f"CREATE TABLE t LOCATION '{table}' TBLPROPERTIES ({properties}) {start}")
    jobs = [(racers.keep_up, count // 5), (racers.read, count * 2)]
    jobs += [(racers.change, seed, count) for seed in range(4)]
    _, seen, *landed = racers.race(db.warehouse, jobs, threads)
    statements = {version: entry for entries in landed for version, entry in entries.items()}
    assert len(statements) == sum(map(len, landed)) > count // 2
    seen[versions(table)[-1]] = connect().rows(racers.STATE)

    model = connect(table.parent / "unused")
    model.run(f"CREATE TEMP TABLE t {start}")
    for version in range(max(seen) + 1):
        if version in statements:
            relaxed = WRITE_SERIALIZABLE in properties
            later = overtaken_appends(table, version, statements) if relaxed else []
            model.run(f"""CREATE OR REPLACE TEMP TABLE later AS FROM t WHERE born IN {later or [-1]};
                          DELETE FROM t WHERE born IN (SELECT born FROM later);
                          {statements[version][0]}; INSERT INTO t FROM later""")
        if version in seen:
            assert seen[version] == model.rows(racers.STATE), f"version {version}"
