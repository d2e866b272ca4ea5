"""The queries that compare_parsers times: chosen from a file's first records, and spelled for jq and DuckDB too."""

import json
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

QUERY_JOBS = ["select", "where"]
TOOLS = ["jq", "duckdb"]
SAMPLE = 2000
PASSING = 0.01
# Keys that no tool needs quotes for, and strings that need no escape and that no tool takes for a time.
PLAIN_KEY = re.compile(r"[A-Za-z_]\w*", re.ASCII)
PLAIN_TEXT = re.compile(r"[A-Za-z][A-Za-z0-9 ]*")
TIME = re.compile(r"\d{4}-\d\d-\d\d")

Steps = tuple[str, ...]


@dataclass
class Query:
    """Top-level fields to select, and the test `path > bound`. In a path, `?` is any element of a list."""

    fields: list[str]
    path: Steps
    bound: float | str

    def text(self, job: str) -> str:
        return ",".join(self.fields) if job == "select" else f"{'.'.join(self.path)} > {json.dumps(self.bound)}"

    def jq(self, job: str) -> str:
        if job == "select":
            return "{" + ",".join(self.fields) + "}"
        path = "." + "".join("[]?" if step == "?" else f'["{step}"]?' for step in self.path)
        kind = "strings" if isinstance(self.bound, str) else "numbers"
        return f"select(any({path} | {kind}; . > {json.dumps(self.bound)}))"

    def sql(self, job: str) -> str:
        """Reads the file that is its parameter. Values stay JSON, so no schema is inferred."""
        if job == "select":
            columns = ", ".join(f"'{key}': 'JSON'" for key in self.fields)
            return f"FROM read_ndjson(?, columns = {{{columns}}})"
        path = "$" + "".join("[*]" if step == "?" else f".{step}" for step in self.path)
        kind, bound = ("VARCHAR", f"'{self.bound}'") if isinstance(self.bound, str) else ("DOUBLE", self.bound)
        found = f"json_extract_string(json, '{path}')"
        value = f"list_max(TRY_CAST({found} AS {kind}[]))" if "?" in self.path else f"TRY_CAST({found} AS {kind})"
        return f"FROM read_ndjson_objects(?) WHERE {value} > {bound}"


def leaves(value: Any, path: Steps = ()) -> Iterator[tuple[Steps, Any]]:
    if isinstance(value, dict):
        for key in filter(PLAIN_KEY.fullmatch, value):
            yield from leaves(value[key], (*path, key))
    elif isinstance(value, list):
        for element in value:
            yield from leaves(element, (*path, "?"))
    elif path and type(value) in (int, float, str) and not TIME.match(str(value)):
        yield path, value


@cache
def query_for(file: Path) -> Query:
    """The first and the last of the fields that are usually scalars, and the test that passes closest to 1%."""
    with file.open("rb") as lines:
        records = [record for record in map(json.loads, islice(lines, SAMPLE)) if isinstance(record, dict)]
    keys = list(filter(PLAIN_KEY.fullmatch, records[0])) if records else []
    scalars = [key for key in keys if not isinstance(records[0][key], dict | list)]
    fields = scalars if len(scalars) > 1 else keys

    # For each path and kind, the greatest value in each record that has one.
    greatest: dict[tuple[Steps, bool], dict[int, Any]] = {}
    for number, record in enumerate(records):
        for path, value in leaves(record):
            known = greatest.setdefault((path, isinstance(value, str)), {})
            known[number] = max(known.get(number, value), value)
    tests = []
    for (path, is_text), known in greatest.items():
        values = sorted(known.values(), reverse=True)
        edge = values[min(round(PASSING * len(records)), len(values) - 1)]
        for bound in [edge, *islice((value for value in values if value < edge), 1)]:
            if is_text and not (bound := "".join(PLAIN_TEXT.findall(bound[:24])[:1])):
                continue
            share = sum(value > bound for value in values) / len(records)
            # Of the tests that are close enough, take one that most records have a value for, then a shallow one.
            miss = max(abs(share - PASSING), PASSING / 2)
            tests.append(((miss, -round(len(values) / len(records), 1), len(path)), path, bound))
    if not fields or not tests:
        raise ValueError("its first lines are no objects with plain keys")
    _, path, bound = min(tests, key=lambda test: test[0])
    return Query(list(dict.fromkeys([fields[0], fields[-1]])), path, bound)


def time_tool(tool: str, job: str, file: Path) -> tuple[float, int]:
    """The seconds that one thread takes from the file to a temporary one, and the lines in that."""
    query = query_for(file)
    with tempfile.NamedTemporaryFile() as out:
        if tool == "jq":
            start = time.perf_counter()
            subprocess.run(["jq", "-c", query.jq(job), file.resolve()], stdout=out, check=True)
        else:
            import duckdb

            connection = duckdb.connect(config={"threads": 1})
            target = out.name.replace("'", "''")
            start = time.perf_counter()
            connection.execute(f"COPY ({query.sql(job)}) TO '{target}' (FORMAT json)", [str(file.resolve())])
        seconds = time.perf_counter() - start
        with open(out.name, "rb") as written:
            return seconds, sum(1 for _ in written)
