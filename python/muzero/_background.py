"""Long calls into the engine, which Ctrl-C can stop."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from muzero._batches import Abandoned
from muzero._engine import StopFlag

Result = TypeVar("Result")
GRACE_SECONDS = 0.75


class Job(Generic[Result]):
    """Runs on a thread of its own: the main thread must stay in Python to see a signal, and
    libtorch cannot take gradients on a thread that is inside the user's `no_grad()`."""

    def __init__(self) -> None:
        self.stop = StopFlag()
        self.abandoned = threading.Event()
        self.interrupted = False

    def run(self, work: Callable[[], Result]) -> Result | None:
        """None if an interrupt had to cut a slow environment off."""
        future: Future[Result | None] = Future()

        def deliver() -> None:
            try:
                future.set_result(work())
            except Abandoned:
                future.set_result(None)
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=deliver, name="muzero").start()
        deadline = float("inf")
        while not future.done():
            try:
                wait([future], timeout=0.05)
                if time.monotonic() > deadline:
                    self.abandoned.set()
            except BaseException as error:
                # Stopping at the end of a round keeps the run exact, so that is tried first.
                self.stop.set()
                if self.interrupted or not isinstance(error, KeyboardInterrupt):
                    self.abandoned.set()
                    raise
                self.interrupted = True
                deadline = time.monotonic() + GRACE_SECONDS
        return future.result()
