"""Polars, which reads data files itself, and leaves the log and all writing to delta-rs."""

from collections.abc import Callable

import polars as pl
import pyarrow.dataset  # noqa: F401 - Polars would import it inside the timed part
from deltalake import WriterProperties

from bench.job import FILE_BYTES, Answer, Job, plain

_TOTALS = [pl.len(), pl.sum("amount")]


def _query(job: Job, query: Callable[[pl.LazyFrame], pl.LazyFrame]) -> Answer:
    with job.timed():
        found = query(pl.scan_delta(job.table)).collect()
    return plain(found.rows())


class Engine:
    def point_query(self, job: Job) -> Answer:
        return _query(job, lambda t: t.filter(pl.col("id") == job.size))

    def aggregate(self, job: Job) -> Answer:
        totals = [pl.len(), pl.sum("price"), pl.max("name"), pl.sum("amount")]
        return _query(job, lambda t: t.group_by("category").agg(totals).sort("category"))

    def latest_day(self, job: Job) -> Answer:
        def query(t: pl.LazyFrame) -> pl.LazyFrame:
            latest = t.select(pl.max("day"))
            return t.join(latest, on="day", how="semi").select(_TOTALS)

        return _query(job, query)

    def top_ten(self, job: Job) -> Answer:
        return _query(
            job, lambda t: t.sort("seen", descending=True).head(10).select("id", "amount")
        )

    def extremes(self, job: Job) -> Answer:
        bounds = [f(c).alias(f"{f.__name__} {c}") for c in ("id", "day") for f in (pl.min, pl.max)]
        return _query(job, lambda t: t.select(bounds))

    def star_join(self, job: Job) -> Answer:
        def query(t: pl.LazyFrame) -> pl.LazyFrame:
            week = pl.scan_delta(job.source).filter(pl.col("weeks_ago") == 1)
            return t.join(week, on="day").group_by("weekday").agg(_TOTALS).sort("weekday")

        return _query(job, query)

    def write(self, job: Job) -> None:
        snappy = WriterProperties(compression="SNAPPY")
        options = {"target_file_size": FILE_BYTES, "writer_properties": snappy}
        with job.timed():
            pl.scan_parquet(job.source).sink_delta(job.table, delta_write_options=options)
