"""Where a search steps its copies of a game."""

from dataclasses import dataclass

from muzero._engine import EnvironmentFault, StopSignal
from muzero._factory import Instances, close
from muzero._introspection import accepts, outermost
from muzero._random_generators import global_fingerprint, reseed_globals
from muzero._views import View

CHECKED_AT_FIRST = 64
CHECKED_EVERY = 32


@dataclass
class Luck:
    """What an environment's steps have shown of where its luck comes from."""

    in_own_generators: bool = False
    # So that any step may vary.
    elsewhere: bool = False
    in_saved_globals: bool = False


class Scratch:
    """One spare game, on which copies take their steps. A copy is no more than a saved state."""

    def __init__(self, instances: Instances, stop: StopSignal, luck: Luck) -> None:
        self._stop = stop
        self._luck = luck
        self._game = instances.open_game()
        self._reseed = outermost(self._game.layers, "reseed")
        self.has_reseed = callable(self._reseed) and accepts(self._reseed, 0)
        luck.elsewhere |= self.has_reseed
        self._steps = 0

    def start(self) -> None:
        self._game.reset(0)

    def step(self, state: bytes, action: int, seed: int) -> tuple[View, bytes, bool]:
        """What the step led to, the new state, and whether luck had a part in it."""
        self._stop.check()
        self._steps += 1
        is_due = self._steps <= CHECKED_AT_FIRST or self._steps % CHECKED_EVERY == 0
        if is_due and not self._luck.in_saved_globals:
            self._look_for_other_luck(state, action, seed)
        view, drew = self._play(state, action, seed)
        after = self._game.copy()
        if after is None:
            raise EnvironmentFault(" ".join(self._game.remarks()))
        return view, after, drew or self._luck.elsewhere

    def _look_for_other_luck(self, state: bytes, action: int, seed: int) -> None:
        """It shows in a global generator, or in a step that goes two ways from one seed."""
        before = global_fingerprint()
        first = self._play(state, action, seed)
        between = global_fingerprint()
        if self._play(state, action, seed) != first or between != before:
            self._luck.elsewhere = True
        if between != before and global_fingerprint() == between:
            self._luck.in_saved_globals = True

    def _play(self, state: bytes, action: int, seed: int) -> tuple[View, bool]:
        generators = self._game.generators
        self._game.become(state)
        # Seeding is slow, so it waits until a step has shown that it matters.
        is_seeded = self._luck.in_own_generators or self.has_reseed
        if is_seeded:
            generators.reseed(seed)
        if self._luck.in_saved_globals:
            reseed_globals(seed)
        if self.has_reseed:
            self._reseed(seed)
        before = generators.fingerprint()
        view = self._game.step(action)
        drew = generators.fingerprint() != before
        if drew and not is_seeded:
            self._luck.in_own_generators = True
            return self._play(state, action, seed)
        return view, drew

    def close(self) -> None:
        close(self._game.env)
