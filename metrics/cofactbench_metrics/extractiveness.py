"""How much a summary copies, and how long it is. Copying wins most factuality metrics, so read these beside them."""

from collections.abc import Hashable, Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, cast

from cofactbench import Context, Label, Metric, Sample, Score, Scores, Settings
from cofactbench_metrics.stages.text import break_runs

if TYPE_CHECKING:
    from spacy.tokens import Doc

_REMEMBERED_WORDS = 2**19


class _Tokenizer:
    """spaCy's rules. Within a text it stops caching words at the first exception or line break, so it meets each new
    word alone first, which makes it several times faster."""

    def __init__(self) -> None:
        from spacy.lang.en import English

        self._split = cast(Any, English().tokenizer)
        self._split.max_cache_size = _REMEMBERED_WORDS
        self._met: set[str] = set()

    def __call__(self, text: str) -> "Doc":
        for word in set(text.split()) - self._met if len(self._met) < _REMEMBERED_WORDS else ():
            self._met.add(word)
            self._split(word)
        doc: Doc = self._split(text)
        return doc


_tokenizer = cache(_Tokenizer)


@lru_cache(maxsize=64)
def _tokens(text: str) -> tuple["Doc", list[int], list[int]]:
    """The text's tokens; and of those that are no white space, the places and the hashes of their lower case."""
    doc = _tokenizer()(break_runs(text))
    lower, space = doc.to_array(["LOWER", "IS_SPACE"]).T
    [places] = (space == 0).nonzero()
    return doc, places.tolist(), lower[places].tolist()


def fragments(summary: Sequence[Hashable], source: Sequence[Hashable]) -> list[tuple[int, int]]:
    """The start and length in the summary of each of Grusky et al.'s greedy extractive fragments."""
    places: dict[Hashable, list[int]] = {token: [] for token in summary}
    for place, token in enumerate(source):
        if token in places:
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
        doc, places, tokens = _tokens(sample.summary)
        found = fragments(tokens, _tokens(sample.document)[2])
        texts = [doc[places[start] : places[start + length - 1] + 1].text for start, length in found]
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
