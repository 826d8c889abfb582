"""Finding the source sentences that bear on a claim."""

import math
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from cofactbench_metrics.stages.text import sentences, stem, words

_COVERED_WEIGHT = 0.3
"""What a word of the query is still worth once a chosen sentence has it."""


class Index:
    """A source's sentences, by the stems that they hold."""

    def __init__(self, source: str) -> None:
        self.sentences = sentences(source)
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        self._sizes = []
        for number, sentence in enumerate(self.sentences):
            terms = set(map(stem, words(sentence)))
            self._sizes.append(len(sentence.split()))
            for term in terms:
                self._postings[term].append(number)

    def closest(self, query: str, max_words: int) -> list[int]:
        """Sentence numbers, best first: at least one, and more while they fit in `max_words`.

        Rare words count most, and words that earlier choices lack, so a claim that fuses sentences gets them all.
        """
        terms = sorted(set(map(stem, words(query))) & self._postings.keys())
        weights = {term: math.log(1 + len(self.sentences) / len(self._postings[term])) for term in terms}
        chosen: list[int] = []
        while len(chosen) < len(self.sentences):
            scores = [0.0] * len(self.sentences)
            for term, weight in weights.items():
                for number in self._postings[term]:
                    scores[number] += weight
            for number in chosen:
                scores[number] = -1.0
            best = scores.index(max(scores))
            max_words -= self._sizes[best]
            if chosen and max_words < 0:
                break
            chosen.append(best)
            for term in weights.keys() & set(map(stem, words(self.sentences[best]))):
                weights[term] *= _COVERED_WEIGHT
        return chosen

    def join(self, numbers: Iterable[int]) -> str:
        """Those sentences, in the source's order."""
        return " ".join(self.sentences[number] for number in sorted(numbers))

    def passage(self, query: str, max_words: int) -> str:
        """The closest sentences as one text."""
        return self.join(self.closest(query, max_words))


@lru_cache(maxsize=16)
def index(source: str) -> Index:
    """The source's index, shared by the summaries of one document."""
    return Index(source)
