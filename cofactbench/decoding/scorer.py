"""What the search asks of a decoder."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from torch import Tensor

    from cofactbench.decoding.backbone import Backbone, Source

T = TypeVar("T")


@dataclass(frozen=True)
class Hypothesis:
    """A finished beam. The lists have one entry per generated token, EOS included."""

    tokens: list[int]
    token_scores: list[float]
    rows: list[int]
    """The beam that each token continued, at its step."""
    score: float
    """The sum of the token scores, over the length to the power of `length_penalty`."""
    cut: bool
    """Whether it ended at `max_new_tokens`."""


class Survivors:
    """The documents that go on. The last ones move into the places of those that ended, so little is copied."""

    def __init__(self, ended: Sequence[bool], like: Tensor) -> None:
        self._count = len(ended) - sum(ended)
        holes = [index for index in range(self._count) if ended[index]]
        movers = [index for index in range(self._count, len(ended)) if not ended[index]]
        self._moves = dict(zip(holes, movers, strict=True))
        self._holes, self._movers = like.new_tensor([holes, movers]).long()

    def __call__(self, tensor: Tensor) -> Tensor:
        """The survivors' part of a tensor whose first axis is the documents. Overwrites `tensor`."""
        if self._moves:
            tensor.index_copy_(0, self._holes, tensor.index_select(0, self._movers))
        return tensor[: self._count]

    def among(self, items: Sequence[T]) -> list[T]:
        """The survivors' items, of one item per document."""
        return [items[self._moves.get(index, index)] for index in range(self._count)]


class Scorer(ABC):
    """Scores next tokens for a batch of D documents with B beams each. One scorer serves one batch."""

    def __init__(self, backbone: Backbone) -> None:
        self.backbone = backbone

    @abstractmethod
    def admit(self, sources: Sequence[Source]) -> None:
        """Take in the batch, before the first step."""

    @abstractmethod
    def step(self, tokens: Tensor, parents: Tensor) -> Tensor:
        """Float32 scores of the next token, [D, B, V], which the search adds up and may overwrite.

        `tokens`, [D, B], ends each beam, and `parents` is the beam of the last step that it continues. Beams come
        best first, and B is 1 until they part. V may exceed the vocabulary: see `token_ids`.
        """

    @abstractmethod
    def retire(self, survivors: Survivors) -> None:
        """Drop the documents that have ended, from every tensor and branch."""

    def skip(self, tokens: Tensor, parents: Tensor) -> None:
        """A step whose next token is forced: caches must advance, but no score is read."""
        self.step(tokens, parents)

    def token_ids(self, document: int, hypothesis: Hypothesis) -> list[int]:
        """The hypothesis in the backbone's vocabulary. `document` is its place among the admitted sources."""
        return hypothesis.tokens

    def details(self, document: int, hypothesis: Hypothesis) -> Mapping[str, Any]:
        """JSON that is stored with the summary."""
        return {}
