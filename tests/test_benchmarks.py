"""The benchmark's peers compute what we compute, so that its ratios compare like with like."""

import copy

import pytest

import tiny_models as tiny
from benchmarks import peers
from cofactbench.cofactsum import ict
from cofactbench.cofactsum.scorer import CoFactSumScorer
from cofactbench.decoding.options import Search
from cofactbench.decoding.search import search
from cofactsum_cases import both


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_logits_processor_gives_our_summaries(family):
    backbone, model, options = tiny.backbone(family), tiny.model(family, 0), Search(3, 1.0, 8, 8, 2)
    second = tiny.other_decoder(model)
    method, _ = both(backbone, model, second)
    sources = backbone.sources(tiny.documents(2))
    for source, found in zip(sources, search(CoFactSumScorer(backbone, method), sources, options), strict=True):
        peer = peers.CoFactSumProcessor(model, copy.deepcopy(model), second, backbone, source, method)
        assert peer.generate(options) == found[0].tokens


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_stock_models_ict_loss_is_ours(family):
    backbone = tiny.backbone(family)
    sources, targets = backbone.sources(tiny.documents(3)), backbone.targets(tiny.documents(3, 1), 9)
    log_probs = ict.stream_log_probs(backbone, backbone.encode(sources), targets, 0.25)
    ids, mask = backbone.pad([s.ids for s in sources]), backbone.pad([[1] * len(s.ids) for s in sources], 0)
    theirs = peers.ict_loss(tiny.model(family, 0), ids, mask, backbone.pad(targets, -100), 0.25)
    assert theirs.item() == pytest.approx(
        ict.ict_loss(*log_probs, ict.Weights(), sum(map(len, targets)))["loss"].item(), rel=1e-4
    )
