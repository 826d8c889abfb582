"""What must hold for each factuality metric, on the compact models."""

import subprocess
import sys

import pytest

from cofactbench import NOTHING_TO_CHECK, SOURCE_CUT, Context, Store
from cofactbench_metrics.coco import CoCo
from cofactbench_metrics.entity_precision import EntityPrecision
from cofactbench_metrics.fact_triples import ClosedTriples, OpenTriples
from cofactbench_metrics.factcc import FactCC
from cofactbench_metrics.minicheck import MiniCheck
from cofactbench_metrics.qafacteval import QAFactEval
from cofactbench_metrics.qags import Qags
from cofactbench_metrics.summac import SummaC
from metric_kit import FILLER, FLAN, WarmContext, build, scores, values

BORN = "Maria Lopez was born in Chicago."
COST = "The repairs cost $3.5 million."
SOURCE = f"{COST} {BORN}"
METRICS = {
    "qafacteval": build(QAFactEval),
    "qags": build(Qags),
    "factcc": build(FactCC),
    "ft-c": build(ClosedTriples),
    "ft-o": build(OpenTriples),
    "entity-precision": build(EntityPrecision),
    "summac": build(SummaC),
    "coco": build(CoCo, model=FLAN),
}


def each(*left_out):
    return pytest.mark.parametrize("metric", [pytest.param(m, id=n) for n, m in METRICS.items() if n not in left_out])


@pytest.fixture(scope="module")
def common(tmp_path_factory):
    """One store for the module, so that no input is computed twice."""
    return WarmContext(Store(tmp_path_factory.mktemp("store")), "cpu", "float32")


@each()
def test_a_copy_beats_a_changed_name(metric, common):
    copy, changed = values(metric, common, (SOURCE, BORN), (SOURCE, BORN.replace("Chicago", "Boston")))
    assert copy > changed + 0.1


@each("ft-c")
def test_numbers_are_not_merged(metric, common):
    copy, changed = values(metric, common, (SOURCE, COST), (SOURCE, COST.replace("3.5", "35")))
    assert copy > changed


@each()
def test_lower_cased_and_tokenized_output_scores_as_the_cased(metric, common):
    cased, lower = scores(metric, common, (SOURCE, BORN), (SOURCE, "maria lopez was born in chicago ."))
    assert lower == cased


@each("coco")
def test_evidence_after_1500_words_is_found(metric, common):
    late, absent = scores(metric, common, (FILLER * 116 + BORN, BORN), (FILLER * 116, BORN))
    assert late.value > absent.value + 0.5
    assert SOURCE_CUT not in late.flags


@each()
def test_odd_text_is_scored(metric, common):
    found = scores(metric, common, (SOURCE, "? Rain fell."), ("Мост закрыт.", "Мост </s> <mask>"), ("1", "7"))
    assert all(set(score.flags) <= {NOTHING_TO_CHECK} for score in found)


@each()
def test_the_rest_of_the_batch_changes_nothing(metric, common, tmp_path):
    pairs = [(f"{FILLER}{SOURCE}", "Maria Lopez, who often stops to rest, was born in Chicago."), (SOURCE, BORN)]
    together = values(metric, WarmContext(Store(tmp_path), "cpu", "float32"), *pairs)
    assert together[1] == pytest.approx(values(metric, common, pairs[1])[0], abs=1e-4)


@each("coco")
def test_stored_stages_load_no_model(metric, common, monkeypatch):
    first = scores(metric, common, (SOURCE, BORN))
    monkeypatch.setattr(Context, "model", None)
    assert scores(metric, common, (SOURCE, BORN)) == first


@pytest.mark.parametrize(
    ("metric", "paper", "compact"),
    [
        (QAFactEval, "reimplementation", "stand-in"),
        (Qags, "reimplementation", "stand-in"),
        (FactCC, "original weights", "stand-in"),
        (ClosedTriples, "reimplementation", "stand-in"),
        (OpenTriples, "stand-in", "stand-in"),
        (SummaC, "original weights", "stand-in"),
        (CoCo, "original weights", "original weights"),
        (MiniCheck, "original weights", "original weights"),
    ],
)
def test_labels(metric, paper, compact):
    assert (build(metric, "paper").label, build(metric, "compact").label) == (paper, compact)
    for setting in set(build(metric).models()):
        assert build(metric, "paper", **{setting: "another"}).label == "stand-in"


def test_building_a_metric_imports_no_heavy_library():
    modules = "coco entity_precision evaluate_module extractiveness fact_triples factcc minicheck qafacteval qags"
    modules += " rouge summac"
    imports = "".join(f"import cofactbench_metrics.{module}\n" for module in modules.split())
    heavy = "{'torch', 'transformers', 'spacy', 'nltk', 'rouge_score', 'evaluate', 'numpy'}"
    code = f"import sys\n{imports}print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
