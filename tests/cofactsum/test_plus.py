"""CoFactSum-plus against its definition, written out on the stock model."""

import json
from itertools import pairwise

import numpy as np
import pytest
import torch

import cofactbench
import tiny_models as tiny
from cofactbench import Summary
from cofactbench.checkpoints import load_model
from cofactbench.cofactsum.contrast import guarded_contrast
from cofactbench.cofactsum.plus import with_quotes
from cofactbench.cofactsum.quoting import Sentence, assess, sentence_spans
from cofactbench.decoding.backbone import Backbone
from run_kit import QUICK, WORDS, rows, tiny_flags, write_rows


def lines(count, seed):
    return "\n".join(tiny.documents(count, seed, longest=14))


def literal(model, backbone, source, summary, longest):
    """One sentence per line and one token per word."""
    [(target, spans)] = backbone.targets_with_spans([summary], 128)
    inputs = {"input_ids": torch.tensor([source.ids]), "decoder_input_ids": backbone.shifted([target])}
    output = model(**inputs, output_attentions=True)
    attention = torch.stack(output.cross_attentions).mean((0, 1, 2))
    own = [place for place, (_, end) in enumerate(source.spans) if end]
    attention = attention[:, own] / attention[:, own].sum(1, keepdim=True)
    line_of = [source.document.count("\n", 0, source.spans[place][1]) for place in own]
    for number in range(summary.count("\n") + 1):
        steps = [t for t, (_, end) in enumerate(spans) if end and summary.count("\n", 0, end) == number]
        surprisal = -sum(output.logits[0, t].log_softmax(-1)[target[t]].item() for t in steps)
        jumps = sum(abs(a - b) > 25 for a, b in pairwise(attention[t].argmax().item() for t in steps))
        density = {
            line: attention[steps][:, [n == index for n in line_of]].sum().item() / (line_of.count(index) + 10)
            for index, line in enumerate(source.document.split("\n"))
            if line_of.count(index) <= longest
        }
        yield surprisal, jumps, max(density, key=density.get)


@pytest.mark.parametrize("family", ["bart", "t5", "flan-t5"])
def test_risks_and_quotations_equal_their_definition(family):
    backbone, summaries = tiny.backbone(family), [lines(count, 9) for count in (1, 3, 2)]
    sources = backbone.sources([lines(count, count) for count in (9, 6, 8)])
    with torch.no_grad():
        found = assess(backbone, list(zip(sources, summaries, strict=True)), 11)
        for source, summary, sentences in zip(sources, summaries, found, strict=True):
            surprisals, jumps, quotes = zip(*literal(tiny.model(family, 0), backbone, source, summary, 11), strict=True)
            assert [s.surprisal for s in sentences] == pytest.approx(surprisals, rel=1e-4)
            assert [(s.jumps, source.document[slice(*s.quote)]) for s in sentences] == [
                *zip(jumps, quotes, strict=True)
            ]
    assert any(sentence.jumps for sentences in found for sentence in sentences)


@pytest.mark.parametrize("document", ["", "w1 " * 30, "w1 " * 500])
def test_an_empty_overlong_or_cut_sentence_is_never_quoted(document):
    backbone = Backbone(tiny.model("bart", 0), tiny.tokenizer("bart"), max_source_tokens=40)
    [source] = backbone.sources([document])
    with torch.no_grad():
        [sentence], nothing = assess(backbone, [(source, "w2 w3"), (source, "")], 20 if len(document) < 99 else 64)
    assert (sentence.quote, nothing) == (None, [])


@pytest.mark.parametrize(
    "expected",
    [
        ["Mr. Smith met Gov. J. K. Lee in the U.S. Senate.", '"It cost 3.5m," he said.', "Why?", "Nobody knows"],
        ['She said: "No."', "Émile left the UK.", "(He came back.)", "It rained, e.g. on Monday."],
    ],
)
@pytest.mark.parametrize("gap", [" ", " \r\n\n "])
def test_sentences(expected, gap):
    text = gap.join(expected) + gap
    assert [text[start:end] for start, end in sentence_spans(text)] == expected


def test_a_quotation_takes_the_sentences_place_once():
    document, draft = "Rain fell. Roads shut.", Summary("It snowed. All is well. Roads shut. It ha", ("length-limit",))
    snowed, well, _, cut = sentence_spans(draft.text)
    risky = [Sentence(snowed, 0, 0, (0, 10)), Sentence(well, 0, 0, (11, 22))]
    assert with_quotes(draft, document, []) is draft
    assert with_quotes(draft, document, risky) == Summary(
        "Rain fell. Roads shut. It ha", ("length-limit",), {"original": draft.text, "quoted": [(0, 10), (11, 22)]}
    )
    swapped = [Sentence((0, 11), 0, 0, (0, 10)), Sentence((12, 22), 0, 0, (11, 22))]
    assert with_quotes(Summary("Roads shut. It snowed."), document, swapped).text == document
    ended = with_quotes(draft, document, [Sentence(cut, 0, 0, (0, 10))])
    assert (ended.text, ended.flags) == ("It snowed. All is well. Roads shut. Rain fell.", ())


@pytest.mark.parametrize("family", ["pegasus", "bart", "flan-t5"])
def test_a_run_replaces_the_riskiest_share_of_held_out_sentences(tmp_path, family):
    flags = tiny_flags(tmp_path, family, validation=20)
    settings = QUICK | {"prompt": "", "max_new_tokens": 40, "share": 0.3}
    cofactbench.train("cofactsum-plus", tmp_path / "parts", **flags, settings=settings)
    risks = [s + 1.5 * jumps for s, jumps in json.loads((tmp_path / "parts" / "risks" / "risks.json").read_text())]
    results = cofactbench.run(
        "cofactsum-plus", **flags, settings=settings, split="validation", trained=tmp_path / "parts"
    )
    unquoted = cofactbench.run("cofactsum-plus", **flags, settings=settings | {"share": 0}, split="validation")
    drafts, ours = ([i for i in run.items() if i["system"] == "cofactsum-plus"] for run in (unquoted, results))
    quoted = 0
    for row, draft, own in zip(rows(20, "validation"), drafts, ours, strict=True):
        quotes = [row["document"][start:end] for start, end in own["details"].get("quoted", [])]
        assert own["details"].get("original", own["summary"]) == draft["summary"]
        assert all(quote in own["summary"] for quote in quotes)
        quoted += len(quotes)
    assert quoted == sum(risks > np.quantile(risks, 0.7)) > 0


@pytest.mark.parametrize("family", ["t5", "flan-t5"])
def test_greedy_drafts_equal_the_equation_on_the_stock_model(tmp_path, family):
    def draft(document, alpha):
        tokens = [backbone.special.start]
        while len(tokens) <= 6 and tokens[-1] != backbone.special.eos:
            p, blind = (
                model(torch.tensor([s.ids]), decoder_input_ids=torch.tensor([tokens])).logits[0, -1].softmax(-1)
                for s in backbone.sources([document, ""])
            )
            scores = p.log() + alpha * (1 - p.max()) * (p / blind).log().clamp(max=6)
            tokens.append(scores.masked_fill(p < p.max() / 10, -torch.inf).argmax().item())
        return backbone.text(tokens)

    flags = tiny_flags(tmp_path, family, test=12)
    model = load_model("AutoModelForSeq2SeqLM", flags["backbone"], torch.float32)
    backbone = Backbone(model, tiny.tokenizer(family, WORDS))
    settings = {"prompt": "", "num_beams": 1, "max_new_tokens": 6, "share": 0, "alpha": 2}
    found = cofactbench.run("cofactsum-plus", **flags, settings=settings).samples.groupby("system")["summary"].agg(list)
    assert found["cofactsum-plus"] == [draft(row["document"], 2) for row in rows(12, "test")] != found["backbone"]


def test_the_contrast_is_a_distribution_that_bans_no_token():
    logits, blind = torch.tensor([[0.5, 0.25, 0.24, 0.01], [0.25, 0.25, 1e-9, 0.5]]).log()
    weights = torch.tensor([0.5 * 2**0.2, 0.25, 0.24 * np.exp(6 * 0.2), 0])
    scores = guarded_contrast(logits, blind, 0.4)
    assert scores.exp().tolist() == pytest.approx((weights / weights.sum()).tolist(), abs=1e-6)
    assert scores.isfinite().all()


def test_other_held_out_articles_are_measured_again(tmp_path):
    def articles():
        return cofactbench.train("cofactsum-plus", **flags, settings=QUICK).set_index("figure")["value"]["articles"]

    flags = tiny_flags(tmp_path, validation=4)
    assert articles() == 4
    write_rows(flags["data"] / "validation.jsonl", rows(7, "other"))
    assert articles() == 7
