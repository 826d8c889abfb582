"""What the judge measures about one claim."""

import math
import re
from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

from cofactbench import Context
from cofactbench_metrics.judge.passages import Passage, is_content, passage
from cofactbench_metrics.stages.casing import claims as summary_sentences
from cofactbench_metrics.stages.entail import Entailment, entail
from cofactbench_metrics.stages.text import stem, words

_MAX_TOKENS = 1024
_LEAST = 1e-12
_CERTAIN = Entailment(1.0, math.exp(-8), math.exp(-8))
"""For a sentence copied whole: what the model gives to its surest cases."""
_PREFIX = 5
"""Words whose stems share so many first letters count as one, as Syria and Syrian do."""
_CARDINALS = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty"""
_ORDINALS = "zeroth first second third fourth fifth sixth seventh eighth ninth tenth"
_NUMERALS = {word: str(value) for text in (_CARDINALS, _ORDINALS) for value, word in enumerate(text.split())}
_NUMBER = re.compile(r"\d[\d.]*")
_PERSONAL = frozenset(("he", "she", "they", "his", "her", "their"))
_PRONOUNS = _PERSONAL | {"it", "its"}


class Claim(NamedTuple):
    """A sentence of a summary."""

    document: str
    text: str
    first: bool = True


class Finding(NamedTuple):
    features: dict[str, float]
    passage: Passage
    verdict: Entailment
    absent: list[str]
    """The names and numbers that the source lacks."""


def summary_claims(document: str, summary: str) -> list[Claim]:
    """One for each sentence. One that opens with "she" brings along the sentence before, which says who that is."""
    found = summary_sentences(summary, document)
    texts = (f"{before} {own}" if words(own)[0] in _PERSONAL else own for before, own in pairwise(found))
    return [Claim(document, found[0]), *(Claim(document, text, first=False) for text in texts)]


def measure(claims: Sequence[Claim], model: str, context: Context) -> list[Finding]:
    passages = [passage(claim.document, claim.text) for claim in claims]
    pairs = [(found.text, claim.text) for claim, found in zip(claims, passages, strict=True) if not found.verbatim]
    verdicts = iter(entail(context, model, pairs, _MAX_TOKENS))
    named = cache(partial(is_name, context.tokenizer(model)))
    return [
        _finding(claim, found, _CERTAIN if found.verbatim else next(verdicts), named)
        for claim, found in zip(claims, passages, strict=True)
    ]


def is_name(tokenizer: Any, word: str) -> bool:
    """Whether a lower-case word is rare, or more often written with a capital. The summary's own case plays no part.

    A vocabulary lists its pieces from common to rare.
    """
    forms = [f" {form}" for form in (word, word.capitalize(), word.upper())]
    lower, *others = tokenizer(forms, add_special_tokens=False)["input_ids"]
    return len(lower) > 1 or any(len(ids) == 1 and ids < lower for ids in others)


def _finding(claim: Claim, found: Passage, verdict: Entailment, named: Callable[[str], bool]) -> Finding:
    own, (known, known_pairs) = words(claim.text), _vocabulary(claim.document)
    content = [word for word in own if is_content(word) or _NUMERALS.get(word, "1") != "1"]  # "one" is also a pronoun
    unseen = [word for word in content if _key(word) not in known]
    absent = [word for word in unseen if _NUMBER.match(_key(word)) or named(word)]
    features = {
        "margin": math.log(max(verdict.entailment, _LEAST) / max(verdict.contradiction, _LEAST)),
        "absent_names": math.log1p(len(absent)),
        "absent_share": len(unseen) / max(len(content), 1),
        "new_pairs": math.log1p(sum(pair not in known_pairs for pair in pairwise(map(_key, own)))),
        "opening_pronoun": float(claim.first and own[0] in _PRONOUNS),
    }
    return Finding(features, found, verdict, absent)


def _key(word: str) -> str:
    """What must match: a number's exact value, or the start of a word's stem."""
    number = _NUMBER.match(_NUMERALS.get(word, word))
    return number[0] if number else stem(word)[:_PREFIX]


@lru_cache(maxsize=16)
def _vocabulary(document: str) -> tuple[set[str], set[tuple[str, str]]]:
    keys = list(map(_key, words(document)))
    return set(keys), set(pairwise(keys))
