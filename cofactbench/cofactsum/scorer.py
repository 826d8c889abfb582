"""One decoding step of CoFactSum (Algorithm 1)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from torch import Tensor

from cofactbench.cofactsum import dda
from cofactbench.cofactsum.ecm import DynamicEcm, FastEcm, Masker, StaticEcm
from cofactbench.cofactsum.trace import Trace
from cofactbench.decoding.backbone import Backbone, Source
from cofactbench.decoding.scorer import Hypothesis, Scorer, Survivors
from cofactbench.decoding.stacks import Decoder
from cofactbench.decoding.tree import Branch

_PROBABILITY_FLOOR = 1e-12


@dataclass(frozen=True)
class Method:
    """A part that is `None`, or has the weight 0, is not run."""

    alpha: float
    beta: float
    rho: float
    ict: Decoder | None = None
    predictor: dda.Predictor | None = None
    space: Literal["logit", "prob"] = "logit"
    mask_scope: Literal["best", "beam"] = "best"
    important: Callable[[Sequence[Source]], Sequence[Sequence[bool]]] | None = None
    """A static strategy, in place of the most attended tokens."""
    fast: bool = False


def debias(logits: Tensor, biases: Sequence[tuple[Tensor, Tensor]], space: str) -> Tensor:
    """Eq. 13, for pairs of a weight (s * alpha, s * beta) and that branch's logits.

    `prob` is the equation as printed; `logit` is what the authors' code computes.
    """
    total = logits.softmax(-1) if space == "prob" else logits
    for weight, bias in biases:
        total = torch.addcmul(total, -weight[..., None], bias.softmax(-1) if space == "prob" else bias)
    return total.clamp(min=_PROBABILITY_FLOOR).log() if space == "prob" else total.log_softmax(-1)


class CoFactSumScorer(Scorer):
    def __init__(self, backbone: Backbone, method: Method) -> None:
        super().__init__(backbone)
        self.method = method

    def admit(self, sources: Sequence[Source]) -> None:
        method, memory = self.method, self.backbone.encode(sources)
        self.ict = Branch(method.ict, replace(memory)) if method.ict and method.beta else None
        self.base = Branch(self.backbone.decoder, memory)
        self.ecm: DynamicEcm | FastEcm | StaticEcm | None = None
        if method.alpha or (self.ict and method.predictor):  # DDA reads h' even where alpha is 0
            masker = Masker(self.backbone, sources, method.rho)
            if method.important:
                self.ecm = StaticEcm(masker, method.important(sources))
            else:
                self.ecm = FastEcm(masker) if method.fast else DynamicEcm(masker)
                memory.watched = 1 if method.mask_scope == "best" else 2**31
        self.trace = Trace(self.backbone, sources)

    def step(self, tokens: Tensor, parents: Tensor) -> Tensor:
        method, decoder = self.method, self.backbone.decoder
        states = self.base.states(tokens, parents)
        strength, masks, biases = torch.ones_like(tokens, dtype=torch.float32), None, []
        if self.ecm:
            masked_states, masks = self.ecm.step(tokens, parents, self.base.memory.attention)
            if method.predictor:
                strength = dda.smooth(method.predictor.inconsistency(dda.features(states, masked_states)))
            if method.alpha:
                biases.append((strength * method.alpha, decoder.logits(masked_states)))
        if self.ict:
            biases.append((strength * method.beta, self.ict.logits(tokens, parents)))
        logits = decoder.logits(states)
        scores = debias(logits, biases, method.space)
        self.trace.record(strength * bool(biases), masks, logits, scores)
        return scores

    def skip(self, tokens: Tensor, parents: Tensor) -> None:
        self.base.states(tokens, parents)
        if self.ecm:
            self.ecm.skip(tokens, parents)
        if self.ict:
            self.ict.states(tokens, parents)
        self.trace.skip()

    def retire(self, survivors: Survivors) -> None:
        for part in (self.base, self.ecm, self.ict, self.trace):
            if part:
                part.retire(survivors)

    def details(self, document: int, hypothesis: Hypothesis) -> Mapping[str, Any]:
        return self.trace.of(document, hypothesis)
