"""A way to train a PEGASUS, BART or T5 model."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from cofactbench_baselines.trained import SmoothedTraining

if TYPE_CHECKING:
    from torch import Tensor

    from cofactbench import Student, Task

X = TypeVar("X")
T = TypeVar("T", bound=SmoothedTraining)


class Objective(ABC, Generic[X, T]):
    def __init__(self, student: Student, settings: T) -> None:
        self.student, self.backbone, self.settings = student, student.backbone, settings
        self.parameters = list(student.parameters)

    @abstractmethod
    def loss(self, part: list[X], batch: list[X]) -> dict[str, Tensor]:
        """The part's share of the batch's `loss`, and of other figures to show."""

    @abstractmethod
    def measure(self, items: list[X]) -> list[dict[str, list[float]]]:
        """Each held-out item's values of each figure."""

    def fit(self, task: Task, title: str, items: Sequence[X], held_out: Sequence[X], folder: Path) -> dict[str, Any]:
        """Train, measure before and after, and save a standard checkpoint."""
        before = self.student.means(held_out, self.measure)
        with self.backbone.training(self.settings.checkpointing):
            report = task.fit(title, self.parameters, self.loss, items, self.settings, folder)
        after = self.student.means(held_out, self.measure)
        self.backbone.save(folder)
        report["held-out articles"] = len(task.held_out)
        return report | {f"held-out {name}, before and after": [before[name], after[name]] for name in after}
