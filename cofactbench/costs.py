"""What a metric's scores cost in processor time, which the store remembers beside them."""

import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from cofactbench.context import Context
from cofactbench.metrics import Metric
from cofactbench.records import Sample, Score
from cofactbench.runner.identity import metric_identity
from cofactbench.runner.scoring import fill_scores, sample_key, score_samples
from cofactbench.store import Store


class Cost(NamedTuple):
    cpu_seconds: float | None
    """Per summary."""
    cpu_at_least: bool
    """Whether stored stages saved some of the work."""


class _Watched(Store):
    """Notes whether anything is read that was not written through it."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._own, self.reused = set[str](), False

    def get_bytes(self, keys: Sequence[str]) -> dict[str, bytes]:
        found = super().get_bytes(keys)
        self.reused |= not found.keys() <= self._own
        return found

    def put_bytes(self, values: Mapping[str, bytes]) -> None:
        self._own.update(values)
        super().put_bytes(values)


def timed_scores(metric: Metric[Any], samples: Sequence[Sample], context: Context) -> tuple[list[Score], Cost]:
    """The scores, and their mean cost when they were computed: over those that used no stored stage, if any."""
    store, prefix = context.store, metric_identity(metric, context)[0]
    keys = [sample_key(sample) for sample in samples]
    if new := store.missing([prefix + key for key in keys]):
        with closing(_Watched(store.folder)) as watched:
            context.store, start = watched, time.process_time()
            try:
                fill_scores(metric, samples, keys, context)
            finally:
                context.store = store
        kind, each = "least-cost" if watched.reused else "cost", (time.process_time() - start) / len(new)
        store.put({f"{kind}:{entry}": each for entry in new})
    whole, least = (store.get([f"{kind}:{prefix}{key}" for key in keys]) for kind in ("cost", "least-cost"))
    cost = Cost(fmean((whole or least).values()), not whole) if whole or least else Cost(None, False)
    return score_samples(metric, samples, context, keys), cost
