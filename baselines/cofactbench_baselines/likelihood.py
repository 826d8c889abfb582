"""Training on the likelihood of summaries, and what it does to held-out articles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import TYPE_CHECKING

from cofactbench import Example
from cofactbench_baselines.objective import Objective, T

if TYPE_CHECKING:
    from torch import Tensor

    from cofactbench import Forced


@dataclass(frozen=True, slots=True)
class Item:
    """A training article with its summaries."""

    document: str
    reference: str
    negatives: Sequence[str] = ()
    paraphrases: Sequence[str] = ()


def plain_items(examples: Sequence[Example]) -> list[Item]:
    return [Item(example.document, example.reference or "") for example in examples]


def smoothed_nll(log_probs: Tensor, labels: Tensor, smoothing: float) -> Tensor:
    """-(1 - e) * log p(y) - e * mean log p, for each row of [N, V]."""
    return -(1 - smoothing) * log_probs.gather(1, labels[:, None])[:, 0] - smoothing * log_probs.mean(1)


class Likelihood(Objective[Item, T]):
    """Cross-entropy on the reference. Other objectives add to it."""

    def summaries(self, item: Item) -> list[str]:
        """Those that the loss reads, the reference first and the negatives last."""
        return [item.reference]

    def targets(self, items: Sequence[Item]) -> list[list[list[int]]]:
        return [self.backbone.targets(self.summaries(item), self.settings.max_target_tokens) for item in items]

    def force(self, items: Sequence[Item], targets: Sequence[Sequence[Sequence[int]]]) -> Forced:
        from cofactbench import force_together

        memory = self.student.encode(self.backbone.sources([item.document for item in items]))
        return force_together(self.backbone, memory, targets)

    def reference_loss(self, forced: Forced, targets: Sequence[Sequence[Sequence[int]]]) -> Tensor:
        """Summed over the references' tokens."""
        states = forced.states[[node for paths in forced.paths for node in paths[0]]]
        labels = self.backbone.pad([[token for own in targets for token in own[0]]])[0]
        log_probs = self.backbone.decoder.logits(states).log_softmax(-1)
        return smoothed_nll(log_probs, labels, self.settings.label_smoothing).sum()

    def loss(self, part: list[Item], batch: list[Item]) -> dict[str, Tensor]:
        targets, tokens = self.targets(part), sum(len(own[0]) for own in self.targets(batch))
        return {"loss": self.reference_loss(self.force(part, targets), targets) / tokens}

    def measure(self, items: list[Item]) -> list[dict[str, list[float]]]:
        targets = self.targets(items)
        return self.likelihoods(items, targets, self.force(items, targets))

    def likelihoods(
        self, items: Sequence[Item], targets: Sequence[Sequence[Sequence[int]]], forced: Forced
    ) -> list[dict[str, list[float]]]:
        """The reference's loss per token, and by how much each negative's is higher, in nats."""
        log_probs, figures = self.backbone.decoder.logits(forced.states).log_softmax(-1), []
        for item, own, paths in zip(items, targets, forced.paths, strict=True):
            losses = [(-log_probs[path, target]).tolist() for path, target in zip(paths, own, strict=True)]
            margins = [fmean(loss) - fmean(losses[0]) for loss in losses[len(own) - len(item.negatives) :]]
            figures.append({"loss": losses[0], "likelihood margin": margins})
        return figures
