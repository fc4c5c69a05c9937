"""Long calls into the engine, which Ctrl-C and other signals can stop."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from types import FrameType
from typing import Generic, TypeVar

from muzero._engine import Cancelled, StopSignal

Result = TypeVar("Result")
GRACE_SECONDS = 0.75


class Job(Generic[Result]):
    """Runs on a thread of its own: the main thread must stay in Python to see a signal, and the
    PyTorch back end must not inherit the user's `inference_mode()` or `autocast()`."""

    def __init__(self) -> None:
        self.stop = StopSignal(GRACE_SECONDS)
        self.interrupted = False

    def run(self, work: Callable[[], Result]) -> Result | None:
        """Returns the work's result, or None if an interrupt cancelled it."""
        future: Future[Result | None] = Future()
        # An exception during a wait for the future could leave the future's lock held. So the wait
        # is on a plain lock, whose acquire() is atomic.
        working = threading.Lock()
        working.acquire()

        def run_and_store_result() -> None:
            try:
                future.set_result(work())
            except Cancelled:
                future.set_result(None)
            except BaseException as error:
                future.set_exception(error)
            working.release()

        try:
            with self._stopping_at_ctrl_c():
                threading.Thread(target=run_and_store_result, name="muzero").start()
                while not working.acquire(timeout=0.05):
                    pass  # A signal that another thread received does not wake this one.
        except BaseException:
            # Python waits for the thread at exit, so it must not be left working.
            self.stop.interrupt()
            self.stop.cancel_in(0)
            raise
        return future.result()

    @contextlib.contextmanager
    def _stopping_at_ctrl_c(self) -> Iterator[None]:
        """The first Ctrl-C lets the round end, which keeps a run exact. Only a second one raises."""
        previous_handler = signal.getsignal(signal.SIGINT)
        if (
            not callable(previous_handler)
            or threading.current_thread() is not threading.main_thread()
        ):
            yield
            return

        def stop(number: int, frame: FrameType | None) -> None:
            try:
                previous_handler(number, frame)
            except KeyboardInterrupt:
                if self.interrupted:
                    raise
                self.interrupted = True
                self.stop.interrupt()

        try:
            signal.signal(signal.SIGINT, stop)
            yield
        finally:
            signal.signal(signal.SIGINT, previous_handler)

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
