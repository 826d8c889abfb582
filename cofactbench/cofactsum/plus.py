"""CoFactSum-plus: a guarded contrast, and a quotation where the backbone still pieces a sentence together."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, NonNegativeFloat

from cofactbench.backbone_system import BackboneSystem, SearchSettings
from cofactbench.errors import CofactError
from cofactbench.records import LENGTH_LIMIT, Example, Summary
from cofactbench.systems import Part

if TYPE_CHECKING:
    from cofactbench.cofactsum.quoting import Sentence
    from cofactbench.decoding.backbone import Backbone
    from cofactbench.decoding.scorer import Scorer

PART = "risks"
_FILE = "risks.json"


class PlusSettings(SearchSettings):
    alpha: NonNegativeFloat = 0.4
    """The weight of the contrast with no document. 0 decodes plainly."""
    share: float = Field(default=0.1, ge=0, lt=1)
    """The share of sentences, the riskiest, that give way to a quotation. With 0 nothing is measured or quoted."""
    jump_cost: NonNegativeFloat = 1.5
    """What each jump of attention across the source adds to a sentence's risk, in nats."""


def with_quotes(draft: Summary, document: str, risky: Sequence[Sentence]) -> Summary:
    """Each risky sentence gives way to its quotation, or to nothing if the summary has that already."""
    if not risky:
        return draft
    edges = [0, *(edge for sentence in risky for edge in sentence.span), len(draft.text)]
    text, *kept = (draft.text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    for sentence, after in zip(risky, kept, strict=True):
        assert sentence.quote
        quote = document[slice(*sentence.quote)]
        text += after.lstrip() if any(quote in piece for piece in (text, *kept)) else quote + after
    flags = tuple(flag for flag in draft.flags if kept[-1] or flag != LENGTH_LIMIT)
    return Summary(text.strip(), flags, {"original": draft.text, "quoted": [sentence.quote for sentence in risky]})


class CoFactSumPlus(BackboneSystem[PlusSettings]):
    """Favours the plausible tokens that depend on the document, and quotes it in place of the riskiest sentences."""

    title = "CoFactSum-plus"
    settings_type = PlusSettings
    departures = "Ours, and no part of the paper. It has no ECM, ICT or DDA, and most of its gain comes from quoting."

    def parts(self) -> list[Part]:
        part = Part(PART, self._measure, {"version": self.version}, self._draft_settings, held_out=True)
        return [part] if self.settings.share else []

    def scorer(self, backbone: Backbone) -> Scorer:
        from cofactbench.cofactsum.contrast import guarded_contrast
        from cofactbench.decoding.blind import BlindContrast

        return BlindContrast(backbone, partial(guarded_contrast, alpha=self.settings.alpha))

    def summarize(self, examples: list[Example]) -> list[Summary]:
        import numpy as np

        if not self.settings.share:
            return self._drafts(examples)
        held_out = json.loads((self.folders[PART] / _FILE).read_bytes())
        limit = np.quantile([self._risk(*sentence) for sentence in held_out], 1 - self.settings.share)
        return [
            with_quotes(draft, e.document, [s for s in own if s.quote and self._risk(s.surprisal, s.jumps) > limit])
            for e, (draft, own) in zip(examples, self._assess(examples), strict=True)
        ]

    @property
    def _draft_settings(self) -> dict[str, Any]:
        return self.search_settings | {"alpha": self.settings.alpha}

    def _drafts(self, examples: Sequence[Example]) -> list[Summary]:
        """Through the store, so that another `share` decodes nothing again."""

        def compute(documents: list[str]) -> list[Any]:
            return [(decoded.summary.text, decoded.summary.flags) for decoded in self.decode(documents)]

        if not self.settings.alpha:
            return self.backbone_summaries(examples)
        stage, documents = (self.name, self.version, self._draft_settings), [example.document for example in examples]
        found = self.context.cached(stage, documents, compute, [self.backbone_name])
        return [Summary(text, tuple(flags)) for text, flags in found]

    def _risk(self, surprisal: float, jumps: int) -> float:
        return surprisal + self.settings.jump_cost * jumps

    def _assess(self, examples: Sequence[Example]) -> list[tuple[Summary, list[Sentence]]]:
        from cofactbench.cofactsum.quoting import assess

        drafts, backbone = self._drafts(examples), self.backbone
        sources, longest = backbone.sources([example.document for example in examples]), self.settings.max_new_tokens
        pairs = [(source, draft.text) for source, draft in zip(sources, drafts, strict=True)]
        found = self.context.batched(pairs, [len(s.ids) for s in sources], lambda own: assess(backbone, own, longest))
        return list(zip(drafts, found, strict=True))

    def _measure(self, folder: Path) -> Mapping[str, Any]:
        """A backbone is surer of its own training articles, so those serve only where none are held out."""
        examples = self.task.held_out or self.task.train
        risks = [(sentence.surprisal, sentence.jumps) for _, own in self._assess(examples) for sentence in own]
        if not risks:
            raise CofactError(f"The backbone's summaries of {len(examples):,} articles are all empty.")
        (folder / _FILE).write_text(json.dumps(risks), encoding="utf-8")
        return {"articles": len(examples), "sentences": len(risks)}
