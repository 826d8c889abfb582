"""ICT's streams and losses equal Eq. 6 to 9 written out on the stock model."""

import math

import pytest
import torch

import tiny_models as tiny
from cofactbench.cofactsum import ict
from cofactbench.decoding.backbone import Backbone
from cofactbench.training.student import decoder_parameters
from cofactsum_reference import top_k

RHO = 0.3


def stream(model, source, target, keep):
    """The stock model's probabilities, with each cross-attention kept to `keep(scores)` per head and position."""

    def narrow(module, arguments, keywords):
        t5 = hasattr(module, "q")
        query, key = (module.q, module.k) if t5 else (module.q_proj, module.k_proj)
        heads = module.n_heads if t5 else module.num_heads
        states = arguments[0] if arguments else keywords["hidden_states"]
        q, k = (x[0].unflatten(1, (heads, -1)) for x in (query(states), key(keywords["key_value_states"])))
        mask = torch.full((1, heads, len(target), len(source)), -torch.inf)
        for head in range(heads):
            for position in range(len(target)):
                mask[0, head, position, keep((k[:, head] @ q[position, head]).tolist())] = 0
        return arguments, keywords | ({"position_bias": mask, "mask": None} if t5 else {"attention_mask": mask})

    crosses = [m for name, m in model.named_modules() if name.endswith(("EncDecAttention", "encoder_attn"))]
    hooks = [module.register_forward_pre_hook(narrow, with_kwargs=True) for module in crosses]
    logits = model(torch.tensor([source]), labels=torch.tensor([target]), use_cache=False).logits[0]
    for hook in hooks:
        hook.remove()
    return logits.double().softmax(-1)


def ranked(scores):
    return sorted(range(len(scores)), key=lambda place: -scores[place])


def written_out(model, sources, targets, weights, important=None):
    terms = []
    for number, (source, target) in enumerate(zip(sources, targets, strict=True)):
        k = top_k(RHO, len(source.ids))
        keep_u, keep_r = (lambda s, k=k: ranked(s)[:k]), (lambda s, k=k: ranked(s)[k:])
        if important:
            keep_u = lambda s, own=important[number]: [i for i in range(len(s)) if own[i]]  # noqa: E731
            keep_r = lambda s, own=important[number]: [i for i in range(len(s)) if not own[i]]  # noqa: E731
        p_u, p_r = stream(model, source.ids, target, keep_u), stream(model, source.ids, target, keep_r)
        for t, y in enumerate(target):
            terms.append(
                torch.stack([-(1 - p_u[t, y]).log(), -p_r[t, y].log(), (p_u[t] * (p_u[t] / p_r[t]).log()).sum()])
            )
    unl, xent, kl = torch.stack(terms).mean(0)
    return {"loss": weights.unl * unl + weights.gamma * xent - weights.lambda_ * kl, "unl": unl, "xent": xent, "kl": kl}


@pytest.mark.parametrize("static", [False, True])
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_losses_and_their_gradients_equal_the_equations(family, static):
    model, weights = tiny.new_model(family), ict.Weights(0.7, 1.3, 0.2)
    student = Backbone(model, tiny.tokenizer(family), trainable=True)
    parameters = decoder_parameters(student)
    sources, targets = student.sources(tiny.documents(3, 1)), student.targets(tiny.documents(3, 2, longest=8), 64)
    important = [[place % 4 == 1 for place in range(len(s.ids))] for s in sources] if static else None
    log_probs = ict.stream_log_probs(student, student.encode(sources), targets, RHO, important)
    ours = ict.ict_loss(*log_probs, weights, sum(map(len, targets)))
    theirs = written_out(model, sources, targets, weights, important)
    assert {k: v.item() for k, v in ours.items()} == pytest.approx(
        {k: v.item() for k, v in theirs.items()}, rel=1e-3, abs=1e-5
    )
    gradients = [torch.cat([g.flatten() for g in torch.autograd.grad(f["loss"], parameters)]) for f in (ours, theirs)]
    assert (gradients[0] - gradients[1]).norm() < 1e-3 * gradients[1].norm()


def test_a_certain_token_gives_a_finite_unlikelihood():
    log_u = torch.tensor([[0.0, -200.0]], requires_grad=True)
    loss = ict.reference_unlikelihood(log_u, torch.tensor([0]))
    loss.backward()
    assert loss.item() == pytest.approx(-math.log(1e-6)) and log_u.grad.isfinite().all()


def test_stream_r_keeps_a_position_when_every_one_is_important():
    student = tiny.backbone("pegasus", trainable=True)
    log_u, log_r, _ = ict.stream_log_probs(
        student, student.encode(student.sources(["w1", "w2 w3 w4"])), [[9, 1]] * 2, 1.0
    )
    assert log_u.isfinite().all() and log_r.isfinite().all()
