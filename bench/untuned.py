#!/usr/bin/env python3
"""Trains on tasks with no tuning, ours beside PPO and SAC, and prints a table with a summary score.

./run exec pip install -r bench/suite/requirements.txt
./run exec python bench/untuned.py --agents muzero,ppo,sac --seconds 60
./run exec python bench/untuned.py --tasks toys,hopper --set train.td_lambda=0.5 --label short

Each result is stored under its label, and a trial that has one is not run again.
"""

import argparse
import statistics
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from gymnasium import spaces
from suite import report
from suite.tasks import GROUPS, TASKS
from suite.trial import Trial, load, play_at_random, save


def words(text: str) -> list[str]:
    return [word for word in text.split(",") if word]


def whole_numbers(text: str) -> list[int]:
    return [int(word) for word in words(text)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--tasks", type=words, default=["main"], help=f"tasks, or the groups {', '.join(GROUPS)}")
    add("--agents", type=words, default=["muzero"], help="of muzero, ppo and sac")
    add("--seeds", type=whole_numbers, default=[1, 2, 3])
    add("--seconds", type=float, default=60, help="of training, for each trial")
    add("--steps", type=int, help="stop our agent here, to compare settings at equal experience")
    add("--threads", type=int, default=1, help="for each trial")
    add("--jobs", type=int, default=1, help="trials at once; give each its own cores")
    add("--episodes", type=int, default=100, help="of each evaluation")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting, as TOML")
    add("--simulations", type=whole_numbers, default=[], help="also measure search and values")
    add("--label", default="muzero", help="names our results, with these settings and this build")
    add("--beside", type=words, default=[], help="columns of earlier results to show too")
    add("--out", type=Path, default=Path("runs/untuned"))
    arguments = parser.parse_args()
    arguments.tasks = [task for name in arguments.tasks for task in GROUPS.get(name, [name])]
    for names, known in (arguments.tasks, TASKS), (arguments.agents, ["muzero", "ppo", "sac"]):
        if unknown := set(names) - set(known):
            parser.error(f"{', '.join(unknown)} is not one of {', '.join(known)}")
    return arguments


def plan_trials(arguments: argparse.Namespace) -> dict[Path, Trial]:
    """Each trial by its result's file. A folder is a column of the table."""
    trials = {
        arguments.out / report.RANDOM / f"{task}.0.json": Trial(
            "random", task, 0, 0, 1, 100, [], []
        )
        for task in arguments.tasks
    }
    budget = (arguments.seconds, arguments.threads, arguments.episodes)
    for seed in arguments.seeds:
        for task in arguments.tasks:
            for agent in arguments.agents:
                if agent == "sac" and not isinstance(TASKS[task].make().action_space, spaces.Box):
                    continue
                ours = agent == "muzero"
                column = f"{arguments.label if ours else agent}-{arguments.seconds:g}s"
                settings, simulations = (arguments.set, arguments.simulations) if ours else ([], [])
                steps = arguments.steps if ours else None
                trials[arguments.out / column / f"{task}.{seed}.json"] = Trial(
                    agent, task, seed, *budget, settings, simulations, steps
                )
    return trials


def run_trial(path: Path, trial: Trial) -> None:
    # Each agent's libraries are imported only by its own process.
    warnings.simplefilter("ignore")
    if trial.agent == "random":
        result = play_at_random(trial)
    elif trial.agent == "muzero":
        from suite.ours import train_ours

        result = train_ours(trial)
    else:
        from suite.baselines import train_baseline

        result = train_baseline(trial)
    save(path, trial, result)
    score = report.number(statistics.fmean(result.returns))
    print(f"{path.parent.name} {path.stem}: {score} after {result.steps:,} steps", flush=True)


def main() -> None:
    arguments = parse_arguments()
    trials = plan_trials(arguments)
    for path, trial in trials.items():
        if path.exists() and load(path)[0] != trial:
            raise SystemExit(f"{path} was run with other options: choose another --label or --out")
    missing = {path: trial for path, trial in trials.items() if not path.exists()}
    with ProcessPoolExecutor(arguments.jobs, max_tasks_per_child=1) as pool:
        list(pool.map(run_trial, missing.keys(), missing.values()))

    columns = dict.fromkeys([*(path.parent.name for path in trials), *arguments.beside])
    results = {
        column: {
            task: [
                load(path)[1] for path in sorted((arguments.out / column).glob(f"{task}.*.json"))
            ]
            for task in arguments.tasks
        }
        for column in columns
    }
    print(f"\n{report.score_table(results, arguments.tasks)}")
    for column, by_task in results.items():
        if table := report.search_table(by_task):
            print(f"\n{column}\n\n{table}")
    report.draw_curves(results, arguments.tasks, arguments.out / "curves.png")
    print(f"\nThe curves are in {arguments.out / 'curves.png'}")


if __name__ == "__main__":
    main()
