import datetime
import decimal
from pathlib import Path
from typing import Any

import duckdb
import polars
import pyarrow
import pyarrow.parquet
import pytest
import tapemill
from polars.testing import assert_frame_equal
from support import ROOT, lines, many, rows

NESTED = lines({"a": n, "b": {"c": f"s{n}", "d": [n, None]}, "e.f": n % 2 == 0, "G": 1, "g": 2} for n in range(50))


def test_values_reach_polars_unchanged() -> None:
    data = b'{"n": 18446744073709551615, "price": 99999999999999.99, "at": "2030-01-02T03:04:05Z", "l": [{"x": null}]}'
    at = datetime.datetime(2030, 1, 2, 3, 4, 5, tzinfo=datetime.timezone.utc)
    wanted = {"n": 2**64 - 1, "price": decimal.Decimal("99999999999999.99"), "at": at, "l": [{"x": None}]}
    assert polars.DataFrame(tapemill.read(data)).to_dicts() == tapemill.read_polars(data).to_dicts() == [wanted]


@pytest.mark.filterwarnings("ignore::tapemill.DataWarning")
@pytest.mark.parametrize("keywords", [{}, {"portable": True}, {"hints": {"m": "map"}}, {"where": "n < 0"}], ids=str)
def test_polars_own_layout_holds_the_same_values(keywords: dict[str, Any]) -> None:
    """Strings of up to 12 bytes lie in their views."""
    texts = [None if n % 7 == 3 else "é" * (n % 2) + "x" * (n % 15) for n in range(60)]
    records = (
        {"n": n, "s": s, "short": s and s[:5], "l": s and [[s, None]], "m": {"k" * n: s}} for n, s in enumerate(texts)
    )
    for data in [lines(records), (ROOT / "corpus/awkward.ndjson").read_bytes(), b""]:
        assert_frame_equal(tapemill.read_polars(data, **keywords), polars.DataFrame(tapemill.read(data, **keywords)))


def test_read_polars_raises_our_errors_under_a_schema() -> None:
    with pytest.raises(tapemill.UnfitError, match="<bytes>:2:"):
        tapemill.read_polars(b'{"id": 1}\n{"id": "x"}', schema=tapemill.schema(many(1)))


@pytest.mark.filterwarnings("ignore::tapemill.DataWarning")
def test_json_columns_are_strings_at_any_depth() -> None:
    data = b'{"a": 80, "b": {"c": [1, "1"]}, "m": {"k": 1, "l": "1"}} {"a": "80"}'
    table = tapemill.read(data, hints={"m": "map"})
    text = polars.String()
    wanted = {"a": text, "b": polars.Struct({"c": polars.List(text)}), "m": polars.Map(text, text)}
    assert polars.DataFrame(table).schema == tapemill.scan_polars(data, hints={"m": "map"}).collect_schema() == wanted
    assert polars.DataFrame(table)["a"].to_list() == ["80", '"80"']


@pytest.mark.filterwarnings("ignore::tapemill.DataWarning")
@pytest.mark.parametrize("last", [b"", b'{"late": [1]}', b'{"id": 0.5}', b'{"id": "x"}', b"7"])
def test_a_table_has_what_a_conversion_writes(last: bytes) -> None:
    data = (ROOT / "corpus/awkward.ndjson").read_bytes() * (last == b"") + many() + last
    tapemill.convert(data, "out.parquet")
    table = tapemill.read(data)
    assert rows(table) == rows(table) == pyarrow.parquet.read_table("out.parquet").to_pylist()


def test_rows_are_kept_from_inference_only_if_they_are_few() -> None:
    """Arrow gives room to each null, so the wide table takes 400 MB."""
    wide = lines([{f"k{n}": n for n in range(1000)}]) + b"{}\n" * 50_000
    for data, whole, is_kept in [(many(), None, True), (wide, None, False), (many(), False, False), (wide, True, True)]:
        Path("a.json").write_bytes(data)
        table = tapemill.read("a.json", whole=whole)
        Path("a.json").unlink()
        if is_kept:
            assert sum(map(len, table.batches())) == data.count(b"\n")
        with pytest.raises(FileNotFoundError):
            next(table.batches())


@pytest.mark.filterwarnings("ignore::tapemill.DataWarning")
@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("is_list", [False, True])
def test_late_keys_cost_no_second_reading(threads: int, is_list: bool) -> None:
    none = {"null": None, "hinted": None, "empty": {}, "list": [], "items": [{"a": 1}, None], "m": {"k": {"a": 1}}}
    some = {"null": [1], "hinted": "x", "empty": {"a": "b"}, "list": ["c"], "items": [{"b": "c"}], "m": {"l": {"b": 2}}}
    last = {"inner": {"list": [{"deep": None}]}, "null": None, "empty": {"z": [[2.5]]}}
    filler: list[Any] = [{"text": "x" * 100_000}] * 100
    records = [none, *filler, some, *filler[:50], none, last]
    Path("a.json").write_bytes(lines([record] if is_list else record for record in records))
    keywords: dict[str, Any] = {"threads": threads, "records": "none", "hints": {"m": "map", "hinted": "int"}}
    wanted = pyarrow.table(tapemill.read("a.json", whole=False, **keywords))
    assert_frame_equal(tapemill.read_polars("a.json", **keywords), polars.DataFrame(wanted))
    table = tapemill.read("a.json", **keywords)
    Path("a.json").unlink()
    found = pyarrow.table(table)
    assert (found.schema, rows(found)) == (wanted.schema, rows(wanted))


def test_duckdb_can_join_a_table_with_itself() -> None:
    logs = tapemill.read(many())
    assert repr(logs) == "<tapemill.Table with the columns 'id', 'text'>"
    assert duckdb.execute("select count(*) from logs a join logs b on a.id = b.id + 1").fetchall() == [(29_999,)]


@pytest.mark.filterwarnings("ignore:.*letter case")
@pytest.mark.parametrize(
    "keywords",
    [{}, {"flatten": True}, {"select": ["a", "b.c"]}, {"portable": True}, {"limit": 7}, {"where": "a > 40"}],
    ids=str,
)
def test_a_lazy_query_gives_what_an_eager_one_does(keywords: dict[str, Any]) -> None:
    lazy, whole = tapemill.scan_polars(NESTED, **keywords), polars.DataFrame(tapemill.read(NESTED, **keywords)).lazy()
    last, odd = whole.collect_schema().names()[-1], polars.col("a") % 2 == 1
    queries: list[Any] = [
        lambda frame: frame,
        lambda frame: frame.select(last, "a"),
        lambda frame: frame.select(polars.len()),
        lambda frame: frame.head(0),
        lambda frame: frame.head(9).filter(odd).select(last),
        lambda frame: frame.filter(odd).head(3).select(last),
    ]
    for query in queries:
        assert_frame_equal(query(lazy).collect(), query(whole).collect())


def test_columns_and_the_limit_are_pushed_down() -> None:
    """Neither the misfit in `text` nor the damage after the third row is met."""
    data = b'{"id": 1, "text": 5}\n{"text": "a"}\n{"id": 3}\n{"id": tru'
    lazy = tapemill.scan_polars(data, schema=tapemill.schema(many(1)))
    assert lazy.select("id").head(3).collect()["id"].to_list() == [1, None, 3]
    with pytest.raises(Exception, match="<bytes>:1:"):
        lazy.head(3).collect()


def test_batches_take_columns_and_a_limit() -> None:
    (batch,) = tapemill.read(NESTED).batches(["e.f", "a"], limit=2)
    assert pyarrow.record_batch(batch).to_pylist() == [{"e.f": True, "a": 0}, {"e.f": False, "a": 1}]
    assert [len(batch) for batch in tapemill.read(b"1 2 3").batches(["value"])] == [3]
    assert [len(batch) for batch in tapemill.read(NESTED).batches([])] == [50]
    with pytest.raises(tapemill.UsageError, match="no column 'z'"):
        tapemill.read(NESTED).batches(["z"])


def test_progress_is_told_and_can_stop_a_run(capsys: pytest.CaptureFixture[str]) -> None:
    data, told = many(), []
    tapemill.validate(data, progress=lambda *counts: told.append(counts))
    assert told[-1] == (len(data), len(data))
    with pytest.raises(ZeroDivisionError):
        tapemill.validate(data, progress=lambda done, total: 1 / 0)
    assert capsys.readouterr().err == ""
    tapemill.validate(data, progress=True)
    assert "31 MB of 31 MB (100%)" in capsys.readouterr().err
