"""What differs between the CPU and a CUDA card: threads, streams, pinned memory and CUDA graphs."""

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from muzero._engine import InputError, option_name
from muzero._torch.description import TorchOptions

# PyTorch hands out its streams in turn, from a pool of this many for each priority.
STREAMS_IN_POOL = 32
# The user's streams and our ordinary ones have priority 0, and so come from another pool.
RECORDING_PRIORITY = -1
# cuBLAS and cuDNN set themselves up on first use, which may not happen during a capture.
RUNS_BEFORE_RECORDING = 3

# A process may capture only one CUDA graph at a time.
_capturing = threading.Lock()
_leasing = threading.Lock()
_leased_streams: set[int] = set()


def cuda_devices() -> int:
    return torch.cuda.device_count()


def require_device(name: str) -> None:
    if name == "cpu":
        return
    if cuda_devices() == 0:
        raise InputError(
            "there is no CUDA device: that needs an NVIDIA card, its driver and a CUDA build of "
            "PyTorch. Use " + option_name("--device cpu", 'device="cpu"')
        )
    if int(name.partition(":")[2] or 0) >= cuda_devices():
        raise InputError(f"there is no CUDA device {name}: this machine has {cuda_devices()}")


def turn_off_tf32() -> None:
    """cuDNN would round float32 to ten bits, far outside what `muzero check` allows."""
    torch.backends.cudnn.conv.fp32_precision = "ieee"  # type: ignore[attr-defined]
    torch.backends.cuda.matmul.fp32_precision = "ieee"


def lease_stream(owner: object, device: torch.device) -> torch.cuda.Stream | None:
    """A stream that no other owner has while this one lives, or None if all are taken.

    A capture would record another owner's work on the same stream. Graphs that were captured on
    one stream also share a cuBLAS workspace, so they must not be replayed side by side.
    """
    with _leasing:
        for _ in range(STREAMS_IN_POOL):
            stream = torch.cuda.Stream(device, RECORDING_PRIORITY)
            if stream.cuda_stream not in _leased_streams:
                _leased_streams.add(stream.cuda_stream)
                weakref.finalize(owner, _leased_streams.discard, stream.cuda_stream)
                return stream
    return None


class Device:
    """A device as one model or learner uses it. On a GPU, each has a stream of its own.

    It changes nothing global that outlasts `in_use`.
    """

    def __init__(self, options: TorchOptions, records: bool = False) -> None:
        require_device(options.device)
        self.device = torch.device("cuda:0" if options.device == "cuda" else options.device)
        self.is_cuda = self.device.type == "cuda"
        self._threads = options.threads
        leased = lease_stream(self, self.device) if self.is_cuda and records else None
        self._can_record = leased is not None
        self._stream = leased or (torch.cuda.Stream(self.device) if self.is_cuda else None)

    @contextlib.contextmanager
    def in_use(self) -> Iterator[None]:
        """Sets the stream or the thread count, and turns off autograd, inference mode and autocast.
        The caller's settings are restored afterwards."""
        with contextlib.ExitStack() as stack:
            # Tensors that were made in inference mode could not be written outside it.
            if torch.is_inference_mode_enabled():
                stack.enter_context(torch.inference_mode(False))
            if torch.is_autocast_enabled(self.device.type):
                stack.enter_context(torch.autocast(self.device.type, enabled=False))
            stack.enter_context(torch.no_grad())
            if self.is_cuda:
                stack.enter_context(torch.cuda.device(self.device))
                stack.enter_context(torch.cuda.stream(self._stream))
            elif (threads_before := torch.get_num_threads()) != self._threads:
                torch.set_num_threads(self._threads)
                stack.callback(torch.set_num_threads, threads_before)
            yield

    def zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def host_zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """Host memory that a card can copy from and to while the host goes on."""
        return torch.zeros(shape, dtype=dtype, device="cpu", pin_memory=self.is_cuda)

    def wait(self) -> None:
        if self._stream is not None:
            self._stream.synchronize()

    def mark(self) -> Callable[[], None]:
        """Returns a function that waits for the work that has been started so far."""
        if self._stream is None:
            return lambda: None
        # A blocking event sleeps, where another would spin on a core that the actors need.
        return self._stream.record_event(torch.cuda.Event(blocking=True)).synchronize

    def record(self, work: Callable[[], None]) -> Callable[[], None]:
        """Captures `work` as a CUDA graph without running it, and returns what replays it. Where
        that is not possible it returns `work` itself.

        The work must always use the same tensors, and have run RUNS_BEFORE_RECORDING times on this
        thread.
        """
        if not self._can_record:
            return work
        self.wait()
        graph = torch.cuda.CUDAGraph()
        with _capturing:
            # Free the memory of deleted graphs now, since that cannot happen during a capture.
            torch.cuda.empty_cache()
            # In this mode, other threads may go on using the card.
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                work()
            except BaseException:
                # Ending a failed capture raises too, which would hide the cause.
                with contextlib.suppress(RuntimeError):
                    graph.capture_end()
                raise
            graph.capture_end()
        return graph.replay
