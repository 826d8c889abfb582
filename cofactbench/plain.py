"""The `backbone` row."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field, PositiveFloat

from cofactbench.backbone_system import BackboneSystem, SearchSettings

if TYPE_CHECKING:
    from cofactbench.decoding.backbone import Backbone
    from cofactbench.decoding.scorer import Scorer


class PlainSettings(SearchSettings):
    temperature: PositiveFloat = 1.0
    """Divides the logits. 1 / (1 - alpha - beta) flattens them as CoFactSum does, with no counterfactual."""
    irrelevant_share: float = Field(default=1.0, gt=0, le=1)
    """Each cross-attention sees only this share of the source: the positions that it scores lowest."""


class Plain(BackboneSystem[PlainSettings]):
    """The backbone, decoded plainly."""

    title = "Backbone"
    settings_type = PlainSettings
    labels = dict.fromkeys(("paper", "compact"), "original weights")

    def scorer(self, backbone: Backbone) -> Scorer:
        from cofactbench.decoding.plain import PlainScorer

        return PlainScorer(backbone, self.settings.temperature, self.settings.irrelevant_share)
