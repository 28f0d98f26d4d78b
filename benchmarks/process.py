"""The cost of a whole process. Run as a script, this is the small parent that measures it."""

from __future__ import annotations

import json
import resource
import subprocess
import sys
import time
from pathlib import Path

LINEARSEG = (sys.executable, "-m", "napari_linearseg.cli")


def measure(*command: str | Path) -> dict[str, float]:
    """`wall` and `cpu` seconds, and `peak` resident bytes."""
    # A child's peak starts from its parent's, so the parent cannot be this large process.
    launcher = [sys.executable, "-I", __file__, *command]
    run = subprocess.run(launcher, capture_output=True, text=True, cwd=Path(__file__).parents[1])
    if run.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{run.stderr}")
    return json.loads(run.stdout)


def _launch(command: list[str]) -> int:
    started = time.perf_counter()
    status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    wall = time.perf_counter() - started
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(json.dumps({"wall": wall, "cpu": usage.ru_utime + usage.ru_stime, "peak": peak}))
    return status


if __name__ == "__main__":
    raise SystemExit(_launch(sys.argv[1:]))
