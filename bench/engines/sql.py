"""The jobs that silt and DuckDB's delta extension do with the same statements."""

from abc import ABC, abstractmethod
from typing import Any

from bench import tpch
from bench.job import Answer, Job, plain, text


class SqlEngine(ABC):
    @abstractmethod
    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        """Runs one statement to its end."""

    def attach(self, table: str, alias: str = "t") -> None:
        self.rows(f"ATTACH {text(table)} AS {alias} (TYPE delta)")

    def on_table(self, job: Job, sql: str) -> Answer:
        with job.timed():
            self.attach(job.table)
            rows = self.rows(sql)
        return plain(rows)

    def query(self, job: Job) -> Answer:
        with job.timed():
            self.attach(job.table)
            if job.source:
                self.attach(job.source, "days")
            rows = self.rows(job.sql)
        return plain(rows)

    point_query = aggregate = latest_day = top_ten = extremes = star_join = query

    def count_versions(self, job: Job) -> Answer:
        with job.timed():
            self.attach(job.table)
            return [
                self.rows(f"SELECT count(*) FROM t AT (VERSION => {version})")[0][0]
                for version in range(1, job.size + 1)
            ]

    def append_row(self, row: int) -> None:
        self.rows(f"INSERT INTO t VALUES ({row}, 'row {row}')")

    def commits(self, job: Job) -> None:
        with job.timed():
            self.attach(job.table)
            for row in range(job.size):
                self.append_row(row)

    def tpch(self, job: Job) -> Answer:
        for table in tpch.TABLES:
            self.attach(f"{job.table}/{table}", table)
        return tpch.run_queries(job, self.rows)
