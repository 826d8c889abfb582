"""A metric with no model: cofactbench score outputs.jsonl --plugin examples/plain_metric.py --metrics numbers"""

import re

from cofactbench import Sample, Score, metric

NUMBER = re.compile(r"\d+(?:[.,]\d+)*")


@metric("numbers", title="Num", bounds=(0, 1), factuality=True)
def numbers(samples: list[Sample]) -> list[Score]:
    """Share of the summary's numbers that the source has."""
    scores = []
    for sample in samples:
        claimed = set(NUMBER.findall(sample.summary))
        absent = sorted(claimed - set(NUMBER.findall(sample.document)))
        scores.append(Score(1 - len(absent) / len(claimed) if claimed else None, evidence={"absent": absent}))
    return scores
