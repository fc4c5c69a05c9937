"""What differs between the CPU and a CUDA card: threads, streams, pinned memory and CUDA graphs."""

import contextlib
import threading
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from muzero._engine import InputError
from muzero._torch.description import TorchOptions

# A process may capture only one CUDA graph at a time.
_capturing = threading.Lock()


def cuda_devices() -> int:
    return torch.cuda.device_count()


def require_device(name: str) -> None:
    if name == "cpu":
        return
    if cuda_devices() == 0:
        raise InputError(
            "there is no CUDA device: that needs an NVIDIA card, its driver and a CUDA build of "
            "PyTorch. Use --device cpu"
        )
    if int(name.partition(":")[2] or 0) >= cuda_devices():
        raise InputError(f"there is no CUDA device {name}: this machine has {cuda_devices()}")
    # cuDNN would round float32 to ten bits, far outside what `muzero check` allows.
    torch.backends.cudnn.allow_tf32 = False


class Device:
    """One owner's use of a device. With `own_stream`, its work on a card overlaps that of others."""

    def __init__(self, options: TorchOptions, own_stream: bool = False) -> None:
        require_device(options.device)
        self.device = torch.device("cuda:0" if options.device == "cuda" else options.device)
        self.is_cuda = self.device.type == "cuda"
        self._threads = options.threads
        self._stream = None
        if self.is_cuda:
            self._stream = (torch.cuda.Stream if own_stream else torch.cuda.default_stream)(
                self.device
            )

    @contextlib.contextmanager
    def in_use(self, gradients: bool = False) -> Iterator[None]:
        """Sets the stream or the thread count, and autograd's mode. The caller's come back after."""
        with torch.set_grad_enabled(gradients):
            if self.is_cuda:
                with torch.cuda.device(self.device), torch.cuda.stream(self._stream):
                    yield
                return
            threads_before = torch.get_num_threads()
            if threads_before == self._threads:
                yield
                return
            torch.set_num_threads(self._threads)
            try:
                yield
            finally:
                torch.set_num_threads(threads_before)

    def zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(shape, dtype=dtype, device=self.device)

    def host_zeros(self, *shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
        """Host memory that a card can copy from and to while the host goes on."""
        return torch.zeros(shape, dtype=dtype, device="cpu", pin_memory=self.is_cuda)

    def upload(self, host: Tensor) -> Tensor:
        # PyTorch keeps each pinned block until its copy has finished, and then reuses it.
        return host.pin_memory().to(self.device, non_blocking=True) if self.is_cuda else host

    def wait(self) -> None:
        if self._stream is not None:
            self._stream.synchronize()

    def record(self, work: Callable[[], None]) -> Callable[[], None]:
        """On a card, captures `work` as a CUDA graph and returns what replays it. On the CPU it
        returns `work` itself. The work must always use the same tensors."""
        if not self.is_cuda:
            return work
        # cuBLAS and cuDNN set themselves up on first use, which may not happen during a capture.
        for _ in range(3):
            work()
        self.wait()
        graph = torch.cuda.CUDAGraph()
        with _capturing:
            graph.capture_begin(capture_error_mode="thread_local")
            try:
                work()
            finally:
                graph.capture_end()
        return graph.replay
