"""How risky each sentence of a summary is, by the backbone's own account, and the source sentence that it drew on.

Shapes: T summary tokens, S source tokens.
"""

import re
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import torch
from torch import Tensor

from cofactbench.decoding.backbone import Backbone, Source

Span: TypeAlias = tuple[int, int]

JUMP = 25  # source tokens: about a sentence
SHORTNESS = 10  # tokens added to a sentence's length, or a fragment would have the densest attention
_ABBREVIATIONS = "[A-Z] Mr Mrs Ms Dr St Prof Rev Sen Rep Gov Gen Col Maj Capt Lt Sgt"
_NO_END = "".join(rf"(?<!\b{word}\.)" for word in _ABBREVIATIONS.split())
_SENTENCE = re.compile(rf"""\S.*?(?:[.!?]{_NO_END}["'”’)]*(?=\s+["'“‘(]?[^\W\d_a-z])|$)""", re.MULTILINE)


class Sentence(NamedTuple):
    span: Span
    """Its characters in the summary."""
    surprisal: float
    """Minus the sum of its tokens' log-probabilities."""
    jumps: int
    """How often the most attended source token lies far from the last one."""
    quote: Span | None
    """The characters of the source sentence with the densest attention."""


def sentence_spans(text: str) -> list[Span]:
    return [(found.start(), found.start() + len(found[0].rstrip())) for found in _SENTENCE.finditer(text)]


def assess(backbone: Backbone, pairs: Sequence[tuple[Source, str]], longest: int) -> list[list[Sentence]]:
    """Teacher-force each source's summary. A quote has at most `longest` tokens."""
    sources = [source for source, _ in pairs]
    targets = backbone.targets_with_spans([summary for _, summary in pairs], backbone.positions)
    ids, memory = [own for own, _ in targets], backbone.encode(sources)
    memory.watched = max(map(len, ids))
    log_probs = backbone.decoder.logits(backbone.decoder.force(backbone.shifted(ids), memory)).log_softmax(-1)
    assert memory.attention is not None
    surprisals = -log_probs.gather(2, backbone.pad(ids)[..., None])[..., 0]
    return [
        _sentences(summary, spans, own, attention[:, : len(source.ids)], source, longest)
        for (source, summary), (_, spans), own, attention in zip(
            pairs, targets, surprisals.cpu(), memory.attention.cpu(), strict=True
        )
    ]


def _sentences(
    summary: str, spans: Sequence[Span], surprisals: Tensor, attention: Tensor, source: Source, longest: int
) -> list[Sentence]:
    attention = attention * torch.tensor(source.maskable)  # [T, S]
    attention = attention / attention.sum(1, keepdim=True).clamp(min=1e-30)
    quotable, own, found = _quotable(source, longest), sentence_spans(summary), []
    for span, tokens in zip(own, _tokens_of(own, spans), strict=True):
        jumps = int((attention[tokens].argmax(1).diff().abs() > JUMP).sum())
        mass = attention[tokens].sum(0)
        densities = {quote: float(mass[places].sum()) / (len(places) + SHORTNESS) for quote, places in quotable.items()}
        quote = max(densities, key=densities.__getitem__, default=None)
        found.append(Sentence(span, float(surprisals[tokens].sum()), jumps, quote))
    return found


def _quotable(source: Source, longest: int) -> dict[Span, list[int]]:
    """The sentences that the encoder read whole, each with its tokens."""
    read = max(end for _, end in source.spans)
    spans = sentence_spans(source.document[:read])[: -1 if source.cut else None]
    return {s: own for s, own in zip(spans, _tokens_of(spans, source.spans), strict=True) if 0 < len(own) <= longest}


def _tokens_of(sentences: Sequence[Span], tokens: Sequence[Span]) -> list[list[int]]:
    """The places of each sentence's tokens. The prompt and the special tokens are in none."""
    ends, groups = [end for _, end in sentences], [list[int]() for _ in sentences]
    for place, (_, end) in enumerate(tokens):
        if end and (number := bisect_left(ends, end)) < len(groups):
            groups[number].append(place)
    return groups
