"""DDA's labels, its training features and its fit."""

import re

import numpy as np
import pytest
import torch

import tiny_models as tiny
from cofactbench.cofactsum import dda
from cofactbench.cofactsum.dda_training import Rows, fit_predictor
from cofactbench.cofactsum.ecm import Masker
from cofactsum_cases import every_third
from cofactsum_reference import Equations


def labelled(negative, reference, pattern=r"\w{1,3}|\S"):
    pieces = list(re.finditer(pattern, negative))
    labels = dda.token_labels(negative, reference, [*(piece.span() for piece in pieces), (0, 0)])
    assert labels[-1] is False  # EOS
    return [piece[0] for piece, label in zip(pieces, labels, strict=False) if label]


def test_whole_words_are_compared_and_each_subword_takes_its_words_label():
    assert labelled("Police in Leeds arrested 35 people.", "POLICE in Leith arrested 3.5 people.") == [
        "Lee",
        "ds",
        "35",
    ]


def test_a_subword_that_carries_its_space_belongs_to_the_next_word():
    assert labelled("rain fell hard", "rain came hard", r" ?\w{1,3}") == [" fel", "l"]


def test_frequent_words_are_never_treated_as_junk():
    assert labelled("x " + "the " * 300, "y " + "the " * 300) == ["x"]


def test_the_strength_is_eq_14():
    assert dda.smooth(torch.tensor([0, 0.25, 0.5, 0.51, 1])).tolist() == [0, 0.75, 1, 1, 1]


def assert_features_are_those_of_decoding(family, static=False):
    backbone = tiny.backbone(family)
    equations = Equations(tiny.model(family, 0), backbone.mask_id, rho=0.2, important=every_third if static else None)
    sources, targets = backbone.sources(tiny.documents(2, 4)), [[20, 31, 42, 53, 1], [60, 70, 1]]
    positions, expected = [[0, 4, 2], [1]], []
    for source, target, chosen in zip(sources, targets, positions, strict=True):
        prefixes = [[backbone.special.start, *target[:position]] for position in chosen]
        expected += [equations.features(source, prefix, equations.masked(source, prefix)) for prefix in prefixes]
    important = [[place in every_third(s) for place in range(len(s.ids))] for s in sources] if static else None
    ours = dda.features_at(backbone, sources, targets, positions, 0.2, important)
    assert torch.allclose(ours, torch.stack(expected), atol=2e-3)


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_training_features_are_those_that_decoding_sees(family, static):
    assert_features_are_those_of_decoding(family, static)


def test_the_comparison_catches_the_union_of_all_steps_masks(monkeypatch):
    """The third defect of the authors' code."""
    own = Masker.most_attended
    monkeypatch.setattr(Masker, "most_attended", lambda self, attention: own(self, attention).any(0) & self.maskable)
    with pytest.raises(AssertionError):
        assert_features_are_those_of_decoding("pegasus")


def test_the_fit_recovers_a_known_rule_and_reports_h_alone_at_chance():
    rng = np.random.default_rng(0)
    features = (rng.normal(size=(3000, 8)) * 20 + 5).astype(np.float32)
    truth = 1 / (1 + np.exp(-(features[:, 6] - 5) / 10 - 0.5))  # reads h - h' only
    predictor, report = fit_predictor(Rows(features, rng.random(3000) < truth, np.arange(3000) // 4))
    assert np.abs(predictor.inconsistency(torch.from_numpy(features)).numpy() - truth).mean() < 0.03
    assert report["held-out AUC"] > 0.8
    assert report["held-out AUC of h alone"] == pytest.approx(0.5, abs=0.07)
