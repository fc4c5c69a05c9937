#!/usr/bin/env bash
# ./run exec scripts/sanitize.sh asan|tsan: builds that preset, and runs the C++ tests and the commands.
set -euo pipefail
cd "$(dirname "$0")/.."
preset=${1:?name a preset: asan or tsan}
CXX=clang++-22 cmake --preset "$preset" -DCMAKE_PREFIX_PATH="$CONDA_PREFIX" \
  -DCMAKE_BUILD_RPATH="$CONDA_PREFIX/lib" -DCMAKE_EXE_LINKER_FLAGS="-Wl,-rpath-link,$CONDA_PREFIX/lib" >/dev/null
cmake --build --preset "$preset"

export PATH=$PWD/build/$preset/bin:$PATH
data=$PWD/tests/data
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT
cd "$scratch"
echo leak:libale >leaks.txt # ALE's check of a ROM leaks 24 bytes
export LSAN_OPTIONS=suppressions=$scratch/leaks.txt:print_suppressions=0
echo called_from_lib:libcrypto.so >races.txt # it synchronises in code that the sanitizer does not see
export TSAN_OPTIONS=halt_on_error=1:suppressions=$scratch/races.txt
muzero_kernel_tests --gtest_brief=1
muzero_tests --gtest_brief=1
for name in cartpole pendulum tictactoe connect4-alphazero 2048 2048-stochastic maze maze-10; do
  muzero train "$name" --out "$name" --threads 3 --trace trace.json --env-steps 400 \
    --set train.warmup_steps=200 --set actor.games=18 --set train.batch_size=24 \
    --set reanalyse.share=0.2 --set replay.priority_exponent=0.5 --set eval.episodes=0 \
    --set checkpoint.keep_steps=400
  muzero train --resume "$name" --env-steps 800 --set actor.games=12 --set replay.capacity=600
  muzero eval "$name" --episodes 3 --threads 3 --set env.max_steps=20 --record game.gif
  printf 'hint\n1\nundo\n' | muzero play "$name" --set env.max_steps=20
  muzero report "$name" --set env.max_steps=20 -o report.html
done >/dev/null
muzero profile view trace.json "$data"/profiles/*.prof -o profile.html
muzero maze generate --grid 6 --count 2000 --threads 3 -o mazes.zanj
muzero maze filter mazes.zanj remove_duplicates --form full -o full.zanj
echo "The sanitizers found nothing."
