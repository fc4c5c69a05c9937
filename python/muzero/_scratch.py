"""Where a search steps its copies of a game."""

import threading

from muzero._engine import EnvironmentFault, StopSignal
from muzero._instances import Instances, close
from muzero._layers import outermost
from muzero._views import View

CHECKED_AT_FIRST = 64
CHECKED_EVERY = 16


class Scratch:
    """One spare game, on which copies take their steps. A copy is no more than a saved state."""

    def __init__(
        self, instances: Instances, stop: StopSignal, always_varies: threading.Event
    ) -> None:
        """`always_varies` is set once the game is known to have luck that cannot be watched."""
        self._stop = stop
        self._game = instances.open_game()
        self._reseed = outermost(self._game.layers, "reseed")
        self._always_varies = always_varies
        if callable(self._reseed):
            always_varies.set()
        self._steps = 0

    def start(self) -> None:
        self._game.reset(0)

    def step(self, state: str, action: int, seed: int) -> tuple[View, str, bool]:
        """What the step led to, the new state, and whether luck had a part in it."""
        self._stop.check()
        view, drew = self._play(state, action, seed)
        after = self._game.copy()
        if after is None:
            raise EnvironmentFault(" ".join(self._game.remarks()))
        self._steps += 1
        checks = self._steps <= CHECKED_AT_FIRST or self._steps % CHECKED_EVERY == 0
        # Luck from another library shows only in a step that goes two ways.
        varies = drew or self._always_varies.is_set()
        if checks and not varies and self._play(state, action, seed + 1)[0] != view:
            self._always_varies.set()
        return view, after, drew or self._always_varies.is_set()

    def _play(self, state: str, action: int, seed: int) -> tuple[View, bool]:
        generators = self._game.generators
        self._game.restore(state)
        generators.reseed(seed)
        if callable(self._reseed):
            self._reseed(seed)
        before = generators.fingerprint()
        return self._game.step(action), generators.fingerprint() != before

    def close(self) -> None:
        close(self._game.env)
