"""The TPC-H tables, and its queries as the data set stores them."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bench.job import Answer, Job, plain

TABLES = ("customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier")
PARTITIONS = {"customer": "c_mktsegment", "lineitem": "l_shipmode", "orders": "o_orderpriority"}
DELETED = {"lineitem": "l_partkey % 100 = 7", "orders": "o_custkey % 100 = 7"}


def run_queries(job: Job, rows: Callable[[str], list[tuple[Any, ...]]]) -> Answer:
    """Times each query apart. `job.source` is the file that holds them."""
    answers = {}
    for name, sql in json.loads(Path(job.source).read_text()).items():
        with job.timed(name):
            found = rows(sql)
        answers[name] = plain(found)
    return answers
