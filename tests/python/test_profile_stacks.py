"""Flame graphs keep all of a profile's time, and no output is written without content."""

import cProfile
import json
import marshal
import profile
import pstats
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from conftest import run
from test_profile_commands import table, trace
from test_profile_reading import FIXTURES, complete_event, top


def stacks_of(file):
    text = run("profile", "convert", file, "--to", "folded", "-o", "-").stdout
    lines = (line.rsplit(" ", 1) for line in text.splitlines())
    return [(stack.split(";"), int(time) / 1e6) for stack, time in lines]


def seconds_below(stacks, name):
    return sum(time for stack, time in stacks if any(name in frame for frame in stack))


def check_all_time_is_kept(file):
    [read] = top(file)
    stacks = stacks_of(file)
    assert sum(time for _, time in stacks) == pytest.approx(read["total_seconds"], abs=1e-6)
    own = Counter()
    for stack, time in stacks:
        own[stack[-1]] += time
    for row in read["rows"]:
        assert own[row["name"]] == pytest.approx(row["self_seconds"], rel=0.01, abs=2e-6)
    return stacks


def test_a_scripts_time_is_not_attributed_to_its_imports():
    Path("job.py").write_text(
        "import argparse, decimal, json, time\ndef work():\n    time.sleep(0.05)\nwork()\n"
    )
    subprocess.run([sys.executable, "-m", "cProfile", "-o", "job.prof", "job.py"], check=True)
    stacks = check_all_time_is_kept("job.prof")
    work = pstats.Stats("job.prof").stats["job.py", 2, "work"][3]
    assert seconds_below(stacks, "(work)") == pytest.approx(work, rel=0.01)
    assert seconds_below(stacks, "job.py:1(<module>)") > 0.99 * sum(time for _, time in stacks)


def random_call_graph(seed):
    """Twelve functions that call each other at random, some through exec."""
    rng = random.Random(seed)
    source = ""
    for number in range(12):
        source += f"def f{number}(depth):\n    sum(range(200))\n    if depth:\n"
        for callee in rng.sample(range(12), 2):
            call = f"f{callee}(depth - 1)"
            source += f"        exec({call!r})\n" if rng.random() < 0.2 else f"        {call}\n"
    functions = {}
    exec(source, functions)
    return functions


@pytest.mark.parametrize("module", [cProfile, profile])
@pytest.mark.parametrize("seed", range(3))
def test_recursion_cycles_and_several_roots_keep_their_time(module, seed):
    functions = random_call_graph(seed)
    stats = pstats.Stats()
    for root in ["f0", "f1", "f2"]:
        profiler = module.Profile()
        profiler.runcall(functions[root], 6)
        stats.add(profiler)
    stats.dump_stats("tangled.prof")
    check_all_time_is_kept("tangled.prof")


def dump(callers):
    """Writes a dump in which each function has 1 s of self time and one call from each caller."""
    stats = {}
    for number, numbers in callers.items():
        edges = {("a.py", each, "f"): (1, 1, 1 / len(numbers), 1.0) for each in numbers}
        calls = max(len(numbers), 1)
        stats["a.py", number, "f"] = (calls, calls, 1.0, float(len(callers)), edges)
    Path("made.prof").write_bytes(marshal.dumps(stats))
    return "made.prof"


GRAPHS = {
    "a cycle that nothing calls": {1: [2], 2: [1], 3: []},
    "a caller that has no row": {1: [9], 2: [1]},
    "deeper than a graph is drawn": {1: [], **{i: [i - 1] for i in range(2, 450)}},
    "more stacks than can be drawn": {i: list(range(max(i - 3, 1), i)) for i in range(1, 40)},
}


@pytest.mark.parametrize("shape", GRAPHS)
def test_any_graph_keeps_its_time(shape):
    check_all_time_is_kept(dump(GRAPHS[shape]))


def test_a_reduced_table_shows_what_it_leaves_out():
    stacks = check_all_time_is_kept(FIXTURES / "pasted_reduced.txt")
    assert seconds_below(stacks, "(rows not shown)") == pytest.approx(0.003)


def asynchronous_trace():
    return trace(
        *[complete_event("fetch", ts, 0, ph=phase, id=1) for phase, ts in [("b", 0), ("e", 50)]]
    )


def empty_dump():
    return dump({})


def zero_time_table():
    return table((1, 0, 0, "a.py:1(f)"))


@pytest.mark.parametrize(
    ("make", "out"),
    [
        (asynchronous_trace, "out.prof"),
        (asynchronous_trace, "out.folded"),
        (empty_dump, "out.prof"),
        (empty_dump, "out.folded"),
        (empty_dump, "out.json"),
        (empty_dump, "out.html"),
        (zero_time_table, "out.folded"),
        (zero_time_table, "out.json"),
    ],
)
def test_an_output_with_nothing_in_it_is_refused(make, out):
    command = "view" if out.endswith(".html") else "convert"
    assert "nothing to put" in run("profile", command, make(), "-o", out, status=2).stderr
    assert len(list(Path().iterdir())) == 1


def test_speedscope_gets_asynchronous_slices():
    run("profile", "convert", asynchronous_trace(), "-o", "out.json")
    [track] = json.loads(Path("out.json").read_text())["profiles"]
    assert [event["at"] for event in track["events"]] == [0, 50_000]
