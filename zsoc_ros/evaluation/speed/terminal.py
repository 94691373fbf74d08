"""The speed report as tables."""

from typing import Any

from rich import box
from rich.console import Console
from rich.markup import escape
from rich.table import Table

from zsoc_ros.evaluation.speed.agreement import BRIEF_FRAMES

_NAMES = {"product": "zsoc", "plain": "plain", "detector_alone": "detector alone"}
_STAGES = ("detect", "track", "embed", "decide", "frame")


def print_report(report: dict[str, Any]) -> None:
    console = Console(highlight=False, width=max(Console().width, 140))
    console.print(escape(f"{report['processor']}, {report['cores']} cores, {report['runtime']}"))
    for source in report["sources"]:
        console.print(_table(source))
        agreement = source["agreement"]
        console.print(
            f"Of {agreement['accepted']} sampled accepts, {agreement['differing']} differ from the "
            f"float32 reference, {agreement['lasting']} for more than {BRIEF_FRAMES} frames\n"
        )
    ratios = (f"{ratio:.2f}x {_NAMES[name]}" for name, ratio in report["speedup"].items())
    memory = (f"{_NAMES[name]} {mb:.0f} MB" for name, mb in report["peak_memory_mb"].items())
    console.print(f"Speed: {', '.join(ratios)}")
    console.print(f"Peak memory: {', '.join(memory)}")
    console.print(f"Warm start to the first result: {report['first_result_s']:.1f} s")


def _table(source: dict[str, Any]) -> Table:
    title = escape(f"{source['source']} (stages in ms: median / 99th percentile)")
    table = Table("", "timed", "frames/s", "crops/frame", *_STAGES, title=title, box=box.SIMPLE)
    for key, name in _NAMES.items():
        row = source[key]
        latencies = map(row["latency_ms"].get, _STAGES)
        stages = (f"{it['median']:.1f} / {it['p99']:.1f}" if it else "" for it in latencies)
        figures = str(row["frames"]), f"{row['rate_hz']:.1f}", f"{row['crops_per_frame']:.2f}"
        table.add_row(name, *figures, *stages)
    return table
