"""From features to a probability. The weights are fitted by `fitting`, and ship in `weights.json`."""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

WEIGHTS = Path(__file__).with_name("weights.json")
_SOFTNESS = 0.25


@cache
def _weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS.read_bytes())["weights"]
    return weights


def log_odds(features: Mapping[str, float]) -> float:
    """That a claim is faithful."""
    return _weights()["intercept"] + sum(_weights()[name] * value for name, value in features.items())


def soft_minimum(values: Sequence[float]) -> float:
    """Never above the least value, and lower with each further one, so that no true claim makes up for a false one."""
    least = min(values)
    return least - _SOFTNESS * math.log(sum(math.exp((least - value) / _SOFTNESS) for value in values))


def probability(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2
