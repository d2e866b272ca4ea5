#!/usr/bin/env python3
"""Time NDJSON into a data frame with the Python package and with its peers, on the same threads.

    pip install . polars duckdb pyarrow pandas
    scripts/compare_python.py data/*.ndjson
    scripts/compare_python.py --stream big.ndjson
    scripts/compare_python.py --small

Each run is a process of its own, in which the tool has first read a tiny file. tapemill's `read_polars` fills a polars
frame, and each peer its own kind of table. `read` is `polars.DataFrame(tapemill.read(FILE))`. `polars` has its default
inference, from 100 records; `polars-all` infers from every record, as tapemill does. Only row counts are checked.
"""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
import warnings
from collections.abc import Callable, Sized
from itertools import takewhile
from pathlib import Path

OURS = "tapemill"
TOOLS = [OURS, "read", "polars", "polars-all", "pyarrow", "duckdb", "pandas"]


def reader(tool: str, threads: int) -> Callable[[str], Sized]:
    os.environ["POLARS_MAX_THREADS"] = str(threads)
    if tool == "pyarrow":
        import pyarrow.json

        pyarrow.set_cpu_count(threads)
        return lambda file: pyarrow.json.read_json(file)
    if tool == "duckdb":
        import duckdb

        db = duckdb.connect(config={"threads": threads})
        return lambda file: db.read_json(file, format="newline_delimited").to_arrow_table()
    if tool == "pandas":
        import pandas

        return lambda file: pandas.read_json(file, lines=True)
    import polars
    import tapemill

    if tool == OURS:
        return lambda file: tapemill.read_polars(file, threads=threads)
    if tool == "read":
        return lambda file: polars.DataFrame(tapemill.read(file, threads=threads))
    return lambda file: polars.read_ndjson(file, infer_schema_length=100 if tool == "polars" else None)


def time_once(tool: str, threads: str, file: str) -> None:
    """Prints the seconds and the rows."""
    read = reader(tool, int(threads))
    with tempfile.NamedTemporaryFile("w", suffix=".ndjson") as tiny:
        print('{"a":1}', file=tiny, flush=True)
        read(tiny.name)
    start = time.perf_counter()
    table = read(file)
    print(time.perf_counter() - start, len(table))


def stream_once(way: str, threads: str, file: str) -> None:
    """Prints the seconds, the rows, and how far the peak of memory has risen since the imports, in MiB."""
    import duckdb
    import pyarrow  # noqa: F401 (DuckDB would import it later)
    import tapemill

    def peak() -> float:
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1 << 20 if sys.platform == "darwin" else 1 << 10)

    db, before, start = duckdb.connect(config={"threads": threads}), peak(), time.perf_counter()
    table = tapemill.read(file, threads=int(threads))
    if way == "DuckDB":
        rows = db.from_arrow(table).aggregate("count(*), count(columns(*))").fetchall()[0][0]
    else:
        rows = sum(map(len, table.batches()))
    print(time.perf_counter() - start, rows, peak() - before)


def child(*arguments: object) -> list[float]:
    """The numbers that a child process prints, or none if it fails."""
    command = [sys.executable, __file__, "--child", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return [] if done.returncode else [float(number) for number in done.stdout.split()]


def best_times(file: Path, tools: list[str], threads: int, rounds: int) -> dict[str, float]:
    """A tool that fails or loses rows is left out.

    Its runs follow each other, as a virtual machine may be slow to get back memory that has been free for a while.
    """
    best: dict[str, list[float]] = {}
    for tool in tools:
        runs = list(takewhile(bool, (child("time", tool, threads, file) for _ in range(rounds))))
        if runs and runs[0][1] == best.get(OURS, runs[0])[1]:
            best[tool] = min(runs)
        elif tool == OURS:
            sys.exit(f"{OURS} failed on {file}")
    return {tool: seconds for tool, (seconds, _) in best.items()}


def compare(files: list[Path], peers: list[str], threads: int, rounds: int) -> None:
    print(f"{'':20}{'MB':>6}{'GB/s':>7}" + "".join(f"{peer:>12}" for peer in peers))
    ratios: dict[str, list[float]] = {peer: [] for peer in peers}
    for file in files:
        times, size = best_times(file, [OURS, *peers], threads, rounds), file.stat().st_size
        row = f"{file.name:20}{size / 1e6:6.0f}{size / times[OURS] / 1e9:7.2f}"
        for peer in peers:
            ratios[peer] += [times[peer] / times[OURS]] if peer in times else []
            row += f"{ratios[peer][-1]:11.1f}x" if peer in times else f"{'fails':>12}"
        print(row, flush=True)
    means = (f"{statistics.geometric_mean(found):11.1f}x" if found else " " * 12 for found in ratios.values())
    print(f"{'geometric mean':33}{''.join(means)}")


def stream(file: Path, threads: int) -> None:
    for way in ("DuckDB", "nothing"):
        seconds, rows, risen = child("stream", way, threads, file) or sys.exit(f"{OURS} failed on {file}")
        size = file.stat().st_size / 1e9
        print(f"{size:.2f} GB into {way}: {rows:.0f} rows in {seconds:.2f} s, and the peak rose by {risen:.0f} MiB")


def small() -> None:
    import tapemill

    timed_import = "import time; start = time.perf_counter(); import tapemill; print(time.perf_counter() - start)"
    imports = [float(subprocess.check_output([sys.executable, "-c", timed_import])) for _ in range(21)]
    print(f"{'import':20}{statistics.median(imports) * 1e3:7.2f} ms")
    data = b"".join(b'{"id":%d,"name":"user %d","tags":["a","b"],"score":1.5}\n' % (n, n) for n in range(19))
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "in.ndjson")
        file.write_bytes(data)
        calls: dict[str, Callable[[], object]] = {
            "validate": lambda: tapemill.validate(data),
            "schema": lambda: tapemill.schema(data),
            "bytes to polars": lambda: tapemill.read_polars(data),
            "a file to polars": lambda: tapemill.read_polars(file),
            "convert to Parquet": lambda: tapemill.convert(file, os.devnull, format="parquet"),
        }
        for name, call in calls.items():
            median = statistics.median(timeit.repeat(call, number=1, repeat=1001))
            print(f"{name:20}{median * 1e3:7.2f} ms for {len(data)} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="NDJSON files")
    parser.add_argument("--threads", type=int, default=os.cpu_count() or 1)
    parser.add_argument("--rounds", type=int, default=3, help="runs of each tool, of which the best counts")
    parser.add_argument("--peer", action="append", choices=TOOLS[1:], help="only this peer; may be repeated")
    parser.add_argument("--stream", type=Path, metavar="FILE", help="measure the memory of streaming FILE")
    parser.add_argument("--small", action="store_true", help="time the import, and calls on 1 KB")
    parser.add_argument("--child", nargs=4, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        warnings.simplefilter("ignore")
        (time_once if args.child[0] == "time" else stream_once)(*args.child[1:])
    elif not (args.files or args.stream or args.small) or args.rounds < 1:
        parser.error("give files and at least one round, --stream or --small")
    if args.files:
        compare(args.files, args.peer or TOOLS[1:], args.threads, args.rounds)
    if args.stream:
        stream(args.stream, args.threads)
    if args.small:
        small()


if __name__ == "__main__":
    main()
