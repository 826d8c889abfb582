"""A sequence classifier's logits."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from cofactbench import Context
from cofactbench_metrics.stages.tensors import forward, lengths, tokenize

_CLASS = "AutoModelForSequenceClassification"


class Logits(NamedTuple):
    values: list[float]
    cut: bool
    """Whether the input was longer than the limit."""


def classify(context: Context, model: str, inputs: Sequence[tuple[str, ...]], max_tokens: int = 512) -> list[Logits]:
    """Each input is one text or a pair. A pair that is too long loses tokens from the end of its longer side."""

    def compute(new: list[tuple[str, ...]]) -> list[Any]:
        tokenizer, network = context.tokenizer(model), context.model(_CLASS, model)
        logits = forward(context, _CLASS, model)
        rows = tokenize(tokenizer, network, *zip(*new, strict=True))
        cut = [length > max_tokens for length in lengths(rows)]
        for number, texts in enumerate(new):
            if cut[number]:
                sides = ([text] for text in texts)
                [rows[number]] = tokenize(tokenizer, network, *sides, truncation="longest_first", max_length=max_tokens)
        return list(zip(context.batched(rows, lengths(rows), lambda batch: logits(batch).tolist()), cut, strict=True))

    return [Logits(*found) for found in context.cached(("classify", 1, max_tokens), inputs, compute, [model])]
