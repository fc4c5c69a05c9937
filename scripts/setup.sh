# Functions behind ./run. They expect $root, $prefix and $build.

# shellcheck source=scripts/extras.sh
source "$root/scripts/extras.sh"
# shellcheck source=scripts/update_environment.sh
source "$root/scripts/update_environment.sh"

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
    cpu) with_extras "$MUZERO_EXTRAS" ;;
    cuda) with_extras "$MUZERO_EXTRAS" | sed 's/- pytorch-cpu=/- pytorch-gpu=/' ;;
    *) echo "MUZERO_TORCH is '$flavour': set it to cpu or cuda" >&2; return 2 ;;
  esac
}

require_own_folder() {
  if [ -f "$prefix/muzero.yml" ] || [ -f "$prefix/muzero-stale.yml" ]; then return; fi
  if [ ! -e "$prefix" ] || [ -z "$(ls -A "$prefix")" ]; then return; fi
  if [ "$prefix" = "$root/.env" ] && [ -d "$prefix/conda-meta" ]; then return; fi
  echo "./run did not create $prefix: move it, or name a new folder in MUZERO_ENV" >&2
  return 2
}

python_version() { installed_packages "$prefix" | sed -n 's/^python-\([0-9]*\.[0-9]*\)\..*/\1/p'; }

# pip installs for one version of Python, and no solver moves its packages to the next.
name_packages_left_behind() {
  local folder=$prefix/lib/python$1/site-packages left
  if [ "$1" = "$(python_version)" ] || [ ! -d "$folder" ]; then return; fi
  left=$(ls "$folder" | sed -n 's/\.dist-info$//p' | xargs)
  [ -z "$left" ] || echo "Python is no longer $1. Use pip to install again what you need of: $left"
}

prepare_environment() {
  # Another ./run may have added extras while this one waited for its turn.
  local wanted
  wanted=$(MUZERO_EXTRAS=$(chosen_extras) wanted_environment)
  environment_is_current "$prefix" "$wanted" && return
  require_own_folder || return
  local spec=$root/.cache/environment.yml packages='' python='' status=0
  printf '%s\n' "$wanted" >"$spec"
  if [ -f "$prefix/muzero.yml" ]; then
    echo "Updating the environment in $prefix${MUZERO_EXTRAS:+, with: $MUZERO_EXTRAS}"
    packages=$(installed_packages "$prefix")
    python=$(python_version)
  else
    echo "Creating the environment in $prefix (once)"
  fi
  rm -f "$prefix/muzero-tests.txt"
  update_environment "$spec" "$prefix" || status=1
  name_packages_left_behind "$python"
  # Packages keep their files' old dates, so ninja would not see that a header has changed.
  if [ $status = 0 ] || [ "$packages" != "$(installed_packages "$prefix")" ]; then rm -rf "$build"; fi
  [ $status = 0 ] && return
  if [ -f "$prefix/muzero.yml" ]; then
    echo "Could not update the environment. It is kept and marked as stale, so ./run will try again."
    echo "To use it as it is, set MUZERO_UPDATE=no."
  else
    echo "Could not create the environment from $spec."
  fi
  return 1
}

set_up_environment() {
  local wanted
  wanted=$(wanted_environment)
  environment_is_current "$prefix" "$wanted" && return
  if [ "${MUZERO_UPDATE:-}" = no ] && [ -f "$prefix/muzero.yml" ]; then
    echo "warning: the environment in $prefix is stale, and MUZERO_UPDATE=no leaves it so"
    return
  fi
  exclusively prepare_environment
}

# The tests' tools are installed separately, so that a user's first run does not wait for them.
install_test_tools() {
  local pip=("$prefix/bin/python" -m pip install --quiet) browser=$root/.cache/browser
  if ! cmp -s "$root/tests/requirements.txt" "$prefix/muzero-tests.txt"; then
    "${pip[@]}" -r "$root/tests/requirements.txt"
    "${pip[@]}" --no-deps maze-dataset==1.4.2 # which would bring all of Jupyter along
    cp "$root/tests/requirements.txt" "$prefix/muzero-tests.txt"
  fi
  environment_is_current "$browser" "$(<"$root/tests/browser.yml")" ||
    update_environment "$root/tests/browser.yml" "$browser"
}

configure_and_build() {
  local log=$root/.cache/build.log
  if [ ! -f "$build/build.ninja" ]; then
    echo "Building (a few minutes, the first time)"
    CXX=$prefix/bin/c++ cmake -S "$root" --preset release -DCMAKE_PREFIX_PATH="$prefix" \
      -DPython_EXECUTABLE="$prefix/bin/python" >"$log" 2>&1 || { cat "$log"; return 1; }
  fi
  ninja -C "$build" "$1" 2>&1 | { grep --line-buffered -Ev '^ninja: (Entering|no work)|Re-checking globbed' || true; }
}

build_targets() { exclusively configure_and_build "$1"; }
