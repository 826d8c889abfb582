"""CORR's four corruptions, each one edit of a reference."""

from __future__ import annotations

from random import Random
from typing import TYPE_CHECKING

from cofactbench_baselines.entities import DATES, NAMES, NUMBERS, one_line, replaced

if TYPE_CHECKING:
    from spacy.tokens import Doc

POOLS = {"entity": NAMES, "number": NUMBERS, "date": DATES}
_PRONOUNS = [
    ("you", "he", "she", "we", "they"),
    ("me", "you", "him", "her", "us", "them"),
    ("my", "your", "his", "her", "its", "our", "their"),
    ("myself", "yourself", "himself", "itself", "ourselves", "yourselves", "themselves"),
]
_CLASS_OF = {
    word: words for words in _PRONOUNS for word in words
}  # the later wins: "you" is an object, "her" possessive


def corruptions(source: Doc, reference: Doc, rng: Random) -> dict[str, str]:
    """One corrupted copy of each kind that has a candidate."""
    copies = {kind: _swap_mention(source, reference, pool, rng) for kind, pool in POOLS.items()}
    return {kind: text for kind, text in (copies | {"pronoun": _swap_pronoun(reference, rng)}).items() if text}


def _swap_mention(source: Doc, reference: Doc, pool: frozenset[str], rng: Random) -> str | None:
    if not (mentions := [mention for mention in reference.ents if mention.label_ in pool]):
        return None
    mention = rng.choice(mentions)
    old, others = one_line(mention), [one_line(other) for other in source.ents if other.label_ in pool]
    others = [new for new in others if new not in old and old not in new]
    return replaced(mention, rng.choice(others)) if others else None


def _swap_pronoun(reference: Doc, rng: Random) -> str | None:
    if not (pronouns := [token for token in reference if token.lower_ in _CLASS_OF and not token.is_upper]):  # not "US"
        return None
    old = rng.choice(pronouns)
    new = rng.choice([word for word in _CLASS_OF[old.lower_] if word != old.lower_])
    return replaced(reference[old.i : old.i + 1], new.capitalize() if old.is_title else new)
