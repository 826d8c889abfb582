"""FactCC, SummaC and the entailment stage. Formats and label orders are those of the makers' code."""

import numpy as np
import pytest
import torch
import transformers

from cofactbench import NOTHING_TO_CHECK, SOURCE_CUT, CofactError
from cofactbench_metrics import summac
from cofactbench_metrics.factcc import FactCC
from cofactbench_metrics.stages import entail as stage
from cofactbench_metrics.stages.entail import COMPACT_NLI, Entailment, entail, label_order
from cofactbench_metrics.stages.text import sentences
from cofactbench_metrics.summac import SummaC, convolved, zero_shot
from metric_kit import ARTICLE, FILLER, build, scores, tiny_albert, tiny_bert, values

SUMMARY = "Varga left Paris. The bridge opened in May."


def probabilities(model, tokenizer, first, second, limit):
    """[CLS] first [SEP] second [SEP], in segments 0 and 1, the longer side cut."""
    one, two = (tokenizer.encode(text, add_special_tokens=False) for text in (first, second))
    while len(one) + len(two) > limit - 3:
        (one if len(one) > len(two) else two).pop()
    ids = [tokenizer.cls_token_id, *one, tokenizer.sep_token_id, *two, tokenizer.sep_token_id]
    segments = [0] * (len(one) + 2) + [1] * (len(two) + 1)
    with torch.inference_mode():
        return model(torch.tensor([ids]), token_type_ids=torch.tensor([segments])).logits[0].softmax(0).tolist()


@pytest.mark.parametrize("source", [ARTICLE, FILLER * 120 + ARTICLE], ids=["short", "long"])
def test_factcc_reads_source_then_claim_and_index_0_is_correct(context, tmp_path, source):
    name, model, tokenizer = tiny_bert(tmp_path / "factcc")
    whole, *each = (probabilities(model, tokenizer, source, c, 512)[0] for c in (SUMMARY, *sentences(SUMMARY)))
    expected = {
        ("summary", "probability"): whole,
        ("summary", "label"): float(whole > 0.5),
        ("sentence", "probability"): np.mean(each),
        ("sentence", "label"): np.mean(np.array(each) > 0.5),
    }
    for (unit, output), value in expected.items():
        [score] = scores(build(FactCC, "paper", model=name, unit=unit, output=output), context, (source, SUMMARY))
        assert score.value == pytest.approx(value, abs=1e-5)
        assert score.flags == (() if source == ARTICLE else (SOURCE_CUT,))


def test_summac_gives_albert_segment_ids_and_reads_vitaminc_labels(context, tmp_path):
    name, model, tokenizer = tiny_albert(tmp_path / "albert")
    image = np.array(  # [summary sentence, source sentence, (entail, contradict, neutral)]
        [[probabilities(model, tokenizer, a, b, 500) for a in sentences(ARTICLE)] for b in sentences(SUMMARY)]
    )
    pair = (f"{ARTICLE} Too short.", f"{SUMMARY} He died.")
    zs = (image[..., 0].max(1) - image[..., 1].max(1)).mean()
    assert values(build(SummaC, "paper", model=name, variant="zs"), context, pair) == [pytest.approx(zs, abs=1e-5)]
    counts = np.array([np.histogram(row, bins=[*summac._EDGES, 1])[0] for row in image[..., 0]])
    conv = 1 / (1 + np.exp(1.617302 * (counts @ summac._WEIGHTS + 0.631759).mean() + 0.371186))
    assert values(build(SummaC, "paper", model=name), context, pair) == [pytest.approx(conv)]


def test_summac_worked_values():
    rows = [[Entailment(0.992, 0.006, 0.002)]]
    assert (round(zero_shot(rows), 2), round(convolved(rows), 2)) == (0.99, 0.87)
    assert convolved([[Entailment(0.99, 0, 0)]]) == convolved(rows) < convolved([[Entailment(1, 0, 0)]])
    assert convolved(rows * 10 + [[Entailment(0, 0, 1)]]) == pytest.approx(convolved(rows))
    assert zero_shot([[Entailment(0.9, 0.1, 0), Entailment(0, 0.3, 0.7)]]) == pytest.approx(0.2)


def test_summac_flags_what_it_did_not_read(context, tmp_path):
    name, *_ = tiny_albert(tmp_path / "albert")
    pairs = [(FILLER * 50, SUMMARY), (FILLER * 50 + ARTICLE, SUMMARY), (ARTICLE, "He died.")]
    for variant, lowest in (("conv", 0), ("zs", -1)):
        found = scores(build(SummaC, "paper", model=name, variant=variant), context, *pairs)
        assert [score.flags for score in found] == [(), (SOURCE_CUT,), (NOTHING_TO_CHECK,)]
        assert found[2].value == lowest


@pytest.mark.parametrize(
    ("labels", "order"),
    [
        (("CONTRADICTION", "NEUTRAL", "ENTAILMENT"), ("contradiction", "neutral", "entailment")),
        (("entailment", "not_entailment"), ("entailment", "neutral")),
        (("INCORRECT", "CORRECT"), ("contradiction", "entailment")),
    ],
)
def test_label_order_comes_from_the_configuration(tmp_path, labels, order):
    assert label_order(tiny_bert(tmp_path / "model", labels)[0]) == order


def test_unnamed_labels_are_refused_unless_the_checkpoint_is_known(context, tmp_path, monkeypatch):
    name, *_ = tiny_bert(tmp_path / "model", ("LABEL_0", "LABEL_1", "LABEL_2"))
    with pytest.raises(CofactError, match="Cannot tell which output"):
        build(SummaC, model=name).prepare(context)
    monkeypatch.setattr(stage, "read_config", lambda _: {})
    assert label_order(summac.ALBERT) == ("entailment", "contradiction", "neutral")


def test_a_classifier_without_its_head_is_refused(context, tmp_path):
    name, *_ = tiny_bert(tmp_path / "model", model_class=transformers.BertModel)
    with pytest.raises(CofactError, match="lacks weights"):
        scores(build(FactCC, model=name), context, (ARTICLE, SUMMARY))


@pytest.mark.parametrize(
    "model",
    [
        COMPACT_NLI,
        pytest.param("cross-encoder/nli-deberta-v3-base", marks=pytest.mark.slow),
        pytest.param("facebook/bart-large-mnli", marks=pytest.mark.slow),
    ],
)
def test_real_checkpoints_tell_a_copy_from_its_negation(warm, model):
    text = "The bridge closed on Monday."
    copy, negation = entail(warm, model, [(text, text), (text, "The bridge did not close on Monday.")])
    assert min(copy.entailment, negation.contradiction) > 0.9
