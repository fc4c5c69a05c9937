"""Searching the user's own simulator: when it is chosen, and acting through it."""

import pickle
import random
import runpy
import threading
import time
import warnings

import gymnasium
import muzero
import numpy as np
import pytest
import torch
from conftest import ROOT, made_once, report, run, settings_of
from gymnasium import spaces
from toys import SHORT_RUN

Routing = runpy.run_path(ROOT / "examples/routing.py")["Routing"]
QUICK = {key: value for key, value in SHORT_RUN.items() if key != "train.env_steps"}


class Lock(gymnasium.Env):
    """Shows a code of three bits and how many have been entered. Only the whole code pays."""

    observation_space = spaces.Box(0, 3, (5,), np.float32)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.code, self.entered = self.np_random.integers(2, size=3).tolist(), []
        return self.observe(), {}

    def is_right(self):
        return self.entered == self.code[: len(self.entered)]

    def observe(self):
        return np.array([*self.code, len(self.entered), self.is_right()], np.float32)

    def step(self, action):
        self.entered.append(int(action))
        done = len(self.entered) == 3
        return self.observe(), float(done and self.is_right()), done, False, {}


class LockWithState(Lock):
    def get_state(self):
        return self.code, self.entered

    def set_state(self, state):
        self.code, self.entered = state


class SecretLock(LockWithState):
    def observe(self):
        return np.array([0, 0, 0, len(self.entered), 0], np.float32)


class SlowLock(LockWithState):
    def step(self, action):
        time.sleep(0.0012)
        return super().step(action)


class ForgetfulLock(LockWithState):
    def set_state(self, state):
        self.entered = state[1]


class LockWithAHandle(LockWithState):
    def __init__(self):
        self.handle = threading.Lock()


def train_briefly(env, settings=None, **options):
    """Stops at the first metrics, since a limit on the steps would say that they are scarce."""
    settings = {**QUICK, "metrics.every_steps": 200, **(settings or {})}
    return muzero.train(env=env, settings=settings, callback=lambda _: False, **options)


def network_of(folder):
    return settings_of(folder)["network"]


@pytest.fixture(scope="session")
def lock_run(tmp_path_factory):
    folder = made_once(
        tmp_path_factory, "lock", lambda to: train_briefly(LockWithState, out=to / "run")
    )
    return folder / "run"


@pytest.mark.parametrize(
    ("env", "options", "real_rules", "reason"),
    [
        (LockWithState, {}, True, "hides nothing"),
        (SecretLock, {}, False, "hides part of the state"),
        (SlowLock, {"settings": {"env.workers": 0}}, False, "over a millisecond"),
        (LockWithState, {"env_steps": 500}, False, "the steps are limited"),
        (ForgetfulLock, {}, False, "went on differently"),
    ],
)
def test_inferred_settings_say_which_model_and_why(env, options, real_rules, reason, capfd):
    with warnings.catch_warnings(action="ignore"):
        train_briefly(env, out="run", **options)
    assert network_of("run")["real_rules"] == real_rules
    assert reason in " ".join(capfd.readouterr().err.split())


def test_without_a_state_the_real_rules_are_searched_only_on_request():
    train_briefly(Lock, out="unasked")
    assert not network_of("unasked")["real_rules"]
    agent = train_briefly(Lock, {"network.real_rules": True})
    assert muzero.evaluate(agent, Lock, episodes=16, simulations=60).mean_return == 1


def test_a_deep_copy_that_shares_its_state_is_refused():
    class Shared(Lock):
        def __deepcopy__(self, memo):
            twin = Shared()
            vars(twin).update(vars(self))
            return twin

    with pytest.raises(muzero.InputError, match="copy.deepcopy"):
        train_briefly(Shared, {"network.real_rules": True})


@pytest.mark.parametrize("make_env", [Lock, LockWithState, LockWithAHandle])
@pytest.mark.parametrize("budget", [{"simulations": 60}, {"simulations": 200, "time": 60}])
def test_act_searches_the_environment_and_leaves_it_unchanged(lock_run, make_env, budget):
    agent, env = muzero.load(lock_run), gymnasium.wrappers.RecordEpisodeStatistics(make_env())
    for seed in range(6):
        observation, _ = env.reset(seed=seed)
        for move in range(3):
            generator_state = env.np_random.bit_generator.state
            action = agent.act(observation, env=env, **budget)
            assert len(env.unwrapped.entered) == env.episode_lengths == move
            assert env.np_random.bit_generator.state == generator_state
            observation, reward, *_ = env.step(action)
        assert reward == 1


def test_a_search_neither_foresees_nor_uses_up_a_global_generator(lock_run):
    class Gamble(LockWithState):
        def step(self, action):
            return self.observe(), float(action == random.randrange(2)), True, False, {}

    agent, env = muzero.load(lock_run), Gamble()
    observation, _ = env.reset(seed=0)
    before = random.getstate()
    plan = agent.plan(observation, env=env, simulations=600)
    assert random.getstate() == before
    assert plan.q == pytest.approx([0.5, 0.5], abs=0.15)


def test_a_session_keeps_its_subtree(lock_run):
    session, env = muzero.load(lock_run).session(), LockWithState()
    first = session.plan(env.reset(seed=0)[0], env=env, simulations=100)
    observation, *_ = env.step(first.action)
    second = session.plan(observation, env=env, simulations=10)
    assert second.visits.sum() == first.visits[first.action] - 1 + 10
    restored = pickle.loads(pickle.dumps(session))
    assert restored.plan(observation, env=env, simulations=10).visits.sum() == 10


def test_without_an_environment_the_agent_warns_and_acts_without_search(lock_run):
    agent = muzero.load(lock_run)
    observation, _ = Lock().reset(seed=0)
    with pytest.warns(UserWarning, match="env=env") as warned:
        actions = [agent.act(observation), *agent.act_batch([observation, observation])]
    assert len(warned) == 1
    assert actions == [agent.act(observation, simulations=0)] * 3
    networks = agent.to_torch()
    latent = networks["representation"](torch.tensor(observation)[None])
    following, *_ = networks["dynamics"](latent, torch.tensor([1]))
    assert following.shape == latent.shape


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"env": Lock}, "not its id or factory"),
        ({"env": gymnasium.make("CartPole-v1")}, "does not have the agent's observations"),
        ({"time": 0}, "positive number of seconds"),
        ({"time": float("nan")}, "positive number of seconds"),
    ],
)
def test_act_refuses_what_it_cannot_search(lock_run, options, words):
    with pytest.raises(muzero.InputError, match=words):
        muzero.load(lock_run).act(np.zeros(5, np.float32), **options)


def test_a_learned_model_takes_a_time_limit_too(cartpole, tictactoe):
    plan = muzero.load(cartpole[0]).plan(np.zeros(4, np.float32), time=60, simulations=3000)
    assert plan.visits.sum() == 3000
    assert report("eval", tictactoe[0], "--move-time", "2ms", "--episodes", 2)["episodes"] == 2
    assert "--move-time" in run("eval", tictactoe[0], "--move-time", "soon", status=2).stderr


def test_rows_of_entities_get_attention_and_a_policy_output_for_each_row():
    agent = train_briefly(lambda: Routing(6), out="run")
    network = network_of("run")
    assert network["policy_per_cell"]
    assert "attention" in [layer["type"] for layer in network["representation"]]
    env = Routing(6)
    (observation, _), visited = env.reset(seed=0), []
    for _ in range(5):
        visited.append(agent.act(observation, env=env))  # The mask comes from the environment.
        observation, *_ = env.step(visited[-1])
    assert sorted(visited) == [1, 2, 3, 4, 5]
