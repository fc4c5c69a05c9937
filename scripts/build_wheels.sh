#!/usr/bin/env bash
# build_wheels.sh [FOLDER]: builds two Linux wheels that carry their libraries, one for Python 3.11
# and one for 3.12 and later. They run wherever the C and C++ libraries are as new as this system's.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
out=${1:-$root/dist}
# shellcheck source=scripts/plain_python.sh
source "$root/scripts/plain_python.sh"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

for version in 3.11 3.12; do
  new_venv $version "$scratch/$version"
  # The two share a build folder, so the engine is compiled once.
  CXX=${CXX:-c++} "$scratch/$version/bin/pip" wheel --quiet --no-deps --wheel-dir "$scratch/built" \
    --config-settings build-dir="$root/build/wheels" \
    --config-settings cmake.define.MUZERO_ATARI=OFF "$root"
done
"$scratch/3.12/bin/pip" install --quiet auditwheel patchelf
PATH=$scratch/3.12/bin:$PATH auditwheel repair --wheel-dir "$out" "$scratch"/built/*.whl
