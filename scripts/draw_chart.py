#!/usr/bin/env python3
"""Draws the figures that `compare_parsers --json` saved as an SVG bar chart, on standard output."""

import argparse
import json
import sys
from dataclasses import dataclass
from html import escape
from pathlib import Path
from statistics import geometric_mean
from typing import Any

WIDTH, MARGIN, BAR_LEFT, BAR_ROOM, ROW = 760, 20, 290, 340, 22
# The chart brings its own background, so it stays readable where the page's theme is not the system's.
STYLE = """
text { font: 13px system-ui, -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.title { font-size: 15px; font-weight: 600 } .note { font-size: 12px; fill: #59636e } .end { text-anchor: end }
.card { fill: #fff; stroke: #d1d9e0 } .ours { fill: #0969da } .part { fill: #8cc2ff } .peer { fill: #9aa4af }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .note { fill: #9198a1 } .card { fill: #0d1117; stroke: #3d444d }
  .ours { fill: #4493f8 } .part { fill: #1f4f8f } .peer { fill: #656c76 }
}
"""
JOBS = {"ion": "JSON to Ion", "tape": "tape", "dom": "DOM", "index": "stage one"}
# Each set of instructions under its names in tapemill and in simdjson.
INSTRUCTIONS = {
    "AVX-512": ("avx512", "icelake"),
    "AVX2": ("avx2", "haswell"),
    "NEON": ("neon", "arm64"),
    "native": ("native",),
    "scalar": ("scalar", "fallback"),
}
GPU_JOBS = {
    "host_to_host": ("GPU stage one, host to host", "part"),
    "convert": ("GPU backend, JSON to Ion", "ours"),
    "convert_on_simd": ("SIMD backend, JSON to Ion", "ours"),
}


@dataclass
class Bar:
    label: str
    speed: float
    style: str
    remark: str = ""


@dataclass
class Panel:
    title: str
    note: str
    bars: list[Bar]


def cpu_bars(rows: list[dict[str, Any]]) -> list[Bar]:
    """A bar for each row that has a figure for every file, grouped by instructions."""
    bars = []
    for instructions, names in INSTRUCTIONS.items():
        group = [row for row in rows if row["backend"] in names and None not in row["gb_per_s"]]
        group.sort(key=lambda row: (row["parser"] != "tapemill", list(JOBS).index(row["job"])))
        theirs = next((geometric_mean(row["gb_per_s"]) for row in group if row["parser"] == "simdjson"), None)
        for row in group:
            speed, is_ours = geometric_mean(row["gb_per_s"]), row["parser"] == "tapemill"
            style = "peer" if not is_ours else "part" if row["job"] == "tape" else "ours"
            remark = f" ({speed / theirs:.2f}x)" if is_ours and theirs else ""
            bars.append(Bar(f"{row['parser']}, {JOBS[row['job']]} ({instructions})", speed, style, remark))
    return bars


def cpu_panels(figures: dict[str, Any]) -> list[Panel]:
    threads = "one thread" if figures["threads"] == 1 else f"tapemill on {figures['threads']} threads, others on one"
    note = f"{figures['hardware']}; {threads}; geometric mean of {len(figures['files'])} files in memory"
    whole = cpu_bars([row for row in figures["rows"] if row["job"] in JOBS.keys() - {"index"}])
    index = cpu_bars([row for row in figures["rows"] if row["job"] == "index"])
    return [
        Panel("Parsing and converting, GB/s of JSON", note, whole),
        Panel("Stage one alone, GB/s of JSON", "One thread. simdjson's stage 1 also lists positions.", index),
    ]


def gpu_panel(figures: dict[str, Any]) -> Panel:
    if figures["kind"] == "cpu":
        raise ValueError("these figures come from a software adapter, not from a GPU")
    rates = figures["gb_per_s"]
    bars = [Bar(label, rates[name], style) for name, (label, style) in GPU_JOBS.items()]
    title = f"With a GPU and all threads, GB/s of JSON (kernels alone: {rates['kernels']:.0f})"
    return Panel(title, f"{figures['hardware']}; {figures['input']}", bars)


def text(x: float, y: float, content: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}">{escape(content)}</text>'


def draw(panels: list[Panel]) -> str:
    shapes, y = [], 0
    for panel in (panel for panel in panels if panel.bars):
        shapes += [text(MARGIN, y + 30, panel.title, "title"), text(MARGIN, y + 48, panel.note, "note")]
        y += 60
        fastest = max(bar.speed for bar in panel.bars)
        for bar in panel.bars:
            length = BAR_ROOM * bar.speed / fastest
            shapes += [
                text(BAR_LEFT - 10, y + 13, bar.label, "end"),
                f'<rect x="{BAR_LEFT}" y="{y}" width="{length:.1f}" height="16" rx="2" class="{bar.style}"/>',
                text(BAR_LEFT + length + 8, y + 13, f"{bar.speed:.{1 if bar.speed >= 10 else 2}f}{bar.remark}"),
            ]
            y += ROW
    if not shapes:
        raise ValueError("no row has a figure for every file")
    height = y + 14
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" viewBox="0 0 {WIDTH} {height}" role="img">',
        "<title>The speed of tapemill and other JSON parsers</title>",
        f"<style>{STYLE}</style>",
        f'<rect x="0.5" y="0.5" width="{WIDTH - 1}" height="{height - 1}" rx="6" class="card"/>',
    ]
    return "\n".join([*head, *shapes, "</svg>"])


def main() -> None:
    usage = argparse.ArgumentParser(description=__doc__)
    usage.add_argument("figures", type=Path, help="from compare_parsers --json")
    usage.add_argument("--gpu", type=Path, metavar="FIGURES", help="from measure_gpu --json")
    options = usage.parse_args()
    try:
        panels = cpu_panels(json.loads(options.figures.read_text()))
        if options.gpu:
            panels.append(gpu_panel(json.loads(options.gpu.read_text())))
        print(draw(panels))
    except KeyError as key:
        sys.exit(f"draw_chart: the figures have no {key}")
    except (OSError, TypeError, ValueError) as error:
        sys.exit(f"draw_chart: {error}")


if __name__ == "__main__":
    main()
