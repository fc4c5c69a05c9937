#!/usr/bin/env python3
"""Reads a large trace with muzero and with Python's json.load, and compares time and memory.

./run exec python bench/big_trace.py
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EVENT = (
    '{{"ph": "X", "cat": "cpu_op", "name": "{}", "pid": 7, "tid": {}, "ts": {:.3f}, "dur": {:.3f},'
    ' "args": {{"External id": {}, "Input Dims": [[32, 64], [64]]}}}},\n'
)


def write_trace(path: Path, size: float) -> None:
    """Writes a trace like PyTorch's: four threads, 300 names, and parents after their children."""
    generator = random.Random(0)
    now = 7.3e12
    with path.open("w") as file:
        written = file.write('{"traceEvents": [\n')
        while written < size:
            thread, start = generator.randrange(4), now
            for _ in range(3):
                duration = generator.uniform(1, 50)
                written += file.write(
                    EVENT.format(
                        f"aten::op{generator.randrange(280)}", thread, now + 0.5, duration, written
                    )
                )
                now += duration + 1
            written += file.write(
                EVENT.format(
                    f"module{generator.randrange(20)}", thread, start, now - start - 0.1, written
                )
            )
        file.write("{}]}")


def measure(label: str, command: list[str], size: int) -> float:
    """Runs the command, prints its speed and peak memory, and returns the seconds it took."""
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status != 0:
        sys.exit(f"{label} failed")
    print(
        f"{label}: {seconds:.2f} s, {size / seconds / 1e6:.0f} MB/s, {usage.ru_maxrss * 1024 / 1e6:.0f} MB of memory"
    )
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bytes", type=float, default=1e9)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace.json"
        write_trace(path, parser.parse_args().bytes)
        size = path.stat().st_size
        muzero_seconds = measure(
            "muzero profile top", ["muzero", "profile", "top", str(path)], size
        )
        # os._exit keeps the time that Python takes to free its objects out of the measurement.
        script = "import json, os, sys; events = json.load(open(sys.argv[1])); os._exit(0)"
        python_seconds = measure("json.load", [sys.executable, "-c", script, str(path)], size)
    print(f"{python_seconds / muzero_seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
