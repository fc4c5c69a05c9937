#!/usr/bin/env python3
"""Counts a Connect Four agent's mistakes on solved positions.

./run exec python bench/solved_positions.py positions.tsv runs/connect4-alphazero

The file is a table with tabs between its columns. `set` names a position's test set, `moves` has
the columns played so far, counted from 1, and `score` is positive if the player to move wins, zero
for a draw and negative for a loss. `column_1` to `column_7` have the score after each move, and
are empty where a column is full. A mistake is a move whose score has another sign than `score`.
"""

import argparse
import csv
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import muzero
import numpy as np

ROWS, COLUMNS = 6, 7
MOVER, OPPONENT, PLAYABLE = range(3)  # the observation's planes


@dataclass(frozen=True)
class Position:
    observation: np.ndarray
    legal: list[bool]
    mistakes: list[bool]  # By column.


def observation_after(moves: str) -> np.ndarray:
    """The board as the `connect4` environment shows it to the player to move."""
    planes = np.zeros((ROWS, COLUMNS, 3), np.uint8)
    free_rows = [ROWS - 1] * COLUMNS
    for ply, digit in enumerate(moves):
        column = "1234567".find(digit)
        if column < 0 or free_rows[column] < 0:
            raise ValueError(f"move {ply + 1} of {moves} is not legal")
        planes[free_rows[column], column, OPPONENT if (len(moves) - ply) % 2 else MOVER] = 1
        free_rows[column] -= 1
    for column, row in enumerate(free_rows):
        if row >= 0:
            planes[row, column, PLAYABLE] = 1
    return planes


def position_of(row: dict[str, str]) -> Position:
    observation = observation_after(row["moves"].strip())
    legal = [bool(column.any()) for column in observation[:, :, PLAYABLE].T]
    result = np.sign(int(row["score"]))
    mistakes = [
        not allowed or np.sign(int(row[f"column_{column}"])) != result
        for column, allowed in enumerate(legal, 1)
    ]
    return Position(observation, legal, mistakes)


def read_sets(path: Path) -> dict[str, list[Position]]:
    sets = defaultdict(list)
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = csv.DictReader(file, delimiter="\t", restval="")
        rows.fieldnames = [name.strip().lower() for name in rows.fieldnames or []]
        try:
            for row in rows:
                if any(row[name].strip() for name in rows.fieldnames):
                    sets[row["set"].strip()].append(position_of(row))
        except KeyError as error:
            raise SystemExit(f"{path} has no column {error}") from None
        except ValueError as error:
            raise SystemExit(f"{path}, line {rows.line_num}: {error}") from None
    if not sets:
        raise SystemExit(f"{path} holds no positions")
    return sets


def makes_mistake(agent: muzero.Agent, simulations: int, position: Position) -> bool:
    column = agent.act(position.observation, action_mask=position.legal, simulations=simulations)
    return position.mistakes[column]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("positions", type=Path)
    parser.add_argument("runs", nargs="+", type=Path, metavar="run")
    parser.add_argument("--simulations", nargs="+", type=int, default=[600, 0])
    parser.add_argument("--threads", type=int, default=2)
    arguments = parser.parse_args()
    sets = read_sets(arguments.positions)
    print("| Mistakes, % | Simulations |", " | ".join(sets), "|")
    print("|---|---|" + "---|" * len(sets))
    for run in arguments.runs:
        # Each search has one thread, so that the results do not depend on the machine's cores.
        agent = muzero.load(run, threads=1)
        for simulations in arguments.simulations:
            with ThreadPoolExecutor(arguments.threads) as pool:
                judge = partial(makes_mistake, agent, simulations)
                shares = [np.mean(list(pool.map(judge, positions))) for positions in sets.values()]
            cells = " | ".join(f"{100 * share:.1f}" for share in shares)
            print(f"| {run} | {simulations} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
