"""CLIFF's positives: at most one paraphrase of each reference, which adds no quotation and no name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from cofactbench import PARSER, Context, Search, configuration
from cofactbench_baselines.cliff.settings import CliffTuning
from cofactbench_baselines.entities import DATES, NUMBERS, parse_groups

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span

_BEAMS, _MAX_TOKENS = 3, 160
_QUOTATION = re.compile(r'["“]([^"“”]+)["”]')
_STEM = 4  # letters that a demonym and its country share: Scottish, Scotland


def paraphrases(context: Context, settings: CliffTuning, references: Sequence[str]) -> list[list[str]]:
    """For each reference, the best beam that differs from it, if that is faithful."""
    models = [name for name in (settings.paraphraser, settings.back_translator) if name]

    def compute(texts: list[str]) -> list[list[str]]:
        beams = rewrite(context, settings.paraphraser, [settings.paraphrase_prompt + text for text in texts])
        if settings.back_translator:
            beams = rewrite(context, settings.back_translator, [found[0] if found else "" for found in beams])
        others = [[b for b in own if _words(b) not in ([], _words(t))][:1] for t, own in zip(texts, beams, strict=True)]
        parsed = parse_groups(context, [[text, *own] for text, own in zip(texts, others, strict=True)])
        return [[doc.text for doc in docs if is_faithful(doc, reference)] for reference, *docs in parsed]

    stage = ("paraphrase", 1, PARSER, settings.paraphrase_prompt)
    return context.cached(stage, references, compute, models, "Paraphrasing references")


def rewrite(context: Context, model: str, texts: list[str]) -> list[list[str]]:
    """Each text's beams that end before the limit. The one search runs no translation model, so transformers does."""
    if configuration(model, "cliff.paraphraser")[0].get("model_type") in ("pegasus", "bart", "t5"):
        from cofactbench import decode

        backbone = context.backbone(model)
        search = Search(num_beams=_BEAMS, max_new_tokens=min(_MAX_TOKENS, backbone.positions))
        results = decode(backbone, texts, search, batch_size=context.batch_size)
        return [[text for text, h in zip(r.texts, r.hypotheses, strict=True) if not h.cut] for r in results]
    tokenizer, network = context.tokenizer(model), context.model("AutoModelForSeq2SeqLM", model)

    def run(batch: list[str]) -> list[Any]:
        inputs = tokenizer(batch, padding=True, truncation=True, max_length=_MAX_TOKENS, return_tensors="pt")
        options = {"num_beams": _BEAMS, "num_return_sequences": _BEAMS, "do_sample": False, "max_length": _MAX_TOKENS}
        ids = network.generate(**inputs.to(context.device), **options)
        ended = (ids[:, 1:] != tokenizer.pad_token_id).sum(1) < _MAX_TOKENS - 1
        beams = zip(ids.split(_BEAMS), ended.split(_BEAMS), strict=True)
        return [[tokenizer.decode(row, skip_special_tokens=True) for row in rows[whole]] for rows, whole in beams]

    return context.batched(texts, [_BEAMS * len(text.split()) for text in texts], run)


def is_faithful(paraphrase: Doc, reference: Doc) -> bool:
    quoted, known = ({tuple(_words(q)) for q in _QUOTATION.findall(doc.text)} for doc in (paraphrase, reference))
    if known and quoted - known:
        return False
    words = {token.lower_.removesuffix("s") for token in reference}
    names = [entity for entity in paraphrase.ents if entity.label_ not in NUMBERS | DATES | {"ORDINAL"}]
    return all(_is_supported(entity, words) for entity in names)


def _is_supported(entity: Span, words: set[str]) -> bool:
    content = {t.lower_.removesuffix("s") for t in entity if t.pos_ not in ("DET", "ADP", "PUNCT") and t.tag_ != "POS"}
    if entity.label_ in ("GPE", "NORP"):
        return {word[:_STEM] for word in content} <= {word[:_STEM] for word in words}
    return content <= words


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())
