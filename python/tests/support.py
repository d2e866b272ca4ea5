import json
import subprocess
import sys
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import pyarrow

ROOT = Path(__file__).resolve().parents[2]
# A hang fails its test after this many seconds.
PATIENCE = 60


def lines(records: Iterable[object]) -> bytes:
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def many(count: int = 30_000) -> bytes:
    """Records of 1 KB, so that the default is several windows."""
    return b"".join(b'{"id":%d,"text":"%s"}\n' % (n, b"x" * 1000) for n in range(count))


def rows(table: object) -> list[dict[str, Any]]:
    arrow = pyarrow.table(table)
    arrow.validate(full=True)
    return list(arrow.to_pylist())


def python(code: str) -> subprocess.Popen[str]:
    """Starts a script, which finds this module."""
    start = f"import sys; sys.path.insert(0, {str(Path(__file__).parent)!r})\n"
    pipe = subprocess.PIPE
    command = [sys.executable, "-u", "-c", start + textwrap.dedent(code)]
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=pipe, text=True)


def output_of(code: str) -> str:
    with python(code) as child:
        try:
            out, err = child.communicate(timeout=PATIENCE)
        finally:
            child.kill()
    assert (child.returncode, err) == (0, "")
    return out
