"""Our CoFactSum beside the written-out equations, on any device."""

import pytest
import torch

from cofactbench.cofactsum.dda import Predictor
from cofactbench.cofactsum.scorer import CoFactSumScorer, Method
from cofactbench.decoding.backbone import Backbone
from cofactbench.decoding.search import search
from cofactsum_reference import Equations


def every_third(source):
    return [place for place, own in enumerate(source.maskable) if own and place % 3 == 0]


def both(backbone, model, ict_model, alpha=0.3, beta=0.2, rho=0.25, dda=True, static=False, **choices):
    """The same method as our `Method` and as `Equations`."""
    generator, width = torch.Generator().manual_seed(0), 4 * model.config.d_model
    head = [(torch.randn(shape, generator=generator) / width**0.5).to(model.device) for shape in ((2, width), (2,))]

    def important(sources):
        return [[place in every_third(source) for place in range(len(source.ids))] for source in sources]

    ict, predictor = Backbone(ict_model, backbone.tokenizer).decoder, Predictor(*head) if dda else None
    ours = Method(alpha, beta, rho, ict, predictor, **choices, important=important if static else None)
    theirs = Equations(model, backbone.mask_id, alpha, beta, rho, ict_model, head if dda else None, **choices)
    theirs.important = every_third if static else None
    return ours, theirs


def assert_equal_searches(backbone, method, equations, documents, options, scorer=CoFactSumScorer):
    """A batch of ours against the equations on each document alone: every final beam, and every token's score."""
    sources = backbone.sources(documents)
    for source, found in zip(sources, search(scorer(backbone, method), sources, options), strict=True):
        beams, scores = equations.search(backbone, source, options)
        assert [hypothesis.tokens for hypothesis in found] == beams
        for hypothesis in found:
            for place, token in enumerate(hypothesis.tokens):
                if (expected := scores.get(tuple(hypothesis.tokens[:place]))) is not None:
                    assert hypothesis.token_scores[place] == pytest.approx(float(expected[token]), abs=5e-3)
