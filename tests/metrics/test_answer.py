"""The answer stage against the two published ways of reading spans, written out with loops."""

import numpy as np
import pytest
import torch
import transformers

from cofactbench_metrics.stages import encoder
from cofactbench_metrics.stages.answer import QA_MODEL, answer
from metric_kit import ARTICLE, FILLER, tiny_bert


def literal_answer(model, tokenizer, question, text, rule):
    options = {"max_length": 384, "stride": 128, "truncation": "only_second", "return_overflowing_tokens": True}
    windows = tokenizer(question, text, **options)
    best, null = (-np.inf, ""), np.inf
    for number, window in enumerate(windows.encodings):
        inputs = {key: torch.tensor([windows[key][number]]) for key in tokenizer.model_input_names}
        with torch.inference_mode():
            output = model(**inputs)
        places = [0] + [place for place, side in enumerate(window.sequence_ids) if side == 1]
        starts, ends = output.start_logits[0, places].double(), output.end_logits[0, places].double()
        if rule == "probabilities":
            table, longest = torch.outer(starts.softmax(0), ends.softmax(0)).tolist(), 15
        else:
            table, longest = (starts[:, None] + ends).tolist(), 30
        null = min(null, table[0][0])
        for first in range(1, len(places)):
            for last in range(first, min(first + longest, len(places))):
                if table[first][last] > best[0]:
                    start = window.word_to_chars(window.word_ids[places[first]], 1)[0]
                    end = window.word_to_chars(window.word_ids[places[last]], 1)[1]
                    best = (table[first][last], text[start:end].strip())
    return best[1] if best[0] > null else ""


@pytest.mark.parametrize(("rule", "as_on_a_gpu"), [("probabilities", False), ("logits", False), ("logits", True)])
def test_windows_and_segments_on_a_random_bert(context, tmp_path, monkeypatch, rule, as_on_a_gpu):
    monkeypatch.setattr(encoder, "supported", lambda _: not as_on_a_gpu)
    name, model, tokenizer = tiny_bert(tmp_path / "qa", model_class=transformers.BertForQuestionAnswering)
    # Words of one token each, so that no window's edge falls inside a word.
    letters = np.random.default_rng(0).choice(list("abcdefghij0123"), 900)
    pairs = [(q, " ".join(letters[:size])) for q in ("who?", "where is it?") for size in (1, 128, 377, 378, 627, 900)]
    expected = [literal_answer(model, tokenizer, *pair, rule) for pair in pairs]
    assert answer(context, name, pairs, rule) == expected
    assert len(set(expected)) > 4


def test_real_model_answers_abstains_and_reads_to_the_end(warm):
    pairs = [("Who left Paris?", ARTICLE), ("Who won the cup?", ARTICLE), ("Who left Paris?", FILLER * 25 + ARTICLE)]
    model, tokenizer = warm.model("AutoModelForQuestionAnswering", QA_MODEL), warm.tokenizer(QA_MODEL)
    for rule in ("probabilities", "logits"):
        assert answer(warm, QA_MODEL, pairs, rule) == ["Ines Varga", "", "Ines Varga"]
        assert literal_answer(model, tokenizer, *pairs[0], rule) == "Ines Varga"


def test_odd_questions_and_texts_get_an_answer_or_none(context, tmp_path):
    name, *_ = tiny_bert(tmp_path / "qa", model_class=transformers.BertForQuestionAnswering)
    found = answer(context, name, [("why " * 500, "rain"), ("", "rain"), ("why?", "\u200b")], "logits")
    assert {*found[:2]} <= {"rain", ""}
    assert found[2] == ""
