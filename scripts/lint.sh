#!/usr/bin/env bash
# lint.sh BUILD [FILE.cc…]: all the linters, with clang-tidy over the files given, or over all.
set -euo pipefail
cd "$(dirname "$0")/.."
build=$1
shift
sources() { find include src tools cli modules python tests examples -path tests/data -prune -o \( -name '*.cc' -o -name '*.h' \) -print; }

# For each file named on the input: the unity batch that it is compiled in, or else itself.
compilation_units() {
  local batches=(/dev/null) file
  while read -r file; do batches+=("$file"); done \
    < <(sed -n 's/^ *"file": "\(.*\/Unity\/.*\)",$/\1/p' "$build/compile_commands.json")
  while read -r file; do
    grep -lF "/${file#"$PWD"/}\"" "${batches[@]}" || echo "$file"
  done | sort -u
}

sources | xargs clang-format --dry-run --Werror
python scripts/check_layers.py
ruff check .
ruff format --check .
mypy
if [ $# = 0 ]; then python scripts/check_system_compiler.py "$build"; fi
{ if [ $# -gt 0 ]; then printf '%s\n' "$@"; else sources | grep '\.cc$'; fi; } | compilation_units |
  tr '\n' '\0' | xargs -0 -P "$(getconf _NPROCESSORS_ONLN)" -n 1 clang-tidy --quiet -p "$build" \
    --extra-arg="-isystem$CONDA_PREFIX/include" 2>&1 | { grep -v 'warnings\? generated' || true; }
echo "The linters found nothing."
