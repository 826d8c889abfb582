"""The static strategies of Table 6: a source's important tokens, the same at every step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from cofactbench.context import Context
    from cofactbench.decoding.backbone import Source


def important_tokens(
    sources: Sequence[Source], strategy: Literal["token", "sentence", "document"], context: Context
) -> list[list[bool]]:
    """Per token: whether it lies in a named entity, in a sentence that has one, or in the document at all."""
    if strategy == "document":
        return [source.maskable for source in sources]
    masks = []
    for source, doc in zip(sources, context.parse([source.document for source in sources]), strict=True):
        inside = bytearray(len(source.document))
        for span in doc.ents if strategy == "token" else (sentence for sentence in doc.sents if sentence.ents):
            inside[span.start_char : span.end_char] = b"\1" * (span.end_char - span.start_char)
        masks.append([any(inside[start:end]) for start, end in source.spans])
    return masks
