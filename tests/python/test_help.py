import re
import shlex
import subprocess
from pathlib import Path

import pytest
from conftest import run


def commands(*words):
    yield words
    listed = run(*words, "--help").stdout.partition("SUBCOMMANDS:")[2].partition("Examples:")[0]
    for name in re.findall(r"^  (\w+)", listed, re.M):
        yield from commands(*words, name)


def test_every_help_has_examples_whose_flags_exist():
    every = list(commands())
    assert {("play",), ("report",), ("maze", "show"), ("profile", "diff")} < set(every)
    for words in every:
        examples = run(*words, "--help").stdout.partition("Examples:")[2]
        assert re.search(rf"^ *(eval \"\$\()?muzero {' '.join(words)}", examples, re.M), words
        for line in examples.strip().splitlines():
            named = max((each for each in every if f"muzero {' '.join(each)}" in line), key=len)
            for flag in re.findall(r" (--?[a-z][\w-]*)", line):
                assert flag in run(*named, "--help").stdout.partition("Examples:")[0], line


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("p", ["play", "profile"]),
        ("maze c", ["convert"]),
        ("train conn", ["connect4", "connect4-alphazero"]),
        ("train --json --seed 3 cart", ["cartpole"]),
        ("train cartpole --res", ["--resume"]),
        ("train cartpole --set search.sim", ["search.simulations="]),
        ("eval run --weights ''", ["latest", "best"]),
        ("bench se", ["search", "selfplay"]),
        ("train --out cart", []),
        ("eval ''", []),
    ],
)
def test_bash_completes(typed, offered):
    script = f"""eval "$(muzero completion bash)"
        COMP_WORDS=(muzero {typed}); COMP_CWORD={len(shlex.split(typed))}
        _muzero; echo "${{COMPREPLY[@]}}" """
    assert sorted(subprocess.check_output(["bash", "-c", script], text=True).split()) == sorted(
        offered
    )


def error_for_line(line):
    Path("my é.toml").write_text(f'\ufeffextends = "cartpole"\n[train]\n{line}\n', newline="\r\n")
    return run("describe", "my é.toml", status=2).stderr


@pytest.mark.parametrize(
    "line",
    [
        "env_steps = 100,000",
        "env_steps = 100k",
        "env_steps: 500",
        "discount = .99",
        "discount = 0.99 // per move",
        "symmetries = True",
        "device = cuda:0",
        "device = \u201ccpu\u201d",
        r'device = "C:\muzero"',
    ],
)
def test_a_syntax_error_is_reported_with_its_file_and_line(line):
    error = error_for_line(line)
    assert "my é.toml, line 3" in error
    assert "Error while parsing" in error
    assert line in error


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ('env_steps = "500"', "leave the quotes out"),
        ("env_step = 500", "did you mean 'train.env_steps'"),
    ],
)
def test_a_wrong_setting_is_reported_with_its_line_and_advice(line, advice):
    error = error_for_line(line)
    assert "my é.toml, line 3" in error
    assert advice in error
