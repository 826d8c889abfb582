"""CoFactSum-plus's contrast with the counterfactual in which the whole document is gone."""

import math

from torch import Tensor

PLAUSIBLE = 0.1  # of the likeliest token's probability
LARGEST_MARGIN = 6.0  # nats
_IMPLAUSIBLE = 30.0  # nats; finite, since the search may ban every plausible token


def guarded_contrast(logits: Tensor, blind: Tensor, alpha: float) -> Tensor:
    """log softmax(log p + alpha (1 - max p) min(log p - log p0, 6)), over the plausible tokens."""
    log_probs = logits.log_softmax(-1)
    best = log_probs.amax(-1, keepdim=True)
    margins = (log_probs - blind.log_softmax(-1)).clamp_(max=LARGEST_MARGIN)
    scores = margins.mul_(-alpha * best.expm1()).add_(log_probs)
    return scores.sub_(_IMPLAUSIBLE * (log_probs < best + math.log(PLAUSIBLE))).log_softmax(-1)
