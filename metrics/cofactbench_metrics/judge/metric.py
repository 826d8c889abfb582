"""The metric: every sentence of the summary is a claim, and the weakest decides."""

from collections.abc import Sequence
from typing import Any

from cofactbench import (
    SOURCE_CUT,
    CofactError,
    Context,
    Label,
    Metric,
    ModelName,
    Sample,
    Score,
    Scores,
    Settings,
    digest,
)
from cofactbench_metrics.judge.combination import WEIGHTS, log_odds, probability, soft_minimum
from cofactbench_metrics.judge.features import Claim, Finding, measure, summary_claims
from cofactbench_metrics.stages.entail import label_order
from cofactbench_metrics.stages.groups import grouped

MODEL = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"


class JudgeSettings(Settings):
    model: ModelName = MODEL
    """A three-way entailment model. The probabilities are calibrated for the default alone."""


class Judge(Metric[JudgeSettings]):
    """The probability that people would find every claim of the summary supported by the source."""

    title = "Judge"
    version = "2"
    settings_type = JudgeSettings
    bounds = (0.0, 1.0)
    factuality = True

    @property
    def label(self) -> Label | None:
        return None if self.settings.model == MODEL else "stand-in"

    def fingerprint(self) -> str:
        return digest(WEIGHTS.read_text(encoding="utf-8"))

    def prepare(self, context: Context) -> None:
        if len(label_order(self.settings.model)) != 3:
            raise CofactError(
                f"judge.model must tell entailment, neutral and contradiction apart; {self.settings.model} does not."
            )

    def score(self, samples: list[Sample], context: Context) -> Scores:
        own = [summary_claims(sample.document, sample.summary) for sample in samples]
        return list(map(_score, own, grouped(lambda flat: measure(flat, self.settings.model, context), own)))


def _score(own: Sequence[Claim], findings: Sequence[Finding]) -> Score:
    odds = [log_odds(found.features) for found in findings]
    checked = list(map(_evidence, own, findings, odds))
    weakest = odds.index(min(odds))
    flags = (SOURCE_CUT,) if any(found.verdict.cut for found in findings) else ()
    return Score(probability(soft_minimum(odds)), {"weakest": checked.pop(weakest), "others": checked}, flags)


def _evidence(claim: Claim, found: Finding, odds: float) -> dict[str, Any]:
    return {
        "summary_span": claim.text,
        "source_span": found.passage.support,
        "score": probability(odds),
        "entailment": found.verdict.entailment,
        "contradiction": found.verdict.contradiction,
        "absent": found.absent,
    }
