"""What an atomic schema costs: `make bench-atomic`. Each figure is a ratio of medians, from samples
that take turns in one run."""

import argparse
import functools
import os
import shutil
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import silt
from bench import slow_store

Action = Callable[[], object]
ATOMIC = "CREATE SCHEMA {0} WITH (atomic = true); CREATE TABLE {0}.t (id BIGINT, name STRING)"
FEW = 120


def compare(title: str, first: Action, second: Action, samples: int) -> None:
    seconds: tuple[list[float], list[float]] = ([], [])
    for _ in range(samples):
        for action, taken in zip((first, second), seconds, strict=True):
            start = time.perf_counter()
            action()
            taken.append(time.perf_counter() - start)
    one, other = (1000 * statistics.median(taken) for taken in seconds)
    print(f"{title}: {one / other:.2f} ({one:.2f} ms to {other:.2f} ms)", flush=True)


def commits(place: str, warehouse: str, samples: int) -> None:
    with silt.connect(warehouse) as connection:
        connection.execute(f"{ATOMIC.format('a')}; CREATE TABLE t LIKE a.t")
        atomic, ordinary = (
            functools.partial(connection.execute, f"INSERT INTO {table} VALUES (1, 'row')")
            for table in ("a.t", "t")
        )
        compare(f"One-row commit {place}, atomic to ordinary", atomic, ordinary, samples)
        for table in ("a.t", "t"):
            assert connection.execute(f"SELECT count(*) FROM {table}").fetchall() == [(samples,)]


def opening(warehouse: Path, transactions: int) -> None:
    """Every transaction writes the table, whose one file is replaced, so only the logs grow."""
    with silt.connect(warehouse) as connection:
        for schema, count in (("many", transactions), ("few", FEW)):
            connection.execute(ATOMIC.format(schema))
            connection.execute(f"""ALTER TABLE {schema}.t SET TBLPROPERTIES
                ('delta.deletedFileRetentionDuration' = 'interval 0 seconds')""")
            for number in range(count - 1):
                connection.execute(f"INSERT OVERWRITE {schema}.t VALUES ({number}, 'row')")

    def first_query(schema: str, expected: int) -> None:
        with silt.connect(warehouse) as connection:
            assert connection.execute(f"SELECT id FROM {schema}.t").fetchall() == [(expected,)]

    compare(
        f"A new session's first query, after {transactions:,} transactions to after {FEW}",
        functools.partial(first_query, "many", transactions - 2),
        functools.partial(first_query, "few", FEW - 2),
        samples=101,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, required=True, help="it is emptied first")
    parser.add_argument("--transactions", type=int, default=100_020)
    options = parser.parse_args()
    folder = options.folder.absolute()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    commits("on disk", str(folder / "commits"), 1000)
    with slow_store.running(folder / "store") as store:
        os.environ.update(store.environment)
        commits("on S3 at 30 ms", store.hold(""), 30)
    opening(folder / "opening", options.transactions)


if __name__ == "__main__":
    main()
