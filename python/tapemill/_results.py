"""What calls return, raise and warn of."""

from __future__ import annotations

from dataclasses import dataclass, field

from . import _native


class Error(Exception):
    """The base of tapemill's exceptions. Trouble with a file or the network is an `OSError` instead.

    An error at a place in the input has its `file`, its `line` and `column` (in bytes, from 1) and its byte `offset`
    (from 0). Otherwise these are None.
    """

    def __init__(
        self,
        message: str,
        file: str | None = None,
        line: int | None = None,
        column: int | None = None,
        offset: int | None = None,
    ) -> None:
        super().__init__(message)
        self.file, self.line, self.column, self.offset = file, line, column, offset


class UsageError(Error, ValueError):
    """A keyword's value, a path, the hints, the Jolt spec or the schema is wrong."""


class DataError(Error, ValueError):
    """The input cannot be taken."""


class ParseError(DataError):
    """The input is not JSON."""


class LimitError(DataError):
    """The input is past a limit on nesting or size."""


class UnfitError(DataError):
    """The input is JSON, but the keywords, the schema or the output format cannot take it."""


class DataWarning(UserWarning):
    """Something that a call set aside, changed or did not find, or a slow server."""


@dataclass(frozen=True)
class Report:
    """What a reading of the input did."""

    records: int
    """The records that were kept."""
    records_read: int
    """The sound records that were read, whether or not they passed `where`."""
    rejected: int
    """The lines and records that `recover` set aside."""
    truncated: bool
    """Whether `recover` cut an input off at its damage."""
    bytes_in: int
    """The bytes of JSON, after decompression."""
    bytes_dropped: int
    """The bytes of JSON after the damage at which inputs were cut off."""
    bytes_out: int
    """The bytes written."""
    backend: str
    """What ran stage one, such as `avx2`."""
    verified_bytes: int
    """The bytes of JSON that the scalar reference also read."""
    warnings: tuple[str, ...]
    """The text of each `DataWarning`."""
    notes: tuple[str, ...]
    """What `records="auto"` chose."""


@dataclass(frozen=True, repr=False)
class Schema:
    """The columns of a table. It prints as a tree, and can be given as `schema=`, or to `pyarrow.schema`."""

    json: str
    """The saved form, which can be edited, and which the command takes too."""
    tree: str = field(compare=False)
    """A line for each column, with its type."""
    summary: str | None = field(compare=False)
    """How often each path is filled, its range and an example, if `summary` or `depth` asked for that."""
    report: Report = field(compare=False)
    """What inference read."""

    def __repr__(self) -> str:
        return (self.summary or self.tree).rstrip("\n")

    def __arrow_c_schema__(self) -> object:
        return _native.arrow_schema(self.json)
