"""SpanCopy's settings."""

from pydantic import Field, PositiveFloat

from cofactbench import SearchSettings
from cofactbench_baselines.trained import Tuning


class CopyTuning(Tuning):
    beta: float = Field(default=0.6, ge=0, lt=1)
    """The weight of the global relevance loss; 0.5 on CNN/DailyMail."""
    head_gain: PositiveFloat = 10.0
    """How many times faster than the backbone the new head learns; 1 on the full sets."""
    centre: bool = True
    """Shift the vocabulary's logits to the mean 0, so that an untrained copy logit of 0 is improbable in any model."""


class SpanCopySettings(SearchSettings):
    sc: CopyTuning = CopyTuning()
