"""The source's entity mentions as spans to copy, and a reference as tokens and copies."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from spacy.tokens import Doc

    from cofactbench import Backbone, Source

Characters: TypeAlias = Sequence[Sequence[int]]
"""The start and the end of each mention in a text, from left to right."""


class Mention(NamedTuple):
    text: str
    positions: list[int]
    """Its tokens' places in the source."""
    ids: list[int]
    """Its tokens as they stand after a space in a summary."""


def characters(doc: Doc) -> list[tuple[int, int]]:
    return [(entity.start_char, entity.end_char) for entity in doc.ents]


def mentions_in(backbone: Backbone, source: Source, found: Characters) -> list[Mention]:
    """Those that lie wholly within the source as the encoder reads it."""
    own = [place for place, (_, end) in enumerate(source.spans) if end]
    starts, ends = ([source.spans[place][side] for place in own] for side in (0, 1))
    inside = [(start, end) for start, end in found if own and end <= ends[-1]]
    texts = [" ".join(source.document[start:end].split()) for start, end in inside]
    ids = backbone.tokenizer([f" {text}" for text in texts], add_special_tokens=False)["input_ids"] if texts else []
    places = [own[bisect_right(ends, start) : bisect_left(starts, end)] for start, end in inside]
    return [Mention(*fields) for fields in zip(texts, places, ids, strict=True) if all(fields)]


def copy_labels(
    backbone: Backbone, reference: str, entities: Characters, mentions: Sequence[Mention], max_tokens: int
) -> list[int]:
    """The reference's ids, in which an entity that matches mention j, the first such, is the one label V + j."""
    ((labels, spans),) = backbone.targets_with_spans([reference], max_tokens)
    first = {_matched_as(mention.text): number for number, mention in reversed(list(enumerate(mentions)))}
    for start, end in reversed(entities):  # from the right, so that earlier places hold
        number = first.get(_matched_as(reference[start:end]))
        places = [place for place, (left, right) in enumerate(spans) if left < end and right > start]
        # A token that also holds a neighbour's characters, or an entity that the limit cuts, cannot be copied.
        covered = reference[spans[places[0]][0] : spans[places[-1]][1]] if places else ""
        if number is not None and covered.strip() == reference[start:end]:
            labels[places[0] : places[-1] + 1] = [backbone.config.vocab_size + number]
    return labels


def _matched_as(text: str) -> str:
    return " ".join(text.lower().split()).removeprefix("the ")
