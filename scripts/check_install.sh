#!/usr/bin/env bash
# Installs the package both ways into new environments, and trains outside the checkout.
# Run it from a plain shell: the system's python3 and compiler are what users have.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
unset PYTHONPATH

trains() {
  "$1/bin/muzero" train cartpole --out "$1/native" --until 200
  "$1/bin/muzero" train gym:CartPole-v1 --out "$1/gym" --env-steps 5000
  "$1/bin/python" -c "
import importlib.util, muzero
assert importlib.util.find_spec('torch') is None
assert muzero.evaluate(muzero.load('$1/native'), 'CartPole-v1', episodes=20).mean_return > 100"
}

"$root/scripts/build_wheel.sh" wheels
python3 -m venv from-wheel
CXX=false from-wheel/bin/pip install --quiet --only-binary=:all: wheels/*.whl
if find from-wheel -path '*muzero*' -name '*.so*' -exec ldd {} + | grep -F "${MUZERO_ENV:-$root}"; then
  echo "The wheel needs the libraries above, which are not its own." >&2
  exit 1
fi
trains from-wheel

python3 -m venv from-git
CMAKE_PREFIX_PATH=${MUZERO_ENV:-$root/.env} from-git/bin/pip install --quiet "git+file://$root"
trains from-git
echo "Both installs train."
