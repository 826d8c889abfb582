"""`swapent`: one entity of the reference is replaced by another of its type from the source."""

from __future__ import annotations

from random import Random
from typing import TYPE_CHECKING

from cofactbench_baselines.entities import DATES, NAMES, NUMBERS, one_line, replaced, share_a_token

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span


def swapped(source: Doc, reference: Doc, rng: Random) -> list[str]:
    """One negative for each entity that has a substitute."""
    negatives, mentions = [], source.ents
    for entity in reference.ents:
        if substitutes := [mention for mention in mentions if _can_replace(mention, entity)]:
            negatives.append(replaced(entity, one_line(rng.choice(substitutes))))
    return negatives


def _can_replace(mention: Span, entity: Span) -> bool:
    if mention.label_ != entity.label_ or entity.label_ not in NAMES | NUMBERS | DATES:
        return False
    fits = entity.label_ not in DATES or _preposition(mention) == _preposition(entity)
    return fits and not share_a_token(mention, entity)


def _preposition(span: Span) -> str:
    return span.doc[span.start - 1].lower_ if span.start and span.doc[span.start - 1].pos_ == "ADP" else ""
