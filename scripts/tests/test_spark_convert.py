"""Runs the driver on a real Spark cluster of two executors on loopback. TAPEMILL names the binary."""

import datetime
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa  # type: ignore[import-untyped]
import pyarrow.dataset as ds  # type: ignore[import-untyped]
import pyarrow.parquet as pq  # type: ignore[import-untyped]
import pytest
from pyspark.sql import SparkSession

HERE = Path(__file__).parent
TAPEMILL = os.path.abspath(os.environ["TAPEMILL"])
ROWS = 60_000
LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}


@pytest.fixture(autouse=True)
def environment(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
    monkeypatch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PYSPARK_PYTHON", sys.executable)
    # These JVMs are too short-lived to gain from the optimising compiler.
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def spark() -> Iterator[SparkSession]:
    with SparkSession.builder.master("local[1]").config(map=dict(LOOPBACK)).getOrCreate() as session:
        yield session


@pytest.fixture
def events() -> str:
    """Only the last split shows that `amount` needs a float and that `late` exists. The name is hostile to shells."""
    rows: list[dict[str, object]] = [
        {"id": n, "amount": n % 97, "user": {"name": f"é{n % 1000}", "secret": "x"}, "tags": ["a"] * (n % 3)}
        for n in range(ROWS)
    ]
    rows[-1] |= {"amount": 0.5, "late": True}
    name = "in $(touch injected); 'x'.ndjson"
    Path(name).write_text("".join(json.dumps(row) + "\n" for row in rows))
    Path("hints.json").write_text('{"user.secret": "ignore"}')
    return name


@pytest.fixture
def saboteur(tmp_path: Path) -> str:
    script = tmp_path / "saboteur"
    command = [sys.executable, str(HERE / "saboteur.py"), TAPEMILL, str(tmp_path)]
    script.write_text(f"#!{sys.executable}\nimport os, sys\nos.execv(sys.executable, {command!r} + sys.argv[1:])\n")
    script.chmod(0o755)
    return str(script)


def tapemill(*arguments: str) -> bytes:
    return subprocess.run([TAPEMILL, *arguments], stdout=subprocess.PIPE, check=True).stdout


def submit(*arguments: str, status: int = 0, spark: tuple[str, ...] = ("--master=local-cluster[2,1,1024]",)) -> str:
    """Gives the driver's output, in which spark-submit joins both streams."""
    settings = [f"--conf={key}={value}" for key, value in LOOPBACK.items()]
    command = ["spark-submit", *spark, *settings, str(HERE.parent / "spark_convert.py")]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def files_in(folder: str) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def listed_parts(folder: str) -> list[Path]:
    """The parts of the manifest, having checked that the folder holds nothing else and that two tasks were killed."""
    assert Path("during").exists()
    assert Path("after").exists()
    assert not Path("injected").exists()
    manifest = json.loads(Path(folder, "_SUCCESS").read_text())
    parts = [Path(folder, part["name"]) for part in manifest["parts"]]
    schema = [Path(folder, "_common_metadata")] if parts[0].suffix == ".parquet" else []
    assert sorted(Path(folder).iterdir()) == [Path(folder, "_SUCCESS"), *schema, *parts]
    assert (manifest["records"], manifest["bytes"]) == (ROWS, sum(part.stat().st_size for part in parts))
    return parts


def test_ion_parts_replace_an_older_run_and_survive_killed_tasks(events: str, saboteur: str) -> None:
    tapemill("convert", events, "-o", "out/", "--part-size=64KiB", "--align=64KiB")
    older = len(list(Path("out").iterdir()))
    submit(events, "-o", "out/", "--split-size=1MiB", "--binary", saboteur, "--", "--hints", "hints.json")
    assert 4 <= len(listed_parts("out")) < older - 1
    tapemill("convert", events, "--hints=hints.json", "-o", "whole.ion")
    assert tapemill("cat", "out") == tapemill("cat", "whole.ion")


def test_parquet_parts_share_one_schema_and_spark_reads_them(events: str, saboteur: str, spark: SparkSession) -> None:
    options = ["--format", "parquet", "--hints=hints.json"]
    submit(events, "-o", "out", "--split-size=1MiB", "--binary", saboteur, "--", *options)
    tapemill("convert", events, *options, "-o", "whole.parquet")
    whole = pq.read_table("whole.parquet")
    assert whole.column_names == ["id", "amount", "user", "tags", "late"]
    assert pa.concat_tables(pq.read_table(part) for part in listed_parts("out")).equals(whole)

    rows = spark.read.parquet(os.path.abspath("out")).orderBy("id").collect()
    assert [row.asDict(recursive=True) for row in rows] == whole.to_pylist()


def test_bad_data_fails_the_job_and_leaves_the_older_run(events: str) -> None:
    tapemill("convert", events, "-o", "out/")
    before = files_in("out")
    with open(events, "a") as file:
        file.write('{"id": oops}\n')
    said = submit(events, "-o", "out/", "--split-size=4MiB", "--binary", TAPEMILL, status=1)
    assert f"at byte {Path(events).stat().st_size - len('oops}') - 1}" in said
    assert "Traceback" not in said
    assert files_in("out") == before


def test_a_job_that_finds_only_damage_fails() -> None:
    Path("bad.ndjson").write_text("oops\n" * 10)
    arguments = ["bad.ndjson", "-o", "out/", "--split-size=30", "--binary", TAPEMILL, "--", "--recover"]
    assert "no sound record" in submit(*arguments, status=1, spark=("--master=local[2]",))
    assert list(files_in("out")) == [Path("out/_INCOMPLETE")]


@pytest.mark.parametrize("folder", ["out/", "out.parquet/"])
def test_a_job_with_damage_may_pass_no_record(folder: str) -> None:
    Path("in.ndjson").write_text("oops\n" * 5 + '{"id":1}\n' * 3)
    arguments = ["in.ndjson", "-o", folder, "--split-size=20", "--binary", TAPEMILL, "--", "--recover", "--where=id>1"]
    totals = json.loads(submit(*arguments, spark=("--master=local[2]",)).splitlines()[-1])
    assert (totals["records"], totals["records_read"], totals["rejected"]) == (0, 3, 5)
    assert json.loads(Path(folder, "_SUCCESS").read_text())["records"] == 0


@pytest.mark.usefixtures("spark")
def test_each_documented_line_reads_a_lake_of_three_days_that_drift() -> None:
    """The last day is a Spark job, with the flags of cluster mode. It is also given the days before."""
    days: list[list[dict[str, Any]]] = [
        [{"kind": "a/b é", "user": {"id": 1}, "ms": 0.5, "note": None, "tags": [], "gone": True}],
        [{"kind": "push", "user": {"id": 2, "name": "x"}, "ms": 2, "note": "typed"}, {"tags": ["t"]}],
        [{"kind": "push", "items": [{"n": 1}]}, {"kind": "../x", "user": {"admin": True}, "items": [{"s": "y"}]}],
    ]
    Path("logs").mkdir()
    layout = ["--append", "--partition-by", "created_at:day", "--partition-by", "kind"]
    expected: list[dict[str, Any]] = []
    for day, records in enumerate(days, start=6):
        for record in records:
            record |= {"n": len(expected), "created_at": f"2024-05-0{day}T07:08:09Z"}
            expected.append({**record, "created_at_day": f"2024-05-0{day}"})
        Path(f"logs/{day}.ndjson").write_text("".join(json.dumps(record) + "\n" for record in records))
        if records is not days[-1]:
            tapemill("convert", "logs", "-o", "lake.parquet/", *layout)
    Path("logs/cut.json").write_text('[{"n": 5, "created_at": "2024-05-08T07:08:09Z"}, {"n": ')
    expected.append({"n": 5, "created_at": "2024-05-08T07:08:09Z", "created_at_day": "2024-05-08"})
    Path("events").mkdir()
    cluster = ("--master=local[2]", f"--files={TAPEMILL}", "--name=nightly", "--conf=spark.eventLog.enabled=true")
    cluster += (f"--conf=spark.eventLog.dir={Path('events').absolute()}", "--conf=spark.eventLog.compress=false")
    said = submit("logs", "-o", "lake.parquet", "--split-size=64", "--", *layout, "--recover", spark=cluster)
    totals = json.loads(said.splitlines()[-1])
    assert (totals["records"], totals["bytes_dropped"], totals["truncated"]) == (3, len('{"n": '), True)
    assert any(b'"App Name":"nightly"' in log for log in files_in("events").values())

    page = (HERE.parent.parent / "docs/lake.md").read_text()
    lines = dict(re.findall(r"^# (DuckDB|polars|pyarrow|Spark)\n(.+)$", page, re.MULTILINE))
    names = {
        "duckdb": duckdb,
        "pl": pl,
        "ds": ds,
        "pq": pq,
        "SparkSession": SparkSession,
        "lake": os.path.abspath("lake.parquet"),
    }
    tables = {reader: eval(line, names) for reader, line in lines.items()}
    rows_of = {
        "DuckDB": pa.table(tables["DuckDB"]).to_pylist(),
        "polars": tables["polars"].collect().to_dicts(),
        "pyarrow": tables["pyarrow"].to_pylist(),
        "Spark": [row.asDict(recursive=True) for row in tables["Spark"].collect()],
    }
    for reader, rows in rows_of.items():
        assert as_json(sorted(rows, key=lambda row: row["n"])) == as_json(expected), reader


def as_json(value: object) -> object:
    """Leaves nulls out, and spells times as the input does."""
    match value:
        case dict():
            return {key: as_json(inner) for key, inner in value.items() if inner is not None}
        case list():
            return [as_json(item) for item in value]
        case datetime.datetime():
            return f"{value.astimezone(datetime.UTC):%Y-%m-%dT%H:%M:%SZ}"
        case datetime.date():
            return value.isoformat()
    return value


@pytest.mark.parametrize("options", [["--no-such-flag"], ["--records", "auto"], ["--recover", "--rejects=bad"]])
def test_bad_options_leave_the_older_run(events: str, options: list[str]) -> None:
    tapemill("convert", events, "-o", "out/")
    before = Path("out/_SUCCESS").read_bytes()
    driver = [sys.executable, str(HERE.parent / "spark_convert.py"), events, "-o", "out/", "--binary", TAPEMILL]
    assert subprocess.run([*driver, "--", *options], check=False).returncode == 2
    assert Path("out/_SUCCESS").read_bytes() == before
