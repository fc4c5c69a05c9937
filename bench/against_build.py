"""Compares this build with another one: the same results, and how fast.

    ./run exec python bench/against_build.py OTHER/bin/muzero [--only results|speed]

A change that is meant only for structure or speed must keep every signature, and every hash unless
it rounds differently. Both depend on the processor, so they are compared between builds and
not stored in a test.
"""

import argparse
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from typing import Any

SEARCHES = [
    "--net mlp",
    "--net mlp --set search.algorithm=gumbel --set network.value_bins=21",
    "--net notebook --batch 4",
]
TRAININGS = [
    "2048-stochastic",
    "breakout",
    "cartpole",
    "connect4",
    "connect4-alphazero",
    "maze",
    "minatar-breakout",
    "pendulum",
    "tictactoe",
]
SHORT_RUN = "--env-steps 2500 --threads 2 --set train.warmup_steps=500 --set eval.episodes=0"
# The rows of the peers' table in docs/performance.md.
BENCHMARKS = [
    "search --net mlp --batch 24",
    "search --net mlp --batch 1",
    "search --net mlp --batch 24 --set search.algorithm=gumbel"
    " --set network.value_bins=21 --set network.reward_bins=21",
    "search --net notebook --batch 48",
    "learner --net mlp",
    "learner --net notebook",
    "network --net yolov2",
]


def report(command: str, words: str) -> dict[str, Any]:
    done = subprocess.run([command, *words.split(), "--json"], capture_output=True, text=True)
    if done.returncode != 0:
        sys.exit(f"{command} {words} failed:\n{done.stderr}")
    return json.loads(done.stdout)


def signature(command: str, search: str, /) -> str:
    return report(command, f"bench search {search} --seconds 0.05")["signature"]


def weights_hash(command: str, preset: str, /) -> str:
    with tempfile.TemporaryDirectory() as folder:
        result = report(command, f"train {preset} --out {folder}/run {SHORT_RUN}")
    if result["updates"] == 0:
        sys.exit(f"{preset} made no update, so its hash shows nothing")
    return result["weights_sha256"]


def same_results(this: str, other: str) -> bool:
    cases = [(signature, search) for search in SEARCHES]
    cases += [(weights_hash, preset) for preset in TRAININGS]
    all_same = True
    for measure, case in cases:
        mine, theirs = measure(this, case), measure(other, case)
        print(f"{'same' if mine == theirs else 'DIFFERENT':10}{mine:.16} {case}", flush=True)
        all_same &= mine == theirs
    return all_same


def compare_speed(this: str, other: str, benchmarks: list[str], turns: int, seconds: float) -> None:
    for benchmark in benchmarks:
        words = f"bench {benchmark} --seconds {seconds}"
        # The builds take turns, so that a drift in the machine's speed slows both alike.
        rates = [[report(build, words)["rate"] for build in (this, other)] for _ in range(turns)]
        mine, theirs = map(statistics.median, zip(*rates, strict=True))
        print(f"{mine / theirs:5.2f}x {mine:14,.3f} {theirs:14,.3f}  {benchmark}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description="Compare this build with another one.")
    parser.add_argument("other", help="the other build's muzero command")
    parser.add_argument("--only", choices=["results", "speed"])
    parser.add_argument("--bench", action="append", help="the words after `muzero bench`")
    parser.add_argument("--turns", type=int, default=9)
    parser.add_argument("--seconds", type=float, default=1)
    arguments = parser.parse_args()
    this = shutil.which("muzero") or sys.exit("muzero is not on the PATH: use ./run exec")
    same = arguments.only == "speed" or same_results(this, arguments.other)
    if arguments.only != "results":
        benchmarks = arguments.bench or BENCHMARKS
        compare_speed(this, arguments.other, benchmarks, arguments.turns, arguments.seconds)
    return 0 if same else 1


if __name__ == "__main__":
    sys.exit(main())
