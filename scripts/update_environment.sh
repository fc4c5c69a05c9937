# Makes a conda environment, or updates it in place. Nothing here deletes one, since users install
# their own packages into it. These functions expect $root.
#
# PREFIX/muzero.yml is the file that was last installed. PREFIX/muzero-stale.yml exists from the
# start of an update until one succeeds, and holds the text of each file tried in that time.

# environment_is_current PREFIX TEXT
environment_is_current() {
  [ ! -e "$1/muzero-stale.yml" ] && [ -f "$1/muzero.yml" ] && [ "$(<"$1/muzero.yml")" = "$2" ]
}

# Prints the names in the top-level lists of the environment files on stdin.
listed_names() { sed -n 's/^  - \([^ ]*::\)\{0,1\}\([A-Za-z0-9_.-]*\).*/\2/p' | sort -u; }

# installed_packages PREFIX: prints NAME-VERSION-BUILD for each package, one per line.
installed_packages() { ls "$1/conda-meta" | sed -n 's/\.json$//p'; }

# requested_names PREFIX: prints the installed packages that were requested by name.
requested_names() {
  awk '/^# [a-z]+ specs:/ {
         count = split($0, specs, /(\[|, *)["\047]/)
         for (i = 2; i <= count; i++) {
           sub(/.*::/, "", specs[i])
           sub(/[^A-Za-z0-9_.-].*/, "", specs[i])
           requested[specs[i]] = $2 != "remove" && $2 != "uninstall"
         }
       }
       END { for (name in requested) if (requested[name]) print name }' "$1/conda-meta/history" |
    sort | comm -12 - <(installed_packages "$1" | sed 's/-[^-]*-[^-]*$//' | sort)
}

# forget_dropped_entries SPEC PREFIX: marks packages that have left the file as no longer requested,
# without uninstalling them. Otherwise they would count as the user's own, and an old pytorch-cpu
# would block pytorch-gpu.
forget_dropped_entries() {
  local name
  for name in $(cat "$2"/muzero*.yml | listed_names | comm -23 - <(listed_names <"$1")); do
    printf "==> %s <==\n# cmd: ./run\n# remove specs: ['%s']\n" "$(date '+%F %T')" "$name"
  done >>"$2/conda-meta/history"
}

# install_with_mamba TOOL SPEC PREFIX. Mamba would uninstall whatever conflicts with the file, so the
# user's packages are requested too, which makes a conflict with one of them an error.
install_with_mamba() {
  local user_packages log=$root/.cache/solver.log
  user_packages=$(requested_names "$3" | comm -23 - <(listed_names <"$2"))
  # The output goes to a log, because with --quiet mamba would not say why it failed.
  # shellcheck disable=SC2086 # one word for each name
  "$1" install --yes --allow-downgrade --prefix "$3" $user_packages --file "$2" >"$log" 2>&1 ||
    { tail -n 30 "$log"; return 1; }
}

install_with_python() {
  local solver=$root/.cache/solver
  if ! { python3 -m venv "$solver" && "$solver/bin/python" -m pip install --quiet 'py-rattler==0.30.*'; }; then
    echo "Install micromamba (or mamba, or conda), put it on the PATH and run this again." >&2
    return 1
  fi
  "$solver/bin/python" "$root/scripts/create_environment.py" "$1" "$2"
}

# solve SPEC PREFIX. Each tool solves and downloads before it changes a file, and runs pip last.
# `create` is avoided because it empties the folder, and `--prune` as it removes the user's packages.
solve() {
  if command -v micromamba >/dev/null; then
    install_with_mamba micromamba "$1" "$2"
  elif command -v mamba >/dev/null; then
    case $(mamba --version) in
      *conda*) mamba env update --quiet --prefix "$2" --file "$1" ;; # mamba 1 has conda's commands
      *) install_with_mamba mamba "$1" "$2" ;;
    esac
  elif command -v conda >/dev/null; then
    conda env update --quiet --prefix "$2" --file "$1"
  else
    install_with_python "$1" "$2"
  fi
}

# update_environment SPEC PREFIX
update_environment() {
  # A history file makes every tool treat a new folder as an empty environment.
  mkdir -p "$2/conda-meta" && touch "$2/conda-meta/history" &&
    cat "$1" >>"$2/muzero-stale.yml" &&
    forget_dropped_entries "$1" "$2" &&
    solve "$1" "$2" &&
    cp "$1" "$2/muzero.yml" &&
    rm "$2/muzero-stale.yml"
}
