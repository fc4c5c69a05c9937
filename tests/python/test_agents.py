import copy
import multiprocessing
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import gymnasium
import muzero
import numpy as np
import pytest
import torch
from conftest import metrics_of, report, run
from toys import SHORT_RUN, Guess

OBSERVATIONS = np.random.default_rng(0).normal(0, 0.05, (200, 4)).astype(np.float32)


def test_a_native_agent_balances_gymnasiums_pole(cartpole):
    agent = muzero.load(cartpole[0])
    env = gymnasium.make("CartPole-v1")
    total = 0
    for seed in range(100):
        observation, _ = env.reset(seed=seed)
        terminated = truncated = False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, _ = env.step(agent.act(observation))
            total += reward
    assert total / 100 >= 475


def test_a_saved_agent_acts_the_same_alone_on_threads_and_in_batches(cartpole):
    muzero.load(cartpole[0], weights="best").save("agent.safetensors")
    agent = muzero.load("agent.safetensors", threads=3)
    alone = [agent.act(row) for row in OBSERVATIONS]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(agent.act, OBSERVATIONS)) == alone
    assert agent.act_batch(OBSERVATIONS).tolist() == alone
    assert set(alone) == {0, 1}
    assert agent.act_batch(OBSERVATIONS, action_mask=[[False, True]] * 200).all()
    assert agent.plan(OBSERVATIONS[0], simulations=30).visits.sum() == 30


@pytest.mark.parametrize(
    ("observation", "options", "message"),
    [
        ([0, 0, 0], {}, r"shape \(4,\)"),
        ([0, 0, np.nan, 0], {}, "value 2 of 'observation' is NaN"),
        ([0] * 4, {"action_mask": [0, 0]}, "allows no action"),
        ([0] * 4, {"action_mask": [1]}, r"mask must have shape \(2,\)"),
        ([0] * 4, {"simulations": -1}, "simulations must be"),
    ],
)
def test_a_bad_argument_of_act_is_refused_with_its_cause(cartpole, observation, options, message):
    with pytest.raises(ValueError, match=message):
        muzero.load(cartpole[0]).act(observation, **options)


def test_a_session_holds_the_history():
    agent = muzero.train(env=Guess, settings={**SHORT_RUN, "network": {"history": 2}}, verbose=0)
    with pytest.warns(UserWarning, match="use agent.session"):
        assert agent.act(0) == agent.session().act(0)
    session = agent.session()
    first, _, second = (session.plan(number).root_value for number in (0, 1, 0))
    session.reset()
    assert session.plan(0).root_value == first != second


def test_a_session_uses_the_actions_that_were_really_played():
    settings = {**SHORT_RUN, "network": {"history": 2, "action_history": True}}
    agent = muzero.train(env=Guess, settings=settings, verbose=0)

    def value_after(*calls):
        session = agent.session()
        for call in calls:
            call(session)
        return session.plan(2).root_value

    def forced(action):
        return lambda session: session.act(1, action_mask=np.arange(3) == action)

    assert value_after(forced(0)) != value_after(forced(1))
    assert value_after(forced(0), lambda session: session.played(1)) == value_after(forced(1))
    with_unsearched_move = value_after(forced(0), lambda session: session.played(2, observation=1))
    assert with_unsearched_move == value_after(forced(0), forced(2))
    with pytest.warns(UserWarning, match="has missed"):
        agent.session().played(1)
    with pytest.raises(muzero.InputError, match="not one of the 3 actions"):
        agent.session().played(3)


def actions_of(agent):
    return agent.act_batch(OBSERVATIONS).tolist()


def test_an_agent_pickles_copies_and_reaches_other_processes(cartpole):
    agent = muzero.load(cartpole[0], threads=2)
    expected = actions_of(agent)
    assert actions_of(pickle.loads(pickle.dumps(agent))) == expected
    assert actions_of(copy.deepcopy(agent)) == expected
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(1) as pool:
            assert pool.apply(muzero.Agent.act_batch, [agent, OBSERVATIONS]).tolist() == expected

    class UsesAgent(Guess):
        def step(self, action):
            return super().step(agent.act(OBSERVATIONS[self.number]))

    settings = {**SHORT_RUN, "train.env_steps": 50, "env.workers": 1}
    assert muzero.train(env=UsesAgent, settings=settings, verbose=0).act(0) in range(3)


def test_repeated_episodes_are_counted(cartpole, tictactoe):
    assert report("eval", cartpole[0], "--episodes", 10)["distinct_episodes"] == 10
    assert "distinct" not in run("eval", cartpole[0], "--episodes", 10).stderr
    assert "episodes were distinct" in run("eval", tictactoe[0], "--episodes", 5000).stderr
    # Four numbers are dealt, each one of three, and every episode scores the same.
    agent = muzero.train(env=Guess, settings={**SHORT_RUN, "train.env_steps": 1}, verbose=0)
    with pytest.warns(UserWarning, match="only 81 of the 2000 episodes were distinct"):
        result = muzero.evaluate(agent, lambda: Guess(prize=0), episodes=2000)
    assert result.distinct_episodes == 81


def test_noise_varies_the_action():
    agent = muzero.train("tictactoe", env_steps=1, settings={"train.env_steps": 1}, verbose=0)
    assert len({agent.act(np.zeros((3, 3, 3)), deterministic=False) for _ in range(40)}) > 3


def test_a_callback_sees_the_metrics_and_stops_the_run(tmp_path):
    seen = []

    def callback(metrics):
        seen.append(metrics)
        return len(seen) < 5

    muzero.train("cartpole", out="run", callback=callback, verbose=0)
    assert [line["env_steps"] for line in seen] == [
        line["env_steps"] for line in metrics_of(tmp_path / "run")
    ]
    assert len(seen) == 5
    with pytest.raises(KeyError):
        muzero.train("cartpole", out="failed", callback=lambda metrics: metrics["absent"])
    assert (tmp_path / "failed/latest.safetensors").exists()


def test_evaluations_can_use_another_environment(tmp_path):
    muzero.train(
        env=Guess, eval_env=lambda: Guess(prize=-1.0), settings=SHORT_RUN, out="run", verbose=0
    )
    assert metrics_of(tmp_path / "run")[-1]["eval_return"] < 0


def test_agents_play_opponents_and_each_other(tictactoe):
    agent = muzero.load(tictactoe[0])
    assert muzero.evaluate(agent, opponent="perfect", episodes=20).draws == 20
    mirror = muzero.evaluate(agent, opponent=agent)
    assert mirror == muzero.evaluate(agent, opponent=tictactoe[0])
    assert mirror.wins == mirror.losses > 0


CONVOLUTIONAL = {
    "representation": [
        {"type": "conv", "units": 4, "norm": "batch", "activation": "leaky_relu", "name": "a"},
        {"type": "max_pool", "kernel": 3, "stride": 1, "padding": 1},
        {"type": "concat", "from": "a"},
        {"type": "avg_pool", "stride": 1, "padding": 1},
        {"type": "space_to_depth"},
        {"type": "rescale"},
    ],
    "dynamics": [
        {"type": "conv", "units": 32, "name": "hidden"},
        {"type": "residual", "norm": "layer"},
    ],
}
ON_A_BOARD = {
    "action_encoding": "board",
    "end_head": True,
    "match_latents": True,
    "representation": [],
    "dynamics": [{"type": "conv", "units": 3, "name": "hidden"}],
}


@pytest.mark.parametrize("kind", ["inferred", "convolutional", "on a board"])
def test_to_torch_gives_the_same_outputs(kind):
    settings = {**SHORT_RUN, "search.algorithm": "puct"}
    if kind == "inferred":
        agent = muzero.train("gym:CartPole-v1", settings=settings, verbose=0)
        observation = OBSERVATIONS[0]
    else:
        network = CONVOLUTIONAL if kind == "convolutional" else ON_A_BOARD
        agent = muzero.train("tictactoe", settings={**settings, "network": network}, verbose=0)
        observation = np.eye(3, dtype=np.uint8)[np.arange(9).reshape(3, 3) % 3]
    generator = torch.get_rng_state()
    networks = agent.to_torch()
    assert torch.equal(generator, torch.get_rng_state())
    latent = networks["representation"](torch.tensor(observation)[None])
    logits, value = networks["prediction"](latent)
    unsearched = agent.plan(observation, simulations=0)
    assert unsearched.policy == pytest.approx(logits.softmax(1)[0].tolist(), abs=1e-5)
    assert unsearched.root_value == pytest.approx(value.item(), rel=1e-4)
    once = agent.plan(observation, simulations=1)
    latent, reward, discount = networks["dynamics"](latent, torch.tensor([once.action]))
    q = reward + discount * networks["prediction"](latent)[1]
    assert once.q[once.action] == pytest.approx(q.item(), rel=1e-4, abs=1e-6)


def test_to_torch_takes_the_differences_between_frames_itself():
    network = {"history": 2, "history_differences": True}
    agent = muzero.train("cartpole", settings={**SHORT_RUN, "network": network}, verbose=0)
    session = agent.session()
    unsearched = [session.plan(observation, simulations=0) for observation in OBSERVATIONS[:2]][-1]
    networks = agent.to_torch()
    latent = networks["representation"](torch.tensor(np.concatenate(OBSERVATIONS[:2]))[None])
    assert unsearched.root_value == pytest.approx(
        networks["prediction"](latent)[1].item(), rel=1e-4
    )


WITH_TORCH = """
{}
import muzero
settings = {{"train.backend": "torch", "train.env_steps": 1500, "eval.episodes": 0}}
muzero.train("cartpole", settings=settings, threads=2)
import torch
torch.manual_seed(5)
torch.set_num_threads(1)
before = torch.get_rng_state()
with torch.no_grad():
    muzero.train("cartpole", settings=settings, threads=2)
assert torch.get_num_threads() == 1 and torch.equal(before, torch.get_rng_state())
"""


@pytest.mark.parametrize("first_line", ["", "import torch"])
def test_torch_may_be_imported_before_or_after_and_keeps_its_global_state(first_line):
    subprocess.run([sys.executable, "-c", WITH_TORCH.format(first_line)], check=True)


def test_an_agent_needs_neither_torch_nor_gymnasium(cartpole):
    script = f"""
import sys
sys.modules["torch"] = sys.modules["gymnasium"] = None
import muzero
assert muzero.load({str(cartpole[0])!r}).act([0, 0, 0.1, 0.5]) == 1
assert "libtorch" not in open("/proc/self/maps").read()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
