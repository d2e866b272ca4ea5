"""Reads any JSON into polars, DuckDB or pandas, or converts it to Parquet, Arrow, Ion or NDJSON.

    tapemill.read_polars("logs/**/*.json.gz", records="Records")
    tapemill.convert("export.json", "export.parquet", select=["id", "user.name"]).records

With default options no value is lost or changed, or the call fails and says where. Keywords are the flags of the
`tapemill` command, with `_` for `-`; `help(tapemill.read)` lists them.
"""

from ._functions import convert, read, read_polars, scan_polars, schema, validate
from ._native import VERSION, Batch
from ._results import (
    DataError,
    DataWarning,
    Error,
    LimitError,
    ParseError,
    Report,
    Schema,
    UnfitError,
    UsageError,
)
from ._table import Table

__version__ = VERSION
__all__ = [
    "Batch",
    "DataError",
    "DataWarning",
    "Error",
    "LimitError",
    "ParseError",
    "Report",
    "Schema",
    "Table",
    "UnfitError",
    "UsageError",
    "convert",
    "read",
    "read_polars",
    "scan_polars",
    "schema",
    "validate",
]

# Tracebacks and pickles should show the public names.
for _name in set(__all__) - {"Batch"}:
    globals()[_name].__module__ = __name__
