"""Runs one Spark with Delta, and answers SQL on a Unix socket: spark_server.py SOCKET JAR...

It stops when its standard input closes, so it never outlives whoever started it.
"""

import datetime
import json
import os
import sys
import threading
from multiprocessing.connection import Listener
from pathlib import Path

os.environ |= {"TZ": "UTC", "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}

from pyspark.sql import SparkSession, types

# Tables in tests are tiny, so time goes to starting up, planning and compiling. These cut all three.
SETTINGS = {
    "spark.master": "local[2]",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.memory": "2g",
    "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:ReservedCodeCacheSize=256m "
    "-XX:+UseSerialGC -Xms1g",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.log.level": "ERROR",
    "spark.default.parallelism": "1",
    "spark.sql.shuffle.partitions": "1",
    "spark.sql.sources.parallelPartitionDiscovery.parallelism": "1",
    "spark.sql.adaptive.enabled": "false",
    "spark.sql.artifact.isolation.enabled": "false",
    "spark.sql.codegen.wholeStage": "false",
    "spark.sql.codegen.cache.maxEntries": "2000",
    "spark.databricks.delta.snapshotPartitions": "1",
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.catalogImplementation": "in-memory",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
}


def plain(value, kind):
    """A value as silt's Python binding would give it, so that the two can be compared."""
    if value is None:
        return None
    match kind:
        case types.StructType():
            pairs = zip(kind.fields, value, strict=True)
            return {field.name: plain(item, field.dataType) for field, item in pairs}
        case types.ArrayType():
            return [plain(item, kind.elementType) for item in value]
        case types.MapType():
            return {plain(k, kind.keyType): plain(v, kind.valueType) for k, v in value.items()}
        case types.TimestampType():
            return value.replace(tzinfo=datetime.timezone.utc)
        case _ if kind.typeName() == "variant":
            return json.loads(value.toJson())
    return value


def answer(session, sql):
    try:
        frame = session.sql(sql)
        kinds = [field.dataType for field in frame.schema]
        rows = [tuple(map(plain, row, kinds)) for row in frame.collect()]
    except Exception as error:
        return {"error": str(error)}
    return {"columns": frame.dtypes, "rows": rows}


def converse(spark, connection):
    """Each connection has its own session, so one test's SET does not reach another."""
    session = spark.newSession()
    spark._jvm.SparkSession.setActiveSession(session._jsparkSession)
    with connection:
        try:
            while True:
                connection.send(answer(session, connection.recv()))
        except (EOFError, ConnectionError):
            pass


def serve(spark, listener):
    while True:
        threading.Thread(target=converse, args=(spark, listener.accept()), daemon=True).start()


def main(socket, *jars):
    folder = Path(socket).parent
    places = {
        "spark.driver.extraClassPath": os.pathsep.join(jars),
        "spark.sql.warehouse.dir": str(folder / "warehouse"),
        "spark.local.dir": str(folder / "scratch"),
    }
    spark = SparkSession.builder.config(map=SETTINGS | places).getOrCreate()
    with Listener(socket, backlog=16) as listener:
        threading.Thread(target=serve, args=(spark, listener), daemon=True).start()
        sys.stdin.read()
    spark.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
