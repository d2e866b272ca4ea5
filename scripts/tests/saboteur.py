"""Stands in for tapemill, and kills two of a job's tasks: one while it writes its part, and one just after."""

import os
import signal
import subprocess
import sys
from pathlib import Path


def is_writing(pid: int, folder: str) -> bool:
    try:
        return any(os.readlink(handle).startswith(folder) for handle in Path(f"/proc/{pid}/fd").iterdir())
    except OSError:
        return False


def main(tapemill: str, marks: Path, arguments: list[str]) -> None:
    output = next((word.removeprefix("--output=") for word in arguments if word.startswith("--output=")), "")
    moment = "during" if "--task=1" in arguments else "after" if "--task=2" in arguments else None
    if moment is None or (marks / moment).exists():
        os.execv(tapemill, [tapemill, *arguments])
    if moment == "after":
        subprocess.run([tapemill, *arguments], check=True)
    # On a busy machine the conversion may end between two looks, and is then tried again.
    while moment == "during":
        with subprocess.Popen([tapemill, *arguments, "--backend=scalar"]) as child:
            while child.poll() is None and not is_writing(child.pid, output):
                pass
            child.kill()
        if child.returncode > 0:
            sys.exit(child.returncode)
        if child.returncode < 0:
            break
    (marks / moment).touch()
    # The parent is the Python worker that runs this task.
    os.kill(os.getppid(), signal.SIGKILL)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]), sys.argv[3:])
