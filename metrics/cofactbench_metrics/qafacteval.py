"""QAFactEval: questions about every noun phrase of the summary, answered from the source and graded by a model."""

from collections.abc import Sequence
from typing import Literal

from cofactbench import CofactError, Context, Label, ModelName, Sample, Scores
from cofactbench_metrics.question_based import COMPACT, Question, QuestionBased, QuestionSettings, question_score
from cofactbench_metrics.stages.answer import QA_MODEL
from cofactbench_metrics.stages.casing import READING
from cofactbench_metrics.stages.classify import classify
from cofactbench_metrics.stages.entail import COMPACT_NLI, entail, label_order
from cofactbench_metrics.stages.groups import grouped
from cofactbench_metrics.stages.overlap import token_f1
from cofactbench_metrics.stages.parse import noun_chunks
from cofactbench_metrics.stages.question import PAPER_QG
from cofactbench_metrics.stages.tensors import read_config
from cofactbench_metrics.stages.text import opening

QUIP = "alirezamsh/quip-512-mocha"

_MIN_F1 = 0.6
_MAX_TOKENS = 512
_TOP_GRADE = 5
"""Answers are graded from 1 to 5, and no answer gets 0."""


class QAFactEvalSettings(QuestionSettings):
    overlap: Literal["lerc", "entailment"] = "lerc"
    """How `overlap_model` grades the source's answer: as LERC-QuIP, or as an entailment model."""
    overlap_model: ModelName = QUIP


def passes_filter(question: Question) -> bool:
    """Whether the summary itself answers the question with the phrase that it was written for."""
    return bool(question.summary_answer) and token_f1(question.summary_answer, question.span.text) > _MIN_F1


class QAFactEval(QuestionBased[QAFactEvalSettings]):
    """How well the source's answers match the summary's noun phrases, as a grade out of 5, divided by 5."""

    title = "QAFE"
    rule = "logits"
    settings_type = QAFactEvalSettings
    presets = {  # noqa: RUF012
        "paper": {},
        "compact": {**COMPACT, "overlap": "entailment", "overlap_model": COMPACT_NLI},
    }
    source = "Fabbri et al. 2022, QAFactEval: Improved QA-Based Factual Consistency Evaluation for Summarization"
    departures = (
        "Its question and answer models are not on the Hub, so those of QAGS take their place, with greedy search. "
        "As in QAGS, windows overlap by 128 tokens where its own step by 128, answers are whole words, and the filter "
        "tells 3.5 from 35. "
        "The compact set asks cloze questions, of their own sentence and of the closest source sentences, and grades "
        "answers by entailment. "
        f"{READING}"
    )

    @property
    def label(self) -> Label:
        s = self.settings
        original = (s.qg_model, s.qa_model, s.overlap_model) == (PAPER_QG, QA_MODEL, QUIP) and not s.passage_words
        return "reimplementation" if original else "stand-in"

    def prepare(self, context: Context) -> None:
        super().prepare(context)
        model = self.settings.overlap_model
        if self.settings.overlap == "entailment":
            label_order(model)
        elif len(read_config(model).get("id2label", ())) != 1:
            raise CofactError(
                f"qafacteval.overlap=lerc needs a model with one output, and {model} has several. "
                "For an entailment model, set qafacteval.overlap=entailment."
            )

    def score(self, samples: list[Sample], context: Context) -> Scores:
        questions = self.questions(samples, noun_chunks, context)
        kept = [list(filter(passes_filter, group)) for group in questions]
        kept = grouped(lambda flat: self.ask_source(flat, context), kept)
        return list(map(question_score, kept, grouped(lambda flat: self._values(flat, context), kept)))

    def _values(self, questions: Sequence[Question], context: Context) -> list[float]:
        grade = _lerc if self.settings.overlap == "lerc" else _by_entailment
        grades = iter(grade(context, self.settings.overlap_model, [q for q in questions if q.source_answer]))
        return [next(grades) / _TOP_GRADE if question.source_answer else 0.0 for question in questions]


def _lerc(context: Context, model: str, questions: Sequence[Question]) -> list[float]:
    """LERC-QuIP's raw output."""
    texts = [
        f"{q.text} <q> {q.span.text} <r> {q.source_answer} <c> {opening(q.source, _MAX_TOKENS)}" for q in questions
    ]
    return [logits.values[0] for logits in classify(context, model, [(text,) for text in texts], _MAX_TOKENS)]


def _by_entailment(context: Context, model: str, questions: Sequence[Question]) -> list[float]:
    """Whether the sentence, with the source's answer in the phrase's place, still entails the sentence.

    Entailment grades 5, contradiction 1, and a neutral verdict falls between them by the answers' token F1.
    """
    overlaps = [token_f1(question.span.text, question.source_answer) for question in questions]
    pairs = [
        (q.span.replaced(q.source_answer), q.span.sentence) for q, f1 in zip(questions, overlaps, strict=True) if f1 < 1
    ]
    verdicts = iter(entail(context, model, pairs))
    shares = [1.0 if f1 == 1 else (verdict := next(verdicts)).entailment + verdict.neutral * f1 for f1 in overlaps]
    return [1 + (_TOP_GRADE - 1) * share for share in shares]
