"""CCGS's contrast candidates: the summary with one entity replaced by another of its type from the source."""

from __future__ import annotations

from random import Random
from typing import TYPE_CHECKING

from cofactbench_baselines.entities import at_most, one_line, replaced, share_a_token

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span

_LONGEST_SOURCE, _CANDIDATES, _NEGATIVES = 2000, 10, 3
_SMALL_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve"
_DIGITS = {word: str(number) for number, word in enumerate(_SMALL_NUMBERS.split())}


def flagged(source: Doc, summary: Doc) -> list[Span]:
    """The summary's entities with a capitalised word, or a number, that no source entity of their type has."""
    known: dict[str, set[str]] = {}
    for mention in source.ents:
        known.setdefault(mention.label_, set()).update(_marked_words(mention))
    return [e for e in summary.ents if not known.get(e.label_) or not _marked_words(e) <= known[e.label_]]


def candidates(source: Doc, summary: Doc, rng: Random) -> list[str]:
    """What the ranker may prefer to the summary."""
    suspects = (
        [] if _too_long(source) else [entity for entity in flagged(source, summary) if entity.label_ != "ORDINAL"]
    )
    texts = [replaced(e, one_line(mention)) for e in suspects for mention in source.ents if mention.label_ == e.label_]
    return at_most(_CANDIDATES, [text for text in texts if text != summary.text], rng)


def negatives(source: Doc, reference: Doc, rng: Random) -> list[str]:
    """What the ranker learns to rank below the reference. A reference with a flagged entity teaches nothing."""
    if _too_long(source) or flagged(source, reference):
        return []
    texts = [replaced(e, one_line(mention)) for e in reference.ents for mention in source.ents if _differs(mention, e)]
    return at_most(_NEGATIVES, texts, rng)


def _differs(mention: Span, entity: Span) -> bool:
    if mention.label_ != entity.label_:
        return False
    return _value(mention) != _value(entity) if entity.label_ == "CARDINAL" else not share_a_token(mention, entity)


def _value(number: Span) -> list[str]:
    """The same for "three" and "3", or for "1,200" and "about 1200"."""
    words = [token.lower_ for token in number if token.like_num] or [number.text.lower()]
    return [_DIGITS.get(word, word.replace(",", "")) for word in words]


def _marked_words(entity: Span) -> set[str]:
    return {token.text for token in entity if not (token.is_lower or token.is_punct or token.is_space)}


def _too_long(source: Doc) -> bool:
    return len(source.text.split()) >= _LONGEST_SOURCE
