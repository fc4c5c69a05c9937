"""Steps copies of a game for a search that uses the real rules and not a learned model.

The search must not learn the random outcomes that the real episode will have, so each step of a
copy is given a fresh seed.
"""

from dataclasses import dataclass
from typing import Any

from muzero._engine import StopSignal
from muzero._factory import close_env
from muzero._games import Game, GameCopy
from muzero._introspection import accepts_arguments, outermost_attribute
from muzero._random_generators import global_fingerprint, reseed_globals, save_globals
from muzero._spaces import Action
from muzero._state_parts import fingerprint
from muzero._views import View

# Looking for untracked randomness takes two extra steps, so only some steps are checked.
ALWAYS_CHECKED_STEPS = 64
CHECK_INTERVAL = 32
# From this step on, the checks come this many times less often.
LATE_STEPS, LATE_SLOWDOWN = 10_000, 8


@dataclass
class RandomnessSources:
    """Where an environment's randomness comes from, as far as its steps have shown."""

    # It draws from generators that it or its wrappers hold.
    own_generators: bool = False
    # It has a source whose draws cannot be observed, so every step counts as random.
    untracked: bool = False
    # It draws from a global generator, whose state its get_state() saves.
    saved_globals: bool = False
    # It draws from a global generator at all.
    uses_globals: bool = False
    # How many steps of copies have been taken.
    steps: int = 0


class Simulator:
    """A spare game on which copies are stepped. A copy is only a state from `Game.copy`."""

    def __init__(
        self,
        game: Game,
        stop: StopSignal,
        randomness: RandomnessSources,
        *,
        keeps_globals: bool = False,
    ) -> None:
        """With `keeps_globals`, `first_globals` saves the global generators before any draw."""
        self._stop = stop
        self._randomness = randomness
        self._game = game
        self._opened_env = game.env
        self._last_fingerprint: list[Any] = []
        self._keeps_globals = keeps_globals
        self.first_globals: tuple[Any, Any] | None = None
        reseed = outermost_attribute(game.chain, "reseed")
        self.has_reseed = callable(reseed) and accepts_arguments(reseed, 0)
        if self.has_reseed:
            randomness.untracked = True

    def start(self) -> None:
        self._game.reset(0)

    def step(self, state: GameCopy, action: Action, seed: int) -> tuple[View, GameCopy, bool]:
        """Returns the step's result, the next state, and whether the step drew at random."""
        self._stop.check()
        randomness = self._randomness
        randomness.steps += 1
        interval = CHECK_INTERVAL * (LATE_SLOWDOWN if randomness.steps > LATE_STEPS else 1)
        check_is_due = randomness.steps <= ALWAYS_CHECKED_STEPS or randomness.steps % interval == 0
        if check_is_due and not randomness.saved_globals:
            self._detect_untracked_randomness(state, action, seed)
        view, used_generator = self._seeded_step(state, action, seed)
        return view, self._game.hand_over(), used_generator or randomness.untracked

    def position(self, state: GameCopy) -> str:
        """Text that is the same for two copies in the same position."""
        return fingerprint(state)

    def _detect_untracked_randomness(self, state: GameCopy, action: Action, seed: int) -> None:
        """Takes the step twice with one seed, watching the results and the global generators."""
        globals_before = global_fingerprint()
        saved = save_globals() if self._keeps_globals else None
        first_result = self._seeded_step(state, action, seed)
        globals_after_first = global_fingerprint()
        second_result = self._seeded_step(state, action, seed)
        used_globals = globals_after_first != globals_before
        if used_globals or second_result != first_result:
            self._randomness.untracked = True
        if used_globals:
            self._randomness.uses_globals = True
        if used_globals and saved:
            # The global generators will be restored after the search. Unless it reseeds them, the
            # search would see the very draws that the real episode is about to make.
            self.first_globals = self.first_globals or saved
            self._randomness.saved_globals = True
        # If both steps left the global generators in the same state, set_state() rewinds them.
        if used_globals and global_fingerprint() == globals_after_first:
            self._randomness.saved_globals = True

    def _seeded_step(self, state: GameCopy, action: Action, seed: int) -> tuple[View, bool]:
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
            outermost_attribute(self._game.chain, "reseed")(seed)
        # Until some step draws from a generator, the last step's fingerprint is still valid.
        before = self._last_fingerprint
        if is_seeded or not before:
            before = generators.fingerprint()
        view = self._game.step(action)
        used_generator = generators.fingerprint() != before
        self._last_fingerprint = before
        if used_generator and not is_seeded:
            self._randomness.own_generators = True
            return self._seeded_step(state, action, seed)
        return view, used_generator

    def close(self) -> None:
        close_env(self._opened_env)
