#!/usr/bin/env bash
# check_gpu.sh [DEVICE]: builds for python3, and tries the device with the PyTorch that it imports.
set -euo pipefail
cd "$(dirname "$0")/.."
device=${1:-cuda}
build=build/gpu
runs=$(mktemp -d)
trap 'rm -rf "$runs"' EXIT

cmake -S . -B $build -DMUZERO_ATARI=OFF -DMUZERO_MPI=OFF -DMUZERO_TESTS=OFF -DPython_EXECUTABLE="$(command -v python3)"
cmake --build $build --parallel "$(getconf _NPROCESSORS_ONLN)"

muzero() { $build/bin/muzero "$@" --device "$device" --set actor.backend=torch --set train.backend=torch; }
graph=(--set actor.cuda_graph=true)
bfloat16=(--set train.precision=bfloat16)

muzero check connect4
muzero check connect4 "${graph[@]}"
muzero train cartpole --out "$runs/float32" --env-steps 20000 "${graph[@]}"
muzero check "$runs/float32"
muzero train cartpole --out "$runs/bfloat16" --env-steps 3000 "${bfloat16[@]}"
for net in mlp notebook; do
  muzero bench search --net $net --threads 2
  muzero bench search --net $net --threads 2 "${graph[@]}"
  muzero bench learner --net $net
done
muzero bench selfplay --net connect4 --threads 2 "${graph[@]}"
if [ "$device" != cpu ]; then
  muzero bench search --net notebook --threads 2 "${graph[@]}" "${bfloat16[@]}"
  muzero bench learner --net notebook --batch 256 "${bfloat16[@]}"
fi
