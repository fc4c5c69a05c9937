# Functions behind ./run. They expect $root, $prefix and $build.

# Two commands started together must not create or build over each other.
exclusively() {
  mkdir -p "$root/.cache"
  (
    if command -v flock >/dev/null; then flock 9; fi
    "$@"
  ) 9>"$root/.cache/setup.lock"
}

wanted_environment() {
  local flavour=${MUZERO_TORCH:-}
  if [ -z "$flavour" ]; then
    if [ -e /proc/driver/nvidia/version ]; then flavour=cuda; else flavour=cpu; fi
  fi
  case $flavour in
    cpu) cat "$root/environment.yml" ;;
    cuda) sed 's/- pytorch-cpu=\(.*\)/- pytorch-gpu=\1\n  - cuda-cudart-dev\n  - cuda-crt/' "$root/environment.yml" ;;
    *) echo "MUZERO_TORCH is '$flavour': set it to cpu or cuda" >&2; return 2 ;;
  esac
}

create_with_python() {
  local solver=$root/.cache/solver
  python3 -m venv "$solver" &&
    "$solver/bin/python" -m pip install --quiet py-rattler &&
    "$solver/bin/python" "$root/scripts/create_environment.py" "$1" "$2"
}

# solve SPEC PREFIX
solve() {
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$2" --file "$1"
  elif command -v mamba >/dev/null; then
    mamba env create --yes --quiet --prefix "$2" --file "$1"
  elif command -v conda >/dev/null; then
    conda env create --quiet --prefix "$2" --file "$1"
  elif ! create_with_python "$1" "$2"; then
    echo "Install micromamba (or mamba, or conda), put it on the PATH and run this again." >&2
    return 1
  fi
}

environment_is_current() {
  [ -f "$prefix/muzero.yml" ] && [ "$(<"$prefix/muzero.yml")" = "$1" ]
}

create_environment() {
  environment_is_current "$1" && return
  if [ -n "$(ls -A "$prefix" 2>/dev/null)" ] && [ ! -f "$prefix/muzero.yml" ] && [ "$prefix" != "$root/.env" ]; then
    echo "MUZERO_ENV names $prefix, which ./run did not create: name a new folder" >&2
    return 2
  fi
  local spec=$root/.cache/environment.yml
  printf '%s\n' "$1" >"$spec"
  echo "Creating the environment in $prefix (a minute or two, once)"
  rm -rf "$prefix" "$build"
  solve "$spec" "$prefix" || { echo "Could not create the environment. To see why: micromamba create -p $prefix -f $spec"; return 1; }
  cp "$spec" "$prefix/muzero.yml"
}

set_up_environment() {
  local wanted
  wanted=$(wanted_environment)
  environment_is_current "$wanted" || exclusively create_environment "$wanted"
}

# What only the tests need, so that a user's first run does not wait for it.
install_test_tools() {
  local pip=("$prefix/bin/python" -m pip install --quiet) browser=$root/.cache/browser
  if ! cmp -s "$root/tests/requirements.txt" "$prefix/muzero-tests.txt"; then
    "${pip[@]}" -r "$root/tests/requirements.txt"
    "${pip[@]}" --no-deps maze-dataset==1.4.2 # which would bring all of Jupyter along
    cp "$root/tests/requirements.txt" "$prefix/muzero-tests.txt"
  fi
  if ! cmp -s "$root/tests/browser.yml" "$browser/muzero.yml"; then
    rm -rf "$browser"
    solve "$root/tests/browser.yml" "$browser"
    cp "$root/tests/browser.yml" "$browser/muzero.yml"
  fi
}

configure_and_build() {
  local log=$root/.cache/build.log
  if [ ! -f "$build/build.ninja" ]; then
    echo "Building (a few minutes, once)"
    CXX=$prefix/bin/c++ cmake -S "$root" --preset release -DCMAKE_PREFIX_PATH="$prefix" \
      -DPython_EXECUTABLE="$prefix/bin/python" >"$log" 2>&1 || { cat "$log"; return 1; }
  fi
  ninja -C "$build" "$1" 2>&1 | { grep --line-buffered -Ev '^ninja: (Entering|no work)|Re-checking globbed' || true; }
}

build_targets() { exclusively configure_and_build "$1"; }
