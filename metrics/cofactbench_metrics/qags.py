"""QAGS, in FactSumm's form, which the CoFactSum paper reports."""

from cofactbench import Context, Label, Sample, Scores
from cofactbench_metrics.question_based import COMPACT, QuestionBased, QuestionSettings, question_score
from cofactbench_metrics.stages.answer import QA_MODEL
from cofactbench_metrics.stages.casing import READING
from cofactbench_metrics.stages.groups import grouped
from cofactbench_metrics.stages.overlap import token_f1
from cofactbench_metrics.stages.parse import entities
from cofactbench_metrics.stages.question import PAPER_QG


def agreement(summary_answer: str, source_answer: str) -> float:
    """Token F1. No answer, the empty string, agrees only with no answer."""
    if not summary_answer or not source_answer:
        return float(summary_answer == source_answer)
    return token_f1(summary_answer, source_answer)


class Qags(QuestionBased[QuestionSettings]):
    """Whether summary and source answer alike when asked about the summary's entities."""

    title = "QAGS"
    rule = "probabilities"
    settings_type = QuestionSettings
    presets = {"paper": {}, "compact": COMPACT}  # noqa: RUF012
    source = "Wang, Cho and Lewis 2020, as simplified in FactSumm 0.1.3"
    departures = (
        "Entities come from spaCy, not Flair. Marks between digits are kept, so 3.5 does not match 35. "
        "The compact set asks cloze questions, of their own sentence and of the closest source sentences. "
        f"{READING}"
    )

    @property
    def label(self) -> Label:
        original = (self.settings.qg_model, self.settings.qa_model, self.settings.passage_words)
        return "reimplementation" if original == (PAPER_QG, QA_MODEL, 0) else "stand-in"

    def score(self, samples: list[Sample], context: Context) -> Scores:
        questions = grouped(lambda flat: self.ask_source(flat, context), self.questions(samples, entities, context))
        return [question_score(g, [agreement(q.summary_answer, q.source_answer) for q in g]) for g in questions]
