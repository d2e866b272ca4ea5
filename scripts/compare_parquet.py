#!/usr/bin/env python3
"""Time NDJSON to Parquet in tapemill, DuckDB, polars, pyarrow and ClickHouse, with the same codec and threads.

    pip install duckdb polars pyarrow chdb
    scripts/compare_parquet.py --binary target/release/tapemill data/*.ndjson

Each run is a process of its own. tapemill is timed from start to exit, a peer only after Python has imported it.
A peer first runs with its default sampling; if that fails, it is timed again with inference from every record.
Only the row count of each output is checked, so a peer that rounds or drops values still counts.
"""

import argparse
import importlib
import json
import os
import resource
import signal
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

MIB = 1 << 20
OURS = "tapemill"
LARGEST_BLOCK = (1 << 31) - 1


@dataclass(frozen=True)
class Task:
    tool: str
    source: str
    out: str
    codec: str
    threads: int
    most_seconds: int
    most_memory: int
    thorough: bool = False


@dataclass(frozen=True)
class Result:
    seconds: float
    peak: int
    size: int
    rows: int
    thorough: bool


class RunFailed(Exception):
    pass


class OverLimit(RunFailed):
    pass


def with_duckdb(duckdb: Any, task: Task) -> None:
    with duckdb.connect(config={"threads": task.threads, "temp_directory": str(Path(task.out).parent)}) as db:
        options = {"sample_size": -1} if task.thorough else {}
        rows = db.read_json(task.source, format="newline_delimited", **options)
        rows.write_parquet(task.out, compression="uncompressed" if task.codec == "none" else task.codec)


def with_polars(polars: Any, task: Task) -> None:
    options = {"infer_schema_length": None} if task.thorough else {}
    rows = polars.scan_ndjson(task.source, **options)
    rows.sink_parquet(task.out, compression="uncompressed" if task.codec == "none" else task.codec)


def with_pyarrow(pyarrow: Any, task: Task) -> None:
    pyarrow.set_cpu_count(task.threads)
    pyarrow.set_io_thread_count(task.threads)
    options = pyarrow.json.ReadOptions(block_size=LARGEST_BLOCK if task.thorough else None)
    pyarrow.parquet.write_table(pyarrow.json.read_json(task.source, options), task.out, compression=task.codec)


def with_chdb(chdb: Any, task: Task) -> None:
    def quoted(text: str) -> str:
        return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"

    settings = [
        f"max_threads = {task.threads}",
        f"max_parsing_threads = {task.threads}",
        f"output_format_parquet_compression_method = {quoted(task.codec)}",
    ]
    if task.thorough:
        settings += [f"input_format_max_{unit}_to_read_for_schema_inference = {1 << 62}" for unit in ("rows", "bytes")]
    chdb.query(
        f"INSERT INTO FUNCTION file({quoted(task.out)}, Parquet) "
        f"SELECT * FROM file({quoted(task.source)}, JSONEachRow) SETTINGS {', '.join(settings)}"
    )


# Each peer's converter, and the modules to import before the clock starts.
PEERS: dict[str, tuple[Callable[[Any, Task], None], list[str]]] = {
    "duckdb": (with_duckdb, ["duckdb"]),
    "polars": (with_polars, ["polars"]),
    "pyarrow": (with_pyarrow, ["pyarrow", "pyarrow.json", "pyarrow.parquet"]),
    "chdb": (with_chdb, ["chdb"]),
}


def peak_bytes(usage: resource.struct_rusage) -> int:
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def watch_memory(most: int) -> None:
    """Where keys are ids, some peers would take all the memory that there is."""
    while peak_bytes(resource.getrusage(resource.RUSAGE_SELF)) <= most:
        time.sleep(0.05)
    os.kill(os.getpid(), signal.SIGKILL)


def run_peer(task: Task) -> None:
    """Runs in the child process, and prints the seconds taken."""
    os.environ["POLARS_MAX_THREADS"] = str(task.threads)
    convert, names = PEERS[task.tool]
    modules = [importlib.import_module(name) for name in names]
    if task.tool == "chdb":
        modules[0].query("SELECT 1")  # Starts the engine.
    threading.Thread(target=watch_memory, args=[task.most_memory], daemon=True).start()
    signal.alarm(task.most_seconds)
    start = time.perf_counter()
    convert(modules[0], task)
    print(time.perf_counter() - start)


def count_rows(path: str) -> int:
    """In a process of its own, as a child's peak memory starts from its parent's."""
    code = "import sys, pyarrow.parquet as pq; print(pq.read_metadata(sys.argv[1]).num_rows)"
    done = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True, check=False)
    if done.returncode:
        raise RunFailed("its output cannot be read")
    return int(done.stdout)


def measure(task: Task, binary: str) -> Result:
    if task.tool == OURS:
        flags = ["--compression", task.codec, "-j", str(task.threads)]
        command = [binary, "convert", task.source, "-o", task.out, *flags]
    else:
        command = [sys.executable, __file__, "--child", json.dumps(asdict(task))]
    Path(task.out).unlink(missing_ok=True)
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=stdout, stderr=stderr) as child:
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        stdout.seek(0)
        stderr.seek(0)
        if status and (status == signal.SIGALRM or peak_bytes(usage) > task.most_memory):
            raise OverLimit(f"stopped after {seconds:.0f} s, at {peak_bytes(usage) // MIB} MiB")
        if status:
            lines = stderr.read().decode(errors="replace").strip().splitlines() or [f"wait status {status}"]
            raise RunFailed(ascii(next((line for line in reversed(lines) if "rror" in line), lines[-1])[:90]))
        if task.tool != OURS:
            seconds = float(stdout.read().split()[-1])
    return Result(
        seconds,
        peak_bytes(usage),
        Path(task.out).stat().st_size,
        count_rows(task.out),
        task.thorough,
    )


def warm(source: Path) -> None:
    """Brings the file into the page cache, or the first tool would pay for the disk."""
    with source.open("rb") as file:
        while file.read(MIB):
            pass


def compare(tasks: list[Task], binary: str, rounds: int) -> dict[str, Result | str]:
    """Each tool's best run, or why it has none. The tools take turns, so that a slow spell hits them all."""
    best: dict[str, Result | str] = {}
    for _ in range(rounds):
        for task in tasks:
            known = best.get(task.tool)
            if isinstance(known, str):
                continue
            modes = [known.thorough] if known else [False] if task.tool == OURS else [False, True]
            for thorough in modes:
                try:
                    result = measure(replace(task, thorough=thorough), binary)
                except RunFailed as failure:
                    best[task.tool] = str(failure)
                    if isinstance(failure, OverLimit):
                        break
                else:
                    best[task.tool] = known if known and known.seconds < result.seconds else result
                    break
    return best


def report(source: Path, results: dict[str, Result | str]) -> float | None:
    """Prints a table, and gives the fastest peer's time over tapemill's."""
    size, ours = source.stat().st_size, results[OURS]
    if isinstance(ours, str):
        sys.exit(f"{OURS} failed on {source}: {ours}")
    print(f"\n{source.name}: {size / 1e6:.0f} MB, {ours.rows} rows")
    print(f"  {'tool':9}{'seconds':>9}{'GB/s':>7}{'ratio':>7}{'out MB':>9}{'peak MiB':>10}")
    ratios = []
    for tool, result in results.items():
        if isinstance(result, str):
            print(f"  {tool:9}  failed: {result}")
        elif result.rows != ours.rows:
            print(f"  {tool:9}  failed: wrote {result.rows} rows")
        else:
            ratio = result.seconds / ours.seconds
            ratios += [ratio] if tool != OURS else []
            print(
                f"  {tool:9}{result.seconds:9.3f}{size / result.seconds / 1e9:7.2f}{ratio:7.1f}"
                f"{result.size / 1e6:9.2f}{result.peak / MIB:10.0f}{'  full inference' if result.thorough else ''}"
            )
    sys.stdout.flush()
    return min(ratios, default=None)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, help="NDJSON files")
    parser.add_argument("--binary", default="target/release/tapemill")
    parser.add_argument("--codec", choices=["snappy", "zstd", "none"], default="snappy")
    parser.add_argument("--threads", type=int, default=os.cpu_count() or 1)
    parser.add_argument(
        "--rounds",
        type=int,
        default=3,
        help="runs of each tool, of which the best counts",
    )
    parser.add_argument("--most-seconds", type=int, default=60, help="stop a peer that takes longer")
    parser.add_argument("--most-mib", type=int, default=4096, help="stop a peer that takes more memory")
    parser.add_argument(
        "--peer",
        action="append",
        choices=list(PEERS),
        help="only this peer; may be repeated",
    )
    parser.add_argument("--child", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        run_peer(Task(**json.loads(args.child)))
        return
    if not args.files or args.rounds < 1:
        parser.error("give at least one file and one round")
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        out = str(Path(folder, "out.parquet"))
        for source in args.files:
            warm(source)
            tools = [OURS, *(args.peer or PEERS)]
            settings = (
                args.codec,
                args.threads,
                args.most_seconds,
                args.most_mib * MIB,
            )
            tasks = [Task(tool, str(source.resolve()), out, *settings) for tool in tools]
            ratios.append(report(source, compare(tasks, args.binary, args.rounds)))
    if known := [ratio for ratio in ratios if ratio]:
        print(
            f"\nThe fastest peer over {OURS}, on {len(known)} files with {args.codec} and {args.threads} threads: "
            f"least {min(known):.1f}x, geometric mean {statistics.geometric_mean(known):.1f}x"
        )


if __name__ == "__main__":
    main()
