"""CoCo and MiniCheck against their makers' procedures, written out for one input at a time."""

import pytest
import torch

from cofactbench import NOTHING_TO_CHECK, SOURCE_CUT, CofactError
from cofactbench_metrics.coco import CoCo, masked
from cofactbench_metrics.minicheck import MiniCheck
from metric_kit import ARTICLE, FILLER, build, scores, tiny_bart, tiny_bert, tiny_t5, values


@pytest.mark.parametrize(
    ("mask", "expected"),
    [
        ("token", "It rained all day on _ . Roads shut ."),
        ("span", "It rained all _ _ _ _ _ shut ."),
        ("sentence", "_ _ _ _ _ _ _ Roads shut ."),
        ("document", "_ _ _ _ _ _ _ _ _ _"),
    ],
)
def test_masks(mask, expected):
    assert masked(["It rained all day on Monday.", "Roads shut."], {"monday"}, mask, "_") == expected


@pytest.mark.parametrize(("make", "prefix"), [(tiny_bart, ""), (tiny_t5, "summarize: ")])
def test_coco_is_the_mean_fall_of_each_key_words_first_token(context, tmp_path, make, prefix):
    name, model, tokenizer = make(tmp_path / "model")
    source, summary = "Ines Varga left the city. It rained.", "Varga left the city."
    labels = tokenizer(summary, return_tensors="pt").input_ids

    def chances(text):
        with torch.inference_mode():
            logits = model(**tokenizer(prefix + text, return_tensors="pt"), labels=labels).logits[0]
        return logits.softmax(-1)[range(len(logits)), labels[0]]

    falls = chances(source) - chances("Ines _ _ the _ . It rained .".replace(" _", "<unk>"))
    firsts = [tokenizer(summary).char_to_token(summary.index(word)) for word in ("Varga", "left", "city")]
    others = [(ARTICLE, ARTICLE), (ARTICLE, "Rain fell."), (source, "It rained all day, and Varga stayed at home.")]
    *_, score = scores(build(CoCo, model=name, prefix=prefix), context, *others, (source, summary))
    assert [word["summary_span"] for word in score.evidence["words"]] == ["Varga", "left", "city"]
    assert score.value == pytest.approx(falls[firsts].mean().item(), rel=1e-3, abs=0)


def test_coco_flags(context, tmp_path):
    name, *_ = tiny_bart(tmp_path / "model")
    pairs = [(ARTICLE, "A <mask> left."), (FILLER * 120, "Varga left."), (ARTICLE, "and")]
    found = scores(build(CoCo, model=name), context, *pairs)
    assert [score.flags for score in found] == [(), (SOURCE_CUT,), (NOTHING_TO_CHECK,)]


def test_minicheck_takes_the_best_chunk_and_the_weakest_sentence(context, tmp_path):
    name, model, tokenizer = tiny_t5(tmp_path / "model")
    assert [tokenizer.encode(digit)[0] for digit in "01"] == [3, 209]
    chunks = [FILLER * 38 + "Ines Varga left Paris on Monday.", "The Harlow Bridge closed in March."]  # 500 words, 6
    claims = ["Varga left Rome.", "The bridge closed."]

    def support(chunk, claim):
        inputs = tokenizer("predict: " + tokenizer.eos_token.join([chunk, claim]), return_tensors="pt")
        with torch.inference_mode():
            logits = model(**inputs, decoder_input_ids=torch.zeros(1, 1, dtype=torch.long)).logits
        return logits[0, 0, [3, 209]].softmax(0)[1].item()

    pair = (" ".join(chunks), " ".join(claims))
    for unit, units in (("sentence", claims), ("summary", [pair[1]])):
        expected = min(max(support(chunk, claim) for chunk in chunks) for claim in units)
        assert values(build(MiniCheck, model=name, unit=unit), context, pair) == [pytest.approx(expected, rel=1e-4)]


def test_minicheck_refuses_another_architecture(context, tmp_path):
    with pytest.raises(CofactError, match="must be a T5"):
        build(MiniCheck, model=tiny_bert(tmp_path / "model")[0]).prepare(context)


@pytest.mark.slow
def test_coco_with_bart_prefers_the_copy(warm):
    copy, error = values(build(CoCo), warm, (ARTICLE, "Ines Varga left Paris."), (ARTICLE, "Ines Varga left Rome."))
    assert copy > error > 0
