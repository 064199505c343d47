"""Where training runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from threadpoolctl import threadpool_limits

from protoc.support.errors import InputError


@contextmanager
def one_thread() -> Iterator[None]:
    """Threads would change the order of sums, and so the model. They gain little at this size."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        torch.set_num_threads(before)


def check_device(device: str) -> None:
    if device.partition(":")[0] not in ("cpu", "cuda"):
        raise InputError(f'"{device}" is not a device. Give cpu, cuda, or cuda:N for one of many.')
    try:
        torch.zeros(1, device=device)
    except (AssertionError, RuntimeError):
        raise InputError(
            f"This torch cannot use {device}. Install a CUDA build of torch on a machine with an "
            "NVIDIA GPU, or leave --device out."
        ) from None
