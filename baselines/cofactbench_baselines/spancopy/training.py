"""SpanCopy's loss."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from cofactbench import Source, Student
from cofactbench_baselines.objective import Objective
from cofactbench_baselines.spancopy.head import CopyHead, Spans, embed
from cofactbench_baselines.spancopy.mentions import Characters, Mention, copy_labels, mentions_in
from cofactbench_baselines.spancopy.settings import CopyTuning


class Article(NamedTuple):
    document: str
    reference: str
    in_document: Characters
    in_reference: Characters


class _Encoded(NamedTuple):
    source: Source
    mentions: list[Mention]
    labels: list[int]


class Copying(Objective[Article, CopyTuning]):
    def __init__(self, student: Student, settings: CopyTuning, seed: int) -> None:
        super().__init__(student, settings)
        torch.manual_seed(seed)
        self.head = CopyHead(self.backbone.config.d_model, settings.head_gain, settings.centre).to(self.backbone.device)
        self.parameters += self.head.parameters()
        self.size: int = self.backbone.config.vocab_size

    def loss(self, part: list[Article], batch: list[Article]) -> dict[str, Tensor]:
        """(1 - beta) * smoothed cross-entropy + beta * the binary cross-entropy of "mention j is a label"."""
        whole, smoothing, beta = self._encode(batch), self.settings.label_smoothing, self.settings.beta
        own = [whole[batch.index(article)] for article in part]
        log_probs, labels, spans = self._forward(own)
        possible = log_probs.isfinite()  # smoothing gives nothing to the padding among the mentions
        uniform = log_probs.where(possible, 0).sum(1) / possible.sum(1)
        entropy = -((1 - smoothing) * log_probs.gather(1, labels[:, None])[:, 0] + smoothing * uniform).sum()
        copied = self.backbone.pad([[self.size + j in e.labels for j in range(spans.present.shape[1])] for e in own])
        relevance = F.binary_cross_entropy_with_logits(spans.relevance, copied.float(), reduction="none")
        entropy = entropy / sum(len(e.labels) for e in whole)
        relevance = relevance[spans.present].sum() / max(1, sum(len(e.mentions) for e in whole))
        return {"loss": (1 - beta) * entropy + beta * relevance, "relevance": relevance}

    def measure(self, items: list[Article]) -> list[dict[str, list[float]]]:
        """Under teacher forcing: the loss, how often a due copy is ranked first, and how often an undue one."""
        encoded, figures = self._encode(items), []
        log_probs, _, _ = self._forward(encoded)
        for (_, mentions, labels), own in zip(encoded, log_probs.split([len(e.labels) for e in encoded]), strict=True):
            texts = {self.size + number: mention.text for number, mention in enumerate(mentions)}
            steps = [
                (texts.get(label), texts.get(best)) for label, best in zip(labels, own.argmax(1).tolist(), strict=True)
            ]
            figures.append(
                {
                    "loss": (-own[range(len(labels)), labels]).tolist(),
                    "share of due copies made": [float(best == due) for due, best in steps if due],
                    "share of other tokens lost to a copy": [float(best is not None) for due, best in steps if not due],
                }
            )
        return figures

    def _encode(self, articles: Sequence[Article]) -> list[_Encoded]:
        encoded, backbone, limit = [], self.backbone, self.settings.max_target_tokens
        for article, source in zip(articles, backbone.sources([a.document for a in articles]), strict=True):
            mentions = mentions_in(backbone, source, article.in_document)
            labels = copy_labels(backbone, article.reference, article.in_reference, mentions, limit)
            encoded.append(_Encoded(source, mentions, labels))
        return encoded

    def _forward(self, encoded: Sequence[_Encoded]) -> tuple[Tensor, Tensor, Spans]:
        """The log-probabilities, [N, V + M], and the labels, [N], at the unpadded positions."""
        backbone, (sources, mentions, targets) = self.backbone, zip(*encoded, strict=True)
        memory, labels = self.student.encode(sources), backbone.pad(targets, -1)
        spans = self.head.spans(backbone, memory.states, mentions)
        states = backbone.decoder.force(embed(backbone, backbone.shifted(targets), spans), memory)
        return self.head.logits(backbone, states, spans, labels >= 0).log_softmax(-1), labels[labels >= 0], spans

    def copies_in(self, article: Article) -> int:
        return sum(label >= self.size for label in self._encode([article])[0].labels)
