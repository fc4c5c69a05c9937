"""Describes OpenSpiel's games to the engine, which steps them itself."""

import difflib
import importlib
import math
import re
import sys
from typing import Any, NamedTuple

import numpy as np

from muzero._engine import MOST_PLAYERS, InputError
from muzero._spaces import Codec, TensorSpec

# A tensor whose last two axes are at least this long is a board.
LEAST_BOARD_SIDE = 3


def _import_pyspiel() -> Any:
    try:
        return importlib.import_module("pyspiel")
    except ModuleNotFoundError as error:
        raise InputError('spiel:GAME needs OpenSpiel: pip install "muzero[spiel]"') from error


def load_game(name: str, parameters: dict[str, Any]) -> Any:
    """Loads a game by OpenSpiel's own name for it, such as hex(board_size=7)."""
    pyspiel = _import_pyspiel()
    short_name = name.partition("(")[0].strip()
    if short_name not in pyspiel.registered_names():
        importlib.import_module("open_spiel.python.games")
    if short_name not in (names := pyspiel.registered_names()):
        near = difflib.get_close_matches(short_name, names, 1)
        hint = f"; did you mean '{near[0]}'?" if near else ""
        raise InputError(f"OpenSpiel has no game '{short_name}'{hint}")
    try:
        named = pyspiel.game_parameters_from_string(re.sub(r"\s*([(),=])\s*", r"\1", name.strip()))
        game = pyspiel.load_game(named.pop("name"), named | parameters)
    except (pyspiel.SpielError, ValueError, IndexError, TypeError) as error:
        raise InputError(f"cannot load spiel:{name}: {error}") from None
    if problem := _problem_of(game):
        raise InputError(f"spiel:{name} cannot be played: {problem}")
    return game


def _problem_of(game: Any) -> str:
    kind = game.get_type()
    if kind.dynamics.name != "SEQUENTIAL":
        return "its players do not take turns"
    if kind.information.name != "PERFECT_INFORMATION":
        return "it has imperfect information, so its players do not all see the whole state"
    if game.num_players() > MOST_PLAYERS:
        return f"it has {game.num_players()} players, and may have at most {MOST_PLAYERS}"
    return ""


class _MoveCounter:
    """Observes a game that has no tensor of its own, by how often each player made each move."""

    def __init__(self, game: Any) -> None:
        actions = max(game.num_distinct_actions(), game.max_chance_outcomes())
        self._counts = np.zeros((game.num_players() + 1, actions), np.float32)
        self.tensor = self._counts.reshape(-1)

    def set_from(self, state: Any, _player: int) -> None:
        self._counts[:] = 0
        for move in state.full_history():
            self._counts[move.player, move.action] += 1  # Chance, which is -1, has the last row.


class SpielGame:
    """A game's description. The engine reads the attributes, and calls the methods.

    The observation is the mover's, with the channels last and the player to move added one-hot.
    """

    def __init__(self, game: Any) -> None:
        self._game = game
        kind = game.get_type()
        self.players, self.actions = game.num_players(), game.num_distinct_actions()
        self.zero_sum = kind.utility.name == "ZERO_SUM"
        self.pays_during_play = kind.reward_model.name == "REWARDS"
        self.has_chance = kind.chance_mode.name != "DETERMINISTIC"
        self.can_be_copied = kind.chance_mode.name != "SAMPLED_STOCHASTIC"
        self.notes = ""
        self.chance_outcomes = 0
        self.low = self.high = self.factors = self.action_names = ()

        has_tensor = kind.provides_observation_tensor
        given = list(game.observation_tensor_shape()) if has_tensor else []
        board = self._board_places(given)
        self.tables = {"observation": given} if board is None and len(given) == 2 else {}
        if board is None:
            size = self.make_observer().tensor.size
            shape = [size + self.players]
            # `places` has the frame index of each value of OpenSpiel's tensor. `player_places` has
            # the index at which each one-hot encoding of the player to move starts.
            self.places, self.player_places = list(range(size)), [size]
        else:
            height, width, channels = board.shape
            shape = [height, width, channels + self.players]
            frame = np.arange(math.prod(shape)).reshape(shape)
            self.places = frame[..., :channels].ravel()[board.ravel().argsort()].tolist()
            self.player_places = frame[..., channels].ravel().tolist()
        self.tensors = [TensorSpec("observation", "float32", shape, 1)]

    def _board_places(self, shape: list[int]) -> Any:
        """For a board, each value's place in OpenSpiel's tensor, by row, column and channel."""
        if math.prod(shape) != self.make_observer().tensor.size:
            return None
        if len(shape) == 2 and shape[1] == self.actions == math.isqrt(self.actions) ** 2:
            shape = [shape[0], math.isqrt(self.actions), math.isqrt(self.actions)]
        if len(shape) != 3 or min(shape[1:]) < LEAST_BOARD_SIDE:
            return None
        places = np.arange(math.prod(shape)).reshape(shape)
        is_channels_last = self._game.observation_tensor_layout().name == "HWC"
        return places if is_channels_last else places.transpose(1, 2, 0)

    def make_observer(self) -> Any:
        if not self._game.get_type().provides_observation_tensor:
            return _MoveCounter(self._game)
        return importlib.import_module("open_spiel.python.observation").make_observation(self._game)

    def new_state(self, seed: int) -> Any:
        game = self._game
        parameters = game.get_parameters()
        seeds = [name for name in parameters if "seed" in name]
        if seeds and not self.can_be_copied:
            # Such a game samples its own chance outcomes, from a seed among its parameters.
            parameters.update(dict.fromkeys(seeds, seed))
            game = _import_pyspiel().load_game(game.get_type().short_name, parameters)
        return game.new_initial_state()

    def state_after(self, history: list[int]) -> Any:
        """The state that these actions lead to, or None if one of them is illegal."""
        state = self._game.new_initial_state()
        for action in history:
            if action not in state.legal_actions():
                return None
            state.apply_action(action)
        return state


class SpielStart(NamedTuple):
    """A position to search from. The engine reads these fields."""

    game: SpielGame
    state: Any


class SpielStarts:
    """Checks the states that an agent is given, and describes each of their games once."""

    def __init__(self, codec: Codec) -> None:
        self._codec = codec
        self._games: dict[str, SpielGame] = {}

    def at(self, state: Any) -> SpielStart:
        if state.is_terminal() or state.is_chance_node():
            raise InputError("no player is to move in this state: it is a chance node, or the end")
        name = str(state.get_game())
        if name not in self._games:
            game = SpielGame(state.get_game())
            tensors = [leaf.tensor() for leaf in self._codec.leaves]
            if (game.tensors, game.actions) != (tensors, self._codec.actions):
                raise InputError(f"this agent was not trained on spiel:{name}")
            self._games[name] = game
        return SpielStart(self._games[name], state)


def is_spiel_state(value: Any) -> bool:
    return (pyspiel := sys.modules.get("pyspiel")) is not None and isinstance(value, pyspiel.State)
