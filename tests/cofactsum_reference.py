"""CoFactSum's equations written out on the stock transformers model: one hypothesis at a time, and no cache."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import torch
from transformers import LogitsProcessor, LogitsProcessorList

from generate_reference import generate


def top_k(rho, length):
    return max(1, math.floor(Fraction(str(rho)) * length))


def forward(model, source, prefix):
    """The last position's logits, decoder state, and cross-attention averaged over layers and heads."""
    states = []
    hook = model.get_decoder().register_forward_hook(lambda module, inputs, output: states.append(output[0]))
    ids, prefix = (torch.tensor([row], device=model.device) for row in (source, prefix))
    output = model(ids, decoder_input_ids=prefix, use_cache=False, output_attentions=True)
    hook.remove()
    attention = torch.stack(output.cross_attentions)[:, 0, :, -1].mean((0, 1))
    return output.logits[0, -1], states[0][0, -1], attention


@dataclass
class Equations:
    """A part that is None is off. `important` holds a static strategy's positions."""

    model: Any
    mask_id: int
    alpha: float = 0.0
    beta: float = 0.0
    rho: float = 0.1
    ict_model: Any = None
    head: Any = None
    space: str = "logit"
    mask_scope: str = "best"
    important: Any = None

    def masked(self, source, prefix):
        """x', for the step after `prefix`."""
        if self.important:
            chosen = self.important(source)
        else:
            attention = forward(self.model, source.ids, prefix)[2].tolist()
            own = [place for place, maskable in enumerate(source.maskable) if maskable]
            chosen = sorted(own, key=lambda place: -attention[place])[: top_k(self.rho, len(own))]
        return [self.mask_id if place in chosen else token for place, token in enumerate(source.ids)]

    def features(self, source, prefix, masked):
        h, h_masked = forward(self.model, source.ids, prefix)[1], forward(self.model, masked, prefix)[1]
        return torch.cat([h, h_masked, h * h_masked, h - h_masked])

    def scores(self, source, prefix, masked):
        z, z_ecm = forward(self.model, source.ids, prefix)[0], forward(self.model, masked, prefix)[0]
        z_ict = forward(self.ict_model, source.ids, prefix)[0] if self.beta else torch.zeros_like(z)
        s = 1.0
        if self.head:
            weight, bias = self.head
            q = float((weight @ self.features(source, prefix, masked) + bias).softmax(0)[1])
            s = 1.0 if q > 0.5 else 1 - (2 * q - 1) ** 2
        if self.space == "logit":
            return (z - s * (self.alpha * z_ecm + self.beta * z_ict)).log_softmax(0)
        p, p_ecm, p_ict = z.softmax(0), z_ecm.softmax(0), z_ict.softmax(0)
        return (p - s * (self.alpha * p_ecm + self.beta * p_ict)).clamp(min=1e-12).log()

    def search(self, backbone, source, options):
        """Each final beam's tokens under transformers' own search, and the scores after every prefix that it tried."""
        processor = _Processor(self, source, options, backbone.special)
        beams = generate(self.model, backbone, [source], options, logits_processor=LogitsProcessorList([processor]))
        return beams[0], processor.seen


class _Processor(LogitsProcessor):
    """Replaces the model's scores, and keeps the bans and forced tokens that `generate` has already applied."""

    def __init__(self, equations, source, options, special):
        self.equations, self.source, self.seen = equations, source, {}
        self.forced = {1: special.forced_bos, options.max_new_tokens: special.forced_eos}

    def __call__(self, input_ids, scores):
        prefixes = input_ids.tolist()  # best first
        if self.forced.get(len(prefixes[0])) is not None:
            return scores
        shared = self.equations.masked(self.source, prefixes[0])
        for prefix in prefixes:
            masked = shared if self.equations.mask_scope == "best" else self.equations.masked(self.source, prefix)
            self.seen[tuple(prefix[1:])] = self.equations.scores(self.source, prefix, masked)
        rows = torch.stack([self.seen[tuple(prefix[1:])] for prefix in prefixes])
        return rows.masked_fill(scores.isinf(), -torch.inf)
