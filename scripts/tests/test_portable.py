"""Spark and Hugging Face datasets read what --portable writes, value for value. TAPEMILL names the binary."""

import datetime
import decimal
import gzip
import json
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from pyspark.errors import AnalysisException
from pyspark.sql import SparkSession

TAPEMILL = os.path.abspath(os.environ["TAPEMILL"])
LOOPBACK = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1", "spark.ui.enabled": "false"}
SAMPLES = sorted((Path(__file__).resolve().parents[3] / "shared/data").glob("*.ndjson.gz"))
REFUSED: list[dict[str, Any]] = [{"ns": "2024-05-06T07:08:09.1234567Z"}, {"o": {"filter": 1, "Filter": 2}}]
AWKWARD: list[dict[str, Any]] = [
    {"u": 2**64 - 1, "old": "0001-01-01T00:00:00Z", "day": "2024-05-06", "local": "2024-05-06 07:08:09", "mixed": 80},
    {"none": None, "empty": {}, "mixed": "80", "ids": {f"k{n}": n for n in range(600)}, "list": []},
]


@pytest.fixture(scope="module")
def spark() -> Iterator[SparkSession]:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "localhost")
        settings = {**LOOPBACK, "spark.sql.session.timeZone": "UTC"}
        with SparkSession.builder.master("local[1]").config(map=dict(settings)).getOrCreate() as session:
            yield session


def convert(text: bytes, out: Path, *flags: str) -> str:
    """Gives the warnings."""
    command = [TAPEMILL, "convert", "-", "-o", str(out), *flags]
    return subprocess.run(command, input=text, capture_output=True, check=True).stderr.decode()


def ndjson(records: list[dict[str, Any]]) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def assert_same(found: Any, wanted: Any) -> None:
    if isinstance(found, dict):
        keys = {name if name in wanted else re.sub(r"_\d+$", "", name): name for name in found}
        assert wanted.keys() <= keys.keys()
        for key, name in keys.items():
            assert_same(found[name], wanted.get(key))
        assert all(found[name] is None for name in found.keys() - keys.values())
    elif isinstance(found, list):
        for pair in zip(found, wanted, strict=True):
            assert_same(*pair)
    elif isinstance(found, datetime.date):
        assert found == type(found).fromisoformat(wanted)
    elif isinstance(found, decimal.Decimal):
        assert found == decimal.Decimal(repr(wanted))
    elif isinstance(found, str) and found != wanted:
        assert json.loads(found) == wanted
    else:
        assert found == wanted


@pytest.mark.parametrize("sample", [None, *SAMPLES], ids=lambda sample: sample.name if sample else "awkward")
def test_both_readers_get_every_value(
    sample: Path | None, spark: SparkSession, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    # The library reads these as it is imported.
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    import datasets

    text = gzip.decompress(sample.read_bytes()) if sample else ndjson(AWKWARD + REFUSED)
    records, out = [json.loads(line) for line in text.splitlines()], tmp_path / "out.parquet"
    assert "--portable" not in convert(text, out, "--portable")
    assert_same(spark.read.parquet(str(out)).toArrow().to_pylist(), records)
    assert_same(datasets.Dataset.from_parquet(str(out), cache_dir=str(tmp_path)).to_list(), records)


def test_it_is_suggested_just_where_spark_refuses(spark: SparkSession, tmp_path: Path) -> None:
    assert "--portable" not in convert(ndjson(AWKWARD), tmp_path / "taken.parquet")
    assert len(spark.read.parquet(str(tmp_path / "taken.parquet")).selectExpr("to_json(struct(*))").collect()) == len(
        AWKWARD
    )
    for number, record in enumerate(REFUSED):
        out = tmp_path / f"{number}.parquet"
        assert "--portable" in convert(ndjson([record]), out)
        with pytest.raises(AnalysisException):
            spark.read.parquet(str(out)).collect()


def test_spark_finds_the_right_rows_through_the_page_index(spark: SparkSession, tmp_path: Path) -> None:
    out = tmp_path / "out.parquet"
    convert(
        ndjson([{"n": n, "s": f"k{n // 999}", "l": [n] * (n % 3)} for n in range(50_000)]),
        out,
        "--row-group-size=256KiB",
    )
    rows = spark.read.parquet(str(out)).where("s = 'k31' and n >= 31000").toArrow().to_pylist()
    assert rows == [{"n": n, "s": "k31", "l": [n] * (n % 3)} for n in range(31_000, 32 * 999)]
