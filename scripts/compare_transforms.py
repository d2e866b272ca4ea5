#!/usr/bin/env python3
"""Time transforms against plain conversion, NDJSON to NDJSON on one thread, and print a Markdown table.

The specs are made from each file's first record: a shift of a dozen of its values (all, if it has fewer), and a
modify that calls five functions. The sides take turns, and each one's best time counts.
"""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Keys = tuple[str | int, ...]
SHIFTED_FIELDS = 12


def leaves(value: Any, keys: Keys = ()) -> Iterator[tuple[Keys, Any]]:
    if isinstance(value, dict | list) and value:
        for key, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, (*keys, key))
    else:
        yield keys, value


def shift_spec(record: Any) -> Any:
    """Takes values from all over the record, and puts every third in a nested object."""
    paths = [keys for keys, _ in leaves(record)]
    count = min(SHIFTED_FIELDS, len(paths))
    spec: dict[str, Any] = {}
    for n in range(count):
        *parents, last = paths[n * len(paths) // count]
        branch = spec
        for key in parents:
            branch = branch.setdefault(literal(key), {})
        branch[literal(last)] = f"details.field{n}" if n % 3 == 2 else f"field{n}"
    return [{"operation": "shift", "spec": spec}]


def literal(key: str | int) -> str:
    return "".join(f"\\{c}" if c in "@$&#*[]" else c for c in str(key))


def lookup(keys: Keys) -> str:
    steps = (f"[{key}]" if isinstance(key, int) else "." + literal(key).replace(".", "\\.") for key in keys)
    return f"@(1,{''.join(steps).removeprefix('.')})"


def modify_spec(record: Any) -> Any:
    """Works on the record's first two strings, or else on its first two values."""
    found = list(leaves(record))
    strings = [lookup(keys) for keys, value in found if isinstance(value, str)]
    if len(strings) >= 2:
        a, b = strings[:2]
        calls = [f"toUpper({b})", f"concat({a},' ',{b})", f"substring({a},0,2)", f"size({a})", f"leftPad({b},12,'0')"]
    else:
        a, b = (lookup(keys) for keys, _ in found[:2])
        calls = [f"abs({a})", f"concat({a},' ',{b})", f"max({a},{b})", f"toInteger({a})", f"divideAndRound(2,{a},{b})"]
    return [{"operation": "modify-overwrite-beta", "spec": {f"made{n}": f"={call}" for n, call in enumerate(calls)}}]


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def measure(binary: str, file: Path, folder: Path, rounds: int) -> list[float]:
    """The best speeds in GB/s of input: plain, shift, modify and flatten."""
    with file.open("rb") as lines:
        record = json.loads(lines.readline())
    sides: list[list[str]] = [[]]
    for name, spec in (("shift", shift_spec(record)), ("modify", modify_spec(record))):
        path = folder / f"{file.stem}-{name}.json"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(spec))
        sides.append(["--jolt", str(path)])
    sides.append(["--flatten"])
    convert = [binary, "convert", str(file), "--format", "ndjson", "--threads", "1", "--quiet"]
    times = [[seconds(convert + side) for side in sides] for _ in range(rounds)]
    return [file.stat().st_size / min(side) / 1e9 for side in zip(*times, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="NDJSON files of some hundred MB")
    parser.add_argument("--binary", default="target/release/tapemill")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--specs", type=Path, help="a folder to keep the specs in")
    args = parser.parse_args()
    print("| GB/s | plain | shift | modify | flatten |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for file in args.files:
            plain, *others = measure(args.binary, file, args.specs or Path(scratch), args.rounds)
            cells = [f"{plain:.2f}", *(f"{speed:.2f} ({speed / plain:.2f}x)" for speed in others)]
            print(f"| {file.stem} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
