"""Sail, a server in Rust for Spark's clients. It runs in this process, and listens on loopback."""

from typing import Any

from pysail.spark import SparkConnectServer
from pyspark.sql import SparkSession

from bench.job import Answer, Job, plain, text


class Engine:
    def __init__(self) -> None:
        self.server = SparkConnectServer(ip="127.0.0.1")
        self.server.start()
        host, port = self.server.listening_address
        self.session = SparkSession.builder.remote(f"sc://{host}:{port}").getOrCreate()
        self.session.sql("SELECT 1").collect()

    def close(self) -> None:
        """In this order, or the client keeps the process alive, calling a server that has gone."""
        self.session.stop()
        self.server.stop()

    def _run(self, job: Job, sql: str, **more_tables: str) -> list[tuple[Any, ...]]:
        with job.timed():
            for name, location in ({"t": job.table} | more_tables).items():
                self.session.sql(f"CREATE TABLE {name} USING delta LOCATION {text(location)}")
            return [tuple(row) for row in self.session.sql(sql).collect()]

    def query(self, job: Job) -> Answer:
        return plain(self._run(job, job.sql, **({"days": job.source} if job.source else {})))

    point_query = aggregate = latest_day = top_ten = extremes = star_join = query

    def write(self, job: Job) -> None:
        with job.timed():
            rows = self.session.read.parquet(job.source)
            rows.write.format("delta").save(job.table)

    def delete(self, job: Job) -> None:
        self._run(job, f"DELETE FROM t WHERE {job.sql}")

    def update(self, job: Job) -> None:
        self._run(job, f"UPDATE t SET amount = amount + 1 WHERE {job.sql}")

    def merge(self, job: Job) -> None:
        self.session.read.parquet(job.source).createTempView("s")
        self._run(
            job,
            "MERGE INTO t USING s ON t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        )
