"""A scorer with a second decoder that sees no document."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from torch import Tensor

from cofactbench.decoding.backbone import Backbone, Source
from cofactbench.decoding.scorer import Scorer, Survivors
from cofactbench.decoding.tree import Branch


class BlindContrast(Scorer):
    """`combine` turns the logits given the document, and those given only the prompt, into scores."""

    def __init__(self, backbone: Backbone, combine: Callable[[Tensor, Tensor], Tensor]) -> None:
        super().__init__(backbone)
        self.combine = combine

    def admit(self, sources: Sequence[Source]) -> None:
        empty = self.backbone.encode(self.backbone.sources([""]))
        blind = Branch(self.backbone.decoder, replace(empty, states=empty.states.repeat(len(sources), 1, 1)))
        self.branches = self.backbone.branch(sources), blind

    def step(self, tokens: Tensor, parents: Tensor) -> Tensor:
        return self.combine(*(branch.logits(tokens, parents) for branch in self.branches))

    def skip(self, tokens: Tensor, parents: Tensor) -> None:
        for branch in self.branches:
            branch.states(tokens, parents)

    def retire(self, survivors: Survivors) -> None:
        for branch in self.branches:
            branch.retire(survivors)
