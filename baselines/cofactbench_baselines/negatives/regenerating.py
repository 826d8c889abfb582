"""`regenent` and `regenrel`: the reference is cut before a fact, and the backbone samples the rest."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from cofactbench import BackboneSystem
from cofactbench_baselines.entities import parse_groups, random_for
from cofactbench_baselines.negatives.novelty import fact_spans, with_new_facts

if TYPE_CHECKING:
    from spacy.tokens import Doc
    from torch import Tensor

    from cofactbench import Backbone

_CUTS, _TOP_P = 4, 0.7


class Sampling(NamedTuple):
    samples: int
    max_tokens: int
    seed: int


def regenerated(
    pairs: list[tuple[Doc, Doc]], system: BackboneSystem[Any], relations: bool, sampling: Sampling
) -> list[list[str]]:
    backbone, sampled = system.backbone, []
    for source, reference in pairs:
        rng = random_for(sampling.seed, source, reference)
        starts = sorted({spans[0][0] for spans in fact_spans(reference, relations)})
        openings = [reference.text[:start].rstrip(" ") for start in rng.sample(starts, min(_CUTS, len(starts)))]
        texts = continuations(
            backbone, source.text, openings * sampling.samples, sampling.max_tokens, rng.getrandbits(63)
        )
        sampled.append(list(dict.fromkeys(texts)))
    parsed = parse_groups(system.context, sampled)
    return [with_new_facts(docs, known, relations) for docs, known in zip(parsed, pairs, strict=True)]


def continuations(backbone: Backbone, document: str, openings: Sequence[str], max_tokens: int, seed: int) -> list[str]:
    """One sampled summary for each opening. All are rows of one branch, so the document is encoded once."""
    import torch

    if not openings:
        return []
    eos, max_tokens = backbone.special.eos, min(max_tokens, backbone.positions)
    prefixes = [ids[:-1] for ids in backbone.targets(openings, max_tokens)]
    rows = backbone.pad([[*prefix, *[-1] * (max_tokens - len(prefix))] for prefix in prefixes])  # -1: to be sampled
    draws = torch.rand(rows.shape, generator=torch.Generator().manual_seed(seed)).to(rows.device)
    with torch.inference_mode():
        branch, live = backbone.branch(backbone.sources([document])), torch.arange(len(rows), device=rows.device)
        tokens, parents = torch.full_like(live, backbone.special.start), torch.zeros_like(live)
        for step in range(max_tokens):
            sampled = nucleus(branch.logits(tokens[None], parents[None])[0], draws[live, step], _TOP_P)
            rows[live, step] = tokens = rows[live, step].where(rows[live, step] >= 0, sampled)
            parents = (tokens != eos).nonzero()[:, 0]
            live, tokens = live[parents], tokens[parents]
            if not len(live):
                break
    return [backbone.text([token for token in row if token >= 0]) for row in rows.tolist()]


def nucleus(logits: Tensor, draws: Tensor, top_p: float) -> Tensor:
    """For each row and its uniform draw, a token from the fewest likeliest ones that hold `top_p` of the mass."""
    probabilities, count = logits.softmax(-1), 32
    while True:  # sorting the whole vocabulary is seldom needed
        chances, tokens = probabilities.topk(min(count, logits.shape[1]))
        if count >= logits.shape[1] or chances.sum(1).min() >= top_p:
            break
        count *= 8
    totals = (chances * (chances.cumsum(1) - chances < top_p)).cumsum(1)
    return tokens.gather(1, (totals < draws[:, None] * totals[:, -1:]).sum(1, keepdim=True))[:, 0]
