#!/usr/bin/env bash
# build_gpu_bundle.sh [--test]: builds dist/muzero-gpu.tar.gz, which tries a GPU on a machine that
# has only Python 3.12, NumPy and PyTorch. With --test it then runs that bundle on the CPU, in a
# new environment that has only those.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
# shellcheck source=scripts/plain_python.sh
source "$root/scripts/plain_python.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
bundle=$scratch/muzero-gpu
archive=$root/dist/muzero-gpu.tar.gz

"$root/scripts/build_wheels.sh" "$scratch/wheels"
new_venv 3.12 "$scratch/python"
"$scratch/python/bin/pip" install --quiet --no-compile --only-binary=:all: --target "$bundle/packages" \
  "$(echo "$scratch"/wheels/*-abi3-*.whl)[atari]" safetensors
# That machine's own NumPy is the one that its PyTorch works with.
rm -r "$bundle"/packages/{numpy*,bin}
cp "$root"/bench/gpu/*.py "$root/examples/transformer.py" \
  "$root"/bench/peers/{common,torch_efficientzero,torch_network,with_pytorch,with_pytorch_search}.py "$bundle"
mkdir -p "$root/dist"
tar -czf "$archive" -C "$scratch" muzero-gpu
echo "$archive has $(wc -c <"$archive") bytes. Unpack it, and run python3 muzero-gpu/check_gpu.py"

if [ "${1:-}" = --test ]; then
  rm -r "$bundle"
  "$scratch/python/bin/pip" install --quiet numpy "torch==2.11.*"
  cd "$scratch"
  tar -xzf "$archive"
  env -i HOME="$scratch" python/bin/python muzero-gpu/check_gpu.py --device cpu --out "$root/dist/cpu.json"
fi
