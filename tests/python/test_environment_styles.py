"""Environments in the styles that people write. Each works, or is refused with the reason."""

import copy
import json
import signal
import warnings
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

import gymnasium
import muzero
import numpy as np
import pytest
from conftest import report, run
from gymnasium import spaces, wrappers
from gymnasium.vector import AsyncVectorEnv, SyncVectorEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper, TerminateIllegalWrapper
from toys import SHORT_RUN, Guess, GuessWithState, MaskedGuess, TwoPlayerGame

TINY = {**SHORT_RUN, "train.env_steps": 200}
SINGLE_GAME = {**TINY, "actor.games": 1, "eval.episodes": 0}
pytestmark = pytest.mark.filterwarnings("ignore:.*were distinct")


def train(env, settings=TINY, **options):
    return muzero.train(env=env, settings=settings, verbose=0, threads=2, **options)


def refusal_message(env, settings=TINY):
    """The message of the error that training must raise before it writes any file."""
    before = set(Path().iterdir())
    with pytest.raises(muzero.Error) as caught:
        train(env, settings)
    assert set(Path().iterdir()) == before
    return str(caught.value)


def training_warnings(env, settings=TINY, **options):
    """Trains, and returns the text of all the warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        train(env, settings, **options)
    return " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("wrap", [lambda env: env, wrappers.RecordEpisodeStatistics])
def test_one_shared_environment_serves_one_game_at_a_time(wrap):
    shared = Guess()
    assert "already in use" in refusal_message(lambda: wrap(shared))
    assert "eval.episodes = 0" in refusal_message(lambda: wrap(shared), {**TINY, "actor.games": 1})
    agent = train(lambda: wrap(shared), SINGLE_GAME)
    assert muzero.evaluate(agent, lambda: wrap(shared)) == muzero.evaluate(agent, Guess)


class ExclusiveDevice(Guess):
    """Like real hardware, it cannot be opened while it is already open."""

    in_use = False

    def __init__(self):
        if ExclusiveDevice.in_use:
            raise OSError("the port is busy")
        ExclusiveDevice.in_use = True
        super().__init__()

    def close(self):
        ExclusiveDevice.in_use = False


def test_hardware_that_opens_only_once_needs_a_single_game():
    assert "the port is busy" in refusal_message(ExclusiveDevice)
    assert "actor.games = 1" in refusal_message(ExclusiveDevice, {**TINY, "actor.games": 1})
    assert (
        muzero.evaluate(train(ExclusiveDevice, SINGLE_GAME), ExclusiveDevice, episodes=5).lengths
        == [3] * 5
    )
    assert not ExclusiveDevice.in_use
    env = ["check", "--env", f"py:{__file__}:ExclusiveDevice"]
    assert "actor.games = 1" in run(*env, status=2).stderr
    assert report(*env, "--set", "actor.games=1")["passed"]


def test_games_that_share_a_class_variable_get_a_warning():
    class Shared(Guess):
        def deal(self):
            Shared.dealt = (Shared.dealt + 1) % 3 if self.steps else 0
            self.number = Shared.dealt
            return self.number

    assert "share a global or class variable" in training_warnings(Shared)


class ResetWithoutInfo(Guess):
    def reset(self, **options):
        return super().reset(**options)[0]


class ResetWithoutSeed(Guess):
    def reset(self):
        return super().reset()


class StepWithFourValues(Guess):
    def step(self, action):
        return *super().step(action)[:3], {}


@pytest.mark.parametrize("kind", [ResetWithoutInfo, ResetWithoutSeed, StepWithFourValues])
@pytest.mark.parametrize(
    "wrap", [lambda env: env, partial(wrappers.TimeLimit, max_episode_steps=9)]
)
def test_the_old_gym_style_is_refused(kind, wrap):
    assert "old Gym style" in refusal_message(lambda: wrap(kind()))


def test_the_command_refuses_the_old_gym_style_with_a_preset_too():
    for command in ("train", "check"):
        stderr = run(
            command, "cartpole", "--env", f"py:{__file__}:StepWithFourValues", status=2
        ).stderr
        assert stderr.startswith("muzero: step() is in the old Gym style")


def test_the_old_gym_package_is_refused():
    assert "shimmy" in refusal_message(type("Env", (), {"__module__": "gym.core"}))


class CustomMask(Guess):
    """Only the right answer is legal, and the mask is invalid once the episode has ended.

    `place` is where the mask is: "name()" for a method, ".name" for an attribute, and otherwise a
    key of the info. `convert` changes the mask's type. With ".action_masks", the info is None.
    """

    def __init__(self, convert=lambda mask: mask, place="action_mask"):
        super().__init__()
        self.convert, self.place = convert, place

    def mask(self):
        return self.convert(np.arange(3) == self.number)

    def info(self):
        if self.place.endswith("()"):
            setattr(self, self.place[:-2], self.mask)
        elif self.place.startswith("."):
            setattr(self, self.place[1:], self.mask() if self.steps < 3 else [])
        else:
            return {self.place: self.mask() if self.steps < 3 else []}
        return {} if self.place.endswith("()") or self.place == ".action_mask" else None

    def reset(self, **options):
        return super().reset(**options)[0], self.info()

    def step(self, action):
        return *super().step(action)[:4], self.info()


@pytest.mark.parametrize(
    "options",
    [
        {"convert": lambda mask: mask.tolist()},
        {"convert": lambda mask: tuple(mask.astype(np.float16))},
        {"convert": lambda mask: mask.astype(object)},
        {"convert": lambda mask: mask[None].astype(np.int8)},
        *(
            {"place": place}
            for place in ("action_masks", "action_mask()", ".action_mask", ".action_masks")
        ),
    ],
)
def test_masks_of_other_types_and_in_other_places_are_obeyed(options):
    env = partial(CustomMask, **options)
    assert muzero.evaluate(train(env), env, episodes=10).returns == [3] * 10


@pytest.mark.parametrize(
    ("convert", "message"),
    [
        (lambda mask: np.where(mask, 0, -np.inf), "mask == 0"),
        (lambda mask: np.where(mask, 0, -1e9), "mask == 0"),
        (lambda mask: np.where(mask, 1, np.nan), "has nan"),
        (lambda mask: np.where(mask, "yes", "no"), "not numbers"),
        (np.flatnonzero, "one entry for each action"),
        (lambda mask: [0, 1, 2], "a list of actions"),
    ],
)
def test_an_invalid_mask_is_refused(convert, message):
    assert message in refusal_message(partial(CustomMask, convert))


def test_a_mask_that_will_not_be_read_gets_a_warning():
    assert "'legal_actions' is not read" in training_warnings(
        partial(CustomMask, place="legal_actions")
    )
    hidden = Guess(
        spaces.Dict(action_mask=spaces.MultiBinary(3)),
        lambda _: {"action_mask": np.ones(3, np.int8)},
    )
    assert "a wrapper hides" in training_warnings(
        lambda: wrappers.FlattenObservation(copy.deepcopy(hidden))
    )


def vector_of(kind, env):
    return lambda: kind([env] * 2)


@pytest.mark.parametrize(
    "env",
    [
        vector_of(SyncVectorEnv, partial(CustomMask, place="action_mask()")),
        vector_of(SyncVectorEnv, partial(CustomMask, place=".action_mask")),
        vector_of(AsyncVectorEnv, partial(CustomMask, place="action_masks()")),
        lambda: wrappers.vector.DictInfoToList(SyncVectorEnv([partial(MaskedGuess, "info")] * 2)),
    ],
)
def test_vector_environments_obey_the_same_masks(env):
    assert muzero.evaluate(train(env), env, episodes=10).returns == [3] * 10


def test_vector_environments_get_the_same_warnings():
    unread = partial(CustomMask, place="get_action_mask()")
    assert "'get_action_mask' is not read" in training_warnings(vector_of(SyncVectorEnv, unread))
    assert "normalises" in training_warnings(vector_of(SyncVectorEnv, normalised))


def test_an_agent_trained_with_masks_warns_when_given_none(recwarn):
    train(CustomMask).save("masked.safetensors")
    agent, plain = muzero.load("masked.safetensors"), train(Guess)
    recwarn.clear()
    agent.act(0, action_mask=[1, 0, 0])
    plain.act(0)
    assert not recwarn
    for ask in (
        agent.act,
        agent.session().plan,
        lambda observation: agent.act_batch([observation]),
    ):
        with pytest.warns(UserWarning, match="trained with action masks"):
            ask(0)


def with_bounds(bound):
    env = Guess()
    env.action_space = spaces.Box(-bound, bound, (1,), np.float32)
    env.step = lambda action: (0, 0.0, True, False, {})
    return env


def test_huge_action_bounds_are_refused_or_get_a_warning():
    assert "bounds that sensible actions have" in refusal_message(
        partial(with_bounds, np.finfo(np.float32).max)
    )
    assert "2e+09 apart" in training_warnings(partial(with_bounds, 1e9))
    assert "apart" not in training_warnings(partial(with_bounds, 100))


class Bids(TwoPlayerGame):
    """The first player bids and is done. The second wins at its second move."""

    def play(self, player, action):
        if self.turns == 2:
            self.pay(1, 1)
        if self.turns != 1:
            self.finish(player)


class Race(TwoPlayerGame):
    """Each of four moves takes a point from the other player, and the last takes three."""

    def play(self, player, action):
        self.pay(player, 3 if self.turns == 3 else 1)
        if self.turns == 3:
            self.finish(0, 1)


class ClearsRewards(Race):
    """Leaves `rewards` at zero, so rewards show only in `_cumulative_rewards`."""

    def step(self, action):
        super().step(action)
        self._clear_rewards()


class OverridesLast(Race):
    """Reports rewards only through its own last()."""

    def reset(self, **options):
        super().reset(**options)
        self.unreported = {"a": 0, "b": 0}

    def step(self, action):
        self.unreported[self.agent_selection] = 0
        super().step(action)

    def pay(self, player, reward):
        for agent in "ab":
            self.unreported[agent] += reward if agent == "ab"[player] else -reward

    def last(self, observe=True):
        observation, _, *rest = super().last(observe)
        return observation, self.unreported[self.agent_selection], *rest


@pytest.mark.parametrize(
    ("env", "returns", "length"),
    [
        (Bids, [0, 1], 3),
        (Race, [-2, 2], 4),
        (ClearsRewards, [-2, 2], 4),
        (lambda: OrderEnforcingWrapper(ClearsRewards()), [-2, 2], 4),
        (OverridesLast, [-2, 2], 4),
    ],
)
def test_returns_match_those_of_pettingzoos_own_loop(env, returns, length):
    game, totals = env(), {"a": 0, "b": 0}
    game.reset(seed=0)
    for agent in game.agent_iter():
        _, reward, terminated, *_ = game.last()
        totals[agent] += reward
        game.step(None if terminated else 0)
    assert list(totals.values()) == returns
    result = muzero.evaluate(train(env), env, episodes=2)
    assert (result.returns, result.lengths) == (returns, [length] * 2)


@pytest.mark.parametrize(("env", "value_per_player"), [(Bids, "true"), (Race, "false")])
def test_only_a_game_that_is_not_zero_sum_gets_a_value_for_each_player(env, value_per_player):
    train(env, out="run")
    assert f"value_per_player = {value_per_player}" in Path("run/config.toml").read_text()


class Alternating(Race):
    """The action just taken is not allowed."""

    observations = spaces.Dict(action_mask=spaces.MultiBinary(2))
    action_masks = {"a": None, "b": None}  # This is the game's own bookkeeping, and not a mask.

    def observe(self, agent):
        return {"action_mask": np.int8([self.last_action, 1 - self.last_action])}


def test_copies_include_pettingzoos_wrapper_state_and_bookkeeping():
    def env():
        return OrderEnforcingWrapper(TerminateIllegalWrapper(Alternating(), -100))

    settings = {**TINY, "network.real_rules": True, "train.discount": 1, "train.warmup_steps": 1e6}
    agent = train(env, settings)
    for opponent in ("perfect", "mcts:5"):
        assert muzero.evaluate(agent, env, episodes=2, opponent=opponent).returns == [-2, 2]


def with_float_observations(kind=GuessWithState):
    return kind(spaces.Box(0, 2, (1,)), lambda number: np.float32([number]))


def normalised(kind=GuessWithState):
    return wrappers.NormalizeReward(wrappers.NormalizeObservation(with_float_observations(kind)))


@pytest.mark.parametrize(
    "env",
    [
        lambda: wrappers.FrameStackObservation(with_float_observations(), 3),
        lambda: wrappers.DelayObservation(wrappers.StickyAction(with_float_observations(), 0.5), 1),
        normalised,
    ],
    ids=["stack", "delay", "normalised"],
)
def test_wrappers_resume_exactly(env):
    assert "restored state" not in training_warnings(env, SHORT_RUN, out="whole")
    train(env, SHORT_RUN, out="split", env_steps=500)
    train(env, SHORT_RUN, out="split", resume=True)
    whole, split = (Path(name, "latest.safetensors").read_bytes() for name in ("whole", "split"))
    assert whole == split


def test_wrapper_statistics_survive_a_resume_without_get_state():
    made = []

    def env():
        made.append(normalised(Guess))
        return made[-1]

    assert "depends on those before it" in training_warnings(env, SINGLE_GAME, out="run")
    count = made[-1].return_rms.count
    assert "cut short" in training_warnings(env, SINGLE_GAME, out="run", resume=True, env_steps=204)
    assert made[-1].return_rms.count == pytest.approx(count + 4)


class HoldsNonState(gymnasium.Wrapper):
    """Holds a dict shared with the user, an argument, a constant table and built-in subclasses."""

    def __init__(self, options, note):
        super().__init__(GuessWithState())
        self.options, self.note, self.table = options, note, np.zeros(100_000)
        self.counts = defaultdict(Counter)

    def step(self, action):
        self.options["notes"].append(self.note)
        self.counts[len(self.options["notes"])][action] += 1
        self.signal = signal.Signals(2)
        return super().step(action)

    def reset(self, **options):
        assert getattr(self, "signal", signal.SIGINT).name == "SIGINT"
        return super().reset(**options)


def test_a_resume_restores_only_plain_per_game_state():
    first, second = {"notes": []}, {"notes": [], "new": True}
    train(partial(HoldsNonState, first, "old"), SINGLE_GAME, out="run")
    train(partial(HoldsNonState, second, "new"), SINGLE_GAME, out="run", resume=True, env_steps=204)
    assert set(second.pop("notes")) == {"new"}
    assert second == {"new": True}
    [checkpoint] = json.loads(Path("run/checkpoints/manifest.json").read_text())["generations"][:1]
    assert b"table" not in Path(f"run/checkpoints/state-{checkpoint['state']}.bin").read_bytes()


class IncompleteSetState(GuessWithState):
    def set_state(self, state):
        self.number = int(state["number"])


class GetStateReturnsItself(GuessWithState):
    def get_state(self):
        return copy.deepcopy(self)


class GetStateRaises(GuessWithState):
    def get_state(self):
        raise TypeError("cannot pickle a socket")


class SetStateTakesTwoArguments(GuessWithState):
    def set_state(self, positions, velocities):
        raise AssertionError


@pytest.mark.parametrize(
    ("env", "message"),
    [
        (IncompleteSetState, "misses something"),
        (GetStateReturnsItself, "get_state() returned a GetStateReturnsItself"),
        (GetStateRaises, "cannot pickle a socket"),
        (SetStateTakesTwoArguments, "set_state(state)"),
    ],
)
def test_an_unrestorable_state_gets_a_warning_and_training_continues(env, message):
    assert message in training_warnings(env, out="run")
    assert Path("run/latest.safetensors").exists()
    findings = report("check", "--env", f"py:{__file__}:{env.__name__}")["environment"]
    assert message in " ".join(findings)


class Endless(Guess):
    def step(self, action):
        self.steps = 0
        return super().step(action)


def test_endless_episodes_are_truncated_with_a_warning():
    settings = {**TINY, "env.max_steps": 0, "eval.episodes": 1, "search.simulations": 1}
    assert "env.max_steps" in training_warnings(Endless, settings, out="run")
    lines = Path("run/metrics.jsonl").read_text()
    assert 0 < lines.count("eval_return") <= 2
    with pytest.warns(UserWarning, match="env.max_steps"):
        assert muzero.evaluate(muzero.load("run"), Endless, episodes=1).lengths == [100_000]


PRINTING_ENV_SOURCE = """
import ctypes, os, sys
sys.path.append({folder!r})
from toys import Guess
print("from the import")
class Noisy(Guess):
    def reset(self, **options):
        print("from Python")
        os.write(1, b"from the descriptor")
        ctypes.CDLL(None).puts(b"from C")
        return super().reset(**options)
"""


def test_what_an_environment_prints_goes_to_stderr():
    Path("noisy.py").write_text(PRINTING_ENV_SOURCE.format(folder=str(Path(__file__).parent)))
    env = ["--env", "py:noisy.py:Noisy"]
    for words in (["train", "--out", "run", "--env-steps", 1], ["eval", "run"]):
        done = run(*words, *env, "--json")
        assert json.loads(done.stdout)
        for place in ("the import", "Python", "the descriptor", "C"):
            assert f"from {place}" in done.stderr
    assert "from Python" not in run("report", "run", *env, "-o", "-").stdout
