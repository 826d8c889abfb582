"""Each loss against its equations, written out on transformers' own forward pass, one summary at a time."""

import math

import pytest
import torch
import torch.nn.functional as F

import tiny_models
from cofactbench import Backbone, Student
from cofactbench_baselines.ccgs.ranker import ranking_loss
from cofactbench_baselines.cliff.contrast import Contrast
from cofactbench_baselines.cliff.settings import CliffTuning
from cofactbench_baselines.likelihood import Item, Likelihood
from cofactbench_baselines.spancopy.settings import CopyTuning
from cofactbench_baselines.spancopy.training import Article, Copying
from cofactbench_baselines.trained import Tuning
from cofactbench_baselines.unl import Unlikelihood, UnlTuning

ITEMS = [
    Item("w1 w2 w3 w4 w5 w6", "w1 w2 w3", ["w1 w2 w9", "w1 w8 w3 w7"], ["w3 w2 w1"]),
    Item("w10 w11", "w10 w12 w13 w14 w15", [], ["w10 w12"]),
    Item("w20 w21 w22 w23", "w20", ["w21 w20"], []),
    Item("w30 w31 w32", "w30 w31", ["w32"], ["w31 w30", "w30 w30 w31"]),
]
ARTICLES = [
    Article("w10 w11 w12 w13 w10 w11", "w20 w10 w11 w21 w22", [(0, 7), (12, 15), (16, 23)], [(4, 11), (16, 19)]),
    Article("w30 w31", "w31 w32", [], [(0, 3)]),
    Article("w40 w41 w42 w43", "w43 w44 w41", [(4, 7), (12, 15)], [(0, 3), (8, 11)]),
]


@pytest.fixture(params=tiny_models.FAMILIES)
def student(request, context):
    family = request.param
    return Student(Backbone(tiny_models.new_model(family), tiny_models.tokenizer(family), trainable=True), context)


def forward(student, document, summary):
    """The last decoder states, the logits and the labels."""
    source, labels = (student.backbone.tokenizer(text, return_tensors="pt").input_ids for text in (document, summary))
    output = student.backbone.model(source, labels=labels, output_hidden_states=True)
    return output.decoder_hidden_states[-1][0], output.logits[0], labels[0]


def reference_sum(student):
    """The references' smoothed cross-entropy, and their tokens."""
    outputs = [forward(student, item.document, item.reference)[1:] for item in ITEMS]
    total = sum(F.cross_entropy(logits, labels, reduction="sum", label_smoothing=0.1) for logits, labels in outputs)
    return total, sum(len(labels) for _, labels in outputs)


def assert_loss(objective, items, expected):
    """In value and in gradient, whole and in slices."""
    wanted = torch.autograd.grad(expected, objective.parameters, materialize_grads=True)
    for size in (len(items), 1):
        loss = sum(objective.loss(items[start : start + size], items)["loss"] for start in range(0, len(items), size))
        torch.testing.assert_close(loss, expected, rtol=1e-4, atol=1e-5)
        for found, gradient in zip(torch.autograd.grad(loss, objective.parameters), wanted, strict=True):
            torch.testing.assert_close(found, gradient, rtol=1e-3, atol=1e-4 + 1e-3 * float(gradient.abs().max()))


def test_finetune(student):
    total, tokens = reference_sum(student)
    assert_loss(Likelihood(student, Tuning()), ITEMS, total / tokens)


@pytest.mark.parametrize("tokens", ["all", "differing"])
def test_unl(student, tokens):
    total, count = reference_sum(student)
    differing = {"w1 w2 w9": ["w9"], "w1 w8 w3 w7": ["w8", "w7"], "w21 w20": ["w21"], "w32": ["w32"]}
    for item in ITEMS:
        for negative in item.negatives:
            _, logits, labels = forward(student, item.document, negative)
            for row, label in zip(logits.softmax(-1), labels.tolist(), strict=True):
                if tokens == "all" or student.backbone.tokenizer.decode([label]) in differing[negative]:
                    total, count = total - 0.7 * torch.log((1 - row[label]).clamp(min=1e-5)), count + 1
    assert_loss(Unlikelihood(student, UnlTuning(weight=0.7, tokens=tokens)), ITEMS, total / count)


def test_cliff(student):
    objective = Contrast(student, CliffTuning(weight=2, tau=0.5), seed=0)
    first, _, second = objective.head
    terms = []
    for item in ITEMS:
        positives = [item.reference, *item.paraphrases]
        states = [forward(student, item.document, text)[0] for text in (*positives, *item.negatives)]
        means = [second(torch.tanh(first(h))).mean(0) for h in states]
        r = [mean / mean.norm() for mean in means]
        for i in range(len(positives)):
            others = sum(torch.exp(r[i] @ r[k] / 0.5) for k in range(len(r)) if k != i)
            terms += [-torch.log(torch.exp(r[i] @ r[j] / 0.5) / others) for j in range(len(positives)) if j != i]
    assert len(terms) == 10
    assert second.out_features == 1024
    total, tokens = reference_sum(student)
    assert_loss(objective, ITEMS, total / tokens + 2 * sum(terms) / len(terms))


def test_ccgs():
    positive, negative = torch.tensor([[0.2, 1.0], [0.5, -1.0]]), torch.tensor([[0.1, 0.4], [-0.3, 0.5]])
    expected = [
        F.cross_entropy(torch.stack([good, bad]), torch.tensor([1, 0])) + hinge
        for good, bad, hinge in zip(positive, negative, (0, 1.5), strict=True)
    ]
    torch.testing.assert_close(ranking_loss(positive, negative), torch.stack(expected))


@pytest.mark.parametrize(("gain", "centre"), [(1, False), (3, True)])
def test_spancopy(student, gain, centre):
    objective = Copying(student, CopyTuning(beta=0.6, head_gain=gain, centre=centre), seed=0)
    backbone, model, head = student.backbone, student.backbone.model, objective.head
    torch.nn.init.normal_(head.gate.weight, std=0.3)
    size, bos = model.config.vocab_size, int(model.config.model_type == "bart")
    # Per article: each mention's words in the source, and the reference, with a copy as its mention's number.
    plans = [([[0, 1], [3], [4, 5]], ["w20", 0, "w21", "w22"]), ([], ["w31", "w32"]), ([[1], [3]], [1, "w44", 0])]
    entropies, relevances = [], []
    for article, (mentions, plan) in zip(ARTICLES, plans, strict=True):
        source = backbone.tokenizer(article.document, return_tensors="pt").input_ids
        encoded = model.get_encoder()(source).last_hidden_state
        places = [[word + bos for word in words] for words in mentions]
        labels = [size + x if isinstance(x, int) else backbone.tokenizer.convert_tokens_to_ids(x) for x in plan]
        labels = [2] * bos + labels + [1]
        fed = [
            source[0, places[i - size]] if i >= size else torch.tensor([i]) for i in [backbone.special.start, *labels]
        ]
        inputs = torch.stack([model.get_decoder().embed_tokens(ids).mean(0) for ids in fed[:-1]])
        output = model(encoder_outputs=(encoded,), decoder_inputs_embeds=inputs[None], output_hidden_states=True)
        e = [encoded[0, own].mean(0) for own in places]
        g = [torch.sigmoid(gain * head.relevance(e_j))[0] for e_j in e]
        for h, z, label in zip(output.decoder_hidden_states[-1][0], output.logits[0], labels, strict=True):
            p = torch.sigmoid(gain * head.gate(h))
            c = [(gain * head.query(h)) @ (gain * head.key(e_j)) * g_j for e_j, g_j in zip(e, g, strict=True)]
            joint = torch.cat([(1 - p) * (z - z.mean() if centre else z), *(p * c_j for c_j in c)])
            entropies.append(F.cross_entropy(joint, torch.tensor(label), label_smoothing=0.1))
        relevances += [-torch.log(g_j if size + j in labels else 1 - g_j) for j, g_j in enumerate(g)]
    expected = 0.4 * sum(entropies) / len(entropies) + 0.6 * sum(relevances) / len(relevances)
    assert math.isfinite(expected.item())
    assert_loss(objective, ARTICLES, expected)
