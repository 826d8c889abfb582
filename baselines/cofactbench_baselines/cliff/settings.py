"""CLIFF's settings."""

from pydantic import PositiveFloat

from cofactbench import ModelName, OptionalModelName
from cofactbench_baselines.negatives import NegativeTuning, WithNegativeSettings

# Through another language, the T5 models that fit a CPU change the facts of most sentences.
COMPACT_PARAPHRASING = {
    "paraphraser": "google/flan-t5-base",
    "paraphrase_prompt": "Write another sentence with the same meaning as this one:\n",
    "back_translator": None,
}


class CliffTuning(NegativeTuning):
    weight: PositiveFloat = 1.0
    """Of the contrastive loss."""
    tau: PositiveFloat = 1.0
    """Its temperature."""
    paraphraser: ModelName = "facebook/wmt19-en-de"
    """A sequence-to-sequence model that rewrites or translates a reference. The compact set has flan-t5-base."""
    paraphrase_prompt: str = ""
    """Text put directly before the reference."""
    back_translator: OptionalModelName = "facebook/wmt19-de-en"
    """The model that translates it back, or none."""


class CliffSettings(WithNegativeSettings):
    cliff: CliffTuning = CliffTuning()
