"""Converts JSON to a folder of parts on Apache Spark, with one tapemill process for each split.

    spark-submit spark_convert.py 's3://logs/2026/**/*.ndjson' -o s3://lake/2026/ -- --format parquet

What follows `--` goes to `tapemill convert`.
"""

from __future__ import annotations

import argparse
import ctypes
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pyspark import SparkConf, SparkContext, SparkFiles, TaskContext

SHIPPED_BINARY = "tapemill"
MOST_PARTS = 100_000
MERGED_AT_ONCE = 256
FORMAT_OF_SUFFIX = {
    ".ndjson": "ndjson",
    ".jsonl": "ndjson",
    ".json": "json",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".feather": "arrow",
    ".arrows": "arrow-stream",
}
ACCESS_FLAGS = ("--anonymous", "--instance-metadata")
READ_FILE_FLAGS = ("--hints", "--jolt", "--jolt-context")
WRITE_FLAGS = ("--align", "--dialect", "--compression", "--upload-part-size")
REFUSED_FLAGS = {
    "--envelope": "every task would write the one file",
    "--rejects": "every task would write the one file",
    "--max-errors": "each task would count its own",
    "--part-size": "there is one part for each split; use --split-size",
    "--split": "the job plans its own",
    "--output": "give it before the --",
}


class TapemillError(Exception):
    """A run of tapemill failed, or the job cannot be run as given."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


@dataclass(frozen=True)
class Flags:
    """Arguments for tapemill. Files travel as their content, since executors cannot see the driver's disk."""

    words: tuple[str, ...] = ()
    files: Mapping[str, bytes] = field(default_factory=dict)

    def __add__(self, other: Flags) -> Flags:
        return Flags(self.words + other.words, {**self.files, **other.files})

    @contextmanager
    def spelled(self) -> Iterator[list[str]]:
        with tempfile.TemporaryDirectory(prefix="tapemill-") as folder:
            paths = {flag: Path(folder, flag.lstrip("-")) for flag in self.files}
            for flag, path in paths.items():
                path.write_bytes(self.files[flag])
            yield [*self.words, *(f"{flag}={path}" for flag, path in paths.items())]


@dataclass(frozen=True)
class Job:
    binary: str
    inputs: tuple[str, ...]
    folder: str
    extension: str
    access: tuple[str, ...]
    plan: tuple[str, ...]
    read: Flags
    write: Flags

    @property
    def needs_schema(self) -> bool:
        return self.extension in ("parquet", "arrow", "arrows") and "--schema" not in self.write.files


@dataclass(frozen=True)
class Part:
    name: str
    stats: Mapping[str, int]
    warnings: Sequence[str]


def parse_job(arguments: Sequence[str]) -> Job:
    cut = arguments.index("--") if "--" in arguments else len(arguments)
    ours = argparse.ArgumentParser(
        description=__doc__,
        usage="%(prog)s INPUT... -o DIR/ [--split-size SIZE] [--binary PATH] [-- CONVERT OPTIONS]",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    ours.add_argument("inputs", nargs="+", metavar="INPUT", help="files, folders, globs or URLs")
    ours.add_argument("-o", "--output", required=True, metavar="DIR/", help="a shared folder or an s3:// prefix")
    ours.add_argument("--split-size", default="512MiB", metavar="SIZE", help="input for each task (512MiB)")
    ours.add_argument("--binary", default="tapemill", metavar="PATH", help="the program to ship (tapemill on PATH)")
    args = ours.parse_args(arguments[:cut])
    binary = shutil.which(args.binary)
    if binary is None:
        ours.error(f"{args.binary!r} is not a program here; name tapemill with --binary")
    if not args.output:
        ours.error("the output has no name")

    theirs = argparse.ArgumentParser(prog=ours.prog, usage=ours.usage, add_help=False, allow_abbrev=False)
    valued = ("--format", "--ndjson", "--records", "--schema", "--patience")
    for flag in (*valued, *READ_FILE_FLAGS, *WRITE_FLAGS, *REFUSED_FLAGS):
        theirs.add_argument(flag, dest=flag)
    for flag in (*ACCESS_FLAGS, "--stats"):
        theirs.add_argument(flag, dest=flag, action="store_true", default=None)
    known, others = theirs.parse_known_args(arguments[cut + 1 :])
    given = {flag: value for flag, value in vars(known).items() if value is not None}
    for flag in given.keys() & REFUSED_FLAGS.keys():
        ours.error(f"{flag} does not work here: {REFUSED_FLAGS[flag]}")
    if given.get("--records") == "auto":
        ours.error("--records auto could choose differently in each task; give the path")

    def words(*flags: str) -> tuple[str, ...]:
        return tuple(f"{flag}={given[flag]}" for flag in flags if flag in given)

    def files(*flags: str) -> dict[str, bytes]:
        try:
            return {flag: Path(given[flag]).read_bytes() for flag in flags if flag in given}
        except OSError as error:
            ours.error(str(error))

    folder = (args.output if "://" in args.output else os.path.abspath(args.output)).rstrip("/")
    compression = next((suffix for suffix in (".zst", ".gz") if folder.lower().endswith(suffix)), "")
    plain = folder.lower().removesuffix(compression)
    form = given.get("--format", FORMAT_OF_SUFFIX.get(Path(plain).suffix, "ion")).replace("jsonl", "ndjson")
    access = tuple(flag for flag in ACCESS_FLAGS if flag in given) + words("--patience")
    return Job(
        binary=os.path.abspath(binary),
        inputs=tuple(args.inputs),
        folder=folder + "/",
        extension=form.replace("arrow-stream", "arrows") + compression,
        access=access,
        plan=(f"--size={args.split_size}", *words("--ndjson")),
        read=Flags((*others, *access, *words("--ndjson", "--records")), files(*READ_FILE_FLAGS)),
        write=Flags(words("--format", *WRITE_FLAGS), files("--schema")),
    )


def tapemill(binary: str, *arguments: str, stdin: bytes = b"") -> tuple[bytes, list[str]]:
    """Gives standard output, and the lines of standard error."""
    on_start = None
    if sys.platform == "linux":
        # A killed task takes its process along, which could otherwise write into a later job's folder.
        pr_set_pdeathsig = 1
        on_start = partial(ctypes.CDLL(None).prctl, pr_set_pdeathsig, int(signal.SIGKILL))
    done = subprocess.run([binary, *arguments], input=stdin, capture_output=True, preexec_fn=on_start, check=False)
    messages = done.stderr.decode(errors="replace").rstrip("\n")
    if done.returncode != 0:
        message = messages or f"tapemill ended with status {done.returncode}"
        raise TapemillError(message, 2 if done.returncode == 2 else 1)
    return done.stdout, messages.split("\n") if messages else []


def run_task(command: str, split: str, flags: Flags) -> tuple[bytes, list[str]]:
    task = TaskContext.get()
    if task is not None and not any(word.startswith(("-j", "--threads")) for word in flags.words):
        flags += Flags((f"--threads={max(1, int(task.cpus()))}",))
    with flags.spelled() as words:
        return tapemill(SparkFiles.get(SHIPPED_BINARY), command, f"--split={split}", *words)


def infer_split(job: Job, split: str) -> bytes:
    return run_task("schema", split, job.read + Flags(("--json",)))[0]


def convert_split(job: Job, numbered: tuple[int, str]) -> Part:
    """A part's name and bytes depend only on its split, and it appears whole, so a second attempt changes nothing."""
    number, split = numbered
    name = f"part-{number:05}.{job.extension}"
    output = Flags((f"--output={job.folder}{name}", "--stats"))
    *warnings, stats = run_task("convert", split, job.read + job.write + output)[1]
    return Part(name, json.loads(stats), warnings)


def merge(binary: str, schemas: Sequence[bytes]) -> bytes:
    """Merges in input order, which is the order of the columns."""
    if len(schemas) > MERGED_AT_ONCE:
        starts = range(0, len(schemas), MERGED_AT_ONCE)
        return merge(binary, [merge(binary, schemas[start : start + MERGED_AT_ONCE]) for start in starts])
    with tempfile.TemporaryDirectory(prefix="tapemill-") as folder:
        paths = [Path(folder, f"{number}.json") for number in range(len(schemas))]
        for path, schema in zip(paths, schemas, strict=True):
            path.write_bytes(schema)
        return tapemill(binary, "schema", "--json", "--merge", *map(str, paths))[0]


def plan(job: Job) -> list[str]:
    """Checks the options on empty input and lists the splits, before anything is removed."""
    with (job.read + job.write).spelled() as words, tempfile.TemporaryDirectory(prefix="tapemill-") as folder:
        try:
            # Under the folder's own name, so that the extension of a format that cannot be written is refused.
            tapemill(job.binary, "convert", "-", f"--output={folder}/empty-{Path(job.folder).name}", *words)
        except TapemillError as error:
            # Any other failure may be this machine's alone, such as a backend that only the executors have.
            if error.status == 2:
                raise
    lines, warnings = tapemill(job.binary, "splits", *job.plan, *job.access, "--", *job.inputs)
    for warning in warnings:
        print(warning, file=sys.stderr)
    splits = [line.decode() for line in lines.splitlines()]
    if not splits:
        raise TapemillError("error: there is no input")
    if len(splits) > MOST_PARTS:
        raise TapemillError(f"error: {len(splits)} splits are more than the {MOST_PARTS} parts that a folder takes", 2)
    return splits


@contextmanager
def shipped(context: SparkContext, binary: str) -> Iterator[None]:
    """Executors fetch the file when they first need it, so it has to outlast the tasks."""
    with tempfile.TemporaryDirectory(prefix="tapemill-") as folder:
        context.addFile(shutil.copy(binary, os.path.join(folder, SHIPPED_BINARY)))
        yield


def convert(context: SparkContext, job: Job, splits: Sequence[str]) -> list[Part]:
    if job.needs_schema:
        schemas = context.parallelize(splits, len(splits)).map(partial(infer_split, job)).collect()
        job = replace(job, write=job.write + Flags(files={"--schema": merge(job.binary, schemas)}))
    tapemill(job.binary, "parts", "begin", *job.access, "--", job.folder, *job.inputs)
    parts: list[Part] = (
        context.parallelize(list(enumerate(splits)), len(splits)).map(partial(convert_split, job)).collect()
    )
    listed = ({"name": p.name, "records": p.stats["records"], "bytes": p.stats["bytes_out"]} for p in parts)
    tapemill(
        job.binary, "parts", "finish", *job.access, "--", job.folder, stdin="".join(map(json.dumps, listed)).encode()
    )
    return parts


def report(parts: Sequence[Part]) -> None:
    for part in parts:
        for warning in part.warnings:
            print(f"{part.name}: {warning}", file=sys.stderr)
    totals = {key: sum(part.stats[key] for part in parts) for key in ("records", "rejected", "bytes_in", "bytes_out")}
    print(json.dumps({"parts": len(parts), **totals, "truncated": any(part.stats["truncated"] for part in parts)}))


def main() -> int:
    job = parse_job(sys.argv[1:])
    try:
        splits = plan(job)
        settings = SparkConf().setIfMissing("spark.app.name", "tapemill")
        with SparkContext(conf=settings) as context, shipped(context, job.binary):
            parts = convert(context, job, splits)
    except TapemillError as error:
        print(error, file=sys.stderr)
        return error.status
    except Exception as error:
        # A task's exception comes back as text inside a Java stack trace.
        _, found, rest = str(error).partition(f"{TapemillError.__name__}: ")
        if not found:
            raise
        print(rest.split("\n\n")[0], file=sys.stderr)
        return 1
    report(parts)
    return 0


if __name__ == "__main__":
    sys.exit(main())
