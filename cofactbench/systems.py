"""What a system is."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from cofactbench.records import Example, Label, Summary
from cofactbench.settings import Settings, checkpoints

if TYPE_CHECKING:
    from cofactbench.task import Task

S = TypeVar("S", bound=Settings)


@dataclass(frozen=True)
class Part:
    """Something that a system trains. Its key adds the backbone, the training data, the seed and the dtype."""

    name: str
    train: Callable[[Path], Mapping[str, Any]]
    """Writes the part into a folder, and returns figures to report. A `warning` among them goes under the table."""
    recipe: Mapping[str, Any]
    """The settings that only training reads, as JSON. Add a version here when a change of code changes the part."""
    fits: Mapping[str, Any] = field(default_factory=dict)
    """The settings that must be the same when it is used. `--trained` refuses a part made for others."""
    models: Sequence[str] = ()
    """Further checkpoints that training reads."""
    held_out: bool = False
    """Whether it is made from the held-out examples, which otherwise shape only its report."""


class System(ABC, Generic[S]):
    """Summarizes documents. Importing its module and building it must be cheap: load models inside `summarize`."""

    name: ClassVar[str]
    """Set by the registry."""
    title: ClassVar[str] = ""
    version: ClassVar[str] = "1"
    """Raise it whenever the summaries change, so that stored ones are made again."""
    settings_type: ClassVar[type[Settings]] = Settings
    """Nested settings belong to training: they reach a summary's key through the parts."""
    source: ClassVar[str] = ""
    departures: ClassVar[str] = ""
    labels: ClassVar[Mapping[str, Label]] = {}
    """How close it is to the published system, under `--models paper` and `--models compact`."""
    needs_reference: ClassVar[bool] = False
    """Only a system that sets this is shown the references of the examples that it summarizes."""

    def __init__(self, settings: S, task: Task) -> None:
        self.settings, self.task, self.context = settings, task, task.context
        self.folders: dict[str, Path] = {}
        """Each trained part's folder, filled in the order of `parts`."""

    @classmethod
    def defaults(cls, task: Task) -> dict[str, Any]:
        """Settings for this dataset and model set, under the keys of `--set`."""
        return {}

    @property
    def label(self) -> Label | None:
        """Override it where the label depends on the settings."""
        return self.labels.get(self.task.models)

    @property
    def needs_parser(self) -> bool:
        return False

    def models(self) -> dict[str, str]:
        """The checkpoints that training or summarizing will load, by setting. `--trained` needs none of training's."""
        trained = self.task.corpus.options.trained is not None
        return {key: name for key, name in checkpoints(self.settings).items() if not (trained and "." in key)}

    def consulted(self) -> Sequence[str]:
        """The metrics that it asks through `Task.score`. Tables mark their columns as no independent evidence."""
        return ()

    def parts(self) -> list[Part]:
        """What must be trained first."""
        return []

    @abstractmethod
    def summarize(self, examples: list[Example]) -> Sequence[Summary | str]:
        """One summary per example, in order."""
