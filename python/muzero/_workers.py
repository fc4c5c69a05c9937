"""Games in worker processes, for environments that are slow."""

import contextlib
import itertools
import multiprocessing
import pickle
import subprocess
import sys
import threading
import traceback
import weakref
from multiprocessing.connection import Connection, wait
from typing import Any

import cloudpickle

from muzero._batches import NO_ACTION
from muzero._engine import Cancelled, EnvironmentFault, StopSignal
from muzero._factory import Factory, Instances, close
from muzero._games import Game
from muzero._rendering import Picture
from muzero._spaces import Action
from muzero._views import View

# The game's number, a method's name and its arguments.
Call = tuple[int, str, tuple[Any, ...]]
# Not multiprocessing's own start, which would run the user's script again in every worker.
START = "import sys; sys.path[:] = sys.argv[2:]; from muzero._workers import serve; serve(int(sys.argv[1]))"


def serve(descriptor: int) -> None:
    connection = Connection(descriptor)
    pickled_factory = connection.recv_bytes()
    instances = Instances(lambda: pickle.loads(pickled_factory)())
    games: dict[int, Game] = {}

    def answer(number: int, method: str, arguments: tuple[Any, ...]) -> Any:
        if method == "close":
            if number not in games:
                return set()
            close(games[number].env)
            return games.pop(number).remarks()
        if number not in games:
            games[number] = instances.open_game()
        return getattr(games[number], method)(*arguments)

    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            calls = connection.recv()
            try:
                reply: Any = [answer(*call) for call in calls]
            except Exception as error:
                reply = _portable(error)
            connection.send_bytes(cloudpickle.dumps(reply))


def _portable(error: Exception) -> Exception:
    """A traceback cannot leave its process, so it goes along as text."""
    note = "In the worker:\n" + "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = EnvironmentFault(f"{type(error).__name__}: {error}")
    error.add_note(note)
    return error


def _stop(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.kill()
        process.wait()


class Workers:
    """Processes that all of a run's batches share. Game n lives in worker n mod their count."""

    def __init__(self, factory: Factory, count: int, stop: StopSignal) -> None:
        self.numbers = itertools.count()
        self._stop = stop
        self._lock = threading.Lock()
        self._failure: Exception | None = None
        self._connections: list[Connection] = []
        self._processes: list[subprocess.Popen[bytes]] = []
        self._finalize = weakref.finalize(self, _stop, self._processes)
        pickled_factory = cloudpickle.dumps(factory)
        for _ in range(count):
            ours, theirs = multiprocessing.Pipe()
            with theirs:
                command = [sys.executable, "-c", START, str(theirs.fileno()), *sys.path]
                # A session of its own, so that Ctrl-C reaches the trainer alone.
                self._processes.append(
                    subprocess.Popen(
                        command, stdout=2, pass_fds=[theirs.fileno()], start_new_session=True
                    )
                )
            self._connections.append(ours)
        for connection in self._connections:
            connection.send_bytes(pickled_factory)

    @property
    def alive(self) -> bool:
        return self._failure is None

    def call(self, calls: list[Call]) -> list[Any]:
        with self._lock:
            if self._failure:
                raise self._failure
            try:
                return self._exchange(calls)
            except Exception as error:
                # Other replies may still be under way, and would answer the wrong call.
                self._failure = error
                self._finalize()
                raise

    def _exchange(self, calls: list[Call]) -> list[Any]:
        shares: dict[Any, list[int]] = {}
        for index, call in enumerate(calls):
            shares.setdefault(self._connections[call[0] % len(self._connections)], []).append(index)
        results: list[Any] = [None] * len(calls)
        for connection, share in shares.items():
            # A dead worker shows when its reply is read.
            with contextlib.suppress(ConnectionError):
                connection.send([calls[index] for index in share])
        # A checkpoint is what a stop waits for.
        may_drop = any(call[1] != "save" for call in calls)
        while shares:
            if may_drop:
                self._stop.check()
            for connection in wait(list(shares), timeout=0.1):
                for index, result in zip(
                    shares.pop(connection), self._receive(connection), strict=True
                ):
                    results[index] = result
        return results

    def _receive(self, connection: Any) -> list[Any]:
        try:
            reply = connection.recv()
        except (EOFError, ConnectionError):
            number = self._connections.index(connection)
            status = self._processes[number].wait()
            cause = f"signal {-status}" if status < 0 else f"status {status}"
            raise EnvironmentFault(f"worker {number} died with {cause}") from None
        if isinstance(reply, Exception):
            raise reply
        return reply


class WorkerBatch:
    def __init__(self, workers: Workers, games: int, remarks: set[str]) -> None:
        self._remarks = remarks
        self._workers = workers
        self._numbers = list(itertools.islice(workers.numbers, games))

    def _ask(self, game: int, method: str, *arguments: Any) -> Any:
        return self._workers.call([(self._numbers[game], method, arguments)])[0]

    def reset(self, game: int, seed: int) -> View:
        return self._ask(game, "reset", seed)

    def step(self, actions: list[Action]) -> list[View | None]:
        pairs = zip(self._numbers, actions, strict=True)
        views = iter(
            self._workers.call(
                [(number, "step", (action,)) for number, action in pairs if action != NO_ACTION]
            )
        )
        return [None if action == NO_ACTION else next(views) for action in actions]

    def save(self, game: int) -> str | None:
        return self._ask(game, "save") if self._workers.alive else None

    def copy(self, game: int) -> bytes | None:
        return self._ask(game, "copy")

    def restore(self, game: int, state: str) -> bool:
        return self._ask(game, "restore", state)

    def prepare_to_show(self) -> None:
        self._workers.call([(number, "prepare_to_show", ()) for number in self._numbers])

    def text(self, game: int) -> str:
        return self._ask(game, "text")

    def picture(self, game: int) -> Picture:
        return self._ask(game, "picture")

    def close(self) -> None:
        if self._workers.alive:
            with contextlib.suppress(Cancelled):
                self._remarks.update(
                    *self._workers.call([(number, "close", ()) for number in self._numbers])
                )
