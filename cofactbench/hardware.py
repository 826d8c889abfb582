"""Choosing the device and precision, and fitting batches into memory."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import torch

from cofactbench.errors import CofactError

T = TypeVar("T")
R = TypeVar("R")

logger = logging.getLogger(__name__)


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name.lower())
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise CofactError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise CofactError(f"--device {name} needs a GPU, and torch sees {torch.cuda.device_count()}. Use --device cpu.")
    return device


def native_dtype(device: torch.device) -> str:
    """bfloat16 where the hardware has it, else float32. Never float16, in which PEGASUS and T5 overflow."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        capabilities = torch.cpu.get_capabilities()
        native = any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))
    return "bfloat16" if native else "float32"


def out_of_memory(error: BaseException) -> bool:
    """Whether torch ran out of memory. Its CPU allocator raises a plain RuntimeError."""
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or "can't allocate memory" in str(error)


def batches(lengths: Sequence[int], most: int, tokens: int) -> Iterator[list[int]]:
    """Indices, longest first, in batches of at most `most` items and `tokens` padded tokens."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        size = max(1, min(most, tokens // max(lengths[order[start]], 1)))
        yield order[start : start + size]
        start += size


def halving(run: Callable[[list[T]], Sequence[R]], items: list[T]) -> list[R]:
    """`run(items)`, in halves for as long as it runs out of memory."""
    try:
        return list(run(items))
    except (RuntimeError, MemoryError) as error:
        if not out_of_memory(error):
            raise
        if len(items) == 1:
            raise CofactError("Out of memory with a batch of one. Use fewer beams, or a larger device.") from None
    # Outside the handler, whose traceback still holds the failed batch's tensors.
    logger.info("Out of memory with a batch of %d; trying halves.", len(items))
    half = len(items) // 2
    return halving(run, items[:half]) + halving(run, items[half:])
