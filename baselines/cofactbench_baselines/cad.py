"""Context-aware decoding."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from pydantic import NonNegativeFloat

from cofactbench import BackboneSystem, Scorer, SearchSettings

if TYPE_CHECKING:
    from torch import Tensor

    from cofactbench import Backbone


def context_aware(logits: Tensor, blind: Tensor, alpha: float) -> Tensor:
    """log softmax((1 + alpha) * z(y | x) - alpha * z(y))."""
    return blind.lerp(logits, 1 + alpha).log_softmax(-1)


class CadSettings(SearchSettings):
    alpha: NonNegativeFloat = 0.5
    """The weight of the logits without the document; 0 is plain decoding."""


class Cad(BackboneSystem[CadSettings]):
    """Subtracts what the backbone would say with no document."""

    title = "CAD"
    settings_type = CadSettings
    labels = dict.fromkeys(("paper", "compact"), "reimplementation")
    source = "Shi et al. 2023, Trusting Your Evidence"
    departures = "Beam search in place of sampling. The second branch reads the prompt and the special tokens alone."

    def scorer(self, backbone: Backbone) -> Scorer:
        from cofactbench import BlindContrast

        return BlindContrast(backbone, partial(context_aware, alpha=self.settings.alpha))
