#!/usr/bin/env bash
# Cross-compiles the engine for aarch64, and runs the kernels' and the search's tests under
# qemu-user. PyTorch's results, which the kernels are compared with, are computed on this machine.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
build=$root/build/aarch64
googletest=/usr/src/googletest
if ! hash aarch64-linux-gnu-g++ qemu-aarch64 || [ ! -d $googletest ]; then
  echo "This needs: apt-get install g++-aarch64-linux-gnu qemu-user googletest" >&2
  exit 2
fi
mkdir -p "$build"
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
export MUZERO_PYTORCH_RESULTS=$results

export MUZERO_EXTRAS="test torch"
"$root/run" exec ninja -C "$root/build/release" muzero_kernel_tests
"$root/run" exec muzero_kernel_tests --gtest_brief=1 --gtest_filter='Simd/*'

[ -d "$build/tools-venv" ] || python3 -m venv "$build/tools-venv"
export PATH=$build/tools-venv/bin:$PATH
pip install --quiet --disable-pip-version-check cmake ninja 'py-rattler==0.30.*' patchelf
# These are only headers, so the packages for this machine's processor will do.
python "$root/scripts/fetch_libraries.py" "$(uname -m)" "$build/headers" tomlplusplus=3.3 cli11=2 \
  nlohmann_json=3 utfcpp=4
cross_compile=(cmake -G Ninja --toolchain "$root/cmake/aarch64.cmake" -DCMAKE_BUILD_TYPE=Release)
"${cross_compile[@]}" -S $googletest -B "$build/gtest" -DBUILD_GMOCK=OFF \
  -DCMAKE_INSTALL_PREFIX="$build/gtest/installed"
cmake --build "$build/gtest" --target install
"${cross_compile[@]}" -S "$root" -B "$build/muzero" \
  -DCMAKE_FIND_ROOT_PATH="$build/gtest/installed;$build/headers" -DPython_EXECUTABLE="$build/tools-venv/bin/python" \
  -DMUZERO_TOOLS=OFF -DMUZERO_PYTHON=OFF -DMUZERO_MPI=OFF -DMUZERO_ATARI=OFF
cmake --build "$build/muzero"

on_arm() { qemu-aarch64 -L /usr/aarch64-linux-gnu "$build/muzero/bin/$1" "${@:2}"; }
# Emulation is slow, so the tests are split between two processes.
GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=0 on_arm muzero_kernel_tests --gtest_brief=1 &
first_half=$!
GTEST_TOTAL_SHARDS=2 GTEST_SHARD_INDEX=1 on_arm muzero_kernel_tests --gtest_brief=1
wait $first_half
on_arm muzero train cartpole --out "$results/run" --env-steps 1500 --set eval.episodes=0
echo "The aarch64 build passes."
