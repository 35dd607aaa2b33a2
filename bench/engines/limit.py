"""The same work with no table format at all."""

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

    def _copy(self, job: Job, source: str) -> None:
        Path(job.table).mkdir(exist_ok=True)
        with job.timed():
            self.connection.execute(
                f"COPY (FROM {text(source)}) TO {text(f'{job.table}/copy.pq')} (FORMAT parquet)"
            )

    def write(self, job: Job) -> None:
        self._copy(job, job.source)

    def optimize(self, job: Job) -> None:
        self._copy(job, f"{job.table}/*.parquet")

    def aggregate(self, job: Job) -> Answer:
        files = f"read_parquet({text(f'{job.table}/*.parquet')})"
        with job.timed():
            rows = self.connection.execute(AGGREGATE.replace("FROM t", f"FROM {files}")).fetchall()
        return plain(rows)
