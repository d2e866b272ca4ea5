"""Runs the Python blocks of the docs."""

import gzip
import json
import re
from pathlib import Path
from typing import Any

import polars
import pytest
from support import ROOT, rows

BIG = 2**60 + 1


def run(page: str) -> dict[str, Any]:
    days = {
        "2030-01-01": [{"eventName": "Get", "awsRegion": "eu-west-1", "eventTime": "2030-01-01T00:00:00Z", "x": None}],
        "2030-01-02": [{"eventName": "Put", "awsRegion": "us-east-1", "errorCode": "Denied"}, {"eventName": "Get"}],
    }
    for day, records in days.items():
        Path("logs", day).mkdir(parents=True)
        Path("logs", day, "a.json.gz").write_bytes(gzip.compress(json.dumps({"Records": records}).encode()))
    user = {"name": "Ada", "email": "ada@example.com"}
    export = [{"id": BIG, "type": "push", "created": "2030-02-01T00:00:00Z", "user": user}, {"type": "fork"}]
    Path("export.json").write_text(json.dumps(export))
    names: dict[str, Any] = {}
    for block in re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL):
        exec(block, names)  # noqa: S102
    return names


def test_the_readme() -> None:
    assert run("README.md")["events"]["eventName"].to_list() == ["Get", "Put", "Get"]


def test_the_python_page(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.setenv("HF_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    made = run("docs/python.md")
    assert (made["events"].height, made["count"]) == (3, 2)
    assert made["names"].rows() == [("Get",)]
    assert made["busiest"] == [("Get", 2), ("Put", 1)]
    assert (made["frame"]["id"][0], made["frame"]["user.name"][0]) == (BIG, "Ada")
    assert made["in_memory"][0]["id"] == made["on_disk"][0]["id"] == BIG
    lake = polars.read_delta("lake")
    assert (sorted(lake["eventName"]), lake["errorCode"].drop_nulls().to_list()) == (["Get", "Get", "Put"], ["Denied"])
    assert [(row["id"], row["user"]) for row in rows(made["pushes"])] == [(str(BIG), {"name": "Ada"})]
    assert made["last"].rows() == [("Put",), ("Get",)]
    assert made["place"] == (2, 7)
