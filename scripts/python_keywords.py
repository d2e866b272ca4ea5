#!/usr/bin/env python3
"""Prints the type stub of the Python package's keywords, from the flags of the installed build.

scripts/python_keywords.py > python/tapemill/_keywords.pyi
"""

import json
import textwrap

from tapemill._arguments import Keyword, keywords_of

HEAD = """# Made by scripts/python_keywords.py from the command's flags.

from collections.abc import Iterable
from typing import Literal, TypedDict

from ._arguments import Path, Setting
"""
TYPES = {"switch": "bool", "integer": "int", "size": "int | str", "text": "str", "file": "Path", "setting": "Setting"}


def declaration(keyword: Keyword) -> str:
    one = f"Literal{json.dumps(keyword.choices)}" if keyword.choices else TYPES[keyword.kind]
    one += " | bool" if keyword.choices == ["yes", "no"] else ""
    many = f" | Iterable[{one}]" if keyword.is_repeated else ""
    help = textwrap.fill(f'"""{keyword.help}."""', 120, initial_indent="    ", subsequent_indent="    ")
    return f"    {keyword.name}: {one}{many} | None\n{help}\n"


def typed_dict(name: str, base: str, keywords: list[Keyword]) -> str:
    return f"\nclass {name}Keywords({base}, total=False):\n" + "".join(map(declaration, keywords))


def main() -> None:
    functions = {name: list(keywords_of(name).values()) for name in ("read", "convert", "schema", "validate")}
    shared = [keyword for keyword in functions["read"] if all(keyword in own for own in functions.values())]
    print(HEAD + typed_dict("Shared", "TypedDict", shared), end="")
    for name, own in functions.items():
        print(typed_dict(name.title(), "SharedKeywords", [it for it in own if it not in shared]), end="")


if __name__ == "__main__":
    main()
