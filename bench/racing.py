"""Several processes that append to one table at once."""

import multiprocessing
from collections.abc import Callable
from multiprocessing.sharedctypes import Synchronized
from multiprocessing.synchronize import Barrier

from bench.job import WRITERS, Job

Append = Callable[[int], object]
Opener = Callable[[str], Append]  # a module's function, so that a new process can find it

_PATIENCE = 3600  # seconds; only there to end a hang


def _write(
    opener: Opener, table: str, ids: range, barrier: Barrier, failures: "Synchronized[int]"
) -> None:
    try:
        append = opener(table)
    except BaseException:
        barrier.abort()
        raise
    barrier.wait(_PATIENCE)
    for row in ids:
        try:
            append(row)
        except Exception:
            with failures.get_lock():
                failures.value += 1
    barrier.wait(_PATIENCE)


def race(job: Job, opener: Opener) -> int:
    """Each writer appends `job.size` rows, one a commit. Returns how many commits failed."""
    context = multiprocessing.get_context("spawn")
    barrier, failures = context.Barrier(WRITERS + 1), context.Value("i", 0)
    shares = [range(n * job.size, (n + 1) * job.size) for n in range(WRITERS)]
    writers = [
        context.Process(target=_write, args=(opener, job.table, ids, barrier, failures))
        for ids in shares
    ]
    for writer in writers:
        writer.start()
    barrier.wait(_PATIENCE)
    with job.timed():
        barrier.wait(_PATIENCE)
    for writer in writers:
        writer.join()
    return int(failures.value)
