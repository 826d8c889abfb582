"""`judge`: the probability that people would find a summary consistent with its source."""

from cofactbench_metrics.judge.metric import Judge

__all__ = ["Judge"]
