"""What the trained baselines share: one part, named as the system is, and its settings under that name."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

from pydantic import Field, PositiveFloat

from cofactbench import BackboneSystem, Part, SearchSettings, Task, TrainingSettings

if TYPE_CHECKING:
    from cofactbench import Backbone, Student

S = TypeVar("S", bound=SearchSettings)

BART_RECIPE = {"lr": 3e-5, "warmup_steps": 500, "clip": 0.1}


class SmoothedTraining(TrainingSettings):
    label_smoothing: float = Field(default=0.1, ge=0, lt=1)


class Tuning(SmoothedTraining):
    lr: PositiveFloat = 1e-4
    encoder: bool = False
    """Train all weights, as the published recipes do. Otherwise only the decoder's layers, which is far cheaper."""


class Trained(BackboneSystem[S]):
    part: ClassVar[str]
    part_version: ClassVar[int] = 1
    """Raise it when a change of code changes the part."""

    @classmethod
    def defaults(cls, task: Task) -> dict[str, Any]:
        return super().defaults(task) | {f"{cls.part}.{key}": value for key, value in cls.recipe_for(task).items()}

    @classmethod
    def recipe_for(cls, task: Task) -> dict[str, Any]:
        """Training's settings for this dataset, backbone and model set."""
        return {}

    @property
    def recipe(self) -> dict[str, Any]:
        """Everything that decides the part."""
        training: TrainingSettings = getattr(self.settings, self.part)
        return {"version": self.part_version} | training.model_dump(exclude={"checkpointing"})

    @property
    def fits(self) -> dict[str, Any]:
        return self.source_settings

    def parts(self) -> list[Part]:
        models = [name for key, name in self.models().items() if "." in key]
        return [Part(self.part, self.train, self.recipe, self.fits, models)]

    @abstractmethod
    def train(self, folder: Path) -> Mapping[str, Any]:
        """Write the part, and return figures to report."""


class Tuned(Trained[S]):
    """The part is the backbone, trained further, and it summarizes."""

    @classmethod
    def recipe_for(cls, task: Task) -> dict[str, Any]:
        """CLIFF's recipes on the full sets. Short runs were tuned on T5, which takes larger steps than the others."""
        family, cnndm = cls.family_of(task), task.dataset == "cnndm"
        if not task.full_size:
            return {} if family == "t5" else {"lr": 3e-5}
        if family == "bart":
            return BART_RECIPE | {"encoder": True, "steps": 20_000 if cnndm else 15_000, "batch_size": 64}
        recipe = {"steps": 210_000, "lr": 1e-3} if cnndm else {"steps": 30_000, "lr": 1e-4}
        return recipe | {"encoder": True, "optimizer": "adafactor"}

    @property
    def summarizer(self) -> Backbone:
        return self.context.backbone(str(self.folders[self.part]), **self.source_settings)

    def student(self, settings: Tuning) -> Student:
        from cofactbench import Student

        frozen = None if settings.encoder else self.backbone
        return Student(self.trainable_backbone(), self.context, frozen, len(self.task.train))
