"""Tests of the `muzero bench` command."""

import runpy
from argparse import Namespace

import pytest
import torch
from conftest import ROOT, report, run, sets
from torch.utils.flop_counter import FlopCounterMode

QUICK = ("--seconds", 0)


@pytest.mark.parametrize(
    ("work", "net", "unit"),
    [
        ("search", "mlp", "simulations/s"),
        ("search", "notebook", "simulations/s"),
        ("learner", "mlp", "updates/s"),
        ("learner", "notebook", "updates/s"),
        ("network", "tictactoe", "passes/s"),
        ("network", ROOT / "examples/yolov2.toml", "passes/s"),
        ("selfplay", "connect4", "simulations/s"),
        ("replay", "cartpole", "draws/s"),
    ],
)
def test_every_benchmark_reports_a_rate(work, net, unit):
    result = report("bench", work, "--net", net, "--batch", 2, *QUICK)
    assert (result["unit"], result["batch"]) == (unit, 2)
    assert result["rate"] > 0
    assert result["cpu_peak_gflops"] > 0


@pytest.mark.parametrize(("net", "flops"), [("mlp", 25e3), ("notebook", 34e6), ("yolov2", 29e9)])
def test_networks_have_their_documented_flops(net, flops):
    result = report("bench", "network", "--net", net, "--batch", 1, *QUICK)
    assert 1e9 * result["gflops"] / result["rate"] == pytest.approx(flops, 0.04)


def test_the_pytorch_peer_does_the_same_work_on_yolov2(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench/peers")
    peer = runpy.run_path(ROOT / "bench/peers/with_pytorch.py")
    forward = peer["make_yolov2_forward"](Namespace(bfloat16=False, compile=False))
    with FlopCounterMode(display=False) as counter:
        assert forward().shape == (1, 425, 13, 13)
    ours = report("bench", "network", "--net", "yolov2", *QUICK)
    assert counter.get_total_flops() == pytest.approx(1e9 * ours["gflops"] / ours["rate"], 0.001)


def test_the_pytorch_peer_does_the_same_work_on_efficientzero(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "bench/peers")
    peer = runpy.run_path(ROOT / "bench/peers/torch_efficientzero.py")
    step, model = peer["SearchStep"](), peer["EfficientZero"]()
    model.batch_size = 2
    works = {
        "search": lambda: step(torch.rand(1, step.state_size), torch.zeros(1)),
        "learner": lambda: model.make_loss()().backward(),
    }
    for name, work in works.items():
        with FlopCounterMode(display=False) as counter:
            work()
        ours = report("bench", name, "--net", "efficientzero", "--batch", 2, *QUICK)
        # Our count for a learner includes the first layer's input gradient, which no one computes.
        assert counter.get_total_flops() == pytest.approx(1e9 * ours["gflops"] / ours["rate"], 0.02)


@pytest.mark.parametrize("work", ["learner", "selfplay"])
def test_a_python_environment_can_be_timed(work):
    result = report("bench", work, "--net", "cartpole", *sets("env.name=gym:CartPole-v1"), *QUICK)
    assert result["rate"] > 0


def test_a_lone_network_takes_a_precision_and_no_other_setting():
    command = ("bench", "network", "--net", "yolov2", *QUICK)
    assert report(*command, *sets("train.precision=int16"))["precision"] == "int16"
    assert "lone network" in run(*command, *sets("search.simulations=2"), status=2).stderr


def test_the_signature_depends_on_search_settings_and_not_on_threads_or_time():
    signature = report("bench", "search", *QUICK)["signature"]
    assert signature in run("bench", "search", "--threads", 2, "--seconds", 0.05).stdout
    other = report("bench", "search", *QUICK, *sets("search.puct_init=1.3"))
    assert other["signature"] != signature


def test_threads_that_a_setting_gives_are_reported():
    assert report("bench", "search", *sets("train.threads=2"), *QUICK)["threads"] == 2
