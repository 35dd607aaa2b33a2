"""silt, through its Python package, with every default left as it is."""

import statistics
import subprocess
import time
from typing import Any

import silt
from bench.engines.sql import SqlEngine
from bench.job import Answer, Job, text
from bench.processes import BUILD
from bench.racing import Append, race


def _open_writer(table: str) -> Append:
    engine = Engine()
    engine.attach(table)
    return engine.append_row


class Engine(SqlEngine):
    def __init__(self) -> None:
        self.connection = silt.connect()

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        cursor = self.connection.execute(sql)
        return cursor.fetchall() if cursor.description else []

    def open(self, job: Job) -> Answer:
        return self.on_table(job, "SELECT count(*) FROM t")[0][0]

    def checkpoint(self, job: Job) -> None:
        self.on_table(job, "INSERT INTO t (id) VALUES (-1)")

    def racing_commits(self, job: Job) -> Answer:
        return race(job, _open_writer)

    def write(self, job: Job) -> None:
        with job.timed():
            self.rows(f"COPY (FROM {text(job.source)}) TO {text(job.table)} (FORMAT delta)")

    def write_partitioned(self, job: Job) -> None:
        options = "FORMAT delta, PARTITION_BY (category)"
        with job.timed():
            self.rows(f"COPY (FROM {text(job.source)}) TO {text(job.table)} ({options})")

    def delete(self, job: Job) -> None:
        self.on_table(job, f"DELETE FROM t WHERE {job.sql}")

    def update(self, job: Job) -> None:
        self.on_table(job, f"UPDATE t SET amount = amount + 1 WHERE {job.sql}")

    def merge(self, job: Job) -> None:
        self.on_table(
            job,
            f"MERGE INTO t USING {text(job.source)} AS s ON t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        )

    def optimize(self, job: Job) -> None:
        self.on_table(job, "OPTIMIZE t")

    def first_row(self, job: Job) -> Answer:
        """The median of many starts of the program."""
        sql = f"SELECT id FROM delta_scan({text(job.table)}) LIMIT 1"
        seconds = []
        for _ in range(job.size):
            start = time.perf_counter()
            command = [str(BUILD / "silt"), "-csv", "-noheader", "-c", sql]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as program:
                line = next(iter(program.stdout or []))
                seconds.append(time.perf_counter() - start)
        job.parts["all"] = statistics.median(seconds)
        return int(line)
