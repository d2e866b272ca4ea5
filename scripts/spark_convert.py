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
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from pyspark import Accumulator, AccumulatorParam, SparkContext, SparkFiles, TaskContext

# Spark refuses a second file of one name, and the user may have given `--files tapemill`.
SHIPPED_BINARY = "tapemill-for-tasks"
MOST_PARTS = 100_000
MERGED_AT_ONCE = 64
MOST_INPUTS_A_TASK = 256
TABLE_FORMATS = ("parquet", "arrow", "arrow-stream")
TABLE_SUFFIXES = (".parquet", ".pq", ".arrow", ".feather", ".arrows")
TOTALS = ("records", "records_read", "rejected", "bytes_in", "bytes_dropped", "bytes_out")
ACCESS_FLAGS = ("--anonymous", "--instance-metadata")
READ_FILE_FLAGS = ("--hints", "--jolt", "--jolt-context")
WRITE_FLAGS = ("--align", "--dialect", "--compression", "--row-group-size", "--upload-part-size")
REFUSED_FLAGS = {
    "--envelope": "every task would write the one file",
    "--rejects": "every task would write the one file",
    "--max-errors": "each task would count its own",
    "--limit": "each task would count its own",
    "--part-size": "there is one part for each split; use --split-size",
    "--split": "the job plans its own",
    "--task": "the job numbers its own",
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
    is_table: bool
    append: bool
    access: tuple[str, ...]
    plan: tuple[str, ...]
    read: Flags
    write: Flags

    def parts(self, step: str, *inputs: str) -> list[str]:
        """The arguments for a step of `tapemill parts`."""
        append = ["--append"] if self.append and step == "begin" else []
        return ["parts", step, *append, *self.access, "--", self.folder, *inputs]


@dataclass(frozen=True)
class Outcome:
    """What one task did."""

    report: bytes
    stats: Mapping[str, int]
    warnings: Sequence[str]


class Reports(AccumulatorParam[list[bytes]]):  # type: ignore[misc, unused-ignore]
    """Gathers reports as tasks end, since a job that fails returns none."""

    def zero(self, value: list[bytes]) -> list[bytes]:
        return []

    def addInPlace(self, value1: list[bytes], value2: list[bytes]) -> list[bytes]:
        value1.extend(value2)
        return value1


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
    ours.add_argument("--binary", default="tapemill", metavar="PATH", help="the program: on PATH, or from --files")
    args = ours.parse_args(arguments[:cut])
    if not args.output:
        ours.error("the output has no name")

    theirs = argparse.ArgumentParser(prog=ours.prog, usage=ours.usage, add_help=False, allow_abbrev=False)
    valued = ("--format", "--ndjson", "--records", "--schema", "--patience")
    for flag in (*valued, *READ_FILE_FLAGS, *WRITE_FLAGS, *REFUSED_FLAGS):
        theirs.add_argument(flag, dest=flag)
    for flag in (*ACCESS_FLAGS, "--append", "--portable", "--stats"):
        theirs.add_argument(flag, dest=flag, action="store_true", default=None)
    theirs.add_argument("--partition-by", dest="--partition-by", action="append")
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
    access = tuple(flag for flag in ACCESS_FLAGS if flag in given) + words("--patience")
    layout = [f"--partition-by={path}" for path in given.get("--partition-by", [])]
    layout += [flag for flag in ("--append", "--portable") if flag in given]
    return Job(
        binary=args.binary,
        inputs=tuple(args.inputs),
        folder=folder + "/",
        is_table=given["--format"] in TABLE_FORMATS if "--format" in given else folder.lower().endswith(TABLE_SUFFIXES),
        append="--append" in given,
        access=access,
        plan=(f"--size={args.split_size}", *words("--ndjson")),
        read=Flags((*others, *access, *words("--ndjson", "--records")), files(*READ_FILE_FLAGS)),
        write=Flags((*words("--format", *WRITE_FLAGS), *layout), files("--schema")),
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


def merge_schemas(numbered: Iterable[tuple[int, bytes]]) -> bytes:
    """Merges in input order, which is the order of the columns."""
    with tempfile.TemporaryDirectory(prefix="tapemill-") as folder:
        paths = []
        for number, schema in sorted(numbered):
            paths.append(Path(folder, f"{number}.json"))
            paths[-1].write_bytes(schema)
        return tapemill(SparkFiles.get(SHIPPED_BINARY), "schema", "--json", "--merge", *map(str, paths))[0]


def infer_schema(context: SparkContext, job: Job, splits: Sequence[str]) -> bytes:
    """Executors merge the splits' schemas as a tree, so the driver holds only the last."""
    count = len(splits)
    schemas = context.parallelize(list(enumerate(splits)), count).mapValues(partial(infer_split, job))
    while count > 1:
        count = -(-count // MERGED_AT_ONCE)
        groups = schemas.keyBy(lambda numbered: numbered[0] // MERGED_AT_ONCE).groupByKey(count)
        schemas = groups.mapValues(merge_schemas)
    schema: bytes = schemas.values().collect()[0]
    return schema


def report_new(job: Job, places: Iterable[str]) -> list[tuple[bytes, list[str]]]:
    return [tapemill(SparkFiles.get(SHIPPED_BINARY), *job.parts("new", *places))]


def keep_new(context: SparkContext, job: Job, splits: Sequence[str]) -> tuple[list[str], list[bytes]]:
    """Gives the splits of the inputs that the folder does not hold yet, and the reports that list those inputs."""
    place_of = {split: json.loads(split)["input"] for split in splits}
    places = list(dict.fromkeys(place_of.values()))
    tasks = min(len(places), max(context.defaultParallelism, -(-len(places) // MOST_INPUTS_A_TASK)))
    found = context.parallelize(places, tasks).mapPartitions(partial(report_new, job)).collect()
    say(warning for _, warnings in found for warning in warnings)
    reports = [report for report, _ in found]
    new = {entry["name"] for report in reports for entry in json.loads(report).get("inputs", [])}
    if unknown := new - set(places):
        raise TapemillError(f"error: the input {min(unknown)!r} has another name among the splits")
    return [split for split, place in place_of.items() if place in new], reports


def convert_split(job: Job, so_far: Accumulator[list[bytes]], numbered: tuple[int, str]) -> Outcome:
    """The parts stay hidden, and only those of the attempt that Spark takes are published."""
    number, split = numbered
    output = Flags((f"--output={job.folder}", f"--task={number}", "--stats"))
    report, (*warnings, stats) = run_task("convert", split, job.read + job.write + output)
    so_far.add([report])
    return Outcome(report, json.loads(stats), warnings)


def check_options(job: Job) -> None:
    """Converts empty input, under the folder's own name, since that may say the format."""
    with (job.read + job.write).spelled() as words, tempfile.TemporaryDirectory(prefix="tapemill-") as folder:
        try:
            tapemill(job.binary, "convert", "-", f"--output={folder}/empty-{Path(job.folder).name}/", *words)
        except TapemillError as error:
            # Any other failure may be this machine's alone, such as a backend that only the executors have.
            if error.status == 2:
                raise


def list_splits(job: Job) -> list[str]:
    lines, warnings = tapemill(job.binary, "splits", *job.plan, *job.access, "--", *job.inputs)
    say(warnings)
    splits = [line.decode() for line in lines.splitlines()]
    if not splits:
        raise TapemillError("error: there is no input")
    if len(splits) > MOST_PARTS:
        raise TapemillError(f"error: {len(splits)} splits are more than the {MOST_PARTS} parts that a folder takes", 2)
    return splits


@contextmanager
def shipped(context: SparkContext, name: str) -> Iterator[str]:
    """Gives a copy that can be run. Executors fetch it when they first need it, so it has to outlast the tasks."""
    # A file from --files is in the working folder or among Spark's, and may have lost its mode on the way.
    places = (shutil.which(name), name, SparkFiles.get(name))
    binary = next((place for place in places if place and os.path.isfile(place)), None)
    if binary is None:
        raise TapemillError(f"error: {name!r} is not a program here; give tapemill to --files or to --binary", 2)
    with tempfile.TemporaryDirectory(prefix="tapemill-") as folder:
        copy = shutil.copyfile(binary, os.path.join(folder, SHIPPED_BINARY))
        os.chmod(copy, 0o755)
        context.addFile(copy)
        yield copy


def convert(context: SparkContext, job: Job) -> list[Outcome]:
    check_options(job)
    splits = list_splits(job)
    say(tapemill(job.binary, *job.parts("begin", *job.inputs))[1])
    splits, reports = keep_new(context, job, splits) if job.append else (splits, [])
    if not splits:
        return []
    if job.is_table and "--schema" not in job.write.files:
        job = replace(job, write=job.write + Flags(files={"--schema": infer_schema(context, job, splits)}))
    so_far: Accumulator[list[bytes]] = context.accumulator([], Reports())
    try:
        tasks = context.parallelize(list(enumerate(splits)), len(splits))
        outcomes: list[Outcome] = tasks.map(partial(convert_split, job, so_far)).collect()
        say(f"task {number}: {warning}" for number, outcome in enumerate(outcomes) for warning in outcome.warnings)
        # One split may be nothing but damage, as a whole job may not.
        total = totals(outcomes)
        if total["records_read"] == 0 and (total["rejected"] or total["truncated"]):
            raise TapemillError("error: --recover found no sound record to keep")
        tapemill(job.binary, *job.parts("finish"), stdin=b"".join(reports + [done.report for done in outcomes]))
    except Exception:
        # The failure that led here is the one to report.
        with suppress(TapemillError):
            tapemill(job.binary, *job.parts("abort"), stdin=b"".join(so_far.value))
        raise
    return outcomes


def totals(outcomes: Sequence[Outcome]) -> dict[str, int]:
    parts = sum(len(json.loads(outcome.report)["parts"]) for outcome in outcomes)
    sums = {key: sum(outcome.stats[key] for outcome in outcomes) for key in TOTALS}
    return {"parts": parts, **sums, "truncated": any(outcome.stats["truncated"] for outcome in outcomes)}


def say(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, file=sys.stderr)


def main() -> int:
    job = parse_job(sys.argv[1:])
    try:
        # The context comes first, as YARN gives a driver only 100 s to make one. Its name is spark-submit's.
        with SparkContext() as context, shipped(context, job.binary) as binary:
            outcomes = convert(context, replace(job, binary=binary))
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
    print(json.dumps(totals(outcomes)))
    return 0


if __name__ == "__main__":
    sys.exit(main())
