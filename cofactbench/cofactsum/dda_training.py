"""Fitting DDA's predictor. Everything else is frozen, so features are extracted once and the problem is convex."""

from __future__ import annotations

import math
import random
import warnings
from base64 import b64decode, b64encode
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.preprocessing import StandardScaler

from cofactbench.cofactsum import dda
from cofactbench.errors import CofactError
from cofactbench.hardware import halving
from cofactbench.records import Example
from cofactbench.training.negatives import low_confidence_negatives

if TYPE_CHECKING:
    from cofactbench.cofactsum.system import CoFactSum

_Item: TypeAlias = tuple[str, list[int], list[int]]  # a document, a negative's tokens, and the sampled positions

_POSITIONS_PER_DOCUMENT = 4
_INVERSE_PENALTIES = (1e-4, 1e-3, 1e-2, 1e-1, 1.0)


@dataclass(frozen=True)
class Rows:
    features: NDArray[np.float32]
    labels: NDArray[np.bool_]
    documents: NDArray[np.int64]

    def fold(self, *folds: int) -> Rows:
        """The rows of the documents in these of five folds."""
        chosen = np.isin(self.documents % 5, folds)
        return Rows(self.features[chosen], self.labels[chosen], self.documents[chosen])

    @property
    def mixed(self) -> bool:
        return bool(self.labels.any() and not self.labels.all())


def train_predictor(system: CoFactSum) -> tuple[dda.Predictor, dict[str, Any]]:
    rng = random.Random(system.task.seed)
    rows = _extract(system, _negatives(system, rng), rng)
    if not rows.fold(0, 1, 2).mixed or not len(rows.fold(3).labels):
        raise CofactError(
            f"DDA has too little to learn from: {len(set(rows.documents))} training articles gave a negative, and "
            f"{rows.labels.sum()} of their {len(rows.labels)} sampled tokens differ from the reference. "
            "Train on more articles, raise negatives.threshold, or set dda=false."
        )
    return fit_predictor(rows)


def _negatives(system: CoFactSum, rng: random.Random) -> list[tuple[Example, str]]:
    """One negative each from as many random training articles as the positions need."""
    wanted = math.ceil(system.settings.predictor.positions / _POSITIONS_PER_DOCUMENT)
    waiting = rng.sample(system.task.train, len(system.task.train))
    found: list[tuple[Example, str]] = []
    while waiting and len(found) < wanted:
        count = max(wanted - len(found), 32)
        examples, waiting = waiting[:count], waiting[count:]
        negatives = low_confidence_negatives(system, [e.document for e in examples], system.settings.negatives)
        found += [(example, rng.choice(texts)) for example, texts in zip(examples, negatives, strict=True) if texts]
    return found[:wanted]


def _extract(system: CoFactSum, negatives: list[tuple[Example, str]], rng: random.Random) -> Rows:
    backbone, settings = system.backbone, system.settings
    width = backbone.config.d_model
    each = math.ceil(settings.predictor.positions / max(len(negatives), 1))
    first = int(backbone.special.forced_bos is not None)  # decoding never consults DDA at a forced token
    items, labels, documents = [], [], []
    for number, (example, negative) in enumerate(negatives):
        ((target, spans),) = backbone.targets_with_spans([negative], 2 * settings.negatives.max_new_tokens)
        positions = rng.sample(range(first, len(target)), min(each, len(target) - first))
        inconsistent = dda.token_labels(negative, example.reference or "", spans)
        items.append((example.document, target, positions))
        labels += [inconsistent[position] for position in positions]
        documents += [number] * len(positions)

    def run(batch: list[_Item]) -> list[str]:
        """Each item's h and h', from which the other features follow."""
        texts, targets, positions = zip(*batch, strict=True)
        sources = backbone.sources(texts)
        important = system.important(sources) if system.important else None
        states = dda.features_at(backbone, sources, targets, positions, settings.rho, important)[:, : 2 * width]
        return [b64encode(rows.numpy().tobytes()).decode() for rows in states.cpu().split(list(map(len, positions)))]

    def compute(chunk: list[_Item]) -> list[str]:
        size = max(1, system.context.chunk_size // 4 // each)
        return [text for start in range(0, len(chunk), size) for text in halving(run, chunk[start : start + size])]

    stage = ("dda-states", 1, settings.masking, settings.rho, system.source_settings)
    stored = system.context.cached(stage, items, compute, [system.backbone_name], "Extracting DDA's features")
    states = np.frombuffer(bytearray().join(map(b64decode, stored)), np.float32).reshape(-1, 2, width)
    features = dda.features(*torch.from_numpy(states).unbind(1)).numpy()
    return Rows(features, np.array(labels, dtype=bool), np.array(documents, dtype=np.int64))


def fit_predictor(rows: Rows) -> tuple[dda.Predictor, dict[str, Any]]:
    """Of five folds of documents, three fit, one chooses the penalty and one reports. The final fit uses all."""
    width = rows.features.shape[1]
    penalty, inconsistency = _held_out(rows, width)
    report: dict[str, Any] = {
        "negatives": len(set(rows.documents)),
        "positions": len(rows.labels),
        "share labelled inconsistent": float(rows.labels.mean()),
        "inverse penalty": penalty,
    }
    if (test := rows.fold(4)).mixed:
        strength = dda.smooth(torch.from_numpy(inconsistency)).numpy()
        report |= {
            "held-out AUC": float(roc_auc_score(test.labels, inconsistency)),
            "held-out AUC of h alone": float(roc_auc_score(test.labels, _held_out(rows, width // 4)[1])),
            "held-out strength, mean": float(strength.mean()),
            "held-out strength, 10th, 50th and 90th percentiles": np.percentile(strength, [10, 50, 90]).tolist(),
        }
    return _fit(rows, width, penalty), report


def _held_out(rows: Rows, width: int) -> tuple[float, NDArray[np.float32]]:
    """On the first `width` features: the best inverse penalty, and its predictions for the reporting fold."""

    def predict(predictor: dda.Predictor, fold: int) -> NDArray[np.float32]:
        return predictor.inconsistency(torch.from_numpy(rows.fold(fold).features[:, :width])).numpy()

    fits = {penalty: _fit(rows.fold(0, 1, 2), width, penalty) for penalty in _INVERSE_PENALTIES}
    best = min(fits, key=lambda c: log_loss(rows.fold(3).labels, predict(fits[c], 3), labels=[False, True]))
    return best, predict(fits[best], 4)


def _fit(rows: Rows, width: int, inverse_penalty: float) -> dda.Predictor:
    """Logistic regression on standardised features, folded back into one linear layer on the raw ones."""
    scaler = StandardScaler()
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = LogisticRegression(C=inverse_penalty, max_iter=500)
        model.fit(scaler.fit_transform(rows.features[:, :width]), rows.labels)
    weight = model.coef_[0] / scaler.scale_
    bias = float(model.intercept_[0] - weight @ scaler.mean_)
    return dda.Predictor(torch.tensor(np.stack([0 * weight, weight])).float(), torch.tensor([0.0, bias]))
