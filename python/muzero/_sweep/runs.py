"""Trains and scores a trial's runs, each in a process of its own."""

import json
import subprocess
import sys
import tempfile
import time
import tomllib
from pathlib import Path
from typing import Any

from muzero._engine import Cancelled, InputError, StopSignal
from muzero._sweep.space import assignments
from muzero._sweep.state import Request, Trial, run_folder, trial_folder

# A run saves and stops when its input closes, so it never outlives the sweep, even a killed one.
PROGRAM = """
import json, os, signal, sys, threading
sys.path[:] = json.loads(sys.argv.pop(1))
def stop_with_the_sweep():
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
threading.Thread(target=stop_with_the_sweep, daemon=True).start()
from muzero.__main__ import main
sys.exit(main())
"""
# The best score is partly luck. This is not the default seed of `muzero eval`, so a later
# evaluation of the winner plays fresh episodes.
EVALUATION_SEED = 1_000_003
LOG_FILE = "log.txt"


class RunFailed(Exception):
    """Its message is the last line of the run's error."""


def _seconds_trained(run: Path) -> float:
    path = run / "metrics.jsonl"
    whole_lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return json.loads(whole_lines[-1])["seconds"] if whole_lines else 0


def _flags(**values: object) -> list[str]:
    """A command-line flag for each value that is given."""
    given = {name: value for name, value in values.items() if value not in (None, "")}
    return [f"--{name.replace('_', '-')}={value}" for name, value in given.items()]


class Runs:
    def __init__(self, request: Request, threads: int, stop: StopSignal, lock: int) -> None:
        """The processes inherit the descriptor `lock`, which is thus held until the last has ended."""
        self._request = request
        self._stop = stop
        self._lock = lock
        self._threads = threads

    def scores(self, trial: Trial, share: float) -> list[float]:
        """Trains each seed up to that share of its budget, and returns their mean returns."""
        trial_folder(self._request, trial).mkdir(exist_ok=True)
        return [self._score(trial, seed, share) for seed in self._request.seeds]

    def _score(self, trial: Trial, seed: int, share: float) -> float:
        request = self._request
        if request.file_checksum() != request.definition["settings file"]:
            raise InputError(
                f"{request.target} was edited during the sweep: restore it, and repeat the command"
            )
        run = run_folder(request, trial, seed).absolute()
        seconds = request.seconds and max(share * request.seconds - _seconds_trained(run), 1e-3)
        words = ["train", request.target, "--resume"] if request.target else ["train", "--resume"]
        words += _flags(env=request.env, out=run, seed=seed, share=share, time=seconds)
        words += _flags(env_steps=request.env_steps, threads=self._threads, device=request.device)
        for assignment in request.assignments + assignments(trial.point):
            words += _flags(set=assignment)
        if self._command(trial, words)["stopped_by"] == "interrupted":
            raise Cancelled
        # An environment that is code must be named again. The user named it for training.
        env = tomllib.loads((run / "config.toml").read_text("utf-8"))["env"]["name"]
        words = ["eval", str(run), *_flags(env=env, threads=self._threads, seed=EVALUATION_SEED)]
        words += _flags(episodes=request.episodes, opponent=request.opponent)
        return self._command(trial, words)["mean_return"]

    def _command(self, trial: Trial, words: list[str]) -> dict[str, Any]:
        log = trial_folder(self._request, trial) / LOG_FILE
        command = [sys.executable, "-P", "-c", PROGRAM, json.dumps(sys.path), *words]
        with log.open("ab") as errors, tempfile.TemporaryFile() as output:
            with subprocess.Popen(
                [*command, "--json"],
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=errors,
                pass_fds=[self._lock],
                start_new_session=True,
            ) as process:
                while process.poll() is None and not self._stop.interrupted():
                    time.sleep(0.02)
            if self._stop.interrupted():
                raise Cancelled
            output.seek(0)
            if process.returncode == 0:
                return json.load(output)
        if process.returncode < 0:
            raise RunFailed(f"its process was ended by signal {-process.returncode}")
        lines = log.read_text(errors="replace").strip().splitlines() or ["it gave no message"]
        raise RunFailed(lines[-1].removeprefix("muzero: "))
