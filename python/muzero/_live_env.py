"""Lets a search start from an environment that the user is stepping, and leaves it unchanged."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from muzero._copying import copied_env
from muzero._engine import InputError, StopSignal
from muzero._factory import make_game
from muzero._games import Game, GameCopy
from muzero._random_generators import restore_globals, save_globals
from muzero._simulator import RandomnessSources, Simulator
from muzero._spaces import Codec


class SimulatedStart(NamedTuple):
    """A position to search from. The engine reads these fields."""

    simulator: Simulator
    state: GameCopy
    player: int


def game_around(env: Any, codec: Codec) -> Game:
    """The adapter for an environment that must have the agent's spaces."""
    if hasattr(env, "single_observation_space"):
        raise InputError("env must be a single environment, and is a vector of them")
    if (callable(env) and not hasattr(env, "unwrapped")) or isinstance(env, str | type):
        raise InputError(
            "env must be the environment that you are stepping, and not its id or factory"
        )
    game = make_game(env, {})
    given, trained = (
        [[leaf.tensor() for leaf in each.leaves], each.actions] for each in (game.codec, codec)
    )
    if given != trained:
        raise InputError(
            f"env does not have the agent's observations and actions: it has {given}, and the agent {trained}"
        )
    return game


class LiveEnvs:
    """Remembers where each kind of environment gets its randomness, which is slow to find out."""

    def __init__(self) -> None:
        self._randomness: dict[tuple[type, ...], RandomnessSources] = {}

    @contextmanager
    def searched(
        self, env: Any, observation: Any, codec: Codec
    ) -> Iterator[tuple[SimulatedStart, Any]]:
        """Gives the start of a search, and the environment's own mask or None."""
        with ExitStack() as cleanup:
            game = self._spare_game(env, codec)
            mask, player = game.join_episode(observation)
            state = game.copy()
            if game.offers_state:
                # Even a copy may share its state with the original, as through a server's handle.
                _undo_steps_on_exit(game, state, cleanup)
            randomness = self._randomness.setdefault(
                tuple(map(type, game.chain)), RandomnessSources()
            )
            simulator = Simulator(game, StopSignal(0), randomness, keeps_globals=True)
            if randomness.uses_globals:
                simulator.first_globals = save_globals()
            try:
                yield SimulatedStart(simulator, state, player), mask
            finally:
                if simulator.first_globals:
                    restore_globals(simulator.first_globals)

    def _spare_game(self, env: Any, codec: Codec) -> Game:
        """A copy of the environment to search on, or the original if it cannot be copied."""
        try:
            spare = copied_env(env)
        except Exception as error:
            game = game_around(env, codec)
            if game.offers_state:
                return game
            raise InputError(
                f"env cannot be searched, since copying it failed with {error!r}: give it get_state() and set_state(state)"
            ) from error
        return game_around(spare, codec)


def _undo_steps_on_exit(game: Game, state: GameCopy, cleanup: ExitStack) -> None:
    game.generators.discover()
    cleanup.callback(game.generators.restore, game.generators.save())
    cleanup.callback(game.load_copy, state)
