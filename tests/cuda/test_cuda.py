"""The same code on a GPU, with no download. These need only torch, transformers, accelerate and pytest."""

from functools import partial

import pytest
import torch

import tiny_models as tiny
from benchmarks import synthetic
from cofactbench.cofactsum import ict
from cofactbench.cofactsum.scorer import CoFactSumScorer
from cofactbench.decoding.backbone import Backbone
from cofactbench.decoding.batching import decode
from cofactbench.decoding.options import Search
from cofactbench.hardware import choose_device, native_dtype
from cofactbench.training.loop import Recipe, train
from cofactbench.training.student import decoder_parameters
from cofactsum_cases import assert_equal_searches, both
from generate_reference import generate

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(scope="module")
def tokenizer():
    return synthetic.word_tokenizer("pegasus", synthetic.PEGASUS_WORDS)


@pytest.fixture(scope="module")
def pegasus():
    model = synthetic.pegasus_sized("cuda", torch.float32)
    model.set_attn_implementation("eager")
    return model


def articles():
    return [synthetic.documents(1, words, words)[0] for words in (600, 350, 40)]


def test_auto_chooses_the_gpu_and_never_float16():
    device = choose_device("auto")
    assert device.type == "cuda"
    assert native_dtype(device) == ("bfloat16" if torch.cuda.get_device_capability()[0] >= 8 else "float32")


@pytest.mark.parametrize("beams", [1, 4, 12])
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_plain_decoding_equals_generate(family, beams):
    model = tiny.new_model(family).cuda()
    backbone = Backbone(model, tiny.tokenizer(family))
    documents, options = tiny.documents(9, beams), Search(beams, 0.8, 2, 30, 3)
    ours = [[h.tokens for h in result.hypotheses] for result in decode(backbone, documents, options)]
    assert ours == generate(model, backbone, backbone.sources(documents), options)


@pytest.mark.parametrize("settings", [{}, {"space": "prob", "alpha": 0.1}, {"mask_scope": "beam"}, {"static": True}])
@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_cofactsum_equals_the_equations(family, settings):
    model = tiny.new_model(family).cuda()
    backbone = Backbone(model, tiny.tokenizer(family))
    method, equations = both(backbone, model, tiny.other_decoder(model), **settings)
    assert_equal_searches(backbone, method, equations, tiny.documents(3), Search(3, 1.0, 2, 7, 2))


def test_at_pegasus_size_plain_decoding_equals_generate(pegasus, tokenizer):
    backbone, options = Backbone(pegasus, tokenizer), Search(12, 0.6, 0, 20, 2)
    ours = [[h.tokens for h in result.hypotheses] for result in decode(backbone, articles(), options)]
    assert ours == generate(pegasus, backbone, backbone.sources(articles()), options)


def test_at_pegasus_size_cofactsum_equals_the_equations(pegasus, tokenizer):
    backbone = Backbone(pegasus, tokenizer)
    method, equations = both(backbone, pegasus, tiny.other_decoder(pegasus, noise=0.01), 0.15, 0.15, 0.1)
    assert_equal_searches(backbone, method, equations, articles(), Search(3, 0.6, 0, 6, 2))


@pytest.mark.parametrize("lengths", ["padded", "equal"])
def test_at_pegasus_size_bfloat16_scores_stay_near_float32(pegasus, tokenizer, lengths):
    scores, documents = [], articles() if lengths == "padded" else synthetic.documents(3, 600)
    for model in (pegasus, synthetic.pegasus_sized("cuda", torch.bfloat16)):
        backbone = Backbone(model, tokenizer)
        scorer, tokens = CoFactSumScorer(backbone, both(backbone, model, model, rho=0.1)[0]), backbone.pad([[0]] * 3)
        with torch.inference_mode():
            scorer.admit(backbone.sources(documents))
            scores.append(torch.stack([scorer.step(tokens + 9 * step, tokens) for step in range(4)]))
    assert (scores[0] - scores[1]).abs().mean() < 0.1 * scores[0].std()


def test_a_batch_that_does_not_fit_is_halved(pegasus, tokenizer, caplog):
    backbone, documents = Backbone(pegasus, tokenizer), synthetic.documents(64, 600)
    run = partial(decode, backbone, documents, Search(2, max_new_tokens=3), batch_size=64)
    expected = [result.texts for result in run()]
    torch.cuda.empty_cache()
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction((torch.cuda.memory_reserved() + 2**30) / total)
    try:
        with caplog.at_level("INFO", "cofactbench"):
            assert [result.texts for result in run()] == expected
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert "trying halves" in caplog.text


def test_at_pegasus_size_ict_trains_in_24_gb_and_leaves_frozen_weights_alone(tokenizer, tmp_path):
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    held = torch.cuda.memory_allocated()
    student = Backbone(synthetic.pegasus_sized("cuda", torch.float32), tokenizer, trainable=True)
    parameters = decoder_parameters(student)
    frozen = {name: p.cpu() for name, p in student.model.named_parameters() if not p.requires_grad}
    with torch.no_grad():
        memory = student.encode(student.sources(synthetic.documents(8, 600)))
    targets = student.targets(synthetic.documents(8, 30, seed=1), 64)

    def loss(part, batch):
        return ict.ict_loss(*ict.stream_log_probs(student, memory, targets, 0.1), ict.Weights(), 8 * 31)

    with student.training():
        history = train(parameters, loss, range(8), Recipe(12, 1e-4), tmp_path / "checkpoint", torch.bfloat16)
    assert history[-1]["xent"] < history[0]["xent"] - 1
    assert torch.cuda.max_memory_allocated() - held < 24e9
    assert all(torch.equal(p.cpu(), frozen[name]) for name, p in student.model.named_parameters() if name in frozen)
