"""Unlikelihood training on negatives."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from difflib import SequenceMatcher
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import PositiveFloat

from cofactbench import Task, unlikelihood
from cofactbench_baselines.likelihood import Item, Likelihood, smoothed_nll
from cofactbench_baselines.negatives import NegativeTuning, WithNegatives, WithNegativeSettings, negative_counts

if TYPE_CHECKING:
    from torch import Tensor


_FLOOR = 1e-5  # under 1 - p
_SHORT_RUN_LR = 5e-6


class UnlTuning(NegativeTuning):
    lr: PositiveFloat = _SHORT_RUN_LR
    weight: PositiveFloat = 1.0
    """Of the unlikelihood loss."""
    tokens: Literal["all", "differing"] = "all"
    """Which tokens of a negative are penalised: all, as released, or those that a diff with the reference leaves."""


class UnlSettings(WithNegativeSettings):
    unl: UnlTuning = UnlTuning()


def differing(negative: Sequence[int], reference: Sequence[int]) -> list[int]:
    """The places in the negative that match nothing in the reference."""
    edits = SequenceMatcher(None, negative, reference, autojunk=False).get_opcodes()
    return [place for edit, start, end, _, _ in edits if edit != "equal" for place in range(start, end)]


class Unlikelihood(Likelihood[UnlTuning]):
    def summaries(self, item: Item) -> list[str]:
        return [item.reference, *item.negatives]

    def penalised(self, targets: Sequence[Sequence[int]]) -> list[tuple[int, int]]:
        """The target and the place of each penalised token of one article."""
        everything = self.settings.tokens == "all"
        return [
            (number, place)
            for number, negative in enumerate(targets[1:], 1)
            for place in (range(len(negative)) if everything else differing(negative, targets[0]))
        ]

    def loss(self, part: list[Item], batch: list[Item]) -> dict[str, Tensor]:
        """Both sums are divided by the number of reference tokens and penalised tokens together."""
        targets = self.targets(part)
        forced = self.force(part, targets)
        log_probs = self.backbone.decoder.logits(forced.states).log_softmax(-1)
        wanted, unwanted = list[tuple[int, int]](), list[tuple[int, int]]()
        for own, paths in zip(targets, forced.paths, strict=True):
            wanted += zip(paths[0], own[0], strict=True)
            unwanted += [(paths[number][place], own[number][place]) for number, place in self.penalised(own)]
        nodes, labels = self.backbone.pad(wanted + unwanted).T
        count, tokens = len(wanted), sum(len(own[0]) + len(self.penalised(own)) for own in self.targets(batch))
        likely = smoothed_nll(log_probs[nodes[:count]], labels[:count], self.settings.label_smoothing).sum() / tokens
        unlikely = unlikelihood(log_probs[nodes[count:], labels[count:]], _FLOOR).sum() / tokens
        return {"loss": likely + self.settings.weight * unlikely, "unlikelihood": unlikely}


class Unl(WithNegatives[UnlSettings]):
    """The backbone, trained to make its references likely and its negatives unlikely."""

    title = "UNL"
    part = "unl"
    settings_type = UnlSettings
    labels = dict.fromkeys(("paper", "compact"), "reimplementation")
    source = "Li et al. 2020, as released by Cao and Wang 2021"
    departures = (
        "It starts from the backbone and reads the run's max_source_tokens, not 1024. "
        "Short runs train only the decoder, at a lower rate than finetune's."
    )

    @classmethod
    def recipe_for(cls, task: Task) -> dict[str, Any]:
        """EOS is among the penalised tokens, so after a short run with larger steps the summaries no longer end."""
        return super().recipe_for(task) | ({} if task.full_size else {"lr": _SHORT_RUN_LR})

    def train(self, folder: Path) -> Mapping[str, Any]:
        training, held_out = self.items()
        objective = Unlikelihood(self.student(self.settings.unl), self.settings.unl)
        return negative_counts(training) | objective.fit(self.task, self.title, training, held_out, folder)
