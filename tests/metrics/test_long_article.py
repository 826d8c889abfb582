"""A 100,000-word article goes through every metric. With `-s` this prints the CPU seconds for two lengths."""

import random
import time

import pytest

from cofactbench import Sample
from cofactbench.runner.scoring import build_metric, score_samples
from metric_kit import ARTICLE, FILLER

SUMMARY = "Ines Varga left Paris on Friday. Tomas Reyes of Norvik opened a factory in Rome."
NO_MODELS = ["rouge-l", "coverage", "density", "length", "entity-precision", "ft-o"]
WITH_MODELS = ["qags", "qafacteval", "factcc", "ft-c", "summac", "coco", "minicheck"]


def article(size):
    """No sentence is repeated, so that the store saves no work, and one in 30 names the summary's subject."""
    rng, words = random.Random(size), FILLER.lower().replace(".", "").split()
    subjects = ["Walkers"] * 29 + ["Ines Varga"]
    sentences = (f"{subjects[n % 30]} saw {n} {' '.join(rng.choices(words, k=16))} Leeds." for n in range(size // 20))
    return f"{' '.join(sentences)} {ARTICLE}"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "models"), [*((n, "paper") for n in NO_MODELS + WITH_MODELS), *((n, "compact") for n in WITH_MODELS[:5])]
)
def test_long_article(name, models, tiny, warm):
    entailment = tiny["summac"]["model"]
    stand_ins = (
        {"qafacteval": {"overlap_model": entailment}, "ft-c": {"model": entailment}} if models == "compact" else {}
    )
    metric, seconds = build_metric(name, models, tiny.get(name, {}) | stand_ins.get(name, {})), []
    for size in (0, 25_000, 100_000):  # the first loads the models
        sample = Sample("1", article(size), SUMMARY, "Varga left Paris.")
        start = time.process_time()
        [score] = score_samples(metric, [sample], warm)
        seconds.append(time.process_time() - start)
        assert score.value is not None
        assert score.evidence
    print(f"\n{name} ({models}): {seconds[1]:.2f} s for 25,000 words, {seconds[2]:.2f} s for 100,000", end="")
