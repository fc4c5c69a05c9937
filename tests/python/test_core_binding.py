import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import ROOT, sets

MPIRUN = "mpirun --allow-run-as-root --mca pml ob1 --mca btl self,sm"
TRAIN = " ".join(["muzero train cartpole --env-steps 1", *sets("eval.episodes=0")])


def count_binding_warnings(command):
    if sys.platform != "linux" or not {0, 1} <= os.sched_getaffinity(0):
        pytest.skip("it takes two cores to leave one idle")
    quota = Path("/sys/fs/cgroup/cpu.max")
    limit, period = quota.read_text().split() if quota.exists() else ("max", 1)
    if limit != "max" and int(limit) <= int(period):
        pytest.skip("this container may use only one core")
    done = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=60)
    assert done.returncode == 0, done.stderr
    return done.stderr.count("mpirun --bind-to none")


# Where mpirun puts several ranks depends on the machine, so taskset binds them instead.
def ranks_on(core):
    return f"""{MPIRUN} --oversubscribe -n 2 sh -c 'exec taskset -c {core} {TRAIN}'"""


@pytest.mark.parametrize(
    ("command", "warnings"),
    [
        (f"{MPIRUN} --bind-to hwthread -n 1 {TRAIN}", 1),
        (f"{MPIRUN} --bind-to hwthread -n 1 sh -c '{TRAIN}; true'", 1),
        (f"{MPIRUN} --bind-to hwthread -n 1 {TRAIN} --threads 1", 0),
        (f"{MPIRUN} --bind-to none -n 1 {TRAIN}", 0),
        (f"{MPIRUN} --bind-to none -n 1 taskset -c 0 {TRAIN}", 0),
        (f"taskset -c 0 {MPIRUN} --bind-to hwthread -n 1 {TRAIN}", 0),
        (f"taskset -c 0 {TRAIN}", 0),
        (f"taskset -c 0,1 {ranks_on(0)}", 1),
        (f"taskset -c 0,1 {ranks_on('$OMPI_COMM_WORLD_RANK')}", 0),
    ],
    ids=range(9),
)
def test_only_cores_that_mpirun_leaves_idle_get_a_warning(command, warnings):
    assert count_binding_warnings(command) == warnings


def test_every_documented_mpirun_command_sets_bind_to():
    for pattern in ("README.md", "docs/*.md", "scripts/*.sh", "bench/*.py"):
        for path in ROOT.glob(pattern):
            for line in re.findall(r'mpirun[", ]+-.*', path.read_text()):
                assert "--bind-to" in line, path
