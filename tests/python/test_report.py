"""Tests of the HTML page that `muzero report` writes, in a real browser."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import metrics_of, report, run, sets
from scipy import stats
from selenium.webdriver.support.select import Select
from test_pages import find, press
from test_runs import SHORT, start, wait_for_metrics


def open_report(browser, *arguments):
    """Writes a report, opens it in the browser, and returns the data embedded in it."""
    run("report", *arguments, "-o", "page.html")
    browser.get(Path("page.html").resolve().as_uri())
    assert find(browser, "h2")[-1].text == "An episode", "a script failed"
    assert "NaN" not in browser.execute_script(
        "return [...document.querySelectorAll('svg, table')].map(n => n.outerHTML).join()"
    )
    return json.loads(find(browser, "#data")[0].get_property("textContent"))


def page_text(browser):
    return find(browser, "body")[0].text


def downloaded_rows(browser):
    """The rows of the CSV file that the page offers for download."""
    browser.execute_script("URL.createObjectURL = (blob) => (window.offered = blob, '#')")
    browser.execute_script("document.querySelector('select').onchange()")
    return list(csv.DictReader(browser.execute_script("return offered.text()").splitlines()))


def test_seeds_become_a_mean_with_its_confidence_band(browser):
    run("train", *SHORT, "--seeds", "1-3", "--out", "few")
    run("train", *SHORT, "--seeds", "1-2", "--out", "deep", *sets("search.simulations=9"))
    open_report(browser, "few", "deep", "few/seed-1/", "--csv", "all.csv")
    assert [entry.text for entry in find(browser, "section .legend span")] == [
        "few (3 runs)",
        "deep (2 runs)",
    ]
    assert len(find(browser, "figure:first-child")[0].find_elements("css selector", ".band")) == 2
    differing = find(browser, ".settings")[0].find_elements("css selector", "th")
    assert [cell.text for cell in differing] == ["Run", "search.simulations", "train.seed"]
    final_returns = [
        [line for line in metrics_of(folder) if "eval_return" in line][-1]["eval_return"]
        for folder in Path("few").iterdir()
    ]
    last = [
        row
        for row in downloaded_rows(browser)
        if (row["group"], row["metric"]) == ("few (3 runs)", "eval_return")
    ][-1]
    interval = stats.t.interval(0.95, 2, np.mean(final_returns), stats.sem(final_returns))
    assert [float(last[key]) for key in ("mean", "low", "high")] == pytest.approx(
        [np.mean(final_returns), *interval], abs=1e-3 * np.ptp(interval)
    )
    assert browser.execute_script("return [4, 10, 40].map(studentT)") == pytest.approx(
        stats.t.ppf(0.975, [4, 10, 40]), rel=2e-3
    )

    x_axis, grouping = map(Select, find(browser, "select"))
    x_axis.select_by_value("seconds")
    grouping.select_by_value("train.seed")
    rows = downloaded_rows(browser)
    assert {row["group"] for row in rows} == {
        "train.seed = 1 (2 runs)",
        "train.seed = 2 (2 runs)",
        "train.seed = 3",
    }
    assert "seconds" in rows[0]
    open_report(browser, "few", "deep", "--group-by", "env.name")
    assert find(browser, ".legend")[0].text == 'env.name = "cartpole" (5 runs)'
    assert browser.execute_script("return performance.getEntriesByType('resource').length") == 0

    with Path("all.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row.pop("run") == "deep/seed-2"]
    assert [
        {key: float(value) for key, value in row.items() if value} for row in rows
    ] == metrics_of(Path("deep/seed-2"))


def test_an_episode_can_be_stepped_through_with_its_search_tree(browser, tictactoe):
    episode = open_report(browser, tictactoe[0], "--simulations", 30)["episode"]
    assert (episode["moves"], episode["score"]) == (9, 0)
    root, *nodes = episode["steps"][0]["tree"]["nodes"]
    assert root["visits"] == 1 + sum(node["visits"] for node in nodes if node["parent"] == 0) == 31
    assert [node["name"] for node in nodes if node["played"]] == [episode["steps"][0]["action"]]
    assert len(find(browser, ".tree circle")) == 31
    first = find(browser, ".stage img")[0]
    assert first.get_property("naturalWidth") == 240
    address = first.get_attribute("src")
    press(browser, "Next")
    assert (
        find(browser, ".caption")[0].text
        == f"Move 2: player 2 plays {episode['steps'][1]['action']}"
    )
    assert find(browser, ".stage img")[0].get_attribute("src") != address
    for _ in range(9):
        press(browser, "Next")
    assert find(browser, ".caption")[0].text == "The end"


def test_a_trained_models_predictions_match_the_episode(browser, cartpole):
    steps = open_report(browser, cartpole[0], "--moves", 50)["episode"]["steps"]
    assert len(steps) == 50
    for step in steps:
        played = next(node for node in step["tree"]["nodes"][1:] if node["played"])
        assert step["ahead"][0]["predicted_value"] == played["value"] > 30
        for prediction in step["ahead"]:
            assert prediction["predicted_reward"] == pytest.approx(prediction["reward"], abs=0.1)
            assert prediction["return"] == pytest.approx(1 / (1 - 0.99), rel=0.01)


def test_real_returns_are_signed_for_the_player_to_move(browser):
    run("train", "tictactoe", "--out", "run", "--env-steps", 1, *sets("train.discount=0.5"))
    steps = open_report(browser, "run")["episode"]["steps"]
    assert [step["return"] for step in reversed(steps)] == pytest.approx(
        [(-0.5) ** i for i in range(len(steps))]
    )


@pytest.mark.parametrize(
    "preset", ["pendulum", "2048", "2048-stochastic", "connect4", "connect4-alphazero", "breakout"]
)
def test_each_algorithm_variant_shows_an_episode(browser, preset):
    run(
        "train",
        preset,
        "--out",
        "run",
        "--env-steps",
        1,
        *sets("eval.episodes=0", "actor.games=2", "env.max_steps=6"),
    )
    step = open_report(browser, "run")["episode"]["steps"][0]
    assert len(step["ahead"]) == (0 if preset in ("2048", "connect4-alphazero") else 5)
    assert any(node["chance"] for node in step["tree"]["nodes"]) == (preset == "2048-stochastic")
    assert step["action"] in [node["name"] for node in step["tree"]["nodes"] if node["played"]]


def test_a_run_in_progress_has_a_report(browser):
    process = start(
        "cartpole", "--out", "run", *sets("train.env_steps=1e9", "metrics.every_steps=1000")
    )
    try:
        wait_for_metrics(Path("run"), 5)
        open_report(browser, "run")
    finally:
        process.kill()
        process.communicate()
    assert "has not reached its first checkpoint" in page_text(browser)
    assert find(browser, ".curve")
    Path("run/metrics.jsonl").write_text('{"env_steps": 5, "seconds": 1}\n{"env_steps": 1')
    assert open_report(browser, "run")["runs"][0]["columns"]["env_steps"] == [5]
    Path("run/metrics.jsonl").write_text("")
    open_report(browser, "run")


def test_run_names_are_escaped_and_warnings_are_shown(browser):
    name = "=<img src=x onerror=alert(1)>,\"'"
    run("train", *SHORT, "--out", name, *sets("network.value_limit=2"))
    open_report(browser, name, "--moves", 0, "--csv", "all.csv")
    assert browser.title == name
    assert not find(browser, "img")
    assert "outside the value support" in find(browser, ".answer li")[0].text
    assert downloaded_rows(browser)[0]["group"] == "'" + name
    assert next(csv.DictReader(Path("all.csv").read_text().splitlines()))["run"] == "'" + name


def test_bad_input_is_reported_and_nothing_is_overwritten(cartpole):
    shutil.copytree(cartpole[0], "run")
    Path("empty").mkdir()
    for arguments, message in [
        (["empty", "-o", "page.html"], "is not a run"),
        (["run", "-o", "run/metrics.jsonl"], "would overwrite"),
        (["run", "-o", "page.html", "--csv", "run/config.toml"], "would overwrite"),
        (["run", "-o", "page.html", "--group-by", "search.simulation"], "did you mean"),
    ]:
        assert message in run("report", *arguments, status=2).stderr
    lines = [json.dumps(line) for line in metrics_of(Path("run"))]
    Path("run/metrics.jsonl").write_text("\n".join(lines), "utf-16", newline="\r\n")
    assert report("report", "run", "-o", "page.html")["warnings"] == []
    Path("run/metrics.jsonl").write_text("\n".join([lines[0], "oops", *lines[1:]]))
    assert "metrics.jsonl, line 2" in run("report", "run", "-o", "page.html", status=2).stderr
