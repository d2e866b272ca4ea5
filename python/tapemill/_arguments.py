"""Turns Python's values into the sources and flags of the command. What those mean is left to its parser."""

from __future__ import annotations

import functools
import io
import operator
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias

from . import _native
from ._results import Schema, UsageError


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


Path: TypeAlias = str | os.PathLike[str]
OneSource: TypeAlias = Path | bytes | bytearray | memoryview | Readable
Source: TypeAlias = OneSource | Iterable[OneSource]
Setting: TypeAlias = Path | bytes | Mapping[str, Any] | list[Any] | Schema
Progress: TypeAlias = bool | Callable[[int, int | None], object]
Value: TypeAlias = "bool | str | bytes | list[Value]"


class Keyword(NamedTuple):
    name: str
    kind: str
    choices: list[str]
    is_repeated: bool
    placeholder: str | None
    help: str

    def describe(self) -> str:
        """The flag's help, with what it calls the value."""
        value = "|".join(self.choices) or self.placeholder
        return f"{value}: {self.help}" if value else self.help


class File(NamedTuple):
    name: str
    read: Callable[[int], object]


@functools.cache
def keywords_of(function: str) -> dict[str, Keyword]:
    return {fields[0]: Keyword(*fields) for fields in _native.keywords(function)}


def sources(source: Source) -> list[str | bytes | File]:
    if isinstance(source, Mapping):
        raise TypeError("a source is JSON text, not a dict; to read this one, give json.dumps(it).encode()")
    is_one = isinstance(source, (str, bytes, bytearray, memoryview)) or hasattr(source, "read")
    return [one_source(item) for item in (source if isinstance(source, Iterable) and not is_one else [source])]


def one_source(source: object) -> str | bytes | File:
    if isinstance(source, (bytes, bytearray, memoryview)):
        # Another thread could change anything but bytes during the run, so the rest is copied.
        return bytes(source)
    if isinstance(source, io.TextIOBase):
        raise TypeError("a file object must be binary: open it with 'rb', or give sys.stdin.buffer")
    if type(source) is io.BytesIO:
        return source.read()
    if isinstance(source, (str, os.PathLike)):
        return path(source, "a source")
    if callable(read := getattr(source, "read", None)):
        name = getattr(source, "name", None)
        return File(name.encode(errors="replace").decode() if name and isinstance(name, str) else "<file>", read)
    raise TypeError(f"a source is a path, a URL, bytes, a binary file or a list of those, not {type(source).__name__}")


def path(given: object, what: str) -> str:
    if not isinstance(given, (str, os.PathLike)):
        raise TypeError(f"{what} must be a str or a path, not {type(given).__name__}")
    text = os.path.expanduser(os.fsdecode(given))
    if text.lstrip()[:1] in ("{", "[") and ("\n" in text or text.rstrip()[-1] in "}]") and not os.path.exists(text):
        raise TypeError(f"a str names a file, but {what} looks like JSON; to give the text itself, use .encode()")
    return text


def flags(function: str, given: Mapping[str, object], known: Mapping[str, Keyword]) -> list[tuple[str, Value]]:
    found: list[tuple[str, Value]] = []
    for name, value in given.items():
        if name not in known:
            import difflib

            nearest = "".join(f". Did you mean {near!r}?" for near in difflib.get_close_matches(name, known, 1))
            raise TypeError(f"{function}() got an unexpected keyword argument {name!r}{nearest}")
        keyword = known[name]
        if value is None or (value is False and keyword.kind == "switch"):
            continue
        is_list = keyword.is_repeated and isinstance(value, Iterable) and not isinstance(value, (str, bytes, Mapping))
        if is_list and isinstance(value, Iterable):
            found.append((name, [one_value(keyword, item) for item in value]))
        else:
            found.append((name, one_value(keyword, value)))
    return found


def one_value(keyword: Keyword, value: Any) -> Value:
    name, kind = f"`{keyword.name}`", keyword.kind
    if isinstance(value, bool):
        if kind == "switch":
            return value
        if keyword.choices == ["yes", "no"]:
            return "yes" if value else "no"
    elif kind in ("file", "setting") and isinstance(value, (str, os.PathLike)):
        return path(value, name)
    elif kind == "setting" and isinstance(value, (bytes, Schema, Mapping, list, tuple)):
        return value if isinstance(value, bytes) else json_of(value, name).encode()
    elif kind in ("integer", "size") and hasattr(value, "__index__"):
        return str(operator.index(value))
    elif kind in ("text", "size") and isinstance(value, str):
        return value
    wanted = {
        "switch": "a bool",
        "integer": "an int",
        "size": "an int, or a str such as '64MiB'",
        "setting": "a path, a dict, a list or bytes of JSON",
    }.get(kind, "a str")
    lists = " or a list of those" if keyword.is_repeated else ""
    raise TypeError(f"{name} must be {wanted}{lists}, not {type(value).__name__}")


def json_of(setting: object, name: str) -> str:
    import json

    if isinstance(setting, Schema):
        return setting.json
    try:
        return json.dumps(dict(setting) if isinstance(setting, Mapping) else setting, allow_nan=False)
    except (TypeError, ValueError) as error:
        raise UsageError(f"{name}: {error}") from None
