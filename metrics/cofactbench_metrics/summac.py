"""SummaC: entailment between every source sentence and every summary sentence."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from pydantic import NonNegativeInt

from cofactbench import NOTHING_TO_CHECK, SOURCE_CUT, Context, Label, Metric, ModelName, Sample, Score, Scores, Settings
from cofactbench_metrics.stages import retrieve
from cofactbench_metrics.stages.casing import READING, claims
from cofactbench_metrics.stages.entail import PASSAGE_NLI, Entailment, entail, label_order
from cofactbench_metrics.stages.groups import grouped
from cofactbench_metrics.stages.text import sentences

ALBERT = "tals/albert-xlarge-vitaminc-mnli"

_MIN_CHARACTERS = 11
_SOURCE_SENTENCES = 100
_CONV_SENTENCES = 10
_MAX_TOKENS = 500

# The bins' lower edges and the trained weights of summac_conv_vitc_sent_perc_e.bin (Laban et al., Apache-2.0).
# fmt: off
_EDGES = (
    0, 0.01, 0.02, 0.03, 0.04, 0.07, 0.13, 0.37, 0.90, 0.91, 0.92, 0.93, 0.94, 0.95, 0.955, 0.96, 0.965, 0.97, 0.975,
    0.98, 0.985, 0.99, 0.995,
)
_WEIGHTS = (
    -0.004524, -0.014797, -0.022359, 0.021259, -0.010985, -0.079574, -0.055856, -0.084196, -0.245424, -0.517553,
    -0.384758, -0.486394, -0.625060, -0.477515, -0.772382, -0.925864, -1.000946, -1.092260, -1.116759, -1.111119,
    -1.599286, -2.034039, -2.367030,
)
# fmt: on
_BIAS, _FINAL_WEIGHT, _FINAL_BIAS = 0.631759, -1.617302, -0.371186


class SummaCSettings(Settings):
    model: ModelName = ALBERT
    """An entailment model."""
    variant: Literal["conv", "zs"] = "conv"
    """`conv` weighs a histogram of the entailments, from 0 to 1. `zs` is zero-shot, from -1 to 1."""
    passage_words: NonNegativeInt = 0
    """Read so many words of the closest source sentences, singly and as one passage. 0 reads the first 100, singly."""


def zero_shot(rows: Sequence[Sequence[Entailment]]) -> float:
    """SummaC-ZS. A row holds one summary sentence's verdicts, one for each source sentence."""
    return fmean(max(v.entailment for v in row) - max(v.contradiction for v in row) for row in rows)


def convolved(rows: Sequence[Sequence[Entailment]]) -> float:
    """SummaC-Conv, with its last layer collapsed into one weight and one bias."""
    bins = ([bisect_right(_EDGES, verdict.entailment) - 1 for verdict in row] for row in rows[:_CONV_SENTENCES])
    mean = fmean(sum(_WEIGHTS[number] for number in row) + _BIAS for row in bins)
    return 1 / (1 + math.exp(-(_FINAL_WEIGHT * mean + _FINAL_BIAS)))


class SummaC(Metric[SummaCSettings]):
    """How strongly single source sentences entail each summary sentence."""

    title = "SummaC"
    version = "2"
    settings_type = SummaCSettings
    presets = {"paper": {}, "compact": {"model": PASSAGE_NLI, "variant": "zs", "passage_words": 80}}  # noqa: RUF012
    source = "Laban et al. 2022, SummaC: Re-Visiting NLI-based Models for Inconsistency Detection in Summarization"
    departures = (
        "With no sentence of more than 10 characters, the score is the lowest, and flagged. The compact set is "
        "zero-shot, since the convolution's weights fit only ALBERT, and reads the closest source sentences. "
        f"{READING}"
    )
    bounds = (-1.0, 1.0)
    factuality = True

    def __init__(self, settings: SummaCSettings) -> None:
        super().__init__(settings)
        self._lowest = 0.0 if settings.variant == "conv" else -1.0
        self.bounds = (self._lowest, 1.0)

    @property
    def label(self) -> Label:
        return "original weights" if (self.settings.model, self.settings.passage_words) == (ALBERT, 0) else "stand-in"

    def prepare(self, context: Context) -> None:
        label_order(self.settings.model)

    def score(self, samples: list[Sample], context: Context) -> Scores:
        def verdicts(rows: list[list[tuple[str, str]]]) -> list[list[Entailment]]:
            return grouped(lambda flat: entail(context, self.settings.model, flat, _MAX_TOKENS), rows)

        pairs = [self._pairs(sample) for sample in samples]
        return list(map(self._score, samples, pairs, grouped(verdicts, pairs)))

    def _pairs(self, sample: Sample) -> list[list[tuple[str, str]]]:
        """For each summary sentence, its (premise, hypothesis) pairs."""
        rows = []
        for claim in _long(claims(sample.summary, sample.document)):
            if self.settings.passage_words:
                index = retrieve.index(sample.document)
                closest = index.closest(claim, self.settings.passage_words)
                premises = list(dict.fromkeys([*(index.sentences[number] for number in closest), index.join(closest)]))
            else:
                premises = _long(sentences(sample.document))[:_SOURCE_SENTENCES]
            if premises:
                rows.append([(premise, claim) for premise in premises])
        return rows[:_CONV_SENTENCES] if self.settings.variant == "conv" else rows

    def _score(self, sample: Sample, pairs: list[list[tuple[str, str]]], rows: list[list[Entailment]]) -> Score:
        if not rows:
            return Score(self._lowest, {"claims": []}, (NOTHING_TO_CHECK,))
        combine = convolved if self.settings.variant == "conv" else zero_shot
        evidence = []
        for texts, row in zip(pairs, rows, strict=True):
            (support, claim), best = max(zip(texts, row, strict=True), key=lambda pair: pair[1].entailment)
            found = {"entailment": best.entailment, "contradiction": max(verdict.contradiction for verdict in row)}
            evidence.append({"summary_span": claim, "source_span": support, **found, "score": combine([row])})
        cut = not self.settings.passage_words and len(_long(sentences(sample.document))) > _SOURCE_SENTENCES
        return Score(combine(rows), {"claims": evidence}, (SOURCE_CUT,) if cut else ())


def _long(found: Sequence[str]) -> list[str]:
    return [sentence for sentence in found if len(sentence) >= _MIN_CHARACTERS]
