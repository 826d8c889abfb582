"""Decoding any number of documents, in batches that fit the device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch

from cofactbench.decoding.backbone import Backbone, Source
from cofactbench.decoding.options import Search
from cofactbench.decoding.plain import PlainScorer
from cofactbench.decoding.scorer import Hypothesis, Scorer
from cofactbench.decoding.search import search
from cofactbench.hardware import batches, halving
from cofactbench.records import INPUT_CUT, LENGTH_LIMIT, Summary


@dataclass(frozen=True)
class Decoded:
    """One document's result: its final hypotheses, best first, their texts, and the best as a summary."""

    hypotheses: list[Hypothesis]
    texts: list[str]
    summary: Summary


def decode(
    backbone: Backbone,
    documents: Sequence[str],
    options: Search,
    scorer: Callable[[Backbone], Scorer] = PlainScorer,
    batch_size: int | None = None,
) -> list[Decoded]:
    """Search each document with a fresh `scorer(backbone)` per batch. A batch that doesn't fit is halved."""
    if not documents:
        return []
    sources = backbone.sources(documents)

    def run(batch: list[Source]) -> list[Decoded]:
        active, results = scorer(backbone), []
        for index, hypotheses in enumerate(search(active, batch, options)):
            texts = [backbone.text(active.token_ids(index, hypothesis)) for hypothesis in hypotheses]
            flags = (INPUT_CUT,) * batch[index].cut + (LENGTH_LIMIT,) * hypotheses[0].cut
            results.append(Decoded(hypotheses, texts, Summary(texts[0], flags, active.details(index, hypotheses[0]))))
        return results

    most, tokens = (batch_size, 2**31) if batch_size else _budget(backbone, options.num_beams)
    decoded: dict[int, Decoded] = {}
    for batch in batches([len(source.ids) for source in sources], most, tokens):
        decoded.update(zip(batch, halving(run, [sources[index] for index in batch]), strict=True))
    return [decoded[index] for index in range(len(sources))]


def _budget(backbone: Backbone, beams: int) -> tuple[int, int]:
    """A batch's most documents and source tokens: enough rows to fill the processor, in a fixed share of memory."""
    if backbone.device.type == "cuda":
        rows, memory = 4096, torch.cuda.get_device_properties(backbone.device).total_memory // 8
    else:
        rows, memory = 256, 2**30
    per_token = 2 * len(backbone.decoder.layers) * backbone.config.d_model * backbone.dtype.itemsize
    return max(1, rows // beams), memory // per_token
