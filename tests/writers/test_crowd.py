"""Appends, MERGE, DELETE, OPTIMIZE and automatic compaction at once, on a disk and on a slow S3."""

import time
from concurrent.futures import ThreadPoolExecutor

import deltalake
import pytest

from harness.crowd import SIXTEEN, Crowd
from harness.delta import deltars_rows

pytestmark = [pytest.mark.stores, pytest.mark.xdist_group("stores")]
FEW = ["append"] * 4 + ["change"] * 2 + ["optimize"]
ROWS = "SELECT id, n FROM t"


def on_s3(s3, roles, **options):
    crowd = Crowd(f"{s3.url}/lake", roles, seed=17, env=s3.variables, **options)
    s3.proxy.latency = 0.03
    return crowd


def judge(crowd, table, options=None, env=None):
    """Both engines must find the rows. Returns the history, as delta-rs reads it."""
    crowd.check(deltars_rows(table, sql=ROWS, storage_options=options))
    crowd.check([(int(key), int(n)) for key, n in crowd.cli.rows(ROWS, env=env)])
    return list(deltalake.DeltaTable(str(table), storage_options=options).history())


def race_with_kills(s3, warehouse, roles, until, rest, kill_every):
    crowds = [Crowd(warehouse, roles, seed=7, rest=rest), on_s3(s3, roles, rest=rest)]

    def run(crowd):
        def is_over():
            s3.proxy.clear()  # or it would hold every request
            return until(crowd)

        return crowd.run(is_over, kill_every)

    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(run, crowds))
    histories = [
        judge(crowds[0], warehouse / "main/t"),
        judge(crowds[1], *s3.for_deltars("lake/main/t"), s3.variables),
    ]
    for counts, history in zip(outcomes, histories, strict=True):
        optimized = [c["operationParameters"] for c in history if c["operation"] == "OPTIMIZE"]
        automatic = sum(parameters["auto"] == "true" for parameters in optimized)
        print(f"{len(history)} versions, {len(optimized)} OPTIMIZE ({automatic} auto)", counts)
        assert counts["append", "done"] and counts["change", "done"] and optimized
        yield automatic


def has_seen_everything(crowd):
    outcomes = list(crowd.outcomes)
    killed = any(outcome == "killed" for _, outcome in outcomes)
    appended = [at for at, outcome in enumerate(outcomes) if outcome == ("append", "done")]
    if len(appended) < 70:
        return False
    return killed and {("change", "done"), ("optimize", "done")} <= set(outcomes[appended[30] :])


def test_racing_writers_that_are_killed_lose_and_double_nothing(s3, warehouse):
    list(race_with_kills(s3, warehouse, FEW, has_seen_everything, rest=0.1, kill_every=0.7))


@pytest.mark.long
def test_ten_minutes_of_races_and_kills_lose_and_double_nothing(s3, warehouse):
    end = time.monotonic() + 600
    races = race_with_kills(s3, warehouse, SIXTEEN, lambda _: time.monotonic() > end, 4, 1.5)
    assert all(list(races)), "automatic compaction never ran"


@pytest.mark.long
def test_no_append_waits_for_more_than_five_turns_of_sixteen_writers(s3):
    """In a turn, every writer could commit once: it is sixteen versions."""
    crowd, appends = on_s3(s3, SIXTEEN), 500
    crowd.run(lambda: len(crowd.allowed) >= appends)
    history = judge(crowd, *s3.for_deltars("lake/main/t"), s3.variables)
    waits = [c["version"] - c["readVersion"] for c in history if c["operation"] == "WRITE"]
    assert len(waits) >= appends
    assert max(waits) <= 5 * len(SIXTEEN)
