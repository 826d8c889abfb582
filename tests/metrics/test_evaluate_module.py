import pytest

from cofactbench import CofactError, Sample
from cofactbench_metrics.evaluate_module import EvaluateModule
from metric_kit import build

SCRIPT = """
import datasets
import evaluate


class Shared(evaluate.Metric):
    def _info(self):
        features = datasets.Features(predictions=datasets.Value("string"), references={references})
        return evaluate.MetricInfo(description="", citation="", features=features)

    def _compute(self, predictions, references, scale=1):
        [summary], [reference] = predictions, references
        known = (reference if isinstance(reference, str) else " ".join(reference)).split()
        share = scale * sum(word in known for word in summary.split()) / len(summary.split())
        return {outputs}
"""
SAMPLES = [Sample("a", "x y", "a b x y", "a c", ("a b x",)), Sample("b", "x", "c", "d"), Sample("c", "x", "", "d")]


@pytest.fixture
def script(tmp_path, monkeypatch):
    import evaluate

    monkeypatch.setattr(evaluate.config, "HF_METRICS_CACHE", tmp_path / "cache")
    monkeypatch.setattr(evaluate.config, "HF_UPDATE_DOWNLOAD_COUNTS", False, raising=False)

    def write(outputs='{"share": share}', references='datasets.Value("string")'):
        path = tmp_path / "shared_words.py"
        path.write_text(SCRIPT.format(outputs=outputs, references=references))
        return str(path)

    return write


def run(**settings):
    metric = build(EvaluateModule, **{"best": "max"} | settings)
    metric.prepare(None)
    return [score.value for score in metric.score(SAMPLES, None)]


def test_best_reference_and_an_empty_summary_that_breaks_the_module(script):
    assert run(module=script()) == [0.75, 0, None]
    assert run(module=script(), best="min") == [0.25, 0, None]
    with pytest.raises(CofactError, match="max, or min for an error rate"):
        run(module=script(), best=None)


def test_a_module_that_takes_several_references_gets_them_all(script):
    assert run(module=script(references='datasets.Sequence(datasets.Value("string"))')) == [0.75, 0, None]


def test_options_and_the_document_as_reference(script):
    assert run(module=script(), against="document", options='{"scale": 10}') == [5, 0, None]
    assert not build(EvaluateModule, against="document").needs_reference


def test_several_outputs_need_a_key(script):
    module = script('{"share": [share], "rest": 1 - share, "name": "text"}')
    with pytest.raises(CofactError, match=r"gives share, rest\. Choose with the setting `key`"):
        run(module=module)
    assert run(module=module, key="share") == [0.75, 0, None]


def test_an_edited_script_has_another_fingerprint(script):
    metric = build(EvaluateModule, module=script())
    before = metric.fingerprint()
    script("share")
    assert metric.fingerprint() not in (before, "")


def test_failures_name_the_module(script, tmp_path):
    with pytest.raises(CofactError, match=r"absent\.py: there is no such file"):
        run(module=str(tmp_path / "absent.py"))
    with pytest.raises(CofactError, match=r"shared_words\.py failed on 'a'"):
        run(module=script("1 / 0"))
