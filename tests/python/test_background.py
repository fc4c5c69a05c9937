"""A job's thread must stop whenever its caller is interrupted, or Python could never exit."""

import itertools
import signal
import sys
import threading
import time

import muzero
import pytest
from muzero import _background
from muzero._background import Job

TIMEOUT_SECONDS = 20


@pytest.fixture(autouse=True)
def no_grace_period(monkeypatch):
    monkeypatch.setattr(_background, "GRACE_SECONDS", 0)


def work_until_stopped(job):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        job.stop.check()
        time.sleep(0.001)
    return "never stopped"


def job_threads_end():
    """Waits for the jobs' threads, and returns whether they all ended."""
    workers = [thread for thread in threading.enumerate() if thread.name == "muzero"]
    for worker in workers:
        worker.join(TIMEOUT_SECONDS / 2)
    return not any(worker.is_alive() for worker in workers)


def ctrl_c_at(step, lines):
    """A trace function that appends each line run to `lines`, and sends SIGINT at index `step`."""

    def trace(frame, event, _argument):
        if event == "line":
            lines.append((frame.f_code.co_name, frame.f_lineno))
            if len(lines) == step + 1:
                signal.raise_signal(signal.SIGINT)
        return trace

    return trace


def test_ctrl_c_at_any_line_stops_a_job():
    outcomes = []
    for step in itertools.count():
        job, lines = Job(), []
        try:
            sys.settrace(ctrl_c_at(step, lines))
            outcomes.append(job.run(lambda job=job: work_until_stopped(job)))
        except KeyboardInterrupt:
            outcomes.append("raised")
        finally:
            sys.settrace(None)
        assert job_threads_end(), step
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        function_name, _ = lines[step]
        if function_name == "run" and lines[step] in lines[:step]:
            break  # The signal reached the waiting loop, so every earlier line has been tried.
    assert set(outcomes) == {"raised", None}


def test_an_exception_from_another_signal_handler_stops_the_job():
    def time_out(_number, _frame):
        raise TimeoutError

    def work():
        signal.raise_signal(signal.SIGUSR1)
        return work_until_stopped(job)

    job, previous_handler = Job(), signal.signal(signal.SIGUSR1, time_out)
    try:
        with pytest.raises(TimeoutError):
            job.run(work)
    finally:
        signal.signal(signal.SIGUSR1, previous_handler)
    assert job_threads_end()


def test_a_second_ctrl_c_does_not_wait_for_the_work():
    released, finished = threading.Event(), threading.Event()

    def work():
        signal.raise_signal(signal.SIGINT)
        while not job.interrupted:
            time.sleep(0.001)
        signal.raise_signal(signal.SIGINT)
        released.wait(TIMEOUT_SECONDS)
        finished.set()

    job = Job()
    with pytest.raises(KeyboardInterrupt):
        job.run(work)
    assert not finished.is_set()
    released.set()


def test_ctrl_c_is_raised_even_if_the_evaluation_finishes(cartpole, monkeypatch):
    def run_then_interrupt(job, work):
        def work_then_interrupt():
            result = work()
            signal.raise_signal(signal.SIGINT)
            return result

        return run(job, work_then_interrupt)

    run = Job.run
    monkeypatch.setattr(Job, "run", run_then_interrupt)
    with pytest.raises(KeyboardInterrupt):
        muzero.evaluate(muzero.load(cartpole[0]), episodes=1)
