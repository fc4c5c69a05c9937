"""Follows the tutorial and the README as a new user would, and checks the manual against the code."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import gymnasium
import muzero
from conftest import ROOT, report, run
from test_examples import blocks

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_tutorial_ends_with_an_agent_that_makes_a_profit():
    page = (ROOT / "docs/tutorial.md").read_text()
    printed = ""
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page, flags=re.DOTALL):
        if name := re.match(r"# (\w+\.py)\n", block):
            Path(name[1]).write_text(block)
            continue
        program = ["bash", "-e"] if language == "sh" else [sys.executable]
        done = subprocess.run([*program, "-c", block], capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        assert all("cut short" in line for line in re.findall("warning.*", done.stderr))
        printed = done.stdout
    # Buying three units in each trough and selling them at the next peak earns about 6.
    assert float(re.fullmatch(r"The profit is (\S+)\.\n", printed)[1]) > 5
    assert "Is it learning?" in Path("report.html").read_text()
    assert report("describe", "runs/battery-sweep/best.toml")["memory_bytes"] > 0


def test_the_readmes_example_trains_on_a_custom_environment():
    env = gymnasium.make("CartPole-v1")
    names = {"MyEnv": lambda: gymnasium.make("CartPole-v1"), "observation": env.reset()[0]}
    [block] = blocks("README.md", "python")
    exec(block.replace("time=60", "time=1"), names)
    assert env.action_space.contains(names["action"])


def test_the_offline_page_runs():
    names = {}
    for block in blocks("docs/offline.md", "python"):
        exec(block, names)
    assert isinstance(names["agent"], muzero.Agent)


def test_the_generated_pages_are_current():
    script = runpy.run_path(str(ROOT / "scripts/python_reference.py"))
    assert (ROOT / "docs/reference.md").read_text() == script["reference"]()
    assert (ROOT / "docs/settings.md").read_text() == run("list", "--settings").stdout


def anchors_of(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", title).lower().replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere():
    broken = []
    for page in PAGES:
        prose = re.sub("```.*?```", "", page.read_text(), flags=re.DOTALL)
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            path = page.parent / target if target else page
            if not path.exists() or (anchor and anchor not in anchors_of(path)):
                broken.append(f"{page.name}: {target}#{anchor}")
    assert broken == []
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
