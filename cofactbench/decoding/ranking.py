"""Splitting a source into the positions that attention ranks highest, and the rest."""

import torch
from torch import Tensor


def top_count(share: float, lengths: Tensor) -> Tensor:
    """k = max(1, floor(share * length)). The margin keeps 0.29 * 100 from rounding down to 28."""
    return (share * lengths.double() + 1e-9).floor().long().clamp(min=1)


def top_positions(scores: Tensor, counts: Tensor, share: float) -> Tensor:
    """A mask of each document's `counts` highest scores, for [D, ..., S] scores and counts of at most `share` of S."""
    size = scores.shape[-1]
    most = min(size, int(share * size) + 1)
    chosen = torch.arange(most, device=scores.device) < counts.view(-1, *[1] * (scores.ndim - 1))
    places = scores.topk(most).indices
    return torch.zeros_like(scores, dtype=torch.bool).scatter_(-1, places, chosen.expand_as(places))


def without_top(scores: Tensor, lengths: Tensor, share: float) -> Tensor:
    """A mask of all but the top `share` of positions. At least one stays."""
    return ~top_positions(scores, top_count(share, lengths).minimum(lengths - 1), share)
