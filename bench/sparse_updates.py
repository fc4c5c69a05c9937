#!/usr/bin/env python3
"""Times updates of inferred networks on real observations, with and without skipping zeros.

./run exec pip install -r bench/suite/requirements.txt
./run exec python bench/sparse_updates.py [GYMNASIUM_ID ...]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile

ENVIRONMENTS = ["Taxi-v3", "MiniGrid-DoorKey-5x5-v0", "MinAtar/SpaceInvaders-v1"]
TURNS = 5


def updates_per_second(settings: str, skips_zeros: bool) -> float:
    command = ["muzero", "bench", "learner", f"--net={settings}"]
    variables = {**os.environ, "MUZERO_SKIP_ZEROS": str(int(skips_zeros))}
    done = subprocess.run(
        [*command, "--seconds=1", "--json"], env=variables, capture_output=True, check=True
    )
    return float(json.loads(done.stdout)["rate"])


def measure(identifier: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        command = ["muzero", "train", f"gym:{identifier}", f"--out={folder}/run", "--env-steps=1"]
        subprocess.run([*command, "--set=eval.episodes=0"], capture_output=True, check=True)
        settings = f"{folder}/run/config.toml"
        turns = [
            [updates_per_second(settings, skips) for skips in (False, True)] for _ in range(TURNS)
        ]
    dense, sparse = map(statistics.median, zip(*turns, strict=True))
    return f"| {identifier} | {dense:.0f} | {sparse:.0f} | {sparse / dense:.2f}× |"


if __name__ == "__main__":
    print("| Environment | Dense | Skipping zeros | Gain |\n|---|---|---|---|")
    for name in sys.argv[1:] or ENVIRONMENTS:
        print(measure(name), flush=True)
