"""Choosing the device and precision, and fitting batches into memory."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import TypeVar

import torch

from cofactbench.errors import CofactError

T = TypeVar("T")
R = TypeVar("R")

logger = logging.getLogger(__name__)


def choose_device(name: str, gpu: int | None = None) -> torch.device:
    """`gpu` is this process's own, where a launcher started several."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name == "cuda" and gpu is not None:
        name = f"cuda:{gpu}"
    try:
        device = torch.device(name.lower())
    except RuntimeError:
        device = None
    if device is None or device.type not in ("cpu", "cuda"):
        raise CofactError(f"Unknown device {name!r}. Choose from: auto, cpu, cuda, cuda:N.")
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise CofactError(f"--device {name} needs a GPU, and torch sees {torch.cuda.device_count()}. Use --device cpu.")
    if device.type == "cpu":
        # oneDNN and torch each keep the kernels of 1,024 shapes. Ours seldom recur, and those would take gigabytes.
        for cache_size in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(cache_size, "96")
        # Each step's logits are fresh memory, which faults less in huge pages. torch reads this at its first tensor.
        if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
            os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    else:
        torch.backends.cuda.enable_cudnn_sdp(False)  # it plans anew for each shape, and every step has a new one
        if device.index is not None:
            torch.cuda.set_device(device)
    return device


@cache
def has_amx() -> bool:
    """Whether the CPU has Intel's matrix units."""
    return bool(torch.cpu.get_capabilities().get("amx_bf16"))


def native_dtype(device: torch.device) -> str:
    """bfloat16 where the hardware has it, else float32. Never float16, in which PEGASUS and T5 overflow."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = has_amx() or bool(torch.cpu.get_capabilities().get("avx512_bf16"))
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


def halved(size: int, error: Exception) -> int:
    """The next batch size to try after `error`, which is raised again unless it says that memory ran out."""
    if not out_of_memory(error):
        raise error
    if size == 1:
        raise CofactError(
            "Out of memory with a batch of one. Use fewer beams or tokens, `checkpointing` in training, or more memory."
        ) from None
    logger.info("Out of memory with a batch of %d; trying halves.", size)
    return size // 2


def halving(run: Callable[[list[T]], Sequence[R]], items: list[T]) -> list[R]:
    """`run(items)`, in halves for as long as it runs out of memory."""
    try:
        return list(run(items))
    except (RuntimeError, MemoryError) as error:
        half = halved(len(items), error)
    # Outside the handler, whose traceback still holds the failed batch's tensors.
    return halving(run, items[:half]) + halving(run, items[half:])
