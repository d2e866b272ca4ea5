"""The rows of `read`, for any library that speaks Arrow."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator

from . import _native
from ._caller import Caller
from ._native import Batch
from ._results import Report, UsageError


class Table:
    """Records as Arrow columns, which are streamed from the source each time that they are asked for.

    Give it to `polars.DataFrame`, `pyarrow.table`, `pandas.DataFrame.from_arrow` or `deltalake.write_deltalake`, or
    name it in a DuckDB query. `tapemill.read` makes one.
    """

    def __init__(self, caller: Caller, is_wanted_whole: bool | None, is_for_polars: bool) -> None:
        self._caller = caller
        self._native = _native.read(caller, is_wanted_whole, is_for_polars)

    @property
    def columns(self) -> list[str]:
        """The names of the top-level columns."""
        return self._native.columns()

    @property
    def report(self) -> Report | None:
        """What the last reading that ran to its end did. With `schema=` there is none until the rows have been read."""
        return self._caller.report

    def batches(self, columns: Iterable[str] | None = None, limit: int | None = None) -> Iterator[Batch]:
        """The first `limit` rows or all, a few megabytes at a time, with these top-level `columns` or all."""
        if limit is not None and operator.index(limit) < 0:
            raise UsageError(f"`limit` cannot be {limit}")
        if columns is None:
            return self._native.batches(None, limit)
        places = {name: place for place, name in enumerate(self.columns)}
        names = dict.fromkeys([columns] if isinstance(columns, str) else columns)
        if missing := [name for name in names if name not in places]:
            raise UsageError(f"the table has no column {missing[0]!r}")
        return self._native.batches([places[name] for name in names], limit)

    def __arrow_c_schema__(self) -> object:
        return self._native.schema()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.stream()

    def __repr__(self) -> str:
        names = [repr(name) for name in self.columns]
        shown = names if len(names) <= 12 else [*names[:10], f"and {len(names) - 10:,} more"]
        return f"<tapemill.Table with the columns {', '.join(shown)}>"
