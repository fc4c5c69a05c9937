"""Runs a sweep's trials side by side, and saves each score as it arrives."""

import contextlib
import fcntl
import sys
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any

from muzero._engine import (
    Cancelled,
    InputError,
    command_stop_signal,
    given_settings,
    write_atomically,
)
from muzero._sweep import study
from muzero._sweep.runs import LOG_FILE, RunFailed, Runs
from muzero._sweep.space import Space, assignments
from muzero._sweep.state import (
    STAGES,
    STATE_FILE,
    Request,
    Trial,
    load_trials,
    run_folder,
    save_trials,
    trial_folder,
)

DEFAULT_TRIALS = 20
MAX_TRIALS = 1000
# The runs of a sweep that was killed take a few seconds to save.
SECONDS_TO_WAIT_FOR_LOCK = 10
LOCK_FILE = "sweep.lock"
BEST_FILE = "best.toml"


@contextlib.contextmanager
def _locked(folder: Path) -> Iterator[int]:
    holds_sweep = (folder / LOCK_FILE).exists() or (folder / STATE_FILE).exists()
    if not holds_sweep and folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty, and holds no sweep: name another --out")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        file = (folder / LOCK_FILE).open("a")
    except OSError as error:
        raise InputError(f"cannot write in {folder}: {error.strerror}") from None
    with file:
        deadline = time.monotonic() + SECONDS_TO_WAIT_FOR_LOCK
        while not _try_lock(file.fileno()):
            if time.monotonic() > deadline:
                raise InputError(f"another sweep is running in {folder}")
            time.sleep(0.1)
        yield file.fileno()


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:  # Some network file systems have no locks.
        return True
    return True


class Sweep:
    def __init__(self, request: Request) -> None:
        self._request = request
        self._space = Space(request)
        self._budget = request.trials or self._space.grid_size() or DEFAULT_TRIALS
        if self._budget > MAX_TRIALS:
            raise InputError(
                f"the grid has {self._budget:,} points, and a sweep at most {MAX_TRIALS:,} trials:"
                " give --trials to try only some"
            )
        self._stages = STAGES if request.stops_early else STAGES[-1:]
        self._stop = command_stop_signal()
        self._trials: list[Trial] = []

    def run(self) -> dict[str, Any]:
        request = self._request
        most_trials = min(self._budget, self._space.grid_size() or self._budget)
        jobs = min(request.jobs or max(request.cores // (request.threads or 1), 1), most_trials)
        with _locked(Path(request.out)) as lock, ThreadPoolExecutor(jobs) as pool:
            self._trials = load_trials(request)
            runs = Runs(request, request.threads or max(request.cores // jobs, 1), self._stop, lock)
            try:
                self._run_trials(pool, runs, jobs)
            except BaseException:
                self._stop.interrupt()
                raise
            return self._result()

    def _run_trials(self, pool: ThreadPoolExecutor, runs: Runs, jobs: int) -> None:
        waiting = self._waiting_trials()
        under_way: dict[Future[list[float]], Trial] = {}

        def start_stage(trial: Trial) -> None:
            share = self._stages[len(trial.stage_scores)]
            under_way[pool.submit(runs.scores, trial, share)] = trial

        while True:
            while len(under_way) < jobs and (trial := next(waiting, None)):
                self._save()
                start_stage(trial)
            if not under_way:
                return
            for future in wait(under_way, return_when=FIRST_COMPLETED).done:
                trial = under_way.pop(future)
                self._record(trial, future)
                if trial.state == "running" and not self._stop.interrupted():
                    start_stage(trial)

    def _waiting_trials(self) -> Iterator[Trial]:
        """The unfinished and failed trials of an earlier command, followed by new trials."""
        for trial in [each for each in self._trials if each.state in ("running", "failed")]:
            if not self._stop.interrupted():
                trial.state, trial.error = "running", ""
                yield trial
        while len(self._trials) < self._budget and not self._stop.interrupted():
            if (point := study.next_point(self._space, self._trials, self._budget)) is None:
                return
            settings: dict[str, Any] = {}
            for key, value in point.items():
                settings |= self._space.settings_at({key: value})
            self._trials.append(Trial(len(self._trials), point, settings))
            yield self._trials[-1]

    def _record(self, trial: Trial, future: Future[list[float]]) -> None:
        try:
            trial.stage_scores.append(future.result())
        except Cancelled:
            self._stop.interrupt()
            return
        except RunFailed as error:
            trial.state, trial.error = "failed", str(error)
        else:
            if len(trial.stage_scores) == len(self._stages):
                trial.state = "complete"
            elif study.should_stop(self._space, self._trials, trial):
                trial.state = "stopped early"
        self._save()
        if trial.state != "running":
            outcome = trial.error or f"score {trial.mean_scores()[-1]:.4g}"
            settings = " ".join(assignments(trial.point))
            print(f"Trial {trial.number} ({settings}) {trial.state}: {outcome}", file=sys.stderr)

    def _best(self) -> Trial | None:
        complete = [trial for trial in self._trials if trial.state == "complete"]
        return max(complete, key=Trial.standing, default=None)

    def _best_run(self, trial: Trial) -> Path:
        scores = trial.stage_scores[-1]
        return run_folder(self._request, trial, self._request.seeds[scores.index(max(scores))])

    def _save(self) -> None:
        save_trials(self._request, self._trials, study.importances(self._space, self._trials))

    def _write_best(self, best: Trial) -> Path:
        """Writes the best run's settings, without the seed and threads that the sweep chose."""
        config = str(self._best_run(best) / "config.toml")
        text = given_settings(config, "", ["train.threads=0", "train.seed=0"])
        header = f"# The settings of trial {best.number}, whose score was {best.mean_scores()[-1]:.4g}.\n"
        path = Path(self._request.out, BEST_FILE)
        write_atomically(path, (header + text).encode())
        return path

    def _described(self, trial: Trial) -> dict[str, Any]:
        described: dict[str, Any] = {
            "trial": trial.number,
            "state": trial.state,
            "settings": trial.settings,
        }
        if trial.stage_scores:
            described |= {
                "run": str(self._best_run(trial)),
                "score": trial.mean_scores()[-1],
                "seed_scores": trial.stage_scores[-1],
            }
        return described | ({"error": trial.error} if trial.error else {})

    def _result(self) -> dict[str, Any]:
        best = self._best()
        if best is None and not self._stop.interrupted():
            first = self._trials[0]
            log = trial_folder(self._request, first) / LOG_FILE
            raise InputError(
                f"every trial failed. The first one's error is in {log}: {first.error}"
            )
        return {
            "out": self._request.out,
            "interrupted": self._stop.interrupted(),
            "best": best and self._described(best) | {"file": str(self._write_best(best))},
            "trials": [self._described(trial) for trial in self._trials],
            "importances": study.importances(self._space, self._trials),
        }
