"""CLIFF: contrastive learning for faithful summaries."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cofactbench import CofactError, Task
from cofactbench_baselines.cliff.positives import paraphrases
from cofactbench_baselines.cliff.settings import COMPACT_PARAPHRASING, CliffSettings
from cofactbench_baselines.likelihood import Item
from cofactbench_baselines.negatives import WithNegatives, negative_counts


class Cliff(WithNegatives[CliffSettings]):
    """The backbone, trained so that a reference's states lie nearer to its paraphrase's than to its negatives'."""

    title = "CLIFF"
    part = "cliff"
    settings_type = CliffSettings
    labels = dict.fromkeys(("paper", "compact"), "reimplementation")
    source = "Cao and Wang 2021"
    departures = (
        "It starts from the backbone and reads the run's max_source_tokens, not 1024. "
        "spaCy does all parsing, with no coreference or WordNet. "
        "The compact set asks flan-t5-base for paraphrases. Short runs train only the decoder."
    )

    @classmethod
    def recipe_for(cls, task: Task) -> dict[str, Any]:
        return super().recipe_for(task) | (COMPACT_PARAPHRASING if task.models == "compact" else {})

    def train(self, folder: Path) -> Mapping[str, Any]:
        from cofactbench_baselines.cliff.contrast import Contrast

        training, held_out = map(self._paraphrased, self.items())
        if not any(item.paraphrases and item.negatives for item in training):
            raise CofactError(
                f"None of the {len(training):,} training articles has both a negative and a faithful paraphrase of its "
                "reference, so CLIFF would only fine-tune. Train on more articles, or set cliff.paraphraser."
            )
        objective = Contrast(self.student(self.settings.cliff), self.settings.cliff, self.task.seed)
        counts = negative_counts(training) | {"paraphrases": sum(len(item.paraphrases) for item in training)}
        return counts | objective.fit(self.task, self.title, training, held_out, folder)

    def _paraphrased(self, items: list[Item]) -> list[Item]:
        found = paraphrases(self.context, self.settings.cliff, [item.reference for item in items])
        return [replace(item, paraphrases=texts) for item, texts in zip(items, found, strict=True)]
