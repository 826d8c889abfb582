"""FactCC: a classifier's verdict on whether the source bears the summary out."""

from statistics import fmean
from typing import Literal

from pydantic import NonNegativeInt

from cofactbench import SOURCE_CUT, Context, Label, Metric, ModelName, Sample, Score, Scores, Settings
from cofactbench_metrics.stages import retrieve
from cofactbench_metrics.stages.casing import READING, claims
from cofactbench_metrics.stages.entail import PASSAGE_NLI, Entailment, entail, label_order
from cofactbench_metrics.stages.groups import grouped
from cofactbench_metrics.stages.text import opening

FACTCC = "manueldeprada/FactCC"
_MAX_TOKENS = 512


class FactCCSettings(Settings):
    model: ModelName = FACTCC
    """FactCC, or an entailment model."""
    unit: Literal["summary", "sentence"] = "summary"
    """What is one claim: the whole summary, or each sentence, with the mean as the score."""
    output: Literal["label", "probability"] = "label"
    """1 or 0 by the likeliest class, or the probability that the claim is correct."""
    passage_words: NonNegativeInt = 0
    """Read the source sentences closest to each summary sentence, up to so many words. 0 reads the source's start."""


class FactCC(Metric[FactCCSettings]):
    """Share of claims that a classifier finds correct, given the source."""

    title = "FCC"
    settings_type = FactCCSettings
    presets = {  # noqa: RUF012
        "paper": {},
        "compact": {"model": PASSAGE_NLI, "unit": "sentence", "output": "probability", "passage_words": 80},
    }
    source = "Kryściński et al. 2020, Evaluating the Factual Consistency of Abstractive Text Summarization"
    departures = (
        "The original defines no score for a summary; `unit` and `output` choose among those in use. "
        "The compact set asks an entailment model about the closest source sentences. "
        f"{READING}"
    )
    bounds = (0.0, 1.0)
    factuality = True

    @property
    def label(self) -> Label:
        return "original weights" if (self.settings.model, self.settings.passage_words) == (FACTCC, 0) else "stand-in"

    def prepare(self, context: Context) -> None:
        label_order(self.settings.model)

    def score(self, samples: list[Sample], context: Context) -> Scores:
        pairs = [self._pairs(sample) for sample in samples]
        verdicts = grouped(lambda flat: entail(context, self.settings.model, flat, _MAX_TOKENS), pairs)
        return list(map(self._score, pairs, verdicts))

    def _pairs(self, sample: Sample) -> list[tuple[str, str]]:
        """(source, claim), in the order of FactCC's segments."""
        sentences = claims(sample.summary, sample.document)
        units = [sentences] if self.settings.unit == "summary" else [(sentence,) for sentence in sentences]
        if not self.settings.passage_words:
            return [(opening(sample.document, _MAX_TOKENS), " ".join(unit)) for unit in units]
        index = retrieve.index(sample.document)
        closest = {sentence: index.closest(sentence, self.settings.passage_words) for sentence in sentences}
        return [(index.join({n for sentence in unit for n in closest[sentence]}), " ".join(unit)) for unit in units]

    def _score(self, pairs: list[tuple[str, str]], verdicts: list[Entailment]) -> Score:
        values, evidence = [], []
        for (passage, claim), verdict in zip(pairs, verdicts, strict=True):
            correct = verdict.entailment >= max(verdict.neutral, verdict.contradiction)
            values.append(float(correct) if self.settings.output == "label" else verdict.entailment)
            read = {"passage": passage} if self.settings.passage_words else {}
            evidence.append({"summary_span": claim, **read, "probability": verdict.entailment, "score": values[-1]})
        flags = (SOURCE_CUT,) if any(verdict.cut for verdict in verdicts) else ()
        return Score(fmean(values), {"claims": evidence}, flags)
