"""The `tapemill` command."""

import os
import signal
import sys

from . import _native


def main() -> None:
    # The command expects a process as a program of its own would find it.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if stream is None:
            # This takes the closed descriptor, which an output might otherwise get.
            os.open(os.devnull, os.O_RDWR)
    sys.exit(_native.main(["tapemill", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
