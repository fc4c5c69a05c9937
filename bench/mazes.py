#!/usr/bin/env python3
"""Times muzero.maze and maze-dataset on 10x10 mazes on one core, and plots times and speed-ups.

Run ./run lint once to install maze-dataset. Then: ./run exec python bench/mazes.py
"""

import argparse
import functools
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
from maze_dataset import MazeDataset, MazeDatasetConfig
from muzero import maze
from zanj import ZANJ

FORMS = ("full", "minimal", "minimal_soln_cat")
# For each operation, maze-dataset's seconds and muzero's seconds.
Times = dict[str, tuple[float, float]]


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """Returns the best time of up to five runs within a second, and the work's result."""
    times: list[float] = []
    while len(times) < 5 and sum(times) < 1:
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def compare_form(form: str, theirs: Any, folder: Path, times: Times) -> None:
    """Adds to `times` the operations on one storage format."""

    def time_both(
        work: str, their_work: Callable[[], Any], our_work: Callable[[], Any]
    ) -> tuple[Any, Any]:
        (their_time, their_result), (our_time, our_result) = timed(their_work), timed(our_work)
        times[f"{work} {form}"] = their_time, our_time
        return their_result, our_result

    their_file, our_file = folder / "theirs.zanj", folder / "ours.zanj"
    serialise = getattr(theirs, f"_serialize_{form}")
    their_save, _ = timed(lambda: ZANJ().save(serialise(), their_file))
    # Both read the same file, and then hold the same mazes with the same metadata.
    _, ours = time_both("read", lambda: MazeDataset.read(their_file), lambda: maze.read(their_file))
    our_save, _ = timed(lambda: ours.save(our_file, form=form))
    times[f"save {form}"] = their_save, our_save
    their_data, our_data = time_both("serialise", serialise, lambda: ours._mazes.serialize(form))
    time_both("load", functools.partial(MazeDataset.load, their_data), our_data.load)
    print(f"  {form}: {their_file.stat().st_size:,} bytes, and ours {our_file.stat().st_size:,}")


def compare(count: int) -> Times:
    print(f"{count:,} mazes", flush=True)
    config = MazeDatasetConfig(name="bench", grid_n=10, n_mazes=count)
    their_time, theirs = timed(lambda: MazeDataset.generate(config))
    our_time, _ = timed(lambda: maze.generate(10, count, threads=1))
    times = {"generate": (their_time, our_time)}
    with tempfile.TemporaryDirectory() as folder:
        for form in FORMS:
            compare_form(form, theirs, Path(folder), times)
    for work, (their_time, our_time) in times.items():
        print(
            f"  {work:28}{their_time:10.4f} s{our_time:10.5f} s{their_time / our_time:8.1f}x",
            flush=True,
        )
    return times


def plot(results: dict[int, Times], path: Path) -> None:
    figure, axes = plt.subplots(
        2, 5, figsize=(14, 6), sharex=True, sharey="row", layout="constrained"
    )
    counts = list(results)
    for (time_axes, speedup_axes), operation in zip(
        axes.T, ("generate", "serialise", "load", "save", "read"), strict=True
    ):
        works = [work for work in results[counts[0]] if work.startswith(operation)]
        for index, work in enumerate(works):
            theirs, ours = zip(*(results[count][work] for count in counts), strict=True)
            time_axes.loglog(counts, ours, f"C{index}o-", counts, theirs, f"C{index}o:")
            speedup_axes.loglog(
                counts,
                [a / b for a, b in zip(theirs, ours, strict=True)],
                "o-",
                label=work.split()[-1],
            )
        time_axes.set_title(operation)
        speedup_axes.set_xlabel("mazes")
        speedup_axes.grid()
    axes[0, 0].set_ylabel("seconds (dotted: maze-dataset)")
    axes[1, 0].set_ylabel("speed-up")
    axes[1, -1].legend()
    figure.savefig(path, dpi=80)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts", type=int, nargs="+", default=[100, 1000, 10_000, 100_000])
    parser.add_argument(
        "--plot", type=Path, default=Path(__file__).parent.parent / "docs/images/mazes.png"
    )
    arguments = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    plot({count: compare(count) for count in arguments.counts}, arguments.plot)


if __name__ == "__main__":
    main()
