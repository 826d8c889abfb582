"""The training loop."""

import pytest
import torch

from cofactbench import CofactError
from cofactbench.training import loop
from cofactbench.training.loop import Recipe, train

ITEMS = [(float(x), 3.0 * x - 1) for x in range(-5, 6)]


def fit(checkpoint, recipe, noise=0.0, fits=99, **options):
    line = torch.nn.Parameter(torch.zeros(2))

    def loss(part, batch):
        if len(part) > fits:
            torch.empty(2**60, dtype=torch.uint8)
        x, y = torch.tensor(part).T
        return {"loss": (line[0] * x + line[1] - y + noise * torch.randn(len(x))).square().sum() / len(batch)}

    history = train([line], loss, ITEMS, recipe, checkpoint, **options)
    return line.detach(), history


def test_it_equals_a_plain_adamw_loop_with_clipping_and_linear_decay(tmp_path):
    line, (x, y) = torch.nn.Parameter(torch.zeros(2)), torch.tensor(ITEMS).T
    optimizer = torch.optim.AdamW([line], 0.3, weight_decay=0.01)
    schedule = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, 20)
    for _ in range(20):
        optimizer.zero_grad()
        (line[0] * x + line[1] - y).square().mean().backward()
        torch.nn.utils.clip_grad_norm_([line], 1)
        optimizer.step()
        schedule.step()
    assert torch.allclose(fit(tmp_path / "c", Recipe(20, 0.3, batch_size=11))[0], line, atol=1e-5)


@pytest.mark.parametrize("options", [{"slice_size": 3}, {"fits": 2}])
def test_slices_and_running_out_of_memory_leave_the_update_the_same(tmp_path, options):
    recipe = Recipe(6, 0.1, batch_size=8)
    assert torch.allclose(fit(tmp_path / "c", recipe, **options)[0], fit(tmp_path / "c", recipe)[0], atol=1e-6)


@pytest.mark.parametrize("optimizer", ["adamw", "adafactor"])
def test_a_resumed_run_equals_an_unbroken_one(tmp_path, monkeypatch, optimizer):
    recipe, steps = Recipe(9, 0.1, 4, optimizer, warmup_steps=2), []
    line, history = fit(tmp_path / "unbroken", recipe, noise=1.0)
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_CHECKPOINTS", 0)

    def stop_once(step, figures):
        steps.append(step)
        if step == 4:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit(tmp_path / "broken", recipe, noise=1.0, on_step=stop_once)
    resumed = fit(tmp_path / "broken", recipe, noise=1.0, on_step=stop_once)
    assert torch.equal(resumed[0], line) and resumed[1] == history and steps == list(range(1, 10))


def test_each_pass_sees_every_item_once_in_a_new_order(tmp_path):
    weight, seen = torch.nn.Parameter(torch.ones(1)), []
    train(
        [weight],
        lambda part, _: seen.extend(part) or {"loss": weight.sum()},
        range(10),
        Recipe(6, 0.1, 4),
        tmp_path / "c",
    )
    assert sorted(seen[:10]) == sorted(seen[10:]) == list(range(10)) and seen[:10] != seen[10:]


def test_a_loss_that_is_not_finite_stops_training(tmp_path):
    with pytest.raises(CofactError, match="diverged at step 1"):
        fit(tmp_path / "c", Recipe(3, 0.1), noise=float("inf"))
