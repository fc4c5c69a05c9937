"""Runs games in worker processes, for environments that are slow."""

import contextlib
import hashlib
import itertools
import multiprocessing
import pickle
import subprocess
import sys
import threading
import traceback
import weakref
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

import cloudpickle

from muzero._batches import NO_ACTION
from muzero._engine import Cancelled, EnvironmentFault, StopSignal
from muzero._factory import CheckedFactory, Factory, close_env
from muzero._games import Game, GameCopy
from muzero._rendering import Picture
from muzero._spaces import Action
from muzero._views import View

# Workers do not use multiprocessing's start methods, which would run the user's script again.
WORKER_PROGRAM = "import sys; sys.path[:] = sys.argv[2:]; from muzero._workers import serve; serve(int(sys.argv[1]))"

MAX_FINGERPRINTED_BYTES = 64 << 20


class _Hasher:
    """A file that only hashes what is written to it, up to a limit."""

    def __init__(self) -> None:
        self.hash = hashlib.sha256()
        self._size = 0

    def write(self, data: bytes) -> None:
        self._size += memoryview(data).nbytes
        if self._size > MAX_FINGERPRINTED_BYTES:
            raise OverflowError
        self.hash.update(data)


def fingerprint(factory: Factory) -> bytes | None:
    """A hash of all that a worker would be sent, or None if that is impossible or very large."""
    hasher = _Hasher()
    try:
        cloudpickle.dump(factory, hasher)
    except Exception:
        return None
    return hasher.hash.digest()


class Call(NamedTuple):
    """A call to a method of the `Game` with this number."""

    number: int
    method: str
    arguments: tuple[Any, ...] = ()


def serve(descriptor: int) -> None:
    """A worker's main loop. It answers lists of calls until the connection closes."""
    connection = Connection(descriptor)
    pickled_factory = connection.recv_bytes()
    factory = CheckedFactory(lambda: pickle.loads(pickled_factory)())
    games: dict[int, Game] = {}

    def answer(number: int, method: str, arguments: tuple[Any, ...]) -> Any:
        if method == "close":
            if number not in games:
                return set()
            close_env(games[number].env)
            return games.pop(number).remarks()
        if number not in games:
            games[number] = factory.open_game()
        return getattr(games[number], method)(*arguments)

    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            calls = connection.recv()
            try:
                reply: Any = [answer(*call) for call in calls]
            except Exception as error:
                reply = _picklable(error)
            connection.send_bytes(cloudpickle.dumps(reply))


def _picklable(error: Exception) -> Exception:
    """A picklable form of the error. Its traceback cannot be pickled, so it becomes a note."""
    note = "In the worker:\n" + "".join(traceback.format_exception(error))
    try:
        error = pickle.loads(cloudpickle.dumps(error))
    except Exception:
        error = EnvironmentFault(f"{type(error).__name__}: {error}")
    error.add_note(note)
    return error


def _kill(processes: list[subprocess.Popen[bytes]]) -> None:
    for process in processes:
        process.kill()
        process.wait()


class Workers:
    """The processes that a run's batches share. Game n runs in worker n modulo their count."""

    def __init__(self, factory: Factory, count: int, stop: StopSignal) -> None:
        self.game_numbers = itertools.count()
        self._stop = stop
        self._lock = threading.Lock()
        self._failure: Exception | None = None
        self._connections: list[Connection] = []
        self._processes: list[subprocess.Popen[bytes]] = []
        self._finalize = weakref.finalize(self, _kill, self._processes)
        pickled_factory = cloudpickle.dumps(factory)
        for _ in range(count):
            parent_end, worker_end = multiprocessing.Pipe()
            with worker_end:
                command = [
                    sys.executable,
                    "-c",
                    WORKER_PROGRAM,
                    str(worker_end.fileno()),
                    *sys.path,
                ]
                # Each worker has its own session, so that Ctrl-C reaches only the trainer.
                self._processes.append(
                    subprocess.Popen(
                        command, stdout=2, pass_fds=[worker_end.fileno()], start_new_session=True
                    )
                )
            self._connections.append(parent_end)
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
                # Replies still in flight would be taken for the next call's, so the workers end.
                self._failure = error
                self._finalize()
                raise

    def _exchange(self, calls: list[Call]) -> list[Any]:
        # For each worker's connection, the indices of the calls that it has yet to answer.
        pending: dict[Any, list[int]] = {}
        for index, call in enumerate(calls):
            connection = self._connections[call.number % len(self._connections)]
            pending.setdefault(connection, []).append(index)
        results: list[Any] = [None] * len(calls)
        for connection, indices in pending.items():
            # A dead worker is reported when its reply is read.
            with contextlib.suppress(ConnectionError):
                # Plain tuples are faster to pickle.
                connection.send([tuple(calls[index]) for index in indices])
        # A stop request never interrupts saving, because stopping writes a checkpoint.
        is_interruptible = any(call.method != "save" for call in calls)
        while pending:
            if is_interruptible:
                self._stop.check()
            for ready in wait(list(pending), timeout=0.1):
                for index, result in zip(pending.pop(ready), self._receive(ready), strict=True):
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
    """Games that run in worker processes, and are stepped in parallel."""

    def __init__(self, workers: Workers, games: int, remarks: set[str]) -> None:
        self._remarks = remarks
        self._workers = workers
        self._numbers = list(itertools.islice(workers.game_numbers, games))

    def _call_game(self, game: int, method: str, *arguments: Any) -> Any:
        return self._workers.call([Call(self._numbers[game], method, arguments)])[0]

    def reset(self, game: int, seed: int) -> View:
        return self._call_game(game, "reset", seed)

    def direct_game(self, game: int) -> None:
        return None

    def step(self, actions: list[Action]) -> list[View | None]:
        calls = [
            Call(number, "step", (action,))
            for number, action in zip(self._numbers, actions, strict=True)
            if action != NO_ACTION
        ]
        views = iter(self._workers.call(calls))
        return [None if action == NO_ACTION else next(views) for action in actions]

    def save(self, game: int) -> str | None:
        return self._call_game(game, "save") if self._workers.alive else None

    def copy(self, game: int) -> GameCopy:
        return self._call_game(game, "copy")

    def restore(self, game: int, state: str) -> bool:
        return self._call_game(game, "restore", state)

    def prepare_to_show(self) -> None:
        self._workers.call([Call(number, "prepare_to_show") for number in self._numbers])

    def text(self, game: int) -> str:
        return self._call_game(game, "text")

    def picture(self, game: int) -> Picture:
        return self._call_game(game, "picture")

    def close(self) -> None:
        if self._workers.alive:
            with contextlib.suppress(Cancelled):
                calls = [Call(number, "close") for number in self._numbers]
                self._remarks.update(*self._workers.call(calls))
