import io
import json
import struct
import zipfile
from collections import Counter
from pathlib import Path

import maze_dataset
import muzero
import numpy as np
import pytest
from conftest import ROOT, report, run, sets
from muzero import maze
from PIL import Image
from scipy import sparse, stats

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:maze_dataset")
FILES = ROOT / "tests/data/mazes"
EXPECTED = json.loads((FILES / "expected.json").read_text())
FORMS = ["full", "minimal", "minimal_soln_cat"]
TREES = ["gen_dfs", "gen_prim", "gen_wilson", "gen_kruskal", "gen_recursive_division"]


def contents(dataset):
    if isinstance(dataset, maze.Dataset):
        return [
            (walls.tolist(), dataset.solution(i).tolist())
            for i, walls in enumerate(dataset.connection_lists)
        ]
    return [(one.connection_list.tolist(), one.solution.tolist()) for one in dataset.mazes]


def theirs(path):
    return maze_dataset.MazeDataset.read(path)


def distances(walls):
    n = walls.shape[1]
    down, right = np.flatnonzero(walls[0]), np.flatnonzero(walls[1])
    ends = np.concatenate([down, right]), np.concatenate([down + n, right + 1])
    graph = sparse.csr_matrix((np.ones(len(ends[0])), ends), (n * n, n * n))
    return sparse.csgraph.shortest_path(graph, directed=False).reshape(n, n, n, n)


@pytest.mark.parametrize("name", EXPECTED)
def test_their_files(name):
    info = report("maze", "info", FILES / name)
    assert {"about": EXPECTED[name]["about"], **info}.items() >= EXPECTED[name].items()
    assert contents(maze.read(FILES / name)) == contents(theirs(FILES / name))


@pytest.mark.parametrize("arrays", ["auto", "list", "b64", "hex", "external"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("grid", "count"), [(4, 260), (130, 2)])
def test_they_read_what_we_write(grid, count, form, arrays):
    dataset = maze.generate(grid, count, allowed_start=[(grid - 1, grid - 1)])
    dataset.save("out.zanj", form=form, arrays=arrays)
    assert contents(theirs("out.zanj")) == contents(maze.read("out.zanj")) == contents(dataset)
    dataset.save("old.zanj", form=form, arrays=arrays, old_tag=True)
    assert b"__muutils_format__" not in zipfile.ZipFile("old.zanj").read("__zanj__.json")
    assert contents(maze.read("old.zanj")) == contents(dataset)


def test_metadata_survives_or_is_told_of():
    config = maze_dataset.MazeDatasetConfig(name="big", grid_n=17, n_mazes=3)
    maze_dataset.MazeDataset.generate(config).save("theirs.zanj")
    assert run("maze", "convert", "theirs.zanj", "-o", "full.zanj").stderr == ""
    for ours, original in zip(theirs("full.zanj").mazes, theirs("theirs.zanj").mazes, strict=True):
        np.testing.assert_equal(ours.generation_meta, original.generation_meta)
    assert theirs("full.zanj").cfg == theirs("theirs.zanj").cfg
    assert (
        "only counts"
        in run("maze", "convert", "theirs.zanj", "-o", "small.zanj", "--form", "minimal").stderr
    )
    assert theirs("small.zanj").generation_metadata_collected["visited_cells"]["(16, 16)"] == 3
    assert "overwrite" in run("maze", "convert", "full.zanj", "-o", "full.zanj", status=2).stderr


@pytest.mark.parametrize("generator", [*TREES, "gen_percolation", "gen_dfs_percolation"])
def test_trees_span_and_solutions_are_shortest(generator):
    dataset = maze.generate(7, 100, generator, threads=1)
    assert (
        contents(dataset)
        == contents(maze.generate(7, 100, generator, threads=3))
        != contents(maze.generate(7, 100, generator, seed=1))
    )
    for i, walls in enumerate(dataset.connection_lists):
        apart = distances(walls)
        assert apart[(*dataset.starts[i], *dataset.ends[i])] == dataset.solution_lengths[i] - 1 > 0
        assert generator not in TREES or (walls.sum() == 48 and np.isfinite(apart).all())
    assert contents(maze.from_arrays(dataset.connection_lists, dataset.solutions)) == contents(
        dataset
    )


def test_wilsons_is_uniform_and_the_backtracker_is_not():
    def counts(generator):
        return list(
            Counter(
                walls.tobytes() for walls in maze.generate(3, 40_000, generator).connection_lists
            ).values()
        )

    assert len(counts("gen_wilson")) == 192
    assert stats.chisquare(counts("gen_wilson")).pvalue > 1e-3
    assert stats.chisquare(counts("gen_kruskal")).pvalue < 1e-6
    assert len(counts("gen_dfs")) < 192


@pytest.mark.filterwarnings("ignore:gen_prim")
@pytest.mark.parametrize(
    ("generator", "parameters"),
    [
        *[(name, {}) for name in TREES],
        ("gen_dfs", {"accessible_cells": 0.5}),
        ("gen_dfs", {"max_tree_depth": 9}),
        ("gen_dfs", {"do_forks": False}),
        ("gen_dfs_percolation", {"p": 0.2, "accessible_cells": 12}),
    ],
)
def test_generators_draw_as_theirs_do(generator, parameters):
    np.random.seed(0)
    make = maze_dataset.generation.generators.GENERATORS_MAP[generator]
    wanted = np.array([make((5, 5), **parameters).connection_list for _ in range(600)])
    ours = maze.generate(5, 20_000, generator, **parameters).connection_lists
    assert np.abs(ours.mean(0) - wanted.mean(0)).max() < 0.11
    assert ours.sum((1, 2, 3)).mean() == pytest.approx(wanted.sum((1, 2, 3)).mean(), rel=0.08)


def test_endpoint_rules():
    run(
        "maze",
        "generate",
        "--grid",
        4,
        "-n",
        200,
        "--allowed-start",
        "0,0",
        "3,3",
        "--deadend-end",
        "--endpoints-not-equal",
        "-o",
        "m.zanj",
    )
    dataset = maze.read("m.zanj")
    assert {tuple(start) for start in dataset.starts} == {(0, 0), (3, 3)}
    assert dataset.solution_lengths.min() > 1
    assert all(
        (distances(walls)[tuple(end)] == 1).sum() == 1
        for walls, end in zip(dataset.connection_lists, dataset.ends, strict=True)
    )
    assert len(maze.generate(4, 200, "gen_percolation", p=0.1)) == 200
    assert (
        20
        < len(maze.generate(4, 200, "gen_percolation", p=0.1, except_on_no_valid_endpoint=False))
        < 100
    )
    with pytest.raises(muzero.InputError, match="loosen the rules"):
        maze.generate(4, 1, "gen_percolation", p=0)
    with pytest.raises(muzero.InputError, match="gen_wilson takes no 'p'"):
        maze.generate(4, 1, "gen_wilson", p=0.5)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("path_length", (5,)),
        ("start_end_distance", (3,)),
        ("cut_percentile_shortest", (33.0,)),
        ("truncate_count", (7,)),
        ("remove_duplicates_fast", ()),
        ("remove_duplicates", ()),
        ("remove_duplicates", (2, None)),
        ("remove_duplicates", (None, 2)),
    ],
)
def test_filters_keep_what_theirs_keep(name, arguments):
    source = FILES / "full_jsonl.zanj"
    wanted = contents(getattr(theirs(source).filter_by, name)(*arguments))
    assert 0 < len(wanted) < 256
    run("maze", "filter", source, f"{name}={json.dumps(arguments)[1:-1]}", "-o", "out.zanj")
    assert (
        contents(theirs("out.zanj"))
        == contents(maze.read(source).filter(name, *arguments))
        == wanted
    )


def test_drawings_are_theirs():
    source = FILES / "full_external.zanj"
    original = theirs(source)[2]
    assert run("maze", "show", source, "--index", 2).stdout == original.as_ascii() + "\n"
    assert maze.read(source).ascii(2, solution=False) == original.as_ascii(show_solution=False)
    run("maze", "show", source, "--index", 2, "-o", "maze.png")
    assert np.array_equal(Image.open("maze.png"), original.as_pixels())
    assert np.array_equal(maze.read(source).pixels(2), original.as_pixels())


def rewritten(member, change):
    with (
        zipfile.ZipFile(FILES / "minimal_external.zanj") as old,
        zipfile.ZipFile("bad.zanj", "w") as new,
    ):
        for name in old.namelist():
            if name != member:
                new.writestr(name, old.read(name))
            elif change:
                with new.open(name, "w") as file:
                    np.save(file, change(np.load(io.BytesIO(old.read(name)))))
    return "bad.zanj"


def with_maze_7(value):
    return lambda array: np.where(
        (np.arange(len(array)) == 7).reshape(-1, *[1] * (array.ndim - 1)), value, array
    )


@pytest.mark.parametrize(
    ("member", "change", "message"),
    [
        ("maze_solutions.npy", None, "the member maze_solutions.npy is missing"),
        (
            "maze_solution_lengths.npy",
            lambda array: array[1:],
            "maze_solution_lengths.npy has the shape [299]",
        ),
        (
            "maze_solution_lengths.npy",
            with_maze_7(999),
            "maze_solution_lengths.npy: maze 7: its solution has 999 cells",
        ),
        (
            "maze_connection_lists.npy",
            with_maze_7(False),
            "maze_solutions.npy: maze 7: its solution goes through the wall",
        ),
        (
            "maze_connection_lists.npy",
            with_maze_7(True),
            "maze_connection_lists.npy: maze 7: a passage leads out",
        ),
        ("maze_solutions.npy", with_maze_7(-1), "maze 7: its solution leaves the grid"),
        (
            "maze_solutions.npy",
            lambda array: array.astype(float),
            "maze_solutions.npy: its type is 'f8'",
        ),
    ],
)
def test_damage_is_named(member, change, message):
    assert message in run("maze", "info", rewritten(member, change), status=2).stderr


def test_wider_and_column_major_arrays_read_alike():
    file = rewritten("maze_solutions.npy", lambda array: np.asfortranarray(array, np.int64))
    assert contents(maze.read(file)) == contents(maze.read(FILES / "minimal_external.zanj"))


def test_cut_and_swollen_archives():
    whole = (FILES / "minimal_external.zanj").read_bytes()
    Path("cut.zanj").write_bytes(whole[:9000])
    assert "cut short" in run("maze", "info", "cut.zanj", status=2).stderr
    size = whole.rindex(b"PK\1\2") + 24
    Path("huge.zanj").write_bytes(
        whole[:size] + struct.pack("<I", 4_100_000_000) + whole[size + 4 :]
    )
    assert (
        ".npy: with it the archive inflates past the limit of 4.0 GB"
        in run("maze", "info", "huge.zanj", status=2).stderr
    )


def test_an_agent_learns_small_mazes_that_it_never_saw():
    small = sets(
        "env.grid=3",
        "train.env_steps=500000",
        "network.representation=[{type='conv',units=32,activation='relu'},{type='residual'},{type='global_pool'},{type='dense',units=64,norm='layer'}]",
        "train.updates_per_step=0.03",
    )
    run("train", "maze", "--out", "run", *small)
    run("maze", "generate", "--grid", 3, "-n", 150, "--held-out", "-o", "test.zanj")
    result = report("eval", "run", "--set", "env.dataset=test.zanj")
    assert result["shortest_lengths"] == (maze.read("test.zanj").solution_lengths - 1).tolist()
    assert result["solved"] >= result["solved_within_twice_shortest"] > 0.8
    assert 1 <= result["mean_path_ratio"] < 1.2
    assert (
        len(report("maze", "show", "test.zanj", "--agent", "run")["path"])
        == result["lengths"][0] + 1
    )


def test_an_isolated_start_that_is_the_goal_does_not_stop_training():
    maze.from_arrays(np.zeros((1, 2, 5, 5), bool), [[(1, 1)]]).save("lone.zanj")
    run("train", "maze", "--out", "run", "--env-steps", 6000, *sets("env.dataset=lone.zanj"))
    assert report("eval", "run")["mean_path_ratio"] == 1
