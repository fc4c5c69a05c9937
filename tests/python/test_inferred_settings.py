"""Tests of what is inferred from an environment, and that those settings learn."""

import json
import subprocess
import sys
from pathlib import Path
from typing import ClassVar

import muzero
import numpy as np
import pytest
from conftest import ROOT, metrics_of, report, settings_of
from gymnasium import spaces, vector, wrappers
from safetensors.numpy import load_file
from toys import SHORT_RUN, Guess, GuessWithState

sys.path.append(str(ROOT / "bench"))
from suite.tasks import TASKS  # noqa: E402

# Many small updates, which is all that a tiny task needs.
QUICK_TO_LEARN = {"train.batch_size": 64, "train.updates_per_step": 0.15, "train.warmup_steps": 200}


def train(env, steps, settings=None, **options):
    settings = {"eval.episodes": 0, **(settings or {})}
    return muzero.train(
        env=env, env_steps=steps, settings=settings, out="run", threads=2, verbose=0, **options
    )


def inferred(env, settings=None):
    train(env, 1, settings)
    return settings_of("run")


@pytest.mark.parametrize(
    ("task", "history"),
    [
        ("cartpole-hidden", 4),
        ("memory", 6),
        ("pendulum", 1),
        ("frozen-lake", 1),
        ("scale", 1),
        ("delay", 1),
    ],
)
def test_memory_is_used_only_where_the_observation_hides_something(task, history):
    network = inferred(TASKS[task].make)["network"]
    assert (network["history"], network["action_history"]) == (history, history > 1)


@pytest.mark.parametrize(("env", "discount"), [("Pendulum-v1", 0.99), ("CartPole-v1", 0.995)])
def test_the_discount_is_higher_where_survival_is_rewarded(env, discount):
    assert inferred(env)["train"]["discount"] == discount


def slippery_lake_with_a_cost_per_step():
    return wrappers.TransformReward(TASKS["frozen-lake"].make(), lambda reward: reward - 1)


@pytest.mark.parametrize(
    ("env", "max_depth", "td_lambda"),
    [
        ("Taxi-v3", 0, 0.9),
        ("FrozenLake8x8-v1", 1, 0.9),
        (slippery_lake_with_a_cost_per_step, 1, 0.9),
        ("Blackjack-v1", 1, 0.5),
    ],
)
def test_chance_limits_the_search_depth_and_frequent_rewards_lower_td_lambda(
    env, max_depth, td_lambda
):
    settings = inferred(env)
    assert settings["search"]["max_depth"] == max_depth
    assert settings["train"]["td_lambda"] == td_lambda


@pytest.mark.parametrize(
    ("task", "steps"), [("scale", 15_000), ("memory", 15_000), ("exploration", 40_000)]
)
def test_inferred_settings_learn_a_task_that_needs_one_ability(task, steps):
    agent = train(TASKS[task].make, steps)
    assert muzero.evaluate(agent, TASKS[task].make, episodes=40).mean_return >= TASKS[task].target


@pytest.mark.parametrize(
    ("offset", "prize", "discount"), [(0, 1e-8, 0.5), (0, 1e8, 0.5), (1000, 0.1, 0)]
)
def test_values_are_right_at_any_scale(offset, prize, discount):
    def make():
        return wrappers.TransformReward(Guess(prize=prize), lambda reward: offset + reward)

    agent = train(make, 8000, {**QUICK_TO_LEARN, "train.discount": discount})
    assert [agent.act(number) for number in range(3)] == [0, 1, 2]
    # The observation hides the step, so each one is the last with the probability 1/3.
    value = (offset + prize) / (1 - discount * 2 / 3)
    assert agent.plan(0).q[0] == pytest.approx(value, abs=0.15 * prize)


@pytest.mark.parametrize(("env", "steps"), [(Guess, 25_000), ("gym:Pendulum-v1", 100_000)])
def test_a_small_step_budget_gets_more_updates_and_reanalysis(env, steps):
    few = inferred(env, {"train.env_steps": steps})
    assert few["train"]["updates_per_step"] == 0.4
    assert few["reanalyse"]["share"] > 0.9


@pytest.mark.parametrize(
    ("settings", "open_ended"), [({}, True), ({"train.env_steps": 1e6}, False)]
)
def test_only_a_default_length_is_open_ended(settings, open_ended):
    assert inferred(Guess, settings)["train"]["open_ended"] == open_ended


def test_an_open_ended_run_uses_all_its_time():
    short = ["cartpole", "--set", "train.env_steps=500", "--set", "train.open_ended=true"]
    timed = report("train", *short, "--time", "1s")
    assert (timed["stopped_by"], timed["env_steps"] > 1000) == ("time", True)
    assert report("train", *short)["stopped_by"] == "env_steps"


@pytest.mark.parametrize(
    "choice",
    [
        {"network.value_limit": 5},
        {"network.value_bins": 1},
        {"network.real_rules": True},
        {"network.chance": "learned"},
        {"network.prefix_units": 64},
        {"network.projector": [{"type": "dense", "units": 8}]},
        {"replay.priority_exponent": 1},
        {"search.algorithm": "puct"},
    ],
    ids=lambda choice: next(iter(choice)),
)
def test_inferred_settings_adapt_to_a_users_choice(choice):
    agent = train(GuessWithState, 4000, {**QUICK_TO_LEARN, **choice})
    assert muzero.evaluate(agent, GuessWithState, episodes=40).mean_return > 2
    stored = settings_of("run")["network"]
    assert stored["adaptive_supports"] != any("value" in key for key in choice)


def test_explorers_repeat_their_random_actions_and_are_left_out_of_the_returns():
    class Streak(Guess):
        """Lasts for as long as the first action is repeated, up to 50 steps."""

        def step(self, action):
            self.steps += 1
            self.number = action if self.steps == 1 else self.number
            streaks.append(self.steps)
            return 0, 1, action != self.number or self.steps == 50, False, {}

    streaks = []
    train(
        Streak,
        6000,
        {"train.warmup_steps": 1e6, "actor.explorer_random_share": 1, "actor.random_share": 0},
    )
    assert max(streaks) == 50
    assert metrics_of(Path("run"))[0]["episode_length"] == pytest.approx(2.5, abs=0.1)


class Endless(Guess):
    def step(self, action):
        self.steps += 1
        reward = self.prize * (action == self.number)
        return self.deal(), reward, False, self.steps == 600, {}


@pytest.mark.parametrize(
    ("env", "short_episode_steps"), [(Endless, 100), (lambda: Endless(prize=-1), 0), (Guess, 0)]
)
def test_episodes_are_truncated_where_rewards_are_positive_and_nothing_terminates(
    env, short_episode_steps
):
    assert inferred(env)["actor"]["short_episode_steps"] == short_episode_steps


def with_offset(make, offset):
    return lambda: wrappers.TransformReward(make(), lambda reward: reward + offset)


@pytest.mark.parametrize(
    ("env", "offset", "steps"),
    [
        (with_offset(Endless, -1000), -999.67, 0),
        (with_offset(Guess, 1000), 1000.33, 3),
        (Endless, 0, 0),
        (with_offset(lambda: Endless(prize=0), 1000), 0, 0),
        (with_offset(TASKS["frozen-lake"].make, 1000), 0, 0),
    ],
)
def test_a_reward_offset_is_subtracted_where_the_agent_cannot_change_the_episode_length(
    env, offset, steps
):
    settings = inferred(env)["train"]
    assert settings["reward_offset"] == pytest.approx(offset, abs=0.05)
    assert settings["offset_steps"] == steps


def test_a_large_reward_offset_does_not_stop_learning_and_counts_in_scores_and_values():
    env = with_offset(Guess, 1000)
    agent = train(env, 4000, QUICK_TO_LEARN)
    assert muzero.evaluate(agent, env, episodes=10).mean_return == 3003
    assert 3001 < metrics_of(Path("run"))[-1]["episode_return"] < 3003.01
    session = agent.session()
    values = [session.plan(0).root_value for _ in range(3)]
    assert values == pytest.approx([2988, 1997, 1001], abs=3)


def test_a_vector_environment_that_cannot_reset_one_game_is_not_cut_short():
    class Together(vector.VectorEnv):
        num_envs = 16
        metadata: ClassVar = {"autoreset_mode": vector.AutoresetMode.NEXT_STEP}
        single_observation_space = single_action_space = spaces.Discrete(2)
        observation_space = action_space = spaces.MultiDiscrete([2] * 16)

        def reset(self, *, seed=None, options=None):
            return np.zeros(16, int), {}

        def step(self, actions):
            never = np.zeros(16, bool)
            return actions, actions.astype(float), never, never, {}

    train(Together, 16 * 150, {"train.warmup_steps": 1e6})
    assert metrics_of(Path("run"))[-1]["env_steps"] >= 16 * 150


def test_short_games_are_left_out_of_the_returns():
    train(Endless, 2400, {"train.warmup_steps": 1e6, "actor.games": 4})
    last = metrics_of(Path("run"))[-1]
    assert (last["episodes"], last["episode_length"]) == (1 + 3 * 6, 600)
    assert last["scored_episodes"] == 1


def test_a_resumed_run_ends_on_the_same_weights():
    """The stops fall inside repeated random moves, and after the replay has begun to evict."""
    settings = {
        **SHORT_RUN,
        "train.env_steps": 3000,
        "train.updates_per_step": 0.05,
        "replay.capacity": 700,
    }

    def weights(out, stops):
        for steps in stops:
            muzero.train(
                env=GuessWithState,
                settings=settings,
                out=out,
                env_steps=steps,
                resume=True,
                verbose=0,
            )
        return Path(out, "latest.safetensors").read_bytes()

    assert weights("stopped", [50, 900, 2000, 3000]) == weights("whole", [3000])


def test_a_run_can_start_from_a_network_that_the_first_release_inferred():
    start = ROOT / "tests/data/formats/1/gymnasium"
    stored = settings_of(start)
    train(f"py:{ROOT}/tests/data/games/1/games.py:walk", 2500, init_from=start)
    settings = settings_of("run")
    assert stored["network"].items() <= settings["network"].items()
    assert settings["train"]["discount"] == stored["train"]["discount"]


def test_starting_weights_keep_their_statistics_and_resume_alike():
    def shifted_by(offset):
        space = spaces.Box(-np.inf, np.inf, (1,))
        return lambda: GuessWithState(space, lambda number: np.float32([number + offset]))

    def input_mean(run):
        tensors = load_file(f"{run}/latest.safetensors")
        (mean,) = (tensor for name, tensor in tensors.items() if name.endswith("mean"))
        return mean.item()

    options = {"settings": {**SHORT_RUN, "train.updates_per_step": 0.2}, "verbose": 0}
    muzero.train(env=shifted_by(0), out="first", env_steps=2000, **options)
    options.update(env=shifted_by(10), resume=True)
    muzero.train(out="whole", init_from="first", env_steps=200, **options)
    assert input_mean("first") < input_mean("whole") < input_mean("first") + 1
    muzero.train(out="stopped", init_from="first", env_steps=120, **options)
    muzero.train(out="stopped", env_steps=200, **options)
    assert input_mean("stopped") == input_mean("whole")


def test_a_fixed_support_is_narrow_where_rewards_are_rare():
    network = inferred("FrozenLake-v1", {"network.value_bins": 8})["network"]
    assert (network["adaptive_supports"], network["value_limit"]) == (False, 9.6)


def test_text_is_left_out_with_a_notice():
    space = spaces.Dict({"number": spaces.Discrete(3), "hint": spaces.Text(5)})
    with pytest.warns(UserWarning, match="'observation.hint' is text"):
        agent = train(
            lambda: Guess(space, lambda n: {"number": n, "hint": "none"}), 4000, QUICK_TO_LEARN
        )
    assert agent.act({"number": 2, "hint": "other"}) == agent.act({"number": 2}) == 2


def test_a_stack_of_colour_frames_is_convolved():
    def make():
        screen = Guess(
            spaces.Box(0, 255, (12, 12, 3), np.uint8), lambda n: np.full((12, 12, 3), n, np.uint8)
        )
        return wrappers.FrameStackObservation(screen, 2)

    agent = train(make, 4000, QUICK_TO_LEARN)
    assert "conv" in Path("run/config.toml").read_text()
    assert muzero.evaluate(agent, make, episodes=10).mean_return == 3


def test_gym_finds_the_environments_of_installed_packages():
    words = ["--env-steps", 1, "--set", "eval.episodes=0", "--set", "actor.games=1"]
    assert report("train", "gym:MinAtar/Breakout-v1", *words)["env_steps"] > 0
    Path("minigrid.py").write_text(
        "import gymnasium\n"
        "gymnasium.register('MiniGrid-Pole-v0', 'gymnasium.envs.classic_control:CartPoleEnv')\n"
    )
    program = "import muzero; muzero.train('gym:MiniGrid-Pole-v0', env_steps=1)"
    subprocess.run([sys.executable, "-c", program], check=True)


class Lottery(Guess):
    def step(self, action):
        observation, _, *rest = super().step(action)
        return observation, self.np_random.random(), *rest


@pytest.mark.parametrize(
    ("env", "updates_per_step", "cause"),
    [
        (lambda: Guess(prize=0), 0.2, "Every episode had the same return"),
        (Lottery, 0.2, "has made only"),
        (Lottery, 0.7, "found no action that raises them"),
    ],
)
def test_a_run_that_stays_at_random_play_says_why(env, updates_per_step, cause):
    settings = {
        "train.updates_per_step": updates_per_step,
        "train.batch_size": 8,
        "train.warmup_steps": 0,
        "reanalyse.share": 0.1,
        "metrics.every_steps": 500,
        "optimizer.name": "adamw",
    }
    with pytest.warns(UserWarning, match=f"no better than random play's.*{cause}"):
        train(env, 5000, settings)
    assert "episode_return_std" in metrics_of(Path("run"))[-1]


def test_evaluate_takes_simulations():
    agent = muzero.train("cartpole", env_steps=4000, verbose=0)
    unsearched, own, same = (
        muzero.evaluate(agent, episodes=5, simulations=n).returns for n in (0, None, 0)
    )
    assert unsearched == same != own
    with pytest.raises(muzero.InputError, match="simulations must be a whole number from 0"):
        muzero.evaluate(agent, simulations=-1)


def test_the_benchmark_suite_keeps_its_results_and_resumes_where_it_stopped():
    def suite(seeds, *words):
        options = [
            "--tasks",
            "memory",
            "--seconds",
            "0.5",
            "--episodes",
            "3",
            "--simulations",
            "0,4",
        ]
        command = [sys.executable, ROOT / "bench/untuned.py", *options, "--seeds", seeds, *words]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    assert "| Summary |" in suite("1").stdout
    stored = Path("runs/untuned/muzero-0.5s/memory.1.json").read_text()
    assert len(json.loads(stored)["result"]["returns"]) == 3
    again = suite("1,2").stdout
    assert "memory.2:" in again
    assert "memory.1:" not in again
    assert "other options" in suite("1", "--set", "train.discount=0.5").stderr
