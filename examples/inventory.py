"""Orders three products under random demand, with a MultiDiscrete action.

muzero train --env py:examples/inventory.py:Inventory --time 1m
python examples/inventory.py   # tunes two classic rules, and prints their costs
"""

import itertools
from collections.abc import Callable
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

Stock = NDArray[np.float32]
Order = NDArray[np.integer[Any]]

DEMAND = np.array([2.0, 3.0, 4.0])
LEVELS, PACK, DAYS = 5, 2, 50  # An order is 0 to 4 packs of 2.
HOLDING_COST, SHORTAGE_COST, TRUCK_COST = 0.1, 1.0, 1.0


class Inventory(gymnasium.Env[Stock, Order]):
    """Demand is Poisson, unmet demand is lost, and all of a day's orders share one truck.

    The observation is the stock, what comes tomorrow, and what comes the day after.
    """

    observation_space = spaces.Box(0, np.inf, (9,), np.float32)
    action_space = spaces.MultiDiscrete([LEVELS] * 3)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Stock, dict[str, Any]]:
        super().reset(seed=seed)
        self.stock: Stock = np.array([2 * DEMAND, DEMAND, DEMAND], np.float32)
        self.day = 0
        return self.stock.flatten(), {}

    def step(self, action: Order) -> tuple[Stock, float, bool, bool, dict[str, Any]]:
        order = PACK * np.asarray(action)
        left = self.stock[0] - self.np_random.poisson(DEMAND)
        kept = np.maximum(left, 0)
        cost = HOLDING_COST * kept.sum() + SHORTAGE_COST * (kept - left).sum()
        cost += TRUCK_COST * order.any()
        self.stock = np.array([kept + self.stock[1], self.stock[2], order], np.float32)
        self.day += 1
        return self.stock.flatten(), -float(cost), False, self.day == DAYS, {}

    def get_state(self) -> tuple[Stock, int]:
        return self.stock, self.day

    def set_state(self, state: tuple[Stock, int]) -> None:
        self.stock, self.day = state


Rule = Callable[[Stock, Inventory], Order]


def base_stock(days_of_cover: float, least_packs: int) -> Rule:
    """Orders up to that many days of demand, if the truck would carry `least_packs` or more."""

    def choose(observation: Stock, _env: Inventory) -> Order:
        gap = days_of_cover * DEMAND - observation.reshape(3, 3).sum(0)
        packs = np.clip(np.round(gap / PACK), 0, LEVELS - 1).astype(int)
        return packs * (packs.sum() >= least_packs)

    return choose


def mean_cost(choose: Rule, episodes: int = 200, first_seed: int = 0) -> float:
    env = Inventory()
    total = 0.0
    for seed in range(first_seed, first_seed + episodes):
        observation, _ = env.reset(seed=seed)
        for _ in range(DAYS):
            observation, reward, *_ = env.step(choose(observation, env))
            total -= reward
    return total / episodes


def tuned_rules() -> dict[str, float]:
    """Each rule's cost, with the parameters that did best on other episodes."""
    costs = {}
    for name, loads in ("base stock", [0]), ("base stock with a least load", [6, 7, 8, 9]):
        grid = itertools.product([4, 4.5, 5, 5.5, 6], loads)
        best = min(grid, key=lambda parameters: mean_cost(base_stock(*parameters), 30, 1000))
        costs[name] = mean_cost(base_stock(*best))
    return costs


if __name__ == "__main__":
    print(tuned_rules())
