import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pyarrow
import pytest
import tapemill
from support import ROOT, lines, rows

COMMAND = Path(sys.executable).with_name("tapemill")
DATA = lines([{"id": 1, "user": {"name": "Ada", "key": "k"}}, {"id": 2, "user": {"name": "Bo", "key": "l"}}])


def test_the_stub_is_that_of_the_flags() -> None:
    made = subprocess.check_output([sys.executable, ROOT / "scripts/python_keywords.py"], text=True)
    assert made == Path(tapemill.__file__).with_name("_keywords.pyi").read_text()


@pytest.mark.parametrize("function", ["convert", "schema", "validate"])
def test_each_flag_of_the_command_is_a_documented_keyword(function: str) -> None:
    help = subprocess.check_output([COMMAND, function, "--help"], text=True)
    flags = {flag.replace("-", "_") for flag in re.findall(r"^ +(?:-\w, )?--([\w-]+)", help, re.MULTILINE)}
    keywords = set(re.findall(r"^ {8}(\w+): ", getattr(tapemill, function).__doc__, re.MULTILINE))
    assert keywords == flags - {"help", "output", "quiet", "stats", "json", "split", "task"}
    assert "records" in keywords


def test_keywords_and_flags_give_the_same_file() -> None:
    Path("in.json").write_bytes(DATA)
    flags = ["--select=id,user.name", "--where=id > 1", "--compression=snappy", "--row-group-size=1MiB", "--flatten"]
    subprocess.run([COMMAND, "convert", "in.json", "-o", "a.parquet", *flags], check=True)
    report = tapemill.convert(
        "in.json",
        Path("b.parquet"),
        select=["id", "user.name"],
        where="id > 1",
        compression="snappy",
        row_group_size=1 << 20,
        flatten=True,
        recover=False,
        limit=None,
    )
    assert Path("a.parquet").read_bytes() == Path("b.parquet").read_bytes()
    assert (report.records, report.bytes_in, report.bytes_out) == (1, len(DATA), Path("b.parquet").stat().st_size)


def test_a_value_stays_a_value() -> None:
    data = lines([{"--recover": [{"a,b": 1, "-x": "p,q", "a": 3}, {"a,b": 2, "-x": "p"}]}])
    table = tapemill.read(data, records="--recover", select=['"a,b"', "-x"], where='-x = "p,q"')
    assert rows(table) == [{"a,b": 1, "-x": "p,q"}]
    assert tapemill.read(DATA, source_field="--help,me", flatten_separator="--").columns[-2:] == [
        "user--key",
        "--help,me",
    ]
    assert tapemill.convert(DATA, "--help.json").records == len(json.loads(Path("--help.json").read_text()))
    with pytest.raises(tapemill.UsageError, match="comma"):
        tapemill.read(data, select=["a,b"])


def test_added_fields_stand_in_the_order_of_their_keywords() -> None:
    data = b'{"page": 1, "of": 2, "items": [{"id": 7}]}'
    assert tapemill.read(data, records="items", source_field="s", parent=["of", "page"]).columns == [
        "id",
        "s",
        "of",
        "page",
    ]
    assert tapemill.read(data, records="items", parent="page", source_field="s").columns == ["id", "page", "s"]


def test_settings_may_be_values_or_files() -> None:
    hints = {"user": "ignore", "id": "string"}
    Path("hints.json").write_text(json.dumps(hints))
    listed = [{"path": path, "hints": hint} for path, hint in hints.items()]
    forms: list[Any] = [hints, listed, "hints.json", Path("hints.json"), json.dumps(hints).encode()]
    for form in forms:
        assert rows(tapemill.read(DATA, hints=form)) == [{"id": "1"}, {"id": "2"}]
    jolt = [{"operation": "modify-overwrite-beta", "spec": {"user": "^who"}}]
    assert rows(tapemill.read(DATA, jolt=jolt, jolt_context={"who": "me"}, limit=1)) == [{"id": 1, "user": "me"}]


def test_schemas_are_saved_merged_and_pinned() -> None:
    one, other = tapemill.schema(b'{"a": 1}'), tapemill.schema(b'{"a": 0.5, "b": true}')
    Path("other.json").write_text(other.json)
    both = tapemill.schema(merge=[one, "other.json"])
    assert both == tapemill.schema(b'{"a": 1} {"a": 0.5, "b": true}')
    assert str(both) == "a: float64\nb: bool"
    assert pyarrow.schema(both) == pyarrow.schema({"a": pyarrow.float64(), "b": pyarrow.bool_()})
    assert rows(tapemill.read(b'{"b": false}', schema=both)) == [{"a": None, "b": False}]
    avro = {"type": "record", "name": "r", "fields": [{"name": "a", "type": "int"}]}
    assert str(tapemill.schema(avro=avro)) == "a: int32, required"
    assert "2 records" in str(tapemill.schema(DATA, summary=True))


def test_a_path_may_name_a_folder_of_parts() -> None:
    tapemill.convert(DATA, Path("lake"), format="ndjson", partition_by="id")
    assert sorted(path.name for path in Path("lake").glob("id=*")) == ["id=1", "id=2"]


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"recods": "a"}, TypeError, "convert() got an unexpected keyword argument 'recods'. Did you mean 'records'?"),
        ({"quiet": True}, TypeError, "unexpected keyword argument 'quiet'"),
        ({"recover": "no"}, TypeError, "`recover` must be a bool, not str"),
        ({"limit": True}, TypeError, "`limit` must be an int, not bool"),
        ({"records": ["a"]}, TypeError, "`records` must be a str, not list"),
        ({"select": [1]}, TypeError, "`select` must be a str or a list of those, not int"),
        ({"hints": '{"a": "ignore"}'}, TypeError, "`hints` looks like JSON"),
        ({"progress": "yes"}, TypeError, "`progress` must be"),
        ({"limit": -1}, tapemill.UsageError, '`limit` cannot be "-1"'),
        ({"select": []}, tapemill.UsageError, "path"),
        ({"verify": "--all"}, tapemill.UsageError, '`verify` cannot be "--all"; it is one of sample, full, off'),
        ({"max_errors": 1}, tapemill.UsageError, "also need `recover`"),
        ({"records": "a", "cloudtrail": True}, tapemill.UsageError, "`records` cannot be used with `cloudtrail`"),
        ({"portable": True}, tapemill.UsageError, "`times` and `portable` are for Parquet"),
        ({"append": True}, tapemill.UsageError, "end `output` with a /"),
        ({"hints": {"a": "strng"}}, tapemill.UsageError, "hints: "),
        ({"hints": {"a": {1}}}, tapemill.UsageError, "`hints`: "),
    ],
)
def test_a_bad_keyword_is_named(keywords: dict[str, Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=re.escape(message)):
        tapemill.convert(DATA, "out.ion", **keywords)
    assert not Path("out.ion").exists()
