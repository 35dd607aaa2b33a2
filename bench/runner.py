"""Runs a workload's engines in turn, checks every answer, and keeps the medians."""

import contextlib
import dataclasses
import functools
import math
import os
import shutil
import statistics
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bench import processes, profile, slow_store
from bench.data import Data, link_copy
from bench.job import Answer, Job, Outcome, text
from bench.workloads import Setup, Workload

# An engine whose runs of a workload have taken this long is not run again.
PATIENCE_SECONDS = 10


@dataclass
class Measurement:
    seconds: float  # the sum of `parts`
    parts: dict[str, float]  # the median of each
    cpu_seconds: float
    peak_mb: float  # the highest of any run
    start_up: float
    runs: int


class WrongAnswerError(Exception):
    pass


def same(found: Answer, right: Answer) -> bool:
    if isinstance(right, dict) and isinstance(found, dict):
        return list(found) == list(right) and same(list(found.values()), list(right.values()))
    if isinstance(right, list) and isinstance(found, list):
        return len(found) == len(right) and all(map(same, found, right))
    if isinstance(right, float) and isinstance(found, float | int):
        return math.isclose(found, right, rel_tol=1e-9)
    return bool(found == right)


def _summary(outcomes: list[Outcome]) -> Measurement:
    parts = {part: statistics.median(o.parts[part] for o in outcomes) for part in outcomes[0].parts}
    peak, start_up = max(o.peak_mb for o in outcomes), min(o.start_up for o in outcomes)
    cpu = statistics.median(o.cpu_seconds for o in outcomes)
    return Measurement(sum(parts.values()), parts, cpu, peak, start_up, len(outcomes))


class Runner:
    """The engine "baseline" is silt as it was built in the folder `baseline`."""

    def __init__(self, data: Data, runs: int, engines: list[str], baseline: Path | None) -> None:
        self.data, self.runs, self.engines, self.baseline = data, runs, engines, baseline
        self.scratch = data.folder / "scratch"
        # Two workloads may ask the very same of a peer.
        self._outcomes: dict[str, list[Outcome]] = {}
        self._digests: dict[str, Answer] = {}
        self._servers = contextlib.ExitStack()

    def close(self) -> None:
        self._servers.close()

    @functools.cached_property
    def _store(self) -> slow_store.SlowStore:
        return self._servers.enter_context(slow_store.running(self.data.folder / "minio"))

    def _environment(self, setup: Setup) -> Mapping[str, str]:
        return self._store.environment if setup.in_slow_store else os.environ

    def measure(self, workload: Workload) -> dict[str, Measurement]:
        setup = workload.setup(self.data)
        jobs = {
            engine: dataclasses.replace(
                setup.job, table=str(setup.table_for.get(engine, setup.job.table))
            )
            for engine in ("silt", "baseline", *workload.peers)
            if engine in self.engines
        }
        outcomes = {e: self._outcomes.setdefault(f"{e} {job}", []) for e, job in jobs.items()}
        for _ in range(self.runs):
            for engine, done in outcomes.items():
                spent = sum(o.start_up + sum(o.parts.values()) for o in done)
                patient = spent < PATIENCE_SECONDS or engine in ("silt", "baseline")
                if len(done) < (1 if engine == "spark" else self.runs) and patient:
                    done.append(self._run_checked(engine, jobs[engine], setup, first=not done))
        return {engine: _summary(done) for engine, done in outcomes.items()}

    def profile(self, workload: Workload) -> str:
        setup, samples = workload.setup(self.data), self.data.folder / "perf.data"
        job = self._prepare(setup.job, setup)
        wrapper, environment = profile.recorder(samples), self._environment(setup)
        outcome = processes.run("silt", job, self.scratch, wrapper=wrapper, environment=environment)
        shutil.rmtree(self.scratch)
        return profile.describe(samples, outcome)

    def _prepare(self, job: Job, setup: Setup) -> Job:
        """Empties the scratch folder, and gives a job that changes its table a copy there."""
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir()
        if setup.in_slow_store:
            job = dataclasses.replace(job, table=self._store.hold(job.table))
        elif setup.rows_after:
            copy = self.scratch / "table"
            if job.table:
                link_copy(Path(job.table), copy)
            job = dataclasses.replace(job, table=str(copy))
        os.sync()  # so that one engine's unsynced writes are not charged to the next
        return job

    def _run_checked(self, engine: str, job: Job, setup: Setup, first: bool) -> Outcome:
        job = self._prepare(job, setup)
        run = functools.partial(processes.run, environment=self._environment(setup))
        if engine == "baseline" and self.baseline:
            outcome = run("silt", job, self.scratch, self.baseline)
        else:
            outcome = run(engine, job, self.scratch)

        has_no_answer = engine == "limit" and outcome.answer is None
        if not has_no_answer and not same(outcome.answer, setup.answer):
            found = f"{outcome.answer!r:.300}, and not {setup.answer!r:.300}"
            raise WrongAnswerError(f"{engine} answered {job.name} with {found}")
        if setup.rows_after and first and (engine != "limit" or job.name == "write"):
            if setup.in_slow_store:
                self._store.download(self.scratch / "table")
                job = dataclasses.replace(job, table=str(self.scratch / "table"))
            written = (
                "FROM read_parquet({} || '/copy.pq')" if engine == "limit" else setup.read_back
            )
            if self._digest(written.format(text(job.table))) != self._right_digest(setup):
                raise WrongAnswerError(f"{engine} left the wrong rows in {job.table}")
        shutil.rmtree(self.scratch)
        return outcome

    def _digest(self, rows: str) -> Answer:
        sql = f"SELECT count(*), sum(hash(*COLUMNS(*))) FROM ({rows})"
        return processes.ask_extension(sql, self.scratch)

    def _right_digest(self, setup: Setup) -> Answer:
        if setup.rows_after not in self._digests:
            self._digests[setup.rows_after] = self._digest(setup.rows_after)
        return self._digests[setup.rows_after]
