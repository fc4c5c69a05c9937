"""Tries out copies of an environment, before a search relies on them."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

from muzero._copying import copied, copied_env
from muzero._engine import Cancelled, StopSignal
from muzero._factory import CheckedFactory, close_env
from muzero._games import Game, GameCopy
from muzero._introspection import accepts_arguments, outermost_attribute
from muzero._random_generators import keeping_globals, reseed_globals
from muzero._spaces import Action
from muzero._state_parts import Path, differences, with_part
from muzero._views import View

COMPARED_MOVES = 40
EPISODE_PAIRS = 12
PARTS_PER_PAIR = 8
TRIED_ACTIONS = 3
LONGEST_FUTURE = 60


def _has_ended(view: View) -> bool:
    return view.terminated or view.truncated


class _Trial:
    """One game, whose steps take all their luck from a seed."""

    def __init__(self, game: Game, stop: StopSignal) -> None:
        self.game = game
        self._stop = stop

    def reset(self, seed: int) -> View:
        reseed_globals(seed)
        return self.game.reset(seed)

    def random_action(self, view: View, seed: int) -> Action:
        codec, choose = self.game.codec, random.Random(seed)

        def option(first: int, count: int) -> int:
            return choose.choice([i for i in range(count) if not view.mask or view.mask[first + i]])

        if not (codec.box or codec.vectors):
            return option(0, codec.actions)
        components = len(codec.vectors.low) if codec.vectors else codec.low.size
        action = [choose.uniform(-1, 1) for _ in range(components)]
        first = 0
        for count in codec.vectors.factors if codec.vectors else ():
            action.append(option(first, count))
            first += count
        return action

    def step(self, action: Action, seed: int, state: GameCopy | None = None) -> View:
        self._stop.check()
        if state:
            self.game.load_copy(state)
        self.game.generators.reseed(seed)
        reseed_globals(seed)
        return self.game.step(action)


@contextmanager
def _trial_of(factory: CheckedFactory, stop: StopSignal) -> Iterator[_Trial]:
    game = factory.open_game()
    opened = game.env
    try:
        with keeping_globals():
            yield _Trial(game, stop)
    finally:
        close_env(opened)


def copy_problem(factory: CheckedFactory, stop: StopSignal) -> str:
    """Says why copies cannot stand for the game, or returns "" if they play as it does."""
    how = "copy.deepcopy"
    try:
        with _trial_of(factory, stop) as real, _trial_of(factory, stop) as spare:
            if real.game.offers_state:
                how = "get_state() and set_state()"
            spare.reset(0)
            view = None
            for move in range(COMPARED_MOVES):
                if view is None or _has_ended(view):
                    view = real.reset(1 + move)
                state = real.game.copy()
                action = real.random_action(view, move)
                # Another move comes first, which would show in all that the copies share.
                spare.step(real.random_action(view, COMPARED_MOVES + move), move, state)
                foreseen = spare.step(action, move, state)
                view = real.step(action, move)
                if not _are_same(foreseen, view):
                    return f"a copy made with {how} went on differently from its game"
    except Cancelled:
        raise
    except Exception as error:
        return f"a copy made with {how} failed with {error!r}"
    return ""


def _are_same(one: View, other: View) -> bool:
    return _look_alike(one, other) and one.rewards == other.rewards


def _look_alike(one: View, other: View) -> bool:
    """A mask that allows everything may be left out."""

    def seen(view: View) -> tuple[bytes, bytes | None, int, bool]:
        return (
            view.frame,
            view.mask if view.mask and 0 in view.mask else None,
            view.player,
            view.terminated,
        )

    return seen(one) == seen(other)


class _HiddenStateSearch:
    """Changes one number of a state to what other luck made it, and watches for that to show.

    If the next observation does not show it and later steps do, it was hidden. So was anything that
    reset() drew and the observation does not show, since random play may never come upon it.
    """

    def __init__(self, trial: _Trial) -> None:
        self._trial = trial
        self._choose = random.Random(0)
        self.conclusive = False

    def _played(self, seed: int, moves: int) -> tuple[View, GameCopy]:
        view = self._trial.reset(seed)
        state = self._trial.game.copy()
        for move in range(moves):
            following = self._trial.step(self._trial.random_action(view, move), seed + move)
            if _has_ended(following):
                break
            view, state = following, self._trial.game.copy()
        return view, state

    def finds_any(self) -> bool:
        for pair in range(EPISODE_PAIRS):
            moves = 0 if pair % 2 else 2 * pair
            view, state = self._played(1000 * pair, moves)
            _, other = self._played(1000 * pair + 500, moves)
            if self._observes_with_noise(view, state):
                return True
            found = list(differences(state.state, other.state, self._choose))
            for path, value in self._choose.sample(found, min(len(found), PARTS_PER_PAIR)):
                if self._is_hidden(view, state, path, value):
                    return True
        return False

    def _differ(self, one: GameCopy, other: GameCopy) -> bool:
        return any(differences(one.state, other.state, self._choose))

    def _after(self, state: GameCopy, action: Action, seed: int) -> tuple[View, GameCopy]:
        return self._trial.step(action, seed, state), self._trial.game.copy()

    def _observes_with_noise(self, view: View, state: GameCopy) -> bool:
        action = self._trial.random_action(view, 0)
        (one, one_state), (other, other_state) = (
            self._after(state, action, seed) for seed in (1, 2)
        )
        self.conclusive = self.conclusive or not _has_ended(one)
        return one.frame != other.frame and not self._differ(one_state, other_state)

    def _is_hidden(self, view: View, state: GameCopy, path: Path, value: object) -> bool:
        duplicate = (
            copied(state.state, {}) if self._trial.game.offers_state else copied_env(state.state)
        )
        never_shows = state.steps == 0
        try:
            changed = state._replace(state=with_part(duplicate, path, value))
            for seed in range(TRIED_ACTIONS):
                action = self._trial.random_action(view, seed)
                (one, one_state), (other, other_state) = (
                    self._after(start, action, seed) for start in (state, changed)
                )
                if (
                    _has_ended(one)
                    or not _look_alike(one, other)
                    or not self._differ(one_state, other_state)
                ):
                    return False
                never_shows = never_shows and one.rewards == other.rewards
                if seed == 0 and self._future(one, one_state) != self._future(other, other_state):
                    return True
        except Cancelled:
            raise
        except Exception:  # The game need not cope with a state that play never reaches.
            return False
        return never_shows

    def _future(self, view: View, state: GameCopy) -> list[View]:
        self._trial.game.load_copy(state)
        views = [view._replace(rewards=())]
        while len(views) < LONGEST_FUTURE and not _has_ended(views[-1]):
            views.append(
                self._trial.step(self._trial.random_action(views[-1], len(views)), len(views))
            )
        return views


def hides_state(factory: CheckedFactory, stop: StopSignal) -> bool | None:
    """Whether luck leaves something in the state that the observation hides. None is unknown."""
    with _trial_of(factory, stop) as trial:
        reseed = outermost_attribute(trial.game.chain, "reseed")
        if callable(reseed) and accepts_arguments(reseed, 0):
            return None  # It draws what is hidden afresh, which only its copies' steps can show.
        search = _HiddenStateSearch(trial)
        if search.finds_any():
            return True
        return False if search.conclusive else None
