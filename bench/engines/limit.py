"""The same work with no table format at all."""

import os
from pathlib import Path

from bench import duck
from bench.job import AGGREGATE, Answer, Job, plain, text


class Engine:
    def __init__(self) -> None:
        self.connection = duck.connect()

    def open(self, job: Job) -> None:
        """Lists the log, and reads every byte of it."""
        with job.timed():
            for path in Path(job.table, "_delta_log").iterdir():
                with path.open("rb", buffering=0) as commit:
                    commit.read()

    def write(self, job: Job) -> None:
        Path(job.table).mkdir(exist_ok=True)
        with job.timed():
            self.connection.execute(
                f"COPY (FROM {text(job.source)}) TO {text(f'{job.table}/copy.pq')} (FORMAT parquet)"
            )

    def optimize(self, job: Job) -> None:
        """Copies the bytes of the data files into one, and syncs it."""
        with job.timed(), Path(job.table, "copy").open("wb") as copy:
            for path in Path(job.table).glob("*.parquet"):
                with path.open("rb") as file:
                    os.sendfile(copy.fileno(), file.fileno(), 0, path.stat().st_size)
            os.fsync(copy.fileno())

    update = optimize

    def aggregate(self, job: Job) -> Answer:
        files = f"read_parquet({text(f'{job.table}/*.parquet')})"
        with job.timed():
            rows = self.connection.execute(AGGREGATE.replace("FROM t", f"FROM {files}")).fetchall()
        return plain(rows)
