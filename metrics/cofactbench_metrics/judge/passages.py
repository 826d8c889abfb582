"""For each claim, the part of the source to check it against. Retrieval sees every sentence of the source."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cofactbench_metrics.stages.casing import detokenize
from cofactbench_metrics.stages.retrieve import Index
from cofactbench_metrics.stages.text import words

_BUDGETS = ((0.7, 50), (0.3, 130), (0.0, 260))
"""The least share of a claim's word pairs that its closest sentences hold, and the words of passage that it gets."""
_CLOSEST_WORDS = 70


class Passage(NamedTuple):
    text: str
    support: str
    """The closest sentence, as the source has it."""


@lru_cache(maxsize=16)
def _index(source: str) -> Index:
    return Index(source)


def copied_share(claim: str, text: str) -> float:
    """The share of the claim's neighbouring words that are also neighbours in the text."""
    own, known = list(pairwise(words(claim))), set(pairwise(words(text)))
    return sum(pair in known for pair in own) / max(len(own), 1)


def passage(source: str, claim: str, scale: float = 1.0) -> Passage:
    """A copied claim needs a few sentences, and a freely written one many."""
    index = _index(source)
    closest = index.closest(claim, _CLOSEST_WORDS)
    copied = copied_share(claim, index.join(closest))
    budget = next(size for least, size in _BUDGETS if copied >= least)
    chosen = {*index.closest(claim, int(budget * scale)), max(closest[0] - 1, 0)}  # the one before says who "he" is
    return Passage(detokenize(index.join(chosen)), index.sentences[closest[0]])
