"""CAD and PMI against transformers' own forward pass and beam search."""

from functools import partial

import pytest
import torch
from transformers import LogitsProcessor

import tiny_models
from cofactbench import BlindContrast, Search, decode
from cofactbench_baselines.cad import context_aware
from cofactbench_baselines.pmi import conditional_pmi


def cad_written_out(log_p, log_blind):
    return torch.log_softmax(1.5 * log_p - 0.5 * log_blind, -1)


def pmi_written_out(log_p, log_blind):
    entropy = torch.distributions.Categorical(logits=log_p).entropy()
    return torch.where(entropy[:, None] >= 2.5, log_p - 0.3 * log_blind, log_p)


METHODS = {
    "cad": (partial(context_aware, alpha=0.5), cad_written_out),
    "pmi": (partial(conditional_pmi, weight=0.3, tau=2.5), pmi_written_out),
}


class Literal(LogitsProcessor):
    """Recomputes both branches from nothing at each step. What `generate` has forced or banned stays so."""

    def __init__(self, model, source, empty, formula):
        self.model, self.inputs, self.formula = model, (source, empty), formula

    def __call__(self, prefixes, scores):
        if (scores.isfinite().sum(-1) == 1).all():
            return scores
        logits = [self.model(ids.expand(len(prefixes), -1), decoder_input_ids=prefixes).logits for ids in self.inputs]
        return self.formula(*(z[:, -1].log_softmax(-1) for z in logits)).masked_fill(scores.isinf(), -torch.inf)


@pytest.mark.parametrize("family", tiny_models.FAMILIES)
@pytest.mark.parametrize("method", METHODS)
def test_search_equals_generate_with_the_equation_written_out(family, method):
    combine, formula = METHODS[method]
    backbone, model = tiny_models.backbone(family, prompt="w1 w2 "), tiny_models.model(family)
    documents, search = tiny_models.documents(3), Search(num_beams=3, max_new_tokens=8)
    results = decode(backbone, documents, search, partial(BlindContrast, combine=combine))
    for document, result in zip(documents, results, strict=True):
        source, empty = (backbone.tokenizer(f"w1 w2 {text}", return_tensors="pt").input_ids for text in (document, ""))
        processors = [Literal(model, source, empty, formula)]
        expected = model.generate(source, num_beams=3, max_new_tokens=8, logits_processor=processors)
        assert result.hypotheses[0].tokens == expected[0, 1:].tolist()


def test_pmi_changes_only_uncertain_steps():
    logits, blind = torch.tensor([[9.0, 0, 0], [0.0, 0, 0]]), torch.tensor([[2.0, 1, 0]] * 2)
    scores = conditional_pmi(logits, blind, weight=0.5, tau=1.0)
    torch.testing.assert_close(scores[0], logits[0].log_softmax(-1))
    torch.testing.assert_close(scores[1], logits[1].log_softmax(-1) - 0.5 * blind[1].log_softmax(-1))


def test_weights_of_zero_are_plain_decoding(flags, summaries):
    def texts(settings):
        found = summaries("cad,pmi", flags(settings=settings))
        return [[item["summary"] for item in found[name]] for name in ("backbone", "cad", "pmi")]

    plain, cad, pmi = texts({"cad.alpha": 0, "pmi.lambda": 0})
    assert plain == cad == pmi
    plain, cad, pmi = texts({"cad.alpha": 3, "pmi.lambda": 1, "pmi.tau": 0})
    assert cad != plain != pmi
