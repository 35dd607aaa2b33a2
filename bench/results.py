"""A run's figures, as they are saved, and how they stand against the targets."""

import dataclasses
import json
import os
import platform
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

import silt
from bench.processes import python_of
from bench.runner import Measurement
from bench.workloads import Workload

ENGINES = {
    "silt": "silt",
    "baseline": "silt's baseline",
    "deltars": "delta-rs",
    "extension": "DuckDB's extension",
    "polars": "Polars",
    "sail": "Sail",
    "spark": "Spark",
    "limit": "No table format",
}
# The other Delta engines, and the package that gives each one's version.
PEERS = {
    "deltars": "deltalake",
    "extension": "duckdb-extension-delta",
    "polars": "polars",
    "sail": "pysail",
    "spark": "pyspark",
}

Measurements = dict[str, Measurement]  # by engine


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {(models or [platform.machine()])[0]}, {memory:.0f} GiB of memory"


def _version(peer: str) -> str:
    script = f"import importlib.metadata as m; print(m.version({PEERS[peer]!r}))"
    return subprocess.check_output([python_of(peer), "-c", script], text=True).strip()


def describe_versions(engines: list[str]) -> str:
    found = [f"{package} {_version(peer)}" for peer, package in PEERS.items() if peer in engines]
    return ", ".join([f"silt {silt.__version__}", *found, f"Python {platform.python_version()}"])


@dataclass
class Results:
    scale: float
    machine: str
    versions: str
    workloads: dict[str, Measurements] = field(default_factory=dict)

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(dataclasses.asdict(self), indent=1) + "\n")

    @classmethod
    def load(cls, path: Path) -> "Results":
        results = cls(**(saved := json.loads(path.read_text())))
        results.workloads = {
            name: {engine: Measurement(**figures) for engine, figures in engines.items()}
            for name, engines in saved["workloads"].items()
        }
        return results


def speed_up(found: Measurements, peer: str) -> float:
    return found[peer].seconds / found["silt"].seconds


def fastest_peer(found: Measurements) -> str | None:
    return min(
        (peer for peer in PEERS if peer in found), key=lambda p: found[p].seconds, default=None
    )


def targets(workload: Workload, found: Measurements) -> list[tuple[str, bool]]:
    """Each target that `found` can speak to, and whether it is met."""
    if "silt" not in found:
        return []
    own, judged = found["silt"], []
    for peer, wanted in workload.peers.items():
        if wanted is None or peer not in found:
            continue
        said = f"within {1 / wanted:g}× of" if peer == "limit" else f"{wanted:g}×"
        judged.append((f"{said} {ENGINES[peer]}", speed_up(found, peer) >= wanted))
    if workload.most_mb:
        judged.append((f"under {workload.most_mb:g} MB", own.peak_mb < workload.most_mb))
    if workload.most_seconds:
        met = own.seconds < workload.most_seconds
        judged.append((f"under {workload.most_seconds * 1000:g} ms", met))
    return judged
