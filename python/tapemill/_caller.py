"""One call's arguments, and what the native part asks of Python while it runs."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Mapping
from types import FrameType
from typing import Any

from . import _arguments
from ._arguments import File, Progress, Source
from ._results import DataWarning, Report

READ_SIZE = 1 << 20


class Caller:
    def __init__(self, function: str, source: Source, progress: Progress, keywords: Mapping[str, object]) -> None:
        known = _arguments.keywords_of("read" if function.endswith("_polars") else function)
        self.keywords = _arguments.flags(function, keywords, known)
        if not isinstance(progress, bool) and not callable(progress):
            raise TypeError(f"`progress` must be a bool or a function, not {type(progress).__name__}")
        self.sources = _arguments.sources(source)
        self.progress = progress
        self.shown = ""
        self.report: Report | None = None
        self.warned: set[str] = set()

    def read(self, place: int) -> bytes:
        file = self.sources[place]
        assert isinstance(file, File)
        data = file.read(READ_SIZE)
        if not isinstance(data, (bytes, bytearray, memoryview)):
            raise TypeError(f"{file.name}: read() must return bytes, not {type(data).__name__}")
        return bytes(data)

    def advance(self, done: int, total: int | None) -> None:
        if callable(self.progress):
            self.progress(done, total)
        elif self.progress:
            self.show(f"{done / 1e6:,.0f} MB" + (f" of {total / 1e6:,.0f} MB ({done / total:.0%})" if total else ""))

    def show(self, line: str) -> None:
        """Writes over the last line of progress, through `sys.stderr` so that notebooks show it."""
        if line or self.shown:
            print(f"\r{line:{len(self.shown)}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self.shown = line

    def warn(self, message: str) -> None:
        """Warns at the user's own line, and once however often a table is read."""
        if message in self.warned:
            return
        self.show("")
        level = 1
        frame: FrameType | None = sys._getframe()
        while frame and frame.f_globals.get("__package__") == __package__:
            level, frame = level + 1, frame.f_back
        warnings.warn(message, DataWarning, stacklevel=level)
        self.warned.add(message)

    def finish(self, **fields: Any) -> None:
        self.show("")
        self.report = Report(**fields)
        for message in self.report.warnings:
            self.warn(message)

    def finished(self) -> Report:
        assert self.report is not None
        return self.report
