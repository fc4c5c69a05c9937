#!/usr/bin/env python3
"""Compares the memory estimate of `muzero describe` with a short run's peak, for each preset.

./run exec python bench/memory.py [PRESET…]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

PRESETS = Path(__file__).resolve().parents[1] / "presets"
DEFAULT_CAPACITY = 100_000
UPDATES = 8
# Most presets fill their whole replay buffer, which is quick with only two simulations.
QUICK_SEARCH: dict[str, float] = {"search.simulations": 2}
# These presets cannot fill their buffers in minutes, so the buffers are reduced. They keep their
# full search, because its latent states take much of the memory.
REDUCED_PRESETS: dict[str, dict[str, float]] = {
    "atari-100k": {"replay.capacity": 400, "reanalyse.share": 0.2, "eval.max_steps": 2},
    "atari-paper": {"replay.capacity": 32, "train.batch_size": 4, "actor.games": 2},
    "breakout-notebook": {"replay.capacity": 1500},
}


def short_run_arguments(preset: str) -> list[str]:
    """Arguments that overfill the replay buffer, make a few updates and evaluate once."""
    preset_settings = tomllib.loads((PRESETS / f"{preset}.toml").read_text(encoding="utf-8"))
    changes = REDUCED_PRESETS.get(preset, QUICK_SEARCH)
    preset_capacity = preset_settings.get("replay", {}).get("capacity", DEFAULT_CAPACITY)
    capacity = changes.get("replay.capacity", preset_capacity)
    steps = int(1.25 * capacity)
    settings = {
        "train.env_steps": steps,
        "train.warmup_steps": 0,
        "train.updates_per_step": UPDATES / steps,
        "eval.every_steps": steps,
        "eval.max_steps": 50,
        **changes,
    }
    return [preset, *(f"--set={key}={value}" for key, value in settings.items())]


def estimated_bytes(command_args: list[str]) -> float:
    done = subprocess.run(
        ["muzero", "describe", *command_args, "--json"], check=True, capture_output=True
    )
    return float(json.loads(done.stdout)["memory_bytes"])


def peak_bytes(command_args: list[str]) -> float:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        command = ["muzero", "train", *command_args, "--out", folder, "--json"]
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        result = process.communicate()[0]
        if status != 0 or json.loads(result)["updates"] == 0:
            log.seek(0)
            sys.exit(f"{command_args[0]} made no update:\n{log.read()}")
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("presets", nargs="*", metavar="PRESET", help="all of them by default")
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    print("| Preset | Estimate, MB | Peak, MB | Ratio |\n|---|---|---|---|")
    ratios = []
    for preset in arguments.presets or sorted(path.stem for path in PRESETS.glob("*.toml")):
        command_args = [*short_run_arguments(preset), f"--threads={arguments.threads}"]
        estimate, peak = estimated_bytes(command_args), peak_bytes(command_args)
        ratios.append(estimate / peak)
        print(
            f"| `{preset}` | {estimate / 1e6:,.0f} | {peak / 1e6:,.0f} | {ratios[-1]:.2f} |",
            flush=True,
        )
    if not all(0.5 <= ratio <= 2 for ratio in ratios):
        sys.exit("An estimate is off by more than a factor of two.")


if __name__ == "__main__":
    main()
