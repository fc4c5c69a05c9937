"""Tests how ./run creates and updates its environment, with fake package solvers."""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import pytest
from conftest import ROOT, contents_of, run

# This fake solver logs its arguments. Like a real one, it empties the folder to create or prune.
SOLVER = """#!/bin/sh
case "$*" in --version) echo "$VERSION"; exit ;; esac
echo "$*" >>calls
case " $* " in *" create "* | *" --prune "*) rm -rf .env ;; esac
[ ! -e installs ] || touch ".env/conda-meta/$(cat installs).json"
[ ! -e fails ]
"""
PYTHON = """#!/bin/sh
[ "$2" != venv ] || { mkdir -p "$3/bin" && cp "$0" "$3/bin/python"; }
[ "$1" = -m ] || exec solver "$@"
"""
PROGRAMS = "awk bash cat comm cp date dirname grep ls mkdir rm sed sort tail touch true xargs"
# Each tool has a program, the version that it prints, and the call that updates an environment.
TOOLS = {
    "micromamba": ("micromamba", "2.9.0", "install --yes"),
    "mamba 2": ("mamba", "2.5.0", "install --yes"),
    "mamba 1": ("mamba", "mamba 1.5.12\nconda 24.11.3", "env update"),
    "conda": ("conda", "conda 26.7.3", "env update"),
    "py-rattler": ("python3", "", "create_environment.py"),
}


def spec_of(*entries):
    return "channels:\n  - conda-forge\ndependencies:\n" + "".join(f"  - {x}\n" for x in entries)


def write(path, text=""):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)
    Path(path).chmod(0o755)


def checkout_with(tool):
    """Copies ./run here, and returns a function that runs it on a list of dependencies."""
    program, version, _ = TOOLS[tool]
    shutil.copytree(ROOT / "scripts", "scripts")
    shutil.copy(ROOT / "run", "run")
    write("bin/solver", SOLVER)
    write(f"bin/{program}", PYTHON if program == "python3" else SOLVER)
    for name in ("cmake", "ninja"):
        write(f"bin/{name}", "#!/bin/sh\n")
    for name in PROGRAMS.split():
        Path("bin", name).symlink_to(shutil.which(name))

    def run_with(*entries, status=0, words=("exec", "true"), **variables):
        write("environment.yml", spec_of(*entries))
        write("calls")
        env = {"PATH": str(Path("bin").resolve()), "VERSION": version, **variables}
        done = subprocess.run(["./run", *words], env=env, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        assert "command not found" not in done.stderr
        return SimpleNamespace(calls=Path("calls").read_text(), stderr=done.stderr)

    return run_with


@pytest.mark.parametrize("tool", TOOLS)
def test_an_update_keeps_the_users_files_whether_it_works_or_fails(tool):
    run_with = checkout_with(tool)
    run_with("zlib=1.2")
    write(".env/mine")
    write("build/release/old")
    write("fails")
    assert "marked as stale" in run_with("zlib=1.3", status=1).stderr
    assert Path(".env/muzero.yml").read_text().startswith(spec_of("zlib=1.2"))
    assert Path("build/release/old").exists()
    assert not run_with("zlib=1.3", MUZERO_UPDATE="no").calls
    # The update may have got halfway, so going back to the old file needs the solver too.
    assert run_with("zlib=1.2", status=1).calls
    Path("fails").unlink()
    assert TOOLS[tool][2] in run_with("zlib=1.3").calls
    assert Path(".env/mine").exists()
    assert not Path("build/release").exists()
    assert not run_with("zlib=1.3").calls


def test_the_users_packages_are_asked_for_and_dropped_entries_are_not():
    run_with = checkout_with("micromamba")
    run_with("pytorch-cpu=2", "zlib")
    for package in ("pytorch-cpu-2-0", "zlib-1-0", "tree-2-0", "my-tool-1-0", "libgcc-1-0"):
        write(f".env/conda-meta/{package}.json")
    write(
        ".env/conda-meta/history",
        """# update specs: ["pytorch-cpu=2", "zlib", "libgcc", "gone"]
# update specs: ['conda-forge::tree', "my-tool[version='>=1,<2']"]
# remove specs: ['libgcc']
""",
    )
    assert "/.env my-tool tree --file" in run_with("pytorch-gpu=2", "zlib").calls
    assert "/.env my-tool tree --file" in run_with("pytorch-gpu=3", "zlib").calls


def test_a_failure_after_packages_changed_drops_the_build():
    run_with = checkout_with("conda")
    run_with("zlib=1.2")
    write("build/release/old")
    write("installs", "zlib-1.3-0")
    write("fails")
    run_with("zlib=1.3", status=1)
    assert not Path("build/release").exists()


def test_a_first_attempt_that_failed_can_be_repeated():
    run_with = checkout_with("conda")
    write("fails")
    assert "Could not create" in run_with("zlib", status=1, MUZERO_ENV="elsewhere").stderr
    Path("fails").unlink()
    run_with("zlib", MUZERO_ENV="elsewhere")


@pytest.mark.parametrize("mine", [".env", ".env/pyvenv.cfg"])
def test_what_run_did_not_create_is_left_alone(mine):
    run_with = checkout_with("conda")
    write(mine, "mine")
    assert "did not create" in run_with("zlib", status=2).stderr
    assert Path(mine).read_text() == "mine"
    assert len(contents_of(Path(".env"))) <= 1


def test_py_rattler_solves_for_the_users_packages_too(monkeypatch):
    def record(name, depends=(), requested=None):
        return SimpleNamespace(
            name=SimpleNamespace(normalized=name),
            depends=depends,
            requested_spec=requested,
            requested_specs=[],
        )

    installed = [
        record("dropped", ["libdropped >=1", "libmine"]),
        record("libdropped"),
        record("libmine", requested="libmine"),
        record("tree"),
        record("zlib"),
    ]
    rattler = Mock(solve=AsyncMock(), install=AsyncMock())
    rattler.PrefixRecord.from_path = lambda path: installed[int(path.stem)]
    monkeypatch.setitem(sys.modules, "rattler", rattler)
    spec = importlib.util.spec_from_file_location("script", ROOT / "scripts/create_environment.py")
    script = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(script)
    for number in range(len(installed)):
        write(f"env/conda-meta/{number}.json")
    write("env/muzero.yml", spec_of("dropped=1", "zlib=1.2"))
    write("env/muzero-stale.yml", spec_of("zlib=1.3"))
    script.asyncio.run(script.create(Path("env/muzero-stale.yml"), Path("env")))
    assert sorted(rattler.solve.call_args.args[1]) == ["libmine", "tree", "zlib=1.3"]


WITH_EXTRAS = ("zlib", "pytorch-cpu=2 # extra: torch", "openmpi # extra: mpi", "ruff # extra: lint")


def installed_entries():
    lines = Path(".env/muzero.yml").read_text().splitlines()
    return [line.removeprefix("  - ") for line in lines[3:] if line.startswith("  - ")]


def test_an_extra_is_installed_when_it_is_first_needed_and_then_stays():
    run_with = checkout_with("micromamba")
    write(
        "bin/cmake", "#!/bin/sh\nmkdir -p build/release/bin\ncp bin/true build/release/bin/muzero\n"
    )
    write("bin/ninja", '#!/bin/sh\necho "$3" >target\n')

    def muzero(*words, **variables):
        return run_with(*WITH_EXTRAS, words=words, **variables)

    muzero("train", "cartpole")
    assert installed_entries() == ["zlib"]
    assert Path("target").read_text() == "muzero_cli\n"
    muzero("check", "cartpole", MUZERO_TORCH="cuda")
    assert installed_entries() == ["zlib", "pytorch-gpu=2"]
    assert not muzero("train", "cartpole", MUZERO_TORCH="cuda").calls
    assert Path("target").read_text() == "product\n"
    muzero("train", "cartpole", MUZERO_EXTRAS="mpi", MUZERO_TORCH="cpu")
    assert installed_entries() == ["zlib", "pytorch-cpu=2", "openmpi"]
    assert "any of: atari" in muzero("train", status=2, MUZERO_EXTRAS="troch").stderr


def test_an_environment_from_before_the_extras_keeps_all_its_packages():
    run_with = checkout_with("micromamba")
    write(".env/conda-meta/history")
    write(".env/muzero.yml", spec_of("zlib", "pytorch-cpu=2", "openmpi", "ruff"))
    run_with(*WITH_EXTRAS, MUZERO_EXTRAS="", MUZERO_TORCH="cpu")
    assert installed_entries() == ["zlib", "pytorch-cpu=2", "openmpi", "ruff"]


def test_a_command_that_lacks_an_extra_starts_run_again_with_it():
    write("run", '#!/bin/sh\necho "$MUZERO_EXTRAS: $*"\n')
    started_by_run = {**os.environ, "MUZERO_RUN": "./run", "MUZERO_EXTRAS": "mpi"}
    again = run("train", "gym:CartPole-v1", "--json", env=started_by_run)
    assert again.stdout == "mpi python: train gym:CartPole-v1 --json\n"
