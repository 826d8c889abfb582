"""Teacher forcing of several targets per document, on one encoding of it."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from cofactbench.decoding.backbone import Backbone
from cofactbench.decoding.memory import Memory


@dataclass(frozen=True)
class Forced:
    states: Tensor
    """The last decoder states, [N, d]: one per distinct prefix of a document's targets, and no padding."""
    paths: list[list[list[int]]]
    """Per document and target: the state that predicts each of its tokens."""


def force_together(backbone: Backbone, memory: Memory, targets: Sequence[Sequence[Sequence[int]]]) -> Forced:
    """A document's targets form a tree of prefixes in one row, so the openings that beams share are computed once."""
    tokens, depths, paths = zip(*(_tree(backbone.special.start, own) for own in targets), strict=True)
    positions = backbone.pad(depths, -1)  # [D, Q]
    real = positions >= 0
    members = torch.zeros(len(paths), max(map(len, paths)), positions.shape[1])
    for document, own in enumerate(paths):
        for target, path in enumerate(own):
            members[document, target, path] = 1
    members, positions = members.to(backbone.device), positions.clamp(min=0)
    visible = (members.mT @ members > 0) & (positions[:, None] <= positions[..., None])
    visible.diagonal(dim1=1, dim2=2).fill_(True)  # padding sees itself, or its softmax would be NaN
    states = backbone.decoder(backbone.decoder.embed(backbone.pad(tokens)), positions, positions, visible, memory)
    starts = [sum(map(len, tokens[:document])) for document in range(len(tokens))]
    flat = [[[start + node for node in path] for path in own] for start, own in zip(starts, paths, strict=True)]
    return Forced(states[real], flat)


def _tree(start: int, targets: Sequence[Sequence[int]]) -> tuple[list[int], list[int], list[list[int]]]:
    """Each node's token and depth, and each target's nodes."""
    nodes: dict[tuple[int, int, int], int] = {}
    paths = []
    for target in targets:
        path = [-1]
        for depth, token in enumerate([start, *target[:-1]]):
            path.append(nodes.setdefault((path[-1], token, depth), len(nodes)))
        paths.append(path[1:])
    return [token for _, token, _ in nodes], [depth for _, _, depth in nodes], paths
