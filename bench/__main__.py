"""Measures silt and its peers on the same tables, and checks every answer."""

import argparse
import contextlib
import fnmatch
from pathlib import Path

from bench import report
from bench.data import Data
from bench.results import ENGINES, Results, describe_machine, describe_versions, speed_up, targets
from bench.runner import Runner
from bench.workloads import WORKLOADS, Workload

PAGE = Path(__file__).parents[1] / "docs" / "performance.md"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add, names = parser.add_argument, [workload.name for workload in WORKLOADS]
    add("workloads", nargs="*", default=["*"], help=f"names or patterns: {', '.join(names)}")
    add("--scale", type=float, default=1, help="multiplies every size: 0.02 to try it, or 10")
    add("--runs", type=int, default=3, help="of each engine; the median counts")
    engines = [engine for engine in ENGINES if engine != "baseline"]
    add("--engines", nargs="+", choices=engines, default=engines)
    add("--without", nargs="+", choices=engines, default=[], help="engines to leave out")
    add("--baseline", type=Path, metavar="BUILD", help="also run the silt in this build folder")
    add("--prepare", action="store_true", help="make the tables, and run nothing")
    add("--folder", type=Path, default=Path("build/bench"), help="for the tables and results.json")
    add("--profile", action="store_true", help="show where silt's time goes; needs perf")
    add("--publish", action="store_true", help=f"run nothing; put the saved results in {PAGE.name}")
    arguments = parser.parse_args()
    if arguments.scale <= 0 or arguments.runs < 1:
        parser.error("--scale and --runs must be above 0")
    for pattern in arguments.workloads:
        if not fnmatch.filter(names, pattern):
            parser.error(f"there is no workload {pattern}: choose from {', '.join(names)}")
    if arguments.baseline:
        arguments.baseline = arguments.baseline.resolve()
        if not (arguments.baseline / "python" / "silt").is_dir():
            parser.error(f"{arguments.baseline} holds no build of silt")
        arguments.engines = [*arguments.engines, "baseline"]
    arguments.engines = [
        e for e in ENGINES if e in arguments.engines and e not in arguments.without
    ]
    return arguments


def print_verdicts(results: Results, chosen: list[Workload]) -> None:
    """For whoever works on speed. None of this is published."""
    for workload in chosen:
        found = results.workloads[workload.name]
        said = [f"missed {target}" for target, met in targets(workload, found) if not met]
        if "baseline" in found and "silt" in found:
            said.append(f"{speed_up(found, 'baseline'):.2f}× as fast as the baseline")
        if said:
            print(f"{workload.name}: {'; '.join(said)}")


def run(arguments: argparse.Namespace, runner: Runner) -> None:
    data = runner.data
    saved = data.folder / "results.json"
    if arguments.publish:
        at_one = Results.load(Data(arguments.folder.resolve(), 1).folder / saved.name)
        report.publish(Results.load(saved), at_one, PAGE)
        return
    chosen = [w for w in WORKLOADS if any(fnmatch.fnmatch(w.name, p) for p in arguments.workloads)]
    if arguments.prepare:
        for workload in chosen:
            workload.setup(data)
        return
    if arguments.profile:
        for workload in chosen:
            print(f"{workload.title}: {runner.profile(workload)}", flush=True)
        return

    results = Results(arguments.scale, describe_machine(), describe_versions(arguments.engines))
    if saved.exists():  # a workload that is not run again keeps its figures
        results.workloads = Results.load(saved).workloads
    print(report.heading(arguments.engines))
    for workload in chosen:
        results.workloads[workload.name] = runner.measure(workload)
        results.save(saved)
        print(report.row(workload, results.workloads[workload.name], arguments.engines), flush=True)
    print(f"\n{report.footer(results)}\nSaved in {saved}\n")
    print_verdicts(results, chosen)


def main() -> None:
    arguments = parse_arguments()
    data = Data(arguments.folder.resolve(), arguments.scale)
    runner = Runner(data, arguments.runs, arguments.engines, arguments.baseline)
    with contextlib.closing(runner):
        run(arguments, runner)


if __name__ == "__main__":
    main()
