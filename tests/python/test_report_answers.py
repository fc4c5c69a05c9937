"""Tests of what a report opens with: its five answers, its ratings and a sweep's trials."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import report, run, sets
from test_pages import find, press
from test_report import open_report, page_text
from test_runs import SHORT
from test_sweep import PRIZE, PRIZES


def verdicts(browser):
    return [verdict.text for verdict in find(browser, ".answer strong")]


def fits_the_window(browser):
    return browser.execute_script(
        "const page = document.documentElement; return page.scrollWidth <= page.clientWidth"
    )


def test_a_trained_run_is_told_from_an_untrained_one(browser, cartpole):
    baselines = open_report(browser, cartpole[0], "--seed", 3)["runs"][0]["baselines"]
    assert [title.text for title in find(browser, ".answer h3")] == [
        "Is it learning?",
        "How does it stand against random play?",
        "Does search help?",
        "Where does the time go?",
        "What should I change?",
    ]
    learning, against_random, *_ = verdicts(browser)
    assert learning.startswith("Yes")
    assert against_random == "Better"
    assert 15 < baselines["random"]["other"] < 30
    unsearched = report("eval", cartpole[0], "--episodes", 40, "--seed", 3, "--simulations", 0)
    assert baselines["policy"]["other"] == pytest.approx(unsearched["mean_return"])
    assert fits_the_window(browser)

    run("train", "cartpole", "--env-steps", 1, "--out", "untrained")
    open_report(browser, "untrained")
    assert verdicts(browser)[:2] == ["Cannot tell", "Worse"]


@pytest.mark.parametrize(
    ("curve", "learning", "advice"),
    [
        (lambda x: 100 * x, "Yes, still improving", "Train for longer"),
        (lambda x: min(300 * x, 100), "Yes, but not clearly of late", "Sweep, if you need more"),
        (lambda x: 100 * (0.2 < x < 0.75), "It did, and then got worse", "Use the best weights"),
        (lambda _: 50, "Not yet", "Train for longer"),
    ],
)
def test_the_curve_decides_the_trend_and_the_advice(curve, learning, advice, browser, cartpole):
    Path("run").mkdir()
    shutil.copy(cartpole[0] / "config.toml", "run")
    noise = np.random.default_rng(0).normal(0, 5, 200)
    timings = {"thread_seconds": 10, "environment_seconds": 8, "update_seconds": 1}
    lines = [
        {"env_steps": i, "scored_episodes": 1, "episode_return": curve(i / 200) + noise[i]}
        for i in range(200)
    ]
    Path("run/metrics.jsonl").write_text("".join(json.dumps(x | timings) + "\n" for x in lines))
    open_report(browser, "run")
    unmeasured = ["Not measured"] * 2
    assert verdicts(browser) == [learning, *unmeasured, "The environment", advice]
    assert "80% to the environment" in page_text(browser)
    assert "env.workers" in page_text(browser)


def test_playing_stops_when_its_time_is_up(browser, cartpole):
    open_report(browser, cartpole[0], "--episodes", 1_000_000, "--time", "100ms")
    assert verdicts(browser)[1:3] == ["Not measured"] * 2
    assert "Raise --time" in page_text(browser)


def test_a_games_kept_weights_are_rated(browser):
    keeping = sets("checkpoint.keep_steps=5000", "eval.episodes=0")
    run("train", "tictactoe", "--env-steps", 60_000, "--out", "run", *keeping)
    ratings = report("report", "run", "-o", "page.html")["ratings"]
    assert [rating["games"] for rating in ratings] == [7 * 40] * 8
    assert sum(rating["elo"] for rating in ratings) == pytest.approx(0, abs=1e-6)
    first, *_, latest = ratings
    assert first["elo"] + first["margin"] < latest["elo"] - latest["margin"]
    open_report(browser, "run")
    assert len(find(browser, ".ratings .band")) == 1
    assert verdicts(browser)[0].startswith("Yes")
    assert verdicts(browser)[1] == "Better"
    shutil.rmtree("run/weights")
    open_report(browser, "run")
    assert "checkpoint.keep_steps is set" in page_text(browser)


def test_twenty_runs_fit_the_page_and_each_has_its_answers(browser):
    brief = sets("train.env_steps=2000")
    run("train", *SHORT, *brief, "--seeds", "1-20", "--out", "many")
    run("train", "--resume", "many/seed-20", *sets("train.env_steps=3000"))
    open_report(browser, "many", "--episodes", 4)
    assert all(verdict.endswith("of 20)") for verdict in verdicts(browser))
    assert len(find(browser, ".verdicts tbody tr")) == 20
    assert fits_the_window(browser)
    press(browser, "many/seed-7")
    assert len(verdicts(browser)) == 10
    assert "train.env_steps 2000 3000" in page_text(browser)


def test_a_sweep_shows_its_trials_and_which_settings_mattered(browser):
    Path("prize.py").write_text(PRIZE)
    over = ["--over", "env.args.prize=1,13,500,20", "--over", "env.args.noise=<b>,plain"]
    run("sweep", *PRIZES, *over, "--env-steps", 100, "--no-early-stopping")
    open_report(browser, "sweep", "--group-by", "env.args.prize")
    assert "with a score of 500: env.args.prize = 500" in find(browser, ".finding")[0].text
    rows = [row.text for row in find(browser, ".trials tbody tr")]
    assert [row.split()[1] for row in rows] == ["500", "500", "20", "20", "1", "1", "–", "–"]
    assert "an unlucky prize" in rows[-1]
    assert find(browser, ".sweep > table td")[0].text == "env.args.prize"
    assert len(find(browser, ".sweep figure circle")) == 2 * 6
    assert not find(browser, "b")
    assert "env.args.prize = 500 (2 runs)" in page_text(browser)
