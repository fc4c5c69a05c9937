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
MAX_ROLLOUT_LENGTH = 60


def _has_ended(view: View) -> bool:
    return view.terminated or view.truncated


class _SeededGame:
    """One game, whose steps take all their randomness from a seed."""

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
def _open_seeded(factory: CheckedFactory, stop: StopSignal) -> Iterator[_SeededGame]:
    game = factory.open_game()
    opened = game.env
    try:
        with keeping_globals():
            yield _SeededGame(game, stop)
    finally:
        close_env(opened)


def copy_problem(factory: CheckedFactory, stop: StopSignal) -> str:
    """Says why copies cannot stand for the game, or returns "" if they play as it does."""
    how = "copy.deepcopy"
    try:
        with _open_seeded(factory, stop) as real, _open_seeded(factory, stop) as spare:
            if real.game.offers_state:
                how = "get_state() and set_state()"
            spare.reset(0)
            view = None
            for move in range(COMPARED_MOVES):
                if view is None or _has_ended(view):
                    view = real.reset(1 + move)
                state = real.game.copy()
                action = real.random_action(view, move)
                # Another move is tried first, to expose any state that the copies wrongly share.
                spare.step(real.random_action(view, COMPARED_MOVES + move), move, state)
                predicted = spare.step(action, move, state)
                view = real.step(action, move)
                if not _are_same(predicted, view):
                    return f"a copy made with {how} went on differently from its game"
    except Cancelled:
        raise
    except Exception as error:
        return f"a copy made with {how} failed with {error!r}"
    return ""


def _are_same(one: View, other: View) -> bool:
    return _look_alike(one, other) and one.rewards == other.rewards


def _look_alike(one: View, other: View) -> bool:
    """Whether the agent would see the same in both. No mask is the same as an all-true mask."""

    def seen(view: View) -> tuple[bytes, bytes | None, int, bool]:
        return (
            view.frame,
            view.mask if view.mask and 0 in view.mask else None,
            view.player,
            view.terminated,
        )

    return seen(one) == seen(other)


class _HiddenStateSearch:
    """Looks for random state that the observation does not show.

    It replaces one value in a state with the value from an episode that had another seed. The value
    is hidden if the next observation stays the same and later steps differ. A value that reset()
    drew counts as hidden even if later steps agree, since random play may never reach its effect.
    """

    def __init__(self, seeded: _SeededGame) -> None:
        self._seeded = seeded
        self._choose = random.Random(0)
        self.conclusive = False

    def _play_randomly(self, seed: int, moves: int) -> tuple[View, GameCopy]:
        view = self._seeded.reset(seed)
        state = self._seeded.game.copy()
        for move in range(moves):
            following = self._seeded.step(self._seeded.random_action(view, move), seed + move)
            if _has_ended(following):
                break
            view, state = following, self._seeded.game.copy()
        return view, state

    def finds_any(self) -> bool:
        for pair in range(EPISODE_PAIRS):
            moves = 0 if pair % 2 else 2 * pair
            view, state = self._play_randomly(1000 * pair, moves)
            _, other = self._play_randomly(1000 * pair + 500, moves)
            if self._observes_with_noise(view, state):
                return True
            found = list(differences(state.state, other.state, self._choose))
            for path, value in self._choose.sample(found, min(len(found), PARTS_PER_PAIR)):
                if self._is_hidden(view, state, path, value):
                    return True
        return False

    def _differ(self, one: GameCopy, other: GameCopy) -> bool:
        return any(differences(one.state, other.state, self._choose))

    def _step_from(self, state: GameCopy, action: Action, seed: int) -> tuple[View, GameCopy]:
        return self._seeded.step(action, seed, state), self._seeded.game.copy()

    def _observes_with_noise(self, view: View, state: GameCopy) -> bool:
        action = self._seeded.random_action(view, 0)
        one, one_state = self._step_from(state, action, seed=1)
        other, other_state = self._step_from(state, action, seed=2)
        self.conclusive = self.conclusive or not _has_ended(one)
        return one.frame != other.frame and not self._differ(one_state, other_state)

    def _is_hidden(self, view: View, state: GameCopy, path: Path, value: object) -> bool:
        duplicate = (
            copied(state.state, {}) if self._seeded.game.offers_state else copied_env(state.state)
        )
        never_shows = state.steps == 0
        try:
            changed = state._replace(state=with_part(duplicate, path, value))
            for seed in range(TRIED_ACTIONS):
                action = self._seeded.random_action(view, seed)
                one, one_state = self._step_from(state, action, seed)
                other, other_state = self._step_from(changed, action, seed)
                if (
                    _has_ended(one)
                    or not _look_alike(one, other)
                    or not self._differ(one_state, other_state)
                ):
                    return False
                never_shows = never_shows and one.rewards == other.rewards
                if seed == 0 and self._rollout(one, one_state) != self._rollout(other, other_state):
                    return True
        except Cancelled:
            raise
        except Exception:  # The game need not cope with a state that play never reaches.
            return False
        return never_shows

    def _rollout(self, view: View, state: GameCopy) -> list[View]:
        self._seeded.game.load_copy(state)
        views = [view._replace(rewards=())]
        while len(views) < MAX_ROLLOUT_LENGTH and not _has_ended(views[-1]):
            views.append(
                self._seeded.step(self._seeded.random_action(views[-1], len(views)), len(views))
            )
        return views


def hides_state(factory: CheckedFactory, stop: StopSignal) -> bool | None:
    """Whether the state has a random part that the observation hides, or None if unknown."""
    with _open_seeded(factory, stop) as seeded:
        reseed = outermost_attribute(seeded.game.chain, "reseed")
        if callable(reseed) and accepts_arguments(reseed, 0):
            # Its reseed() redraws what is hidden, which only the steps of its copies can show.
            return None
        search = _HiddenStateSearch(seeded)
        if search.finds_any():
            return True
        return False if search.conclusive else None
