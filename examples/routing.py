"""Learns to route through 20 cities, and then plans each tour with the environment itself.

python examples/routing.py [SECONDS]
"""

import sys
from collections.abc import Callable
from typing import Any

import gymnasium
import muzero
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Rows = NDArray[np.float32]
State = tuple[Rows, NDArray[np.bool_], int]


class Routing(gymnasium.Env[Rows, int]):
    """The travelling salesman's problem on fresh random cities. The return is minus the length.

    Each city has a row: its offset from here, its distance, whether it is still to be visited, and
    whether it is the depot. An action is the number of the next city.
    """

    def __init__(self, cities: int = 20) -> None:
        self.cities = cities
        self.observation_space = spaces.Box(-2, 2, (cities, 5), np.float32)
        self.action_space = spaces.Discrete(cities)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Rows, dict[str, Any]]:
        super().reset(seed=seed)
        self.places: Rows = self.np_random.random((self.cities, 2), dtype=np.float32)
        self.to_visit = np.arange(self.cities) > 0
        self.here = 0
        return self._observe(), {}

    def step(self, action: int) -> tuple[Rows, float, bool, bool, dict[str, Any]]:
        city = int(action)
        cost = np.hypot(*(self.places[city] - self.places[self.here]))
        self.here = city
        self.to_visit[city] = False
        done = not self.to_visit.any()
        if done:
            cost += np.hypot(*(self.places[city] - self.places[0]))
        return self._observe(), -float(cost), done, False, {}

    def action_masks(self) -> NDArray[np.bool_]:
        return self.to_visit.copy()

    def get_state(self) -> State:
        return self.places, self.to_visit, self.here

    def set_state(self, state: State) -> None:
        self.places, self.to_visit, self.here = state

    def _observe(self) -> Rows:
        rows = np.zeros((self.cities, 5), np.float32)
        rows[:, :2] = self.places - self.places[self.here]
        rows[:, 2] = np.hypot(rows[:, 0], rows[:, 1])
        rows[:, 3] = self.to_visit
        rows[0, 4] = 1
        return rows


def mean_tour(choose: Callable[[Rows, Routing], int], tours: int = 200) -> float:
    env = Routing()
    total = 0.0
    for seed in range(tours):
        (observation, _), done = env.reset(seed=seed), False
        while not done:
            observation, reward, done, _, _ = env.step(choose(observation, env))
            total -= reward
    return total / tours


def nearest_neighbour(observation: Rows, env: Routing) -> int:
    return int(np.where(env.action_masks(), observation[:, 2], np.inf).argmin())


if __name__ == "__main__":
    agent = muzero.train(env=Routing, time=float(sys.argv[1]) if len(sys.argv) > 1 else 60)
    planned = mean_tour(lambda observation, env: agent.act(observation, env=env, time=0.01), 20)
    print(f"nearest neighbour: {mean_tour(nearest_neighbour, 20):.2f}, planned: {planned:.2f}")
