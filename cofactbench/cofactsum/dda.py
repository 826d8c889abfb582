"""Debiasing Degree Adjustment (Eq. 11, 12, 14): how strongly to debias at each step."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

import torch
import torch.nn.functional as F
from torch import Tensor

from cofactbench.cofactsum.ecm import Masker
from cofactbench.decoding.backbone import Backbone, Source

_WORD = re.compile(r"\w+(?:[.,'’]\w+)*|\S")


@dataclass(frozen=True)
class Predictor:
    """One linear layer from 4d to (consistent, inconsistent)."""

    weight: Tensor
    bias: Tensor

    def inconsistency(self, features: Tensor) -> Tensor:
        """Eq. 11: the probability that the next token is inconsistent."""
        return F.linear(features, self.weight, self.bias).softmax(-1)[..., 1]


def features(states: Tensor, masked_states: Tensor) -> Tensor:
    """Eq. 12: [h; h'; h * h'; h - h']."""
    h, masked = states.float(), masked_states.float()
    return torch.cat([h, masked, h * masked, h - masked], -1)


def smooth(inconsistency: Tensor) -> Tensor:
    """Eq. 14."""
    return torch.where(inconsistency > 0.5, 1.0, 1 - (2 * inconsistency - 1) ** 2)


def token_labels(negative: str, reference: str, spans: Sequence[tuple[int, int]]) -> list[bool]:
    """Whether each token of a negative belongs to a word that a diff does not match with the reference."""
    words = list(_WORD.finditer(negative))
    ours, theirs = [w[0].casefold() for w in words], [w.casefold() for w in _WORD.findall(reference)]
    blocks = SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
    matched = {place for block in blocks for place in range(block.a, block.a + block.size)}
    ends = [word.end() for word in words[:-1]]
    return [end > 0 and bisect_right(ends, start) not in matched for start, end in spans]


@torch.inference_mode()
def features_at(
    backbone: Backbone,
    sources: Sequence[Source],
    targets: Sequence[Sequence[int]],
    positions: Sequence[Sequence[int]],
    rho: float,
    important: Sequence[Sequence[bool]] | None = None,
) -> Tensor:
    """The features that predict `targets[i][t]` for each t of `positions[i]`, as decoding would see them.

    Each position has its own x', so each costs an encoder pass.
    """
    inputs, memory = backbone.shifted(targets), backbone.encode(sources)
    memory.watched = inputs.shape[1]
    states = backbone.decoder.force(inputs, memory)
    rows = [row for row, chosen in enumerate(positions) for _ in chosen]
    steps = [step for chosen in positions for step in chosen]
    masker = Masker(backbone, [sources[row] for row in rows], rho)
    if important is None:
        assert memory.attention is not None
        masks = masker.most_attended(memory.attention[rows, steps][:, None])
    else:
        masks = backbone.pad([important[row] for row in rows], 0).bool()[:, None]
    masked_states = backbone.decoder.force(inputs[rows, : max(steps) + 1], masker.encode(masks))
    return features(states[rows, steps], masked_states[range(len(rows)), steps])
