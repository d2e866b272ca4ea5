"""The package's functions."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from . import _arguments, _native
from ._arguments import Path, Progress, Source
from ._caller import Caller
from ._results import Report, Schema
from ._table import Table

if TYPE_CHECKING:
    import polars
    from typing_extensions import Unpack

    from ._keywords import ConvertKeywords, ReadKeywords, SchemaKeywords, ValidateKeywords


def read(
    source: Source, *, whole: bool | None = None, progress: Progress = False, **keywords: Unpack[ReadKeywords]
) -> Table:
    """Gives the records of `source` as a table for polars, DuckDB, pandas or pyarrow.

    The types are inferred here, from every record, so this is also where bad input fails. With `schema=` nothing is
    read yet. The rows are streamed when the table is used, in bounded memory.

    A small table keeps its rows for its first use, which saves a second reading. `whole=True` does that at any size,
    for a reader that will hold them all anyway, and `whole=False` never.
    """
    if not isinstance(whole, bool | None):
        raise TypeError(f"`whole` must be a bool, not {type(whole).__name__}")
    return Table(Caller("read", source, progress, keywords), is_wanted_whole=whole, is_for_polars=False)


def read_polars(source: Source, *, progress: Progress = False, **keywords: Unpack[ReadKeywords]) -> polars.DataFrame:
    """As `polars.DataFrame(read(source, whole=True))`, but faster, since the columns are made in polars' own layout."""
    import polars

    table = Table(Caller("read_polars", source, progress, keywords), is_wanted_whole=True, is_for_polars=True)
    # A fault in mid-stream is then our exception, and not polars'.
    frames = [polars.DataFrame(batch) for batch in table.batches()]
    return polars.concat(frames, rechunk=False) if frames else polars.DataFrame(schema=polars.Schema(table))


def scan_polars(source: Source, *, progress: Progress = False, **keywords: Unpack[ReadKeywords]) -> polars.LazyFrame:
    """As `read`, for a lazy frame. A query decodes only the columns and the first rows that it needs."""
    import polars
    from polars.io.plugins import register_io_source

    table = Table(Caller("scan_polars", source, progress, keywords), is_wanted_whole=False, is_for_polars=True)

    def frames(
        columns: list[str] | None, predicate: polars.Expr | None, limit: int | None, _batch_size: int | None
    ) -> Iterator[polars.DataFrame]:
        for batch in table.batches(columns, limit):
            frame = polars.DataFrame(batch) if columns != [] else polars.DataFrame(height=len(batch))
            yield frame if predicate is None else frame.filter(predicate)

    return register_io_source(frames, schema=polars.Schema(table))


def convert(source: Source, output: Path, *, progress: Progress = False, **keywords: Unpack[ConvertKeywords]) -> Report:
    """Converts the records of `source` to Parquet, Arrow, Ion, NDJSON or JSON, by the extension of `output`.

    `output` is a file or an s3:// URL, or with a final `/` a folder of parts. It appears whole or not at all.
    """
    place = _arguments.path(output, "`output`")
    # A `pathlib.Path` cannot end in a slash.
    is_folder = os.path.isdir(place) or any(keywords.get(name) for name in ("partition_by", "append", "part_size"))
    caller = Caller("convert", source, progress, keywords)
    _native.convert(caller, os.path.join(place, "") if is_folder and not isinstance(output, str) else place)
    return caller.finished()


def schema(source: Source = (), *, progress: Progress = False, **keywords: Unpack[SchemaKeywords]) -> Schema:
    """Infers the columns of `source` from every record. With `avro=` or `merge=` there is no source."""
    caller = Caller("schema", source, progress, keywords)
    return Schema(*_native.schema(caller), caller.finished())


def validate(source: Source, *, progress: Progress = False, **keywords: Unpack[ValidateKeywords]) -> Report:
    """Checks that `source` is JSON, and raises a `DataError` at its first fault."""
    caller = Caller("validate", source, progress, keywords)
    _native.validate(caller)
    return caller.finished()


SHARED_HELP = """
    `source` is a file, folder, glob or s3:// or http(s):// URL; or bytes; or a binary file object; or a list of those.
    It may be compressed or an archive. `progress=True` shows the bytes read on standard error, and a function is
    called with them and their total, if that is known. A keyword that is None is not given.

    Keywords:
"""

for _function in (read, convert, schema, validate):
    _lines = (f"        {name}: {it.describe()}\n" for name, it in _arguments.keywords_of(_function.__name__).items())
    _function.__doc__ = f"{(_function.__doc__ or '').rstrip()}\n{SHARED_HELP}{''.join(_lines)}"
