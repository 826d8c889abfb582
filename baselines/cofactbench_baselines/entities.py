"""Working on the named entities of articles and their summaries."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from random import Random
from typing import TYPE_CHECKING, Any

from cofactbench import PARSER, Context, Example, digest

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span

NAMES = frozenset({"PERSON", "ORG", "NORP", "FAC", "GPE", "LOC", "PRODUCT", "WORK_OF_ART", "EVENT"})
NUMBERS = frozenset({"PERCENT", "MONEY", "QUANTITY", "CARDINAL"})
DATES = frozenset({"DATE", "TIME"})
_MAX_CHARACTERS = 100_000  # spaCy needs a gigabyte for so many


def parse(context: Context, texts: Sequence[str]) -> list[Doc]:
    return context.parse([text[:_MAX_CHARACTERS] for text in texts])


def parse_groups(context: Context, groups: Sequence[Sequence[str]]) -> list[list[Doc]]:
    """The parses of each group of texts, in one write to the store."""
    docs = iter(parse(context, [text for group in groups for text in group]))
    return [list(islice(docs, len(group))) for group in groups]


def parse_pairs(context: Context, pairs: Sequence[tuple[str, str]]) -> list[tuple[Doc, Doc]]:
    """The parses of each document and its summary."""
    return [(source, summary) for source, summary in parse_groups(context, pairs)]


def random_for(seed: int, *docs: Doc) -> Random:
    """A generator for these texts alone, so that a draw depends on no other article."""
    return Random(digest(seed, [doc.text for doc in docs]))


def per_chunk(
    context: Context,
    stage: Sequence[Any],
    examples: Sequence[Example],
    build: Callable[[list[tuple[Doc, Doc]]], Sequence[Any]],
    title: str,
    models: Sequence[str] = (),
) -> list[Any]:
    """`build` of the parsed documents and references, a chunk at a time and through the store."""
    pairs = [(example.document, example.reference or "") for example in examples]
    return context.cached((*stage, PARSER), pairs, lambda new: build(parse_pairs(context, new)), models, title)


def per_article(
    context: Context,
    stage: Sequence[Any],
    examples: Sequence[Example],
    build: Callable[[Doc, Doc, Random], Any],
    title: str,
    seed: int,
) -> list[Any]:
    """`per_chunk`, for random work that needs no model."""

    def each(pairs: list[tuple[Doc, Doc]]) -> list[Any]:
        return [build(*pair, random_for(seed, *pair)) for pair in pairs]

    return per_chunk(context, (*stage, seed), examples, each, title)


def one_line(span: Span) -> str:
    return " ".join(span.text.split())


def replaced(span: Span, text: str) -> str:
    """The span's whole text, with `text` in its place."""
    whole = span.doc.text
    return whole[: span.start_char] + text + whole[span.end_char :]


def share_a_token(one: Span, other: Span) -> bool:
    return not {token.lower_ for token in one}.isdisjoint(token.lower_ for token in other)


def at_most(count: int, texts: Sequence[str], rng: Random) -> list[str]:
    """The distinct texts, or a random `count` of them."""
    distinct = list(dict.fromkeys(texts))
    return distinct if len(distinct) <= count else rng.sample(distinct, count)
