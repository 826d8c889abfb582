"""spaCy's parse, sentence by sentence."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from cofactbench import Context
from cofactbench_metrics.stages.groups import grouped
from cofactbench_metrics.stages.text import break_runs

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token


class Mention(NamedTuple):
    """A span of a sentence, in characters. `kind` is an OntoNotes entity type, or empty."""

    sentence: str
    start: int
    end: int
    kind: str = ""

    @property
    def text(self) -> str:
        return self.sentence[self.start : self.end]

    def replaced(self, other: str) -> str:
        """The sentence, with `other` in the span's place."""
        return self.sentence[: self.start] + other + self.sentence[self.end :]


def parse(context: Context, texts: Sequence[Sequence[str]]) -> list[list[Doc]]:
    """The parse of each sentence of each text. Alone, a sentence parses the same wherever it is copied to."""
    return grouped(context.parse, texts)


def mention(span: Span) -> Mention:
    return Mention(span.doc.text, span.start_char, span.end_char, span.label_)


def entities(sentence: Doc) -> list[Mention]:
    """The named entities, dates and numbers, each string once."""
    found: dict[str, Mention] = {}
    for span in sentence.ents:
        found.setdefault(span.text, mention(span))
    return list(found.values())


def noun_chunks(sentence: Doc) -> list[Mention]:
    """The noun phrases, each with the entity type of its head word."""
    return [mention(span)._replace(kind=span.root.ent_type_) for span in sentence.noun_chunks]


@cache
def _tokenizer() -> Any:
    from spacy.lang.en import English

    return English().tokenizer


@lru_cache(maxsize=64)
def split_tokens(text: str) -> list[Token]:
    """spaCy's tokens, without white space. They take rules alone, and no parser."""
    return [token for token in _tokenizer()(break_runs(text)) if not token.is_space]
