"""Training from logged episodes alone, and the files and datasets that hold them."""

import functools
import json
import shutil
import zipfile
from pathlib import Path

import gymnasium
import h5py
import minari
import muzero
import numpy as np
import pytest
from conftest import metrics_of, report, run, sets, sets_from, settings_of
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from toys import SHORT_RUN, Guess, MaskedGuess

BRIEF = {"train.env_steps": 8000, "train.batch_size": 32}
BRIEF_FLAGS = sets_from(BRIEF)
GUESS_SPACES = {"observation_space": spaces.Discrete(3), "action_space": spaces.Discrete(3)}


def random_episodes(env, count):
    env.action_space.seed(0)
    for seed in range(count):
        episode = {"observations": [env.reset(seed=seed)[0]], "actions": [], "rewards": []}
        terminated = truncated = False
        while not (terminated or truncated):
            episode["actions"].append(env.action_space.sample())
            observation, reward, terminated, truncated, _ = env.step(episode["actions"][-1])
            episode["observations"].append(observation)
            episode["rewards"].append(reward)
        yield episode | {"terminated": terminated}


def train(episodes, settings=None, **options):
    settings = {**BRIEF, **(settings or {})}
    return muzero.train(episodes=episodes, settings=settings, verbose=0, **options)


def arrays_of(path):
    with np.load(path) as file:
        return dict(file)


def test_an_agent_learns_to_play_well_from_random_play_alone():
    agent = train(random_episodes(Guess(), 200), **GUESS_SPACES, out="run")
    assert muzero.evaluate(agent, Guess, episodes=20).mean_return == 3
    assert metrics_of(Path("run"))[-1]["episodes"] == 0
    assert metrics_of(Path("run"))[-1]["replay_steps"] == 600


def test_with_full_imitation_an_agent_copies_even_bad_moves():
    wrong = [{"observations": [n], "actions": [(n + 1) % 3], "rewards": [0]} for n in range(3)]
    right = [{"observations": [n], "actions": [n], "rewards": [1]} for n in range(3)]
    for imitation, expected in [(1, [1, 2, 0]), (0, [0, 1, 2])]:
        agent = train(30 * wrong + 10 * right, {"reanalyse.imitation": imitation}, **GUESS_SPACES)
        assert [agent.act(number, simulations=0) for number in range(3)] == expected


class Aim(gymnasium.Env):
    """Pays for a push near the target that it shows, and for the matching switch."""

    observation_space = spaces.Dict(
        target=spaces.Box(-1, 1, (1,)), more=spaces.Tuple([spaces.Discrete(2, start=5)])
    )
    action_space = spaces.Dict(push=spaces.Box(-2, 2, (1,)), switch=spaces.Discrete(2))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        target = self.np_random.uniform(-1, 1, 1).astype(np.float32)
        self.shown = {"target": target, "more": (5 + int(self.np_random.integers(2)),)}
        return self.shown, {}

    def step(self, action):
        miss = abs(action["push"][0] - self.shown["target"][0])
        return self.shown, (action["switch"] + 5 == self.shown["more"][0]) - miss, True, False, {}


def test_nested_spaces_and_continuous_actions_are_learned_saved_and_read_back():
    both = {"observation_space": Aim.observation_space, "action_space": Aim.action_space}
    agent = train(random_episodes(Aim(), 1000), {"train.env_steps": 16000}, **both)
    played = muzero.evaluate(agent, Aim, episodes=200, save_episodes="aim.npz")
    assert played.mean_return > 0.6  # Random play scores -0.6.
    arrays = arrays_of("aim.npz")
    misses = abs(arrays["actions.push"] - arrays["observations.target"][::2])[:, 0]
    matches = arrays["actions.switch"] + 5 == arrays["observations.more.0"][::2]
    assert matches - misses == pytest.approx(played.returns, abs=1e-5)
    assert muzero.evaluate(train("aim.npz"), Aim).mean_return > 0.5


def test_a_saved_episode_is_what_the_environment_did():
    limit = sets("env.args.max_episode_steps=12")
    run("train", "gym:CartPole-v1", *limit, "--env-steps", 1, "--out", "run")
    result = report("eval", "run", "--episodes", 30, "--save-episodes", "log.npz")
    arrays = arrays_of("log.npz")
    assert arrays["format"] == 1
    assert arrays["lengths"].tolist() == result["lengths"]
    env = gymnasium.make("CartPole-v1").unwrapped
    observations, actions = iter(arrays["observations"]), iter(arrays["actions"])
    for length, ended in zip(arrays["lengths"], arrays["terminated"], strict=True):
        env.reset()
        env.state = next(observations)
        for _ in range(length):
            observation, _, terminated, _, _ = env.step(next(actions))
            assert observation == pytest.approx(next(observations), abs=1e-4)
        assert terminated == ended
    # The offline run knows where its episodes were played.
    run("train", "--data", "log.npz", *BRIEF_FLAGS, "--out", "offline")
    assert max(report("eval", "offline")["lengths"]) <= 12


def test_a_run_from_a_file_copies_a_good_agent_and_resumes_without_the_file(cartpole):
    run("eval", cartpole[0], "--episodes", 10, "--save-episodes", "log.npz")
    whole = report("train", "--data", "log.npz", *BRIEF_FLAGS)
    assert report("eval", whole["run"], "--episodes", 10)["mean_return"] > 100
    run("train", "--data", "log.npz", *BRIEF_FLAGS, "--env-steps", 4000, "--out", "split")
    Path("log.npz").unlink()
    too_small = run("train", "--resume", "split", *sets("replay.capacity=100"), status=2)
    assert "raise replay.capacity" in too_small.stderr
    assert (
        report("train", "--data", "log.npz", "--resume", "--out", "split")["weights_sha256"]
        == whole["weights_sha256"]
    )
    run("train", "--resume", "split", *sets("train.offline=false", "train.env_steps=20000"))
    assert metrics_of(Path("split"))[-1]["episodes"] > 0


def test_a_game_is_saved_with_its_players_and_masks(tictactoe):
    words = ["--opponent", "random", "--episodes", 400, "--save-episodes", "games.npz"]
    played = report("eval", tictactoe[0], *words)
    arrays = arrays_of("games.npz")
    assert arrays["action_masks"][np.arange(len(arrays["actions"])), arrays["actions"]].all()
    last_rewards = arrays["rewards"][np.cumsum(arrays["lengths"]) - 1]
    assert last_rewards[np.arange(400), np.arange(400) % 2].tolist() == played["returns"]
    run("train", "--data", "games.npz", *BRIEF_FLAGS, "--out", "run")
    result = report("eval", "run", "--opponent", "random")
    assert result["wins"] > 4 * result["losses"]
    run("train", "--resume", "run", *sets("train.offline=false", "train.env_steps=10000"))
    assert metrics_of(Path("run"))[-1]["episodes"] > 0


def test_true_scores_are_not_mixed_with_clipped_ones(cartpole):
    run("eval", cartpole[0], "--episodes", 1, "--save-episodes", "log.npz")
    clipping = ["cartpole", "--data", "log.npz", *sets("env.clip_rewards=true")]
    assert "have true scores" in run("train", *clipping, status=2).stderr


def test_an_environment_beside_the_data_is_played_unless_the_run_is_offline(cartpole):
    run("eval", cartpole[0], "--episodes", 1, "--save-episodes", "log.npz")
    words = ["train", "cartpole", "--data", "log.npz", *sets("train.env_steps=2000")]
    run(*words, "--out", "online")
    assert metrics_of(Path("online"))[-1]["replay_steps"] > 1000
    assert "mean_return" in report(*words, *sets("train.offline=true"), "--out", "offline")
    assert metrics_of(Path("offline"))[-1]["replay_steps"] <= 500


def test_eval_env_serves_evaluations_alone():
    lines = []
    train(random_episodes(Guess(), 100), **GUESS_SPACES, eval_env=Guess, callback=lines.append)
    assert lines[-1]["eval_return"] == 3
    assert lines[-1]["episodes"] == 0


@pytest.fixture
def minari_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "minari"))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.usefixtures("minari_folder")
def test_a_minari_dataset_trains_and_names_its_environment():
    lake = {"desc": ["SFF", "FHG"], "is_slippery": False}
    env = minari.DataCollector(gymnasium.make("FrozenLake-v1", **lake))
    list(random_episodes(env, 200))
    env.create_dataset("lake/random-v0")
    run("train", "--data", "minari:lake/random-v0", *BRIEF_FLAGS, "--out", "run")
    stored = settings_of("run")["env"]
    assert stored["name"] == "gym:FrozenLake-v1"
    assert stored["args"] == lake | {"max_episode_steps": 100}
    assert report("eval", "run", "--episodes", 2)["returns"] == [1, 1]
    assert "minari download" in run("train", "--data", "minari:lake/other-v0", status=2).stderr


def cut_short(folder):
    path = folder / "main_data.hdf5"
    path.write_bytes(path.read_bytes()[:3000])


def drop_rewards(folder):
    with h5py.File(folder / "main_data.hdf5", "a") as file:
        del file["episode_2/rewards"]


def empty_metadata(folder):
    (folder / "metadata.json").write_text("{}")


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.usefixtures("minari_folder")
@pytest.mark.parametrize("damage", [cut_short, drop_rewards, empty_metadata])
def test_a_damaged_minari_dataset_is_refused_by_name(damage):
    env = minari.DataCollector(gymnasium.make("FrozenLake-v1"))
    list(random_episodes(env, 4))
    damage(Path(env.create_dataset("damaged-v0").storage.data_path))
    said = run("train", "--data", "minari:damaged-v0", "--out", "run", status=2).stderr
    assert "damaged-v0" in said
    assert "Traceback" not in said


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.usefixtures("minari_folder")
def test_a_minari_dataset_with_nested_spaces_and_no_environment_trains_from_python():
    def buffer_of(episode):
        seen, [action] = episode["observations"], episode["actions"]
        return EpisodeBuffer(
            observations={
                "target": np.array([each["target"] for each in seen]),
                "more": (np.array([each["more"][0] for each in seen]),),
            },
            actions={key: np.array([part]) for key, part in action.items()},
            rewards=episode["rewards"],
            terminations=[True],
            truncations=[False],
        )

    dataset = minari.create_dataset_from_buffers(
        "aim-v0",
        [buffer_of(episode) for episode in random_episodes(Aim(), 200)],
        observation_space=Aim.observation_space,
        action_space=Aim.action_space,
    )
    assert muzero.evaluate(train(dataset), Aim).mean_return > 0.3


@pytest.fixture
def small_file():
    make = functools.partial(MaskedGuess, "info")
    agent = muzero.train(env=make, settings=SHORT_RUN, out="played", verbose=0)
    muzero.evaluate(agent, make, episodes=4, save_episodes="log.npz")
    shutil.rmtree("played")
    return arrays_of("log.npz")


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("format", lambda _: 2, "written by a later muzero"),
        ("format", None, "muzero did not write it"),
        ("actions", None, "has no 'actions'"),
        ("rewards", lambda old: old[:-1], "'rewards' has 11 rows, and 'lengths' calls for 12"),
        ("rewards", lambda old: old * np.nan, "episode 0, step 0: the reward is NaN"),
        ("actions", lambda old: (old + 1) % 3, "its action is not allowed"),
        ("lengths", lambda old: -old, "positive whole numbers"),
        ("spaces", lambda _: "[]", "cannot use log.npz"),
        ("spaces", lambda old: json.dumps(json.loads(old.item()) | {"players": 99}), "99 players"),
        ("settings", lambda _: 'extends = "cartpole"', "cannot extend"),
        ("observations", lambda old: old.astype(object), "cannot read log.npz"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(name, change, message, small_file):
    old = small_file.pop(name)
    np.savez("log.npz", **small_file, **({name: change(old)} if change else {}))
    with pytest.raises(muzero.InputError, match=message):
        train("log.npz")
    assert not Path("runs").exists()


@pytest.mark.usefixtures("small_file")
def test_damage_anywhere_in_a_file_is_refused_or_harmless():
    """The zip's checksums catch most damage, so its members are damaged and packed again too."""
    from muzero._episode_logs import open_log

    whole = Path("log.npz").read_bytes()
    with zipfile.ZipFile("log.npz") as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    random = np.random.default_rng(0)

    def damaged(content):
        changed = bytearray(content)
        changed[random.integers(len(changed))] = random.integers(256)
        return bytes(changed[: len(changed) if random.random() < 0.9 else len(changed) // 2])

    refusals = 0
    for attempt in range(600):
        Path("bad.npz").write_bytes(damaged(whole))
        if attempt % 2:
            victim = random.choice(list(members))
            with zipfile.ZipFile("bad.npz", "w") as archive:
                for name, content in members.items():
                    archive.writestr(name, damaged(content) if name == victim else content)
        try:
            assert len(open_log("bad.npz").episodes) == 4
        except muzero.InputError:
            refusals += 1
    assert refusals > 300


def test_a_file_never_chooses_code_to_run(small_file):
    np.savez("log.npz", **small_file | {"settings": 'env.name = "py:mine.py:make"'})
    Path("mine.py").write_text("open('ran', 'w')")
    refused = run("train", "--data", "log.npz", *sets("eval.episodes=1"), status=2)
    assert "loading a run never runs" in refused.stderr
    assert not Path("ran").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"episodes": [{}]}, "either env, or observation_space and action_space"),
        ({"episodes": [], **GUESS_SPACES}, "no logged episodes"),
        ({"episodes": {"actions": []}}, "a list with a dict for each episode"),
        ({"episodes": [], "action_space": spaces.Discrete(2)}, "or neither"),
        ({"episodes": "nowhere.npz"}, "there is no episode file"),
        ({"env": Guess, "settings": {"train.offline": True}}, "give them with episodes="),
        (
            {"episodes": list(random_episodes(Guess(), 1)), **GUESS_SPACES, "until": 1},
            "only logged",
        ),
    ],
)
def test_what_an_offline_run_lacks_is_named(arguments, message):
    with pytest.raises(muzero.InputError, match=message):
        muzero.train(**arguments, verbose=0)
    assert not Path("runs").exists()


def test_episodes_are_saved_only_to_an_npz_file_in_an_existing_folder(cartpole):
    for name, message in [("run.safetensors", "ends in .npz"), ("no/log.npz", "no folder")]:
        assert message in run("eval", cartpole[0], "--save-episodes", name, status=2).stderr
