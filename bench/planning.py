"""Trains with inferred settings on problems that have a simulator, and scores each agent.

./run exec python bench/planning.py routing inventory hex othello pig
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import muzero
import numpy as np
import pyspiel

sys.path.append(str(Path(__file__).parents[1] / "examples"))
import inventory  # noqa: E402
import routing  # noqa: E402

Scores = dict[str, float]
HEX, OTHELLO, PIG = "hex(board_size=7)", "othello", "pig(players=3)"


def score_routing(run: Path, share: float) -> Scores:
    agent = muzero.load(run)
    tours = round(200 * share)

    def tour(**options: Any) -> float:
        return routing.mean_tour(lambda seen, env: agent.act(seen, env=env, **options), tours)

    return {
        "50 ms a move": tour(time=0.05),
        "as in training": tour(),
        "bare policy": tour(simulations=0),
        "nearest neighbour": routing.mean_tour(routing.nearest_neighbour, tours),
    }


def score_inventory(run: Path, share: float) -> Scores:
    agent = muzero.load(run)
    episodes = round(200 * share)
    return {
        "as in training": inventory.mean_cost(lambda seen, env: agent.act(seen, env=env), episodes),
        "bare policy": inventory.mean_cost(
            lambda seen, _: agent.act(seen, simulations=0), episodes
        ),
        **inventory.tuned_rules(),
    }


def points_against_mcts(name: str, run: Path, games: range) -> float:
    """The opponent is OpenSpiel's own bot, with the settings of its example and its solver on."""
    agent, game = muzero.load(run), pyspiel.load_game(name)
    points = 0.0
    for number in games:
        bot = pyspiel.MCTSBot(
            game,
            pyspiel.RandomRolloutEvaluator(n_rollouts=1, seed=number),
            uct_c=2,
            max_simulations=1000,
            max_memory_mb=1000,
            solve=True,
            seed=number,
            verbose=False,
        )
        seat, state = number % 2, game.new_initial_state()
        while not state.is_terminal():
            is_agents_turn = state.current_player() == seat
            state.apply_action(
                agent.act(state, simulations=200) if is_agents_turn else bot.step(state)
            )
        points += (1 + np.sign(state.returns()[seat])) / 2
    return points


def score_board_game(name: str, run: Path, share: float) -> Scores:
    games = round(200 * share)
    with ProcessPoolExecutor(2) as pool:
        halves = range(games // 2), range(games // 2, games)
        points = sum(pool.map(partial(points_against_mcts, name, run), halves))
    return {"share of the points": float(points / games)}


def hold_at_20(observation: Any, _mask: Any) -> int:
    """Also holds as soon as that wins. The observation is one-hot rows, and then the player."""
    turn_total, *scores = observation[:-3].reshape(4, -1).argmax(1)
    return int(turn_total >= 20 or turn_total + scores[observation[-3:].argmax()] >= 100)


def score_pig(run: Path, share: float) -> Scores:
    agent = muzero.load(run, threads=2)
    scores = {}
    for name, simulations in ("as in training", None), ("bare policy", 0):
        result = muzero.evaluate(
            agent, episodes=round(6000 * share), opponent=hold_at_20, simulations=simulations
        )
        scores[name] = (result.wins or 0) / result.episodes
    return scores


class Problem(NamedTuple):
    env: Any
    seconds: float
    score: Callable[[Path, float], Scores]


PROBLEMS = {
    "routing": Problem(routing.Routing, 600, score_routing),
    "inventory": Problem(inventory.Inventory, 300, score_inventory),
    "hex": Problem(f"spiel:{HEX}", 1200, partial(score_board_game, HEX)),
    "othello": Problem(f"spiel:{OTHELLO}", 1200, partial(score_board_game, OTHELLO)),
    "pig": Problem(f"spiel:{PIG}", 300, score_pig),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", nargs="+", choices=PROBLEMS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, help="train for this long, and not the usual time")
    parser.add_argument("--share", type=float, default=1, help="play this share of the episodes")
    parser.add_argument("--out", type=Path, help="keep the runs in this folder")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in arguments.problems:
            problem = PROBLEMS[name]
            run = (arguments.out or Path(scratch)) / f"{name}-{arguments.seed}"
            seconds = arguments.seconds or problem.seconds
            muzero.train(env=problem.env, time=seconds, seed=arguments.seed, out=run, verbose=0)
            scores = problem.score(run, arguments.share)
            print(json.dumps({"problem": name, "seed": arguments.seed, **scores}), flush=True)


if __name__ == "__main__":
    main()
