"""A run's figures, as they are saved, and how they stand against the targets."""

import dataclasses
import importlib.metadata
import json
import os
import platform
import re
from dataclasses import dataclass, field
from pathlib import Path

import silt
from bench.runner import Measurement
from bench.workloads import Workload

ENGINES = {
    "silt": "silt",
    "deltars": "delta-rs",
    "extension": "DuckDB's extension",
    "spark": "Spark",
    "limit": "the limit",
}
SLOWEST_QUERY = 1.1  # times the peer's, where a workload has several

Measurements = dict[str, Measurement]  # by engine


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    cores = len(os.sched_getaffinity(0))
    return f"{cores} cores of {(models or [platform.machine()])[0]}, {memory:.0f} GiB of memory"


def describe_versions(engines: list[str]) -> str:
    packages = ["deltalake", "duckdb", "duckdb-extension-delta"]
    packages += ["pyspark"] if "spark" in engines else []
    found = [f"{name} {importlib.metadata.version(name)}" for name in packages]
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


def slowest_query(found: Measurements, peer: str) -> tuple[float, str]:
    """silt's time over the peer's, and the query for which that is highest."""
    return max((own / found[peer].parts[part], part) for part, own in found["silt"].parts.items())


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
        if len(own.parts) > 1:
            ratio, query = slowest_query(found, peer)
            said = f"each query within {SLOWEST_QUERY}× (worst: {query}, {ratio:.2f}×)"
            judged.append((said, ratio <= SLOWEST_QUERY))
    if workload.most_mb:
        judged.append((f"under {workload.most_mb:g} MB", own.peak_mb < workload.most_mb))
    if workload.most_seconds:
        met = own.seconds < workload.most_seconds
        judged.append((f"under {workload.most_seconds * 1000:g} ms", met))
    return judged
