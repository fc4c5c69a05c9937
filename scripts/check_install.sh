#!/usr/bin/env bash
# check_install.sh [wheels|git]: installs the package into new environments, from the wheels or
# from git or both, and uses it there. The wheels' part downloads PyTorch and JAX.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/plain_python.sh
source "$root/scripts/plain_python.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
# No ROMs but those of the atari extra may be found.
export XDG_CACHE_HOME=$scratch/cache PIP_CACHE_DIR=${PIP_CACHE_DIR:-$HOME/.cache/pip}
mpirun_flags=(--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl "self,sm")

fail() { echo "$1" >&2; exit 1; }

# asks_for EXTRA COMMAND…
asks_for() {
  local said
  if said=$("${@:2}" 2>&1); then fail "'${*:2}' should have needed the $1 extra."; fi
  [[ $said == *"pip install \"muzero[$1]\""* ]] || fail "$said"
}

trains() {
  "$1/bin/muzero" train cartpole --out "$1/native" --until 200
  "$1/bin/muzero" train gym:CartPole-v1 --out "$1/gym" --env-steps 5000
  "$1/bin/muzero" report "$1/native" --moves 5 -o "$1/report.html"
  "$1/bin/muzero" maze generate -o "$1/mazes.zanj"
  "$1/bin/python" -c "
import muzero, ssl
assert muzero.evaluate(muzero.load('$1/native'), 'CartPole-v1', episodes=20).mean_return > 100"
}

trains_atari() {
  "$1/bin/muzero" train breakout --out "$1/atari" --env-steps 3000 --set eval.episodes=0 \
    --set train.warmup_steps=1000
}

# Minari's own recorder needs JAX, which the extra leaves out, so this fills its buffers directly.
trains_on_minari() {
  export MINARI_DATASETS_PATH=$1/datasets
  "$1/bin/python" -W ignore -c "
import gymnasium, minari
import numpy as np
from minari.data_collector import EpisodeBuffer
env = gymnasium.make('CartPole-v1')
def episode(seed):
    first, _ = env.reset(seed=seed)
    actions = np.random.default_rng(seed).integers(2, size=6)
    seen, rewards, terminations, _, _ = map(list, zip(*map(env.step, actions)))
    return EpisodeBuffer(
        observations=np.array([first, *seen]), actions=actions, rewards=rewards,
        terminations=terminations, truncations=np.arange(6) == 5)
minari.create_dataset_from_buffers('random-v0', [episode(seed) for seed in range(20)], env=env)"
  "$1/bin/muzero" train --data minari:random-v0 --out "$1/offline" --env-steps 2000
}

# installs VENV REQUIREMENT: other projects' wheels for the newest Python come months late, so
# there a missing one is only reported.
installs() {
  if "$1/bin/pip" install --quiet --only-binary=:all: "$2"; then return; fi
  [[ $1 == *newest ]] || fail "Could not install $2."
  echo "Not tried on the newest Python, which has no wheel for it: $2"
  return 1
}

# imports_in_any_order VENV PACKAGE
imports_in_any_order() {
  local work="muzero.load('$1/native').act([0, 0, 0, 0])"
  "$1/bin/python" -c "import $2, muzero; $work"
  "$1/bin/python" -c "import muzero, $2; $work"
}

# check_wheel VERSION WHEEL
check_wheel() {
  local venv=$scratch/wheel-$1 package
  (($(wc -c <"$2") < 25000000)) || fail "$2 is over 25 MB."
  new_venv "$1" "$venv"
  CXX=false "$venv/bin/pip" install --quiet --only-binary=:all: "$2" auditwheel
  "$venv/bin/auditwheel" show "$2" | tr '\n' ' ' | grep -o 'platform tag: *"manylinux[^"]*"'
  asks_for atari "$venv/bin/muzero" train breakout
  asks_for torch "$venv/bin/muzero" train cartpole --set train.backend=torch
  asks_for mpi env OMPI_COMM_WORLD_SIZE=2 "$venv/bin/muzero" train cartpole
  asks_for spiel "$venv/bin/muzero" train spiel:nim
  asks_for sweep "$venv/bin/muzero" sweep cartpole
  asks_for minari "$venv/bin/muzero" train --data minari:random-v0
  trains "$venv"
  if installs "$venv" "$2[spiel]"; then
    "$venv/bin/muzero" train spiel:tic_tac_toe --out "$venv/spiel" --env-steps 2000
  fi
  if installs "$venv" "$2[sweep]"; then
    "$venv/bin/muzero" sweep cartpole --out "$venv/sweep" --trials 2 --env-steps 2000 --episodes 5
  fi
  if installs "$venv" "$2[minari]"; then trains_on_minari "$venv"; fi
  if installs "$venv" "$2[atari]"; then trains_atari "$venv"; fi
  if installs "$venv" "$2[mpi]"; then
    "$venv/bin/mpirun" "${mpirun_flags[@]}" -n 2 "$venv/bin/muzero" train cartpole --out "$venv/job" \
      --env-steps 3000
  fi
  if installs "$venv" "$2[torch]"; then
    imports_in_any_order "$venv" torch
    "$venv/bin/muzero" check cartpole
  fi
  for package in jax onnxruntime; do
    if installs "$venv" $package; then imports_in_any_order "$venv" $package; fi
  done
  echo "$(basename "$2"), of $(wc -c <"$2") bytes, works on $("$venv/bin/python" --version)."
  rm -rf "$venv"
}

if [ "${1:-wheels}" = wheels ]; then
  "$root/scripts/build_wheels.sh" wheels
  check_wheel 3.11 "$scratch"/wheels/*-cp311-*.whl
  for version in 3.12 newest; do check_wheel $version "$scratch"/wheels/*-cp312-abi3-*.whl; done
fi
if [ "${1:-git}" = git ]; then
  git clone --quiet "$root" checkout
  python3 -m venv from-git
  from-git/bin/pip install --quiet "muzero[atari] @ git+file://localhost$scratch/checkout"
  rm -rf checkout
  trains from-git
  trains_atari from-git
  echo "The install from git works."
fi
