"""CoFactSum's decoding equals its equations written out."""

from dataclasses import replace
from functools import cache

import pytest
import torch

import tiny_models as tiny
from cofactbench.cofactsum.ecm import Masker
from cofactbench.cofactsum.scorer import CoFactSumScorer
from cofactbench.decoding.batching import decode
from cofactbench.decoding.options import Search
from cofactbench.decoding.search import search
from cofactsum_cases import assert_equal_searches, both
from cofactsum_reference import forward

GREEDY = Search(num_beams=1, min_new_tokens=3, max_new_tokens=8)
BEAMS = Search(num_beams=3, min_new_tokens=2, max_new_tokens=6, no_repeat_ngram_size=2, length_penalty=0.8)
VARIANTS = {
    "all": {},
    "probabilities": {"space": "prob", "alpha": 0.1, "beta": 0.05},
    "no DDA": {"dda": False},
    "no ECM": {"alpha": 0},
    "no ICT": {"beta": 0},
    "ECM alone": {"beta": 0, "dda": False},
    "ICT alone": {"alpha": 0, "dda": False},
    "nothing": {"alpha": 0, "beta": 0},
    "a mask per beam": {"mask_scope": "beam"},
    "static": {"static": True},
}


@cache
def ict_model(family):
    return tiny.other_decoder(tiny.model(family, 0))


def case(family, **settings):
    backbone = tiny.backbone(family, prompt="w1 w2 " if "t5" in family else "")
    return backbone, *both(backbone, tiny.model(family, 0), ict_model(family), **settings)


@pytest.mark.parametrize("options", [GREEDY, BEAMS], ids=["greedy", "beams"])
@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("family", ["pegasus", "bart", "flan-t5"])
def test_equals_the_equations(family, variant, options):
    assert_equal_searches(*case(family, **VARIANTS[variant]), tiny.documents(2, len(variant)), options)


@pytest.mark.parametrize("family", ["pegasus", "t5"])
def test_equals_the_equations_while_caches_are_pruned_and_documents_end(family):
    assert_equal_searches(*case(family), tiny.documents(3, 5), Search(num_beams=4, min_new_tokens=9, max_new_tokens=14))


class EncoderKeysInCrossAttention(CoFactSumScorer):
    """The authors' first defect: from the second step, ECM reads the encoder's self-attention keys and values."""

    def admit(self, sources):
        super().admit(sources)
        encode, backbone = self.ecm.masker.encode, self.backbone

        def defective(masks):
            memory = encode(masks)
            if self.ecm.tree.depth:
                memory._projected = {
                    id(reader): layer.heads.split(layer.queries_keys_values(memory.states), 3)[1:]
                    for layer, reader in zip(backbone.encoder.layers, backbone.decoder.layers, strict=True)
                }
            return memory

        self.ecm.masker.encode = defective


class IctOnTheBaseCache(CoFactSumScorer):
    """Their second: ICT's decoder runs on the base decoder's cache."""

    def admit(self, sources):
        super().admit(sources)
        self.ict._cache = self.base._cache


class StaleEncoding(CoFactSumScorer):
    """What a cached cross-attention does silently: the first step's x' serves every step."""

    def admit(self, sources):
        super().admit(sources)
        encode, first = self.ecm.masker.encode, []
        self.ecm.masker.encode = lambda masks: (first or first.append(encode(masks)) or first)[0]


@pytest.mark.parametrize("defect", [EncoderKeysInCrossAttention, IctOnTheBaseCache, StaleEncoding])
def test_the_comparison_catches_a_cache_defect(defect):
    arguments = *case("pegasus"), tiny.documents(1, 3), GREEDY
    assert_equal_searches(*arguments)
    with pytest.raises(AssertionError):
        assert_equal_searches(*arguments, scorer=defect)


@pytest.mark.parametrize(("settings", "passes"), [({}, 5), ({"alpha": 0}, 5), ({"static": True}, 1)])
def test_the_source_is_encoded_again_at_every_free_step(monkeypatch, settings, passes):
    calls, encode = [], Masker.encode
    monkeypatch.setattr(Masker, "encode", lambda self, masks: calls.append(masks) or encode(self, masks))
    backbone, method, _ = case("bart", **settings)  # its first and last tokens are forced
    options = Search(min_new_tokens=7, max_new_tokens=7)
    decode(backbone, tiny.documents(1), options, lambda backbone: CoFactSumScorer(backbone, method))
    assert len(calls) == passes


def test_only_the_documents_own_tokens_are_masked():
    backbone = tiny.backbone("bart", prompt="w1 w2 ")
    sources = backbone.sources(["w3 unknown w4 w5 w6 w7", "w8", ""])
    attention = torch.arange(10.0, 0, -1).expand(3, 1, -1)
    masks = Masker(backbone, sources, 0.5).most_attended(attention)
    assert [row.nonzero().flatten().tolist() for row in masks[:, 0]] == [[3, 4, 5], [3], []]


def test_the_trace_shows_the_masks_and_strengths_of_the_equations():
    backbone, method, equations = case("flan-t5")
    documents = tiny.documents(3, 1)
    results = decode(backbone, documents, GREEDY, lambda backbone: CoFactSumScorer(backbone, method))
    for source, result in zip(backbone.sources(documents), results, strict=True):
        tokens, trace = [0, *result.hypotheses[0].tokens], result.summary.details["trace"]
        assert len(trace) == len(tokens) - 1
        for step, entry in enumerate(trace, 1):
            masked = equations.masked(source, tokens[:step])
            assert int(entry["masked"], 16) == sum(1 << i for i, t in enumerate(masked) if t == backbone.mask_id)
            weight, bias = equations.head
            q = (weight @ equations.features(source, tokens[:step], masked) + bias).softmax(0)[1].item()
            assert entry["strength"] == pytest.approx(1 if q > 0.5 else 1 - (2 * q - 1) ** 2, abs=2e-3)


@pytest.mark.parametrize("scope", ["best", "beam"])
@pytest.mark.parametrize("family", ["pegasus", "bart", "flan-t5"])
def test_the_fast_variant_is_the_stock_model_on_the_first_mask_with_later_tokens_hidden(family, scope):
    backbone, method, equations = case(family, beta=0, dda=False, mask_scope=scope)
    sources, model, first = backbone.sources(tiny.documents(3, 2)), equations.model, int(family == "bart")
    scorer = CoFactSumScorer(backbone, replace(method, fast=True))
    options = GREEDY if scope == "best" else BEAMS
    for source, (best, *_) in zip(sources, search(scorer, sources, options), strict=True):
        tokens, cache = [backbone.special.start, *best.tokens], None
        masked = torch.tensor([equations.masked(source, tokens[: first + 1])])
        encoded = model.get_encoder()(masked)
        for step in range(min(len(best.tokens), options.max_new_tokens - 1)):
            now = torch.tensor([equations.masked(source, tokens[: max(step, first) + 1])])
            visible = (now != backbone.mask_id) | (masked == backbone.mask_id)
            output = model(
                None, visible.long(), torch.tensor([[tokens[step]]]), encoder_outputs=encoded, past_key_values=cache
            )
            cache, z = output.past_key_values, forward(model, source.ids, tokens[: step + 1])[0]
            expected = (z - 0.3 * output.logits[0, 0]).log_softmax(0)[tokens[step + 1]].item()
            assert step < first or best.token_scores[step] == pytest.approx(expected, abs=5e-3)
