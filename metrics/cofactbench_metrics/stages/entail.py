"""Whether a premise entails a hypothesis."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from cofactbench import CofactError, Context
from cofactbench_metrics.stages.classify import classify
from cofactbench_metrics.stages.tensors import read_config

COMPACT_NLI = "cross-encoder/nli-deberta-v3-small"
"""For a sentence against a sentence."""
PASSAGE_NLI = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
"""Twice the cost, but trained on paragraphs as premises too."""

_MEANINGS = {
    "entailment": ("entailment", "entail", "supports", "supported", "correct", "consistent"),
    "neutral": ("neutral", "not enough info", "not_entailment"),
    "contradiction": ("contradiction", "contradict", "refutes", "incorrect", "inconsistent"),
}
_KNOWN_ORDERS = {
    "tals/albert-xlarge-vitaminc-mnli": ("entailment", "contradiction", "neutral"),
    "tals/albert-base-vitaminc-mnli": ("entailment", "contradiction", "neutral"),
    "manueldeprada/FactCC": ("entailment", "contradiction"),
}


class Entailment(NamedTuple):
    """Probabilities. A class that the model lacks has 0."""

    entailment: float
    neutral: float
    contradiction: float
    cut: bool = False
    """Whether the pair was longer than the limit."""


def label_order(model: str) -> tuple[str, ...]:
    """What each logit means, from the names in the configuration or else from a table of known checkpoints."""
    names = read_config(model).get("id2label", {})
    meanings = {name: meaning for meaning, spellings in _MEANINGS.items() for name in spellings}
    order = tuple(meanings.get(str(names[key]).lower(), "") for key in sorted(names, key=int))
    if "entailment" in order and all(order) and len(set(order)) == len(order) > 1:
        return order
    if model in _KNOWN_ORDERS:
        return _KNOWN_ORDERS[model]
    raise CofactError(
        f"Cannot tell which output of {model} means entailment: its labels are {list(names.values()) or 'unnamed'}. "
        "Name them entailment, neutral and contradiction under id2label in its config.json."
    )


def softmax(logits: Sequence[float]) -> list[float]:
    top = max(logits)
    weights = [math.exp(logit - top) for logit in logits]
    total = sum(weights)
    return [weight / total for weight in weights]


def entail(context: Context, model: str, pairs: Sequence[tuple[str, str]], max_tokens: int = 512) -> list[Entailment]:
    """The verdict on each (premise, hypothesis). Keep premises to a few sentences: NLI models are trained on those."""
    order = label_order(model)
    verdicts = []
    for logits, cut in classify(context, model, pairs, max_tokens):
        found = dict(zip(order, softmax(logits), strict=True))
        verdicts.append(Entailment(found["entailment"], found.get("neutral", 0), found.get("contradiction", 0), cut))
    return verdicts
