"""DuckDB with its own delta extension, which reads and appends."""

from typing import Any

from bench import duck
from bench.engines.sql import SqlEngine
from bench.job import Answer, Job, plain, text


class Engine(SqlEngine):
    def __init__(self) -> None:
        self.connection = duck.connect("delta")

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        return self.connection.execute(sql).fetchall()

    def script(self, job: Job) -> Answer:
        """Not timed: it makes TPC-H's rows, and reads back what the engines wrote."""
        return plain(duck.connect("delta", "tpch").execute(job.sql).fetchall())

    def open(self, job: Job) -> Answer:
        with job.timed():
            return self.rows(f"SELECT sum(cardinality) FROM delta_list_files({text(job.table)})")[
                0
            ][0]
