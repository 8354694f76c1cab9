"""Draws latency.svg and throughput.svg from the JSON that warren-bench writes."""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, NullLocator

Json = dict[str, Any]
Lines = dict[str, list[tuple[float, float]]]

# The rows that are drawn, each with the same label and colour in both charts.
STYLES = {
    "floor": ("floor (a bare cache line)", "#000000"),
    "warren": ("warren, acked", "#d62728"),
    "warren-batch": ("warren, acked, in batches", "#ff9896"),
    "aeron": ("Aeron IPC", "#1f77b4"),
    "moodycamel-threads": ("moodycamel (threads)", "#2ca02c"),
    "iceoryx": ("iceoryx", "#17becf"),
    "boost-queue": ("Boost message_queue", "#9467bd"),
    "unix-socket": ("Unix socket", "#7f7f7f"),
    "zeromq": ("ZeroMQ ipc", "#8c564b"),
    "rabbitmq": ("RabbitMQ, acked", "#ff7f0e"),
}


def fullest_regime(measurements: list[Json]) -> list[Json]:
    """The drawn rows of the regime that has the most of them; regimes are never mixed."""
    drawn = [each for each in measurements if each["row"] in STYLES and each["slices"] > 0]
    rows = Counter(each["regime"] for each in drawn)
    best = max(rows, key=lambda regime: (rows[regime], regime == "near"), default=None)
    return [each for each in drawn if each["regime"] == best]


def plot(lines: Lines, title: str, machine: str) -> Any:
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    for row in sorted(lines, key=list(STYLES).index):
        label, colour = STYLES[row]
        ours = row.startswith("warren")
        axes.plot(*zip(*sorted(lines[row])), label=label, color=colour, marker="o", markersize=3,
                  linewidth=2.6 if ours else 1.3, zorder=3 if ours else 2,
                  linestyle="--" if row == "floor" else "-")
    axes.set(xscale="log", yscale="log")
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_title(title, loc="left")
    axes.grid(color="#e4e4e4")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    figure.supxlabel(machine, fontsize="small", color="#666666", parse_math=False)
    return axes


def nines(percentile: float) -> float:
    """Spreads the tail out: each further nine is as wide as the last."""
    return 100 / (100 - percentile)


def latency_chart(results: Json, measurements: list[Json]) -> Any:
    lines = {
        each["row"]: [(nines(percentile), nanos / 1e9)
                      for percentile, nanos in zip(results["percentiles"], each["latencies_ns"])]
        for each in measurements
    }
    title = f"Round trip of 32 B, cores {measurements[0]['regime']} (lower is better)"
    axes = plot(lines, title, results["machine"])
    marks = (10, 50, 90, 99, 99.9)
    axes.set_xticks([nines(mark) for mark in marks], [f"p{mark}" for mark in marks])
    axes.yaxis.set_major_formatter(EngFormatter(unit="s"))
    axes.set(xlabel="percentile", ylabel="round trip")
    return axes.figure


def size_label(size: float, _position: int) -> str:
    for unit, name in ((1 << 20, "MiB"), (1 << 10, "KiB")):
        if size >= unit:
            return f"{size / unit:g} {name}"
    return f"{size:g} B"


def throughput_chart(results: Json, measurements: list[Json]) -> Any:
    lines: Lines = defaultdict(list)
    for each in measurements:
        lines[each["row"]].append((each["size"], each["size"] / each["cost_ns"] * 1e9))
    title = f"One producer to one consumer, cores {measurements[0]['regime']} (higher is better)"
    axes = plot(lines, title, results["machine"])
    axes.set_xticks(sorted({each["size"] for each in measurements}))
    axes.xaxis.set_major_formatter(FuncFormatter(size_label))
    axes.yaxis.set_major_formatter(EngFormatter(unit="B/s"))
    axes.set(xlabel="message size", ylabel="payload written, read and checked")
    return axes.figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the JSON file")
    parser.add_argument("out", type=Path, help="the directory for the charts")
    parser.add_argument("--format", choices=("svg", "png"), default="svg")
    arguments = parser.parse_args()
    try:
        results = json.loads(arguments.results.read_text(encoding="utf-8-sig"))
        rows = [(section["name"], each)
                for section in results["sections"] for each in section["measurements"]]
    except (OSError, ValueError, KeyError, TypeError) as error:
        parser.error(f"{arguments.results} is not the output of warren-bench --json: {error}")

    # The same figures give the same file, with its text kept as text.
    matplotlib.rcParams.update({"svg.hashsalt": "warren", "svg.fonttype": "none"})
    round_trips = [each for name, each in rows if name == "round-trip"]
    streams = [each for name, each in rows if name.startswith("stream-") and each["row"] != "floor"]
    for name, chart, measurements in (("latency", latency_chart, round_trips),
                                      ("throughput", throughput_chart, streams)):
        path = arguments.out / f"{name}.{arguments.format}"
        if drawn := fullest_regime(measurements):
            chart(results, drawn).savefig(path, metadata={"Date": None})
        else:
            path.unlink(missing_ok=True)
            print(f"These results have no rows for the {name} chart.")


if __name__ == "__main__":
    main()
