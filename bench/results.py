#!/usr/bin/env python3
"""Reruns rows of docs/results.md: trains each seed, evaluates it, and draws the learning curves.

./run exec python bench/results.py pendulum tictactoe
"""

import argparse
import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

ROOT = Path(__file__).resolve().parent.parent


@dataclass(frozen=True)
class Row:
    """One row of the results table."""

    train: str  # The preset, settings file or environment for `muzero train`.
    seeds: tuple[int, ...]
    evaluations: tuple[str, ...]  # The options for each `muzero eval`.
    options: str = ""  # Any further options for `muzero train`.


def also_without_search(*evaluations: str) -> tuple[str, ...]:
    """Adds a repeat of the first evaluation that uses the policy network without search."""
    return (*evaluations, evaluations[0].split(" --simulations")[0] + " --simulations 0")


AGAINST_MCTS = also_without_search(
    "--episodes 200 --opponent mcts:1000 --simulations 200", "--episodes 1000 --opponent mcts:100"
)
THOUSAND_EPISODES = also_without_search("--episodes 1000")
HUNDRED_EPISODES = also_without_search("--episodes 100")
WHOLE_GAMES = also_without_search("--episodes 30", "--episodes 30 --set env.sticky_actions=0.25")
ROWS = {
    "cartpole": Row("cartpole", (1, 2, 3, 4, 5), HUNDRED_EPISODES),
    "pendulum": Row("pendulum", (1, 2, 3), HUNDRED_EPISODES),
    "tictactoe": Row(
        "tictactoe",
        (1, 2, 3),
        also_without_search(
            "--episodes 1000 --opponent perfect", "--episodes 10000 --opponent random"
        ),
    ),
    "connect4": Row("connect4", (0, 1), AGAINST_MCTS),
    "connect4-alphazero": Row("connect4-alphazero", (0, 1), AGAINST_MCTS),
    "2048": Row("2048", (0, 1), also_without_search("--episodes 200")),
    "2048-stochastic": Row("2048-stochastic", (0,), THOUSAND_EPISODES),
    "minatar-breakout": Row("minatar-breakout", tuple(range(6)), HUNDRED_EPISODES),
    "breakout": Row("breakout", (0, 3), WHOLE_GAMES),
    "breakout-notebook": Row("breakout-notebook", (0,), also_without_search("--episodes 30")),
    "maze": Row("maze", (0,), THOUSAND_EPISODES),
    "maze-10": Row("maze-10", (0, 1), THOUSAND_EPISODES),
    "maze-15": Row(str(ROOT / "bench/results/maze-15.toml"), (0, 1), THOUSAND_EPISODES),
}
for game in ("breakout", "pong", "boxing", "ms_pacman"):
    ROWS[f"atari-{game}"] = Row("atari", (0, 1), WHOLE_GAMES, f"--set env.game={game}")
for path in sorted((ROOT / "bench/results").glob("few-steps*.toml")):
    # Such short runs vary too much for a few seeds to rank them.
    ROWS[path.stem] = Row(str(path), tuple(range(1, 11)), HUNDRED_EPISODES)


def muzero(*command_args: object) -> dict[str, Any]:
    return json.loads(subprocess.check_output(["muzero", *map(str, command_args), "--json"]))


def score_text(result: dict[str, Any]) -> str:
    if "wins" in result:
        points = (result["wins"] + result["draws"] / 2) / result["episodes"]
        return (
            f"{points:.1%} ({result['wins']} won, {result['draws']} drawn, {result['losses']} lost)"
        )
    if "solved" in result:
        return f"{result['solved_within_twice_shortest']:.1%} within twice the shortest, {result['solved']:.1%} at all"
    return f"{result['mean_return']:.2f} ± {result['std_return']:.2f}"


def metrics_of(folder: Path) -> list[dict[str, float]]:
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def rerun(name: str, runs: Path) -> None:
    row = ROWS[name]
    for seed in row.seeds:
        folder = runs / name / f"seed-{seed}"
        trained = muzero("train", row.train, *row.options.split(), "--seed", seed, "--out", folder)
        print(
            f"{name}, seed {seed}: {trained['env_steps']:,} steps in {trained['seconds']:.1f} s, {trained['busy_share']:.0%} busy"
        )
        for options in row.evaluations:
            result = muzero("eval", folder, *options.split())
            print(
                f"  {options}: {score_text(result)}; {result['distinct_episodes']} distinct",
                flush=True,
            )


def draw_curve(runs: Path, path: Path) -> None:
    """Plots the evaluation return during training, with a line for each of a row's seeds."""
    figure = plt.figure(figsize=(3.2, 2.6), layout="constrained")
    axes = figure.add_subplot(title=runs.name, xlabel="environment steps")
    for folder in sorted(runs.iterdir()):
        evaluated = [line for line in metrics_of(folder) if "eval_return" in line]
        axes.plot([x["env_steps"] for x in evaluated], [x["eval_return"] for x in evaluated], ".-")
    axes.ticklabel_format(axis="x", scilimits=(0, 4))
    axes.grid(alpha=0.3)
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="+", metavar="ROW", help=", ".join(ROWS))
    parser.add_argument("--runs", type=Path, default=ROOT / "runs/results")
    parser.add_argument(
        "--plots", type=Path, help="the curves' folder; by default that of the runs"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.rows) - set(ROWS):
        parser.error(f"there is no row {min(unknown)}")
    for name in arguments.rows:
        rerun(name, arguments.runs)
        draw_curve(arguments.runs / name, (arguments.plots or arguments.runs) / f"{name}.png")


if __name__ == "__main__":
    main()
