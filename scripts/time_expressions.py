#!/usr/bin/env python3
"""The Python side of `benches/features.rs`: evaluates each line of standard input, and prints the seconds that it took.

A line is a file's name and an expression, in which `file` is that name and `data` the file's bytes.
"""

import functools
import os
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import IO


def piped(file: str) -> IO[bytes] | None:
    return subprocess.Popen(["cat", file], stdout=subprocess.PIPE).stdout


def main() -> None:
    os.environ["POLARS_MAX_THREADS"] = "1"
    warnings.simplefilter("ignore")
    import duckdb
    import polars
    import pyarrow
    import tapemill

    # pyarrow imports more at its first use.
    pyarrow.table(tapemill.read(b"1"))
    functions = ("convert", "read", "read_polars", "scan_polars", "schema", "validate")
    names = {name: functools.partial(getattr(tapemill, name), threads=1) for name in functions}
    tools = {"polars": polars, "pyarrow": pyarrow, "db": duckdb.connect(config={"threads": 1})}
    content = functools.lru_cache(1)(lambda file: Path(file).read_bytes())
    for line in sys.stdin:
        file, expression = line.split(" ", 1)
        code = compile(expression, "<line>", "eval")
        data = content(file) if "data" in code.co_names else None
        scope = {**names, **tools, "piped": piped, "null": os.devnull, "file": file, "data": data}
        start = time.perf_counter()
        result = eval(code, scope)
        print(time.perf_counter() - start, flush=True)
        del result


if __name__ == "__main__":
    main()
