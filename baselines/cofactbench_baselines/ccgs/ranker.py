"""CCGS's ranker: a classifier of (summary, source) pairs, whose class 1 is "faithful"."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from cofactbench import CofactError, Context, fetch
from cofactbench_baselines.passages import passage

CLASSIFIER = "AutoModelForSequenceClassification"
_CLASSES = {0: "hallucinated", 1: "faithful"}


class Pair(NamedTuple):
    document: str
    positive: str
    negative: str


def ranking_loss(positive: Tensor, negative: Tensor) -> Tensor:
    """Per pair of [N, 2] logits: the mean of the two cross-entropies, plus max(0, u_neg - u_pos) on class 1."""
    entropy = -(positive.log_softmax(1)[:, 1] + negative.log_softmax(1)[:, 0]) / 2
    return entropy + F.relu(negative[:, 1] - positive[:, 1])


class Ranker:
    def __init__(self, model: Any, tokenizer: Any, context: Context, passage_words: int) -> None:
        self.model, self.tokenizer, self.context, self.passage_words = model, tokenizer, context, passage_words
        positions = getattr(model.config, "max_position_embeddings", 512)
        self.max_tokens = min(tokenizer.model_max_length, positions)

    @classmethod
    def load(cls, name: str, context: Context, passage_words: int) -> Self:
        return cls(context.model(CLASSIFIER, name), context.tokenizer(name), context, passage_words)

    @classmethod
    def untrained(cls, name: str, context: Context, passage_words: int, seed: int) -> Self:
        """A float32 copy of a pretrained model, with a new head if it has none of two classes."""
        from transformers import AutoModelForSequenceClassification

        tokenizer = context.tokenizer(name)
        torch.manual_seed(seed)
        options: dict[str, Any] = {"id2label": _CLASSES, "label2id": {label: i for i, label in _CLASSES.items()}}
        model, info = AutoModelForSequenceClassification.from_pretrained(
            fetch(name), dtype=torch.float32, ignore_mismatched_sizes=True, output_loading_info=True, **options
        )
        body = f"{model.base_model_prefix}."
        if missing := sorted(key for key in info["missing_keys"] if key.startswith(body) and "pooler" not in key):
            raise CofactError(f"{name} lacks pretrained weights ({missing[0]}). Choose another with ccgs.model.")
        return cls(model.to(context.device), tokenizer, context, passage_words)

    def loss(self, part: list[Pair], batch: list[Pair]) -> dict[str, Tensor]:
        logits = self._logits(self._encode([(pair.document, text) for pair in part for text in pair[1:]]))
        return {"loss": ranking_loss(logits[::2], logits[1::2]).sum() / len(batch)}

    def scores(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """The logit of "faithful" for each document and summary."""
        rows = self._encode(pairs) if pairs else []
        lengths = [len(row["input_ids"]) for row in rows]
        return self.context.batched(rows, lengths, lambda batch: self._logits(batch)[:, 1].tolist())

    def wins(self, pairs: Sequence[Pair]) -> list[float]:
        """1 where the positive ranks above the negative, and a half for a tie."""
        distinct = list(dict.fromkeys((pair.document, text) for pair in pairs for text in pair[1:]))
        scores = dict(zip(distinct, self.scores(distinct), strict=True))
        gaps = [scores[document, positive] - scores[document, negative] for document, positive, negative in pairs]
        return [float(gap > 0) if gap else 0.5 for gap in gaps]

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)

    def _encode(self, pairs: Sequence[tuple[str, str]]) -> list[dict[str, list[int]]]:
        """A "</s>" in a text stays text: BART's classifier counts that token."""
        sources = [passage(document, summary, self.passage_words) for document, summary in pairs]
        summaries = [summary for _, summary in pairs]
        columns = self.tokenizer(
            summaries, sources, truncation=True, max_length=self.max_tokens, split_special_tokens=True
        )
        return [{key: column[row] for key, column in columns.items()} for row in range(len(pairs))]

    def _logits(self, rows: list[dict[str, list[int]]]) -> Tensor:
        logits: Tensor = self.model(**self.tokenizer.pad(rows, return_tensors="pt").to(self.context.device)).logits
        return logits.float()
