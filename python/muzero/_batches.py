"""Batches of games. The engine steps all the games of a batch with one call."""

from contextlib import ExitStack
from typing import Protocol

from muzero._engine import StopSignal
from muzero._factory import CheckedFactory, close_env
from muzero._rendering import Picture
from muzero._spaces import Action
from muzero._views import View

# The action of a game that is not to be stepped.
NO_ACTION = -1


class Batch(Protocol):
    """What the engine calls. `game` is an index, and the methods mirror those of `Game`."""

    def reset(self, game: int, seed: int) -> View | None:
        """Returns None if the first position will only arrive with the next step."""

    def step(self, actions: list[Action]) -> list[View | None]: ...
    def save(self, game: int) -> str | None: ...
    def copy(self, game: int) -> bytes | None: ...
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

    def step(self, actions: list[Action]) -> list[View | None]:
        views: list[View | None] = []
        for game, action in zip(self._games, actions, strict=True):
            self._stop.check()
            views.append(None if action == NO_ACTION else game.step(action))
        return views

    def save(self, game: int) -> str | None:
        return self._games[game].save()

    def copy(self, game: int) -> bytes | None:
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
