"""Running a stage once over the inputs of many samples."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def grouped(stage: Callable[[list[T]], Sequence[R]], groups: Sequence[Sequence[T]]) -> list[list[R]]:
    """`stage` of all the groups' items in one call, with the results grouped as the items were."""
    results = iter(stage([item for group in groups for item in group]))
    return [list(islice(results, len(group))) for group in groups]
