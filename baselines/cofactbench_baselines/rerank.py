"""Ranking the final beams by a metric."""

from __future__ import annotations

import math
from itertools import islice
from typing import TYPE_CHECKING

from cofactbench import LENGTH_LIMIT, BackboneSystem, CofactError, Example, Sample, SearchSettings, Summary, Task

if TYPE_CHECKING:
    from cofactbench import Decoded


class RerankSettings(SearchSettings):
    metric: str = "factcc"
    """Any metric that has a direction and reads no reference."""


class Rerank(BackboneSystem[RerankSettings]):
    """The final beam that a metric likes best. Of equal ones, the search's favourite."""

    title = "Rerank"
    settings_type = RerankSettings
    labels = dict.fromkeys(("paper", "compact"), "reimplementation")
    source = "Wan, Liu, McKeown, Dreyer and Bansal 2023"
    departures = "One metric ranks, in place of their weighted sum of four. There is no lookahead."

    def __init__(self, settings: RerankSettings, task: Task) -> None:
        super().__init__(settings, task)
        metric = task.metric(settings.metric)
        if metric.needs_reference or metric.higher_is_better is None:
            fault = "reads the reference, which a system may not see" if metric.needs_reference else "has no best value"
            raise CofactError(f"{settings.metric} {fault}. Choose another with --set rerank.metric=NAME.")
        if settings.num_beams == 1:
            raise CofactError("rerank has nothing to choose from with num_beams=1. Raise rerank.num_beams.")
        self._metric = metric.name + "".join(settings.metric.partition(":")[1:])
        self._sign = 1 if metric.higher_is_better else -1

    def consulted(self) -> list[str]:
        return [self._metric]

    def summarize(self, examples: list[Example]) -> list[Summary]:
        results = self.decode([example.document for example in examples])
        beams = [Sample(e.id, e.document, text) for e, r in zip(examples, results, strict=True) for text in r.texts]
        values = (score.value for score in self.task.score(self._metric, beams))
        return [self._choose(result, list(islice(values, len(result.texts)))) for result in results]

    def _choose(self, result: Decoded, values: list[float | None]) -> Summary:
        merits = [-math.inf if value is None else self._sign * value for value in values]
        best = merits.index(max(merits))
        flags = [flag for flag in result.summary.flags if flag != LENGTH_LIMIT]
        flags += [LENGTH_LIMIT] * result.hypotheses[best].cut
        return Summary(result.texts[best], tuple(flags), {"beam": best, "beam_scores": values})
