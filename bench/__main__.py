"""Measures silt and its peers on the same tables, and checks every answer."""

import argparse
import fnmatch
from pathlib import Path

from bench import report
from bench.data import Data
from bench.results import ENGINES, Results, describe_machine, describe_versions
from bench.runner import Runner
from bench.workloads import WORKLOADS

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add, names = parser.add_argument, [workload.name for workload in WORKLOADS]
    add("workloads", nargs="*", default=["*"], help=f"names or patterns: {', '.join(names)}")
    add("--scale", type=float, default=1, help="multiplies every size: 0.02 to try it, or 10")
    add("--runs", type=int, default=3, help="of each engine; the median counts")
    add("--engines", nargs="+", choices=ENGINES, default=list(ENGINES))
    add("--folder", type=Path, default=Path("build/bench"), help="for the tables and results.json")
    add("--profile", action="store_true", help="show where silt's time goes; needs perf")
    add("--publish", action="store_true", help=f"run nothing; put the saved results in {PAGE.name}")
    arguments = parser.parse_args()
    if arguments.scale <= 0 or arguments.runs < 1:
        parser.error("--scale and --runs must be above 0")
    for pattern in arguments.workloads:
        if not fnmatch.filter(names, pattern):
            parser.error(f"there is no workload {pattern}: choose from {', '.join(names)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    data = Data(arguments.folder.resolve(), arguments.scale)
    saved = data.folder / "results.json"
    if arguments.publish:
        at_one = Results.load(Data(arguments.folder.resolve(), 1).folder / saved.name)
        report.publish(Results.load(saved), at_one, PAGE)
        return
    runner = Runner(data, arguments.runs, arguments.engines)
    chosen = [w for w in WORKLOADS if any(fnmatch.fnmatch(w.name, p) for p in arguments.workloads)]
    if arguments.profile:
        for workload in chosen:
            print(f"{workload.title}: {runner.profile(workload)}", flush=True)
        return

    results = Results(arguments.scale, describe_machine(), describe_versions(arguments.engines))
    if saved.exists():  # a workload that is not run again keeps its figures
        results.workloads = Results.load(saved).workloads
    print(report.HEADING)
    for workload in chosen:
        results.workloads[workload.name] = runner.measure(workload)
        results.save(saved)
        print(report.row(workload, results.workloads[workload.name]), flush=True)
    print(f"\n{report.footer(results)}\nSaved in {saved}")


if __name__ == "__main__":
    main()
