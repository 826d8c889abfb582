"""Beam search over tokens and spans."""

from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

from cofactbench import Backbone, Context, Hypothesis, Scorer, Source, Survivors
from cofactbench_baselines.entities import parse
from cofactbench_baselines.spancopy.head import CopyHead, Spans, embed
from cofactbench_baselines.spancopy.mentions import characters, mentions_in


class CopyScorer(Scorer):
    def __init__(self, backbone: Backbone, head: CopyHead, context: Context) -> None:
        super().__init__(backbone)
        self.head, self.context, self.size = head, context, backbone.config.vocab_size

    def admit(self, sources: Sequence[Source]) -> None:
        docs = parse(self.context, [source.document for source in sources])
        self.mentions = [mentions_in(self.backbone, s, characters(doc)) for s, doc in zip(sources, docs, strict=True)]
        self.branch = self.backbone.branch(sources)
        self.spans = self.head.spans(self.backbone, self.branch.memory.states, self.mentions)

    def step(self, tokens: Tensor, parents: Tensor) -> Tensor:
        states = self.branch.states(tokens, parents, embed(self.backbone, tokens, self.spans))
        return self.head.logits(self.backbone, states, self.spans).log_softmax(-1)

    def retire(self, survivors: Survivors) -> None:
        self.branch.retire(survivors)
        self.spans = Spans(*map(survivors, self.spans))

    def token_ids(self, document: int, hypothesis: Hypothesis) -> list[int]:
        mentions = self.mentions[document]
        return [
            i
            for label in hypothesis.tokens
            for i in ([label] if label < self.size else mentions[label - self.size].ids)
        ]

    def details(self, document: int, hypothesis: Hypothesis) -> Mapping[str, Any]:
        mentions = self.mentions[document]
        return {"copied": [mentions[label - self.size].text for label in hypothesis.tokens if label >= self.size]}
