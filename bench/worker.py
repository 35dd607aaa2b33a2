"""Does one job with one engine, in a process of its own, and prints the outcome as JSON."""

import dataclasses
import importlib
import json
import re
import sys
import time
from pathlib import Path

from bench.job import Job, Outcome


def peak_mb(process: int | str = "self") -> float:
    [kilobytes] = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(kilobytes) * 1024 / 1e6


def main(engine_name: str, job_json: str) -> None:
    job = Job(**json.loads(job_json))
    start = time.perf_counter()
    engine = importlib.import_module(f"bench.engines.{engine_name}").Engine()
    start_up = time.perf_counter() - start
    try:
        answer = getattr(engine, job.name)(job)
        peak = getattr(engine, "peak_mb", peak_mb)()
    finally:
        if hasattr(engine, "close"):
            engine.close()
    outcome = Outcome(
        answer, job.parts, job.cpu_seconds, peak, start_up, job.first_start, job.last_end
    )
    print(json.dumps(dataclasses.asdict(outcome)))


if __name__ == "__main__":
    main(*sys.argv[1:])
