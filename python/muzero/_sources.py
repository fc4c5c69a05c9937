"""Turns an environment's name or factory into a source of batches of games."""

import copy
import functools
import importlib.util
import inspect
import os
import sys
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from muzero._batches import Batch, LocalBatch
from muzero._copy_checks import copy_problem, hides_state
from muzero._described_spaces import DescribedSpaces
from muzero._engine import InputError, StopSignal
from muzero._factory import CheckedFactory, Factory, close_env, make_game
from muzero._introspection import accepts_arguments
from muzero._simulator import RandomnessSources, Simulator
from muzero._spiel import SpielGame, load_game

EnvArgument = str | os.PathLike[str] | Factory | None


class Source(DescribedSpaces):
    """Describes an environment to the engine, which reads the attributes, and makes its batches."""

    def __init__(
        self, factory: Factory, workers: int, stop: StopSignal, *, may_move: bool = False
    ) -> None:
        """`may_move` lets the engine move the games to worker processes without being asked."""
        from muzero._vector import VectorGames
        from muzero._workers import Workers, fingerprint

        self._factory = CheckedFactory(factory)
        self._stop = stop
        self._remarks: set[str] = set()
        self._randomness = RandomnessSources()
        sample = self._factory.open()
        try:
            self.vectorized = hasattr(sample, "single_observation_space")
            # `group` is the number of games in one environment, which can only step together.
            if self.vectorized:
                codec = VectorGames(sample).codec
                super().__init__(codec, players=1, chance_outcomes=0)
                self.group = int(sample.num_envs)
                self.offers_state = False
            else:
                game = make_game(sample, {})
                codec = game.codec
                super().__init__(codec, game.players, game.chance_outcomes)
                self.group = 1
                self.offers_state = game.offers_state
        finally:
            close_env(sample)
        if self.vectorized and workers:
            raise InputError(
                "env.workers is for single environments; AsyncVectorEnv has workers of its own"
            )
        self._remarks.update(
            f"'{name}' is text, which the agent does not see" for name in codec.skipped_parts
        )
        self.workers = workers
        self._workers = Workers(factory, workers, stop) if workers else None
        self._fingerprint = functools.partial(fingerprint, factory)
        self._first_fingerprint = self._fingerprint() if may_move and not self.vectorized else None

    def suits_workers(self) -> bool:
        """False if the games have written to the user's objects, which workers only get copies of."""
        return (
            self._first_fingerprint is not None and self._first_fingerprint == self._fingerprint()
        )

    @functools.cached_property
    def copy_problem(self) -> str:
        if self.vectorized:
            return "the games of a vector environment cannot be copied"
        return copy_problem(self._factory, self._stop)

    @functools.cached_property
    def hides_state(self) -> bool | None:
        return None if self.copy_problem else hides_state(self._factory, self._stop)

    def can_copy(self) -> bool:
        """An environment's own get_state() is trusted, but deep copies must first pass a check."""
        return self.offers_state or not self.copy_problem

    def make_simulator(self) -> Simulator:
        return Simulator(self._factory.open_game(), self._stop, self._randomness)

    def remarks(self) -> list[str]:
        return sorted(self._remarks)

    def make(self, games: int) -> Batch:
        from muzero._vector import VectorBatch
        from muzero._workers import WorkerBatch

        if self._workers:
            return WorkerBatch(self._workers, games, self._remarks)
        if self.vectorized:
            return VectorBatch(self._factory, games, self._stop, self._remarks)
        return LocalBatch(self._factory, games, self._stop, self._remarks)


class Opener:
    """The engine calls this with an environment's name to get its `Source`.

    An environment that was given as a factory has the name `python`.
    """

    def __init__(
        self, env: EnvArgument, stop: StopSignal, *, may_move: bool = False, evaluates: bool = False
    ) -> None:
        """`may_move` is as for a `Source`. `evaluates` says that env.args were chosen for training,
        and perhaps for a different factory."""
        self._evaluates = evaluates
        self._stop = stop
        self._may_move = may_move
        self._factory = env if callable(env) else None
        if env is None:
            self.name = ""
        elif callable(env):
            self.name = "python"
        elif isinstance(env, str | os.PathLike):
            self.name = _full_name(os.fspath(env))
        else:
            raise InputError(
                "env must be an id, or a class or function that makes environments, and is a"
                f" {type(env).__name__} object. Training opens many, so give what makes them"
            )

    def __call__(self, name: str, workers: int, args: str) -> Source | SpielGame:
        arguments = tomllib.loads(f"args = {args}")["args"]
        if name.startswith("spiel:"):
            if workers:
                raise InputError(
                    "env.workers is not for OpenSpiel's games, whose steps are compiled"
                )
            return SpielGame(load_game(name.removeprefix("spiel:"), arguments))
        if name.startswith("gym:"):
            factory = _gym_factory(name.removeprefix("gym:"), arguments)
        elif name.startswith("py:"):
            file, _, function = name.removeprefix("py:").rpartition(":")
            if not file:
                raise InputError(f"'{name}' must have the form py:FILE.py:FACTORY")
            path = Path(file).resolve()
            factory = functools.partial(_make_from_file, path, function, arguments, self._evaluates)
        elif self._factory and arguments:
            factory = functools.partial(_make, self._factory, arguments, self._evaluates)
        elif self._factory:
            factory = self._factory
        else:
            raise InputError("this environment was a Python factory: give it again")
        return Source(factory, workers, self._stop, may_move=self._may_move)


def _make(factory: Callable[..., Any], arguments: dict[str, Any], evaluates: bool = False) -> Any:
    if evaluates and arguments and not inspect.signature(factory).parameters:
        return factory()
    if not accepts_arguments(factory, **arguments):
        raise InputError(
            f"the environment's factory takes {inspect.signature(factory)}, and env.args has"
            f" {', '.join(arguments) or 'nothing'}"
        )
    # A game may change a list that it was given, which the other games must not see.
    return factory(**copy.deepcopy(arguments))


def _full_name(name: str) -> str:
    """Prefixes a Gymnasium id with `gym:`. Unlike built-in names, ids have a capital or version."""
    if name.startswith(("gym:", "spiel:", "py:")) or name.endswith((".so", ".dylib")):
        return name
    return name if name.isalnum() and name == name.lower() else f"gym:{name}"


def register_known_packages(identifier: str) -> None:
    """Gymnasium knows a package's environments only once that package has been imported."""
    import gymnasium

    for package in ("minigrid", "ale_py", "minatar"):
        # An id without a version stands for the latest.
        if any(identifier in (known, known.rpartition("-v")[0]) for known in gymnasium.registry):
            return
        if not importlib.util.find_spec(package):
            continue
        importlib.import_module(package)
        if package == "minatar" and identifier.startswith("MinAtar/"):
            # Gymnasium no longer runs the hook by which that package registers its games.
            importlib.import_module("minatar.gym").register_envs()


def _gym_factory(name: str, arguments: dict[str, Any]) -> Factory:
    import gymnasium

    module, _, identifier = name.rpartition(":")
    try:
        if module:
            sys.path.append(str(Path.cwd()))
            importlib.import_module(module)
        register_known_packages(identifier)
        with _make(functools.partial(gymnasium.make, identifier), arguments) as sample:
            # Unlike the id, the spec also works in a worker process, where it is not registered.
            spec = gymnasium.spec(sample.spec.id if sample.spec else identifier)
    except (gymnasium.error.Error, ModuleNotFoundError) as error:
        raise InputError(f"cannot make gym:{name}: {error}") from error
    except (TypeError, ValueError, KeyError, AssertionError) as error:
        if not arguments:
            raise
        raise InputError(f"cannot make gym:{name} with these env.args: {error!r}") from error
    make = functools.partial(gymnasium.make, spec, disable_env_checker=True)
    return functools.partial(_make, make, arguments)


@functools.cache
def _import_file(path: Path, _modified: float) -> dict[str, Any]:
    """Imports the file and returns its globals. The cache key includes its modification time."""
    sys.path.append(str(path.parent))
    # The prefix stops a file called random.py from replacing the standard module.
    spec = importlib.util.spec_from_file_location(f"_muzero_{path.stem}", path)
    if spec is None or spec.loader is None:
        raise InputError(f"{path} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return vars(module)


def _make_from_file(path: Path, function: str, arguments: dict[str, Any], evaluates: bool) -> Any:
    if not path.is_file():
        raise InputError(f"there is no file {path}")
    factory = _import_file(path, path.stat().st_mtime).get(function)
    if not callable(factory):
        raise InputError(f"{path} has no function or class '{function}'")
    return _make(factory, arguments, evaluates)
