"""Token ids into models, and configurations out of checkpoints."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

from cofactbench import CofactError, Context, fetch

if TYPE_CHECKING:
    import torch

Row: TypeAlias = Mapping[str, Sequence[int]]
"""One input: its `input_ids`, and perhaps `token_type_ids`."""


def read_config(model: str) -> dict[str, Any]:
    """A checkpoint's configuration, without loading transformers."""
    config: dict[str, Any] = json.loads((fetch(model) / "config.json").read_text(encoding="utf-8"))
    return config


def has_segments(network: Any) -> bool:
    """Whether the model reads segment ids. ALBERT does, though its tokenizer gives none unless asked."""
    return bool(getattr(network.config, "type_vocab_size", 0) > 1)


def tokenize(tokenizer: Any, network: Any, *texts: Sequence[str], **options: Any) -> list[Row]:
    """Texts, or pairs of them, as rows without padding."""
    encoded = tokenizer(
        *map(list, texts), return_token_type_ids=has_segments(network), return_attention_mask=False, **options
    )
    return [dict(zip(encoded, values, strict=True)) for values in zip(*encoded.values(), strict=True)]


def pad(rows: Sequence[Sequence[int]], value: int, context: Context) -> torch.Tensor:
    """[rows, longest], padded on the right."""
    import torch

    width = max(map(len, rows))
    return torch.tensor([[*row, *[value] * (width - len(row))] for row in rows], device=context.device)


def collate(rows: Sequence[Row], tokenizer: Any, context: Context) -> dict[str, torch.Tensor]:
    """A model's keyword arguments."""
    batch = {
        key: pad([row[key] for row in rows], tokenizer.pad_token_id if key == "input_ids" else 0, context)
        for key in rows[0]
    }
    return batch | {"attention_mask": pad([[1] * len(row["input_ids"]) for row in rows], 0, context)}


def forward(context: Context, auto_class: str, model: str) -> Callable[[Sequence[Row]], torch.Tensor]:
    """From rows to float32 logits: a sequence classifier's, [rows, labels], or a span model's, [rows, longest, 2]."""
    import torch

    from cofactbench_metrics.stages import encoder

    tokenizer, network = context.tokenizer(model), context.model(auto_class, model)

    def plain(**batch: torch.Tensor) -> Any:
        output = network(**batch)
        return output.logits if "logits" in output else torch.stack([output.start_logits, output.end_logits], -1)

    def load() -> Callable[..., torch.Tensor]:
        return encoder.Encoder(network) if encoder.supported(network) else plain

    run = context.shared(("encoder", auto_class, model), load)
    return lambda rows: finite(run(**collate(rows, tokenizer, context)).float(), model)


def finite(logits: torch.Tensor, model: str) -> torch.Tensor:
    """The best of some NaNs would pass for an answer or a label."""
    if not logits.isfinite().all():
        raise CofactError(f"The output of {model} is not a number, so its weights are probably damaged.")
    return logits


def lengths(rows: Sequence[Row]) -> list[int]:
    return [len(row["input_ids"]) for row in rows]
