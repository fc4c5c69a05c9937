"""Tests of the benchmark that counts mistakes in Connect Four."""

import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, run, sets

HEADER = "set\tmoves\tscore\t" + "\t".join(f"column_{column}" for column in range(1, 8))
# The first player wins at once in column 1. The second row's scores are made up to forbid that.
ROWS = [
    "true\t121212\t18\t18\t1\t-18\t-18\t-18\t-18\t-18",
    "false\t121212\t18\t0\t18\t18\t18\t18\t18\t18",
    " true \t777777121212\t15\t15\t-1\t-15\t-15\t-15\t-15\t",
]


def measure(text):
    Path("positions.tsv").write_text(text, encoding="utf-8")
    script = ROOT / "bench/solved_positions.py"
    command = [sys.executable, script, "positions.tsv", "run", "--simulations", "200"]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_a_move_that_changes_the_result_is_a_mistake():
    run("train", "connect4-alphazero", "--out", "run", "--env-steps", 1, *sets("eval.episodes=0"))
    table = measure(
        "\ufeff" + "\r\n".join([HEADER.upper().replace("\t", " \t"), " ", *ROWS, "\t\t", ""])
    ).stdout.splitlines()
    assert table[0] == "| Mistakes, % | Simulations | true | false |"
    assert table[2] == "| run | 200 | 0.0 | 100.0 |"


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"{HEADER}\n{ROWS[0].replace('121212', '1111111')}", "line 2: move 7 of 1111111"),
        (f"{HEADER.replace('score', 'value')}\n{ROWS[0]}", "no column 'score'"),
        (HEADER, "holds no positions"),
    ],
)
def test_a_bad_file_is_refused_with_the_cause(text, words):
    assert words in measure(text).stderr
