import pickle
import warnings
from pathlib import Path

import duckdb
import polars
import pyarrow
import pytest
import tapemill
from support import many, rows

DAMAGED = b'{"a": 1}\n{"a": 2}\n{"a": tru}\n{"a": 4}\n'


def test_an_error_says_where_and_names_the_keyword() -> None:
    Path("in.ndjson").write_bytes(DAMAGED)
    with pytest.raises(tapemill.ParseError) as raised:
        tapemill.read("in.ndjson")
    for error in (raised.value, pickle.loads(pickle.dumps(raised.value))):
        assert type(error) is tapemill.ParseError
        assert (error.file, error.line, error.column, error.offset) == ("in.ndjson", 3, 7, 24)
        assert str(error).startswith("in.ndjson:3:7: ") and "; `recover` gets past damage" in str(error)


def test_kinds_of_error_are_told_apart() -> None:
    with pytest.raises(tapemill.LimitError, match="`max_depth` raises the limit"):
        tapemill.validate(b"[[[1]]]", max_depth=2)
    with pytest.raises(tapemill.UnfitError, match="`records` says where"):
        tapemill.validate(b"{}", records="a")
    with pytest.raises(tapemill.ParseError):
        tapemill.validate(b"{} {}", single=True)
    tapemill.convert(b"{}", "a.ion")
    with pytest.raises(tapemill.DataError) as raised:
        tapemill.validate(Path("a.ion").read_bytes()[:-1])
    assert (raised.value.file, raised.value.line) == ("<bytes>", None)


def test_a_users_text_in_a_message_is_left_alone() -> None:
    with pytest.warns(tapemill.DataWarning) as caught:
        tapemill.read(b'{"--recover": "2030-01-01T00:00:00+01:00"}')
    message = str(caught[0].message)
    assert message.startswith("the column --recover is text") and message.endswith('`times="utc"` makes them UTC')
    with pytest.warns(tapemill.DataWarning, match='`records="--limit"` would take'):
        tapemill.validate(b'{"--limit": [{"a": 1}, {"a": 2}]}')


def test_a_table_warns_once_at_the_callers_line_and_writes_its_rejects() -> None:
    with pytest.warns(tapemill.DataWarning) as caught:
        table = tapemill.read(DAMAGED, recover=True, rejects="bad.ndjson")
    assert [warning.filename for warning in caught] == [__file__]
    assert rows(table) == [{"a": 1}, {"a": 2}, {"a": 4}]
    assert table.report and (table.report.records, table.report.rejected) == (3, 1)
    assert rows(tapemill.read("bad.ndjson", select="line")) == [{"line": 3}]


def test_a_warning_that_is_an_error_leaves_the_old_output() -> None:
    Path("out.ndjson").write_text("old")
    with warnings.catch_warnings(), pytest.raises(tapemill.DataWarning):
        warnings.simplefilter("error")
        tapemill.convert(DAMAGED, "out.ndjson", recover=True)
    assert Path("out.ndjson").read_text() == "old"


def test_an_error_in_mid_stream_reaches_every_reader() -> None:
    table = tapemill.read(many() + b'{"id": "x"}', schema=tapemill.schema(many(1)))
    with pytest.raises(tapemill.UnfitError) as raised:
        list(table.batches())
    assert raised.value.line == 30_001
    readers = [polars.DataFrame, pyarrow.table, lambda table: duckdb.from_arrow(table).fetchall()]
    for read in readers:
        with pytest.raises(Exception, match="UnfitError: <bytes>:30001:"):
            read(table)


def test_a_key_that_arrows_interface_cannot_carry_is_an_error() -> None:
    with pytest.raises(tapemill.Error, match="cannot carry"):
        polars.DataFrame(tapemill.read(rb'{"a\u0000b": 1}'))


def test_results_can_be_pickled() -> None:
    for result in (tapemill.validate(b"{}"), tapemill.schema(b'{"a": 1}')):
        copy = pickle.loads(pickle.dumps(result))
        assert (copy, repr(copy)) == (result, repr(result))
    assert repr(tapemill.validate(b"{} {}")).startswith(
        "Report(records=2, records_read=2, rejected=0, truncated=False, "
    )


def test_the_choice_of_records_is_a_note_and_no_warning() -> None:
    report = tapemill.validate(b'{"rows": [{}, {}]}', records="auto")
    assert (report.records, report.warnings) == (2, ())
    assert len(report.notes) == 1 and "rows" in report.notes[0]
