"""Runs the driver on a real Spark cluster of two executors on loopback. TAPEMILL names the binary."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pyarrow as pa  # type: ignore[import-untyped]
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
    monkeypatch.chdir(tmp_path)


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


def submit(*arguments: str, status: int = 0) -> str:
    """Gives the driver's output, in which spark-submit joins both streams."""
    settings = [f"--conf={key}={value}" for key, value in LOOPBACK.items()]
    command = ["spark-submit", "--master=local-cluster[2,1,1024]", *settings, str(HERE.parent / "spark_convert.py")]
    done = subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=900, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


def listed_parts(folder: str) -> list[Path]:
    """The parts of the manifest, having checked that the folder holds nothing else and that two tasks were killed."""
    assert Path("during").exists()
    assert Path("after").exists()
    assert not Path("injected").exists()
    manifest = json.loads(Path(folder, "_SUCCESS").read_text())
    parts = [Path(folder, part["name"]) for part in manifest["parts"]]
    assert sorted(Path(folder).iterdir()) == [Path(folder, "_SUCCESS"), *parts]
    assert (manifest["records"], manifest["bytes"]) == (ROWS, sum(part.stat().st_size for part in parts))
    return parts


def test_ion_parts_replace_an_older_run_and_survive_killed_tasks(events: str, saboteur: str) -> None:
    tapemill("convert", events, "-o", "out/", "--part-size=64KiB", "--align=64KiB")
    older = len(list(Path("out").iterdir()))
    submit(events, "-o", "out/", "--split-size=1MiB", "--binary", saboteur, "--", "--hints", "hints.json")
    assert 4 <= len(listed_parts("out")) < older - 1
    tapemill("convert", events, "--hints=hints.json", "-o", "whole.ion")
    assert tapemill("cat", "out") == tapemill("cat", "whole.ion")


def test_parquet_parts_share_one_schema_and_spark_reads_them(events: str, saboteur: str) -> None:
    options = ["--format", "parquet", "--hints=hints.json"]
    submit(events, "-o", "out", "--split-size=1MiB", "--binary", saboteur, "--", *options)
    tapemill("convert", events, *options, "-o", "whole.parquet")
    whole = pq.read_table("whole.parquet")
    assert whole.column_names == ["id", "amount", "user", "tags", "late"]
    assert pa.concat_tables(pq.read_table(part) for part in listed_parts("out")).equals(whole)

    with SparkSession.builder.master("local[1]").config(map=dict(LOOPBACK)).getOrCreate() as spark:
        rows = spark.read.parquet(os.path.abspath("out")).orderBy("id").collect()
    assert [row.asDict(recursive=True) for row in rows] == whole.to_pylist()


def test_bad_data_fails_the_job_and_the_folder_is_refused(events: str) -> None:
    with open(events, "a") as file:
        file.write('{"id": oops}\n')
    said = submit(events, "-o", "out/", "--split-size=4MiB", "--binary", TAPEMILL, status=1)
    assert f"at byte {Path(events).stat().st_size - len('oops}') - 1}" in said
    assert "Traceback" not in said
    assert not Path("out/_SUCCESS").exists()
    with pytest.raises(subprocess.CalledProcessError):
        tapemill("cat", "out")


@pytest.mark.parametrize("options", [["--no-such-flag"], ["--records", "auto"], ["--recover", "--rejects=bad"]])
def test_bad_options_leave_the_older_run(events: str, options: list[str]) -> None:
    tapemill("convert", events, "-o", "out/")
    before = Path("out/_SUCCESS").read_bytes()
    driver = [sys.executable, str(HERE.parent / "spark_convert.py"), events, "-o", "out/", "--binary", TAPEMILL]
    assert subprocess.run([*driver, "--", *options], check=False).returncode == 2
    assert Path("out/_SUCCESS").read_bytes() == before
