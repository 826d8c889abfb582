"""Implicit Counterfactual Training (Eq. 6 to 9): a decoder that learns to do without the important tokens.

Stream U attends only to the important source positions, and stream R only to the rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import torch
from torch import Tensor

from cofactbench.decoding.backbone import Backbone
from cofactbench.decoding.memory import Memory
from cofactbench.decoding.ranking import top_count, top_positions, without_top
from cofactbench.training.losses import unlikelihood

_FLOOR = 1e-6  # under 1 - p. The other logarithms come from log_softmax, and are finite as they are.


@dataclass(frozen=True)
class Weights:
    unl: float = 1.0
    gamma: float = 1.0
    lambda_: float = 0.01


def stream_log_probs(
    student: Backbone,
    memory: Memory,
    targets: Sequence[Sequence[int]],
    rho: float,
    important: Sequence[Sequence[bool]] | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """log p_U and log p_R, [tokens, V], and the labels, [tokens], over the unpadded target tokens.

    The streams are two rows of each document, so they share its keys and values. `important` fixes the split.
    """
    split = partial(_dynamic_split, rho=rho)
    if important is not None:
        split = partial(_static_split, important=student.pad(important, 0).bool())
    inputs, labels = student.shifted(targets), student.pad(targets, -1)
    states = student.decoder.force(inputs.repeat_interleave(2, 0), replace(memory, restrict=split))
    streams = states.unflatten(0, (len(targets), 2)).transpose(0, 1)[:, labels >= 0]
    log_u, log_r = student.decoder.logits(streams).log_softmax(-1)
    return log_u, log_r, labels[labels >= 0]


def _dynamic_split(scores: Tensor, lengths: Tensor, rho: float) -> Tensor:
    """Per head and target position, each stream ranks the source by its own scores."""
    u, r = scores.chunk(2, 2)
    return torch.cat([top_positions(u, top_count(rho, lengths), rho), without_top(r, lengths, rho)], 2)


def _static_split(scores: Tensor, lengths: Tensor, important: Tensor) -> Tensor:
    u = important[:, None, None].expand(-1, 1, scores.shape[2] // 2, -1)
    return torch.cat([u, ~u], 2)


def negative_log_likelihood(log_probs: Tensor, labels: Tensor) -> Tensor:
    """Eq. 7 for stream R, per token."""
    return -log_probs.gather(1, labels[:, None])[:, 0]


def reference_unlikelihood(log_u: Tensor, labels: Tensor) -> Tensor:
    """Eq. 6, per token: -log(1 - p_U(y_t))."""
    return unlikelihood(-negative_log_likelihood(log_u, labels), _FLOOR)


def divergence(log_u: Tensor, log_r: Tensor) -> Tensor:
    """Eq. 8 without its sign, per token: KL(p_U || p_R)."""
    return (log_u.exp() * (log_u - log_r)).sum(-1)


def ict_loss(log_u: Tensor, log_r: Tensor, labels: Tensor, weights: Weights, tokens: int) -> dict[str, Tensor]:
    """Eq. 9 and its terms, summed and divided by the `tokens` of the whole batch."""
    unl = reference_unlikelihood(log_u, labels).sum() / tokens
    xent = negative_log_likelihood(log_r, labels).sum() / tokens
    kl = divergence(log_u, log_r).sum() / tokens
    return {"loss": weights.unl * unl + weights.gamma * xent - weights.lambda_ * kl, "unl": unl, "xent": xent, "kl": kl}
