"""delta-rs, from the `deltalake` wheel, each time by the quickest way that it offers."""

import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet
from deltalake import (
    CommitProperties,
    DeltaTable,
    PostCommitHookProperties,
    QueryBuilder,
    WriterProperties,
    write_deltalake,
)

from bench.job import FILE_BYTES, WIDE_COLUMNS, Answer, Job, plain
from bench.racing import Append, race

# By default it gives up after 15 lost races.
_PERSISTENT = CommitProperties(max_commit_retries=1000)
_SNAPPY = WriterProperties(compression="SNAPPY")


def _open_writer(location: str) -> Append:
    table = DeltaTable(location)
    pa.table({"id": [0]})  # the first conversion imports more of pyarrow

    def append(row: int) -> None:
        rows = pa.table({"id": [row], "name": [f"row {row}"]})
        write_deltalake(table, rows, mode="append", commit_properties=_PERSISTENT)

    return append


class Engine:
    def open(self, job: Job) -> Answer:
        with job.timed():
            return DeltaTable(job.table).count()

    def query(self, job: Job) -> Answer:
        with job.timed():
            tables = QueryBuilder().register("t", DeltaTable(job.table))
            if job.source:
                tables.register("days", DeltaTable(job.source))
            found = tables.execute(job.sql).read_all()
        return plain(list(zip(*(column.to_pylist() for column in pa.table(found)), strict=True)))

    point_query = aggregate = latest_day = top_ten = extremes = star_join = query

    def checkpoint(self, job: Job) -> None:
        row = pa.table({"id": [-1], "name": ["row"]} | {name: [0] for name in WIDE_COLUMNS})
        # It would count the interval otherwise than silt, so it is told when.
        later = PostCommitHookProperties(create_checkpoint=False)
        with job.timed():
            table = DeltaTable(job.table)
            write_deltalake(table, row, mode="append", post_commithook_properties=later)
            table.create_checkpoint()

    def count_versions(self, job: Job) -> Answer:
        counts = []
        with job.timed():
            table = DeltaTable(job.table, version=0)
            for version in range(1, job.size + 1):
                table.load_as_version(version)
                counts.append(table.count())
        return counts

    def commits(self, job: Job) -> None:
        append = _open_writer(job.table)
        with job.timed():
            for row in range(job.size):
                append(row)

    def racing_commits(self, job: Job) -> Answer:
        return race(job, _open_writer)

    def write(self, job: Job) -> None:
        with job.timed():
            rows = pyarrow.dataset.dataset(job.source).scanner().to_reader()
            write_deltalake(job.table, rows, target_file_size=FILE_BYTES, writer_properties=_SNAPPY)

    def write_partitioned(self, job: Job) -> None:
        with job.timed():
            rows = pyarrow.dataset.dataset(job.source).scanner().to_reader()
            write_deltalake(job.table, rows, partition_by="category", writer_properties=_SNAPPY)

    def delete(self, job: Job) -> None:
        with job.timed():
            DeltaTable(job.table).delete(job.sql, writer_properties=_SNAPPY)

    def update(self, job: Job) -> None:
        with job.timed():
            DeltaTable(job.table).update(
                updates={"amount": "amount + 1"}, predicate=job.sql, writer_properties=_SNAPPY
            )

    def merge(self, job: Job) -> None:
        with job.timed():
            source = pyarrow.parquet.read_table(job.source)
            merger = DeltaTable(job.table).merge(
                source, "t.id = s.id", source_alias="s", target_alias="t", writer_properties=_SNAPPY
            )
            merger.when_matched_update_all().when_not_matched_insert_all().execute()

    def optimize(self, job: Job) -> None:
        with job.timed():
            DeltaTable(job.table).optimize.compact(
                target_size=FILE_BYTES, writer_properties=_SNAPPY
            )
