"""What Optuna decides: the next settings to try, which trials to stop, and which settings matter.

Each question gets a new study, made from the trials so far. sweep.json is thus the only state.
"""

import warnings

import optuna
from optuna.distributions import FloatDistribution
from optuna.importance import PedAnovaImportanceEvaluator
from optuna.trial import FrozenTrial, TrialState

from muzero._sweep.space import Space
from muzero._sweep.state import Point, Trial

RANDOM_TRIALS = 6
COMPLETE_TRIALS_BEFORE_STOPPING = 3
FEWEST_TRIALS_FOR_IMPORTANCES = 4
ATTEMPTS_AT_A_NEW_POINT = 200
STATES = {
    "running": TrialState.RUNNING,
    "complete": TrialState.COMPLETE,
    "stopped early": TrialState.PRUNED,
    "failed": TrialState.FAIL,
}

optuna.logging.set_verbosity(optuna.logging.WARNING)
warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)


def _frozen(space: Space, trial: Trial) -> FrozenTrial:
    scores = trial.mean_scores()
    return optuna.trial.create_trial(
        state=STATES[trial.state],
        params=trial.point,
        distributions=space.distributions,
        value=scores[-1] if trial.state == "complete" else None,
        intermediate_values=dict(enumerate(scores)),
    )


def _study(
    trials: list[FrozenTrial], sampler: optuna.samplers.BaseSampler | None = None
) -> optuna.Study:
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.add_trials(trials)
    return study


def _rounded(space: Space, point: Point) -> Point:
    """Rounds to a thousandth of each range, or of the value on a logarithmic scale."""
    rounded = dict(point)
    for key, range_ in space.distributions.items():
        if not isinstance(range_, FloatDistribution):
            continue
        value = float(point[key])
        precision = (value if range_.log else range_.high - range_.low) / 1000
        shortest = (float(f"{value:.{digits}g}") for digits in range(1, 18))
        near = next(number for number in shortest if abs(number - value) <= precision)
        rounded[key] = min(max(near, range_.low), range_.high)
    return rounded


def next_point(space: Space, trials: list[Trial], budget: int) -> Point | None:
    """Settings that no trial has had, or None if none are left. `budget` is the number of trials."""
    tried = [trial.point for trial in trials]
    untried_grid = (point for point in space.grid() if point not in tried)
    if (size := space.grid_size()) is not None and size <= budget:
        return next(untried_grid, None)
    sampler = optuna.samplers.TPESampler(
        n_startup_trials=RANDOM_TRIALS, seed=len(trials), constant_liar=True
    )
    study = _study([_frozen(space, trial) for trial in trials], sampler)
    at_random = _study([], optuna.samplers.RandomSampler(seed=len(trials)))
    # The same settings would only give the same result again.
    for source in [study] + [at_random] * ATTEMPTS_AT_A_NEW_POINT:
        if (point := _rounded(space, source.ask(space.distributions).params)) not in tried:
            return point
    return next(untried_grid, None)


def should_stop(space: Space, trials: list[Trial], trial: Trial) -> bool:
    """Whether its best score so far is below the median that complete trials had at this stage."""
    study = _study([_frozen(space, other) for other in trials if other.state == "complete"])
    pruner = optuna.pruners.MedianPruner(n_startup_trials=COMPLETE_TRIALS_BEFORE_STOPPING)
    return bool(pruner.prune(study, _frozen(space, trial)))


def importances(space: Space, trials: list[Trial]) -> dict[str, float]:
    """How much each setting separates the best trials from the rest, by PED-ANOVA."""
    ended = [trial for trial in trials if trial.state in ("complete", "stopped early")]
    standings = sorted({trial.standing() for trial in ended})
    if len(ended) < FEWEST_TRIALS_FOR_IMPORTANCES or len(standings) < 2:
        return {}
    # Only the order counts, so the trials that were stopped can take part.
    ranked = [
        optuna.trial.create_trial(
            params=trial.point,
            distributions=space.distributions,
            value=standings.index(trial.standing()),
        )
        for trial in ended
    ]
    evaluator = PedAnovaImportanceEvaluator(target_quantile=0.3)
    found = optuna.importance.get_param_importances(_study(ranked), evaluator=evaluator)
    return {key: float(share) for key, share in found.items()}
