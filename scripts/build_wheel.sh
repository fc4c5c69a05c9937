#!/usr/bin/env bash
# build_wheel.sh [FOLDER]: a Linux wheel that carries its libraries and needs no compiler.
# It is built with the system's compiler, so that it runs on the system's C++ library.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=${1:-$root/dist}
prefix=${MUZERO_ENV:-$root/.env}
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

[ -d "$prefix" ] || "$root/run" list >/dev/null
python3 -m venv "$scratch/tools"
export PATH=$scratch/tools/bin:$PATH
pip install --quiet auditwheel patchelf
CMAKE_PREFIX_PATH=$prefix pip wheel --quiet --no-deps --wheel-dir "$scratch" "$root" \
  --config-settings cmake.define.MUZERO_ATARI=OFF --config-settings cmake.define.MUZERO_MPI=OFF
LD_LIBRARY_PATH=$prefix/lib auditwheel repair --wheel-dir "$out" "$scratch"/muzero-*.whl
