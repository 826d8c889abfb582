"""The metric itself."""

import math

from cofactbench import Context, Metric, ModelName, Sample, Score, Scores, Settings
from cofactbench_metrics.judge.passages import passage
from cofactbench_metrics.stages.casing import claims
from cofactbench_metrics.stages.entail import entail
from cofactbench_metrics.stages.groups import grouped


class JudgeSettings(Settings):
    model: ModelName = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
    """An entailment model."""


class Judge(Metric[JudgeSettings]):
    """The probability that every claim of the summary is supported by the source."""

    title = "Judge"
    version = "0"
    settings_type = JudgeSettings
    bounds = (0.0, 1.0)
    factuality = True

    def score(self, samples: list[Sample], context: Context) -> Scores:
        found = [[(passage(s.document, claim), claim) for claim in claims(s.summary, s.document)] for s in samples]
        pairs = [[(each.text, claim) for each, claim in own] for own in found]
        scores = []
        for own, verdicts in zip(
            found, grouped(lambda flat: entail(context, self.settings.model, flat), pairs), strict=True
        ):
            evidence = [
                {"summary_span": claim, "source_span": each.support, "score": verdict.entailment}
                for (each, claim), verdict in zip(own, verdicts, strict=True)
            ]
            scores.append(Score(math.prod(verdict.entailment for verdict in verdicts), {"claims": evidence}))
        return scores
