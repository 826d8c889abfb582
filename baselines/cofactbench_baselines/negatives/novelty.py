"""What a negative must bring: an entity or a relation that neither the source nor the reference has."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from cofactbench_baselines.entities import DATES

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token

_PREPOSITIONS = ("prep", "agent")


class Relation(NamedTuple):
    """A noun chunk with an entity, and a word or chunk that it depends on or that depends on it."""

    chunk: Span
    linked: Span
    kind: tuple[str, str]
    """The direction and the dependency label."""


def find_relations(doc: Doc) -> list[Relation]:
    chunks = list(doc.noun_chunks)
    widened = {token.i: chunk for chunk in chunks for token in chunk}
    return [
        Relation(chunk, widened.get(other.i, doc[other.i : other.i + 1]), kind)
        for chunk in chunks
        if any(token.ent_type_ for token in chunk)
        for token in chunk
        for other, kind in _links(token)
        if not chunk.start <= other.i < chunk.end and not (other.is_stop or other.is_punct or other.is_space)
    ]


def _links(token: Token) -> Iterator[tuple[Token, tuple[str, str]]]:
    """A link passes through a preposition, as in the Universal Dependencies that the original parses into."""
    yield token.head.head if token.head.dep_ in _PREPOSITIONS else token.head, ("head", token.dep_)
    for child in token.children:
        for other in child.children if child.dep_ in _PREPOSITIONS else (child,):
            yield other, ("child", other.dep_)


def fact_spans(doc: Doc, relations: bool) -> list[list[tuple[int, int]]]:
    """The characters of each entity, or of both sides of each relation, in the text's order."""
    facts = [(r.chunk, r.linked) for r in find_relations(doc)] if relations else [(entity,) for entity in doc.ents]
    distinct = dict.fromkeys(tuple(sorted((span.start_char, span.end_char) for span in fact)) for fact in facts)
    return [list(spans) for spans in distinct]


def with_new_facts(candidates: Sequence[Doc], known: Sequence[Doc], relations: bool) -> list[str]:
    """The candidates that have a relation, or an entity, which the `known` texts lack."""
    if relations:
        old = [relation for doc in known for relation in find_relations(doc)]
        return [c.text for c in candidates if any(_is_new_relation(r, old) for r in find_relations(c))]
    text, words = "\n".join(doc.text.lower() for doc in known), {token.lower_ for doc in known for token in doc}
    return [c.text for c in candidates if any(_is_new_entity(entity, text, words) for entity in c.ents)]


def _is_new_entity(entity: Span, text: str, words: set[str]) -> bool:
    if entity.label_ in DATES:
        return entity.text.lower() not in text
    absent = [token.lower_ not in words for token in entity if not (token.is_stop or token.is_punct)]
    return any(absent) if entity.label_ == "PERSON" else bool(absent) and all(absent)


def _is_new_relation(new: Relation, old: Sequence[Relation]) -> bool:
    chunk, linked = _lemmas(new.chunk), _lemmas(new.linked)
    return not any(r.kind == new.kind and chunk & _lemmas(r.chunk) and linked & _lemmas(r.linked) for r in old)


def _lemmas(span: Span) -> set[str]:
    content = [token for token in span if not (token.is_stop or token.is_punct)]
    return {token.lemma_.lower() for token in content or span}
