"""Plain decoding equals transformers' `generate`, token for token, in float32."""

import json

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import tiny_models as tiny
from cofactbench.checkpoints import load_model, load_tokenizer
from cofactbench.decoding.backbone import Backbone
from cofactbench.decoding.batching import decode
from cofactbench.decoding.options import Search, checkpoint_search
from cofactbench.decoding.plain import PlainScorer
from cofactbench.decoding.search import search
from cofactbench.hub import fetch
from generate_reference import generate


@st.composite
def searches(draw):
    longest = draw(st.sampled_from([1, 2, 5, 12, 24, 45]))
    return Search(
        num_beams=draw(st.sampled_from([1, 2, 3, 4, 7, 12])),
        length_penalty=draw(st.sampled_from([-0.5, 0.0, 0.6, 1.0, 2.0])),
        min_new_tokens=draw(st.integers(0, longest)),
        max_new_tokens=longest,
        no_repeat_ngram_size=draw(st.sampled_from([0, 0, 1, 2, 3])),
        early_stopping=draw(st.sampled_from([False, True, "never"])),
    )


@pytest.mark.parametrize("family", tiny.FAMILIES)
@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(options=searches(), seed=st.integers(0, 2), count=st.integers(1, 5))
def test_every_final_beam_equals_generate(family, options, seed, count):
    backbone = tiny.backbone(family, seed)
    sources = backbone.sources(tiny.documents(count, seed + count))
    ours = [[h.tokens for h in found] for found in search(PlainScorer(backbone), sources, options)]
    theirs = generate(tiny.model(family, seed), backbone, sources, options)
    for found, expected in zip(ours, theirs, strict=True):
        # With nothing but forced tokens there is one hypothesis, which `generate` pads with copies or junk.
        assert len(found) == options.num_beams or options.max_new_tokens <= 2
        assert found == expected[: len(found)]


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_tiny_models_give_varied_outputs_of_varied_length(family):
    options = Search(num_beams=4, max_new_tokens=30)
    results = [
        result for seed in range(3) for result in decode(tiny.backbone(family, seed), tiny.documents(12), options)
    ]
    outputs = {tuple(result.hypotheses[0].tokens) for result in results}
    assert len(outputs) >= 10
    assert len({len(output) for output in outputs}) >= 4


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_token_scores_are_the_models_log_probabilities(family):
    backbone = tiny.backbone(family)
    (source,) = backbone.sources(tiny.documents(1))
    for hypothesis in search(PlainScorer(backbone), [source], Search(num_beams=3, length_penalty=0.6))[0]:
        labels = torch.tensor([hypothesis.tokens])
        logits = tiny.model(family)(torch.tensor([source.ids]), labels=labels).logits
        expected = logits.log_softmax(-1).gather(2, labels[..., None]).flatten().tolist()
        if family == "bart":
            expected[0] = 0
        if hypothesis.cut and backbone.special.forced_eos:
            expected[-1] = 0
        assert hypothesis.token_scores == pytest.approx(expected, abs=1e-3)
        assert hypothesis.score == pytest.approx(sum(expected) / len(expected) ** 0.6, abs=1e-3)


@pytest.mark.parametrize("family", tiny.FAMILIES)
def test_the_batch_changes_nothing(family):
    backbone, options = tiny.backbone(family), Search(num_beams=3, max_new_tokens=15)
    documents = tiny.documents(14, longest=120)  # enough tokens for several encoder groups
    together, alone = decode(backbone, documents, options), decode(backbone, documents, options, batch_size=1)
    assert [result.texts for result in together] == [result.texts for result in alone]


@pytest.mark.parametrize(
    ("name", "prompt", "corpus", "count"),
    [
        ("google/flan-t5-small", "Summarize this article in one sentence.\n\n", "xsum", 2),
        pytest.param(
            "google/flan-t5-small", "Summarize this article in one sentence.\n\n", "xsum", 20, marks=pytest.mark.slow
        ),
        pytest.param("google-t5/t5-small", "summarize: ", "xsum", 20, marks=pytest.mark.slow),
        pytest.param("facebook/bart-large-cnn", "", "cnndm", 20, marks=pytest.mark.slow),
    ],
)
def test_real_checkpoints_on_real_articles(shared_data, name, prompt, corpus, count):
    with (shared_data / corpus / "validation.jsonl").open(encoding="utf-8") as lines:
        documents = [json.loads(line)["document"] for line in lines][:count]
    model = load_model("AutoModelForSeq2SeqLM", fetch(name), torch.float32)
    backbone = Backbone(model, load_tokenizer(fetch(name)), prompt)
    options = Search(num_beams=4, **checkpoint_search(model.generation_config.to_diff_dict()))
    ours = [[h.tokens for h in result.hypotheses] for result in decode(backbone, documents, options)]
    sources = backbone.sources(documents)
    theirs = [found for i in range(0, count, 4) for found in generate(model, backbone, sources[i : i + 4], options)]
    assert ours == theirs
