"""Real Spark with Delta, as a second engine. `scripts/fetch-jars spark` gets its jars.

One process serves a whole test run. To keep one between runs, start `python -m harness.spark` in
tests/ and set SILT_SPARK to the socket that it prints. The Unity Catalog connector comes from
`scripts/fetch-jars unity-spark`, or from the folder that SILT_UNITY_SPARK_JARS names.
"""

import contextlib
import importlib.util
import os
import re
import signal
import sys
import tempfile
from multiprocessing.connection import Client
from pathlib import Path

import pytest

from harness import DEPS, require
from harness.service import running

CONNECTOR = Path(os.environ.get("SILT_UNITY_SPARK_JARS", DEPS / "unity-spark"))
HAS_CONNECTOR = any(CONNECTOR.glob("unitycatalog-spark*.jar"))


class SparkError(Exception):
    """Spark refused a statement."""


class Spark:
    """One Spark session. Name a table as ``delta.`/absolute/path` ``, or with `spark.table`.

    Structs and maps come as dicts, variants as parsed JSON, and instants in UTC with a zone.
    """

    def __init__(self, socket):
        self._connection = Client(str(socket))

    def close(self):
        self._connection.close()

    @staticmethod
    def table(path):
        return f"delta.`{Path(path).resolve()}`"

    def _ask(self, sql):
        self._connection.send(sql)
        reply = self._connection.recv()
        if "error" in reply:
            raise SparkError(reply["error"])
        return reply

    def run(self, *statements):
        for sql in statements:
            self._ask(sql)

    def rows(self, sql):
        return self._ask(sql)["rows"]

    def answer(self, sql):
        """What `types` and `rows` give, of one run."""
        reply = self._ask(sql)
        return reply["columns"], reply["rows"]

    def dicts(self, sql):
        reply = self._ask(sql)
        names = [name for name, _ in reply["columns"]]
        return [dict(zip(names, row, strict=True)) for row in reply["rows"]]

    def column(self, sql):
        return [value for (value,) in self.rows(sql)]

    def value(self, sql):
        [value] = self.column(sql)
        return value

    def types(self, sql):
        """Each column's name and Spark type."""
        return self._ask(sql)["columns"]

    def fails(self, sql, match=""):
        with pytest.raises(SparkError, match=re.compile(match, re.DOTALL)):
            self._ask(sql)


@contextlib.contextmanager
def spark_process():
    """Starts Spark, and yields the socket that it answers on."""
    require(importlib.util.find_spec("pyspark"), "pyspark")
    require((DEPS / "spark").is_dir(), "Delta's jars (scripts/fetch-jars spark)")
    # pyspark has its own, newer copies of the libraries that these depend on.
    unity = CONNECTOR if HAS_CONNECTOR else DEPS / "spark"
    jars = [*DEPS.glob("spark/delta-*.jar"), *unity.glob("unitycatalog-*.jar")]
    with tempfile.TemporaryDirectory(prefix="silt-spark-") as folder:
        socket = Path(folder) / "socket"
        command = [sys.executable, "-m", "harness.spark_server", socket, *jars]
        with running("Spark", command, Path(folder), socket.exists):
            yield socket


if __name__ == "__main__":
    with spark_process() as address, contextlib.suppress(KeyboardInterrupt):
        print(f"SILT_SPARK={address}", flush=True)
        signal.pause()
