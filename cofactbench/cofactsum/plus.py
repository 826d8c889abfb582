"""CoFactSum-plus: where the backbone pieces a sentence together, it quotes the source instead."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import Field, NonNegativeFloat

from cofactbench.backbone_system import BackboneSystem, SearchSettings
from cofactbench.errors import CofactError
from cofactbench.records import LENGTH_LIMIT, Example, Summary
from cofactbench.systems import Part

if TYPE_CHECKING:
    from cofactbench.cofactsum.quoting import Sentence

PART = "risks"
_FILE = "risks.json"


class PlusSettings(SearchSettings):
    share: float = Field(default=0.1, gt=0, lt=1)
    """The share of sentences, the riskiest, that give way to a quotation. It is measured on held-out articles."""
    jump_cost: NonNegativeFloat = 1.5
    """What each jump of attention across the source adds to a sentence's risk, in nats."""


def with_quotes(draft: Summary, document: str, risky: Sequence[Sentence]) -> Summary:
    """Each risky sentence gives way to its quotation, or to nothing if the summary has that already."""
    if not risky:
        return draft
    text, flags = draft.text, draft.flags
    if risky[-1].span[1] == len(text):
        flags = tuple(flag for flag in flags if flag != LENGTH_LIMIT)
    for sentence in reversed(risky):
        assert sentence.quote
        before, after, quote = text[: sentence.span[0]], text[sentence.span[1] :], document[slice(*sentence.quote)]
        text = before + after.lstrip() if quote in before or quote in after else before + quote + after
    return Summary(text.strip(), flags, {"original": draft.text, "quoted": [sentence.quote for sentence in risky]})


class CoFactSumPlus(BackboneSystem[PlusSettings]):
    """The backbone's summary, with its riskiest sentences replaced by the source sentences that they drew on."""

    title = "CoFactSum-plus"
    settings_type = PlusSettings
    departures = "Ours, and no part of the paper. It subtracts no counterfactual, and most of its gain is from copying."

    def parts(self) -> list[Part]:
        return [Part(PART, self._measure, {"version": 1}, self.search_settings, held_out=True)]

    def summarize(self, examples: list[Example]) -> list[Summary]:
        import numpy as np

        held_out = json.loads((self.folders[PART] / _FILE).read_bytes())
        limit = np.quantile([self._risk(*sentence) for sentence in held_out], 1 - self.settings.share)
        return [
            with_quotes(draft, e.document, [s for s in own if s.quote and self._risk(s.surprisal, s.jumps) > limit])
            for e, (draft, own) in zip(examples, self._assess(examples), strict=True)
        ]

    def _risk(self, surprisal: float, jumps: int) -> float:
        return surprisal + self.settings.jump_cost * jumps

    def _assess(self, examples: Sequence[Example]) -> list[tuple[Summary, list[Sentence]]]:
        from cofactbench.cofactsum.quoting import assess

        drafts, backbone = self.backbone_summaries(examples), self.backbone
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
