"""What QAGS and QAFactEval have in common: a summary's spans become questions, which the source must answer."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeVar

from pydantic import NonNegativeInt

from cofactbench import NOTHING_TO_CHECK, Context, Metric, ModelName, OptionalModelName, Sample, Score, Settings
from cofactbench_metrics.stages import retrieve
from cofactbench_metrics.stages.answer import QA_MODEL, Rule, answer
from cofactbench_metrics.stages.casing import claims
from cofactbench_metrics.stages.groups import grouped
from cofactbench_metrics.stages.parse import Mention, parse
from cofactbench_metrics.stages.question import PAPER_QG, Format, ask, template

if TYPE_CHECKING:
    from spacy.tokens import Doc


class QuestionSettings(Settings):
    qg_model: OptionalModelName = PAPER_QG
    """Writes the questions. With `none`, a question is the sentence with a question word in the span's place."""
    qg_format: Format = "auto"
    """The input that `qg_model` was trained on. `auto` looks it up by the model's name."""
    qa_model: ModelName = QA_MODEL
    """Answers them. It must be trained on SQuAD 2.0 or the like, so that it can find no answer."""
    passage_words: NonNegativeInt = 0
    """Ask a question's own sentence, and so many words of the source closest to it. 0 asks both texts whole."""


S = TypeVar("S", bound=QuestionSettings)

COMPACT = {"qg_model": None, "passage_words": 130}
"""Cloze questions keep all that the sentence says, and agree with people better than Flan-T5's, which are vague."""


class Question(NamedTuple):
    text: str
    span: Mention
    """The span of the summary that it asks for."""
    summary: str
    source: str
    summary_answer: str = ""
    source_answer: str = ""


class QuestionBased(Metric[S]):
    version = "3"
    bounds = (0.0, 1.0)
    factuality = True
    needs_parser = True
    rule: ClassVar[Rule]

    def prepare(self, context: Context) -> None:
        if self.settings.qg_model:
            template(self.settings.qg_model, self.settings.qg_format)

    def questions(
        self, samples: list[Sample], select: Callable[["Doc"], list[Mention]], context: Context
    ) -> list[list[Question]]:
        """A question for each span that `select` finds in each summary, with the summary's own answer."""
        settings = self.settings
        sentences = [claims(sample.summary, sample.document) for sample in samples]
        spans = [[span for sentence in parsed for span in select(sentence)] for parsed in parse(context, sentences)]
        texts = grouped(lambda flat: ask(context, settings.qg_model, settings.qg_format, flat), spans)
        questions = [
            [Question(text, span, " ".join(summary), sample.document) for text, span in zip(*groups, strict=True)]
            for sample, summary, *groups in zip(samples, sentences, texts, spans, strict=True)
        ]
        return grouped(lambda flat: self._ask_summary(flat, context), questions)

    def _ask_summary(self, questions: Sequence[Question], context: Context) -> list[Question]:
        pairs = [(q.text, q.span.sentence if self.settings.passage_words else q.summary) for q in questions]
        answers = answer(context, self.settings.qa_model, pairs, self.rule)
        return [question._replace(summary_answer=found) for question, found in zip(questions, answers, strict=True)]

    def ask_source(self, questions: Sequence[Question], context: Context) -> list[Question]:
        answers = answer(context, self.settings.qa_model, [(q.text, self._passage(q)) for q in questions], self.rule)
        return [question._replace(source_answer=found) for question, found in zip(questions, answers, strict=True)]

    def _passage(self, question: Question) -> str:
        if not self.settings.passage_words:
            return question.source
        return retrieve.index(question.source).passage(question.span.sentence, self.settings.passage_words)


def question_score(questions: Sequence[Question], values: Sequence[float]) -> Score:
    """The mean of the questions' values, kept between 0 and 1. With no question it is 0, as in both originals."""
    if not questions:
        return Score(0.0, {"questions": []}, (NOTHING_TO_CHECK,))
    evidence = [
        {
            "question": question.text,
            "summary_span": question.span.text,
            "summary_answer": question.summary_answer or None,
            "source_span": question.source_answer or None,
            "score": value,
        }
        for question, value in zip(questions, values, strict=True)
    ]
    return Score(min(max(fmean(values), 0.0), 1.0), {"questions": evidence})
