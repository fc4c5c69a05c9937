"""Batches of games, which the engine steps one call at a time."""

import threading
from collections.abc import Callable
from typing import Any, Protocol

from muzero._games import View, game_of
from muzero._screen import Picture
from muzero._spaces import Action

Factory = Callable[[], Any]
NO_ACTION = -1


class Abandoned(Exception):
    """The user has interrupted, and will not wait for the rest of a slow step."""


class Batch(Protocol):
    def reset(self, game: int, seed: int) -> View | None:
        """None if the first position comes only with the next step."""

    def step(self, actions: list[Action]) -> list[View | None]: ...
    def save(self, game: int) -> str | None: ...
    def restore(self, game: int, state: str) -> None: ...
    def prepare_to_show(self) -> None: ...
    def text(self, game: int) -> str: ...
    def picture(self, game: int) -> Picture: ...
    def close(self) -> None: ...


class Scratch:
    """One spare game, on which copies take their steps. A copy is no more than a saved state."""

    def __init__(self, factory: Factory) -> None:
        self._game = game_of(factory())
        self._game.reset(0)

    def step(self, state: str, action: int) -> tuple[View, str | None]:
        self._game.restore(state)
        return self._game.step(action), self._game.save()


class LocalBatch:
    def __init__(self, factory: Factory, games: int, abandoned: threading.Event) -> None:
        self._abandoned = abandoned
        self._games = [game_of(factory()) for _ in range(games)]

    def _go_on(self) -> None:
        if self._abandoned.is_set():
            raise Abandoned

    def reset(self, game: int, seed: int) -> View:
        self._go_on()
        return self._games[game].reset(seed)

    def step(self, actions: list[Action]) -> list[View | None]:
        views: list[View | None] = []
        for game, action in zip(self._games, actions, strict=True):
            self._go_on()
            views.append(None if action == NO_ACTION else game.step(action))
        return views

    def save(self, game: int) -> str | None:
        return self._games[game].save()

    def restore(self, game: int, state: str) -> None:
        self._games[game].restore(state)

    def prepare_to_show(self) -> None:
        for game in self._games:
            game.prepare_to_show()

    def text(self, game: int) -> str:
        return self._games[game].text()

    def picture(self, game: int) -> Picture:
        return self._games[game].picture()

    def close(self) -> None:
        for game in self._games:
            game.env.close()
