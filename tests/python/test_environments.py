"""Training on Gymnasium and PettingZoo environments: spaces, masks, resuming and errors."""

import json
import os
import signal
import traceback
from functools import partial

import gymnasium
import muzero
import numpy as np
import pytest
from conftest import ROOT, metrics_of, report, run
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from muzero._spaces import Codec
from pettingzoo.classic import rps_v2, tictactoe_v3
from toys import SHORT_RUN, FaultyGuess, Guess, GuessWithState, MaskedGuess, SlowGuess

# Settings under which the toy environments are learned.
LEARNING_SETTINGS = {
    **SHORT_RUN,
    "train.env_steps": 6000,
    "train.updates_per_step": 0.1,
    "actor.random_share": 0.2,
    "train.discount": 0.5,
}


def train(env, settings=SHORT_RUN, **options):
    return muzero.train(env=env, settings=settings, verbose=0, threads=2, **options)


def image_space(shape, dtype, max_value):
    """An image space, and a function that draws a number as an image in it."""

    def show(number):
        image = np.zeros(shape, dtype)
        image.reshape(-1)[number::3] = max_value
        return image

    return spaces.Box(0, max_value, shape, dtype), show


SPACES = {
    "huge offset": (spaces.Box(0, 1e7, (1,)), lambda n: np.array([1e6 + 10 * n], np.float32)),
    "tiny": (spaces.Box(0, 1, (), np.float64), lambda n: np.array(1e-9 * n)),
    "bytes, channels first": image_space((2, 12, 14), np.uint8, 255),
    "floats, channels last": image_space((7, 7, 2), np.float32, 40),
    "bool": image_space((4, 5), np.bool_, 1),
    "discrete with a start": (spaces.Discrete(3, start=-5), lambda n: n - 5),
    "multi-discrete": (spaces.MultiDiscrete([2, 3], start=[7, 1]), lambda n: np.array([8, n + 1])),
    "multi-binary": (spaces.MultiBinary(3), lambda n: (np.arange(3) == n).astype(np.int8)),
    "nested": (
        spaces.Dict(
            a=spaces.Tuple([spaces.Discrete(3), image_space((6, 6, 1), np.uint8, 9)[0]]),
            b=image_space((3, 2, 2), np.float32, 1)[0],
        ),
        lambda n: {"a": (n, np.ones((6, 6, 1), np.uint8)), "b": np.ones((3, 2, 2), np.float32)},
    ),
}


@pytest.mark.parametrize("kind", SPACES)
def test_every_kind_of_observation_is_learned_from(kind):
    space, show = SPACES[kind]
    train(partial(Guess, space, show, first_action=10), LEARNING_SETTINGS).save("agent.safetensors")
    agent = muzero.load("agent.safetensors")
    assert [agent.act(show(number)) for number in range(3)] == [10, 11, 12]
    codec = Codec.for_spaces(space, spaces.Discrete(1))
    assert codec.encode(codec.decode(codec.encode(show(2)))) == codec.encode(show(2))


@pytest.mark.parametrize("prize", [1e-5, 1e5])
def test_the_scale_of_rewards_does_not_matter(prize):
    agent = train(partial(Guess, prize=prize), LEARNING_SETTINGS)
    assert [agent.act(number) for number in range(3)] == [0, 1, 2]
    assert agent.plan(0).q[0] == pytest.approx(1.4 * prize, rel=0.35)


@pytest.mark.parametrize("place", ["info", "observation", "method"])
@pytest.mark.parametrize("vector", [False, True])
def test_masks_are_found_and_obeyed(place, vector):
    single = partial(MaskedGuess, place)
    env = partial(SyncVectorEnv, [single] * 3) if vector else single
    assert muzero.evaluate(train(env), env, episodes=5).returns == [3] * 5


@pytest.mark.parametrize("mode", AutoresetMode)
def test_vector_environments_work_in_each_autoreset_mode(mode, tmp_path):
    env = partial(SyncVectorEnv, [Guess] * 3, autoreset_mode=mode)
    agent = train(env, LEARNING_SETTINGS, out="run")
    lines = [line for line in metrics_of(tmp_path / "run") if "episode_length" in line]
    assert {line["episode_length"] for line in lines} == {3}
    result = muzero.evaluate(agent, env, episodes=200)
    assert (result.returns, result.lengths) == ([3] * 200, [3] * 200)


def test_a_natively_vectorized_environment_works(tmp_path):
    env = partial(gymnasium.make_vec, "CartPole-v1", 4, vectorization_mode="vector_entry_point")
    train(env, out="run")
    lines = [line for line in metrics_of(tmp_path / "run") if "episode_length" in line]
    assert lines
    assert all(line["episode_return"] == line["episode_length"] > 7 for line in lines)


def test_values_bootstrap_after_truncation():
    def endless():
        env = MaskedGuess("info")

        def deal_without_counting_steps():
            env.steps = 0
            return Guess.deal(env)

        env.deal = deal_without_counting_steps
        return gymnasium.wrappers.TimeLimit(env, 2)

    agent = train(endless, {**LEARNING_SETTINGS, "replay.capacity": 500})
    assert agent.plan(0, simulations=0).root_value == pytest.approx(2, 0.1)


@pytest.mark.parametrize("workers", [0, 2])
def test_an_environment_with_get_state_resumes_exactly(workers, tmp_path):
    def env():
        return gymnasium.wrappers.TimeLimit(GuessWithState(), 2)

    settings = {**SHORT_RUN, "actor.moves_per_round": 3}
    train(env, settings, out="whole")
    train(env, {**settings, "env.workers": workers}, out="split", env_steps=500)
    train(env, {"env.workers": workers}, out="split", resume=True)
    whole, split = (
        (tmp_path / name / "latest.safetensors").read_bytes() for name in ("whole", "split")
    )
    assert whole[-100_000:] == split[-100_000:]


@pytest.mark.parametrize("workers", [0, 2])
def test_an_exception_arrives_with_its_traceback_after_a_checkpoint(workers):
    settings = {**SHORT_RUN, "train.env_steps": 6000, "env.workers": workers}
    with pytest.raises(ZeroDivisionError, match="simulator broke") as caught:
        train(partial(FaultyGuess, "raise"), settings, out="run")
    text = "".join(traceback.format_exception(caught.value))
    assert "toys.py" in text
    assert "at step 2 of an episode" in text
    lines = []
    with pytest.warns(UserWarning, match="cut short"):
        train(partial(FaultyGuess, None), settings, out="run", resume=True, callback=lines.append)
    assert lines[0]["env_steps"] > 4800


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("shape", r"step 2 of an episode, 'observation' must be numbers of shape \(2,\)"),
        ("nan", "step 2 of an episode, value 0 of 'observation' is NaN"),
        ("reward", "step 2 of an episode, the reward is NaN"),
        ("mask", "step 2 of an episode, the action mask allows no action"),
        ("crash", "worker . died with status 7"),
    ],
)
def test_an_environment_fault_is_reported_with_its_cause(fault, message):
    settings = {**SHORT_RUN, "train.env_steps": 6000, "env.workers": 2 if fault == "crash" else 0}
    with pytest.raises(muzero.EnvironmentFault, match=message):
        train(partial(FaultyGuess, fault), settings)


def with_action_space(space):
    env = Guess()
    env.action_space = space
    return env


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (partial(with_action_space, spaces.Box(0, np.inf)), "action space Box.* is unsupported"),
        ("CartPol-v1", "Did you mean: `CartPole`"),
        (
            partial(Guess, spaces.Dict(note=spaces.Text(5))),
            "observation has no part that is numbers",
        ),
        (
            partial(Guess, spaces.Dict(note=spaces.Sequence(spaces.Discrete(2)))),
            "observation.note is the unsupported",
        ),
        (Guess(), "a class or function that makes environments"),
        (rps_v2.parallel_env, "must take turns"),
        (list, "returned a list"),
    ],
)
def test_an_unsupported_environment_is_refused_before_any_file_is_written(env, message, tmp_path):
    with pytest.raises(muzero.InputError, match=message):
        train(env)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("delay", [0, 0.3])
def test_ctrl_c_saves_and_returns_even_during_a_very_slow_round(delay, monkeypatch, tmp_path):
    def interrupt_once(metrics):
        if metrics["env_steps"] == 800:
            monkeypatch.setattr(SlowGuess, "delay", delay)
            os.kill(os.getpid(), signal.SIGINT)

    settings = {
        **SHORT_RUN,
        "train.env_steps": 1e9,
        "actor.moves_per_round": 100,
        "metrics.every_steps": 1,
    }
    assert train(SlowGuess, settings, out="run", callback=interrupt_once).act(1) in range(3)
    assert (tmp_path / "run/checkpoints/manifest.json").exists()


def test_pettingzoos_tictactoe_learns_to_beat_a_random_player():
    random = np.random.default_rng(0)

    def opponent(observation, mask):
        assert np.array_equal(observation["observation"].any(2).ravel(), ~mask)
        return random.choice(np.flatnonzero(mask))

    agent = train(tictactoe_v3.env, {"train.env_steps": 80_000, "eval.episodes": 0})
    result = muzero.evaluate(agent, tictactoe_v3.env, opponent=opponent)
    assert result.wins > 80
    assert result.losses < 10
    with pytest.raises(muzero.InputError, match="not allowed"):
        muzero.evaluate(agent, tictactoe_v3.env, opponent=lambda observation, mask: 9)


def test_the_command_infers_settings_and_prints_them():
    done = run("train", "gym:FrozenLake-v1", "--env-steps", 500, "--json")
    assert "Inferred for gym:FrozenLake-v1" in done.stderr
    assert json.loads(done.stdout)["run"] == "runs/FrozenLake-v1"
    assert report("eval", "runs/FrozenLake-v1", "--episodes", 3)["episodes"] == 3
    assert report("train", "--resume", "runs/FrozenLake-v1", "--env-steps", 900)["env_steps"] >= 900
    assert "Did you mean" in run("train", "gym:FrozenLak-v1", status=2).stderr


def test_a_run_folder_never_imports_the_python_file_in_its_settings():
    env = f"py:{ROOT / 'tests/python/toys.py'}:GuessWithState"
    run("train", "--env", env, "--out", "run", "--env-steps", 1)
    for words in (["eval", "run"], ["train", "--resume", "run"], ["check", "run"]):
        assert "give it with --env" in run(*words, status=2).stderr
    with pytest.raises(muzero.InputError, match="give it with env="):
        muzero.evaluate(muzero.load("run"))
    assert report("eval", "run", "--env", env)["lengths"] == [3] * 100
    assert report("check", "--env", env)["environment"] == []
    assert (
        "cannot save"
        in report("check", "--env", env.replace("GuessWithState", "Guess"))["environment"][0]
    )
