import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from cofactbench import Sample
from cofactbench_metrics.rouge import Rouge1, Rouge2, RougeL
from metric_kit import build

REFERENCE = "Rain fell.\nRoads shut."


def rouge(summary, reference, *others, metric=RougeL, **options):
    [score] = build(metric, **options).score([Sample("1", "", summary, reference, others)], None)
    return score


def test_google_fixtures(shared_data):
    rows = [json.loads(line) for line in (shared_data / "rouge/google-rouge155.jsonl").read_text().splitlines()]
    kinds = {"rouge1": {"metric": Rouge1}, "rouge2": {"metric": Rouge2}, "rougeL": {"variant": "L"}, "rougeLsum": {}}
    assert len(rows) == 12
    for row in rows:
        score = rouge(row["summary"], row["reference"], stem=row["stem"], **kinds[row["metric"]])
        found = {"fmeasure": score.value, **score.evidence}
        assert {key: found[key] for key in row["expected"]} == pytest.approx(row["expected"], abs=5e-5), row["id"]


def test_real_summaries_reach_the_published_mean(shared_data):
    rows = [json.loads(line) for line in (shared_data / "outputs/xsum-pegasus.jsonl").open()]
    found = [rouge(row["summary"], row["reference"], variant="L").value for row in rows]
    assert 100 * sum(found) / len(found) == pytest.approx(39.57, abs=0.005)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    *[st.lists(st.sampled_from(["Roads", "road", "café", "Â£3.5m", "ß", "shutting", "\n", "’s", "µ"])).map(" ".join)]
    * 2
)
def test_latin_text_equals_rouge_score(summary, reference):
    expected = RougeScorer(["rouge1", "rouge2", "rougeLsum"], use_stemmer=True).score(reference, summary)
    found = [rouge(summary, reference, metric=metric).value for metric in (Rouge1, Rouge2, RougeL)]
    assert found == [result.fmeasure for result in expected.values()]


@pytest.mark.parametrize("gap", ["\n", " "])
def test_default_is_lsum_with_or_without_newlines(gap):
    reference, summary = f"Rain fell.{gap}Roads shut.", f"Roads shut.{gap}Rain fell."
    assert rouge(summary, reference).value == 1.0
    assert rouge(summary, reference, variant="L").value == 0.5
    assert build(RougeL).settings.model_dump() == {"stem": True, "variant": "Lsum"}


@pytest.mark.parametrize(
    ("summary", "reference", "expected"),
    [("Мост закрыт.", "Мост закрыт.", 1), ("Мост открыт.", "мост закрыт.", 0.5), ("桥关了", "桥开了", 2 / 3)],
)
def test_other_scripts(summary, reference, expected):
    assert rouge(summary, reference).value == pytest.approx(expected)


@pytest.mark.parametrize("summary", ["", " ", "."])
def test_empty_summary_scores_zero(summary):
    assert [rouge(summary, REFERENCE, metric=metric).value for metric in (Rouge1, Rouge2, RougeL)] == [0, 0, 0]


def test_best_of_several_references():
    score = rouge("Rain fell.", "Roads shut.", "Rain fell.")
    assert (score.value, score.evidence["reference"]) == (1.0, 1)
