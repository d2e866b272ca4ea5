import gzip
import io
import mmap
import os
from pathlib import Path
from typing import Any

import pytest
import tapemill
from support import lines, many, rows

RECORDS = [{"id": 1}, {"id": 2}]
DATA = lines(RECORDS)


def test_each_kind_of_source_gives_the_records_twice(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HOME", os.getcwd())
    Path("d").mkdir()
    Path("d/a.json").write_bytes(DATA)
    Path("a.gz").write_bytes(gzip.compress(DATA))
    odd = Path(os.fsdecode(b"-\xff,.json"))
    odd.write_bytes(DATA)
    with open("d/a.json", "rb") as plain, gzip.open("a.gz") as unzipped, open("a.gz", "rb", buffering=0) as raw:
        sources: list[Any] = [
            *("d/a.json", Path("d/a.json"), "d", "d/*.json", "~/a.gz", Path("~/d"), odd, Path().glob("d/*")),
            *(DATA, bytearray(DATA), memoryview(b"?" + DATA)[1:], gzip.compress(DATA), io.BytesIO(DATA)),
            *(plain, unzipped, raw, mmap.mmap(plain.fileno(), 0, access=mmap.ACCESS_READ)),
        ]
        tables = [tapemill.read(source) for source in sources]
    for source, table in zip(sources, tables):
        assert rows(table) == rows(table) == RECORDS, source


def test_a_list_is_read_in_order_and_a_file_from_where_it_stands() -> None:
    Path("a.json").write_bytes(DATA)
    with open("a.json", "rb") as file:
        file.readline()
        found = rows(tapemill.read([b'{"id":0}', file, "a.json"]))
        assert not file.closed
    assert [row["id"] for row in found] == [0, 2, 1, 2]


def test_a_large_file_object_can_be_read_by_two_streams_at_once() -> None:
    table = tapemill.read(io.BufferedReader(io.BytesIO(many())))
    pairs = list(zip(table.batches(), table.batches(), strict=True))
    assert len(pairs) > 1
    assert sum(len(a) for a, _ in pairs) == sum(len(b) for _, b in pairs) == 30_000


def test_with_a_schema_a_file_object_serves_once() -> None:
    table = tapemill.read(io.BufferedReader(io.BytesIO(DATA)), schema=tapemill.schema(DATA))
    assert table.report is None
    assert rows(table) == RECORDS
    with pytest.raises(OSError, match="cannot be read again"):
        list(table.batches())


@pytest.mark.parametrize(
    ("source", "advice"),
    [
        ('{"id": 1}', "looks like JSON"),
        ("[1, 2]", "looks like JSON"),
        (DATA.decode() * 1000, "looks like JSON"),
        (io.StringIO("{}"), "must be binary"),
        ({"id": 1}, "not a dict"),
        ([{"id": 1}], "not dict"),
        (None, "not NoneType"),
        (type("Text", (), {"read": lambda *_: "{}"})(), "must return bytes, not str"),
    ],
    ids=range(8),
)
def test_a_mistaken_source_is_named(source: Any, advice: str) -> None:
    with pytest.raises(TypeError, match=advice):
        tapemill.read(source)


def test_having_nothing_to_read_is_an_error() -> None:
    with pytest.raises(tapemill.UsageError, match="no input"):
        tapemill.read([])
    with pytest.raises(FileNotFoundError):
        tapemill.read("[ab]*.json")
    with pytest.raises(FileNotFoundError) as raised:
        tapemill.read("missing.json")
    assert raised.value.filename == "missing.json"
    assert rows(tapemill.read(b"")) == []


def test_the_exception_of_a_file_object_comes_back() -> None:
    failure, pieces = ConnectionResetError("gone"), [many(9000)]

    class Failing:
        def read(self, size: int) -> bytes:
            if not pieces:
                raise failure
            return pieces.pop()

    Path("out.ion").write_text("old")
    with pytest.raises(ConnectionResetError) as raised:
        tapemill.convert(Failing(), "out.ion")
    assert raised.value is failure
    assert (os.listdir(), Path("out.ion").read_text()) == (["out.ion"], "old")


def test_a_file_that_changes_is_an_error() -> None:
    Path("a.json").write_bytes(many(60_000))
    batches = tapemill.read("a.json", schema=tapemill.schema(many(1)), threads=2).batches()
    next(batches)
    os.truncate("a.json", 10)
    with pytest.raises(OSError, match="shrank"):
        list(batches)
    with pytest.raises(RuntimeError, match="failed before"):
        next(batches)
