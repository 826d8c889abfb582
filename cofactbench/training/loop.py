"""The training loop. A method is its loss and its data."""

import math
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

import torch
from accelerate.utils import find_executable_batch_size, set_seed
from torch import Tensor
from torch.nn import Parameter
from torch.optim import Optimizer
from transformers.optimization import Adafactor

from cofactbench.errors import CofactError

T = TypeVar("T")
Loss: TypeAlias = Callable[[list[T], list[T]], Mapping[str, Tensor]]
"""Given a slice of a batch and the whole batch: the slice's share of the batch's `loss`, and of any other figures.

Dividing by counts of the whole batch makes the gradient the same however the batch is sliced.
"""

SECONDS_BETWEEN_CHECKPOINTS = 120.0


@dataclass(frozen=True)
class Recipe:
    steps: int
    lr: float
    batch_size: int = 8
    optimizer: Literal["adamw", "adafactor"] = "adamw"
    weight_decay: float = 0.01
    warmup_steps: int = 0
    decay: Literal["linear", "none"] = "linear"
    clip: float = 1.0
    seed: int = 0

    def learning_rate(self, step: int) -> float:
        if step < self.warmup_steps:
            return self.lr * (step + 1) / self.warmup_steps
        return self.lr * ((self.steps - step) / (self.steps - self.warmup_steps) if self.decay == "linear" else 1)


def train(
    parameters: Sequence[Parameter],
    loss: Loss[T],
    items: Sequence[T],
    recipe: Recipe,
    checkpoint: Path,
    dtype: torch.dtype = torch.float32,
    slice_size: int | None = None,
    on_step: Callable[[int, Mapping[str, float]], None] = lambda step, figures: None,
) -> list[dict[str, float]]:
    """Update float32 `parameters`, under autocast to `dtype`, and return each step's figures.

    A step's batch and random state depend only on the seed and the step, so a run resumed from `checkpoint` equals an
    unbroken one. Gradients accumulate over slices, which shrink when memory runs out. Give items sorted by length,
    and slices will need little padding.
    """
    optimizer = _optimizer(parameters, recipe)
    history = _resume(checkpoint, parameters, optimizer) if checkpoint.exists() else []

    @find_executable_batch_size(starting_batch_size=slice_size or recipe.batch_size)  # type: ignore[untyped-decorator]
    def gradients(size: int, step: int) -> dict[str, float]:
        set_seed(random.Random(f"{recipe.seed} {step}").getrandbits(32))
        optimizer.zero_grad()
        batch = [items[index] for index in _batch(len(items), recipe, step)]
        totals: dict[str, Tensor] = {}
        for start in range(0, len(batch), size):
            with torch.autocast(parameters[0].device.type, dtype, enabled=dtype != torch.float32):
                figures = loss(batch[start : start + size], batch)
            figures["loss"].backward()
            totals = {name: totals.get(name, 0) + value.detach() for name, value in figures.items()}
        return {name: float(value) for name, value in totals.items()}

    saved = time.monotonic()
    for step in range(len(history), recipe.steps):
        figures = gradients(step)
        norm = float(torch.nn.utils.clip_grad_norm_(parameters, recipe.clip))
        if not math.isfinite(figures["loss"] + norm):
            raise CofactError(f"Training diverged at step {step + 1} (loss {figures['loss']}). Lower its `lr` setting.")
        optimizer.param_groups[0]["lr"] = recipe.learning_rate(step)
        optimizer.step()
        history.append(figures)
        if time.monotonic() - saved >= SECONDS_BETWEEN_CHECKPOINTS:
            state = {"parameters": list(parameters), "optimizer": optimizer.state_dict(), "history": history}
            torch.save(state, checkpoint.with_suffix(".partial"))
            checkpoint.with_suffix(".partial").replace(checkpoint)
            saved = time.monotonic()
        on_step(step + 1, figures)
    optimizer.zero_grad()
    return history


def _optimizer(parameters: Sequence[Parameter], recipe: Recipe) -> Optimizer:
    if recipe.optimizer == "adafactor":  # as transformers' Trainer sets it up
        return Adafactor(
            parameters, recipe.lr, weight_decay=recipe.weight_decay, scale_parameter=False, relative_step=False
        )
    return torch.optim.AdamW(parameters, recipe.lr, weight_decay=recipe.weight_decay, fused=True)


@torch.no_grad()
def _resume(checkpoint: Path, parameters: Sequence[Parameter], optimizer: Optimizer) -> list[dict[str, float]]:
    state = torch.load(checkpoint, "cpu", weights_only=True)
    optimizer.load_state_dict(state["optimizer"])
    for parameter, value in zip(parameters, state["parameters"], strict=True):
        parameter.copy_(value)
    return list(state["history"])


def _batch(count: int, recipe: Recipe, step: int) -> list[int]:
    epoch, place = divmod(step, math.ceil(count / recipe.batch_size))
    return sorted(_shuffled(count, recipe.seed, epoch)[place * recipe.batch_size : (place + 1) * recipe.batch_size])


@lru_cache(maxsize=1)
def _shuffled(count: int, seed: int, epoch: int) -> list[int]:
    return random.Random(f"{seed} epoch {epoch}").sample(range(count), count)
