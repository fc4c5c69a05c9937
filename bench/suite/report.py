"""Tables and curves from stored results."""

import math
import statistics
from pathlib import Path

import matplotlib.pyplot as plt

from suite.tasks import TASKS
from suite.trial import Result

# Each seed's result, by label and then by task.
Results = dict[str, dict[str, list[Result]]]
RANDOM = "random"


def number(value: float) -> str:
    return (f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}").replace("-", "−")


def markdown(header: list[str], rows: list[list[str]]) -> str:
    lines = [" | ".join(cells) for cells in [header, *rows]]
    lines.insert(1, " | ".join(["---"] * len(header)))
    return "\n".join(f"| {line} |" for line in lines)


def median_score(seeds: list[Result]) -> float:
    return statistics.median(statistics.fmean(result.returns) for result in seeds)


def progress(task: str, seeds: list[Result], at_random: list[Result]) -> float:
    """How far the median seed got from random play to the target, from 0 to 1."""
    start = median_score(at_random)
    return min(max((median_score(seeds) - start) / (TASKS[task].target - start), 0), 1)


def score_table(results: Results, tasks: list[str]) -> str:
    """The summary score is the mean progress over the tasks. A label that lacks one has none."""

    def cell(seeds: list[Result]) -> str:
        if not seeds:
            return ""
        each = ", ".join(number(statistics.fmean(result.returns)) for result in seeds)
        return f"**{number(median_score(seeds))}** ({each})" if len(seeds) > 1 else each

    def summary(label: str) -> str:
        if not all(results[label][task] for task in tasks):
            return ""
        shares = [progress(task, results[label][task], results[RANDOM][task]) for task in tasks]
        return f"**{statistics.fmean(shares):.2f}**"

    rows = [
        [task, number(TASKS[task].target), *(cell(results[label][task]) for label in results)]
        for task in tasks
    ]
    return markdown(["Task", "Target", *results], [*rows, ["Summary", "1", *map(summary, results)]])


def search_table(by_task: dict[str, list[Result]]) -> str:
    """Pools the seeds' episodes. Each gain is over the column before, on the same episodes."""
    rows = []
    budgets: list[str] = []
    for task, seeds in by_task.items():
        seeds = [result for result in seeds if result.returns_by_simulations]
        if not seeds:
            continue
        budgets = list(seeds[0].returns_by_simulations)
        pooled = [
            [x for result in seeds for x in result.returns_by_simulations[b]] for b in budgets
        ]
        row = [task, number(statistics.fmean(pooled[0]))]
        for fewer, more in zip(pooled, pooled[1:], strict=False):
            gains = [after - before for before, after in zip(fewer, more, strict=True)]
            error = statistics.stdev(gains) / math.sqrt(len(gains))
            gain = f"{number(statistics.fmean(gains))} ± {number(error)}"
            row.append(f"{number(statistics.fmean(more))} (gain {gain})")
        row.append(number(statistics.fmean(result.predicted_value or 0 for result in seeds)))
        row.append(number(statistics.fmean(result.discounted_return or 0 for result in seeds)))
        rows.append(row)
    header = ["Task", *(f"{b} simulations" for b in budgets), "First value", "Discounted return"]
    return markdown(header, rows) if rows else ""


def draw_curves(results: Results, tasks: list[str], path: Path) -> None:
    columns = min(len(tasks), 4)
    rows = math.ceil(len(tasks) / columns)
    figure, grid = plt.subplots(
        rows, columns, figsize=(3.2 * columns, 2.3 * rows), squeeze=False, layout="constrained"
    )
    lines = {}
    for task, axes in zip(tasks, grid.flat, strict=False):
        axes.set_title(task)
        axes.axhline(TASKS[task].target, color="gray", linestyle=":")
        for index, label in enumerate(label for label in results if label != RANDOM):
            for result in results[label][task]:
                if result.curve:
                    seconds, returns = zip(*result.curve, strict=True)
                    (lines[label],) = axes.plot(seconds, returns, color=f"C{index}", linewidth=0.8)
    for axes in grid.flat[len(tasks) :]:
        axes.remove()
    figure.legend(lines.values(), lines.keys(), loc="outside upper center", ncols=4)
    figure.supxlabel("seconds")
    figure.supylabel("return of training episodes")
    figure.savefig(path, dpi=80)
