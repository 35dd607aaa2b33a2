"""Results as a Markdown table and an SVG chart, and their place in docs/performance.md."""

import math
import re
import statistics
from html import escape
from pathlib import Path

from bench.results import ENGINES, Measurements, Results, fastest_peer, speed_up
from bench.workloads import WORKLOADS, Workload


def _line(*cells: str) -> str:
    return f"| {' | '.join(cells)} |"


def _heading(*cells: str) -> str:
    return f"{_line(*cells)}\n{'|---' * len(cells)}|"


_ROW, _LABELS, _PLOT, _MARGIN = 24, 330, 400, 40  # the chart's sizes


def duration(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def _cell(workload: Workload, found: Measurements, engine: str) -> str:
    if engine not in found:
        return ""
    said = duration(found[engine].seconds)
    # Where other processes do the work, the one that was watched says nothing.
    if engine != "limit" and workload.name not in ("racing", "first-row"):
        said += f", {found[engine].peak_mb:.0f} MB"
    return said


def _ratios(found: Measurements) -> list[str]:
    fastest = fastest_peer(found)
    if "silt" not in found or not fastest:
        return ["", ""]
    return [
        f"**{speed_up(found, 'deltars'):.2f}×**" if "deltars" in found else "",
        f"**{speed_up(found, fastest):.2f}×** {ENGINES[fastest]}",
    ]


def heading(engines: list[str]) -> str:
    names = (ENGINES[engine] for engine in engines)
    return _heading("Work", "Against delta-rs", "Against the fastest peer", *names)


def row(workload: Workload, found: Measurements, engines: list[str]) -> str:
    return _line(workload.title, *_ratios(found), *(_cell(workload, found, e) for e in engines))


def footer(results: Results) -> str:
    start_ups = []
    for engine, name in ENGINES.items():
        seconds = [f[engine].start_up for f in results.workloads.values() if engine in f]
        if seconds and engine not in ("limit", "baseline"):
            start_ups.append(f"{name} {duration(statistics.median(seconds))}")
    return (
        f"Imports and start-up, which those times leave out: {', '.join(start_ups)}.\n\n"
        f"Scale {results.scale:g}, on {results.machine}. Versions: {results.versions}."
    )


def _measured(results: Results) -> list[tuple[Workload, Measurements]]:
    return [(w, results.workloads[w.name]) for w in WORKLOADS if w.name in results.workloads]


def table(results: Results) -> str:
    measured = _measured(results)
    engines = [e for e in ENGINES if e != "baseline" and any(e in found for _, found in measured)]
    rows = (row(workload, found, engines) for workload, found in measured)
    return "\n".join([heading(engines), *rows, "", footer(results)])


def growth(results: Results, at_one: Results) -> str:
    """silt's figures at another scale, against those at scale 1."""
    lines = [_heading("Work, at scale 1", f"silt at scale {results.scale:g}", "Time grew")]
    for workload, found in _measured(results):
        grew = found["silt"].seconds / at_one.workloads[workload.name]["silt"].seconds
        lines.append(_line(workload.title, _cell(workload, found, "silt"), f"{grew:.1f}×"))
    return "\n".join(lines)


def chart(results: Results) -> str:
    """How many times faster silt is than each workload's fastest peer, on a logarithmic scale."""
    bars = [
        (workload.title, speed_up(found, peer), peer)
        for workload, found in _measured(results)
        if (peer := fastest_peer(found)) and "silt" in found
    ]
    powers = [math.log2(ratio) for _, ratio, _ in bars]
    low, high = math.floor(min(0, *powers)), math.ceil(max(1, *powers))
    width, height = _LABELS + _PLOT + 170, 2 * _MARGIN + _ROW * len(bars)

    def x(power: float) -> float:
        return round(_LABELS + _PLOT * (power - low) / (high - low), 1)

    def label(left: float, top: float, said: str, anchor: str) -> str:
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{escape(said)}</text>'

    shapes = [f'<rect width="{width}" height="{height}" fill="white"/>']
    shapes.append(label(_LABELS, 22, "The fastest peer's time, divided by silt's", "start"))
    for power in range(low, high + 1):
        shapes.append(f'<path d="M{x(power)} {_MARGIN}V{height - _MARGIN}" stroke="#ddd"/>')
        shapes.append(label(x(power), height - 20, f"{2.0**power:g}×", "middle"))
    for i, (title, ratio, peer) in enumerate(bars):
        top, (left, right) = _MARGIN + _ROW * i, sorted([x(0), x(math.log2(ratio))])
        size = f'width="{right - left:.1f}" height="{_ROW - 8}"'
        shapes.append(f'<rect x="{left}" y="{top + 4}" {size} fill="#3b6ea5"/>')
        shapes.append(label(_LABELS - 10, top + 16, title, "end"))
        shapes.append(label(right + 6, top + 16, f"{ratio:.1f}× {ENGINES[peer]}", "start"))
    opening = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="13">'
    )
    return "\n".join([opening, *shapes, "</svg>\n"])


def publish(results: Results, at_one: Results, page: Path) -> None:
    """Replaces what stands between the page's two marks for this scale, or adds a section."""
    mark = f"<!-- figures at scale {results.scale:g} -->"
    if results.scale == 1:
        page.with_suffix(".svg").write_text(chart(results))
        figures = f"![How many times faster silt is]({page.stem}.svg)\n\n{table(results)}"
    else:
        figures = growth(results, at_one)
    between = re.compile(f"{mark}.*?<!-- end -->", re.DOTALL)
    written, count = between.subn(lambda _: f"{mark}\n{figures}\n<!-- end -->", page.read_text())
    if count == 0:
        section = f"## At {results.scale:g} times the size\n\n{mark}\n{figures}\n<!-- end -->"
        written = written.replace("## Running it", f"{section}\n\n## Running it")
    page.write_text(written)
