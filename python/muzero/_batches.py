"""Batches of games. The engine steps all the games of a batch with one call."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple, Protocol

from muzero._engine import FastEncoder, StopSignal
from muzero._factory import CheckedFactory, close_env
from muzero._games import GameCopy
from muzero._gymnasium import GymGame
from muzero._rendering import Picture
from muzero._spaces import Action
from muzero._views import View

# The action of a game that is not to be stepped.
NO_ACTION = -1


class DirectGame(NamedTuple):
    """What the engine needs to step a game itself, without building a View."""

    play: Callable[[Action], Any]  # Returns what the environment's step() did.
    encoder: FastEncoder
    view_of: Callable[[Any], View]  # For a result that the encoder cannot read.
    stop: StopSignal


class Batch(Protocol):
    """What the engine calls. `game` is an index, and the methods mirror those of `Game`."""

    def reset(self, game: int, seed: int) -> View | None:
        """Returns None if the first position will only arrive with the next step."""

    def direct_game(self, game: int) -> DirectGame | None:
        """For a game that has been reset. None means that it must be stepped through `step`."""

    def step(self, actions: list[Action]) -> list[View | None]: ...
    def save(self, game: int) -> str | None: ...
    def copy(self, game: int) -> GameCopy | None: ...
    def restore(self, game: int, state: str) -> bool: ...
    def prepare_to_show(self) -> None: ...
    def text(self, game: int) -> str: ...
    def picture(self, game: int) -> Picture: ...
    def close(self) -> None: ...


class LocalBatch:
    """Games that run in this process, and are stepped one after another."""

    def __init__(
        self, factory: CheckedFactory, games: int, stop: StopSignal, remarks: set[str]
    ) -> None:
        """Closing the batch adds its games' remarks to `remarks`."""
        self._stop = stop
        self._remarks = remarks
        self._games = []
        with ExitStack() as cleanup:
            for _ in range(games):
                stop.check()
                self._games.append(factory.open_game())
                cleanup.callback(close_env, self._games[-1].env)
            self._cleanup = cleanup.pop_all()

    def reset(self, game: int, seed: int) -> View:
        self._stop.check()
        return self._games[game].reset(seed)

    def direct_game(self, game: int) -> DirectGame | None:
        chosen = self._games[game]
        if not (isinstance(chosen, GymGame) and chosen.step_result_is_complete()):
            return None
        return DirectGame(chosen.play, chosen.codec.fast, chosen.view_of, self._stop)

    def step(self, actions: list[Action]) -> list[View | None]:
        views: list[View | None] = []
        for game, action in zip(self._games, actions, strict=True):
            self._stop.check()
            views.append(None if action == NO_ACTION else game.step(action))
        return views

    def save(self, game: int) -> str | None:
        return self._games[game].save()

    def copy(self, game: int) -> GameCopy | None:
        return self._games[game].copy()

    def restore(self, game: int, state: str) -> bool:
        return self._games[game].restore(state)

    def prepare_to_show(self) -> None:
        for game in self._games:
            game.prepare_to_show()

    def text(self, game: int) -> str:
        return self._games[game].text()

    def picture(self, game: int) -> Picture:
        return self._games[game].picture()

    def close(self) -> None:
        for game in self._games:
            self._remarks |= game.remarks()
        self._cleanup.close()
