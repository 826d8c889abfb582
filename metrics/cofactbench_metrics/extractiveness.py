"""How much a summary copies, and how long it is. Copying wins most factuality metrics, so read these beside them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import ClassVar

from cofactbench import Context, Label, Metric, Sample, Score, Scores, Settings
from cofactbench_metrics.stages.parse import split_tokens


def fragments(summary: Sequence[str], source: Sequence[str]) -> list[tuple[int, int]]:
    """The start and length in the summary of each of Grusky et al.'s greedy extractive fragments."""
    places = defaultdict(list)
    for place, token in enumerate(source):
        places[token].append(place)
    found = []
    start = 0
    while start < len(summary):
        longest = resume = 0
        for place in places[summary[start]]:
            if place < resume:  # their scan goes on after each match, though it can miss a longer one that way
                continue
            length, most = 1, min(len(summary) - start, len(source) - place)
            while length < most and summary[start + length] == source[place + length]:
                length += 1
            longest, resume = max(longest, length), place + length
        if longest:
            found.append((start, longest))
        start += longest or 1
    return found


class _Fragments(Metric[Settings]):
    source = "Grusky, Naaman and Artzi 2018, Newsroom"
    departures = "Line breaks and runs of spaces are not tokens."
    higher_is_better = None
    power: ClassVar[int]

    @property
    def label(self) -> Label:
        return "reimplementation"

    def score(self, samples: list[Sample], context: Context) -> Scores:
        return [self._score(sample) for sample in samples]

    def _score(self, sample: Sample) -> Score:
        tokens = split_tokens(sample.summary)
        found = fragments([token.lower_ for token in tokens], [token.lower_ for token in split_tokens(sample.document)])
        texts = [tokens[start].doc[tokens[start].i : tokens[start + length - 1].i + 1].text for start, length in found]
        return Score(sum(length**self.power for _, length in found) / max(len(tokens), 1), {"fragments": texts})


class Coverage(_Fragments):
    """Share of the summary's tokens that lie in fragments copied from the source."""

    title = "Coverage"
    bounds = (0.0, 1.0)
    power = 1


class Density(_Fragments):
    """Mean length of the copied fragment that a token of the summary lies in."""

    title = "Density"
    power = 2


class Length(Metric[Settings]):
    """Words in the summary. Punctuation that stands alone is not a word."""

    title = "Words"
    higher_is_better = None

    def score(self, samples: list[Sample], context: Context) -> Scores:
        counts = [sum(any(map(str.isalnum, word)) for word in sample.summary.split()) for sample in samples]
        return [Score(count, {"characters": len(s.summary)}) for count, s in zip(counts, samples, strict=True)]
