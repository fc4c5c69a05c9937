#!/usr/bin/env python3
"""Times `muzero train --until` on tasks with a score that counts as solving them.

./run exec python bench/time_to_score.py [--release OTHER/bin/muzero] [TASK ...]
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time

TASKS = {
    "cartpole": "cartpole --until 475",
    # Against the perfect player, a mean return of 0 is no loss in any game.
    "tictactoe": "tictactoe --until 0",
    "lander": "gym:LunarLander-v3 --until 200 --time 5m",
}
SEEDS = range(1, 6)


def seconds_to_solve(program: str, task: str, seed: int) -> float:
    """Times the whole command, with start-up and evaluations. Infinite if it ended unsolved."""
    with tempfile.TemporaryDirectory() as folder:
        command = [program, "train", *TASKS[task].split(), f"--seed={seed}", f"--out={folder}/run"]
        start = time.perf_counter()
        done = subprocess.run([*command, "--json"], capture_output=True, check=True)
        seconds = time.perf_counter() - start
    return seconds if json.loads(done.stdout)["stopped_by"] == "until" else float("inf")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(TASKS), help=f"of {', '.join(TASKS)}")
    parser.add_argument("--release", help="an earlier release's muzero command, to time as well")
    arguments = parser.parse_args()
    programs = ["muzero", *([arguments.release] if arguments.release else [])]
    for task in arguments.tasks:
        # The builds take turns, so that a drift in the machine's speed slows both alike.
        turns = [[seconds_to_solve(program, task, seed) for program in programs] for seed in SEEDS]
        for program, seconds in zip(programs, zip(*turns, strict=True), strict=True):
            each = ", ".join(f"{number:.1f}" for number in seconds)
            print(f"{task}: {statistics.median(seconds):.1f} s ({each}) by {program}", flush=True)


if __name__ == "__main__":
    main()
