"""What a sweep was asked to do, and sweep.json, which holds all that it has found."""

import functools
import hashlib
import json
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from muzero._engine import InputError, write_atomically

FORMAT = 1
STATE_FILE = "sweep.json"
# A trial is scored after these shares of its budget.
STAGES = (0.25, 0.5, 1.0)

Point = dict[str, str | float | int]  # A value for each swept setting. Text is as --set takes it.
State = Literal["running", "complete", "stopped early", "failed"]


@dataclass(frozen=True)
class Request:
    target: str
    env: str
    assignments: list[str]
    over: list[str]
    seeds: list[int]
    seconds: float | None
    env_steps: int | None
    episodes: int
    opponent: str
    stops_early: bool
    out: str
    trials: int | None
    jobs: int | None
    threads: int | None
    device: str
    cores: int

    def file_checksum(self) -> str:
        file = Path(self.target)
        return hashlib.sha256(file.read_bytes()).hexdigest() if file.is_file() else ""

    @functools.cached_property
    def definition(self) -> dict[str, Any]:
        """What must stay the same for trials to be comparable, by the flag that gives it."""
        return {
            "preset": self.target,
            "settings file": self.file_checksum(),
            "--env": self.env,
            "--set": self.assignments,
            "--over": self.over,
            "--seeds": self.seeds,
            "--time": self.seconds,
            "--env-steps": self.env_steps,
            "--episodes": self.episodes,
            "--opponent": self.opponent,
            "--no-early-stopping": not self.stops_early,
        }


@dataclass
class Trial:
    number: int
    point: Point
    settings: dict[str, Any]  # The same values, with the types that the engine read them as.
    state: State = "running"
    # For each stage so far, each seed's mean return.
    stage_scores: list[list[float]] = field(default_factory=list)
    error: str = ""

    def __post_init__(self) -> None:
        self.number = int(self.number)  # It is read from a file, and becomes part of a path.
        if self.state not in get_args(State):
            raise ValueError(f"trial {self.number} has the unknown state {self.state!r}")
        stages = len(self.stage_scores)
        if (self.state, stages) in (("complete", 0), ("running", len(STAGES))):
            raise ValueError(f"trial {self.number}'s scores do not fit its state, {self.state}")

    def mean_scores(self) -> list[float]:
        return [sum(scores) / len(scores) for scores in self.stage_scores]

    def standing(self) -> tuple[int, float]:
        """Sorts worse trials first. One that was stopped is worse than all that went further."""
        return len(self.stage_scores), self.mean_scores()[-1] if self.stage_scores else 0


def trial_folder(request: Request, trial: Trial) -> Path:
    return Path(request.out, f"trial-{trial.number}")


def run_folder(request: Request, trial: Trial, seed: int) -> Path:
    return trial_folder(request, trial) / f"seed-{seed}"


def load_trials(request: Request) -> list[Trial]:
    path = Path(request.out, STATE_FILE)
    if not path.exists():
        return []
    try:
        stored = json.loads(path.read_bytes())
        is_later = stored["format"] > FORMAT
        trials = [] if is_later else [Trial(**trial) for trial in stored["trials"]]
        changed = [
            name
            for name, value in request.definition.items()
            if not is_later and stored["definition"][name] != value
        ]
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is damaged: {error!r}") from None
    if is_later:
        raise InputError(f"{path} was written by a later muzero: upgrade to read it")
    if changed and all(trial.state == "failed" and not trial.stage_scores for trial in trials):
        # The command has been corrected, and the old one left nothing of use.
        for trial in trials:
            shutil.rmtree(trial_folder(request, trial), ignore_errors=True)
        return []
    if changed:
        raise InputError(
            f"the sweep in {request.out} was begun with another {', '.join(changed)}: repeat its"
            " command to continue it, or name another --out"
        )
    return trials


def save_trials(request: Request, trials: list[Trial], importances: dict[str, float]) -> None:
    stored = {
        "format": FORMAT,
        "definition": request.definition,
        "trials": [asdict(trial) for trial in trials],
        "importances": importances,
    }
    write_atomically(Path(request.out, STATE_FILE), json.dumps(stored, indent=1).encode())
