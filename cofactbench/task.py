"""What a system is given: the dataset's name, the backbone, the training data, and the rest of the run."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, TypeVar

from cofactbench.context import Context
from cofactbench.corpus import Corpus
from cofactbench.metrics import Metric
from cofactbench.records import Example, Sample, Score, Summary
from cofactbench.training.settings import TrainingSettings

if TYPE_CHECKING:
    from torch.nn import Parameter

    from cofactbench.training.loop import Loss

T = TypeVar("T")

COMPACT_BACKBONE = "google/flan-t5-small"
CHECKPOINT_FILE = "checkpoint.pt"
_FULL_SIZE = 200_000  # XSum has 204,045 training articles, and CNN/DailyMail more


@dataclass(frozen=True)
class Task:
    context: Context
    corpus: Corpus
    seed: int
    metric: Callable[[str], Metric[Any]]
    """A metric by name, with the run's settings."""

    @property
    def dataset(self) -> str:
        return self.corpus.dataset.name

    @property
    def models(self) -> str:
        """`paper` or `compact`."""
        return self.corpus.options.models or self.corpus.dataset.models

    @property
    def backbone(self) -> str:
        published = self.corpus.dataset.backbone if self.models == self.corpus.dataset.models else None
        return self.corpus.options.backbone or published or COMPACT_BACKBONE

    @property
    def train(self) -> list[Example]:
        """The training examples: each has a reference, and none is in the validation or test split."""
        return self.corpus.train

    @property
    def held_out(self) -> list[Example]:
        """Up to 96 validation examples, for training to report on. Empty for a tiny set with no validation split."""
        return self.corpus.held_out

    @property
    def full_size(self) -> bool:
        """Whether this is the whole XSum or CNN/DailyMail, for which the published recipes were made."""
        corpus = self.corpus
        if not corpus.dataset.full_size or (corpus.options.train_limit or _FULL_SIZE) < _FULL_SIZE:
            return False
        return corpus.path is None or (corpus.has("train") and corpus.size("train") >= _FULL_SIZE)

    def fit(
        self,
        title: str,
        parameters: Sequence[Parameter],
        loss: Loss[T],
        items: Sequence[T],
        settings: TrainingSettings,
        folder: Path,
    ) -> dict[str, Any]:
        """Run the training loop, resuming from a checkpoint in the part's `folder`. Returns figures to report."""
        from cofactbench.progress import progress
        from cofactbench.training.loop import Recipe, train

        given = settings.model_dump(include={field.name for field in fields(Recipe)} - {"steps", "seed"})
        recipe = Recipe(**given, steps=settings.steps_for(len(items)), seed=self.seed)
        with progress(f"Training {title}", recipe.steps) as report:

            def show(step: int, figures: Mapping[str, float]) -> None:
                report(step, ", ".join(f"{name} {value:.2f}" for name, value in figures.items()))

            dtype, size = self.context.dtype, self.context.batch_size
            history = train(parameters, loss, items, recipe, folder / CHECKPOINT_FILE, dtype, size, show)
        tenth = max(1, len(history) // 10)
        ends = [fmean(figures["loss"] for figures in steps) for steps in (history[:tenth], history[-tenth:])]
        return {"examples": len(items), "steps": recipe.steps, "loss, first and last tenth": ends}

    def summaries(self, system: str, examples: Sequence[Example], settings: Mapping[str, Any]) -> list[Summary]:
        """The summaries of another system that needs no training, through the store."""
        from cofactbench.runner.rows import system_row

        return system_row(system, self, settings).summaries(examples)

    def score(self, metric: str, samples: Sequence[Sample]) -> list[Score]:
        """A metric's scores, through the store. List the metric in `System.consulted`."""
        from cofactbench.runner.scoring import score_samples

        return score_samples(self.metric(metric), samples, self.context)
