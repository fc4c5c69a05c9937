"""The `muzero` command, with environments written in Python and the PyTorch back end."""

import signal
import sys

from muzero import _engine
from muzero._sources import Opener


def main() -> int:
    # Python's own handler would wait for the engine to return.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    opener = Opener(None, _engine.command_stop_signal(), may_move=True)
    return _engine.run_command(sys.argv[1:], opener)


if __name__ == "__main__":
    sys.exit(main())
