"""CLIFF's projection head and loss."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from cofactbench import Forced, Student
from cofactbench_baselines.cliff.settings import CliffTuning
from cofactbench_baselines.likelihood import Item, Likelihood

_WIDTH = 1024


def contrastive_loss(vectors: Tensor, positives: int, tau: float) -> Tensor:
    """The sum of l_ij over the ordered pairs of distinct positives, which are the first of one article's vectors.

    l_ij = -log(exp(r_i . r_j / tau) / sum over k != i of exp(r_i . r_k / tau))
    """
    similarities = (vectors[:positives, None] * vectors).sum(-1) / tau  # no matrix product, which autocast would round
    itself = torch.eye(*similarities.shape, dtype=torch.bool, device=vectors.device)
    log_shares = similarities.masked_fill(itself, -torch.inf).log_softmax(-1)
    return -log_shares[:, :positives][~itself[:, :positives]].sum()


def _positives(item: Item) -> int:
    return 1 + len(item.paraphrases)


class Contrast(Likelihood[CliffTuning]):
    def __init__(self, student: Student, settings: CliffTuning, seed: int) -> None:
        super().__init__(student, settings)
        torch.manual_seed(seed)
        width = self.backbone.config.d_model
        self.head = nn.Sequential(nn.Linear(width, width), nn.Tanh(), nn.Linear(width, _WIDTH)).to(self.backbone.device)
        self.parameters += self.head.parameters()

    def summaries(self, item: Item) -> list[str]:
        return [item.reference, *item.paraphrases, *item.negatives]

    def representations(self, forced: Forced) -> list[Tensor]:
        """Per article, r for each summary: its states through the head, then averaged and normalised."""
        projected = self.head(forced.states).float()
        return [F.normalize(torch.stack([projected[path].mean(0) for path in paths]), dim=1) for paths in forced.paths]

    def loss(self, part: list[Item], batch: list[Item]) -> dict[str, Tensor]:
        # With one positive there is no pair, and so no use for the negatives.
        targets = [own if item.paraphrases else own[:1] for item, own in zip(part, self.targets(part), strict=True)]
        forced = self.force(part, targets)
        likelihood = self.reference_loss(forced, targets) / sum(len(own[0]) for own in self.targets(batch))
        contrast = self._contrast(part, forced) / max(1, sum(n * (n - 1) for n in map(_positives, batch)))
        return {"loss": likelihood + self.settings.weight * contrast, "contrast": contrast}

    def measure(self, items: list[Item]) -> list[dict[str, list[float]]]:
        """Adds by how much the reference's cosine with its paraphrase exceeds that with each negative."""
        targets = self.targets(items)
        forced = self.force(items, targets)
        figures = self.likelihoods(items, targets, forced)
        for item, vectors, own in zip(items, self.representations(forced), figures, strict=True):
            cosines = (vectors[0] * vectors).sum(-1)
            own["cosine margin"] = (cosines[1] - cosines[_positives(item) :]).tolist() if item.paraphrases else []
        return figures

    def _contrast(self, items: Sequence[Item], forced: Forced) -> Tensor:
        articles = zip(self.representations(forced), items, strict=True)
        losses = [contrastive_loss(r, _positives(item), self.settings.tau) for r, item in articles if item.paraphrases]
        return sum(losses, forced.states.new_zeros((), dtype=torch.float32))
