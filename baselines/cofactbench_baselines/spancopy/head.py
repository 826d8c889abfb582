"""SpanCopy's head: one softmax over the vocabulary and the source's mentions.

Shapes: D documents, M mentions, S source tokens, Q decoder positions, V the vocabulary, d the model's width.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from cofactbench import Backbone
from cofactbench_baselines.spancopy.mentions import Mention

HEAD_FILE = "copy_head.safetensors"
_CLOSED_GATE = -3.0  # a gate near a half would halve the backbone's logits from the first step


class Spans(NamedTuple):
    keys: Tensor  # [D, M, d]
    relevance: Tensor  # [D, M], before the sigmoid
    embeddings: Tensor  # [D, M, d]: what the decoder is fed after a copy
    present: Tensor  # [D, M]


def joint_logits(vocabulary: Tensor, copies: Tensor, gate: Tensor, present: Tensor) -> Tensor:
    """[(1 - p) * z ; p * c]. The gate scales logits, and does not mix distributions."""
    return torch.cat([(1 - gate) * vocabulary, (gate * copies).masked_fill(~present, -torch.inf)], -1)


class CopyHead(nn.Module):
    """With `centre`, z has the mean 0. Each layer's output is multiplied by `gain`, so it learns that much faster."""

    gain: Tensor
    centre: Tensor

    def __init__(self, width: int, gain: float = 1.0, centre: bool = False) -> None:
        super().__init__()
        self.query, self.key = nn.Linear(width, width), nn.Linear(width, width)
        self.relevance, self.gate = nn.Linear(width, 1), nn.Linear(width, 1)
        self.register_buffer("gain", torch.tensor(gain))
        self.register_buffer("centre", torch.tensor(float(centre)))
        with torch.no_grad():
            self.gate.weight.zero_()
            self.gate.bias.fill_(_CLOSED_GATE)
            for parameter in self.parameters():
                parameter.div_(gain)

    def spans(self, backbone: Backbone, states: Tensor, mentions: Sequence[Sequence[Mention]]) -> Spans:
        """e_j is the mean of the encoder's `states` over mention j, and its embedding the mean of its tokens'."""
        count = max(1, *map(len, mentions))
        slots = [mention for own in mentions for mention in (*own, *[Mention("", [], [])] * (count - len(own)))]
        places, ids = (backbone.pad([[*slot[field], -1] for slot in slots], -1) for field in (1, 2))  # [D * M, L]
        documents = torch.arange(len(mentions), device=states.device).repeat_interleave(count)
        means = _mean(states[documents[:, None], places].float(), places >= 0).unflatten(0, (-1, count))
        embeddings = _mean(backbone.decoder.embed(ids.clamp(min=0)), ids >= 0).unflatten(0, (-1, count))
        relevance = self._apply_layer(self.relevance, means)[..., 0]
        return Spans(self._apply_layer(self.key, means), relevance, embeddings, (ids[:, 0] >= 0).view(-1, count))

    def logits(self, backbone: Backbone, states: Tensor, spans: Spans, wanted: Tensor | None = None) -> Tensor:
        """[D, Q, V + M] for the decoder's `states`, or [N, V + M] at the `wanted` ones of them."""
        with torch.autocast(states.device.type, enabled=False):  # the products are not scaled, and grow large
            copies = self._apply_layer(self.query, states) @ spans.keys.mT * spans.relevance.sigmoid()[:, None]
        present = spans.present[:, None].expand_as(copies)
        if wanted is not None:
            states, copies, present = states[wanted], copies[wanted], present[wanted]
        vocabulary = backbone.decoder.logits(states)
        vocabulary = vocabulary - self.centre * vocabulary.mean(-1, keepdim=True)
        return joint_logits(vocabulary, copies, self._apply_layer(self.gate, states).sigmoid(), present)

    def _apply_layer(self, layer: nn.Linear, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            y: Tensor = layer(x.float()) * self.gain
        return y


def embed(backbone: Backbone, labels: Tensor, spans: Spans) -> Tensor:
    """The decoder's inputs, [D, Q, d], for tokens and copies. A copy takes one position."""
    number = (labels - backbone.config.vocab_size)[..., None]
    copied = spans.embeddings.take_along_dim(number.clamp(min=0), 1)
    return copied.where(number >= 0, backbone.decoder.embed(labels.clamp(max=backbone.config.vocab_size - 1)))


def _mean(vectors: Tensor, real: Tensor) -> Tensor:
    return (vectors * real[..., None]).sum(1) / real.sum(1, keepdim=True).clamp(min=1)
