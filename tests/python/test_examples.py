import os
import re
import runpy
import shutil
import subprocess
from pathlib import Path

import muzero
import numpy as np
import pytest
import torch
from conftest import ROOT, report, run, sets
from onnx.reference import ReferenceEvaluator


def example(name):
    return runpy.run_path(str(ROOT / "examples" / name))


def blocks(page, language):
    text = (ROOT / page).read_text()
    found = re.findall(rf"```{language}\n(.*?)```", text, flags=re.DOTALL)
    assert found
    return found


def test_the_python_guide_runs():
    names = {}
    for block in blocks("docs/python.md", "python"):
        exec(block, names)
    assert names["result"].action.tolist() == [1, 0]


def test_the_planning_guide_runs(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    names = {}
    for block in blocks("docs/planning.md", "python"):
        exec(block.replace("time=600", "time=2"), names)
    assert not names["env"].to_visit.any()


def test_the_network_guides_example_trains(tmp_path):
    for block in blocks("docs/networks.md", "toml"):
        (tmp_path / "mine.toml").write_text(block)
        assert report("train", "mine.toml", "--until", 100)["stopped_by"] == "until"


def test_the_transformer_learns():
    assert example("transformer.py")["main"](until=100) > 70


def test_dots_and_boxes_beats_a_random_player():
    assert example("dots_and_boxes.py")["main"](12_000).wins > 150


def test_the_scheduler_beats_the_greedy_rule():
    ours, greedy = example("scheduling.py")["main"]()
    assert ours < greedy


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.filterwarnings("error::torch.jit.TracerWarning")
def test_onnx_files_give_the_agents_value(cartpole, tmp_path):
    agent = muzero.load(cartpole[0])
    example("export_onnx.py")["export"](agent, torch.zeros(2, 4), tmp_path)

    def call(name, **inputs):
        return ReferenceEvaluator(str(tmp_path / f"{name}.onnx")).run(None, inputs)

    observation = np.array([0.1, 0, 0.05, 0], np.float32)
    plan = agent.plan(observation, simulations=1)
    [latent] = call("representation", observation=observation[None])
    latent, reward, discount = call("dynamics", latent=latent, action=np.array([plan.action]))
    q = reward + discount * call("prediction", latent=latent)[1]
    assert q[0] == pytest.approx(plan.q[plan.action], rel=1e-4)


def test_the_cpp_examples_build_against_an_install(tmp_path):
    build = Path(shutil.which("muzero")).parents[1]
    for words in (
        ["--install", build, "--prefix", "installed"],
        [
            "-S",
            ROOT / "examples/cpp",
            "-B",
            "build",
            f"-DCMAKE_PREFIX_PATH={tmp_path}/installed",
            "-GNinja",
        ],
        ["--build", "build"],
    ):
        subprocess.run(["cmake", *words], check=True)
    # The installed command finds the installed Python package by itself.
    without_pythonpath = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    checked = subprocess.check_output(
        ["installed/bin/muzero", "check", "cartpole"], env=without_pythonpath
    )
    assert b"agrees with PyTorch" in checked
    shutil.rmtree(tmp_path / "installed/lib/muzero-python")
    with_torch = ["installed/bin/muzero", "train", "cartpole", *sets("train.backend=torch")]
    refused = subprocess.run(
        with_torch, env=without_pythonpath, capture_output=True, text=True, check=False
    )
    assert refused.returncode == 2
    assert "needs muzero's Python package" in refused.stderr
    command = ["installed/bin/muzero", "train", "--env", "build/libcorridor.so"]
    subprocess.run([*command, "--env-steps", "30000", *sets("train.discount=0.9")], check=True)
    # The program resumes the library's finished run, and then trains a run of its own.
    for folder in ("runs/libcorridor", "runs/corridor"):
        played = subprocess.check_output(["build/train_corridor", folder], text=True)
        assert played == "<<>>>>> out\n"
    assert report("eval", "runs/corridor", "--env", "build/libcorridor.so")["mean_return"] == 1
    assert "give it with --env" in run("eval", "runs/libcorridor", status=2).stderr


def test_the_posterior_predictive_replicas_look_like_the_data():
    data, replicas = example("posterior_predictive.py")["main"]()
    assert replicas.shape == (8000, len(data))
    assert replicas.mean() == pytest.approx(data.mean(), abs=0.05)
    assert replicas.std() == pytest.approx(data.std(), abs=0.05)


@pytest.mark.filterwarnings("ignore:stopping at")
@pytest.mark.parametrize(
    ("page", "written"),
    [("docs/mazes.md", "long.zanj"), ("docs/modules.md", "runs/mine/latest.safetensors")],
)
def test_the_maze_and_module_guides_run(page, written):
    for block in blocks(page, "python"):
        exec(block, {})
    assert Path(written).exists()
