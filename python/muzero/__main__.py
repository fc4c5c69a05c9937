"""The `muzero` command, with environments written in Python."""

import sys

from muzero import _engine
from muzero._sources import Opener


def main() -> int:
    return _engine.run_command(sys.argv[1:], Opener(None))


if __name__ == "__main__":
    sys.exit(main())
