import math
import numbers
import os
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from muzero import _engine
from muzero._agent import Agent, _from_bytes, load
from muzero._arguments import MAX_THREADS, assignments, check_device, check_seconds, whole_number
from muzero._background import Job
from muzero._engine import InputError
from muzero._episode_logs import EpisodeLog, Episodes, open_log
from muzero._networks import Networks, user_modules
from muzero._progress import ProgressLine
from muzero._sources import EnvArgument, Opener

PathLike = str | os.PathLike[str]
Callback = Callable[[dict[str, float]], bool | None]


@dataclass
class Request:
    """The engine reads these fields, and calls these methods from the training thread."""

    preset: str
    overrides: list[str]
    open: Opener
    open_for_evaluation: Opener
    out: str
    resume: bool
    init_from: str
    time: float | None
    env_steps: int | None
    until: float | None
    callback: Callback | None
    progress: ProgressLine
    stop: _engine.StopSignal
    log: EpisodeLog | None
    networks: object
    mpi: bool
    callback_error: BaseException | None = None

    @property
    def env(self) -> str:
        return self.open.name

    @property
    def eval_env(self) -> str:
        return self.open_for_evaluation.name

    def say(self, text: str) -> None:
        self.progress.print(text)

    def on_notice(self, text: str) -> None:
        self.progress.end_line()
        warnings.warn(text, stacklevel=1)

    def on_metrics(self, metrics: dict[str, float]) -> None:
        if not self.callback:
            return
        try:
            answer = self.callback(metrics)
            keep_training = answer is None or bool(answer)
        except BaseException as error:
            self.callback_error, keep_training = error, False
        if not keep_training:
            self.callback = None
            self.stop.interrupt()


def train(
    preset: PathLike | None = None,
    *,
    env: EnvArgument = None,
    eval_env: EnvArgument = None,
    settings: Mapping[str, Any] | None = None,
    out: PathLike | None = None,
    seed: int = 0,
    env_steps: int | None = None,
    time: float | None = None,
    until: float | None = None,
    resume: bool = False,
    init_from: PathLike | None = None,
    device: str = "cpu",
    threads: int | None = None,
    callback: Callback | None = None,
    verbose: int = 1,
    episodes: Episodes | None = None,
    observation_space: Any = None,
    action_space: Any = None,
    networks: Networks = None,
    mpi: bool | None = None,
) -> Agent:
    """Trains an agent, and returns it with its latest weights. Ctrl-C saves and returns it too.

    Args:
        preset: A preset's name, a TOML file, `gym:ID` or `spiel:GAME`. Unless it gives a network,
            the settings are inferred.
        env: An environment's id, or a function or class that makes a Gymnasium or PettingZoo one.
        eval_env: Another such environment, for the evaluations during training.
        settings: Your own settings, such as `{"search.simulations": 32}`. Sections may be nested
            dicts.
        out: The run's folder. By default it is a new one under `runs/`.
        seed: The run's seed. With 0, that of the settings is used.
        env_steps: Stop at this many steps, counted across resumes.
        time: Stop after this many seconds.
        until: Stop once 100 evaluation episodes have this mean return.
        resume: Continue the run in `out`, if there is one.
        init_from: A run or weights file whose weights the new run starts with.
        device: `cpu`, `cuda` or `cuda:N`.
        threads: How many threads to use. By default there is one for each core.
        callback: A function that gets each line of metrics as a dict, on the training thread. If it
            returns False, the run saves and stops.
        verbose: With 0, nothing is printed.
        episodes: Logged episodes: dicts of `observations`, `actions` and `rewards`, an episode
            file, `minari:ID` or a Minari dataset. With no environment it learns from them alone, and
            otherwise they start the replay. docs/offline.md has the other keys.
        observation_space: The Gymnasium space of those dicts' observations, if there is no `env`.
        action_space: The same for their actions.
        networks: Your own `torch.nn.Module`s for any of `representation`, `dynamics` and
            `prediction`. Copies of them are trained. docs/modules.md says what they are given.
        mpi: Whether the ranks that mpirun started train one agent together. By default they do if
            `networks` is given, and otherwise each trains its own.
    """
    if callable(preset):
        preset, env = None, preset
    check_seconds(time)
    check_device(device or "cpu")
    if until is not None and not (isinstance(until, numbers.Real) and math.isfinite(until)):
        raise InputError(f"until must be a return, and is {until!r}")
    if callback is not None and not callable(callback):
        raise InputError(f"callback must be a function, and is a {type(callback).__name__}")
    if episodes is None and (observation_space is not None or action_space is not None):
        raise InputError("observation_space and action_space describe episodes=, which is missing")
    if resume and out and Path(out, "latest.safetensors").exists():
        episodes = None  # The checkpoint holds them.
    chosen = {
        "seed": whole_number("seed", seed or 0, 0, 1e15) or None,
        "threads": None if threads is None else whole_number("threads", threads, 0, MAX_THREADS),
        "device": None if device == "cpu" else device,
    }
    overrides = [
        *assignments(settings or {}),
        *assignments({"train": {k: v for k, v in chosen.items() if v is not None}}),
    ]
    job: Job[bytes | None] = Job()
    modules = user_modules(networks)
    request = Request(
        os.fspath(preset or ""),
        overrides,
        # A callback may steer the games through the user's objects, which workers would not see.
        Opener(env, job.stop, may_move=callback is None),
        Opener(eval_env, job.stop, evaluates=True),
        os.fspath(out or ""),
        bool(resume),
        os.fspath(init_from or ""),
        time,
        None if env_steps is None else whole_number("env_steps", env_steps, 1, 1e15),
        until,
        callback,
        ProgressLine(quiet=not verbose),
        job.stop,
        None if episodes is None else open_log(episodes, observation_space, action_space),
        modules,
        modules is not None if mpi is None else bool(mpi),
    )
    with job.finishing_before_exit():
        final_weights_of_job = job.run(lambda: _engine.train(request, job.stop))
    if request.callback_error:
        raise request.callback_error
    if final_weights_of_job:
        return _from_bytes(final_weights_of_job, networks)
    if job.interrupted and not Path(request.out, "latest.safetensors").exists():
        raise KeyboardInterrupt
    prefix = "Interrupted. " if job.interrupted else ""
    request.say(f"{prefix}The run is in {request.out}")
    return load(request.out, networks=networks)
