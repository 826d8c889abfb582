"""A 100,000-word article goes through every metric. With `-s` this prints the CPU seconds for two lengths."""

import gc
import random
import time

import pytest

from cofactbench import NOTHING_TO_CHECK, Sample
from cofactbench.runner.scoring import build_metric, score_samples
from cofactbench_metrics import qafacteval
from metric_kit import ARTICLE, FILLER, tiny_luke

SUMMARY = "Ines Varga left Paris."
NO_MODELS = ["rouge-l", "coverage", "density", "length", "entity-precision", "ft-o"]
TWO_SETS = ["qags", "qafacteval", "factcc", "ft-c", "summac"]
CASES = [(name, "paper") for name in [*NO_MODELS, *TWO_SETS, "coco", "minicheck", "judge"]]


def article(size, seed):
    """No sentence is repeated, so that no cache saves work, and one in 30 names the summary's subject."""
    rng, words = random.Random(f"{size}{seed}"), FILLER.lower().replace(".", "").split()
    subjects = ["Walkers"] * 29 + ["Ines Varga"]
    sentences = (f"{subjects[n % 30]} saw {n} {' '.join(rng.choices(words, k=16))} Leeds." for n in range(size // 20))
    return f"{' '.join(sentences)} {ARTICLE}"


@pytest.mark.slow
@pytest.mark.parametrize(("name", "models"), [*CASES, *((name, "compact") for name in TWO_SETS)])
def test_long_article(name, models, tiny, warm, tmp_path, monkeypatch):
    # Random weights must not let a metric skip the source, by finding no question or no relation in the summary.
    monkeypatch.setattr(qafacteval, "passes_filter", lambda _: True)
    settings, entailment = dict(tiny.get(name, {})), tiny["summac"]["model"]
    if (name, models) == ("ft-c", "paper"):
        settings["model"] = tiny_luke(tmp_path / "luke", ["per:origin"])[0]
    elif name in ("ft-c", "judge") or (name, models) == ("qafacteval", "compact"):
        settings["overlap_model" if name == "qafacteval" else "model"] = entailment
    metric, seconds = build_metric(name, models, settings), []
    for size in (0, 25_000, 100_000):  # the first loads the models
        sample = Sample("1", article(size, name + models), SUMMARY, "Varga left Paris.")
        gc.collect()
        start = time.process_time()
        [score] = score_samples(metric, [sample], warm)
        seconds.append(time.process_time() - start)
        assert score.value is not None
        assert NOTHING_TO_CHECK not in score.flags
    print(f"\n{name} ({models}): {seconds[1]:.2f} s for 25,000 words, {seconds[2]:.2f} s for 100,000", end="")
