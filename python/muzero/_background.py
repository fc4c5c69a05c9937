"""Long calls into the engine, which Ctrl-C and other signals can stop."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from typing import Generic, TypeVar

from muzero._engine import Cancelled, StopSignal

Result = TypeVar("Result")
GRACE_SECONDS = 0.75


class Job(Generic[Result]):
    """Runs on a thread of its own: the main thread must stay in Python to see a signal, and
    libtorch cannot take gradients on a thread that is inside the user's `no_grad()`."""

    def __init__(self) -> None:
        self.stop = StopSignal(GRACE_SECONDS)
        self.interrupted = False

    def run(self, work: Callable[[], Result]) -> Result | None:
        """None if an interrupt had to cut the work off."""
        future: Future[Result | None] = Future()

        def deliver() -> None:
            try:
                future.set_result(work())
            except Cancelled:
                future.set_result(None)
            except BaseException as error:
                future.set_exception(error)

        threading.Thread(target=deliver, name="muzero").start()
        while not future.done():
            try:
                wait([future], timeout=0.05)
            except BaseException as error:
                # Stopping at the end of a round keeps the run exact, so that is tried first.
                self.stop.interrupt()
                if self.interrupted or not isinstance(error, KeyboardInterrupt):
                    self.stop.cancel_in(0)
                    raise
                self.interrupted = True
        return future.result()

    @contextlib.contextmanager
    def finishing_before_exit(self) -> Iterator[None]:
        """SIGTERM and SIGHUP stop the job first, and then end the process as they would have."""
        received: list[int] = []

        def stop(number: int, _frame: object) -> None:
            received.append(number)
            self.stop.interrupt()

        fatal = [
            number
            for number in (signal.SIGTERM, signal.SIGHUP)
            if threading.current_thread() is threading.main_thread()
            and signal.getsignal(number) == signal.SIG_DFL
        ]
        for number in fatal:
            signal.signal(number, stop)
        try:
            yield
        finally:
            for number in fatal:
                signal.signal(number, signal.SIG_DFL)
            if received:
                signal.raise_signal(received[0])
