"""Signals, threads, fork and exit. These run in processes of their own, and some look at Linux's /proc."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import polars
import pytest
import tapemill
from support import PATIENCE, lines, many, output_of, python

ENDLESS = """
import contextlib, os, socket, threading, time, duckdb, polars, tapemill

def endless(line=b'{"id": 1}\\n' * 1000):
    '''A pipe that never ends, and says when it is being read.'''
    def write():
        with contextlib.suppress(OSError), open("pipe", "wb") as pipe:
            pipe.write(b'{"id": 1}\\n' * 200_000)
            pipe.flush()
            print("running")
            while True:
                pipe.write(line) or time.sleep(1)
    os.mkfifo("pipe")
    threading.Thread(target=write, daemon=True).start()
    return "pipe"

class Blocking:
    def read(self, size):
        print("running")
        while True:
            time.sleep(0.05)

def silent_server():
    server, kept = socket.create_server(("127.0.0.1", 0)), []
    threading.Thread(target=lambda: (kept.append(server.accept()), print("running"), time.sleep(1e6)), daemon=True).start()
    return f"http://127.0.0.1:{server.getsockname()[1]}/a.json"

def table():
    return tapemill.read(endless(), schema=tapemill.schema(b'{"id": 1}'))
"""


@pytest.mark.parametrize(
    "call",
    [
        'tapemill.convert(endless(), "out.ion")',
        'tapemill.convert(endless(b""), "out.ion")',
        'tapemill.convert(endless(), "parts/", partition_by="id")',
        'tapemill.convert(endless(), "parts/", append=True)',
        'tapemill.convert(Blocking(), "out.ion")',
        'tapemill.convert(silent_server(), "out.ion")',
        "tapemill.read(endless())",
        "polars.DataFrame(table())",
        # With more threads, DuckDB 2.0 may wait for a running task, whatever its source.
        'duckdb.connect(config={"threads": 1}).from_arrow(table()).aggregate("sum(id)").fetchall()',
    ],
)
def test_ctrl_c_stops_a_call_that_would_never_end(call: str) -> None:
    Path("out.ion").write_text("old")
    with python(f"{ENDLESS}\ntry:\n    {call}\nexcept BaseException as error:\n    print(repr(error))") as child:
        try:
            assert child.stdout and child.stdout.readline() == "running\n"
            child.send_signal(signal.SIGINT)
            child.wait(PATIENCE)
        finally:
            child.kill()
        said = "".join(child.communicate())
    assert "KeyboardInterrupt" in said or "Query interrupted" in said
    assert (set(os.listdir()) - {"pipe"}, Path("out.ion").read_text()) == ({"out.ion"}, "old")


def test_signals_are_left_as_they_were() -> None:
    code = """
        import threading
        def signals():
            return [line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn", "SigCgt"))]
        # The C library takes signals of its own with the first thread.
        threading.Thread(target=signals).start()
        before = signals()
        import tapemill
        tapemill.convert(b"{}\\n" * 5_000_000, "out.parquet")
        print(signals() == before, {"polars", "pyarrow", "numpy"} & set(sys.modules))
    """
    assert output_of(code) == "True set()\n"


def test_an_abandoned_stream_ends_its_threads_and_a_live_one_lets_python_exit() -> None:
    code = """
        import io, os, time, tapemill
        from support import many
        def threads():
            return len(os.listdir("/proc/self/task"))
        def begun():
            file = io.BufferedReader(io.BytesIO(many(90_000)))
            batches = tapemill.read(file, schema=schema, threads=3).batches()
            next(batches)
            return batches
        before, schema = threads(), tapemill.schema(many(1))
        batches = begun()
        print(threads() > before)
        del batches
        while threads() > before:
            time.sleep(0.01)
        live = begun()
    """
    assert output_of(code) == "True\n"


def test_a_forked_child_can_read_files_and_servers() -> None:
    Path("a.ndjson").write_bytes(many())
    code = """
        import http.server, os, threading, warnings, tapemill
        class Quiet(http.server.SimpleHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            def log_message(self, *_): pass
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Quiet)
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        sources = ["a.ndjson", f"http://127.0.0.1:{server.server_port}/a.ndjson"]
        tables = [tapemill.read(source, threads=2) for source in sources]
        counts = lambda: [sum(map(len, table.batches())) for table in tables]
        counts()  # This takes the rows that the tables have kept.
        begun = tables[0].batches()
        first = len(next(begun))
        warnings.simplefilter("ignore", DeprecationWarning)
        if os.fork() == 0:
            print(counts(), tapemill.convert(sources, "out.ion", threads=2).records)
            try:
                list(begun)
            except RuntimeError as error:
                print("fork" in str(error))
            os._exit(0)
        os.wait()
        print(counts(), first + sum(map(len, begun)))
    """
    assert output_of(code) == "[30000, 30000] 60000\nTrue\n[30000, 30000] 30000\n"


def test_calls_run_in_several_threads_at_once() -> None:
    shared = tapemill.read(many())

    def work(count: int) -> tuple[int, int]:
        own = tapemill.convert(lines({"n": n} for n in range(count)), f"{count}.parquet")
        return own.records, polars.DataFrame(shared).height

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(1, 9))) == [(count, 30_000) for count in range(1, 9)]


def test_the_command_is_installed_and_names_flags() -> None:
    command = str(Path(sys.executable).with_name("tapemill"))
    done = subprocess.run([command, "validate"], input=b"NaN", capture_output=True, check=False)
    assert done.returncode == 1 and b"(--allow-nan accepts it)" in done.stderr
    printed = subprocess.check_output([sys.executable, "-m", "tapemill", "--version"], text=True)
    assert printed == f"tapemill {tapemill.__version__}\n"
