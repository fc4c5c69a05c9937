"""Steps copies of a game for a search that uses the real rules and not a learned model.

The search must not learn the random outcomes that the real episode will have, so each step of a
copy is given a fresh seed.
"""

from dataclasses import dataclass
from typing import NamedTuple

from muzero._engine import EnvironmentFault, StopSignal
from muzero._factory import CheckedFactory, close_env
from muzero._introspection import accepts_arguments, outermost_attribute
from muzero._random_generators import global_fingerprint, reseed_globals
from muzero._views import View

# Looking for untracked randomness takes two extra steps, so only some steps are checked.
ALWAYS_CHECKED_STEPS = 64
CHECK_INTERVAL = 32


@dataclass
class RandomnessSources:
    """Where an environment's randomness comes from, as far as its steps have shown."""

    # It draws from generators that it or its wrappers hold.
    own_generators: bool = False
    # It has a source whose draws cannot be observed, so every step counts as random.
    untracked: bool = False
    # It draws from a global generator, whose state its get_state() saves.
    saved_globals: bool = False


class SimulatedStep(NamedTuple):
    """The result of stepping a copy. The engine reads these fields."""

    view: View
    next_state: bytes
    was_random: bool


class Simulator:
    """A spare game on which copies are stepped. A copy is only a state from `Game.copy`."""

    def __init__(
        self, factory: CheckedFactory, stop: StopSignal, randomness: RandomnessSources
    ) -> None:
        self._stop = stop
        self._randomness = randomness
        self._game = factory.open_game()
        self._reseed = outermost_attribute(self._game.chain, "reseed")
        self.has_reseed = callable(self._reseed) and accepts_arguments(self._reseed, 0)
        if self.has_reseed:
            randomness.untracked = True
        self._steps = 0

    def start(self) -> None:
        self._game.reset(0)

    def step(self, state: bytes, action: int, seed: int) -> SimulatedStep:
        self._stop.check()
        self._steps += 1
        check_is_due = self._steps <= ALWAYS_CHECKED_STEPS or self._steps % CHECK_INTERVAL == 0
        if check_is_due and not self._randomness.saved_globals:
            self._detect_untracked_randomness(state, action, seed)
        view, used_generator = self._seeded_step(state, action, seed)
        next_state = self._game.copy()
        if next_state is None:
            raise EnvironmentFault(" ".join(self._game.remarks()))
        return SimulatedStep(view, next_state, used_generator or self._randomness.untracked)

    def _detect_untracked_randomness(self, state: bytes, action: int, seed: int) -> None:
        """Takes the step twice with one seed, watching the results and the global generators."""
        globals_before = global_fingerprint()
        first_result = self._seeded_step(state, action, seed)
        globals_after_first = global_fingerprint()
        second_result = self._seeded_step(state, action, seed)
        used_globals = globals_after_first != globals_before
        if used_globals or second_result != first_result:
            self._randomness.untracked = True
        # If both steps left the global generators in the same state, set_state() rewinds them.
        if used_globals and global_fingerprint() == globals_after_first:
            self._randomness.saved_globals = True

    def _seeded_step(self, state: bytes, action: int, seed: int) -> tuple[View, bool]:
        """Returns the step's result, and whether it drew from the game's own generators."""
        generators = self._game.generators
        self._game.load_copy(state)
        # Seeding is slow, so it is skipped until some step has drawn from a generator.
        is_seeded = self._randomness.own_generators or self.has_reseed
        if is_seeded:
            generators.reseed(seed)
        if self._randomness.saved_globals:
            reseed_globals(seed)
        if self.has_reseed:
            self._reseed(seed)
        before = generators.fingerprint()
        view = self._game.step(action)
        used_generator = generators.fingerprint() != before
        if used_generator and not is_seeded:
            self._randomness.own_generators = True
            return self._seeded_step(state, action, seed)
        return view, used_generator

    def close(self) -> None:
        close_env(self._game.env)
