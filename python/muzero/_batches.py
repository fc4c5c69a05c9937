"""Batches of games, which the engine steps one call at a time."""

from contextlib import ExitStack
from typing import Protocol

from muzero._engine import StopSignal
from muzero._factory import Instances, close
from muzero._rendering import Picture
from muzero._spaces import Action
from muzero._views import View

NO_ACTION = -1


class Batch(Protocol):
    def reset(self, game: int, seed: int) -> View | None:
        """None if the first position comes only with the next step."""

    def step(self, actions: list[Action]) -> list[View | None]: ...
    def save(self, game: int) -> str | None: ...
    def copy(self, game: int) -> bytes | None: ...
    def restore(self, game: int, state: str) -> bool: ...
    def prepare_to_show(self) -> None: ...
    def text(self, game: int) -> str: ...
    def picture(self, game: int) -> Picture: ...
    def close(self) -> None: ...


class LocalBatch:
    def __init__(
        self, instances: Instances, games: int, stop: StopSignal, remarks: set[str]
    ) -> None:
        """When it is closed, its games' remarks are added to `remarks`."""
        self._stop = stop
        self._remarks = remarks
        self._games = []
        with ExitStack() as opened:
            for _ in range(games):
                stop.check()
                self._games.append(instances.open_game())
                opened.callback(close, self._games[-1].env)
            self._opened = opened.pop_all()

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
        self._opened.close()
