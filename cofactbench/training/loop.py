"""The training loop. A method is its loss and its data."""

import math
import os
import random
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypeVar

import torch
from accelerate.utils import set_seed
from torch import Tensor
from torch.nn import Parameter
from torch.optim import Optimizer
from transformers.optimization import Adafactor

from cofactbench.errors import CofactError
from cofactbench.hardware import halved
from cofactbench.team import team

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
    and slices will need little padding. Several processes divide each batch between them.
    """
    optimizer, device = _optimizer(parameters, recipe), parameters[0].device.type
    history = _resume(checkpoint, parameters, optimizer) if checkpoint.exists() else []

    size, saved = slice_size or recipe.batch_size, time.monotonic()
    for step in range(len(history), recipe.steps):
        batch, figures = [items[index] for index in _batch(len(items), recipe, step)], None
        while figures is None:
            _seed(recipe.seed, step)
            optimizer.zero_grad()
            try:
                figures = _accumulate(loss, batch, size, torch.autocast(device, dtype, enabled=dtype != torch.float32))
            except (RuntimeError, MemoryError) as error:
                size = halved(min(size, len(batch)), error)
        figures = _add_up(parameters, figures)
        norm = float(torch.nn.utils.clip_grad_norm_(parameters, recipe.clip))
        if not math.isfinite(figures["loss"] + norm):
            raise CofactError(f"Training diverged at step {step + 1} (loss {figures['loss']}). Lower its `lr` setting.")
        optimizer.param_groups[0]["lr"] = recipe.learning_rate(step)
        optimizer.step()
        history.append(figures)
        if team().leads and time.monotonic() - saved >= SECONDS_BETWEEN_CHECKPOINTS:
            state = {"parameters": list(parameters), "optimizer": optimizer.state_dict(), "history": history}
            _save(state, checkpoint)
            saved = time.monotonic()
        on_step(step + 1, figures)
    optimizer.zero_grad()
    return history


def _seed(seed: int, step: int) -> None:
    """Python's and NumPy's draws are the same in every process, so all see one batch; dropout's are not."""
    drawn = random.Random(f"{seed} {step}").getrandbits(32)
    set_seed(drawn)
    if team().rank:
        torch.manual_seed(drawn + team().rank)


def _accumulate(loss: Loss[T], batch: list[T], size: int, autocast: torch.autocast) -> dict[str, float]:
    """The gradients and figures of this process's share of the batch."""
    own, totals = list(team().share(batch)), dict[str, Tensor]()
    with team().alone():
        for start in range(0, len(own), size):
            with autocast:
                figures = loss(own[start : start + size], batch)
            figures["loss"].backward()
            totals |= {name: totals.get(name, 0) + value.detach() for name, value in figures.items()}
    return {name: float(value) for name, value in totals.items()}


def _add_up(parameters: Sequence[Parameter], figures: dict[str, float]) -> dict[str, float]:
    """Sum the gradients and the figures over the processes. A parameter that none of them used keeps no gradient."""
    shares, reached = zip(*team().exchange((figures, [p.grad is not None for p in parameters])), strict=True)
    gradients = []
    for parameter, *used in zip(parameters, *reached, strict=True):
        if any(used):
            parameter.grad = torch.zeros_like(parameter) if parameter.grad is None else parameter.grad
            gradients.append(parameter.grad)
    team().add_up(gradients)
    return {name: sum(share.get(name, 0.0) for share in shares) for each in shares for name in each}


def _save(state: dict[str, Any], checkpoint: Path) -> None:
    draft = checkpoint.with_suffix(".partial")
    try:
        with draft.open("wb") as stream:
            torch.save(state, stream)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(checkpoint)
    except (OSError, RuntimeError) as error:  # torch's writer raises its own error over a full disk's
        raise CofactError(f"Cannot write {checkpoint}: {error.__context__ or error}. The last one stays.") from error
    finally:
        draft.unlink(missing_ok=True)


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
