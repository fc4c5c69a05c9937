# For the scripts that build and try what users install. They expect $root, and must be run from a
# plain shell, whose compiler and libraries are what users have.

# shellcheck source=scripts/update_environment.sh
source "$root/scripts/update_environment.sh"
export PIP_ROOT_USER_ACTION=ignore PIP_DISABLE_PIP_VERSION_CHECK=1
unset PYTHONPATH

# new_venv VERSION FOLDER: makes an empty virtual environment, with conda-forge's Python of that
# version. "newest" is the latest that it has.
new_venv() {
  local python=$root/.cache/python-$1 package=python=$1
  if [ "$1" = newest ]; then package=python; fi
  mkdir -p "$root/.cache"
  printf 'channels:\n  - conda-forge\ndependencies:\n  - %s\n' "$package" >"$python.yml"
  environment_is_current "$python" "$(<"$python.yml")" || update_environment "$python.yml" "$python"
  "$python/bin/python" -m venv "$2"
}
