"""How far two answers agree, by their words."""

import re
import string
from collections import Counter

_PUNCTUATION = re.compile(rf"(?!(?<=\d)[.:/-]\d)[{re.escape(string.punctuation)}]")
_ARTICLES = re.compile(r"\b(?:a|an|the)\b")


def answer_tokens(text: str) -> list[str]:
    """SQuAD's normalisation, but for marks between digits: without them 3.5 would equal 35, and 2-1 would equal 21."""
    return _ARTICLES.sub(" ", _PUNCTUATION.sub("", text.lower())).split()


def token_f1(one: str, other: str) -> float:
    """SQuAD's F1. Two texts with no tokens agree."""
    first, second = Counter(answer_tokens(one)), Counter(answer_tokens(other))
    total = first.total() + second.total()
    return 2 * (first & second).total() / total if total else 1.0
