"""How a run is shown: as which kind of table or figure. A view is plain data, stored and exported with its run."""

from dataclasses import replace
from typing import Literal, TypeAlias

import pandas as pd

import cofactbench_reports as reports
from cofactbench.results import Results
from cofactbench.settings import Settings

Kind: TypeAlias = Literal["results", "pairwise", "case", "sweep", "extractiveness"]
Drawn: TypeAlias = reports.Table | reports.Figure

FIGURES = ("sweep", "extractiveness")
LEAD = "lead"


class Rating(Settings):
    dataset: str
    system: str
    baseline: str
    id: str
    rater: str
    criterion: str
    outcome: str


class View(Settings):
    run: str
    kind: Kind = "results"
    caption: str = ""
    reported: int | None = None
    baseline: str = ""
    criterion: str = ""
    judges: tuple[str, ...] = ()
    margin: float = 0.05
    ratings: tuple[Rating, ...] = ()
    focus: str = ""
    marks: str = ""
    id: str | None = None
    sweeps: dict[str, dict[str, float]] = {}  # noqa: RUF012
    against: str = ""

    def draw(self, run: Results) -> Drawn:
        """A caption opens with what the part shows, and only then says on what. Every part has the run's notes."""
        if self.kind == "results":
            return run.table(self.caption, self.reported)
        if self.caption or self.kind == "sweep":
            drawn = self._draw(run, run.caption(self.caption))
        else:
            drawn = self._draw(run, "")
            drawn = replace(drawn, caption=run.caption(drawn.caption))
        if isinstance(drawn, reports.Table):
            return replace(drawn, notes=(*drawn.notes, *run.record["notes"]))
        return replace(drawn, caption=reports.sentences(drawn.caption, *run.record["notes"]))

    def _draw(self, run: Results, caption: str) -> Drawn:
        if self.kind == "pairwise":
            return self._pairwise(run, caption)
        if self.kind == "case":
            if run.text != "articles":
                return absent(caption, "It quotes an article, and this export holds none.")
            names = self.baseline, self.focus, self.marks
            return reports.case_study(
                run.outlines(), run.metrics, run.systems, *names, caption, id=self.id, texts=run.items_of
            )
        if self.kind == "sweep":
            avg = run.record["avg"]
            return reports.sweep_figure(run.cells, run.metrics, self.sweeps, avg, caption, systems=run.systems)
        return reports.extractiveness_figure(
            run.scores, run.metrics, run.systems, self.against, caption, backbone=self.baseline, lead=LEAD
        )

    def _pairwise(self, run: Results, caption: str) -> reports.Table:
        if self.ratings:
            ratings = pd.DataFrame([rating.model_dump() for rating in self.ratings])
            return reports.human_table(ratings, self.criterion, run.systems, caption)
        scored = [judge for judge in self.judges if any(judge in row["scores"] for row in run.record["rows"])]
        question = self.baseline, self.criterion, scored or self.judges
        return reports.model_judged_table(run.cells, run.metrics, run.systems, *question, caption, margin=self.margin)


def absent(caption: str, cause: str) -> reports.Table:
    """What stands in the place of a table or figure that could not be made, so that no earlier one stays."""
    return reports.Table((reports.Column("Not made", kind="prose"),), (reports.Row((reports.Cell(cause),)),), caption)
