"""Where silt's time goes in a workload, by `perf`, counting only the part that is timed."""

import subprocess
from pathlib import Path

from bench.job import Outcome

_LIBRARIES = {"libduckdb": "DuckDB", "[kernel": "kernel", "libc.": "libc", "libsilt": "silt"}
_FUNCTIONS_SHOWN = 8


def recorder(samples: Path) -> list[str]:
    """What goes before the worker's command line."""
    return [
        "perf",
        "record",
        "--quiet",
        "--freq=5000",
        "--clockid=monotonic",
        f"--output={samples}",
    ]


def _shares(samples: Path, outcome: Outcome, key: str) -> list[tuple[str, str]]:
    span = f"--time={outcome.first_start:.6f},{outcome.last_end:.6f}"
    command = ["perf", "report", "--quiet", "--stdio", f"--input={samples}", f"--sort={key}", span]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    cells = (line.split(maxsplit=1) for line in lines if line.strip())
    return [(share, name.strip()) for share, name in cells]


def describe(samples: Path, outcome: Outcome) -> str:
    libraries = [
        f"{name} {share}"
        for share, library in _shares(samples, outcome, "dso")
        for prefix, name in _LIBRARIES.items()
        if library.startswith(prefix)
    ]
    functions = _shares(samples, outcome, "symbol")[:_FUNCTIONS_SHOWN]
    return "\n".join(
        [", ".join(libraries), *(f"{share:>8} {name:.100}" for share, name in functions)]
    )
