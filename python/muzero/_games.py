"""One environment as the engine sees it: what Gymnasium's and PettingZoo's have in common."""

import json
import pickle
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from typing import Any

from muzero._engine import EnvironmentFault, InputError
from muzero._introspection import accepts, layers_of, outermost
from muzero._masks import MaskFinder
from muzero._random_generators import Generators
from muzero._rendering import Picture, Screen
from muzero._spaces import Action, Codec
from muzero._state_json import Unstorable, from_json, to_json
from muzero._views import View, view_of
from muzero._wrapper_state import Attributes, Objects, WrapperState

UNSAVED = "so a resume will cut the episodes in progress short, and games cannot be copied"


class Game(ABC):
    players: int
    # The environment's own attributes that are saved for it.
    saved_attributes: Collection[str] = ()

    def __init__(self, env: Any, codec: Codec, shared: Objects) -> None:
        self.env = env
        self.codec = codec
        self.steps = 0
        self.chance_outcomes = int(getattr(env.unwrapped, "chance_outcomes", 0))
        self.layers = layers_of(env)
        self.generators = Generators(self.layers)
        self._wrappers = WrapperState(self.layers, self.saved_attributes, shared)
        self._masks = MaskFinder(self.layers, codec.actions)
        self._remarks: set[str] = set()
        # What a subclass keeps of the episode, to be saved with it.
        self._memory: dict[str, Any] = {}
        self._has_started = self._has_restored = False
        self._get_state, self._set_state = (
            outermost(self.layers, name) for name in ("get_state", "set_state")
        )
        self._saves = callable(self._get_state) and callable(self._set_state)
        if self._saves and not (accepts(self._get_state) and accepts(self._set_state, None)):
            self._stop_saving(
                "its get_state and set_state are not get_state() and set_state(state)"
            )

    @abstractmethod
    def _reset(self, seed: int) -> tuple[Any, Mapping[str, Any], int]:
        """The first observation, its info and the player to move."""

    @abstractmethod
    def _step(self, action: Any) -> View: ...

    def reset(self, seed: int) -> View:
        self.steps = 0
        self._memory = {}
        try:
            observation, info, player = self._reset(seed)
        except TypeError:
            self._require_modern_reset()
            raise
        if not self._has_started:
            self._has_started = True
            self._remarks.update(self._masks.examine_first_position(info, observation))
            self._discover()
        return view_of(self.codec, 0, observation, self._masks.find(info), player=player)

    def _require_modern_reset(self) -> None:
        for layer in self.layers:
            # Wrappers pass both keywords on.
            options = {} if layer is self.env else {"options": None}
            if not accepts(layer.reset, seed=0, **options):
                raise InputError(
                    f"{type(layer).__name__}.reset() is in the old Gym style: make it"
                    " reset(self, *, seed=None, options=None), and seed its luck from that seed"
                ) from None

    def step(self, action: Action) -> View:
        self.steps += 1
        try:
            return self._step(self.codec.decode_action(action))
        except Exception as error:
            error.add_note(f"muzero was at step {self.steps} of an episode")
            raise

    def _view(
        self, observation: Any, info: Mapping[str, Any], outcome: tuple[Any, ...], player: int = 0
    ) -> View:
        if self.chance_outcomes and "chance" not in info:
            raise EnvironmentFault(
                "the environment has chance_outcomes, and its info has no 'chance'"
            )
        chance = info["chance"] if self.chance_outcomes else 0
        # No action follows an end, and many environments have no sound mask there.
        goes_on = not any(outcome[2:])
        mask = self._masks.find(info) if goes_on else None
        return view_of(self.codec, self.steps, observation, mask, outcome, player, chance, goes_on)

    def prepare_to_show(self) -> None:
        self._screen = Screen(self.env)

    def text(self) -> str:
        return self._screen.text()

    def picture(self) -> Picture:
        return self._screen.picture()

    def remarks(self) -> set[str]:
        """What the user should know of this environment, from what it has done so far."""
        return self._remarks

    def _discover(self) -> None:
        self.generators.discover()
        self._wrappers.discover()

    def _stop_saving(self, cause: str) -> None:
        self._saves = False
        self._remarks.add(f"{cause}, {UNSAVED}")

    def _own_state(self) -> list[Any]:
        """The environment's state in a list, which is empty if it cannot be had."""
        try:
            return [to_json(self._get_state())] if self._saves else []
        except Unstorable as kind:
            self._stop_saving(
                f"its get_state() returned a {kind}, and only numbers, text, bytes, NumPy arrays,"
                " lists, tuples, sets, deques and dicts can be stored"
            )
        except Exception as error:  # the run's own checkpoint must not be lost to it
            self._stop_saving(f"its get_state() raised {error!r}")
        return []

    def save(self) -> str:
        """Without get_state() this is only the wrappers' state, which can outlast an episode."""
        return json.dumps(
            {
                "state": self._own_state(),
                "steps": self.steps,
                "memory": to_json(self._memory),
                "wrappers": to_json(self._wrappers.save()),
                "generators": self.generators.save(),
            }
        )

    def copy(self) -> bytes | None:
        """For `become`, and never for the disk. It has no luck. None if the game cannot be copied."""
        state = self._own_state()
        return (
            pickle.dumps((state, self.steps, self._memory, self._wrappers.save()))
            if state
            else None
        )

    def become(self, copy: bytes) -> None:
        self._take(*pickle.loads(copy))

    def _take(
        self, own_state: list[Any], steps: int, memory: dict[str, Any], wrappers: Attributes
    ) -> None:
        for state in own_state:
            self._set_state(from_json(state))
        if not self._has_restored:
            self._has_restored = True
            self._discover()
        self.steps, self._memory = steps, memory
        self._wrappers.restore(wrappers)

    def restore(self, text: str) -> bool:
        """False if the episode itself had not been saved."""
        saved = json.loads(text)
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
        self._take(
            saved["state"], saved["steps"], from_json(saved["memory"]), from_json(saved["wrappers"])
        )
        self.generators.restore(saved["generators"])
        return bool(saved["state"])

    def _restore_first_release(self, generator: Any) -> None:  # noqa: B027 - only Gymnasium's had any
        """That release stored [state, steps, the state of np_random]."""
