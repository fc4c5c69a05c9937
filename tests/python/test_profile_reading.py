import gzip
import json
import marshal
import re
import struct
from pathlib import Path

import pytest
from conftest import ROOT, report, run

FIXTURES = ROOT / "tests/data/profiles"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
TEXT_FIXTURES = [name for name in EXPECTED if not name.endswith(".prof")]


def top(*words, **options):
    return report("profile", "top", *words, "--limit", 0, **options)["profiles"]


def read(content):
    Path("input").write_bytes(content if isinstance(content, bytes) else content.encode())
    return top("input")


def without_titles(profiles):
    return [
        {key: value for key, value in profile.items() if key != "title"} for profile in profiles
    ]


def times(profile):
    """Maps each name to (calls, self nanoseconds, total nanoseconds)."""
    return {
        row["name"]: (
            row["calls"],
            round(row["self_seconds"] * 1e9),
            round(row["total_seconds"] * 1e9),
        )
        for row in profile["rows"]
    }


def complete_event(name, ts, dur, **more):
    """A Chrome trace event of phase X. Its times are in microseconds."""
    return {"ph": "X", "name": name, "ts": ts, "dur": dur, "pid": 1, "tid": 1, **more}


@pytest.mark.parametrize("name", EXPECTED)
def test_fixtures_give_their_expected_figures(name):
    found = top(FIXTURES / name)
    for profile, wanted in zip(found, EXPECTED[name].get("tables", [EXPECTED[name]]), strict=True):
        rows = {"top": profile["rows"][0], "top_without_profiler_span": profile["rows"][1]}
        for key, value in wanted.items():
            if key in rows:
                assert {field: rows[key][field] for field in value} == pytest.approx(
                    value, rel=1e-9
                )
            elif key != "about":
                assert (len(profile[key]) if key == "rows" else profile[key]) == pytest.approx(
                    value, rel=1e-9
                )


ENCODINGS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "powershell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "colours": lambda text: re.sub(r"(\d+)", "\x1b[1;32m\\1\x1b[0m", text).encode(),
    "tabs": lambda text: text.replace(" ", "\t").encode(),
    "title": lambda text: ('My run {"a": 1}\n[INFO] 3 things\n{"loss": 2}\n\n' + text).encode(),
    "gzip in two members": lambda text: (
        gzip.compress(text[:300].encode()) + gzip.compress(text[300:].encode())
    ),
}


@pytest.mark.parametrize("how", ENCODINGS)
@pytest.mark.parametrize("name", TEXT_FIXTURES)
def test_encoding_and_line_ends_do_not_change_the_result(name, how):
    assert without_titles(read(ENCODINGS[how]((FIXTURES / name).read_text()))) == without_titles(
        top(FIXTURES / name)
    )


@pytest.mark.parametrize("paste", ["> {}", "{}\n", "# {}", "| {} |"])
def test_a_quoted_or_pasted_table_reads_the_same(paste):
    lines = (FIXTURES / "pasted_reduced.txt").read_text().splitlines()
    pasted = "\n".join(paste.format(line.replace(" ", "\u00a0", 1)) for line in lines)
    assert without_titles(read(pasted)) == without_titles(top(FIXTURES / "pasted_reduced.txt"))


def test_a_table_inside_a_triple_quoted_string_in_a_notebook_is_read():
    source = 'trace="""ncalls tottime percall cumtime percall filename:lineno(function)\n0 0.000 0.500 a.py:1(f)\n3/0 1.000 0.333 2.000 C:\\x y.py:2(g)"""'
    [profile] = read("Title\n" + json.dumps({"cells": [{"source": source}]}))
    assert times(profile) == {
        "C:\\x y.py:2(g)": (3, 10**9, 2 * 10**9),
        "a.py:1(f)": (0, 0, 5 * 10**8),
    }


def test_the_samplers_table_and_dump_read_the_same():
    [table] = read(
        "nsamples sample% tottime (ms) cumul% cumtime (ms) filename:lineno(function)\n43/418 7.9 43.000 76.8 418.000 a.py:6(f)\n"
    )
    key = ("a.py", 6, "f")
    [dump] = read(marshal.dumps({key: (43, 418, 0.043, 0.418, {key: 2}), ("__sampled__",): True}))
    assert table["sampled"] == dump["sampled"] is True
    assert times(table) == times(dump) == {"a.py:6(f)": (418, 43 * 10**6, 418 * 10**6)}


@pytest.mark.parametrize("version", range(5))
def test_every_version_of_marshal_reads_the_same(version):
    stats = marshal.loads((FIXTURES / "train_before.prof").read_bytes())
    assert without_titles(read(marshal.dumps(stats, version))) == without_titles(
        top(FIXTURES / "train_before.prof")
    )


def test_a_python_2_dump_is_read():
    def tagged(code, number):
        return code + struct.pack("<i", number)

    numbers = (
        tagged(b"(", 5)
        + (b"I" + struct.pack("<q", 2**40)) * 2
        + (b"g" + struct.pack("<d", 1.5)) * 2
        + b"{0"
    )
    first = (
        tagged(b"(", 3) + tagged(b"t", 4) + b"\xe9.py" + tagged(b"i", 1) + tagged(b"s", 1) + b"f"
    )
    second = tagged(b"(", 3) + tagged(b"R", 0) + tagged(b"i", 2) + tagged(b"s", 1) + b"g"
    [profile] = read(b"{" + first + numbers + second + numbers + b"0")
    assert [row["name"] for row in profile["rows"]] == ["\ufffd.py:1(f)", "\ufffd.py:2(g)"]
    assert profile["total_calls"] == 2**41


def test_nesting_recursion_and_overlap_give_the_right_times():
    events = [
        complete_event("f", 2, 3),
        complete_event("f", "0", "10"),
        complete_event("next", 10, 5),
        complete_event("late", 12, 6),
        complete_event("other", 0, 1, tid="a"),
    ]
    events += [
        {"ph": phase, "name": "fetch", "cat": "net", "id": 1, "ts": ts}
        for phase, ts in [("b", 1), ("e", 9)]
    ]
    [profile] = read(json.dumps(events))
    assert times(profile) == {
        "f": (2, 10_000, 10_000),
        "next": (1, 5000, 5000),
        "late": (1, 6000, 6000),
        "other": (1, 1000, 1000),
    }
    assert "1 slices partly overlap" in run("profile", "top", "input").stderr


@pytest.mark.parametrize("phases", ["BBEE", "bbee"])
@pytest.mark.parametrize(
    ("ends", "crossed"), [(("a", "b"), True), (("b", "a"), False), (("", ""), False)]
)
def test_mismatched_end_events_give_a_warning(phases, ends, crossed):
    events = [
        {"ph": phase, "name": name, "ts": ts, "id": 1}
        for phase, name, ts in zip(phases, ["a", "b", *ends], [0, 5, 10, 30], strict=True)
    ]
    warnings = run("profile", "top", "-", input=json.dumps(events)).stderr
    assert ("2 ends name other slices" in warnings) == crossed
    assert ("the end of 'a' closes 'b'" in warnings) == crossed


def test_times_at_the_scale_of_the_epoch_stay_exact():
    [profile] = read(
        '[{"ph":"X","name":"a","ts":1790857026000000.1,"dur":0.3},{"ph":"X","name":"b","ts":1790857026000000.3,"dur":1e-1}]'
    )
    assert times(profile) == {"a": (1, 200, 300), "b": (1, 100, 100)}


def test_malformed_json_from_kineto_is_accepted():
    [profile] = read(
        '{"traceEvents":[{"ph":"X","name":"C:\\Users\x01\\ud83d\\ude00","ts":1,"dur":2,"args":{"a":N/A,"b":"\n"}},]}'
    )
    assert list(times(profile)) == ["C:\\Users\x01😀"]


def test_a_trace_larger_than_the_readers_window_is_read_whole():
    events = [
        complete_event("é\\" * (i % 40) + "s", i, 0.5, args={"k": [i, {"name": "x"}]})
        for i in range(30_000)
    ]
    for indent, encoding in [(None, "utf-8"), (1, "utf-16")]:
        [profile] = read(
            json.dumps({"traceEvents": events}, indent=indent, ensure_ascii=False).encode(encoding)
        )
        assert set(times(profile).values()) == {(750, 375_000, 375_000)}


@pytest.mark.parametrize(
    ("name", "length"),
    [
        ("train_before.prof", 1000),
        ("torch_mlp.pt.trace.json", 30_000),
        ("stats_and_callers.txt", 720),
        ("two_tables.ipynb", 1000),
    ],
)
def test_a_truncated_file_gives_its_complete_rows(name, length):
    [cut] = read((FIXTURES / name).read_bytes()[:length])
    assert "cut short" in run("profile", "top", "input").stderr
    assert set() < set(times(cut)) < set(times(top(FIXTURES / name)[0]))


def test_standard_input_and_several_profiles_in_a_file_are_read():
    names = ["wide_numbers.txt", "tensorboard_style.txt", "pasted_reduced.txt"]
    piped = top("-", input="\n".join((FIXTURES / name).read_text() for name in names))
    assert without_titles(piped) == without_titles(top(*(FIXTURES / name for name in names)))


REFUSED = {
    "it is empty": b"",
    "holds no profile": b"Dear all,\n1 2.0 3.0\n",
    "binary data": b"\x7fELF\0\0",
    "line 2, column 11: expected ',' or '}'": b'{"traceEvents":[\n{"ph":"X" "ts":1}]}',
    "needs a 'ts'": b'[{"ph":"X","ts":"soon","dur":1}]',
    "has no slices": b'{"traceEvents":[]}',
    "deeper than the limit of 200": b'{"a":' + b"[" * 100_000,
    "deeper than the limit of 16": b"{" + b")\1" * 100_000,
    "byte 8: a reference points nowhere": b"{)\3r\7\0\0\0",
    "not (file, line, function)": marshal.dumps({(1,): (1, 1, 1.0, 1.0, {})}),
    "gzip data is damaged": gzip.compress(b"x" * 99)[:10] + b"\xff" * 20,
    "inflates more than the limit": gzip.compress(b'{"a":' + b" " * 10**7)
    + gzip.compress(b" " * 10**7) * 30,
}


@pytest.mark.parametrize("cause", REFUSED)
def test_invalid_input_is_refused_with_its_cause(cause):
    Path("input").write_bytes(REFUSED[cause])
    message = run("profile", "top", "input", status=2).stderr
    assert message.startswith("muzero: input: ")
    assert cause in message
