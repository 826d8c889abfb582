"""Subject, relation and object from a dependency parse, in the manner of Stanford OpenIE."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

_MODIFIERS = {"compound", "amod", "nummod", "nmod", "quantmod", "npadvmod"}
_OBJECTS = {"dobj", "attr", "acomp", "oprd", "dative", "npadvmod"}
_RELATIVES = {"who", "which", "that"}


class Triple(NamedTuple):
    subject: str
    relation: str
    object: str
    negated: bool = False


def open_triples(sentence: Doc) -> list[Triple]:
    """The triples of each verb, apposition, possessive and noun with a preposition. Relations are lemmas."""
    found: list[Triple] = []
    for token in sentence:
        if token.pos_ in ("VERB", "AUX") and token.dep_ not in ("aux", "auxpass", "amod"):
            found += _of_verb(token)
        elif token.dep_ == "appos":
            found.append(Triple(_phrase(token.head), "be", _phrase(token)))
        elif token.dep_ == "poss" and token.pos_ != "PRON":
            found.append(Triple(_phrase(token), "have", _phrase(token.head)))
        elif token.dep_ == "prep" and token.head.pos_ in ("NOUN", "PROPN"):
            found += [Triple(_phrase(token.head), f"be {token.lower_}", _phrase(o)) for o in _children(token, {"pobj"})]
    return list(dict.fromkeys(found))


def _of_verb(verb: Token) -> Iterator[Triple]:
    name = " ".join([verb.lemma_.lower(), *(particle.lower_ for particle in verb.children if particle.dep_ == "prt")])
    negated = any(child.dep_ == "neg" for child in verb.children)
    subjects = _subjects(verb)
    passive = any(child.dep_ == "auxpass" for child in verb.children)
    relation = f"be {verb.lower_}" if passive else name
    objects = [(relation, token) for token in _children(verb, _OBJECTS)]
    for preposition in _children(verb, {"prep", "agent"}):
        for token in _children(preposition, {"pobj"}):
            if preposition.dep_ == "agent":  # "was bought by" gives the triple of "bought"
                yield from (Triple(_phrase(token), name, _phrase(subject), negated) for subject in subjects)
            else:
                objects.append((f"{relation} {preposition.lower_}", token))
    for subject in subjects:
        yield from (Triple(_phrase(subject), link, _phrase(token), negated) for link, token in objects)
        if passive:
            yield Triple(_phrase(subject), "be", verb.text, negated)


def _subjects(verb: Token) -> list[Token]:
    """The verb's own subjects, or those that it shares with the word that it depends on."""
    while not (own := _children(verb, {"nsubj", "nsubjpass"})) and verb.dep_ in ("conj", "xcomp", "advcl"):
        verb = verb.head
    if verb.dep_ in ("relcl", "acl") and all(token.lower_ in _RELATIVES for token in own):
        return [verb.head]
    return own


def _children(token: Token, kinds: set[str]) -> list[Token]:
    """The children of those kinds, and whatever "and" joins to them."""
    return [each for child in token.children if child.dep_ in kinds for each in (child, *child.conjuncts)]


def _phrase(head: Token) -> str:
    """The whole name or amount that a word lies in, with the modifiers before it."""
    start = min([head.i, *(child.left_edge.i for child in head.lefts if child.dep_ in _MODIFIERS)])
    end = head.i + 1
    while end < len(head.doc) and head.ent_type and head.doc[end].ent_iob_ == "I":
        end += 1
    return head.doc[start:end].text
