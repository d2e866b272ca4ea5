#!/usr/bin/env python3
"""Times the command line's features against its plain conversion, on the NDJSON files given, and prints a table.

Each figure is the best of several whole processes, with the variants taking turns. Unless a row says otherwise it has one
thread, and writes Ion to /dev/null. Needs Linux, and room in TMPDIR for five copies of the largest file.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parent.parent
# The row, the variant whose speed it gives, and the variant that it is held against.
RATIOS = [
    ("two threads / one", "two", "plain"),
    ("one-line array / NDJSON", "array", "plain"),
    ("one-line array / NDJSON, two threads", "array two", "two"),
    ("--records / NDJSON", "envelope", "plain"),
    ("--records / NDJSON, two threads", "envelope two", "two"),
    ("--verify sample / off", "plain", "unverified"),
    ("--recover / plain", "recover", "plain"),
    ("--recover, a bad line in 1,000 / none", "damaged", "recover"),
    ("--dialect sneller / standard", "sneller", "plain"),
    ("a pipe / a file", "pipe", "plain"),
    ("file to file / plain, plus a plain write", "file", "plain and write"),
    ("cat / plain", "cat", "plain"),
]


def seconds(*command: str | Path, stdin: Path | None = None) -> float:
    start = time.perf_counter()
    feeder = subprocess.Popen(["cat", "--", stdin], stdout=subprocess.PIPE) if stdin else None
    done = subprocess.run(
        command, stdin=feeder.stdout if feeder else None, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False
    )
    if done.returncode or (feeder and feeder.wait()):
        sys.exit(f"measure_cli: {done.stderr.decode(errors='replace')}")
    return time.perf_counter() - start


def write_seconds(target: Path) -> float:
    """Writes as many bytes as `target` has in its place, from a buffer that stays in cache."""
    piece, pieces = bytes(1 << 20), target.stat().st_size >> 20
    target.unlink()
    start = time.perf_counter()
    with target.open("wb", buffering=0) as file:
        for _ in range(pieces):
            file.write(piece)
    return time.perf_counter() - start


def measure(binary: Path, file: Path, folder: Path, rounds: int) -> dict[str, float]:
    lines = file.read_bytes().splitlines()
    plain, array, envelope, damaged, ion = (folder / name for name in ("p.ndjson", "a", "e", "d.ndjson", "out.ion"))
    shutil.copyfile(file, plain)
    array.write_bytes(b"[" + b",".join(lines) + b"]")
    envelope.write_bytes(b'{"data":{"edges":' + array.read_bytes() + b'},"next":null}')
    damaged.write_bytes(b"".join(line[: -3 if n % 1000 == 500 else None] + b"\n" for n, line in enumerate(lines)))
    os.sync()
    one, two = (binary, "convert", "-j1"), (binary, "convert", "-j2")
    best: dict[str, float] = {}
    for _ in range(rounds):
        ion.unlink(missing_ok=True)
        times = {
            "plain": seconds(*one, plain),
            "two": seconds(*two, plain),
            "array": seconds(*one, array),
            "array two": seconds(*two, array),
            "envelope": seconds(*one, envelope, "--records", "data.edges"),
            "envelope two": seconds(*two, envelope, "--records", "data.edges"),
            "unverified": seconds(*one, plain, "--verify", "off"),
            "recover": seconds(*one, plain, "--recover"),
            "damaged": seconds(*one, damaged, "--recover"),
            "sneller": seconds(*one, plain, "--dialect", "sneller"),
            "pipe": seconds(*one, stdin=plain),
            "file": seconds(*one, plain, "-o", ion),
            "cat": seconds(binary, "cat", "-j1", ion),
            "write": write_seconds(ion),
        }
        best = {name: min(value, best.get(name, value)) for name, value in times.items()}
    return best | {"plain and write": best["plain"] + best["write"]}


def main() -> None:
    usage = argparse.ArgumentParser(description=__doc__)
    usage.add_argument("files", metavar="FILE", nargs="+", type=Path)
    usage.add_argument("--binary", type=Path, default=ROOT / "target" / "release" / "tapemill")
    usage.add_argument("--rounds", type=int, default=5)
    options = usage.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        results = [measure(options.binary.resolve(), file, Path(folder), options.rounds) for file in options.files]

    def row(label: str, values: list[float]) -> None:
        print(f"| {label} | " + " | ".join(f"{value:.2f}" for value in [*values, geometric_mean(values)]) + " |")

    print("| | " + " | ".join(file.stem for file in options.files) + " | geometric mean |")
    print("|---|" + "--:|" * (len(results) + 1))
    row("plain, GB/s", [file.stat().st_size / best["plain"] / 1e9 for file, best in zip(options.files, results)])
    for label, variant, against in RATIOS:
        row(label, [best[against] / best[variant] for best in results])


if __name__ == "__main__":
    main()
