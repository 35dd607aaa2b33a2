"""silt.dask.delete, update and merge, on local clusters of separate worker processes."""

import contextlib
import os
import re
import shutil
import signal
from pathlib import Path

import pandas as pd
import pytest

import silt
from harness import delta
from harness.dask_cluster import local_cluster

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("dask")]

T, TWIN = "delta.`t`", "delta.`twin`"
ON = "target.k = source.k"
UPSERT = "WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"


def fill(db):
    properties = "'delta.enableDeletionVectors' = 'true', 'delta.enableChangeDataFeed' = 'true'"
    db.run(f"CREATE TABLE {T} (k BIGINT, s STRING) TBLPROPERTIES ({properties})")
    for first in range(0, 100, 25):
        db.run(f"INSERT INTO {T} SELECT nullif(i, 7), 'old' FROM range({first}, {first + 25}) r(i)")
    shutil.copytree("t", "twin")


def frame_of(keys):
    import dask.dataframe as dd  # noqa: PLC0415 - slow, and every run collects this file

    rows = pd.DataFrame({"k": pd.array(keys, "Int64"), "s": [f"New {k}" for k in keys]})
    return dd.from_pandas(rows, npartitions=3)


def state(table):
    [info] = delta.actions(table, delta.versions(table)[-1], "commitInfo")
    counts = {name: n for name, n in info["operationMetrics"].items() if "Rows" in name}
    rows = delta.deltars_rows(table, sql="SELECT * FROM t ORDER BY 1, 2")
    return delta.versions(table), info["operation"], info["operationParameters"], counts, rows


def test_each_equals_its_statement(cluster, db):
    fill(db)
    frame = frame_of([None, *range(40, 140, 2), None])
    db.register("changes", frame.compute())
    silt.write("changes", frame_of(range(95, 105)).compute())
    clauses = f"{UPSERT} WHEN NOT MATCHED BY SOURCE AND k < 5 THEN DELETE"
    merge = f"MERGE INTO {TWIN} target USING {{}} source ON {ON} {clauses}"

    silt.dask.delete("t", where="k % 3 = 0 -- a third")
    db.run(f"DELETE FROM {TWIN} WHERE k % 3 = 0")
    assert state("t") == state("twin")
    silt.dask.update("t", "s = s || k", where="k > 20")
    db.run(f"UPDATE {TWIN} SET s = s || k WHERE k > 20")
    assert state("t") == state("twin")
    for source, name in [
        (frame, "changes"),
        ("changes", "delta.`changes`"),
        (frame[frame.k < 0], "(FROM changes LIMIT 0)"),
    ]:
        silt.dask.merge(source, "t", ON, clauses)
        db.run(merge.format(name))
        assert state("t") == state("twin")


def test_workers_compute_by_the_drivers_settings(cluster, db):
    fill(db)
    db.run("SET default_collation = 'nocase'; SET integer_division = true")
    silt.dask.delete("./t", where="s = 'OLD' AND k / 10 = 3", connection=db)
    assert [k for k, _ in delta.deltars_rows("t")] == [
        *(k for k in range(100) if k // 10 != 3 and k != 7),
        None,
    ]


def test_a_failed_merge_commits_nothing(cluster, db):
    fill(db)
    with pytest.raises(silt.Error, match="multiple source rows matched"):
        silt.dask.merge(frame_of([1, *range(200, 210), 1]), "t", ON, UPSERT)
    with pytest.raises(silt.ProgrammingError, match="nowhere"):
        silt.dask.merge(frame_of([1]), "t", "target.k = source.nowhere", UPSERT)
    with pytest.raises(silt.ProgrammingError, match="not a Dask DataFrame"):
        silt.dask.merge(frame_of([1]).compute(), "t", ON, UPSERT)
    with pytest.raises(silt.ProgrammingError, match="SQL text"):
        silt.dask.update("t", {"k": "1"})
    with pytest.raises(silt.ProgrammingError):
        silt.dask.delete("t", where="")
    assert state("t") == state("twin")


def test_a_job_conflicts_only_with_writers_of_what_it_read(cluster, db, monkeypatch):
    fill(db)
    run_each, theirs = silt.dask._run_each, [60, 1]

    def race(pieces):
        db.run(f"DELETE FROM {T} WHERE k = {theirs.pop()}")
        return run_each(pieces)

    monkeypatch.setattr(silt.dask, "_run_each", race)
    silt.dask.merge(frame_of([2, 3, 200]), "t", ON, UPSERT)
    with pytest.raises(silt.ConflictError):
        silt.dask.merge(frame_of([60, 201]), "t", ON, UPSERT)
    assert db.column(f"SELECT k FROM {T} WHERE s <> 'old' OR k = 1 ORDER BY k") == [2, 3, 200]


@pytest.mark.unity
def test_a_managed_table_is_merged_through_its_catalog(cluster, uc, attach):
    uc.run("CREATE TABLE c.s.t AS SELECT i AS k, 'old' AS s FROM range(3) r(i)")
    silt.dask.merge(frame_of([2, 3]), "c.s.t", ON, UPSERT, connection=uc)
    assert attach().rows("FROM c.s.t ORDER BY k") == [
        (0, "old"),
        (1, "old"),
        (2, "New 2"),
        (3, "New 3"),
    ]


def die_after_writing(client, folder, kinds):
    """The first worker to write the files of each kind of piece is killed before it answers. Each
    worker notes its peak memory after every piece."""

    def arrange():
        run = silt.dask._running

        def running(piece, *source):
            with run(piece, *source) as rows:
                # getrusage would count the peak of the process that started this one.
                [peak] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
                (folder / f"peak-{peak}").touch()
                for kind in kinds:
                    if f'"kind":{kind},' in piece.text:
                        with contextlib.suppress(FileExistsError):
                            (folder / f"died-{kind}").touch(exist_ok=False)
                            os.kill(os.getpid(), signal.SIGKILL)
                yield rows

        silt.dask._running = contextlib.contextmanager(running)

    client.register_worker_callbacks(arrange)


MERGE_PIECES = [4, 5, 6]  # piece_kind: for the target, for the source, and for staging it


@pytest.mark.long
def test_a_merge_larger_than_a_workers_memory_survives_killed_workers(db, tmp_path):
    import dask.dataframe as dd  # noqa: PLC0415 - slow, and every run collects this file
    import pyarrow as pa  # noqa: PLC0415

    memory, parts, rows, width = 500_000_000, 40, 50_000, 256

    def part(number, step, mark):
        """Keys are spread over all parts, so that no file can be skipped. Values do not compress,
        and differ each time that the part is computed."""
        keys = [(number + parts * i) * step for i in range(rows)]
        noise = pa.py_buffer(os.urandom(rows * width))
        values = pa.Array.from_buffers(pa.binary(width), rows, [None, noise]).cast(pa.binary())
        columns = {"k": keys, "mark": [mark] * rows, "noise": values}
        return pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype)

    for number in range(parts):
        silt.write("t", part(number, 1, 0), "append")
    target_bytes = sum(path.stat().st_size for path in delta.data_files("t"))
    source_bytes = parts * rows * (width + 16)
    assert min(target_bytes, source_bytes) > memory

    source = dd.from_map(part, range(parts), args=(2, 1), meta=part(0, 2, 1).iloc[:0])
    with local_cluster(tmp_path, memory_limit=memory) as client:
        die_after_writing(client, tmp_path, MERGE_PIECES)
        silt.dask.merge(
            source, "t", ON, f"{UPSERT} WHEN NOT MATCHED BY SOURCE AND k % 10 = 1 THEN DELETE"
        )
    assert len(list(tmp_path.glob("died-*"))) == len(MERGE_PIECES)
    peak = 1024 * max(int(path.name[5:]) for path in tmp_path.glob("peak-*"))
    print(f"target {target_bytes}, source {source_bytes}, worker's limit {memory}, peak {peak}")
    assert peak < memory

    total = parts * rows
    kept = [k for k in range(1, total, 2) if k % 10 != 1]
    summary = "SELECT mark, count(*), count(DISTINCT k), sum(k) FROM t GROUP BY 1 ORDER BY 1"
    assert delta.deltars_rows("t", sql=summary) == [
        (0, len(kept), len(kept), sum(kept)),
        (1, total, total, sum(range(0, 2 * total, 2))),
    ]
    assert delta.versions("t")[-1] == parts
