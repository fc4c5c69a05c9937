"""Tries a GPU: checks every variant against the CPU, trains briefly, and times search and learning
beside plain PyTorch. It writes one JSON file, and exits with 1 if anything failed.

Each step is a process of its own, so that a fault on the card spoils no other step.
"""

import argparse
import json
import math
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from plan import BENCHMARKS, GRAPHS, MODES, ON_TORCH, TRAININGS, VARIANTS, Benchmark, Training

HERE = Path(__file__).resolve().parent
TOTAL_SECONDS = 465
STEP_SECONDS = 120
BENCHMARK_SECONDS = 2
CORES_PER_CHECK = 4
DESCRIBE_MACHINE = """
import json, muzero, sys, torch
on_card = sys.argv[1] != "cpu"
print(json.dumps({"muzero": muzero.__version__, "torch": torch.__version__, "cuda": torch.version.cuda,
                  "card": torch.cuda.get_device_name(sys.argv[1]) if on_card else None}))
"""
TRAIN_OWN_MODULES = """
import json, muzero, sys
from transformer import make_networks
graphs = {"actor.cuda_graph": True, "train.cuda_graph": True}
agent = muzero.train("gym:CartPole-v1", networks=make_networks(), device=sys.argv[1], settings=graphs,
                     env_steps=5000, threads=1, verbose=0)
score = muzero.evaluate(agent, episodes=10).mean_return
print(json.dumps({"mean_return": score}))
assert score > 40, "it plays no better than at random"
"""

Result = dict[str, Any]


class Trial:
    def __init__(self, device: str, folder: Path) -> None:
        self.device, self.folder = device, folder
        self.started = time.monotonic()

    def python(self, *arguments: object) -> Result:
        """The JSON object that the program prints last, with `passed` and any `error`."""
        began = time.monotonic()
        allowed = min(STEP_SECONDS, self.started + TOTAL_SECONDS - began)
        if allowed < 1:
            return {"passed": False, "error": "no time was left"}
        paths = [str(HERE / "packages"), str(HERE), *filter(None, [os.environ.get("PYTHONPATH")])]
        try:
            done = subprocess.run(
                [sys.executable, *map(str, arguments)],
                cwd=self.folder,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
                capture_output=True,
                text=True,
                timeout=allowed,
                check=False,
            )
        except subprocess.TimeoutExpired as stopped:
            said = (stopped.stderr or b"").decode(errors="replace")[-3000:]
            return {"passed": False, "error": f"{said}\nIt was stopped after {allowed:.0f} s."}
        printed = [line for line in done.stdout.splitlines() if line.startswith("{")]
        result: Result = json.loads(printed[-1]) if printed else {}
        result |= {"passed": done.returncode == 0, "step_seconds": time.monotonic() - began}
        return result if result["passed"] else result | {"error": done.stderr[-3000:]}

    def muzero(self, *words: object, settings: Sequence[str]) -> Result:
        sets = [f"--set={setting}" for setting in (*ON_TORCH, *settings)]
        return self.python("-m", "muzero", *words, *sets, "--device", self.device, "--json")

    def check(self, variant: tuple[str, ...]) -> Result:
        preset, *settings = variant
        threads = min(CORES_PER_CHECK, os.cpu_count() or 1)
        return self.muzero("check", preset, "--threads", threads, settings=[*GRAPHS, *settings])

    def train(self, name: str, training: Training) -> Result:
        words = ["train", training.preset, "--out", name, "--env-steps", training.env_steps]
        threads = 1 if self.device == "cpu" else 4
        result = self.muzero(*words, "--threads", threads, settings=training.settings)
        if not result["passed"]:
            return result
        lines = (self.folder / name / "metrics.jsonl").read_text().splitlines()
        losses = [metrics["loss"] for metrics in map(json.loads, lines) if "loss" in metrics]
        reached = training.least_return is None or result["mean_return"] >= training.least_return
        passed = bool(losses) and math.isfinite(losses[-1]) and reached
        return result | {"last_loss": losses[-1] if losses else None, "passed": passed}

    def benchmark(self, benchmark: Benchmark) -> dict[str, Result]:
        work, net, batch, batch_on_cpu = benchmark
        batch = batch_on_cpu if self.device == "cpu" else batch
        weights = self.folder / f"{net}.safetensors"
        words = ["bench", work, "--net", net, "--batch", batch, "--seconds", BENCHMARK_SECONDS]
        export = ["--export", weights] if work == "search" else []
        results = {
            mode: self.muzero(*words, *(export if mode == "eager" else []), settings=settings)
            for mode, settings in MODES.items()
            if self.device != "cpu" or mode != "graph, bfloat16"
        }
        peer = (
            [HERE / "with_pytorch_search.py", weights]
            if work == "search"
            else [HERE / "with_pytorch.py", work, net]
        )
        results["plain PyTorch"] = self.python(*peer, BENCHMARK_SECONDS, self.device, batch)
        return results


def try_device(trial: Trial, out: Path) -> bool:
    report: Result = {"device": trial.device, "python": platform.python_version(), "passed": False}
    verdicts = []

    def note(section: str, name: str, result: Result) -> None:
        """The file is written after every step, so that a run that is cut off loses nothing."""
        report.setdefault(section, {})[name] = result
        report["seconds"] = time.monotonic() - trial.started
        verdicts.append(result["passed"])
        out.write_text(json.dumps(report, indent=1))
        rate = f", {result['rate']:,.1f} a second" if "rate" in result else ""
        print(f"{name}: {'ok' if result['passed'] else 'FAILED'}{rate}", flush=True)
        if "error" in result:
            print(result["error"], file=sys.stderr)

    note("machine", "versions", trial.python("-c", DESCRIBE_MACHINE, trial.device))
    if not all(verdicts):
        return False
    with ThreadPoolExecutor(max((os.cpu_count() or 1) // CORES_PER_CHECK, 1)) as pool:
        for name, result in zip(VARIANTS, pool.map(trial.check, VARIANTS.values()), strict=True):
            note("checks", name, result)
    for name, training in TRAININGS.items():
        note("trainings", name, trial.train(name, training))
    note("trainings", "own modules", trial.python("-c", TRAIN_OWN_MODULES, trial.device))
    for benchmark in BENCHMARKS:
        for mode, result in trial.benchmark(benchmark).items():
            note("benchmarks", f"{benchmark.work} {benchmark.net}, {mode}", result)
    report["passed"] = all(verdicts)
    out.write_text(json.dumps(report, indent=1))
    print(
        f"{sum(verdicts)} of {len(verdicts)} steps passed in {report['seconds']:.0f} s: see {out}"
    )
    return all(verdicts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda", help="cuda, cuda:N or cpu")
    parser.add_argument("--out", type=Path, default=Path("gpu.json"), help="the file to write")
    options = parser.parse_args()
    options.out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if try_device(Trial(options.device, Path(scratch)), options.out) else 1)
