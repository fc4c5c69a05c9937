import json
import os
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import pytest
from filelock import FileLock
from selenium import webdriver

ROOT = Path(__file__).resolve().parents[2]

# A shell starts its background jobs with Ctrl-C ignored, and some tests press it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def run(*words, status=0, **options):
    """Runs the `muzero` command, and checks its exit status."""
    done = subprocess.run(
        ["muzero", *map(str, words)], capture_output=True, text=True, check=False, **options
    )
    assert done.returncode == status, done.stderr
    return done


def run_after_python(source, *words, **options):
    """Runs the `muzero` command in a Python process that first runs `source`."""
    program = f"import sys\n{source}\nfrom muzero.__main__ import main\nsys.exit(main())"
    command = [sys.executable, "-c", program, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def report(*words, **options):
    """Runs the `muzero` command with --json, and returns the parsed result."""
    return json.loads(run(*words, "--json", **options).stdout)


def sets(*assignments):
    """The --set arguments for assignments of the form "key=value"."""
    return [word for assignment in assignments for word in ("--set", assignment)]


def sets_from(settings):
    return sets(*(f"{key}={value}" for key, value in settings.items()))


def wait_for(condition, seconds=120, interval=0.005):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(interval)


def settings_of(folder):
    return tomllib.loads(Path(folder, "config.toml").read_text())


def metrics_of(folder):
    return [json.loads(line) for line in (folder / "metrics.jsonl").read_text().splitlines()]


def contents_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def made_once(factory, name, fill):
    """A folder that one of the test processes fills, and that all of them then read."""
    base = factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "done").exists():
            folder.mkdir(exist_ok=True)
            fill(folder)
            (folder / "done").touch()
    return folder


def trained(factory, preset):
    """Trains the preset once, and returns the run's folder and the command's result."""

    def train(folder):
        done = run("train", preset, "--out", folder / "my run é", "--threads", 2, "--json")
        (folder / "result.json").write_text(done.stdout)

    folder = made_once(factory, f"trained-{preset}", train)
    return folder / "my run é", json.loads((folder / "result.json").read_text())


@pytest.fixture(scope="session")
def cartpole(tmp_path_factory):
    return trained(tmp_path_factory, "cartpole")


@pytest.fixture(scope="session")
def tictactoe(tmp_path_factory):
    return trained(tmp_path_factory, "tictactoe")


@pytest.fixture(scope="session")
def browser():
    programs = ROOT / ".cache/browser/bin"
    options = webdriver.FirefoxOptions()
    options.add_argument("-headless")
    options.binary_location = str(programs / "FirefoxApp/firefox")
    libraries = {**os.environ, "LD_LIBRARY_PATH": str(programs.parent / "lib")}
    service = webdriver.FirefoxService(str(programs / "geckodriver"), env=libraries)
    with webdriver.Firefox(options, service) as driver:
        driver.set_window_size(1200, 1000)
        yield driver
