"""The control for every trained system."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cofactbench import SearchSettings
from cofactbench_baselines.likelihood import Likelihood, plain_items
from cofactbench_baselines.trained import Tuned, Tuning


class FinetuneSettings(SearchSettings):
    finetune: Tuning = Tuning()


class Finetune(Tuned[FinetuneSettings]):
    """The backbone, trained on the data and for the steps of UNL and CLIFF, with the likelihood loss alone."""

    title = "Fine-tuned"
    part = "finetune"
    settings_type = FinetuneSettings

    def train(self, folder: Path) -> Mapping[str, Any]:
        settings, task = self.settings.finetune, self.task
        objective = Likelihood(self.student(settings), settings)
        return objective.fit(task, self.title, plain_items(task.train), plain_items(task.held_out), folder)
