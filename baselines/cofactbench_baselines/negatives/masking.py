"""`maskent` and `maskrel`: a pretrained BART fills a gap in the reference, without seeing the source."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import islice
from typing import TYPE_CHECKING

from cofactbench import CofactError, Context, Search
from cofactbench_baselines.entities import parse_groups, random_for
from cofactbench_baselines.negatives.novelty import fact_spans, with_new_facts

if TYPE_CHECKING:
    from spacy.tokens import Doc

MASK = "<mask>"
_BEAMS, _TOP_FILLS, _LONGEST_FILL = 5, 3, 32


def masked(text: str, spans: Sequence[tuple[int, int]]) -> str:
    """One mask for each span, or one for adjacent spans."""
    pieces, done = list[str](), 0
    for start, end in spans:
        if not pieces or text[done:start].strip():
            pieces += [text[done:start], MASK]
        done = end
    return "".join([*pieces, text[done:]])


def filled(pairs: list[tuple[Doc, Doc]], context: Context, model: str, relations: bool, seed: int) -> list[list[str]]:
    """At most one negative for each entity, or each relation, of each reference."""
    gapped = [[masked(reference.text, spans) for spans in fact_spans(reference, relations)] for _, reference in pairs]
    fills, chosen = iter(_fills(context, model, [text for texts in gapped for text in texts])), []
    for (source, reference), texts in zip(pairs, gapped, strict=True):
        rng, words = random_for(seed, source, reference), reference.text.split()
        changed = [[fill for fill in best if fill.split() != words] for best in islice(fills, len(texts))]
        chosen.append([rng.choice(options) for options in changed if options])
    parsed = parse_groups(context, chosen)
    return [with_new_facts(docs, known, relations) for docs, known in zip(parsed, pairs, strict=True)]


def _fills(context: Context, model: str, texts: list[str]) -> list[list[str]]:
    from cofactbench import decode

    filler = context.backbone(model)
    if filler.mask_id == filler.tokenizer.unk_token_id:  # as in bart-large-cnn
        raise CofactError(f"{model} has no weights for {MASK}. Set mask_filler to a pretrained BART.")
    longest = max(len(source.ids) for source in filler.sources(texts or [""]))
    search = Search(num_beams=_BEAMS, max_new_tokens=min(longest + _LONGEST_FILL, filler.positions))
    return [result.texts[:_TOP_FILLS] for result in decode(filler, texts, search, batch_size=context.batch_size)]
