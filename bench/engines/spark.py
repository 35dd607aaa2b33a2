"""Spark with Delta, on all cores. Each statement first runs on a small table, to warm the JVM."""

import os
import tempfile
from pathlib import Path

from pyspark.sql import SparkSession

from bench.job import Job
from bench.worker import peak_mb

_CATALOG = "org.apache.spark.sql.delta.catalog.DeltaCatalog"
_JARS = Path(os.environ.get("SILT_DEPS", Path(__file__).parents[2] / ".deps"), "spark")


class Engine:
    def __init__(self) -> None:
        os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
        cores = len(os.sched_getaffinity(0))
        jars = [*_JARS.glob("delta-*.jar"), *_JARS.glob("unitycatalog-*.jar")]
        self.session = SparkSession.builder.config(
            map={
                "spark.master": f"local[{cores}]",
                "spark.driver.host": "127.0.0.1",
                "spark.driver.memory": "4g",
                "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
                "spark.ui.enabled": False,
                "spark.ui.showConsoleProgress": False,
                "spark.log.level": "ERROR",
                "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
                "spark.sql.catalog.spark_catalog": _CATALOG,
                # The defaults, 200 and 50, suit a cluster.
                "spark.sql.shuffle.partitions": 2 * cores,
                "spark.databricks.delta.snapshotPartitions": cores,
            }
        ).getOrCreate()

    def peak_mb(self) -> float:
        """Of the JVM, which is this process's one child."""
        return peak_mb(Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()[0])

    def _change(self, job: Job, sql: str) -> None:
        """`sql` has {} where the table goes."""
        with tempfile.TemporaryDirectory(dir=".") as folder:
            small = f"delta.`{Path(folder).resolve()}`"
            self.session.sql(
                f"CREATE TABLE {small} USING delta "
                "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true') "
                f"AS SELECT * FROM parquet.`{min(Path(job.table).glob('*.parquet'))}` LIMIT 10000"
            )
            self.session.sql(sql.replace("{}", small, 1)).collect()
        with job.timed():
            self.session.sql(sql.replace("{}", f"delta.`{job.table}`", 1)).collect()

    def delete(self, job: Job) -> None:
        self._change(job, f"DELETE FROM {{}} WHERE {job.sql}")

    def update(self, job: Job) -> None:
        self._change(job, f"UPDATE {{}} SET amount = amount + 1 WHERE {job.sql}")

    def merge(self, job: Job) -> None:
        self._change(
            job,
            f"MERGE INTO {{}} AS t USING parquet.`{job.source}` AS s ON t.id = s.id "
            "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *",
        )
