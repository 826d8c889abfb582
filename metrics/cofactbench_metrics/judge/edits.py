"""Synthetic claims to fit on: faithful sentences of a corpus, and the same with one error."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeAlias

from cofactbench import Context, Example
from cofactbench_metrics.judge.features import Claim
from cofactbench_metrics.stages.casing import claims
from cofactbench_metrics.stages.parse import entities, mention, parse
from cofactbench_metrics.stages.text import sentences, word_set

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span

_SOURCE_SENTENCES = 15


Labelled: TypeAlias = tuple[Claim, int]
"""A claim, with 1 if it is faithful."""


def _subject(sentence: Doc) -> Span | None:
    """The noun phrase that opens the sentence as its main subject."""
    for token in sentence:
        if token.dep_ in ("nsubj", "nsubjpass") and token.head.dep_ == "ROOT" and token.left_edge.i == 0:
            return None if token.pos_ == "PRON" else sentence[: token.right_edge.i + 1]
    return None


def swap_entity(claim: Doc, source: Sequence[Doc]) -> list[str]:
    """A name, date or number gives way to another of its kind from the source."""
    others = [other for sentence in source for other in entities(sentence)]
    return [
        own.replaced(other.text)
        for own in entities(claim)
        for other in others
        if other.kind == own.kind and not word_set(other.text) & word_set(claim.text)
    ]


def swap_word(claim: Doc, source: Sequence[Doc]) -> list[str]:
    """A verb or noun gives way to another of the same form from the source."""
    others = [token for sentence in source for token in sentence if token.is_alpha and not token.is_stop]
    return [
        mention(claim[own.i : own.i + 1]).replaced(other.text)
        for own in claim
        for other in others
        if own.pos_ in ("VERB", "NOUN") and other.tag_ == own.tag_ and other.lemma_ != own.lemma_
    ]


def negate(claim: Doc, source: Sequence[Doc]) -> list[str]:
    auxiliaries = [token for token in claim if token.pos_ == "AUX" and token.head.dep_ == "ROOT"][:1]
    if any(token.dep_ == "neg" for token in claim):
        return []
    return [mention(claim[token.i : token.i + 1]).replaced(f"{token.text} not") for token in auxiliaries]


def hide_subject(claim: Doc, source: Sequence[Doc]) -> list[str]:
    """The subject becomes a pronoun, which then has no antecedent or the wrong one."""
    if (subject := _subject(claim)) is None:
        return []
    plural, person = subject.root.tag_ in ("NNS", "NNPS"), subject.root.ent_type_ == "PERSON"
    return [mention(subject).replaced(word) for word in (["They"] if plural else ["He", "She"] if person else ["It"])]


_EDITS: Sequence[Callable[[Doc, Sequence[Doc]], list[str]]] = (swap_entity, swap_word, negate, hide_subject)


def _abstractive(document: str, summary: Sequence[Doc], source: Sequence[Doc], rng: random.Random) -> list[Labelled]:
    """One of the reference's first two sentences, and an edit of it."""
    place = rng.randrange(len(summary[:2]))
    claim, earlier = summary[place], summary[0].text if place else ""
    subject = _subject(claim)
    known = subject is not None and subject.root.lower_ in word_set(earlier)  # a pronoun would be right
    possible = [made for edit in _EDITS if not (edit is hide_subject and known) and (made := edit(claim, source))]
    if not possible:
        return []
    edited = rng.choice(rng.choice(possible))
    return [(Claim(document, claim.text, not place), 1), (Claim(document, edited, not place), 0)]


def _extractive(document: str, source: Sequence[Doc], rng: random.Random) -> list[Labelled]:
    """A source sentence; its part up to a comma after the verb; and that part under another sentence's subject."""
    subjects = [subject for sentence in source if (subject := _subject(sentence))]
    if not subjects:
        return []
    own = rng.choice(subjects)
    others = [other for other in subjects if not word_set(other.root.text) & word_set(own.doc.text)]
    end = next((token.i for token in own.doc[own.root.head.i + 4 :] if token.text == ","), len(own.doc) - 1)
    rest = f" {own.doc[own.end : end].text.rstrip('.')}."
    if not others:
        return []
    labels = {own.doc.text: 1, own.text + rest: 1, rng.choice(others).text + rest: 0}
    return [(Claim(document, text), label) for text, label in labels.items()]


def synthetic(examples: Sequence[Example], context: Context) -> Iterator[Labelled]:
    """Up to five claims for each example. They depend on that example alone."""
    sources = parse(context, [sentences(e.document)[:_SOURCE_SENTENCES] for e in examples])
    summaries = parse(context, [claims(e.reference or "", e.document) for e in examples])
    for example, source, summary in zip(examples, sources, summaries, strict=True):
        rng = random.Random(example.document)
        yield from _abstractive(example.document, summary, source, rng) if summary else ()
        yield from _extractive(example.document, source, rng)
