"""QAGS and QAFactEval. Formats are those of FactSumm's and QAFactEval's code."""

import pytest
import torch

from cofactbench import NOTHING_TO_CHECK, CofactError
from cofactbench_metrics import question_based
from cofactbench_metrics.qafacteval import QAFactEval
from cofactbench_metrics.qags import Qags, agreement
from cofactbench_metrics.stages import question
from cofactbench_metrics.stages.entail import COMPACT_NLI
from cofactbench_metrics.stages.parse import Mention
from cofactbench_metrics.stages.question import PAPER_QG, ask, cloze, template
from metric_kit import ARTICLE, FILLER, build, scores, tiny_quip, tiny_t5, values

PARIS = Mention("Ines left {Paris} today.", 11, 16, "GPE")


def test_worked_value_of_qags():
    pairs = [("", "Ines"), ("24 June 1987", "24 Aug 1997"), ("rain", "snow"), ("Paris", "Paris")]
    assert round(sum(agreement(*pair) for pair in pairs) / 4, 4) == 0.3333
    assert (agreement("", ""), agreement("", "the")) == (1, 0)


def test_paper_questions_equal_factsumms_call_of_generate(context, tmp_path):
    name, model, tokenizer = tiny_t5(tmp_path / "qg")
    spans = [PARIS, Mention(FILLER, 0, 7)]
    expected = []
    for span in spans:
        inputs = tokenizer(f"answer: {span.text}  context: {span.sentence} </s>", return_tensors="pt")
        expected.append(tokenizer.decode(model.generate(**inputs, max_length=64)[0], skip_special_tokens=True).strip())
    model.generation_config.update(do_sample=True, num_beams=3, no_repeat_ngram_size=2)
    model.generation_config.save_pretrained(name)
    assert ask(context, name, "answer-context", spans) == expected
    assert all(expected)


def test_formats_are_known_or_set_and_never_guessed(context, monkeypatch):
    prompts = []
    monkeypatch.setattr(question, "write", lambda _, __, new, ___: prompts.extend(new) or ["question: Where?"])
    assert ask(context, PAPER_QG, "auto", [PARIS]) == ask(context, "mine", "highlight", [PARIS]) == ["Where?"]
    assert prompts == [
        "answer: Paris  context: Ines left {Paris} today. </s>",
        "generate question: Ines left {<hl> Paris <hl>} today.",
    ]
    assert template("mine", "flan") == template("google/flan-t5-base", "auto")
    with pytest.raises(CofactError, match="qg_format"):
        build(Qags, qg_model="mine").prepare(context)


def test_cloze():
    assert cloze(Mention("Ines left Paris.", 10, 15, "GPE")) == "Ines left what place?"
    assert ask(None, None, "auto", [Mention("She left!", 0, 3)]) == ["Who left?"]


@pytest.fixture
def scripted(monkeypatch):
    """Four noun phrases: the source answers two, cannot answer one, and one fails the filter."""
    summary = "The mayor gave a medal to the old nurse at the school."
    answers = {
        "The mayor": ("mayor", "the governor"),
        "a medal": ("a medal", ""),
        "the old nurse": ("nurse at the school", "a doctor"),
        "the school": ("school", "a college"),
    }
    monkeypatch.setattr(question_based, "ask", lambda _, __, ___, spans: [span.text for span in spans])
    monkeypatch.setattr(
        question_based, "answer", lambda _, __, pairs, ___: [answers[q][t != summary] for q, t in pairs]
    )
    return summary


@pytest.mark.parametrize("source", [ARTICLE, FILLER * 120], ids=["short", "long"])
def test_qafacteval_filters_grades_with_quip_and_divides_by_five(context, tmp_path, scripted, source):
    name, model, tokenizer = tiny_quip(tmp_path / "quip")
    model.classifier.out_proj.bias.data += 3
    model.save_pretrained(name)

    def grade(phrase, found):
        text = f"{phrase} <q> {phrase} <r> {found} <c> {source}"
        with torch.inference_mode():
            return model(**tokenizer(text, max_length=512, truncation=True, return_tensors="pt")).logits.item()

    grades = [grade("The mayor", "the governor"), 0, grade("the school", "a college")]
    [score] = scores(build(QAFactEval, "paper", overlap_model=name), context, (source, scripted))
    assert [5 * entry["score"] for entry in score.evidence["questions"]] == pytest.approx(grades, abs=1e-4)
    assert 0 < score.value == pytest.approx(sum(grades) / 3 / 5, abs=1e-5)


@pytest.mark.parametrize(("grade", "expected"), [(6.0, 0.8), (9.0, 1.0), (-1.0, 0.0)])
def test_qafacteval_clips_the_mean_and_not_each_grade(context, tmp_path, scripted, grade, expected):
    name, model, _ = tiny_quip(tmp_path / "quip")
    model.classifier.out_proj.weight.data.zero_()
    model.classifier.out_proj.bias.data.fill_(grade)
    model.save_pretrained(name)
    metric = build(QAFactEval, "paper", overlap_model=name)
    assert values(metric, context, (ARTICLE, scripted)) == [pytest.approx(expected)]


def test_an_entailment_model_is_not_taken_for_quip(context):
    with pytest.raises(CofactError, match="overlap=entailment"):
        build(QAFactEval, "paper", overlap_model=COMPACT_NLI).prepare(context)


def test_qags_shows_both_answers(warm):
    wrong, plain = scores(build(Qags), warm, (ARTICLE, "The bridge closed in May."), (ARTICLE, "It was closed."))
    [entry] = wrong.evidence["questions"]
    assert (entry["summary_answer"], entry["source_span"], wrong.value) == ("May", "March", 0)
    assert (plain.value, plain.flags) == (0, (NOTHING_TO_CHECK,))
