"""Starts the process that does one job with one engine."""

import dataclasses
import json
import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from bench.job import Answer, Job, Outcome

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("SILT_BUILD", ROOT / "build")).resolve()
DEPS = Path(os.environ.get("SILT_DEPS", ROOT / ".deps")).absolute()


def python_of(engine: str) -> str:
    """Two peers need packages that clash with the others', and have environments of their own."""
    apart = engine in ("extension", "sail")
    return str(DEPS / "peers" / engine / "bin" / "python") if apart else sys.executable


def run(
    engine: str,
    job: Job,
    folder: Path,
    build: Path = BUILD,
    wrapper: Sequence[str] = (),
    environment: Mapping[str, str] = os.environ,
) -> Outcome:
    arguments = ["-m", "bench.worker", engine, json.dumps(dataclasses.asdict(job))]
    paths = os.pathsep.join([str(ROOT), str(build / "python")])
    done = subprocess.run(
        [*wrapper, python_of(engine), *arguments],
        cwd=folder,
        env={**environment, "PYTHONPATH": paths, "TZ": "UTC", "SILT_BUILD": str(build)},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(f"{engine} failed at {job.name}:\n{done.stderr[-4000:]}")
    return Outcome(**json.loads(done.stdout.splitlines()[-1]))


def ask_extension(sql: str, folder: Path) -> Answer:
    """The rows of a script that needs DuckDB's delta or tpch extension."""
    return run("extension", Job("script", "", sql=sql), folder).answer
