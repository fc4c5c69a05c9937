import csv
import json
import marshal
import pstats
import shutil
from pathlib import Path

import pytest
from conftest import report, run
from test_profile_reading import FIXTURES, complete_event, times, top

BEFORE, AFTER, TRACE = (
    FIXTURES / "train_before.prof",
    FIXTURES / "train_after.prof",
    FIXTURES / "begin_end_open_array.json",
)


def names(*words):
    return [row["name"] for row in top(*words)[0]["rows"]]


def table(*rows, file="table.txt"):
    """Writes a pstats table from rows of (calls, self seconds, total seconds, name)."""
    lines = [
        f"{calls} {own:.3f} 0.000 {total:.3f} 0.000 {name}" for calls, own, total, name in rows
    ]
    summary = (
        f"{sum(row[0] for row in rows)} function calls in {sum(row[1] for row in rows):.3f} seconds"
    )
    Path(file).write_text("\n".join([summary, *lines, ""]))
    return file


def trace(*events, file="trace.json"):
    Path(file).write_text(json.dumps(events))
    return file


def findings(file):
    return report("profile", "explain", file)["profiles"][0]["findings"]


def rules(file):
    return [finding["rule"] for finding in findings(file)]


def test_top_sorts_filters_and_states_its_coverage():
    assert names(BEFORE, "--sort", "total")[0] == "{built-in method builtins.exec}"
    assert names(BEFORE, "--filter", "TRAIN.py*(f", "--sort", "calls") == [
        "/srv/app/train.py:12(flatten)",
        "/srv/app/train.py:10(forward)",
    ]
    assert (
        "6 of 19 rows cover 0.153 s, 98.1% of the run"
        in run("profile", "top", FIXTURES / "pasted_reduced.txt").stdout
    )


@pytest.mark.parametrize("file", [BEFORE, FIXTURES / "stats_and_callers.txt"])
def test_top_lists_callers_and_callees(file):
    assert {row["name"]: row["calls"] for row in top(file, "--callers", "(mean)")[0]["rows"]} == {
        "/srv/app/train.py:22(evaluate)": 1,
        "/srv/app/train.py:24(train)": 12,
    }
    assert names(file, "--callees", "read_batch") == [
        "{built-in method time.sleep}",
        "/srv/app/train.py:4(<listcomp>)",
    ]


def test_top_groups_by_package_category_file_and_thread():
    file = table(
        (1, 4, 4, "/v/site-packages/numpy/core/a.py:1(f)"),
        (1, 3, 3, "{method 'dot' of 'numpy.ndarray' objects}"),
        (1, 2, 2, "C:\\Python\\Lib\\json\\b.py:1(g)"),
        (1, 1, 1, "/home/app/c.py:1(h)"),
    )
    assert names(file, "--group", "package") == ["numpy", "json", "app"]
    assert names(file, "--group", "category") == [
        "installed package",
        "built in",
        "standard library",
        "own code",
    ]
    assert names(BEFORE, "--group", "file")[:2] == ["(built in)", "/srv/app/train.py"]
    assert list(times(top(TRACE, "--group", "thread")[0]).values()) == [
        (12, 3 * 10**6, 3 * 10**6),
        (3, 1_500_000, 1_500_000),
    ]
    assert "needs a trace" in run("profile", "top", BEFORE, "--group", "thread", status=2).stderr


def test_merging_adds_up_calls_and_times():
    assert top(BEFORE, AFTER, "--merge")[0]["total_calls"] == 33051 + 13046
    assert times(top(TRACE, TRACE, "--merge")[0])["load"] == (6, 3_600_000, 3_600_000)


def test_special_characters_in_names_are_escaped():
    file = trace(
        complete_event('=HYPERLINK("a,b")', 0, 2), complete_event("\x1b]0 title\x07\u202e", 2, 1)
    )
    rows = list(csv.DictReader(run("profile", "top", file, "--csv").stdout.splitlines()))
    assert rows[0]["name"] == '\'=HYPERLINK("a,b")'
    for command in [
        ("top", file),
        ("diff", file, file),
        ("convert", file, "--to", "folded", "-o", "-"),
    ]:
        assert "\\u001b]0 title\\u0007\\u202e" in run("profile", *command).stdout


def test_diff_follows_moved_lines():
    result = report("profile", "diff", BEFORE, AFTER)
    assert result["speedup"] == pytest.approx(0.156000427 / 0.038572918)
    old = {row["name"]: row["before"]["name"] for row in result["rows"] if not row["ambiguous"]}
    assert old["/srv/app/train.py:8(dot)"] == "/srv/app/train.py:5(dot)"
    assert old["/srv/app/train.py:14(<listcomp>)"] == "/srv/app/train.py:11(<listcomp>)"
    run("profile", "diff", BEFORE, AFTER, "--fail-above", 0)
    run("profile", "diff", AFTER, BEFORE, "--fail-above", 305)
    run("profile", "diff", AFTER, BEFORE, "--fail-above", 304, status=1)


def test_diff_follows_folders_addresses_and_cells():
    pairs = [
        ("/old/a.py:1(f)", "C:\\new\\a.py:9(f)"),
        ("{function g at 0x7f00deadbeef}", "{function g at 0x55aa12345678}"),
        ("<ipython-input-24-9602d5b20ed6>:11(h)", "/tmp/ipykernel_77/123456789.py:10(h)"),
        ("/x/one/utils.py:1(u)", "/y/one/utils.py:7(u)"),
        ("/x/two/utils.py:5(u)", "/y/two/utils.py:2(u)"),
    ]
    files = [
        table(*[(1, i + 1, 9, pair[side]) for i, pair in enumerate(pairs)], file=f"{side}.txt")
        for side in (0, 1)
    ]
    rows = report("profile", "diff", *files)["rows"]
    assert {(row["before"]["name"], row["after"]["name"]) for row in rows} == set(pairs)


def test_a_row_missing_from_a_reduced_table_is_unknown():
    rows = report("profile", "diff", FIXTURES / "two_tables.ipynb")["rows"]
    assert next(row for row in rows if "flatten" in row["name"])["after"] is None


def test_diff_aligns_our_yolo_layers_with_another_trace():
    run(
        "bench",
        "network",
        "--net",
        "yolov2",
        "--seconds",
        0,
        "--trace",
        "ours.json",
        "--trace-layers",
    )
    theirs = trace(
        *[complete_event("Conv2D", 100 * i, i + 1, tid=i % 2) for i in range(24)],
        complete_event("Pack", 5000, 1),
    )
    result = report("profile", "diff", theirs, "ours.json", "--align", "--map", "Conv2D=conv *")
    assert [round(pair["before"]["seconds"] * 1e6) for pair in result["pairs"]] == list(
        range(1, 24)
    )
    assert result["pairs"][0]["after"]["name"].startswith("conv 3x3 3->32")
    assert result["pairs"][13]["after"]["name"].startswith("conv 1x1 512->64")
    assert [(row["name"], row["calls"]) for row in result["left_over"]["before"]] == [
        ("Conv2D", 1),
        ("Pack", 1),
    ]


def test_explain_finds_costly_patterns_of_calls():
    assert rules(BEFORE) == ["waiting"]
    assert rules(AFTER) == []
    assert rules(table((90, 0, 0.001, "a.py:1(f)"), (9, 0.001, 0.001, "a.py:2(g)"))) == [
        "too_coarse"
    ]
    assert rules(table((10**6, 9, 9, "a.py:1(f)"), (1, 1, 10, "a.py:2(g)"))) == ["tiny_calls"]
    found = findings(
        table(
            (50_000, 6, 6, "{method 'item' of 'torch._C.TensorBase' objects}"),
            (900, 1, 1, "{built-in method torch.conv2d}"),
            (1, 3, 10, "a.py:1(f)"),
        )
    )
    assert [(finding["rule"], finding["seconds"]) for finding in found] == [
        ("device_synchronisation", 6),
        ("small_network_share", 1),
    ]
    loop = (5000, 8, 8, "mine.py:3(one)")
    assert rules(table(loop, (1, 1, 9, "function_base.py:9(_vectorize_call)"))) == ["scalar_loop"]
    assert rules(table(loop, (1, 1, 9, "mine.py:9(main)"))) == []


def test_explain_finds_poor_use_of_threads():
    chain = [complete_event("MatMul", 10 * i, 9) for i in range(10)]
    assert rules(
        trace(*chain, complete_event("Const", 0, 1, tid=2), complete_event("Run", 0, 100, tid=3))
    ) == [
        "critical_path",
        "wrapper",
    ]
    assert rules(
        trace(*[complete_event("ab"[i % 2], 10 * i, 10, tid=i % 2) for i in range(10)])
    ) == ["idle_threads"]
    assert (
        rules(trace(*[complete_event("work", 10 * (i // 2), 10, tid=i % 2) for i in range(20)]))
        == []
    )
    assert rules(FIXTURES / "torch_mlp.pt.trace.json") == ["wrapper"]


@pytest.mark.parametrize("name", ["train_before.prof", "pure_profile_module.prof"])
def test_a_dump_survives_conversion(name):
    run("profile", "convert", FIXTURES / name, "-o", "out.prof")
    assert pstats.Stats("out.prof").stats == marshal.loads((FIXTURES / name).read_bytes())


@pytest.mark.parametrize("name", ["wide_numbers.txt", "torch_mlp.pt.trace.json"])
def test_pythons_pstats_opens_tables_and_traces(name):
    run("profile", "convert", FIXTURES / name, "-o", "out.prof")
    with Path("printed.txt").open("w") as stream:
        pstats.Stats("out.prof", stream=stream).print_stats()
    assert times(top("out.prof")[0]) == times(top(FIXTURES / name)[0])
    assert set(names("printed.txt")) == set(names(FIXTURES / name))


def test_profiles_convert_to_folded_stacks_and_speedscope():
    def converted(file, to):
        return run("profile", "convert", file, "--to", to, "-o", "-").stdout

    assert "process 1 / thread 1;step;load 1800\n" in converted(TRACE, "folded")
    stacks = dict(line.rsplit(" ", 1) for line in converted(BEFORE, "folded").splitlines())
    assert sum(
        int(time)
        for stack, time in stacks.items()
        if stack.endswith("(read_batch);{built-in method time.sleep}")
    ) == pytest.approx(105_368, rel=0.01)
    [sampled] = json.loads(converted(BEFORE, "speedscope"))["profiles"]
    assert sum(sampled["weights"]) == pytest.approx(0.157, rel=0.02)
    for thread in json.loads(converted(TRACE, "speedscope"))["profiles"]:
        stack = []
        for event in thread["events"]:
            if event["type"] == "O":
                stack.append(event["frame"])
            else:
                assert stack.pop() == event["frame"]
        assert not stack


def test_no_output_overwrites_its_input():
    shutil.copy(FIXTURES / "wide_numbers.txt", "mine.txt")
    assert "overwrite" in run("profile", "convert", "mine.txt", "-o", "./mine.txt", status=2).stderr


def test_training_and_evaluation_are_traced():
    done = run(
        "train",
        "cartpole",
        "--out",
        "run",
        "--env-steps",
        20_000,
        "--threads",
        2,
        "--trace",
        "run/trace.json",
    )
    assert "of the time of 2 threads" in done.stdout
    events = json.loads(Path("run/trace.json").read_text())["traceEvents"]
    assert {event["args"]["name"] for event in events if event["name"] == "thread_name"} == {
        "main",
        "worker 1",
    }
    assert {"loss", "env_steps"} <= {event["name"] for event in events if event["ph"] == "C"}
    assert set(names("run/trace.json")) == {
        "environment",
        "select",
        "network",
        "backup",
        "replay",
        "update",
        "checkpoint",
    }
    assert run("profile", "top", "run/trace.json").stderr == ""
    run("eval", "run", "--episodes", 2, "--trace", "eval.json", "--trace-layers")
    assert "dense 34->64 (dynamics.2)" in names("eval.json", "--callees", "network")


def test_a_long_trace_keeps_its_latest_slices():
    done = run(
        "bench",
        "search",
        "--batch",
        1,
        "--seconds",
        0.3,
        "--trace",
        "trace.json",
        "--trace-limit",
        10_000,
    )
    assert "leaves out its first" in done.stderr
    assert 5000 < top("trace.json")[0]["slices"] < 15_000


def test_a_diff_of_merged_files_refuses_to_ignore_a_pick():
    done = run("profile", "diff", BEFORE, AFTER, "--merge", "--pick", "2,1", status=2)
    assert "drop --pick or --merge" in done.stderr
