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
SPANNING_TREE_GENERATORS = [
    "gen_dfs",
    "gen_prim",
    "gen_wilson",
    "gen_kruskal",
    "gen_recursive_division",
]


def contents(dataset):
    """Each maze's walls and solution as lists, from our dataset or from maze-dataset's."""
    if isinstance(dataset, maze.Dataset):
        return [
            (walls.tolist(), dataset.solution(i).tolist())
            for i, walls in enumerate(dataset.connection_lists)
        ]
    return [(one.connection_list.tolist(), one.solution.tolist()) for one in dataset.mazes]


def read_with_maze_dataset(path):
    return maze_dataset.MazeDataset.read(path)


def all_pairs_distances(walls):
    n = walls.shape[1]
    down, right = np.flatnonzero(walls[0]), np.flatnonzero(walls[1])
    ends = np.concatenate([down, right]), np.concatenate([down + n, right + 1])
    graph = sparse.csr_matrix((np.ones(len(ends[0])), ends), (n * n, n * n))
    return sparse.csgraph.shortest_path(graph, directed=False).reshape(n, n, n, n)


@pytest.mark.parametrize("name", EXPECTED)
def test_files_written_by_maze_dataset_are_read_correctly(name):
    info = report("maze", "info", FILES / name)
    assert {"about": EXPECTED[name]["about"], **info}.items() >= EXPECTED[name].items()
    assert contents(maze.read(FILES / name)) == contents(read_with_maze_dataset(FILES / name))


@pytest.mark.parametrize("arrays", ["auto", "list", "b64", "hex", "external"])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("grid", "count"), [(4, 260), (130, 2)])
def test_maze_dataset_reads_every_form_and_encoding_that_we_write(grid, count, form, arrays):
    dataset = maze.generate(grid, count, allowed_start=[(grid - 1, grid - 1)])
    dataset.save("out.zanj", form=form, arrays=arrays)
    assert (
        contents(read_with_maze_dataset("out.zanj"))
        == contents(maze.read("out.zanj"))
        == contents(dataset)
    )
    dataset.save("old.zanj", form=form, arrays=arrays, old_tag=True)
    assert b"__muutils_format__" not in zipfile.ZipFile("old.zanj").read("__zanj__.json")
    assert contents(maze.read("old.zanj")) == contents(dataset)


def test_conversion_keeps_metadata_or_warns_that_it_is_lost():
    config = maze_dataset.MazeDatasetConfig(name="big", grid_n=17, n_mazes=3)
    maze_dataset.MazeDataset.generate(config).save("theirs.zanj")
    assert run("maze", "convert", "theirs.zanj", "-o", "full.zanj").stderr == ""
    for ours, original in zip(
        read_with_maze_dataset("full.zanj").mazes,
        read_with_maze_dataset("theirs.zanj").mazes,
        strict=True,
    ):
        np.testing.assert_equal(ours.generation_meta, original.generation_meta)
    assert read_with_maze_dataset("full.zanj").cfg == read_with_maze_dataset("theirs.zanj").cfg
    assert (
        "only counts"
        in run("maze", "convert", "theirs.zanj", "-o", "small.zanj", "--form", "minimal").stderr
    )
    histograms = read_with_maze_dataset("small.zanj").generation_metadata_collected
    assert histograms["visited_cells"]["(16, 16)"] == 3
    assert "overwrite" in run("maze", "convert", "full.zanj", "-o", "full.zanj", status=2).stderr


@pytest.mark.parametrize(
    "generator", [*SPANNING_TREE_GENERATORS, "gen_percolation", "gen_dfs_percolation"]
)
def test_tree_generators_connect_all_cells_and_solutions_are_shortest(generator):
    dataset = maze.generate(7, 100, generator, threads=1)
    assert (
        contents(dataset)
        == contents(maze.generate(7, 100, generator, threads=3))
        != contents(maze.generate(7, 100, generator, seed=1))
    )
    for i, walls in enumerate(dataset.connection_lists):
        distance = all_pairs_distances(walls)
        assert (
            distance[(*dataset.starts[i], *dataset.ends[i])] == dataset.solution_lengths[i] - 1 > 0
        )
        assert generator not in SPANNING_TREE_GENERATORS or (
            walls.sum() == 48 and np.isfinite(distance).all()
        )
    assert contents(maze.from_arrays(dataset.connection_lists, dataset.solutions)) == contents(
        dataset
    )


def test_wilson_samples_spanning_trees_uniformly_and_kruskal_and_dfs_do_not():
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
        *[(name, {}) for name in SPANNING_TREE_GENERATORS],
        ("gen_dfs", {"accessible_cells": 0.5}),
        ("gen_dfs", {"max_tree_depth": 9}),
        ("gen_dfs", {"do_forks": False}),
        ("gen_dfs_percolation", {"p": 0.2, "accessible_cells": 12}),
    ],
)
def test_generators_match_the_passage_frequencies_of_maze_dataset(generator, parameters):
    np.random.seed(0)
    make = maze_dataset.generation.generators.GENERATORS_MAP[generator]
    expected = np.array([make((5, 5), **parameters).connection_list for _ in range(600)])
    ours = maze.generate(5, 20_000, generator, **parameters).connection_lists
    assert np.abs(ours.mean(0) - expected.mean(0)).max() < 0.11
    assert ours.sum((1, 2, 3)).mean() == pytest.approx(expected.sum((1, 2, 3)).mean(), rel=0.08)


def test_generated_mazes_obey_the_endpoint_rules():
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
        (all_pairs_distances(walls)[tuple(end)] == 1).sum() == 1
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
def test_filters_keep_the_same_mazes_as_maze_dataset(name, arguments):
    source = FILES / "full_jsonl.zanj"
    expected = contents(getattr(read_with_maze_dataset(source).filter_by, name)(*arguments))
    assert 0 < len(expected) < 256
    run("maze", "filter", source, f"{name}={json.dumps(arguments)[1:-1]}", "-o", "out.zanj")
    assert (
        contents(read_with_maze_dataset("out.zanj"))
        == contents(maze.read(source).filter(name, *arguments))
        == expected
    )


def test_drawings_match_maze_dataset():
    source = FILES / "full_external.zanj"
    original = read_with_maze_dataset(source)[2]
    assert run("maze", "show", source, "--index", 2).stdout == original.as_ascii() + "\n"
    assert maze.read(source).ascii(2, solution=False) == original.as_ascii(show_solution=False)
    run("maze", "show", source, "--index", 2, "-o", "maze.png")
    assert np.array_equal(Image.open("maze.png"), original.as_pixels())
    assert np.array_equal(maze.read(source).pixels(2), original.as_pixels())


def archive_with_changed_member(member, change):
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


def fill_maze_7_with(value):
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
            fill_maze_7_with(999),
            "maze_solution_lengths.npy: maze 7: its solution has 999 cells",
        ),
        (
            "maze_connection_lists.npy",
            fill_maze_7_with(False),
            "maze_solutions.npy: maze 7: its solution goes through the wall",
        ),
        (
            "maze_connection_lists.npy",
            fill_maze_7_with(True),
            "maze_connection_lists.npy: maze 7: a passage leads out",
        ),
        ("maze_solutions.npy", fill_maze_7_with(-1), "maze 7: its solution leaves the grid"),
        (
            "maze_solutions.npy",
            lambda array: array.astype(float),
            "maze_solutions.npy: its type is 'f8'",
        ),
    ],
)
def test_errors_name_the_damaged_member_and_maze(member, change, message):
    file = archive_with_changed_member(member, change)
    assert message in run("maze", "info", file, status=2).stderr


def test_int64_and_column_major_arrays_give_the_same_mazes():
    file = archive_with_changed_member(
        "maze_solutions.npy", lambda array: np.asfortranarray(array, np.int64)
    )
    assert contents(maze.read(file)) == contents(maze.read(FILES / "minimal_external.zanj"))


def test_truncated_and_oversized_archives_are_refused():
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


def test_a_filters_number_may_start_with_its_point():
    command = ["maze", "filter", FILES / "full_jsonl.zanj"]
    short = report(*command, "cut_percentile_shortest=.5", "-o", "short.zanj")
    assert (
        short["n_mazes"]
        == report(*command, "cut_percentile_shortest=0.5", "-o", "b.zanj")["n_mazes"]
    )
