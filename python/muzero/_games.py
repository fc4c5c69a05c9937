"""The base class of the adapters for Gymnasium and PettingZoo environments."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from muzero._copying import copied, copied_env
from muzero._engine import EnvironmentFault, InputError
from muzero._introspection import accepts_arguments, outermost_attribute, wrapper_chain
from muzero._masks import MaskFinder
from muzero._random_generators import RandomGenerators
from muzero._rendering import Picture, Renderer
from muzero._spaces import Action, Codec
from muzero._state_json import UnstorableType, from_json, to_json
from muzero._views import View, make_view
from muzero._wrapper_state import AttributesByObject, ObjectsById, WrapperState

EFFECT_OF_NOT_SAVING = "so a resume will cut the episodes in progress short"


class Position(NamedTuple):
    """What the player to move sees, as the environment gives it."""

    observation: Any
    info: Mapping[str, Any]
    player: int


class GameCopy(NamedTuple):
    """A game's state. It is never modified, and it is never written to disk."""

    state: Any  # What get_state() gave, or else a copy of the whole environment.
    steps: int
    episode_data: dict[str, Any]
    wrappers: AttributesByObject


class Game(ABC):
    """Adapts one environment to the engine: steps, renders, saves and copies it."""

    players: int
    # Attributes of the unwrapped environment that are saved in addition to its get_state().
    saved_attributes: Collection[str] = ()

    def __init__(self, env: Any, codec: Codec, shared: ObjectsById) -> None:
        self.env = env
        self.codec = codec
        self.steps = 0
        self.chance_outcomes = int(getattr(env.unwrapped, "chance_outcomes", 0))
        self.chain = wrapper_chain(env)
        self.generators = RandomGenerators(self.chain)
        self._wrapper_state = WrapperState(self.chain, self.saved_attributes, shared)
        self._masks = MaskFinder(self.chain, codec.actions)
        self._remarks: set[str] = set()
        # A subclass's own data about the current episode, which is saved with the episode.
        self._episode_data: dict[str, Any] = {}
        self._has_been_reset = self._has_loaded = False
        self._get_state = outermost_attribute(self.chain, "get_state")
        self._set_state = outermost_attribute(self.chain, "set_state")
        self._can_save = callable(self._get_state) and callable(self._set_state)
        if self._can_save and not (
            accepts_arguments(self._get_state) and accepts_arguments(self._set_state, None)
        ):
            self._stop_saving(
                "its get_state and set_state are not get_state() and set_state(state)"
            )
        self.offers_state = self._can_save

    @abstractmethod
    def _reset(self, seed: int) -> Position: ...

    @abstractmethod
    def _current_position(self, observation: Any) -> Position:
        """The position of an environment that someone else has stepped."""

    @abstractmethod
    def step(self, action: Action) -> View: ...

    def reset(self, seed: int) -> View:
        self.steps = 0
        self._episode_data = {}
        try:
            observation, info, player = self._reset(seed)
        except TypeError:
            self._refuse_old_gym_reset()
            raise
        if not self._has_been_reset:
            self._has_been_reset = True
            self._remarks.update(self._masks.locate(info, observation))
            self._discover_state()
        return self._view_after_reset(observation, info, player)

    def join_episode(self, observation: Any) -> tuple[Any, int]:
        """Takes the place of `reset` for an episode that is under way.

        Returns the environment's own mask, or None, and the player to move.
        """
        _, info, player = self._current_position(observation)
        self._has_been_reset = True
        self._masks.locate(info, observation)
        return self._masks.find(info), player

    def _view_after_reset(self, observation: Any, info: Mapping[str, Any], player: int) -> View:
        return make_view(self.codec, 0, observation, self._masks.find(info), player=player)

    def _refuse_old_gym_reset(self) -> None:
        for env in self.chain:
            # A wrapper passes both `seed` and `options` to the environment inside it.
            options = {} if env is self.env else {"options": None}
            if not accepts_arguments(env.reset, seed=0, **options):
                raise InputError(
                    f"{type(env).__name__}.reset() is in the old Gym style: make it"
                    " reset(self, *, seed=None, options=None), and seed its luck from that seed"
                ) from None

    def _note_step(self, error: Exception) -> Exception:
        error.add_note(f"muzero was at step {self.steps} of an episode")
        return error

    def _view_after_step(
        self, position: Position, rewards: Sequence[Any], terminated: Any, truncated: Any
    ) -> View:
        observation, info, player = position
        if self.chance_outcomes and "chance" not in info:
            raise EnvironmentFault(
                "the environment has chance_outcomes, and its info has no 'chance'"
            )
        chance = info["chance"] if self.chance_outcomes else 0
        # No action follows the end of an episode, and many environments have no valid mask there.
        needs_mask = not (terminated or truncated)
        return make_view(
            self.codec,
            self.steps,
            observation,
            self._masks.find(info) if needs_mask else None,
            rewards=rewards,
            terminated=terminated,
            truncated=truncated,
            player=player,
            chance=chance,
            needs_mask=needs_mask,
        )

    def prepare_to_show(self) -> None:
        self._renderer = Renderer(self.env)

    def text(self) -> str:
        return self._renderer.text()

    def picture(self) -> Picture:
        return self._renderer.picture()

    def remarks(self) -> set[str]:
        """Warnings for the user about what this environment has done so far."""
        return self._remarks

    def _discover_state(self) -> None:
        self.generators.discover()
        self._wrapper_state.discover()

    def _stop_saving(self, cause: str) -> None:
        self._can_save = False
        self._remarks.add(f"{cause}, {EFFECT_OF_NOT_SAVING}")

    def _env_state(self) -> list[Any]:
        """[get_state()] as JSON data, or [] if that is unavailable. A state itself may be None."""
        try:
            return [to_json(self._get_state())] if self._can_save else []
        except UnstorableType as type_name:
            self._stop_saving(
                f"its get_state() returned a {type_name}, and only numbers, text, bytes, NumPy arrays,"
                " lists, tuples, sets, deques and dicts can be stored"
            )
        except Exception as error:  # This must not stop the run's checkpoint from being written.
            self._stop_saving(f"its get_state() raised {error!r}")
        return []

    def save(self) -> str:
        """The state for a checkpoint.

        Without get_state(), this still saves the wrappers' state, which can outlast an episode.
        """
        return json.dumps(
            {
                "state": self._env_state(),
                "steps": self.steps,
                "memory": to_json(self._episode_data),
                "wrappers": to_json(self._wrapper_state.save()),
                "generators": self.generators.save(),
            }
        )

    def copy(self) -> GameCopy:
        """The state for `load_copy`. With get_state(), it leaves out the random generators."""
        if self.offers_state:
            return self.hand_over()
        return self._copy_holding(copied_env(self.env))

    def hand_over(self) -> GameCopy:
        """As `copy`, for a game that will load another copy before it steps again."""
        if not self.offers_state:
            return self._copy_holding(self.env)
        memo: dict[int, Any] = {}
        return GameCopy(
            copied(self._get_state(), memo),
            self.steps,
            copied(self._episode_data, memo) if self._episode_data else {},
            copied(self._wrapper_state.save(), memo) if self._wrapper_state.tracks_any else {},
        )

    def _copy_holding(self, env: Any) -> GameCopy:
        return GameCopy(env, self.steps, copied(self._episode_data, {}), {})

    def load_copy(self, copy: GameCopy) -> None:
        state, steps, episode_data, wrappers = copy
        memo: dict[int, Any] = {}
        episode_data = copied(episode_data, memo) if episode_data else {}
        if self.offers_state:
            self._set_state(copied(state, memo))
            self._load(steps, episode_data, copied(wrappers, memo) if wrappers else {})
            return
        self.env = copied_env(state)
        self.chain[:] = wrapper_chain(self.env)  # The helpers share this list.
        self.steps, self._episode_data = steps, episode_data
        if not self._has_loaded:
            self._has_loaded = True
            self.generators.discover()

    def _load(self, steps: int, episode_data: dict[str, Any], wrappers: AttributesByObject) -> None:
        """Loads all that set_state() leaves out."""
        if not self._has_loaded:
            self._has_loaded = True
            self._discover_state()
        self.steps, self._episode_data = steps, episode_data
        if self._wrapper_state.tracks_any:
            self._wrapper_state.restore(wrappers)

    def restore(self, text: str) -> bool:
        """Loads what `save` returned. Returns False if that did not include the episode."""
        saved = json.loads(text)
        # The first release stored [state, steps, the state of np_random].
        is_first_release = isinstance(saved, list)
        if (is_first_release or saved["state"]) and not self._set_state:
            raise EnvironmentFault(
                "the run saved this environment's state, and it has no set_state()"
            )
        if is_first_release:
            state, self.steps, generator = from_json(saved)
            self._restore_first_release(generator)
            self._set_state(state)
            return True
        for state in saved["state"]:
            self._set_state(from_json(state))
        self._load(saved["steps"], from_json(saved["memory"]), from_json(saved["wrappers"]))
        self.generators.restore(saved["generators"])
        return bool(saved["state"])

    def _restore_first_release(self, generator: Any) -> None:  # noqa: B027
        """Restores np_random from the first release's format. Only Gymnasium games stored it."""
