#!/usr/bin/env python3
"""Shows how training scales with threads, and what Amdahl's law then allows with more cores.

./run exec python bench/scaling.py [--seconds 20] [PRESET_OR_ENVIRONMENT ...]

Let s be the serial share of the work, and busy(p) the share of their time that p threads work.
Then busy(p) = busy(1) / (1 + s (p - 1)), which gives s from the runs' own phase timings, whatever
the drift in the machine's speed. busy(1) is below 1, since a run's start-up is in no phase.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from typing import Any

TARGETS = ["cartpole", "tictactoe", "connect4", "breakout", "gym:CartPole-v1"]
PROJECTED_CORES = (8, 32)
TURNS = 3


def train(target: str, threads: int, *stop: str) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        command = ["muzero", "train", target, f"--out={folder}/run", f"--threads={threads}", *stop]
        command += ["--set=eval.episodes=0", "--json"]
        return dict(json.loads(subprocess.run(command, capture_output=True, check=True).stdout))


def take_turn(target: str, seconds: float, thread_counts: list[int]) -> list[float]:
    """One thread's steps a second, each thread count's speed-up, and the serial share."""
    alone = train(target, 1, f"--time={seconds}")
    if alone["env_steps"] == 0:
        raise SystemExit(f"{target} was still starting after {seconds:g} s: give more --seconds")
    shared = [train(target, n, f"--env-steps={alone['env_steps']}") for n in thread_counts]
    return [
        alone["env_steps"] / alone["seconds"],
        *(alone["seconds"] / run["seconds"] for run in shared),
        (alone["busy_share"] / shared[-1]["busy_share"] - 1) / (thread_counts[-1] - 1),
    ]


def measure(target: str, seconds: float, thread_counts: list[int]) -> str:
    turns = [take_turn(target, seconds, thread_counts) for _ in range(TURNS)]
    rate, *speedups, serial = map(statistics.median, zip(*turns, strict=True))
    cells = [f"`{target}`", f"{rate:,.0f}", *(f"{speedup:.2f}×" for speedup in speedups)]
    cells += [
        f"{serial:.0%}",
        *(f"{1 / (serial + (1 - serial) / n):.1f}×" for n in PROJECTED_CORES),
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS)
    parser.add_argument("--seconds", type=float, default=20, help="of the run on one thread")
    arguments = parser.parse_args()
    cores = len(os.sched_getaffinity(0))
    if cores < 2:
        parser.error("this needs at least two cores")
    thread_counts = sorted({min(2**power, cores) for power in range(1, cores.bit_length() + 1)})
    heading = ["Run", "Steps/s on one thread", *(f"{n} threads" for n in thread_counts)]
    heading += ["Serial share", *(f"Projected for {n} cores" for n in PROJECTED_CORES)]
    print(f"| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
    for target in arguments.targets:
        print(measure(target, arguments.seconds, thread_counts), flush=True)


if __name__ == "__main__":
    main()
