#!/usr/bin/env python3
"""Times muzero and other libraries on one core, and writes the table in docs/performance.md.

./run exec python bench/compare.py
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PEERS = ROOT / "bench" / "peers"
PEERS_VENV = ROOT / ".cache" / "peers"
PEERS_PYTHON = PEERS_VENV / "bin" / "python"
PERFORMANCE_PAGE = ROOT / "docs" / "performance.md"
GUMBEL = ("search.algorithm=gumbel", "network.value_bins=21", "network.reward_bins=21")


@dataclass(frozen=True)
class Row:
    """One row of the table: a workload, and the libraries that run it."""

    label: str
    work: str
    net: str
    batches: Mapping[str, Sequence[int]]  # The batch sizes to try, for each library.
    settings: Sequence[str] = ()


SMALL_NET_BATCHES = {"muzero": (24, 48, 96), "mctx": (64, 256, 1024), "LightZero": (64, 256, 1024)}
LARGE_NET_BATCHES = {"muzero": (48, 96), "mctx": (8, 32, 96), "LightZero": (8, 32, 96)}
ROWS = (
    Row("Search, `mlp`, batched", "search", "mlp", SMALL_NET_BATCHES),
    Row("Search, `mlp`, one tree", "search", "mlp", dict.fromkeys(SMALL_NET_BATCHES, (1,))),
    Row(
        "Gumbel search, `mlp`, 21-bin heads",
        "search",
        "mlp",
        {name: SMALL_NET_BATCHES[name] for name in ("muzero", "mctx")},
        GUMBEL,
    ),
    Row("Search, `notebook`, batched", "search", "notebook", LARGE_NET_BATCHES),
    Row("Learner, `mlp`", "learner", "mlp", {"muzero": (128,), "PyTorch": (128,)}),
    Row("Learner, `notebook`", "learner", "notebook", {"muzero": (16,), "PyTorch": (16,)}),
    Row("`yolov2` forward pass", "network", "yolov2", {"muzero": (1,), "PyTorch": (1,)}),
)


def install_peers() -> None:
    wanted = (PEERS / "requirements.txt").read_text()
    installed = PEERS_VENV / "requirements.txt"
    if installed.exists() and installed.read_text() == wanted:
        return
    subprocess.run([sys.executable, "-m", "venv", PEERS_VENV], check=True)
    pip = [str(PEERS_PYTHON), "-m", "pip", "install", "--quiet"]
    subprocess.run([*pip, "-r", PEERS / "requirements.txt"], check=True)
    # Only its compiled tree is used, which needs none of its many dependencies.
    subprocess.run([*pip, "--no-deps", "LightZero==0.2.0"], check=True)
    installed.write_text(wanted)


def rates_from(command: Sequence[object]) -> list[float]:
    """Runs a command that prints one JSON object per line, and returns their rates."""
    completed = subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE)
    return [float(json.loads(line)["rate"]) for line in completed.stdout.splitlines()]


def measure(row: Row, library: str, batches: Sequence[int], seconds: float) -> list[float]:
    bench = ["muzero", "bench", row.work, "--net", row.net, "--json"]
    bench += [f"--set={setting}" for setting in row.settings]
    if library == "muzero":
        return [rates_from([*bench, "--batch", n, "--seconds", seconds])[0] for n in batches]
    if library == "PyTorch":
        return rates_from([PEERS_PYTHON, PEERS / "with_pytorch.py", row.work, row.net, seconds])
    with tempfile.TemporaryDirectory() as folder:
        weights = Path(folder) / "weights.safetensors"
        rates_from([*bench, "--batch", max(batches), "--seconds", 0, "--export", weights])
        script = PEERS / f"with_{library.lower()}.py"
        return rates_from([PEERS_PYTHON, script, weights, seconds, *batches])


def compare(row: Row, seconds: float, turns: int) -> str:
    """Finds each library's best batch size, times them in turn at it, and returns the table row."""
    best_batch: dict[str, int] = {}
    rates: dict[str, list[float]] = {}
    for name, batches in row.batches.items():
        rate, best_batch[name] = max(
            zip(measure(row, name, batches, seconds), batches, strict=True)
        )
        rates[name] = [rate]
    for _ in range(turns - 1):
        for name, batch in best_batch.items():
            rates[name] += measure(row, name, [batch], seconds)
    medians = {name: statistics.median(values) for name, values in rates.items()}
    cells = {
        name: f"{rate:,.{0 if rate >= 100 else 2}f} (batch {best_batch[name]})"
        for name, rate in medians.items()
    }
    muzero_cell = cells.pop("muzero")
    ratio = medians.pop("muzero") / max(medians.values())
    peers = "; ".join(f"{name} {cell}" for name, cell in cells.items())
    return f"| {row.label} | {muzero_cell} | {peers} | **{ratio:.2f}×** |"


def describe_machine() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    probe = json.loads(subprocess.check_output(["muzero", "bench", "network", "--json"]))
    listed = subprocess.check_output([PEERS_PYTHON, "-m", "pip", "list", "--format=json"])
    versions = [
        f"{package['name']} {package['version']}"
        for package in json.loads(listed)
        if package["name"].lower() in {"torch", "jax", "mctx", "lightzero"}
    ]
    return (
        f"One core of an {cpu[1] if cpu else 'unnamed CPU'} with {probe['simd']} and a measured"
        f" peak of {probe['cpu_peak_gflops']:.0f} GFLOP/s; {', '.join(versions)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1.5, help="for each measurement")
    parser.add_argument("--turns", type=int, default=3, help="measurements behind each median")
    parser.add_argument("--only", default="", help="print the rows with this in their label")
    arguments = parser.parse_args()
    install_peers()
    # Child processes and all their threads inherit this single core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    lines = ["| Work | muzero | Peers | Over the best peer |", "|---|---|---|---|"]
    for row in ROWS:
        if arguments.only in row.label:
            lines.append(compare(row, arguments.seconds, arguments.turns))
            print(lines[-1], flush=True)
    if arguments.only:
        return
    before, _, after = PERFORMANCE_PAGE.read_text(encoding="utf-8").split("<!-- peers -->")
    table = "\n".join(["<!-- peers -->", *lines, "", describe_machine(), "<!-- peers -->"])
    PERFORMANCE_PAGE.write_text(before + table + after, encoding="utf-8")


if __name__ == "__main__":
    main()
