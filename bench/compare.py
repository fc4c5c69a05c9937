#!/usr/bin/env python3
"""Times muzero and other libraries on one core, and writes the table in docs/performance.md.

./run exec python bench/compare.py [--release OTHER/bin/muzero]
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from contenders import PEERS_PYTHON, ROOT, Ours, Peer, install_peers

PERFORMANCE_PAGE = ROOT / "docs" / "performance.md"
GUMBEL = ("search.algorithm=gumbel", "network.value_bins=21", "network.reward_bins=21")
HEADING = (
    "| Work | muzero | Peers in float32 | Over the best peer | Both in float32 | Both in 16 bits"
    " | Over the release |\n|---|---|---|---|---|---|---|"
)
SECONDS_TO_COMPILE = 600
# Where bfloat16 is emulated, one call can take many minutes, and float32 is the peer's best anyway.
SECONDS_FOR_BFLOAT16 = 30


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
    Row("pUCT search, `mlp`", "search", "mlp", SMALL_NET_BATCHES),
    Row("pUCT search, `mlp`, one tree", "search", "mlp", dict.fromkeys(SMALL_NET_BATCHES, (1,))),
    Row(
        "Gumbel search, `mlp`, 21-bin heads",
        "search",
        "mlp",
        {name: SMALL_NET_BATCHES[name] for name in ("muzero", "mctx")},
        GUMBEL,
    ),
    Row("Search, `notebook`", "search", "notebook", LARGE_NET_BATCHES),
    Row("Search, `efficientzero`", "search", "efficientzero", LARGE_NET_BATCHES),
    Row("Learner, `mlp`", "learner", "mlp", {"muzero": (128,), "PyTorch": (128,)}),
    Row("Learner, `notebook`", "learner", "notebook", {"muzero": (16,), "PyTorch": (16,)}),
    Row(
        "Learner, `efficientzero`", "learner", "efficientzero", {"muzero": (16,), "PyTorch": (16,)}
    ),
    Row("`yolov2` forward pass", "network", "yolov2", {"muzero": (1,), "PyTorch": (1,)}),
)


def bench_command(program: str, row: Row, seconds: float, *settings: str) -> list[object]:
    options = [f"--set={setting}" for setting in (*row.settings, *settings)]
    return [program, "bench", row.work, "--net", row.net, "--seconds", seconds, *options]


def at_best_batch(command: list[object], row: Row) -> Ours:
    tried = [Ours(command, batch) for batch in row.batches["muzero"]]
    return max(tried, key=Ours.measure) if len(tried) > 1 else tried[0]


def fastest(peers: list[Peer]) -> Peer:
    """Returns the peer with the best first rate, and closes the others."""
    best = max(peers, key=lambda peer: peer.first_rate)
    for peer in peers:
        if peer is not best:
            peer.close()
    return best


def best_in_float32(name: str, row: Row, seconds: float, folder: Path) -> Peer:
    """The peer at its best batch size, and with torch.compile if that helps."""
    weights: object = row.net
    if row.work == "search" and row.net != "efficientzero":
        weights = folder / f"{name}.safetensors"
        export = [*bench_command("muzero", row, 0), "--export", weights]
        Ours(export, max(row.batches[name])).measure()

    def start(batch: int, *options: str) -> Peer:
        search = [weights, seconds, batch]
        arguments = search if row.work == "search" else [row.work, row.net, seconds, "cpu", batch]
        return Peer(name, [*arguments, *options], batch, SECONDS_TO_COMPILE)

    eager = fastest([start(batch) for batch in row.batches[name]])
    return eager if name == "mctx" else fastest([eager, start(eager.batch, "--compile")])


def in_bfloat16(peer: Peer, has_bfloat16: bool) -> Peer:
    arguments = [word for word in peer.arguments if has_bfloat16 or word != "--compile"]
    patience = SECONDS_TO_COMPILE if has_bfloat16 else SECONDS_FOR_BFLOAT16
    rounded = Peer(peer.name, [*arguments, "--bfloat16"], peer.batch, patience)
    if rounded.first_rate < peer.first_rate / 2:
        rounded.close()
        rounded.first_rate = 0
    return rounded


def rate_text(rate: float, batch: int) -> str:
    return f"{rate:,.{0 if rate >= 100 else 2}f} (batch {batch})"


def compare(row: Row, arguments: argparse.Namespace) -> str:
    """Finds each library's best form, times them all in turn, and returns the table's row."""
    seconds = arguments.seconds
    has_bfloat16 = re.search(r"\b(avx512_)?bf16\b", Path("/proc/cpuinfo").read_text()) is not None
    batch = at_best_batch(bench_command("muzero", row, seconds), row).batch
    ours = {
        precision: Ours(
            bench_command("muzero", row, seconds, f"train.precision={precision}"), batch
        )
        for precision in ("float32", "int16")
    }
    if arguments.release and row.net != "efficientzero":
        ours["release"] = at_best_batch(bench_command(arguments.release, row, seconds), row)
    with tempfile.TemporaryDirectory() as folder:
        names = [name for name in row.batches if name != "muzero"]
        exact = [best_in_float32(name, row, seconds, Path(folder)) for name in names]
        rounded = [in_bfloat16(peer, has_bfloat16) for peer in exact]
    peers = [peer for peer in (*exact, *rounded) if peer.first_rate > 0]
    # They take turns, so that a drift in the machine's speed slows all alike.
    contenders: list[Ours | Peer] = [*ours.values(), *peers]
    turns = [[one.measure() for one in contenders] for _ in range(arguments.turns)]
    medians = [statistics.median(rates) for rates in zip(*turns, strict=True)]
    our_rates = dict(zip(ours, medians, strict=False))
    peer_rates = dict(zip(peers, medians[len(ours) :], strict=True))
    for peer in peers:
        peer.close()

    default = our_rates[describe_build()["precision"]]
    best_exact = max(peer_rates[peer] for peer in exact)
    cells = [
        row.label,
        rate_text(default, batch),
        "; ".join(f"{peer.label} {rate_text(peer_rates[peer], peer.batch)}" for peer in exact),
        f"**{default / best_exact:.1f}×**",
        f"{our_rates['float32'] / best_exact:.1f}×",
        f"{our_rates['int16'] / max(peer_rates.values()):.1f}×",
        f"{default / our_rates['release']:.2f}×" if "release" in ours else "",
    ]
    return f"| {' | '.join(cells)} |"


def describe_build() -> dict[str, str]:
    probe = ["muzero", "bench", "network", "--seconds", "0", "--json"]
    return dict(json.loads(subprocess.check_output(probe)))


def describe_machine() -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    build = describe_build()
    listed = subprocess.check_output([PEERS_PYTHON, "-m", "pip", "list", "--format=json"])
    versions = [
        f"{package['name']} {package['version']}"
        for package in json.loads(listed)
        if package["name"].lower() in {"torch", "jax", "mctx", "lightzero"}
    ]
    return (
        f"One core of an {cpu[1] if cpu else 'unnamed CPU'} with {build['simd']} and a measured"
        f" peak of {build['cpu_peak_gflops']:.0f} GFLOP/s, where muzero's default precision is"
        f" {build['precision']}; {', '.join(versions)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=1, help="for each measurement")
    parser.add_argument("--turns", type=int, default=5, help="measurements behind each median")
    parser.add_argument("--only", default="", help="print the rows with this in their label")
    parser.add_argument("--release", help="an earlier release's muzero command, to time as well")
    arguments = parser.parse_args()
    install_peers()
    # Child processes and all their threads inherit this single core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    lines = [HEADING]
    for row in ROWS:
        if arguments.only in row.label:
            lines.append(compare(row, arguments))
            print(lines[-1], flush=True)
    if arguments.only:
        return
    before, _, after = PERFORMANCE_PAGE.read_text(encoding="utf-8").split("<!-- peers -->")
    table = "\n".join(["<!-- peers -->", *lines, "", describe_machine(), "<!-- peers -->"])
    PERFORMANCE_PAGE.write_text(before + table + after, encoding="utf-8")


if __name__ == "__main__":
    main()
