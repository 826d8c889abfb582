"""The part of a source that a small corrector or ranker reads."""

import math
import re
from collections import Counter

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z\"“])|\s*\n\s*")


def passage(document: str, summary: str, words: int) -> str:
    """The sentences that share the rarest words with the summary, up to so many words, in the source's order.

    With `words` at 0, the whole document.
    """
    if not words:
        return document
    sentences, wanted = _SENTENCE_END.split(document.strip()), _words(summary)
    shared = [sorted(_words(sentence) & wanted) for sentence in sentences]
    counts = Counter(word for own in shared for word in own)
    merits = [sum(math.log((1 + len(sentences)) / counts[word]) for word in own) for own in shared]
    chosen: list[int] = []
    for index in sorted(range(len(sentences)), key=lambda index: -merits[index]):
        words -= len(sentences[index].split())
        if chosen and words < 0:
            break
        chosen.append(index)
    return " ".join(sentences[index] for index in sorted(chosen))


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
