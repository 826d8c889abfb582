"""What QAGS and QAFactEval have in common: a summary's spans become questions, which the source must answer."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from pydantic import NonNegativeInt

from cofactbench import Context, Metric, ModelName, Sample, Settings
from cofactbench_metrics.stages import retrieve
from cofactbench_metrics.stages.answer import QA_MODEL, Rule, answer
from cofactbench_metrics.stages.casing import claims
from cofactbench_metrics.stages.groups import grouped
from cofactbench_metrics.stages.parse import Mention, parse
from cofactbench_metrics.stages.question import COMPACT_QG, PAPER_QG, Format, ask, template

if TYPE_CHECKING:
    from spacy.tokens import Doc


class QuestionSettings(Settings):
    qg_model: ModelName = PAPER_QG
    """Writes the questions."""
    qg_format: Format = "auto"
    """The input that `qg_model` was trained on. `auto` looks it up by the model's name."""
    qa_model: ModelName = QA_MODEL
    """Answers them. It must be trained on SQuAD 2.0 or the like, so that it can find no answer."""
    passage_words: NonNegativeInt = 0
    """Ask the source sentences closest to the question's sentence, up to so many words. 0 asks the whole source."""


S = TypeVar("S", bound=QuestionSettings)

COMPACT = {"qg_model": COMPACT_QG, "passage_words": 130}


class Question(NamedTuple):
    text: str
    span: Mention
    """The span of the summary that it asks for."""
    summary_answer: str
    source: str


class QuestionBased(Metric[S]):
    bounds = (0.0, 1.0)
    factuality = True
    needs_parser = True

    def prepare(self, context: Context) -> None:
        template(self.settings.qg_model, self.settings.qg_format)

    def questions(
        self, samples: list[Sample], select: Callable[["Doc"], list[Mention]], rule: Rule, context: Context
    ) -> list[list[Question]]:
        """A question for each span that `select` finds in each summary, with the summary's own answer."""
        settings = self.settings
        sentences = [claims(sample.summary, sample.document) for sample in samples]
        spans = [[span for sentence in parsed for span in select(sentence)] for parsed in parse(context, sentences)]
        texts = grouped(lambda flat: ask(context, settings.qg_model, settings.qg_format, flat), spans)
        asked = [[(text, " ".join(summary)) for text in group] for group, summary in zip(texts, sentences, strict=True)]
        answers = grouped(lambda flat: answer(context, settings.qa_model, flat, rule), asked)
        return [
            [Question(*fields, sample.document) for fields in zip(*groups, strict=True)]
            for sample, *groups in zip(samples, texts, spans, answers, strict=True)
        ]

    def source_answers(self, questions: Sequence[list[Question]], rule: Rule, context: Context) -> list[list[str]]:
        asked = [[(question.text, self._passage(question)) for question in group] for group in questions]
        return grouped(lambda flat: answer(context, self.settings.qa_model, flat, rule), asked)

    def _passage(self, question: Question) -> str:
        if not self.settings.passage_words:
            return question.source
        return retrieve.index(question.source).passage(question.span.sentence, self.settings.passage_words)


def question_evidence(question: Question, source_answer: str, score: float) -> dict[str, object]:
    return {
        "question": question.text,
        "summary_span": question.span.text,
        "summary_answer": question.summary_answer or None,
        "source_span": source_answer or None,
        "score": score,
    }
