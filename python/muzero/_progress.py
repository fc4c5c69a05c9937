"""Shows a run's progress on stderr: as one redrawn line, or in a log as whole lines."""

import os
import sys
from time import monotonic

NOTEBOOK_COLUMNS = 100
DEFAULT_COLUMNS = 80
SECONDS_BETWEEN_LOG_LINES = 5


def _redrawable_columns() -> int | None:
    """The width of a line that can be drawn again, or None if stderr is a file or a pipe."""
    if any(cls.__module__.startswith("ipykernel") for cls in type(sys.stderr).__mro__):
        return NOTEBOOK_COLUMNS
    if not sys.stderr.isatty():
        return None
    try:
        columns = os.get_terminal_size(sys.stderr.fileno()).columns
    except (OSError, ValueError):  # An editor's console may claim to be a terminal.
        columns = 0
    # Some terminals wrap as soon as the last column is written.
    return (columns or DEFAULT_COLUMNS) - 1


class ProgressLine:
    def __init__(self, *, quiet: bool) -> None:
        self._quiet = quiet or sys.stderr is None
        self._logged_at = monotonic()
        self._drawn_length = 0

    def columns(self) -> int | None:
        return None if self._quiet else _redrawable_columns()

    def show(self, line: str) -> None:
        if (columns := self.columns()) is not None:
            # A notebook has no code that erases a line, so spaces cover the last one.
            sys.stderr.write("\r" + line.ljust(min(self._drawn_length, columns)))
            sys.stderr.flush()
            self._drawn_length = len(line)
        elif monotonic() > self._logged_at + SECONDS_BETWEEN_LOG_LINES:
            self._logged_at = monotonic()
            self.print(line)

    def end_line(self) -> None:
        """Makes way for other output."""
        if self._drawn_length:
            sys.stderr.write("\n")
            self._drawn_length = 0

    def print(self, text: str) -> None:
        if not self._quiet:
            self.end_line()
            sys.stderr.write(text.rstrip() + "\n")
            sys.stderr.flush()
