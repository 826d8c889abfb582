"""Conditional pointwise mutual information decoding."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from pydantic import Field, NonNegativeFloat

from cofactbench import BackboneSystem, Scorer, SearchSettings

if TYPE_CHECKING:
    from torch import Tensor

    from cofactbench import Backbone


def conditional_pmi(logits: Tensor, blind: Tensor, weight: float, tau: float) -> Tensor:
    """log p(y | x) - lambda * [H >= tau] * log p(y), with H the entropy of p(y | x) in nats. Not renormalised."""
    log_p = logits.log_softmax(-1)
    uncertain = -(log_p.exp() * log_p).sum(-1, keepdim=True) >= tau
    return log_p.addcmul(blind.log_softmax(-1), uncertain.float(), value=-weight)


class PmiSettings(SearchSettings):
    lambda_: NonNegativeFloat = Field(default=0.0656, alias="lambda")
    """The weight of the language model; 0 is plain decoding. This and `tau` are the authors' for BART on XSum."""
    tau: NonNegativeFloat = 3.5987
    """The entropy, in nats, from which the language model is subtracted."""


class Pmi(BackboneSystem[PmiSettings]):
    """Subtracts a language model wherever the backbone is uncertain."""

    title = "PMI"
    settings_type = PmiSettings
    labels = dict.fromkeys(("paper", "compact"), "stand-in")
    source = "van der Poel, Cotterell and Meister 2022"
    departures = "The backbone with no document stands in for their separately trained language model."

    def scorer(self, backbone: Backbone) -> Scorer:
        from cofactbench import BlindContrast

        return BlindContrast(backbone, partial(conditional_pmi, weight=self.settings.lambda_, tau=self.settings.tau))
