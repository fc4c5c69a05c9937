"""From an environment's name or factory to batches of it."""

import functools
import importlib.util
import os
import sys
from pathlib import Path
from typing import Any

from muzero._batches import Batch, LocalBatch
from muzero._engine import InputError, StopSignal
from muzero._factory import Factory, Instances, close, game_of
from muzero._simulator import Luck, Scratch

EnvArgument = str | os.PathLike[str] | Factory | None
MOST_NAMED_ACTIONS = 10_000


class Source:
    """What the engine needs to know of an environment, and the means to make more of it."""

    def __init__(self, factory: Factory, workers: int, stop: StopSignal) -> None:
        from muzero._vector import Group
        from muzero._workers import Workers

        self._instances = Instances(factory)
        self._stop = stop
        self._remarks: set[str] = set()
        self._luck = Luck()
        sample = self._instances.open()
        try:
            self.vectorized = hasattr(sample, "single_observation_space")
            if self.vectorized:
                codec, self.players, self.group = Group(sample).codec, 1, int(sample.num_envs)
                self.chance_outcomes = 0
            else:
                game = game_of(sample, {})
                codec, self.players, self.group = game.codec, game.players, 1
                self.chance_outcomes = game.chance_outcomes
        finally:
            close(sample)
        if self.vectorized and workers:
            raise InputError(
                "env.workers is for single environments; AsyncVectorEnv has workers of its own"
            )
        self.tensors = [leaf.tensor() for leaf in codec.leaves]
        self.actions = codec.actions
        named = 0 if codec.box or codec.actions > MOST_NAMED_ACTIONS else codec.actions
        self.action_names = [str(codec.decode_action(action)) for action in range(named)]
        self.low, self.high = codec.low.ravel().tolist(), codec.high.ravel().tolist()
        self.notes = codec.notes
        self.workers = workers
        self._workers = Workers(factory, workers, stop) if workers else None

    def scratch(self) -> Scratch:
        return Scratch(self._instances, self._stop, self._luck)

    def remarks(self) -> list[str]:
        return sorted(self._remarks)

    def make(self, games: int) -> Batch:
        from muzero._vector import VectorBatch
        from muzero._workers import WorkerBatch

        if self._workers:
            return WorkerBatch(self._workers, games, self._remarks)
        if self.vectorized:
            return VectorBatch(self._instances, games, self._stop, self._remarks)
        return LocalBatch(self._instances, games, self._stop, self._remarks)


class Opener:
    """The engine calls this with a name. A factory goes by the name `python`."""

    def __init__(self, env: EnvArgument, stop: StopSignal) -> None:
        self._stop = stop
        self._factory = env if callable(env) else None
        if env is None or callable(env):
            self.name = "python" if env is not None else ""
        elif isinstance(env, str | os.PathLike):
            self.name = _full_name(os.fspath(env))
        else:
            raise InputError(
                f"env must be an id or a function that makes an environment, and is a {type(env).__name__}"
            )

    def __call__(self, name: str, workers: int) -> Source:
        if name.startswith("gym:"):
            factory = _gym_factory(name.removeprefix("gym:"))
        elif name.startswith("py:"):
            file, _, function = name.removeprefix("py:").rpartition(":")
            if not file:
                raise InputError(f"'{name}' must have the form py:FILE.py:FACTORY")
            factory = functools.partial(_make_from_file, Path(file).resolve(), function)
        elif self._factory:
            factory = self._factory
        else:
            raise InputError("this environment was a Python factory: give it again")
        return Source(factory, workers, self._stop)


def _full_name(name: str) -> str:
    """Gymnasium's ids have a capital or a version, and the engine's own names have neither."""
    if name.startswith(("gym:", "py:")) or name.endswith((".so", ".dylib")):
        return name
    return name if name.isalnum() and name == name.lower() else f"gym:{name}"


def _gym_factory(name: str) -> Factory:
    import gymnasium

    module, _, identifier = name.rpartition(":")
    try:
        if module:
            sys.path.append(str(Path.cwd()))
            importlib.import_module(module)
        if identifier.startswith("MinAtar/") and identifier not in gymnasium.registry:
            # Gymnasium no longer runs the hook by which that package registers its games.
            importlib.import_module("minatar.gym").register_envs()
        with gymnasium.make(identifier) as sample:
            # The spec takes a registration along to worker processes.
            spec = gymnasium.spec(sample.spec.id if sample.spec else identifier)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise InputError(f"cannot make gym:{name}: {error}") from error
    return functools.partial(gymnasium.make, spec, disable_env_checker=True)


@functools.cache
def _names_in(path: Path, _modified: float) -> dict[str, Any]:
    sys.path.append(str(path.parent))
    # A name of its own, so that a file called random.py does not take that module's place.
    spec = importlib.util.spec_from_file_location(f"_muzero_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise InputError(f"{path} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module)


def _make_from_file(path: Path, function: str) -> Any:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    factory = _names_in(path, path.stat().st_mtime).get(function)
    if not callable(factory):
        raise InputError(f"{path} has no function or class '{function}'")
    return factory()
