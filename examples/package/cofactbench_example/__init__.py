"""An installable plugin. Each name is both in a decorator here and an entry point in pyproject.toml.

pip install examples/package
cofactbench run --dataset weather --system last-sentence --metrics rouge-l,compression
"""

import re

from cofactbench import CofactError, Example, Sample, dataset, metric, system


@metric("compression", higher_is_better=None)
def compression(samples: list[Sample]) -> list[float | None]:
    """Words in the source for each word in the summary."""
    return [len(s.document.split()) / words if (words := len(s.summary.split())) else None for s in samples]


@system("last-sentence")
def last_sentence(examples: list[Example]) -> list[str]:
    """The document's last sentence."""
    return [re.split(r"(?<=[.!?])\s+", example.document)[-1] for example in examples]


@dataset("weather", title="Weather", note="Two model-written reports, for a demonstration.")
def weather(split: str) -> list[Example]:
    if split != "test":
        raise CofactError(f"weather has no {split!r} split.")
    return [
        Example("1", "Rain fell all night in the valley. Two roads are shut.", "Two roads are shut."),
        Example("2", "Fog lay over the harbour until noon. The ferries ran late.", "Fog delayed the ferries."),
    ]
