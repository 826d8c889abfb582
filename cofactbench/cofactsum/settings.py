"""CoFactSum's settings. The defaults are the paper's for XSum."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from cofactbench.backbone_system import SearchSettings
from cofactbench.settings import Settings
from cofactbench.training.negatives import NegativeSettings
from cofactbench.training.settings import TrainingSettings


class IctSettings(TrainingSettings):
    unl_weight: NonNegativeFloat = 1.0
    """The weight of the unlikelihood loss under the important tokens."""
    gamma: NonNegativeFloat = 1.0
    """The weight of the cross-entropy under the irrelevant tokens."""
    lambda_: NonNegativeFloat = Field(default=0.01, alias="lambda")
    """The weight of the divergence between the two."""


class PredictorSettings(Settings):
    positions: PositiveInt = 1600
    """How many tokens of negatives DDA's predictor is fitted on. Each costs an encoder pass."""


class CoFactSumSettings(SearchSettings):
    alpha: float = Field(default=0.15, ge=0, le=1)
    """The weight of ECM; 0 turns it off."""
    beta: float = Field(default=0.15, ge=0, le=1)
    """The weight of ICT; 0 turns it off."""
    rho: float = Field(default=0.1, gt=0, le=1)
    """The share of source tokens that count as important."""
    dda: bool = True
    """Whether a predictor sets the strength at each step. Without it the strength is 1."""
    space: Literal["logit", "prob"] = "logit"
    """Subtract logits, as the authors' code does, or probabilities, as Eq. 13 is printed."""
    mask_scope: Literal["best", "beam"] = "best"
    """One mask per document, from its best beam, or one per beam, at that many times the cost."""
    masking: Literal["dynamic", "token", "sentence", "document"] = "dynamic"
    """The important tokens: the most attended, or all named entities, their sentences, or the whole document."""
    control: bool = False
    """Put the backbone's own logits in place of both counterfactuals: a temperature of 1 / (1 - alpha - beta)."""
    ict: IctSettings = IctSettings()
    predictor: PredictorSettings = PredictorSettings()
    negatives: NegativeSettings = NegativeSettings()
