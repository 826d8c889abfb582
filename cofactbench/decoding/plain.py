"""Plain decoding as a scorer."""

from collections.abc import Sequence
from functools import partial

from torch import Tensor

from cofactbench.decoding.backbone import Backbone, Source
from cofactbench.decoding.ranking import without_top
from cofactbench.decoding.scorer import Scorer, Survivors


class PlainScorer(Scorer):
    """The backbone's log-probabilities. Each cross-attention may be kept to the source's lowest-scoring share."""

    def __init__(self, backbone: Backbone, temperature: float = 1.0, irrelevant_share: float = 1.0) -> None:
        super().__init__(backbone)
        self.temperature, self.irrelevant_share = temperature, irrelevant_share

    def admit(self, sources: Sequence[Source]) -> None:
        self.branch = self.backbone.branch(sources)
        if self.irrelevant_share < 1:
            self.branch.memory.restrict = partial(without_top, share=1 - self.irrelevant_share)

    def step(self, tokens: Tensor, parents: Tensor) -> Tensor:
        logits = self.branch.logits(tokens, parents)
        return (logits if self.temperature == 1 else logits / self.temperature).log_softmax(-1)

    def skip(self, tokens: Tensor, parents: Tensor) -> None:
        self.branch.states(tokens, parents)

    def retire(self, survivors: Survivors) -> None:
        self.branch.retire(survivors)
