"""Cheap tasks that each need one ability, to judge a change to inferred settings quickly."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

Step = tuple[Any, float, bool, bool, dict[str, Any]]


class Toy(gymnasium.Env[Any, Any]):
    """An episode of `length` steps. A subclass says how it starts, what is seen and what pays."""

    length: int

    def start(self) -> None:
        raise NotImplementedError

    def look(self) -> Any:
        raise NotImplementedError

    def pay(self, action: Any) -> float:
        raise NotImplementedError

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        self.time = 0
        self.start()
        return self.look(), {}

    def step(self, action: Any) -> Step:
        reward = self.pay(action)
        self.time += 1
        return self.look(), reward, self.time == self.length, False, {}


class Scale(Toy):
    """Name the sign of a tiny number on a large offset. One action costs 1,000 times the prize."""

    length = 10
    observation_space = spaces.Box(-np.inf, np.inf, (2,), np.float32)
    action_space = spaces.Discrete(3)

    def start(self) -> None:
        self.bit = int(self.np_random.integers(2))

    def look(self) -> Any:
        return np.array([100 + 0.01 * self.bit, 1e6 * self.time], np.float32)

    def pay(self, action: int) -> float:
        reward = -1.0 if action == 2 else 1e-3 * (action == self.bit)
        self.start()
        return reward


class Noise(Toy):
    """Name the greatest of four numbers. Training sees that reward under twice as much noise."""

    length = 20
    observation_space = spaces.Box(0, 1, (4,), np.float32)
    action_space = spaces.Discrete(4)

    def start(self) -> None:
        self.numbers = self.np_random.random(4, np.float32)

    def look(self) -> Any:
        return self.numbers

    def pay(self, action: int) -> float:
        reward = float(action == self.numbers.argmax()) + 2 * self.np_random.normal()
        self.start()
        return reward


class Delay(Toy):
    """The first of 50 actions sets a lamp, and the last step pays if the lamp matches a cue."""

    length = 50
    observation_space = spaces.Box(-1, 1, (7,), np.float32)
    action_space = spaces.Discrete(2)

    def start(self) -> None:
        self.cue = self.np_random.choice([-1, 1])
        self.lamp = 0

    def look(self) -> Any:
        distractors = self.np_random.uniform(-1, 1, 4)
        return np.array([self.cue, self.lamp, self.time / self.length, *distractors], np.float32)

    def pay(self, action: int) -> float:
        if self.time == 0:
            self.lamp = 2 * action - 1
        return float(self.time + 1 == self.length and self.lamp == self.cue)


class Memory(Toy):
    """A cue is shown at the first step alone, and naming it at the sixth pays 1."""

    length = 6
    observation_space = spaces.Box(-1, 1, (2,), np.float32)
    action_space = spaces.Discrete(2)

    def start(self) -> None:
        self.cue = int(self.np_random.integers(2))

    def look(self) -> Any:
        shown = 2 * self.cue - 1 if self.time == 0 else 0
        return np.array([shown, self.time / self.length], np.float32)

    def pay(self, action: int) -> float:
        return float(self.time + 1 == self.length and action == self.cue)


class Corridor(Toy):
    """The far end of 30 cells pays 1, and each step towards it costs a little."""

    length = 40
    cells = 30
    observation_space = spaces.Box(0, 1, (2,), np.float32)
    action_space = spaces.Discrete(3)

    def start(self) -> None:
        self.cell = 0

    def look(self) -> Any:
        return np.array([self.cell / self.cells, self.time / self.length], np.float32)

    def pay(self, action: int) -> float:
        if self.cell == self.cells:
            return 0
        self.cell = max(self.cell + action - 1, 0)
        return 1 if self.cell == self.cells else -0.001 * (action == 2)
