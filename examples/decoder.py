"""A new decoder: cofactbench run --plugin examples/decoder.py --system copy-bias --set copy-bias.bonus=1"""

from collections.abc import Sequence

import torch

from cofactbench import Backbone, Scorer, SearchSettings, Source, Survivors, scorer


class CopyBiasSettings(SearchSettings):
    bonus: float = 0.5
    """Added to the logit of each token that the source has."""


@scorer("copy-bias", CopyBiasSettings, title="Copy bias")
class CopyBias(Scorer):
    """The backbone, nudged towards the source's tokens."""

    def __init__(self, backbone: Backbone, settings: CopyBiasSettings) -> None:
        super().__init__(backbone)
        self.settings = settings

    def admit(self, sources: Sequence[Source]) -> None:
        self.branch = self.backbone.branch(sources)
        self.bias = torch.zeros(len(sources), 1, self.backbone.config.vocab_size, device=self.backbone.device)
        for bias, source in zip(self.bias, sources, strict=True):
            own = [token for token, in_document in zip(source.ids, source.maskable, strict=True) if in_document]
            bias[0, own] = self.settings.bonus

    def step(self, tokens: torch.Tensor, parents: torch.Tensor) -> torch.Tensor:
        return (self.branch.logits(tokens, parents) + self.bias).log_softmax(-1)  # [documents, beams, vocabulary]

    def retire(self, survivors: Survivors) -> None:
        self.branch.retire(survivors)
        self.bias = survivors(self.bias)
