"""For each claim, the part of the source to check it against. Retrieval sees every sentence of the source."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from cofactbench_metrics.stages.casing import detokenize
from cofactbench_metrics.stages.retrieve import Index
from cofactbench_metrics.stages.text import stem, words

_CLOSEST_WORDS = 70
_COPIED_FROM = 0.7
"""A claim is mostly copied if its closest sentences hold this share of its word pairs."""
_COPIED_WORDS, _FREE_WORDS, _MAX_WORDS = 50, 130, 330


class Passage(NamedTuple):
    text: str
    support: str
    """The closest sentence, as the source has it."""
    verbatim: bool = False
    """Whether the claim is that whole sentence."""


@lru_cache(maxsize=2**16)
def is_content(word: str) -> bool:
    from spacy.lang.en.stop_words import STOP_WORDS

    return word not in STOP_WORDS and (len(word) > 1 or word.isdigit())


def content_stems(text: str) -> set[str]:
    return {stem(word) for word in words(text) if is_content(word)}


def _squeezed(text: str) -> str:
    return "".join(detokenize(text).casefold().split())


class _Source:
    def __init__(self, text: str) -> None:
        self.index = Index(text)
        self.sentences = self.index.sentences
        self.stems = [content_stems(sentence) for sentence in self.sentences]
        self.known = set().union(*self.stems)
        self.by_text = {_squeezed(sentence): sentence for sentence in self.sentences}

    def covering(self, claim: str, chosen: set[int]) -> set[int]:
        """`chosen`, and sentences for the claim's words that it lacks: a name's other half, an age, a place."""
        terms = content_stems(claim) & self.known
        while lacking := terms.difference(*(self.stems[number] for number in chosen)):
            merits = [(len(lacking & own), len(terms & own)) for own in self.stems]
            more = chosen | {merits.index(max(merits))}
            if len(self.index.join(more).split()) > _MAX_WORDS:
                break
            chosen = more
        return chosen


_source = lru_cache(maxsize=16)(_Source)


def copied_share(claim: str, text: str) -> float:
    """The share of the claim's neighbouring words that are also neighbours in the text."""
    own, known = list(pairwise(words(claim))), set(pairwise(words(text)))
    return sum(pair in known for pair in own) / max(len(own), 1)


def passage(document: str, claim: str) -> Passage:
    """A copied claim needs a few sentences, and a freely written one many."""
    source = _source(document)
    if same := source.by_text.get(_squeezed(claim)):
        return Passage(same, same, verbatim=True)
    index = source.index
    closest = index.closest(claim, _CLOSEST_WORDS)
    best = source.sentences[closest[0]]
    if copied_share(claim, best) == 1:
        return Passage(detokenize(best), best)
    budget = _COPIED_WORDS if copied_share(claim, index.join(closest)) >= _COPIED_FROM else _FREE_WORDS
    chosen = {*index.closest(claim, budget), max(closest[0] - 1, 0)}  # the sentence before says who "he" is
    return Passage(detokenize(index.join(source.covering(claim, chosen))), best)
