"""Our agent, with inferred settings."""

import statistics
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import muzero

from suite.tasks import TASKS
from suite.trial import Result, Trial, play_episode


def parse_settings(assignments: list[str]) -> dict[str, Any]:
    return tomllib.loads("\n".join(assignments))


def value_and_return(agent: muzero.Agent, env: Any, discount: float, number: int) -> list[float]:
    """The value that the search gives an episode's first position, and the return that follows."""
    session = agent.session()
    values = []

    def act(observation: Any, info: dict[str, Any]) -> Any:
        plan = session.plan(observation, action_mask=info.get("action_mask"))
        values.append(float(plan.q @ plan.policy))
        return plan.action

    rewards = play_episode(env, act, number)
    return [values[0], sum(reward * discount**step for step, reward in enumerate(rewards))]


def train_ours(trial: Trial) -> Result:
    make = TASKS[trial.task].make
    lines: list[dict[str, float]] = []
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder, "run")
        agent = muzero.train(
            env=make,
            out=run,
            settings=parse_settings(trial.settings),
            seed=trial.seed,
            time=trial.seconds,
            env_steps=trial.steps,
            threads=trial.threads,
            callback=lines.append,
            verbose=0,
        )
        discount = tomllib.loads((run / "config.toml").read_text())["train"]["discount"]
    result = Result(
        muzero.evaluate(agent, make, episodes=trial.episodes).returns,
        int(lines[-1]["env_steps"]),
        [(line["seconds"], line["episode_return"]) for line in lines if "episode_return" in line],
    )
    if not trial.simulations:
        return result
    for simulations in trial.simulations:
        evaluation = muzero.evaluate(agent, make, episodes=trial.episodes, simulations=simulations)
        result.returns_by_simulations[str(simulations)] = evaluation.returns
    env = make()
    pairs = [value_and_return(agent, env, discount, n) for n in range(trial.episodes)]
    result.predicted_value, result.discounted_return = map(
        statistics.fmean, zip(*pairs, strict=True)
    )
    return result
