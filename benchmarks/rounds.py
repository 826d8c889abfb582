"""Timing contenders on the same work, in alternating rounds, since a machine's speed drifts."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any


@dataclass(frozen=True)
class Contender:
    """`run(count)` does the first `count` items."""

    run: Callable[[int], Any]
    count: int


def seconds(work: Callable[[], Any]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def best_batch(run: Callable[[int, int], Any], count: int) -> int:
    """The batch size at which `run(count, size)` takes least. It is doubled until that makes it slower."""
    run(1, 1)
    best, least = 1, float("inf")
    for size in (2**power for power in range(count.bit_length())):
        if (each := seconds(partial(run, count, size))) > least:
            break
        best, least = size, each
    return best


def race(title: str, contenders: Mapping[str, Contender], rounds: int) -> None:
    """Print each contender's seconds per item, and its ratio to the first: the median and range over the rounds."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for contender in contenders.values():
        contender.run(1)
    for _ in range(rounds):
        for name, contender in contenders.items():
            times[name].append(seconds(partial(contender.run, contender.count)) / contender.count)
    print(title)
    for name, own in times.items():
        ratios = [theirs / ours for theirs, ours in zip(own, next(iter(times.values())), strict=True)]
        spread = f"({min(ratios):.2f} to {max(ratios):.2f})"
        print(
            f"  {name:<44}{median(own):8.3f} s each of {contenders[name].count:<4}{median(ratios):6.2f}x {spread}",
            flush=True,
        )
