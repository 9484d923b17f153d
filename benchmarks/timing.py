"""Time a whole process, as a user would."""

import contextlib
import os
import subprocess
import time
from pathlib import Path

import psutil

CORES = sorted(os.sched_getaffinity(0))


def run(command: list, folder: Path, cores: int) -> tuple[float, float, str]:
    """Seconds, the most memory of its own that any one process had in MB, and the output."""
    environment = {**os.environ, "WAKELOOM_WORKERS": str(cores), "OMP_NUM_THREADS": "1"}
    log = (folder / "errors.log").open("w")
    pinned = ["taskset", "-c", ",".join(map(str, CORES[:cores])), *map(str, command)]
    began, most_bytes = time.perf_counter(), 0
    process = subprocess.Popen(pinned, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=log)
    while True:
        try:
            output = process.communicate(timeout=0.5)[0].decode()
            break
        except subprocess.TimeoutExpired:
            with contextlib.suppress(psutil.NoSuchProcess):
                parent = psutil.Process(process.pid)
                for memory in (member.memory_info() for member in [parent, *parent.children()]):
                    most_bytes = max(most_bytes, memory.rss - memory.shared)
    log.close()
    if process.returncode:
        raise SystemExit(f"{command[:2]} failed; see {log.name}")
    return time.perf_counter() - began, most_bytes / 1e6, output
