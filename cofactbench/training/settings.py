"""The settings that every trained part has."""

import math
from typing import Literal

from pydantic import NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from cofactbench.settings import Settings


class TrainingSettings(Settings):
    steps: PositiveInt | None = None
    """Updates. By default, two passes over the training set."""
    lr: PositiveFloat = 5e-4
    batch_size: PositiveInt = 8
    """Examples per update. Gradients accumulate over slices of `--batch-size`, or of what fits."""
    optimizer: Literal["adamw", "adafactor"] = "adamw"
    weight_decay: NonNegativeFloat = 0.01
    warmup_steps: NonNegativeInt = 0
    decay: Literal["linear", "none"] = "linear"
    clip: PositiveFloat = 1.0
    """The largest gradient norm."""
    max_target_tokens: PositiveInt = 128
    checkpointing: bool = False
    """Compute each layer again in the backward pass, to save memory."""

    def steps_for(self, examples: int) -> int:
        return self.steps or 2 * math.ceil(examples / self.batch_size)
