import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from conftest import metrics_of, report, run, sets, wait_for

MPIRUN = [
    "mpirun",
    "--allow-run-as-root",
    "--oversubscribe",
    "--bind-to",
    "none",
    "--mca",
    "pml",
    "ob1",
    "--mca",
    "btl",
    "self,sm",
]
ENDLESS = [
    "cartpole",
    "--out",
    "run",
    *sets(
        "train.env_steps=1e9",
        "metrics.every_steps=2000",
        "checkpoint.seconds=0.3",
        "cluster.timeout=3",
    ),
]


def mpirun(ranks, *words, status=0):
    done = subprocess.run(
        [*MPIRUN, "-n", str(ranks), *map(str, words)],
        capture_output=True,
        text=True,
        check=False,
        timeout=200,
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done


def train(ranks, *words):
    return json.loads(mpirun(ranks, "muzero", "train", *words, "--json").stdout)


def logged_steps():
    lines = Path("run/metrics.jsonl").read_text().split("\n")
    return json.loads(lines[-2])["env_steps"] if len(lines) > 1 else 0


@pytest.fixture
def start():
    """Gives a function that starts a job, in which rank N writes its process id to `pidN`."""
    jobs = []

    def start_job(ranks, *words, options=()):
        script = 'echo $$ > pid$OMPI_COMM_WORLD_RANK; exec muzero train "$@"'
        command = [*MPIRUN, *options, "-n", str(ranks), "sh", "-c", script, "sh", *map(str, words)]
        jobs.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        )
        wait_for(
            lambda: Path("run/latest.safetensors").exists() and logged_steps() > 0,
            seconds=60,
            interval=0.05,
        )
        return jobs[-1]

    yield start_job
    for job in jobs:
        job.terminate()


def signal_rank(rank, number):
    os.kill(int(Path(f"pid{rank}").read_text()), number)


def test_the_shared_state_suite_passes_over_mpi():
    assert (
        mpirun(3, "muzero_tests", "--gtest_filter=Shared.*", "--gtest_color=no").stdout.count(
            "[  PASSED  ] 7 tests"
        )
        == 3
    )


@pytest.mark.parametrize("learners", [1, 2])
def test_cartpole_learns(learners):
    result = train(
        3,
        "cartpole",
        "--out",
        "run",
        "--trace",
        "trace.json",
        *sets(f"cluster.learners={learners}"),
    )
    assert report("eval", "run")["mean_return"] >= 475
    assert result["updates"] == pytest.approx(0.06 * result["env_steps"], rel=0.01)
    assert result["phase_seconds"]["select"] > 0
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert {event["args"]["name"] for event in events if event["name"] == "process_name"} == {
        "rank 0",
        "rank 1",
        "rank 2",
    }


def test_ranks_hand_over_to_python_for_the_pytorch_back_end():
    options = sets(
        "train.backend=torch",
        "actor.backend=torch",
        "cluster.learners=2",
        "train.env_steps=6000",
        "train.updates_per_step=0.02",
        "eval.episodes=0",
    )
    first = train(3, "cartpole", "--out", "run", "--env-steps", 3000, *options)
    resumed = train(3, "--resume", "run")
    assert 0 < first["updates"] < resumed["updates"]
    assert first["weights_sha256"] != resumed["weights_sha256"]


def test_a_run_resumes_on_any_number_of_ranks_with_its_whole_replay():
    options = sets(
        "train.env_steps=30000",
        "reanalyse.share=0.3",
        "replay.priority_exponent=0.5",
        "eval.episodes=0",
    )
    train(
        4,
        "2048-stochastic",
        "--out",
        "run",
        "--env-steps",
        3000,
        *options,
        *sets("cluster.learners=2", "actor.games=12"),
    )
    for ranks, learners, stop in [(3, 2, 5000), (1, 1, 7000), (5, 3, 9000), (2, 1, 11_000)]:
        train(ranks, "--resume", "run", "--env-steps", stop, *sets(f"cluster.learners={learners}"))
        last = metrics_of(Path("run"))[-1]
        assert last["env_steps"] >= stop
        # Only the latest moves of the open episodes cannot be drawn yet.
        assert 0 <= last["env_steps"] - last["replay_steps"] <= 12 * 12
    assert sum(line.get("reanalysed", 0) for line in metrics_of(Path("run"))) == pytest.approx(
        11_000 * 3 / 7, rel=0.1
    )


def test_only_the_coordinator_needs_the_folder_and_the_mazes():
    run("maze", "generate", "--grid", 5, "-n", 20, "-o", "mazes.zanj")
    Path("elsewhere").mkdir()
    for words in (
        ["maze", "--out", "run", *sets("env.dataset=mazes.zanj", "train.env_steps=2000")],
        ["--resume", "run", "--env-steps", 4000],
    ):
        mpirun(
            1,
            "muzero",
            "train",
            *words,
            ":",
            "-n",
            2,
            "--wdir",
            Path("elsewhere").resolve(),
            "muzero",
            "train",
            *words,
        )
    assert logged_steps() >= 4000
    assert not list(Path("elsewhere").iterdir())


def test_a_python_environment_trains_on_several_ranks():
    assert train(2, "gym:CartPole-v1", "--out", "run", "--env-steps", 4000)["updates"] > 0


def test_ranks_with_different_settings_refuse_to_start():
    words = ["muzero", "train", "cartpole", "--out", "run"]
    done = mpirun(2, *words, ":", "-n", 1, *words, "--set", "train.td_steps=7", status=2)
    assert "rank 2 was given another train.td_steps" in done.stderr
    assert "leave none to act" in mpirun(2, *words, "--set", "cluster.learners=2", status=2).stderr
    assert not Path("run").exists()


def test_a_slow_actor_changes_neither_the_pace_nor_the_age_of_weights(start):
    job = start(3, *ENDLESS)
    for _ in range(5):
        signal_rank(2, signal.SIGSTOP)
        time.sleep(0.3)
        signal_rank(2, signal.SIGCONT)
        time.sleep(0.05)
    signal_rank(0, signal.SIGTERM)
    assert job.wait(30) == 0
    per_round = 32 * 4 * 0.06
    for line in metrics_of(Path("run")):
        assert 0 <= 0.06 * (line["env_steps"] - 500) - line["updates"] <= 2 * per_round + 1
        assert line["weights_age"] <= 3 * per_round + 1


def test_fault_tolerant_training_goes_on_without_a_killed_actor(start):
    job = start(4, *ENDLESS, *sets("cluster.learners=2"), options=["--with-ft", "ulfm"])
    signal_rank(3, signal.SIGKILL)
    goal = logged_steps() + 20_000
    wait_for(lambda: logged_steps() > goal, seconds=60, interval=0.05)
    signal_rank(0, signal.SIGTERM)
    assert "rank 3, an actor, has died" in job.communicate(timeout=30)[0]
    assert (
        report("train", "--resume", "run", "--env-steps", logged_steps() + 5000)["env_steps"] > goal
    )


@pytest.mark.parametrize(
    ("rank", "number", "options", "message"),
    [
        (2, signal.SIGKILL, [], "rank 2"),
        (2, signal.SIGSTOP, [], "rank 2 has been silent"),
        (0, signal.SIGSTOP, [], "rank 0 has been silent"),
        (0, signal.SIGKILL, ["--with-ft", "ulfm"], "rank 0, a learner, has died"),
    ],
)
def test_any_other_fault_ends_the_job_and_names_the_rank(start, rank, number, options, message):
    job = start(3, *ENDLESS, options=options)
    signal_rank(rank, number)
    assert message in job.communicate(timeout=30)[0]
    assert job.returncode != 0
    assert train(2, "--resume", "run", "--env-steps", logged_steps() + 1000)["updates"] > 0


STUCK = """
import os, time, gymnasium
class Stuck(gymnasium.Wrapper):
    def step(self, action):
        if os.path.exists("hang") and os.environ["OMPI_COMM_WORLD_RANK"] == "1":
            time.sleep(1000)
        return super().step(action)
def make():
    return Stuck(gymnasium.make("CartPole-v1"))
"""


def test_an_environment_that_hangs_ends_the_job(start):
    Path("stuck.py").write_text(STUCK)
    job = start(2, *ENDLESS, "--env", "py:stuck.py:make")
    Path("hang").touch()
    assert "rank 1 hangs" in job.communicate(timeout=30)[0]
    assert job.returncode != 0
