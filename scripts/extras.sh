# The optional parts that ./run sets up when they are first needed. These functions expect $root,
# $prefix and $build.
#
# An extra has the entries of environment.yml that are marked with it. "tools" has none, and only
# builds the rest of the product, as every other extra does too.

every_extra="atari lint mpi python test tools torch"

# extras_for WORD…: what that command line of ./run is known to need. A muzero command that finds
# that it needs more starts ./run again, with that added to MUZERO_EXTRAS.
extras_for() {
  case ${1:-} in
    test) echo atari mpi python test torch ;;
    lint) echo "$every_extra" ;;
    check) echo python torch ;;
    sweep) echo python ;;
    exec) if [ -n "${MUZERO_EXTRAS+set}" ]; then echo python; else extras_for_program "${2:-}"; fi ;;
  esac
}

# Only muzero can ask for a missing extra, so any other program gets all the extras that it may use.
extras_for_program() {
  case ${1##*/} in
    python*) echo atari python torch ;;
    mpirun | mpiexec | srun) echo atari mpi python torch ;;
    *) echo "$every_extra" ;;
  esac
}

# An environment that names no extras was made with all of them.
installed_extras() {
  if [ ! -f "$prefix/muzero.yml" ]; then return; fi
  if grep -q '^# extras:' "$prefix/muzero.yml"; then
    sed -n 's/^# extras://p' "$prefix/muzero.yml"
  else
    echo "$every_extra"
  fi
}

# chosen_extras WORD…: those that are installed, those in MUZERO_EXTRAS, and the command's own.
chosen_extras() {
  local asked name chosen=()
  asked=" $(installed_extras) ${MUZERO_EXTRAS:-} $(extras_for "$@") "
  for name in $asked; do
    if [[ " $every_extra all " != *" $name "* ]]; then
      echo "MUZERO_EXTRAS has '$name', and takes all, or any of: $every_extra" >&2
      return 2
    fi
  done
  # What has been built once must be kept up to date.
  if [ -n "${asked// /}" ] || [ -e "$build/lib/muzero_tools.so" ]; then asked+="tools "; fi
  for name in $every_extra; do
    if [[ $asked == *" $name "* || $asked == *" all "* ]]; then chosen+=("$name"); fi
  done
  echo "${chosen[*]}"
}

# with_extras EXTRAS: prints environment.yml with only those extras' entries, and notes which.
with_extras() {
  awk -v chosen=" $1 " '
    !match($0, / # extra: /) { print; next }
    { name = substr($0, RSTART + RLENGTH) }
    index(chosen, " " name " ") {
      print substr($0, 1, RSTART - 1)
      if (!seen[name]++) names = names " " name
    }
    END { print "# extras:" names }' "$root/environment.yml"
}
